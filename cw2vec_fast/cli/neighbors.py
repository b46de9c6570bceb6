"""`cw2vec neighbors`: find the nearest neighbors of words."""

from collections.abc import Iterator
from typing import Any

import click

from cw2vec_fast.cli import query_options
from cw2vec_fast.cli.oov_reporter import OovReporter
from cw2vec_fast.cli.query_input import (
    QueryBatch,
    flatten_batch,
    open_queries,
    split_list,
    split_option_values,
    split_words,
)
from cw2vec_fast.cli.query_output import QueryResult, check_output, format_ranking, write_results

_HEADER = ("query", "neighbor", "cosine")


@click.command()
@click.argument("file")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@query_options.top_k_option
@click.option(
    "--together",
    is_flag=True,
    help="Query with the mean vector of all WORDs, or of each input line.",
)
@click.option("--negative", multiple=True, metavar="A,B", help="Words to subtract from the query.")
@click.option("--all", "all_words", is_flag=True, help="List the neighbors of every word of FILE.")
@click.option(
    "--min-cosine",
    type=click.FloatRange(-1, 1),
    metavar="R",
    help="Omit neighbors whose cosine is below R.",
)
@query_options.min_count_option
@query_options.candidates_option
@click.option(
    "--exclude-shared-characters",
    is_flag=True,
    help="Omit neighbors that contain a character of the query.",
)
@query_options.output_option
@query_options.add_load_options
def command(
    file: str,
    words: tuple[str, ...],
    k: int,
    together: bool,
    negative: tuple[str, ...],
    all_words: bool,
    min_cosine: float | None,
    min_count: int | None,
    candidates_path: str | None,
    exclude_shared_characters: bool,
    output: str,
    **load_arguments: Any,
) -> None:
    """Print the nearest neighbors of each WORD.

    FILE is a model, fastText or word2vec file. If WORD is omitted, words are read from standard
    input. Each output line contains the query, a neighbor and their cosine, separated by tabs.
    """
    from cw2vec_fast.embeddings.queries.query_vectors import QueryVectors
    from cw2vec_fast.embeddings.queries.rankings import (
        Query,
        ResultFilter,
        rank_all_words,
        rank_queries,
    )

    if all_words and (words or together or negative):
        raise click.UsageError("--all cannot be combined with WORD, --together or --negative")
    check_output(output, file, candidates_path)
    load_options = query_options.LoadOptions(**load_arguments)
    candidates = load_options.read_candidates(candidates_path)
    result_filter = ResultFilter(k, min_cosine, min_count, exclude_shared_characters, candidates)
    if all_words:
        rankings = rank_all_words(load_options.load_vectors(file), result_filter)
        results = (format_ranking([word], ranking) for word, ranking in rankings)
        return write_results(output, _HEADER, [results])
    splitter = split_list if together else split_words
    vectors, batches = open_queries(load_options, file, words, splitter)
    reporter = OovReporter(vectors, load_options.quiet)
    negative_words = split_option_values(negative, vectors)
    QueryVectors(vectors, negative_words).check_valid()

    def run_queries(batch: QueryBatch) -> Iterator[QueryResult]:
        reporter.report_lines([*batch, negative_words])
        if not together:
            batch = [[word] for word in flatten_batch(batch)]
        elif words:
            batch = [flatten_batch(batch)]
        lines = list(filter(None, batch))
        rankings = rank_queries(
            vectors, [Query(line, negative_words) for line in lines], result_filter
        )
        return map(format_ranking, lines, rankings, strict=True)

    write_results(output, _HEADER, map(run_queries, batches))
