"""Read the items of a table whose delimiter, titles and header are not specified."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from cw2vec_fast.errors import Cw2vecError, warn
from cw2vec_fast.io.csv_rows import Row, read_rows
from cw2vec_fast.io.inputs import Line

Dialect = str | re.Pattern[str]  # A CSV delimiter (a space is any whitespace), or a cell pattern.
DELIMITERS = "\t;,|，； "
ANY_DELIMITER = re.compile(f'[^{DELIMITERS}"\\s]+')
_FORMULA_ERROR = re.compile(r"#((REF|VALUE|DIV/0|NUM|NULL|SPILL)!|NAME\?|N/A)")
COMMENT = re.compile(f'[{DELIMITERS}"\\s]*(?!{_FORMULA_ERROR.pattern})#|sep=.$')
HEADING = re.compile(
    "(?i)word|term|token|char|text|tag|label|score|sim|mean|gold|rating|w1"
    "|词[语汇]?[1一]|单词|词语|分数|[得评打]分|相[似关]度|标[签注]|类别"
)
_SAMPLE_LINES, _MAX_PREAMBLE_ROWS = 200, 5


class Schema(NamedTuple):
    """The rows that one type of table contains."""

    expected: str  # Describes an item in error messages.
    is_item: Callable[[list[str]], bool]
    is_header: Callable[[str], object] = HEADING.search  # Accepts the row above the first item.
    dialects: Sequence[Dialect] = DELIMITERS  # In order of priority.
    min_score: float = 0.5  # The first dialect with this fraction of the best item count is used.
    ignored: re.Pattern[str] | None = COMMENT  # Rows that are skipped even if they are items.
    multiline: bool = False  # Whether a quoted cell may span lines.
    mixed_whitespace: bool = True  # Whether a row may use spaces where the others use tabs.


class Table:
    """The numbered `lines` of the file `name`, which can be read once."""

    def __init__(self, name: str, lines: Iterable[Line]) -> None:
        self.name, self.lines = name, iter(lines)
        self.preamble: list[Line] = []  # Titles, then any header.
        self.header: list[str] = []

    def make_error(self, line_number: int, problem: str) -> Cw2vecError:
        """Return an error that reports `problem` at `line_number`."""
        return Cw2vecError(f"{self.name}, line {line_number}: {problem}")

    def read_items(self, schema: Schema) -> Iterator[Row]:
        """Yield the items of `schema` and blank rows. Raise `Cw2vecError` at any other row."""
        sample = list(islice(self.lines, _SAMPLE_LINES))
        self.dialect = dialect = _select_dialect(sample, schema)
        retry = schema.mixed_whitespace and (dialect == "\t" or isinstance(dialect, re.Pattern))
        has_items = False
        for line_number, text, cells in _split_rows(chain(sample, self.lines), dialect, schema):
            if schema.ignored and _FORMULA_ERROR.match(text):
                raise self.make_row_error(schema, line_number, text)
            is_item = schema.is_item(cells)
            # A spreadsheet pads a title with tabs, so its spaces are not delimiters.
            if not is_item and retry and text[-1:] != "\t" and schema.is_item(text.split()):
                is_item, cells = True, text.split()
            if is_item:
                if self.preamble and not has_items:
                    self._check_header(schema, line_number, len(cells))
                has_items = True
                yield line_number, cells
            elif not ANY_DELIMITER.search(text):
                yield line_number, []
            elif not COMMENT.match(text):
                if has_items:
                    raise self.make_row_error(schema, line_number, text)
                self.preamble.append((line_number, text))
                self.header = cells
                if len(self.preamble) > _MAX_PREAMBLE_ROWS:
                    break
        if self.preamble and not has_items:
            raise self.make_row_error(schema, *self.preamble[0])
        if not has_items:
            raise Cw2vecError(
                f"{self.name} contains no items; each row should have {schema.expected}"
            )

    def make_row_error(self, schema: Schema, line_number: int, text: str) -> Cw2vecError:
        """Return the error for the row `text` at `line_number`, which is no item of `schema`."""
        return self.make_error(line_number, f"expected {schema.expected}, found {text[:40]!r}")

    def _check_header(self, schema: Schema, item_line_number: int, cell_count: int) -> None:
        """Reject or report an unrecognized header, which may be a malformed item."""
        line_number, text = self.preamble[-1]
        if not schema.is_header(text):
            error = self.make_row_error(schema, line_number, text)
            if 2 <= len(self.header) <= cell_count:
                raise Cw2vecError(f"{error}; if it is a header or a title, start it with #")
            if line_number + 1 == item_line_number:
                warn(f"{error}; skipped as a title")


def _split_rows(
    lines: Iterable[Line], dialect: Dialect, schema: Schema
) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each row's line number, text and stripped cells, without trailing empty cells."""
    if isinstance(dialect, re.Pattern):
        rows = ((line_number, text, dialect.findall(text)) for line_number, text in lines)
    else:
        if dialect == " ":
            lines = ((line_number, " ".join(text.split())) for line_number, text in lines)
        parsed = read_rows(lines, "", dialect, False, schema.multiline and dialect != " ")
        rows = (
            (line_number, dialect.join(raw), list(map(str.strip, raw)))
            for line_number, raw in parsed
        )
    for line_number, text, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        if not (schema.ignored and schema.ignored.match(text)):
            yield line_number, text, cells


def _select_dialect(sample: list[Line], schema: Schema) -> Dialect:
    scores = {}
    for dialect in schema.dialects:
        rows = [cells for _, _, cells in _split_rows(sample, dialect, schema)]
        if " " in schema.dialects and isinstance(dialect, str) and not dialect.isspace():
            # In segmented text, punctuation follows a space, and its count varies between lines.
            prefixes = [text.partition(dialect)[0] for _, text in sample if dialect in text]
            varies = len({text.count(dialect) for _, text in sample} - {0}) > 1
            if varies and 2 * sum(prefix.endswith(" ") for prefix in prefixes) >= len(prefixes):
                continue
        scores[dialect] = sum(map(schema.is_item, rows))
    min_item_count = schema.min_score * max(scores.values())
    return next(dialect for dialect, score in scores.items() if score >= min_item_count)


def find_columns(header: list[str], pattern: str) -> list[int]:
    """Return the indices of the cells of `header` that match `pattern`, ignoring case."""
    return [index for index, cell in enumerate(header) if re.fullmatch(f"(?i:{pattern})", cell)]
