"""`cw2vec word2vec`: word2vec.c's command line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import click

from cw2vec_fast.cli.options import Decorator, make_encoding_errors_option
from cw2vec_fast.config.options import OPTIONS
from cw2vec_fast.errors import Cw2vecError

# The word2vec.c flag for each option of `train` that an error message can contain.
_FLAGS = {
    "--dim": "-size",
    "--epochs": "-iter",
    "--lr": "-alpha",
    **{
        f"--{name}": f"-{name}" for name in ("window", "sample", "negative", "threads", "threshold")
    },
    **{f"--{name}": f"-{name}" for name in ("min-count", "model", "encoding", "vocab-encoding")},
}


class _TruncatedInteger(click.types.IntParamType):
    """An integer that may have a fractional part, which word2vec.c's `atoi` ignores."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text: Any = re.sub(r"(?<=\d)\.\d*$", "", str(value))
        return super().convert(text, param, ctx)


def make_flag(name: str, default: Any, help: str, value_type: Any = None) -> Decorator:
    """Create a single-dash option in the style of word2vec.c.

    Args:
        name: The flag, without its dash.
        default: The value if the flag is absent.
        help: The description for `--help`.
        value_type: The Click type. By default it is the type of `default`, or `str` for None.

    Returns:
        The decorator that adds the option to a command.
    """

    def get_first_value(
        _context: click.Context, _option: click.Parameter, values: tuple[Any, ...]
    ) -> Any:
        """As in word2vec.c, the first value of a repeated flag is used."""
        return values[0] if values else default

    value_type = value_type or (str if default is None else type(default))
    return click.option(
        f"-{name}",
        name.replace("-", "_"),
        type=_TruncatedInteger() if value_type is int else value_type,
        multiple=True,
        callback=get_first_value,
        help=help if default is None else f"{help}  [{default}]",
    )


@contextmanager
def translate_option_names() -> Iterator[None]:
    """Re-raise a `Cw2vecError` with word2vec.c's flags instead of the options of `train`."""
    try:
        yield
    except Cw2vecError as error:
        message = re.sub(r"--[a-z-]+", lambda match: _FLAGS.get(match[0], match[0]), str(error))
        raise Cw2vecError(message) from error


class FlagCommand(click.Command):
    """Reports an unknown flag in full. Click parses `-dim` as short options, and reports `-d`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse `args` in `ctx`. Raise `click.NoSuchOption` with the name of an unknown flag."""
        try:
            return super().parse_args(ctx, list(args))
        except click.NoSuchOption as error:
            known_flags = {name for option in self.get_params(ctx) for name in option.opts}
            flags = (
                word for word in args if re.match("--?[a-zA-Z]", word) and word not in known_flags
            )
            raise click.NoSuchOption(next(flags, error.option_name)) from error


@click.command(cls=FlagCommand, no_args_is_help=True)
@make_flag("train", None, "The corpus.")
@make_flag("output", None, "The vectors, or the classes.")
@make_flag("size", 100, "Dimensions.")
@make_flag("window", 5, "Context words on each side.")
@make_flag("sample", 1e-3, "Subsample words above this frequency; 0 keeps all.")
@make_flag("hs", 0, "1 uses hierarchical softmax.")
@make_flag("negative", 5, "Negative samples; 0 uses none.")
@make_flag("threads", 12, "Threads, up to the CPUs that this job may use.")
@make_flag("iter", 5, "Passes over the corpus.")
@make_flag("min-count", 5, "Skip words that occur fewer times.")
@make_flag("alpha", None, "The initial learning rate.  [0.05 for CBOW, 0.025 for skip-gram]", float)
@make_flag("classes", 0, "Number of word classes to write instead of vectors.")
@make_flag("debug", 2, "Below 2, show no progress.")
@make_flag("binary", 0, "1 writes the binary format.")
@make_flag("cbow", 1, "0 trains skip-gram.")
@make_flag("save-vocab", None, "Write the vocabulary to this file.")
@make_flag("read-vocab", None, "Read the vocabulary from this file.")
@make_flag(
    "model", None, "Overrides -cbow; cw2vec uses strokes.", click.Choice(OPTIONS["loss"].models)
)
@make_flag("encoding", "utf-8", "Encoding of the corpus.")
@make_flag("vocab-encoding", "utf-8", "Encoding of -read-vocab; cw2vec writes UTF-8.")
@make_encoding_errors_option("-encoding-errors", "--encoding-errors")
def command(**flags: Any) -> None:
    """Run a word2vec.c command line, and write word2vec.c's files."""
    from cw2vec_fast.compat.word2vec import run_word2vec

    with translate_option_names():
        run_word2vec(SimpleNamespace(**flags))
