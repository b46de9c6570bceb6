"""Detect a second table whose header has unknown names and whose text is in another column.

A row of short names may be a header or a record. It is reported only if the text also moves from
the selected columns to the other columns below it, so an irregular record is not an error.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress, islice, tee
from operator import eq

from cw2vec_fast.preparation.formats.fields import CJK, FieldRecord
from cw2vec_fast.preparation.formats.source import Source

NUMBER = re.compile(r"[-+.,:/%\d ]+")
COLUMN_NAME = re.compile(rf"(?!{NUMBER.pattern}$)[^，。！？!?]{{0,40}}")
_MAX_CJK_NAME_LENGTH = 10
_WINDOW_ROWS = 50


def check_table_boundaries(
    source: Source, rows: Iterator[FieldRecord], unit: str, selected_indices: Sequence[int]
) -> Iterator[FieldRecord]:
    """Check that `rows` are one table.

    Args:
        source: The file of `rows`.
        rows: The data rows below one header.
        unit: The term for a row in messages, such as `line`.
        selected_indices: The indices of the columns that `--field` selects.

    Yields:
        `rows`, unchanged.

    Raises:
        Cw2vecError: A row resembles a header, and the text below it is in other columns.
    """
    rows, lookahead = tee(rows)
    if (first_row := next(lookahead, None)) is None:
        return
    second_previous = previous = first_row
    first_rows: list[list[str]] = []
    text_index = selected_indices[0]

    @cache
    def measure_first_rows(row_count: int) -> tuple[float, float]:
        return _measure_text(first_rows[:row_count], selected_indices)

    for following, row in zip(lookahead, rows, strict=False):
        cells = row[2]
        name = cells[text_index] if text_index < len(cells) else ""
        if (
            (len(name) <= _MAX_CJK_NAME_LENGTH or name.isascii())
            and first_rows
            and not _is_longest_text(following[2], text_index)
            and not (cells[0].isdecimal() or cells[-1].isdecimal())
            and _is_possible_header(second_previous, previous, row, following)
        ):
            before = measure_first_rows(len(first_rows))
            # The short window excludes most candidates quickly.
            for row_count in (2, _WINDOW_ROWS):
                below = [record[2] for record in islice(tee(rows, 1)[0], row_count)]
                if not _has_text_moved(before, _measure_text(below, selected_indices)):
                    break
            else:
                if not _has_repeated_value(cells, [*first_rows, *below]):
                    reason = (
                        f"{', '.join(cells)[:80]!r} appears to be the header of another table, "
                        f"whose text is not in --field {', '.join(source.options.fields)}; split "
                        "the tables into separate files, or use --field '*'"
                    )
                    raise source.make_error(reason, f"{unit} {row[0]}")
        if len(first_rows) < _WINDOW_ROWS:
            first_rows.append(cells)
        yield row
        second_previous, previous = previous, row
    yield from rows


def _is_longest_text(cells: list[str], index: int) -> bool:
    """Return whether the cell at `index` is the longest of `cells`, and is not ASCII."""
    longest = max(cells, key=len)
    return index < len(cells) and cells[index] is longest and not longest.isascii()


def _is_possible_header(
    second_previous: FieldRecord, previous: FieldRecord, row: FieldRecord, following: FieldRecord
) -> bool:
    """Return whether `row` has only names, and differs in structure from the adjacent rows."""
    row_number, names, cells = row
    if not all(map(COLUMN_NAME.fullmatch, cells)) or not any(cells):
        return False
    # Some files have a blank line after every row, and a cell may span lines.
    previous_step = max(1, previous[0] - second_previous[0])
    follows_blank = row_number - previous[0] > previous_step and "\n" not in "".join(previous[2])
    return (
        follows_blank
        or "".join(cells).isascii()
        or not set(names).isdisjoint(cells)
        or any(map(NUMBER.fullmatch, compress(previous[2], cells)))
        or any(map(NUMBER.fullmatch, compress(following[2], cells)))
    )


def _has_repeated_value(cells: list[str], rows: list[list[str]]) -> bool:
    """Return whether one of `cells` occurs in the same column of a different row, as data does."""
    return any(
        any(compress(map(eq, cells, row, strict=False), cells)) for row in rows if row != cells
    )


def _measure_text(rows: list[list[str]], selected_indices: Sequence[int]) -> tuple[float, float]:
    """Return the mean CJK character count of `rows` in the selected and in the other columns."""
    counts = [0, 0]
    for cells in rows:
        for index, cell in enumerate(cells):
            counts[index not in selected_indices] += len(CJK.findall(cell))
    return counts[0] / len(rows), counts[1] / len(rows)


def _has_text_moved(before: tuple[float, float], after: tuple[float, float]) -> bool:
    """Return whether the text per row doubled in other columns and halved in the selected ones."""
    (selected_before, other_before), (selected_after, other_after) = before, after
    if not other_before and other_after > selected_after:
        return True
    return other_after > 2 * other_before and 2 * selected_after < selected_before
