"""`cw2vec search`: rank a collection of texts for each query."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import click

from cw2vec_fast.cli import query_options
from cw2vec_fast.cli.query_input import decode_argument, open_text
from cw2vec_fast.cli.query_output import QueryResult, check_output, write_results
from cw2vec_fast.cli.record_options import add_record_options
from cw2vec_fast.errors import Cw2vecError

_HEADER = ("query", "record", "score", "text")


@click.command()
@click.argument("model")
@click.argument("texts")
@click.argument("queries", nargs=-1, metavar="[QUERY]...")
@query_options.top_k_option
@query_options.output_option
@add_record_options
@query_options.add_file_options
def command(
    model: str,
    texts: str,
    queries: tuple[str, ...],
    k: int,
    output: str,
    fields: tuple[str, ...],
    format: str | None,
    header: bool | None,
    delimiter: str | None,
    **load_arguments: Any,
) -> None:
    """Print the texts that best match each QUERY.

    MODEL is a model or a vector file. TEXTS has a text on each line, or is a record file that
    prepare reads. If QUERY is omitted, each line of standard input is a query. Each output line
    contains the query, the record number from 1, a score from 0 to 1, and the text.
    """
    from cw2vec_fast.io.inputs import STANDARD_STREAM, check_standard_input, expand_paths
    from cw2vec_fast.preparation.formats.source import ReadOptions
    from cw2vec_fast.preparation.raw_text import RecordReader
    from cw2vec_fast.text.search import TextIndex

    check_standard_input([model, texts, None if queries else STANDARD_STREAM])
    load_options = query_options.LoadOptions(**load_arguments)
    reader = RecordReader(
        ReadOptions(format, fields, header, delimiter, load_options.encoding, per_record=True)
    )
    files = expand_paths([texts])
    check_output(output, model, *map(str, files))
    if queries:
        batches = iter([list(map(decode_argument, queries))])
        vectors = load_options.load_vectors(model, has_text_input=True)
    else:
        vectors, line_batches = open_text(load_options, model)
        batches = (list(filter(str.strip, lines)) for lines in line_batches)
    index = TextIndex(vectors, chain.from_iterable(reader.read_text_batches(files, [texts])))

    def run_queries(batch: list[str]) -> Iterator[QueryResult]:
        for query, results in zip(batch, index.search_many(batch, k), strict=True):
            if isinstance(results, Cw2vecError):
                yield results
            else:
                yield [(query, str(number), score, text.strip()) for number, score, text in results]

    write_results(output, _HEADER, map(run_queries, batches))
