"""`cw2vec analogy`: solve word analogies."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from cw2vec_fast.cli import query_options
from cw2vec_fast.cli.oov_reporter import OovReporter
from cw2vec_fast.cli.query_input import (
    QueryBatch,
    flatten_batch,
    open_queries,
    split_sentence,
    split_words,
)
from cw2vec_fast.cli.query_output import QueryResult, check_output, format_ranking, write_results
from cw2vec_fast.errors import Cw2vecError


@click.command()
@click.argument("file")
@click.argument("words", nargs=-1, metavar="[A B C]")
@query_options.top_k_option
@click.option(
    "--method",
    type=click.Choice(["add", "mul"]),
    default="add",
    help="Scoring function: 3CosAdd or 3CosMul.",
)
@query_options.output_option
@query_options.add_load_options
def command(
    file: str, words: tuple[str, ...], k: int, method: str, output: str, **load_arguments: Any
) -> None:
    """Solve the analogy "A is to B as C is to what?".

    FILE is a model, fastText or word2vec file. If A, B and C are omitted, three words per line are
    read from standard input. Each output line contains the query, an answer and its score,
    separated by tabs.
    """
    if len(words) not in (0, 3) and len(" ".join(words).split()) != 3:
        raise click.UsageError(_describe_invalid_query(list(words)))
    check_output(output, file)
    load_options = query_options.LoadOptions(**load_arguments)
    splitter = split_words if words else split_sentence
    vectors, batches = open_queries(load_options, file, words, splitter)
    reporter = OovReporter(vectors, load_options.quiet)
    if words:
        query = [word for batch in batches for word in flatten_batch(batch)]
        if len(query) != 3:
            raise click.UsageError(_describe_invalid_query(query))
        batches = [[query]]

    def run_queries(batch: QueryBatch) -> Iterator[QueryResult]:
        reporter.report_lines([line for line in batch if len(line) == 3])
        for word_count, group in groupby(filter(None, batch), len):
            queries = list(group)
            if word_count == 3:
                rankings = vectors.search(queries, k, method)
                yield from map(format_ranking, queries, rankings, strict=True)
            else:
                yield from (Cw2vecError(_describe_invalid_query(query)) for query in queries)

    write_results(output, ("query", "answer", "score"), map(run_queries, batches))


def _describe_invalid_query(words: list[str]) -> str:
    return f"an analogy needs three words, A B C, got {' '.join(words)[:60]!r}"
