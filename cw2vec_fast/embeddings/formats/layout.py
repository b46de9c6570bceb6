"""Infer a word2vec file's layout from its first bytes. The reader validates it on every row."""

import codecs
import re
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from cw2vec_fast._core.word2vec_file import parse_binary
from cw2vec_fast.embeddings.row_blocks import MAX_DIMENSION

NUMBER = re.compile(rb"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(?:\r\n?|\n|\Z)")
_LINE = re.compile(rb"[\r\n]*([^\r\n]+)(\r\n?|\n|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08]")
_SAMPLE_ROW_COUNT = 64


class Layout(NamedTuple):
    """How a file stores its rows."""

    row_count: int | None  # From the header, if there is one.
    dimension: int  # 0 if no row was found.
    is_binary: bool
    offset: int  # Of the first row.
    sample_lines: list[bytes]
    has_newlines: bool = False  # After each binary row, as word2vec.c writes and gensim does not.


def is_decodable(encoding: str, data: bytes) -> bool:
    """Return whether `data` is text in `encoding`. Its last character may be truncated."""
    try:
        codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeError:
        return False
    return True


def infer_layout(
    head: bytes, encoding: str, binary: bool | None, header: bool | None, dim: int | None
) -> Layout:
    """Infer from `head`, in `encoding`, those of `binary`, `header` and `dim` that are None."""
    sizes = _HEADER.match(head) if header is not False else None
    offset = match.end() if (match := sizes or (header and _LINE.match(head))) else 0
    row_count, dim = (int(sizes[1]), dim or int(sizes[2])) if sizes else (None, dim)
    matches = islice(_LINE.finditer(head, offset), _SAMPLE_ROW_COUNT)
    rows = [match for match in matches if len(match[1].split(None, 1)) > 1]
    lines = [row[1] for row in rows if row[2] or len(rows) == 1]  # `head` may end inside a row.
    is_indented = len(lines) > 2 and all(line[:1].isspace() for line in lines)
    counts = [count_trailing_numbers(line.lstrip() if is_indented else line) for line in lines]
    # A word may end in a number, so the row with the fewest numbers gives the dimension.
    text_dimension = dim if dim is not None else min(filter(None, counts), default=0)
    is_text = bool(counts) and counts[0] >= min(dim or 2, 2)
    is_text = is_text or (not _CONTROL.search(head) and is_decodable(encoding, head))
    if binary or (binary is None and not is_text):
        data = head[offset:]
        dimension = dim or _find_binary_dimension(data, encoding)
        if 0 < dimension <= MAX_DIMENSION:
            words = _sample_binary(data, dimension, encoding, _SAMPLE_ROW_COUNT)[0]
            starts = {word[:1] for word in words[1:-1] if word.strip()} or {words[-1][:1]}
            return Layout(row_count, dimension, True, offset, [], starts == {b"\n"})
    return Layout(row_count, text_dimension, bool(binary), offset, lines)


def count_trailing_numbers(line: bytes) -> int:
    """Return how many numbers end the text row `line`."""
    fields = line.split()[not line[:1].isspace() :]  # The first is the word, unless that is blank.
    return len(list(takewhile(NUMBER.fullmatch, reversed(fields))))


def _sample_binary(data: bytes, dim: int, encoding: str, count: int) -> tuple[list[bytes], bool]:
    """Return `count` words and the start of the next, and whether those rows are plausible."""
    matrix = np.empty((count, dim), np.float32)
    words: list[bytes] = []
    end = parse_binary(data, matrix, words, False, True, partial(is_decodable, encoding))
    with np.errstate(invalid="ignore"):
        is_bounded = (np.abs(matrix[: len(words)]) < 1e6).all()
    is_valid = len(words) > 1 and (is_bounded or all(len(word.split()) == 1 for word in words))
    words.append(data[end : end + 1000].partition(b" ")[0])
    are_text = (is_decodable(encoding, word) and not _CONTROL.search(word) for word in words)
    return words, bool(is_valid) and all(are_text)


def _find_binary_dimension(data: bytes, encoding: str) -> int:
    """Return the smallest dimension at which each row starts with a word, or 0."""
    word = data.partition(b" ")[0]
    if word != data and not _CONTROL.search(word) and is_decodable(encoding, word):
        for dim in range(1, min(MAX_DIMENSION, len(data) // 8) + 1):
            # Two rows exclude most dimensions quickly.
            if all(_sample_binary(data, dim, encoding, n)[1] for n in (2, _SAMPLE_ROW_COUNT)):
                return dim
    return 0
