"""Write rows of words and numbers: tab-separated, or as CSV that a spreadsheet opens safely."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, BinaryIO

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.display import escape_for_table, select_escape_function
from cw2vec_fast.io.inputs import BYTE_ORDER_MARK, STANDARD_STREAM, PathLike, get_content_suffix
from cw2vec_fast.io.outputs import is_stream, open_atomic_output

# Each column contains only strings or only floats.
Row = Sequence[Any]

_BATCH_ROWS = 1 << 13
_ESCAPE_CACHE_SIZE = 1 << 17
# Programs that open these would fail on tab-separated text.
_UNSUPPORTED_SUFFIXES = (
    ".xls .xlsx .ods .json .jsonl .parquet .html .png .svg .pdf .bin .npy .cw2vec"
)


def check_table_suffix(path: PathLike) -> None:
    """Raise `Cw2vecError` if the suffix of `path` specifies a format other than delimited text."""
    if (suffix := get_content_suffix(path)) in _UNSUPPORTED_SUFFIXES.split():
        raise Cw2vecError(
            f"cannot write a table as {suffix}; end the name with .tsv, or .csv for a spreadsheet"
        )


class TableWriter:
    """Buffers rows for `stream`, the open file `path`. Floats are written with six decimals."""

    def __init__(self, stream: BinaryIO, path: PathLike) -> None:
        self.is_csv = get_content_suffix(path) == ".csv"
        self._stream, self._is_stream = stream, is_stream(path)
        escape = (
            select_escape_function(stream)
            if self._is_stream and not self.is_csv
            else escape_for_table
        )
        self._escape = lru_cache(_ESCAPE_CACHE_SIZE)(escape)
        self._rows: list[Row] = []

    def write_rows(self, rows: Iterable[Row]) -> None:
        """Append `rows` to the buffer, and flush it if it is full."""
        self._rows += rows
        if len(self._rows) >= _BATCH_ROWS:
            self.flush()

    def write_aligned(self, rows: Sequence[Sequence[str]]) -> None:
        """Write the complete table `rows`. On a terminal, align its columns with spaces."""
        if not self._stream.isatty():
            return self.write_rows(rows)
        escaped_rows = [list(map(self._escape, row)) for row in rows]
        widths = [
            max(map(_get_display_width, column)) for column in zip(*escaped_rows, strict=True)
        ]
        for row in escaped_rows:
            cells = (
                cell + " " * (width - _get_display_width(cell))
                for cell, width in zip(row, widths, strict=True)
            )
            self._stream.write("  ".join(cells).rstrip().encode(errors="replace") + b"\n")

    def flush(self) -> None:
        """Write the buffered rows."""
        rows, self._rows = self._rows, []
        for start in range(0, len(rows), _BATCH_ROWS):
            self._stream.write(self._format_rows(rows[start : start + _BATCH_ROWS]))
        if self._is_stream:
            self._stream.flush()

    def _format_rows(self, rows: list[Row]) -> bytes:
        columns = (
            map(self._escape if isinstance(column[0], str) else "%.6f".__mod__, column)
            for column in zip(*rows, strict=True)
        )
        cells = zip(*columns, strict=True)
        if not self.is_csv:
            return ("\n".join(map("\t".join, cells)) + "\n").encode(errors="replace")
        text = io.StringIO()
        csv.writer(text).writerows(cells)
        return text.getvalue().encode(errors="replace")


def _get_display_width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


@contextmanager
def open_table(
    path: PathLike = STANDARD_STREAM, header: Sequence[str] = ()
) -> Iterator[TableWriter]:
    """Open an atomic table output at `path`.

    Only a CSV file gets `header`, and a BOM, which makes Excel decode it as UTF-8.
    """
    with open_atomic_output(path) as stream:
        table = TableWriter(stream, path)
        if table.is_csv:
            stream.write(BYTE_ORDER_MARK.encode())
            table.write_rows([header] if header else [])
            table.flush()
        yield table
        table.flush()


def write_json(path: PathLike, value: object) -> None:
    """Write `value` to `path` atomically, as indented JSON."""
    # JSON escapes characters only up to U+001F, but terminals also interpret the C1 controls.
    text = json.dumps(value, ensure_ascii=False, indent=2)
    text = re.sub("[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", text)
    with open_atomic_output(path) as stream:
        stream.write(f"{text}\n".encode(errors="replace"))
