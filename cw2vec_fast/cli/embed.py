"""`cw2vec embed`: print the vectors of words or sentences."""

import sys
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

import click

from cw2vec_fast.cli import print_error, query_options
from cw2vec_fast.cli.oov_reporter import OovReporter
from cw2vec_fast.cli.query_input import (
    flatten_batch,
    open_queries,
    open_text,
    split_arguments,
    split_sentence,
    split_words,
)

# The number of vectors computed at once. It limits the memory used for a large input.
_CHUNK_SIZE = 1 << 13


@click.command()
@click.argument("file")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "--sentences",
    is_flag=True,
    help="Print one vector per line or argument: the weighted mean of its words' vectors.",
)
@query_options.weights_option
@query_options.pretokenized_option
@query_options.add_load_options
def command(
    file: str,
    words: tuple[str, ...],
    sentences: bool,
    weights: str | None,
    pretokenized: bool,
    **load_arguments: Any,
) -> None:
    """Print the vector of each WORD as `word v1 v2 ...`.

    FILE is a model, fastText or word2vec file. A word2vec file has no vectors for out-of-vocabulary
    words. If WORD is omitted, words are read from standard input. Words without a vector are
    reported on standard error, and the exit status is then 1.
    """
    from cw2vec_fast.embeddings.formats import write_rows

    query_options.check_sentence_options(sentences, weights, pretokenized)
    load_options = query_options.LoadOptions(**load_arguments)
    batches: Iterable[list[Any]]
    if not sentences or pretokenized:
        splitter = split_sentence if sentences else split_words
        vectors, batches = open_queries(load_options, file, words, splitter)
    elif words:
        vectors = load_options.load_vectors(file)
        batches = [list(map(" ".join, split_arguments(words, vectors, split_sentence)))]
    else:  # The tokenizer reads whole lines, so there is no Python work for each line.
        vectors, batches = open_text(load_options, file)
    reporter = OovReporter(vectors, load_options.quiet)
    output = sys.stdout.buffer
    line_count = 0

    def write_word_vectors(batch: list[Any]) -> Iterator[object]:
        """Write the vectors of `batch`, and yield an error for each word without one."""
        query_words = flatten_batch(batch)
        for start in range(0, len(query_words), _CHUNK_SIZE):
            chunk = query_words[start : start + _CHUNK_SIZE]
            result = vectors.resolve(chunk)
            reporter.report_result(chunk, result)
            matrix, found = result.vectors, result.found
            write_rows(output, list(compress(chunk, found)), matrix[found])
            yield from map(vectors.make_unknown_word_error, compress(chunk, ~found))

    def write_sentence_vectors(batch: list[Any]) -> Iterator[object]:
        """Write the vectors of `batch`, and yield an error for each sentence without one."""
        nonlocal line_count
        for start in range(0, len(batch), _CHUNK_SIZE):
            chunk = batch[start : start + _CHUNK_SIZE]
            (reporter.report_lines if pretokenized else reporter.report_texts)(chunk)
            matrix, found = vectors.lookup_sentences(chunk, weights)
            first_row = 0
            for row in (~found).nonzero()[0].tolist():
                write_rows(output, None, matrix[first_row:row])
                output.write(b"\n")  # Keeps the output lines aligned with the input lines.
                first_row = row + 1
                if "".join(chunk[row]).strip():
                    yield f"line {line_count + row + 1}: no word has a vector"
            write_rows(output, None, matrix[first_row:])
            line_count += len(chunk)

    write_batch = write_sentence_vectors if sentences else write_word_vectors
    has_errors = False
    for batch in batches:
        for error in write_batch(batch):
            output.flush()
            print_error(error)
            has_errors = True
        output.flush()
    if has_errors:
        raise click.exceptions.Exit(1)
