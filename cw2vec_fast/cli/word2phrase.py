"""`cw2vec word2phrase`: word2phrase.c's command line."""

import click

from cw2vec_fast.cli.options import make_encoding_errors_option
from cw2vec_fast.cli.word2vec import FlagCommand, make_flag, translate_option_names
from cw2vec_fast.errors import Cw2vecError


@click.command(cls=FlagCommand, no_args_is_help=True)
@make_flag("train", None, "The corpus.")
@make_flag("output", None, "The corpus with its phrases joined.")
@make_flag("min-count", 5, "Minimum count of each word of a phrase.")
@make_flag("threshold", 100.0, "A higher threshold joins fewer pairs.")
@make_flag("debug", 2, "Below 2, show no progress.")
@make_flag("encoding", "utf-8", "Encoding of the corpus.")
@make_encoding_errors_option("-encoding-errors", "--encoding-errors")
def command(
    train: str | None,
    output: str | None,
    min_count: int,
    threshold: float,
    debug: int,
    encoding: str,
) -> None:
    """Run a word2phrase.c command line, with the same output."""
    from cw2vec_fast.compat.word2phrase import word2phrase

    if train is None or output is None:
        raise Cw2vecError("word2phrase needs -train FILE and -output FILE")
    with translate_option_names():
        word2phrase(
            train,
            output,
            min_count=min_count,
            threshold=threshold,
            encoding=encoding,
            quiet=debug < 2,
        )
