"""Options that several commands share."""

from collections.abc import Callable
from functools import partial

import click

from cw2vec_fast.config.options import get_integer_range
from cw2vec_fast.io.decode_errors import set_decode_error_mode

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

corpus_argument = click.argument("corpus", nargs=-1, required=True, metavar="CORPUS...")
make_output_option = partial(click.option, "--output", "-o", metavar="FILE")
_encoding_option = click.option(
    "--encoding",
    default="utf-8",
    metavar="CODEC",
    help="Encoding of the input text, such as gb18030, big5 or utf-16.",
)
make_encoding_errors_option = partial(
    click.option,
    type=click.Choice(["strict", "replace"]),
    default="strict",
    expose_value=False,
    callback=lambda context, _option, mode: context.with_resource(set_decode_error_mode(mode)),
    help="Fail on bytes that cannot be decoded (strict), or replace and count them (replace).",
)
quiet_option = click.option("--quiet", "-q", is_flag=True, help="Do not show progress.")
strokes_option = click.option(
    "--strokes", metavar="FILE", help="A stroke table whose entries override the bundled table."
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(*get_integer_range("threads")),
    metavar="N",
    help="Number of threads.  [default: the number of CPUs available to this job]",
)


def add_encoding_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --encoding and --encoding-errors to `command`, which receives only `encoding`."""
    return _encoding_option(make_encoding_errors_option("--encoding-errors")(command))
