"""`cw2vec axis`: score words on a semantic axis."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import click

from cw2vec_fast.cli import query_options
from cw2vec_fast.cli.oov_reporter import OovReporter
from cw2vec_fast.cli.query_input import (
    QueryBatch,
    flatten_batch,
    open_queries,
    skip_header,
    split_list,
    split_option_values,
)
from cw2vec_fast.cli.query_output import QueryResult, check_output, write_results
from cw2vec_fast.errors import Cw2vecError


@click.command()
@click.argument("file")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "--positive", multiple=True, metavar="A,B", help="Words that define the positive pole."
)
@click.option(
    "--negative", multiple=True, metavar="C,D", help="Words that define the negative pole."
)
@click.option(
    "--words",
    "word_list_path",
    metavar="LIST",
    help="Score the words in the file LIST; - is standard input.",
)
@click.option("--all", "all_words", is_flag=True, help="Score every word of FILE, highest first.")
@click.option("-k", type=click.IntRange(min=1), default=10, help="Number of words per pole.")
@query_options.min_count_option
@query_options.candidates_option
@click.option(
    "--plot", "image_path", metavar="IMAGE", help="Also write a bar chart: .png, .svg or .pdf."
)
@query_options.font_option
@query_options.output_option
@query_options.add_load_options
def command(
    file: str,
    words: tuple[str, ...],
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    word_list_path: str | None,
    all_words: bool,
    k: int,
    min_count: int | None,
    candidates_path: str | None,
    image_path: str | None,
    font: str | None,
    output: str,
    **load_arguments: Any,
) -> None:
    """Score words on the axis between two groups of words.

    FILE is a model, fastText or word2vec file. Each output line contains a word and its cosine
    with the axis, separated by a tab. If WORD is omitted, the words with the highest and the
    lowest scores are printed.
    """
    from cw2vec_fast.embeddings.queries.axis import Axis
    from cw2vec_fast.embeddings.queries.rankings import ResultFilter
    from cw2vec_fast.io.outputs import check_outputs

    if bool(words) + (word_list_path is not None) + all_words > 1:
        raise click.UsageError("WORD, --words and --all are mutually exclusive")
    if candidates_path is not None and (words or word_list_path is not None):
        raise click.UsageError("--candidates cannot be combined with WORD or --words")
    check_output(output, file, word_list_path, candidates_path)
    if image_path is not None:
        from cw2vec_fast.plot import get_image_format, plot_axis

        get_image_format(image_path)
        check_outputs([output, image_path], [file, word_list_path, candidates_path, font])
    load_options = query_options.LoadOptions(**load_arguments)
    candidates = load_options.read_candidates(candidates_path)
    result_filter = ResultFilter(k, min_count=min_count, candidates=candidates)
    batches: Iterable[QueryBatch | None]  # None selects words from the whole vocabulary.
    if words or word_list_path is not None:
        vectors, queries = open_queries(
            load_options, file, words, split_list, word_list_path or "-"
        )
        batches = queries if words else skip_header(queries, vectors)
    else:
        vectors, batches = load_options.load_vectors(file), [None]
    poles = [split_option_values(values, vectors) for values in (positive, negative)]
    axis, reporter = Axis(vectors, *poles), OovReporter(vectors, load_options.quiet)
    reporter.report_lines(poles)

    def run_queries(batch: QueryBatch | None) -> Iterator[QueryResult]:
        if batch is None:
            yield (
                axis.rank_vocabulary(result_filter)
                if all_words
                else axis.rank_extremes(result_filter)
            )
            return
        reporter.report_lines(batch)
        for result in axis.score_words(flatten_batch(batch)):
            yield result if isinstance(result, Cw2vecError) else [result]

    result_batches: Iterable[Iterable[QueryResult]] = map(run_queries, batches)
    if image_path is not None:  # Plot first, so that a missing font leaves both files unchanged.
        results = list(chain.from_iterable(result_batches))
        result_batches = [results]
        scores = {
            word: score
            for rows in results
            if not isinstance(rows, Cw2vecError)
            for word, score in rows
        }
        if scores:
            plot_axis(list(scores.items()), poles[0], poles[1], image_path, font)
    write_results(output, ("word", "score"), result_batches)
