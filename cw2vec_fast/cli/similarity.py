"""`cw2vec similarity`: print the cosine similarity of word pairs or sentence pairs."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import click

from cw2vec_fast.cli import query_options
from cw2vec_fast.cli.oov_reporter import OovReporter
from cw2vec_fast.cli.query_input import (
    QueryBatch,
    decode_argument,
    flatten_batch,
    open_text,
    skip_header,
    split_sentence,
)
from cw2vec_fast.cli.query_output import QueryResult, check_output, write_results
from cw2vec_fast.errors import Cw2vecError

_SCORE = re.compile(r"[-+]?\d+([.,]\d+)?")
_PLAIN_PAIR = re.compile(r'[^\s;,，"]+[ \t][^\s;,，"]+')


@click.command()
@click.argument("file")
@click.argument("pair", nargs=-1, metavar="[A B]")
@click.option("--sentences", is_flag=True, help="Treat A and B as sentences, raw or segmented.")
@query_options.weights_option
@query_options.pretokenized_option
@query_options.output_option
@query_options.add_load_options
def command(
    file: str,
    pair: tuple[str, ...],
    sentences: bool,
    weights: str | None,
    pretokenized: bool,
    output: str,
    **load_arguments: Any,
) -> None:
    """Print the cosine similarity of A and B.

    FILE is a model, fastText or word2vec file. If A and B are omitted, one pair per line is read
    from standard input, where a tab must separate two sentences. Each output line contains A, B
    and their cosine, separated by tabs.
    """
    if len(pair) not in (0, 2):
        raise click.UsageError(
            f"expected A and B, or neither to read standard input, got {' '.join(pair)[:60]!r}"
        )
    query_options.check_sentence_options(sentences, weights, pretokenized)
    check_output(output, file)
    load_options = query_options.LoadOptions(**load_arguments)
    batches: Iterable[QueryBatch]
    if pair:
        vectors = load_options.load_vectors(file)
        texts = [text if text in vectors else text.strip() for text in map(decode_argument, pair)]
        for text in texts:
            if not sentences and text not in vectors and len(text.split()) > 1:
                raise click.UsageError(f"{text[:60]!r} is several words; add --sentences")
        batches = [[texts]]
    else:
        vectors, line_batches = open_text(load_options, file)
        batches = ([_parse_pair(line, sentences) for line in lines] for lines in line_batches)
        batches = skip_header(batches, vectors)
    reporter = OovReporter(vectors, load_options.quiet)
    expected = "two sentences with a tab between them" if sentences else "two words"

    def run_queries(batch: QueryBatch) -> Iterator[QueryResult]:
        pairs: list[Any] = [line for line in batch if len(line) == 2]
        if pretokenized:
            pairs = [[split_sentence(text, vectors) for text in line] for line in pairs]
            reporter.report_lines(flatten_batch(pairs))
        elif sentences:
            reporter.report_texts(flatten_batch(pairs))
        else:
            reporter.report_lines(pairs)
        cosines = vectors.similarities(pairs, weights, sentences=sentences)
        for line in filter(None, batch):
            if len(line) != 2:
                yield Cw2vecError(f"expected {expected}, found {' '.join(line)[:60]!r}")
            elif isinstance(cosine := next(cosines), Cw2vecError):
                yield cosine
            else:
                yield [(*line, cosine)]

    write_results(output, ("first", "second", "cosine"), map(run_queries, batches))


def _parse_pair(line: str, has_sentences: bool) -> list[str]:
    """Return the pair in `line` without a trailing score, [] if it is empty, or else [line]."""
    if not has_sentences and _PLAIN_PAIR.fullmatch(line):  # Fast path for the common case.
        return line.split()
    if not line.strip(",;"):  # An empty spreadsheet row.
        return []
    for fields in _iter_candidate_splits(line, has_sentences):
        fields = list(filter(None, map(str.strip, fields)))
        if len(fields) in (0, 2) or (len(fields) == 3 and _SCORE.fullmatch(fields[2])):
            return fields[:2]
    return [line]


def _iter_candidate_splits(line: str, has_sentences: bool) -> Iterator[list[str]]:
    """Yield the fields of `line` for each possible delimiter, in order of priority."""
    yield _split_fields(line, "\t")
    if has_sentences:  # Sentences contain spaces and commas, so only a tab separates them.
        return
    words = line.split()
    for delimiter in ";,，":
        # A comma is not a delimiter if it is a whole word, or is inside one as in `1,000 2,000`.
        if delimiter in line and delimiter not in words:
            fields = _split_fields(line, delimiter)
            if all(len(field.split()) < 2 for field in fields):
                yield fields
    yield words


def _split_fields(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        with suppress(csv.Error):  # If the line is not valid CSV, the quote is literal text.
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    return line.split(delimiter)
