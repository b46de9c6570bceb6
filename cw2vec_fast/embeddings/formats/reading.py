"""Read a word2vec file in one pass, so that the input may be a pipe."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from cw2vec_fast._core.word2vec_file import parse_binary, parse_text
from cw2vec_fast.embeddings.formats import validation
from cw2vec_fast.embeddings.formats.layout import Layout, infer_layout, is_decodable
from cw2vec_fast.embeddings.formats.validation import describe_row
from cw2vec_fast.embeddings.matrix_checks import find_nonfinite_row
from cw2vec_fast.embeddings.row_blocks import MAX_DIMENSION
from cw2vec_fast.errors import Cw2vecError, warn
from cw2vec_fast.io import decode_errors, mojibake
from cw2vec_fast.io.inputs import check_encoding, decode_chunks, make_decode_error
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.resources import get_memory_limit

MAX_ROW_BYTES = 1 << 22
_HEAD_BYTES = 1 << 20
ENCODING_OPTION = (
    "--encoding, or with --vector-encoding if the command also reads queries or other text"
)
_COLUMN_PADDING = re.compile(rb"\S  +\Z|\A  +\S")


def read_vectors(
    chunks: Iterable[bytes],
    name: str,
    encoding: str = "utf-8",
    limit: int | None = None,
    metadata: dict[str, str] | None = None,
    *,
    binary: bool | None = None,
    header: bool | None = None,
    dim: int | None = None,
) -> tuple[list[str], Float32Array]:
    """Parse text or binary rows, with or without a header line.

    Args:
        chunks: The file's bytes.
        name: The file's name in messages.
        encoding: The encoding of the words.
        limit: The maximum number of rows, or None for all.
        metadata: Receives the key `format`, with the value `text` or `binary`.
        binary: Whether the rows are binary, or None to infer it.
        header: Whether the first line is a header, or None to infer it.
        dim: The dimension, or None to infer it.

    Returns:
        The words, and a matrix with one row for each.

    Raises:
        Cw2vecError: The file is ambiguous, damaged, too large or in another format.
    """
    check_encoding(encoding)
    chunks = iter(chunks)
    if b"0 \n".decode(encoding, "replace") != "0 \n":
        # The row parsers need ASCII digits and separators, which UTF-16 lacks.
        chunks, encoding = (
            map(str.encode, decode_chunks(chunks, name, encoding, ENCODING_OPTION)),
            "utf-8",
        )
    head = b""
    while len(head) < _HEAD_BYTES and (chunk := next(chunks, None)) is not None:
        head += chunk
    head = head.removeprefix(codecs.BOM_UTF8).removeprefix("\ufeff".encode(encoding, "ignore"))
    layout = infer_layout(head, encoding, binary, header, dim)
    _check_layout(layout, head, name, encoding, limit)
    if layout.row_count is None and header is None:
        validation.check_column_names(layout, name)
    if layout.row_count is None and dim is None:
        validation.check_columns(layout, name)
    if metadata is not None:
        metadata["format"] = "binary" if layout.is_binary else "text"
    chunks = chain([head[layout.offset :]], chunks)
    encoded_words, matrix = _parse_rows(chunks, layout, name, encoding, limit)
    joined_words = b"\0".join(encoded_words)
    if not layout.is_binary and (b" " in joined_words or b"\t" in joined_words):
        if _has_aligned_columns(encoded_words, layout):
            encoded_words = [word.strip() for word in encoded_words]
            joined_words = b"\0".join(encoded_words)
        if dim is None:
            validation.check_words(encoded_words, layout, name)
    words = _decode_words(encoded_words, joined_words, name, encoding)
    if (index := find_nonfinite_row(matrix)) is not None:
        location = describe_row(name, encoded_words, index)
        raise Cw2vecError(f"{location}: a value is NaN or too large")
    return words, matrix


def _check_layout(layout: Layout, head: bytes, name: str, encoding: str, limit: int | None) -> None:
    if not head.strip():
        raise Cw2vecError(f"{name} is empty")
    validation.check_format(layout, name)
    is_text = is_decodable(encoding, head[:1000]) and b"\0" not in head
    if layout.row_count is None and not is_text and (not layout.is_binary or layout.dimension < 2):
        decode_errors.check_file_format(name, head, encoding, ENCODING_OPTION)
    if layout.row_count is None and not layout.dimension:
        raise Cw2vecError(
            f"{name} is neither a model nor a word2vec file, which starts with `count dimension` "
            "or with a word and its numbers, separated by spaces"
            + ("" if is_text else f"; if it is text, specify its encoding with {ENCODING_OPTION}")
        )
    if not 0 < layout.dimension <= MAX_DIMENSION:
        raise Cw2vecError(
            f"{name} has {layout.dimension:,} dimensions; the limits are 1 and {MAX_DIMENSION:,}"
        )
    if layout.row_count == 0:
        raise Cw2vecError(f"{name}: its header declares no vectors")
    row_count, max_bytes = layout.row_count or 0, get_memory_limit()
    if 4 * min(row_count, limit or row_count) * layout.dimension > max_bytes:
        raise Cw2vecError(
            f"{name}: its header declares {row_count:,} vectors of {layout.dimension:,} "
            f"dimensions, which exceed the available {max_bytes / 1e9:.1f} GB of memory; "
            "--limit N reads the first N"
        )


def _parse_rows(
    chunks: Iterator[bytes], layout: Layout, name: str, encoding: str, limit: int | None
) -> tuple[list[bytes], Float32Array]:
    max_rows = limit or sys.maxsize
    matrix = np.empty((min(layout.row_count or 0, max_rows), layout.dimension), np.float32)
    words: list[bytes] = []
    is_word = partial(is_decodable, encoding)

    def consume_rows(data: bytes, is_last: bool) -> bytes:
        try:
            if layout.is_binary:
                end = parse_binary(data, matrix, words, layout.has_newlines, is_last, is_word)
            else:
                end = parse_text(data, matrix, words, layout.row_count is not None)
        except ValueError as error:
            advice = ""
            if len(words) == 1 and not layout.offset:
                advice = "; if the first line is a header, specify --vector-header"
            elif len(words) == 1 and layout.row_count is not None:
                advice = "; if the first line is a vector, specify --no-vector-header"
            location = describe_row(name, words, len(words) - 1)
            cause = f"{error}{validation.describe_shortest_row(layout)}"
            raise Cw2vecError(f"{location}: {cause}{advice}") from None
        return data[end:]

    remainder = b""
    for chunk in chain(chunks, [None]):
        is_last = chunk is None
        if chunk is None:
            chunk = b"" if layout.is_binary else _get_terminator(remainder, layout.dimension, name)
        remainder = consume_rows(remainder + chunk, is_last)
        if len(words) == len(matrix) < max_rows and remainder.strip():
            # A number takes at least two bytes. Resizing in place avoids a second matrix.
            capacity = len(words) + len(remainder) // (2 * layout.dimension) + 1
            matrix.resize((min(capacity, max_rows), layout.dimension), refcheck=False)
            remainder = consume_rows(remainder, is_last)
        if len(words) == max_rows:
            return words, matrix
        if len(remainder) > MAX_ROW_BYTES:
            raise Cw2vecError(
                f"{name}, vector {len(words) + 1}: longer than the limit of {MAX_ROW_BYTES:,} bytes"
            )
    _check_row_count(len(words), remainder, layout, name)
    matrix.resize((len(words), layout.dimension), refcheck=False)
    return words, matrix


def _get_terminator(last_row: bytes, dimension: int, name: str) -> bytes:
    """Return the newline that `last_row` lacks, or no bytes if the row is truncated."""
    fields = last_row.split()
    if len(fields) < dimension + (not last_row.lstrip(b"\r\n")[:1].isspace()):
        return b""
    *precisions, last_precision = (len(field.partition(b".")[2]) for field in fields[-dimension:])
    if last_row[-1:].isspace() or set(precisions) == {last_precision}:
        return b"\n"
    if set(precisions) == {6} and last_precision < 6:  # The precision of C's %f.
        return b""
    warn(f"{name} does not end with a newline, so its last number may be truncated")
    return b"\n"


def _check_row_count(row_count: int, remainder: bytes, layout: Layout, name: str) -> None:
    if remainder.strip():
        advice = "" if layout.is_binary else "; if that line is complete, end it with a newline"
        raise Cw2vecError(f"{name} is truncated: it ends inside vector {row_count + 1:,}{advice}")
    if layout.row_count is not None and layout.row_count != row_count:
        counts = f"it contains {row_count:,} vectors and its header declares {layout.row_count:,}"
        if row_count < layout.row_count:
            raise Cw2vecError(f"{name} is truncated: {counts}")
        warn(f"{name}: {counts}; all are read")
    if not row_count:
        raise Cw2vecError(f"{name} contains no vectors")


def _has_aligned_columns(words: list[bytes], layout: Layout) -> bool:
    """Return whether the whitespace around `words` is padding, and not part of them."""
    vectors = (
        line[len(line.rsplit(None, layout.dimension)[0]) :].strip() for line in layout.sample_lines
    )
    return (
        any(b"  " in vector for vector in vectors)
        or all(word != word.strip() for word in words)
        or any(map(_COLUMN_PADDING.search, words))
    )


def _decode_words(
    encoded_words: list[bytes], joined_words: bytes, name: str, encoding: str
) -> list[str]:
    words = joined_words.decode(encoding, "replace").split("\0")
    if len(words) == len(encoded_words) and "\ufffd" not in "".join(words):
        return words
    sample = b" ".join(encoded_words)
    may_replace = decode_errors.is_replace_mode() and not mojibake.is_wrong_encoding(
        sample, encoding
    )
    replaced_count = 0
    for row_number, word in enumerate(encoded_words, 1):
        if "\ufffd" in word.decode(encoding, "replace") and not is_decodable(encoding, word):
            if not may_replace:
                location = f"the word of vector {row_number}"
                raise make_decode_error(name, location, encoding, ENCODING_OPTION, sample)
            replaced_count += decode_errors.replace_markers(
                word.decode(encoding, decode_errors.MARKER_HANDLER)
            )[1]
    decode_errors.report_replacements(name, replaced_count, encoding)
    return [word.decode(encoding, "replace") for word in encoded_words]
