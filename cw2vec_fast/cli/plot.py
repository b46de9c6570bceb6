"""`cw2vec plot`: plot words and their neighbors."""

from typing import Any

import click

from cw2vec_fast.cli import options, query_options
from cw2vec_fast.cli.layout_options import add_layout_options
from cw2vec_fast.cli.oov_reporter import OovReporter
from cw2vec_fast.cli.query_input import decode_argument


@click.command()
@click.argument("file")
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@options.make_output_option(required=True, metavar="IMAGE", help="Output file: .png, .svg or .pdf.")
@click.option("-k", type=click.IntRange(min=0), default=10, help="Number of neighbors per word.")
@query_options.font_option
@query_options.limit_option
@query_options.exact_option
@query_options.correct_typos_option
@query_options.quiet_option
@options.add_encoding_options
@add_layout_options
def command(
    file: str, words: tuple[str, ...], output: str, k: int, font: str | None, **load_arguments: Any
) -> None:
    """Plot each WORD and its neighbors in two dimensions.

    FILE is a model, fastText or word2vec file.
    """
    from cw2vec_fast.io.outputs import check_outputs
    from cw2vec_fast.plot import check_plot_arguments, plot

    check_plot_arguments(words, output, k)
    check_outputs([output], [file, font])
    load_options = query_options.LoadOptions(**load_arguments)
    vectors = load_options.load_vectors(file)
    query_words = list(map(decode_argument, words))
    plot(vectors, query_words, output, k, font)
    OovReporter(vectors, load_options.quiet).report_lines([query_words])
