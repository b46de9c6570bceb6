"""Options that override the detected layout of a word2vec file."""

from collections.abc import Callable

import click

_binary_option = click.option(
    "--vector-binary/--vector-text",
    default=None,
    help="Whether a word2vec file is binary or text.  [default: detected]",
)
_header_option = click.option(
    "--vector-header/--no-vector-header",
    default=None,
    help="Whether a word2vec file's first line is a header.  [default: detected]",
)
_dim_option = click.option(
    "--vector-dim",
    type=click.IntRange(min=1),
    metavar="N",
    help="The dimension of a word2vec file.  [default: detected]",
)


def add_layout_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the parameters `vector_binary`, `vector_header` and `vector_dim` to `command`."""
    return _binary_option(_header_option(_dim_option(command)))
