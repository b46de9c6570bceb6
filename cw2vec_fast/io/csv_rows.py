"""Parse delimited text into numbered rows with the `csv` module."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import MAX_LINE_CHARACTERS, Line

Row = tuple[int, list[str]]
DECLARATION = re.compile(r'"?sep=([^"])"?\W*$')  # Excel's optional first line.
_ENCLOSED_ROWS = re.compile(r"(?s)(?=.*\n)(.*\t| .* $)")  # Has a tab, or a space at both ends.
_MAX_LOOKAHEAD_LINES = 1000


def read_rows(
    lines: Iterable[Line], name: str, delimiter: str, strict: bool, multiline: bool = True
) -> Iterator[Row]:
    """Yield each row of the numbered `lines` as its first line number and its unstripped cells.

    Cells are separated by `delimiter`. A quoted cell may span lines if `multiline`. An invalid
    quote raises `Cw2vecError` for the file `name` if `strict`, and is otherwise literal text, as in
    TSV files that use no quoting.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    source, pushback, consumed = iter(lines), list[Line](), list[Line]()

    def feed_line() -> str:
        may_continue = not consumed or (
            multiline and (strict or len(consumed) < _MAX_LOOKAHEAD_LINES)
        )
        if not (may_continue and (line := pushback.pop() if pushback else next(source, None))):
            raise csv.Error("unexpected end of data")
        consumed.append(line)
        return line[1] + "\n"

    reader = csv.reader(
        iter(feed_line, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while line := pushback.pop() if pushback else next(source, None):
        line_number, text = line
        cells = text.split(delimiter)
        if '"' in text:
            pushback.append(line)
            consumed.clear()
            try:
                parsed = next(reader)
                if not strict and len(consumed) > 1 and any(map(_ENCLOSED_ROWS.match, parsed)):
                    raise csv.Error("two literal quotes enclose other rows")
                cells = parsed
            except csv.Error as error:
                if strict:
                    rule = 'a quoted cell must end in a quote, and have "" for each one inside it'
                    message = f"{name}, line {line_number}: bad CSV ({error}); {rule}"
                    raise Cw2vecError(message) from None
                pushback += reversed(consumed[1:])
        if line_number > 1 or not DECLARATION.match(text):
            yield line_number, cells


def detect_delimiter(sample: Sequence[Line], candidates: str = "\t,;|") -> str | None:
    """Return the delimiter of the lines in `sample`, or None if most rows have only one cell.

    A declared delimiter takes precedence. Otherwise, the result is the first of `candidates` that
    gives the most rows an equal cell count.
    """
    if sample and (declaration := DECLARATION.match(sample[0][1])):
        return declaration[1]
    scores, content = {}, "".join(text for _, text in sample)
    for delimiter in filter(content.__contains__, candidates):
        rows = read_rows(sample, "", delimiter, strict=False)
        widths = Counter(len(cells) for _, cells in rows if any(map(str.strip, cells)))
        single_cell_count = widths.pop(1, 0)
        if widths and single_cell_count <= widths.total() + 5:  # Allows for title rows.
            scores[delimiter] = max(widths.values())
    return max(scores, key=scores.__getitem__, default=None)
