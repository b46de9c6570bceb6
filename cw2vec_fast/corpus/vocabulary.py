"""Words with their counts, and the `word count` file that stores them."""

import re
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np

from cw2vec_fast._core.tokens import MAX_TOKEN_CHARACTERS, SENTENCE_END
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.csv_rows import Row
from cw2vec_fast.io.display import SPREADSHEET_SUFFIXES, unescape_cell
from cw2vec_fast.io.inputs import (
    PathLike,
    enumerate_lines,
    get_content_suffix,
    get_display_name,
    make_decode_error,
    read_text,
)
from cw2vec_fast.io.outputs import write_lines
from cw2vec_fast.io.tables import HEADING, Schema, Table
from cw2vec_fast.runtime.arrays import Int64Array

# Includes the integer formats of spreadsheets. 1.200 is ambiguous, so it is not a count.
_COUNT = re.compile(r"\d{1,15}(\.00?)?|\d(\.\d+)?[eE]\+?(0?\d|1[0-4])")
_THOUSANDS = re.compile(r"\d{1,3},\d{3}(\.\d+)?")
_UNQUOTED_CELL = re.compile(r"[^ \t]+")
# Two or more labels, without a digit or a marker of a missing value.
_HEADER = re.compile(r"(?i)(?!.*(\d|\b(nan|n/?a|null|none)\b|#\w+[!?]))\W*\w+\W+\w")
_COUNT_LABEL = (
    "counts?|cnt|freq(uency|uencies|s)?|occurrences|"
    "(出[现現])?([词詞][频頻]|[次频頻个個计計][数數]|[频頻][率次]|[数數]量)"
)
_COUNT_HEADING = re.compile(rf"(?i)\W({_COUNT_LABEL})\W*$")
_HEADER_LABEL = re.compile(f"(?i){_COUNT_LABEL}|[词詞]|name|key|value|item")
_TOTAL_LABEL = re.compile("(?i)(total|sum|[合总總小][计計]|[总總][和数數]|[汇匯彙][总總])[:：]?")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
# word2vec.c truncates a word at 98 bytes, even inside a character.
_MIN_TRUNCATED_BYTES = 90
_ENCODING_OPTION = "--vocab-encoding"


@dataclass(frozen=True)
class Vocabulary:
    """Words by descending count; equal counts are in order of first occurrence."""

    words: list[str]
    counts: Int64Array

    def __len__(self) -> int:
        return len(self.words)

    def save(self, path: PathLike) -> None:
        """Write one `word count` line for each word to `path`."""
        write_lines(path, map("{} {}".format, self.words, self.counts.tolist(), strict=True))


def read_vocabulary(path: PathLike, min_count: int, encoding: str = "utf-8") -> Vocabulary:
    """Read `word count` rows, below any titles and header.

    Args:
        path: The file.
        min_count: The smallest count of a word that is kept.
        encoding: The file's codec.

    Returns:
        The words, with the counts of a repeated word added.

    Raises:
        Cw2vecError: A row is not a word and its count, or no word reaches `min_count`.
    """
    chunks = read_text(path, encoding, _ENCODING_OPTION, "surrogateescape")
    lines = enumerate_lines(chunks, path)
    first_lines = list(islice(lines, 1))
    table = Table(get_display_name(path), chain(first_lines, lines))
    line_numbers = []
    columns: tuple[list[str], list[str]] = ([], [])
    wide_rows: list[Row] = []
    for line_number, cells in table.read_items(_SCHEMA):
        if len(cells) > 2 and any(map(str.isdecimal, cells[2:])):
            wide_rows.append((line_number, cells))
        if cells:
            line_numbers.append(line_number)
            columns[0].append(cells[0])
            columns[1].append(cells[1])
    _check_extra_numbers(table, wide_rows)
    _check_preamble(table)
    is_count_first = _is_count_first(columns, first_lines[0][1].startswith(" "))
    word_column, count_column = columns[::-1] if is_count_first else columns
    # `vocab` escapes words only in a table, which has a header. Plain lines may have any suffix.
    if get_content_suffix(path) in SPREADSHEET_SUFFIXES and table.header == ["word", "count"]:
        word_column = list(map(unescape_cell, word_column))
    counts: dict[str, int] = {}
    for line_number, word, cell in zip(line_numbers, word_column, count_column, strict=True):
        if not _is_count(cell):
            problem = f"expected {_SCHEMA.expected}, found {word[:40]!r} and {cell[:40]!r}"
            raise table.make_error(line_number, problem)
        if len(word) > MAX_TOKEN_CHARACTERS:
            problem = f"a word has at most {MAX_TOKEN_CHARACTERS} characters"
            raise table.make_error(line_number, problem)
        count = round(float(cell))
        if word.isprintable():
            counts[word] = counts.get(word, 0) + count
        elif not _ESCAPED_BYTE.search(word):
            # Other programs keep Unicode spaces inside words; in a corpus they are separators.
            for part in word.split():
                counts[part] = counts.get(part, 0) + count
        elif len(word.encode(errors="surrogateescape")) < _MIN_TRUNCATED_BYTES:
            sample = " ".join(word_column[:1000]).encode(encoding, "surrogateescape")
            raise make_decode_error(path, f"line {line_number}", encoding, _ENCODING_OPTION, sample)
    if len(line_numbers) > 2:
        _subtract_total_row(counts, word, count)
    counts.pop(SENTENCE_END, None)
    words = [word for word, count in counts.items() if count >= min_count]
    if not words:
        raise Cw2vecError(f"{table.name}: no word has a count of {min_count} or more")
    words.sort(key=counts.__getitem__, reverse=True)
    return Vocabulary(words, np.array([counts[word] for word in words], np.int64))


def _subtract_total_row(counts: dict[str, int], last_word: str, last_count: int) -> None:
    """Subtract a spreadsheet's last row if it sums the others. Its label may also be a word."""
    if _TOTAL_LABEL.fullmatch(last_word) and 2 * last_count >= sum(counts.values()) > last_count:
        counts[last_word] -= last_count


def _is_count(cell: str) -> bool:
    return (cell.isdecimal() and len(cell) <= 15) or bool(_COUNT.fullmatch(cell))


def _is_entry(cells: list[str]) -> bool:
    if len(cells) < 2 or not (_is_count(cells[1]) or (len(cells) == 2 and _is_count(cells[0]))):
        return False
    return bool(cells[0] and cells[1]) and " " not in cells[0] and " " not in cells[1]


def _is_header(text: str) -> bool:
    """Return whether `text` has a known column name, unlike a row such as `水,many`."""
    return bool(_HEADER.match(text) and (HEADING.search(text) or _HEADER_LABEL.search(text)))


# Words may contain commas and quotes, so a file is CSV only if no other dialect parses more rows.
_SCHEMA = Schema(
    "a word and its count", _is_entry, _is_header, (",", ";", _UNQUOTED_CELL), 1.0, ignored=None
)


def _check_preamble(table: Table) -> None:
    """Reject a row without a count, such as `水,many`, between the header and the first entry."""
    for (_, previous_text), line in pairwise(table.preamble):
        is_below_header = _COUNT_HEADING.search(previous_text) and _HEADER.match(previous_text)
        if is_below_header and not _COUNT_HEADING.search(line[1]):
            raise table.make_row_error(_SCHEMA, *line)


def _check_extra_numbers(table: Table, rows: list[Row]) -> None:
    """Accept an integer after the count only as a CSV column, such as a rank, unlike `1,200`.

    Between spaces it could be the count itself, as in `iPhone 6 120`.
    """
    is_csv = isinstance(table.dialect, str)
    widths = {len(cells) for _, cells in rows if not _THOUSANDS.fullmatch(",".join(cells[1:3]))}
    for line_number, cells in rows:
        if not is_csv or len(cells) not in widths:
            raise table.make_row_error(_SCHEMA, line_number, ("," if is_csv else " ").join(cells))


def _is_count_first(columns: tuple[list[str], list[str]], is_indented: bool) -> bool:
    """Detect the output of `uniq -c`, also where the words are numbers."""
    first, second = (sum(map(_is_count, column[:1000])) for column in columns)
    if first == second:  # The first rows are all numbers, so use every row.
        first, second = (sum(map(_is_count, column)) for column in columns)
    if first != second:
        return first > second
    # Counts repeat, and words do not.
    first, second = (len(set(column)) for column in columns)
    return first < second or (first == second and is_indented)
