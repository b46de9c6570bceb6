"""Read tables of rows, from CSV, TSV or a worksheet: find each header, and select the columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter

from cw2vec_fast.io.csv_rows import Row, detect_delimiter, read_rows
from cw2vec_fast.io.inputs import enumerate_lines
from cw2vec_fast.preparation.formats import fields
from cw2vec_fast.preparation.formats.fields import CJK, FieldRecord
from cw2vec_fast.preparation.formats.source import Source
from cw2vec_fast.preparation.formats.table_boundaries import (
    COLUMN_NAME,
    NUMBER,
    check_table_boundaries,
)

_KNOWN_NAMES = frozenset(
    "id label date time text content review comment sentence body title 序号 编号 标签 类别 日期 "  # noqa: SIM905
    "时间 评论 評論 评价 評價 内容 內容 评论内容 評論內容 评价内容 文本 正文 句子 "
    "标题 標題 问题 回答".split()
)
_NULLS = frozenset(r"NULL null \N NA N/A NaN nan None #N/A #REF! #NAME? #VALUE!".split())  # noqa: SIM905


def read_csv(source: Source) -> Iterator[str]:
    """Yield the text of each row of the delimited file `source`."""
    sample = list(enumerate(source.peek_text().split("\n"), 1))
    delimiter = source.options.delimiter or detect_delimiter(sample) or ","
    lines = enumerate_lines(source.read_chunks(), source.name)
    rows = read_rows(lines, source.name, delimiter, strict=not delimiter.isspace())
    return read_tables(source, rows, "line", delimiter)


def read_tables(
    source: Source, rows: Iterator[Row], unit: str, delimiter: str = ""
) -> Iterator[str]:
    """Select the text of each row. A new header row starts a new table.

    Args:
        source: The file, whose options specify the fields and the header mode.
        rows: The number and the cells of each row.
        unit: The term for a row in messages, such as `line`.
        delimiter: The separator with which surplus cells are joined to the last column. It is
            empty for a worksheet, whose surplus cells are unnamed columns.

    Yields:
        The selected cells of each data row, joined by newlines.

    Raises:
        Cw2vecError: The text column is missing or ambiguous, a row has too many cells, or the
            text of a second table is not in the requested columns.
    """

    def attach_headers(header: tuple[str, ...], rows: Iterator[Row]) -> Iterator[FieldRecord]:
        names = {name for name in header if name and not name.isdecimal()}
        known_names = frozenset() if source.options.header is False else _KNOWN_NAMES | names
        for row_number, cells in rows:
            if not known_names.isdisjoint(cells):
                row, nonempty_cells = _trim_cells(cells), set(cells) - {""}
                is_known = len(names & nonempty_cells) > 1 or (
                    len(nonempty_cells) > 1 and nonempty_cells <= known_names
                )
                if (header and row == header) or (
                    is_known and all(map(COLUMN_NAME.fullmatch, row))
                ):
                    header = row
                    continue
            if cells[-1].strip() or any(map(str.strip, cells)):
                yield row_number, header, cells

    if sample := list(islice((row for row in rows if _trim_cells(row[1])), 100)):
        header, body = _split_header(source, sample)
        for _, table in groupby(attach_headers(header, chain(body, rows)), itemgetter(1)):
            yield from _read_table(source, table, unit, delimiter)


def _read_table(
    source: Source, rows: Iterator[FieldRecord], unit: str, delimiter: str
) -> Iterator[str]:
    sample, rows = fields.peek_sample(rows)
    requested, modal_width = source.options.fields, _find_mode([len(row[2]) for row in sample])
    widths = [len(cells) for _, _, cells in sample if len(cells) > 1 or CJK.search(sample[0][2][0])]
    column_numbers = [
        min(int(name), max(widths, default=1)) for name in requested if name.isdecimal()
    ]
    header = sample[0][1] or ("",) * max([min(widths, default=1), *column_numbers])
    if not delimiter:
        header += ("",) * (modal_width - len(header))
    names = tuple(
        name if name and name not in header[:index] else str(index + 1)
        for index, name in enumerate(header)
    )
    width = len(names)
    columns = [name for field in requested for name in _find_columns(source, header, names, field)]

    def normalize_row(row: FieldRecord) -> FieldRecord:
        row_number, _, cells = row
        if len(cells) == width and _NULLS.isdisjoint(cells):
            return row_number, names, cells
        if len(cells) > width:  # Surplus cells belong to the last column, or have no name.
            is_split = len(cells) != modal_width or any(
                CJK.search(cells[index + 1]) for index in inner_indices
            )
            if inner_indices and is_split and (count := len(_trim_cells(cells))) > width:
                reason = (
                    f"{count} cells, expected {width}; quote a text that contains {delimiter!r}"
                )
                raise source.make_error(f"{reason}, or set --delimiter", f"{unit} {row_number}")
            cells = [*cells[: width - 1], delimiter.join(cells[width - 1 :]).rstrip(delimiter)]
        return row_number, names[: len(cells)], ["" if cell in _NULLS else cell for cell in cells]

    inner_indices: list[int] = []  # The selected columns, except the last column.
    columns = columns or fields.detect_field(source, list(map(normalize_row, sample)))
    inner_indices += [index for index, name in enumerate(names[:-1]) if name in columns]
    rows = map(normalize_row, rows)
    if requested and "*" not in requested and width > 1:  # `select_text` checks a detected field.
        selected_indices = [index for index, name in enumerate(names) if name in columns]
        rows = check_table_boundaries(source, rows, unit, selected_indices)
    return fields.select_text(source, rows, unit, columns)


def _find_columns(
    source: Source, header: Sequence[str], names: Sequence[str], field: str
) -> list[str]:
    """Return the unique `names` of the columns whose `header` cell or number is `field`."""
    numbers = list(map(str, range(1, len(names) + 1)))
    for labels, key in (header, field), (map(str.lower, header), field.lower()), (numbers, field):
        if columns := [name for name, label in zip(names, labels, strict=True) if label == key]:
            return columns
    if field != "*":
        raise source.make_field_error(field, names)
    return [field]


def _find_mode(values: list[int]) -> int:
    return max(Counter(values).items(), key=itemgetter(1, 0))[0]


def _trim_cells(cells: list[str]) -> tuple[str, ...]:
    width = max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)
    return tuple(cell.strip() for cell in cells[:width])


def _split_header(source: Source, sample: list[Row]) -> tuple[tuple[str, ...], list[Row]]:
    """Return the header, which is empty unless it is certain, and the rows other than titles."""
    table = [_trim_cells(cells) for _, cells in sample]
    counts = [sum(map(bool, row)) for row in table]
    modal_count = _find_mode(counts)
    names = {name.lower() for name in source.options.fields if not name.isdecimal()}
    first_index = next(index for index, count in enumerate(counts) if count >= min(modal_count, 2))
    last_index = next(index for index, count in enumerate(counts) if count >= modal_count) + (
        modal_count == 1
    )
    ranks = {first_index: (False, False, 0, 0)} if source.options.header else {}
    for index, row in enumerate(table[:10] if source.options.header is not False else []):
        known_count = sum(cell.lower() in _KNOWN_NAMES for cell in row)
        is_candidate = known_count > (index > last_index) or first_index <= index <= last_index - (
            modal_count == 1
        )
        has_field = not names.isdisjoint(map(str.lower, row))
        if has_field or (is_candidate and _is_header(row, table[index + 1 :], known_count)):
            ranks[index] = has_field, counts[index] > 1, min(known_count, 1), -index
    start = max(ranks, key=ranks.__getitem__, default=first_index)
    header, body = (table[start], sample[start + 1 :]) if ranks else ((), sample[start:])
    # A row before `start` is a record, not a title, if it has Chinese in a text column.
    text_indices = [
        index for index, cell in enumerate(body[0][1] if body else []) if CJK.search(cell)
    ]
    leading_records = [
        sample[index]
        for index, row in enumerate(table[:start])
        if (not header or counts[index] >= max(counts[start], 2))
        and any(CJK.search(row[index]) for index in text_indices if index < len(row))
    ]
    source.summary.skipped_count += start - len(leading_records)
    return header, leading_records + body


def _is_header(
    row: tuple[str, ...], following_rows: list[tuple[str, ...]], known_count: int
) -> bool:
    nonempty_cells = {index: cell for index, cell in enumerate(row) if cell}
    columns = [
        [
            other_row[index]
            for other_row in following_rows
            if other_row != row and any(other_row[index : index + 1])
        ]
        for index in nonempty_cells
    ]
    has_numbers = any(column and all(map(NUMBER.fullmatch, column)) for column in columns)
    is_ascii = "".join(row).isascii() and any(map(CJK.search, chain(*following_rows)))
    are_names = all(COLUMN_NAME.fullmatch(cell) and cell not in _NULLS for cell in row)
    is_repeated = any(
        cell in column for cell, column in zip(nonempty_cells.values(), columns, strict=True)
    )
    is_pandas = list(nonempty_cells.values()) == list(map(str, range(len(nonempty_cells))))
    is_certain = known_count > 1 or (not is_repeated and (known_count or has_numbers or is_ascii))
    return is_pandas or (are_names and bool(is_certain))
