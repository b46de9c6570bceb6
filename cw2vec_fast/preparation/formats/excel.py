"""Read Excel and OpenDocument workbooks with calamine, one sheet at a time."""

import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from cw2vec_fast.errors import require_extra, warn
from cw2vec_fast.io.csv_rows import Row
from cw2vec_fast.io.inputs import CHUNK_BYTES
from cw2vec_fast.io.signatures import detect_format
from cw2vec_fast.preparation.formats.archives import ExtractionLimit
from cw2vec_fast.preparation.formats.json import format_scalar
from cw2vec_fast.preparation.formats.rows import read_tables
from cw2vec_fast.preparation.formats.source import MissingFieldError, Source

# calamine allocates 32 bytes for every cell of a sheet's bounding box, including empty ones.
MAX_SPARSE_CELLS = 1 << 23
MAX_AREA_PER_VALUE = 50
_MAX_NOTE_ROWS = 3
# The column, and the row, of a cell that has a value: its tag is not self-closing.
_CELL_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^>]*+(?<!/)>')
_LAST_CELL = re.compile(rb'.* r="([A-Z]{1,3})(\d{1,9})"[^>]*+(?<!/)>', re.DOTALL)
# An OpenDocument table, row or cell, with its repeat count and its attributes.
_ODS_TAG = re.compile(
    rb'<table:(?:covered-)?table(|-row|-cell)(?=[\s/>])(?=(?:[^>]*?-repeated="(\d{1,9})")?)([^>]*)'
)


def read_records(source: Source) -> Iterator[str]:
    """Yield the text of each row of the visible sheets of `source` that have the text field.

    Raises:
        Cw2vecError: The workbook is damaged, exceeds a limit, or has no sheet with the text field.
    """
    with require_extra("text"):
        from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with source.translate_parse_errors("a workbook"):
        file = source.open_seekable()
        if detect_format(source.first_bytes, "zip"):
            _check_sizes(source, zipfile.ZipFile(file))
            file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        errors: dict[str, MissingFieldError] = {}
        hidden_names, has_records = [], False
        for metadata in workbook.sheets_metadata:
            if metadata.visible != SheetVisibleEnum.Visible:
                hidden_names.append(metadata.name)
                continue
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            is_started = False
            try:
                if len(workbook.sheet_names) > 1 and not source.options.fields and _is_note(sheet):
                    raise source.make_field_error("text", [])
                for text in read_tables(source, _read_rows(sheet), f"sheet {sheet.name}, row"):
                    has_records = is_started = True
                    yield text
            except MissingFieldError as error:
                if is_started:
                    raise
                errors[sheet.name] = error.with_traceback(None)  # Its frames reference the sheet.
                source.summary.skipped_count += sheet.height
            del sheet  # Free it before the next one is loaded.
        if errors and not has_records:
            raise next(iter(errors.values()))
        if errors:
            warn(f"{source.name}: sheets without the text column are skipped: {', '.join(errors)}")
        if hidden_names:
            warn(f"{source.name}: hidden sheets are skipped: {', '.join(hidden_names)}")


def _is_note(sheet: Any) -> bool:
    """Return whether `sheet` has only a few ASCII cells in one column, such as an export date."""
    is_small = sheet.width == 1 and sheet.height <= _MAX_NOTE_ROWS
    return is_small and all(cells[-1].isascii() for _, cells in _read_rows(sheet))


def _read_rows(sheet: Any) -> Iterator[Row]:
    if sheet.height:
        padding = [""] * sheet.start[1]  # calamine omits leading empty columns.
        for row_number, row in enumerate(sheet.iter_rows(), 1):
            yield row_number, [*padding, *map(format_scalar, row)]


def _check_sizes(source: Source, archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    limit = ExtractionLimit(source.name, sum(part.compress_size for part in parts))
    limit.consume(sum(part.file_size for part in parts))
    for part in parts:
        if re.fullmatch(r"content\.xml|xl/worksheets/[^/]+\.xml", part.filename, re.IGNORECASE):
            measure = _measure_ods_sheets if "/" not in part.filename else _measure_xlsx_sheet
            with archive.open(part) as stream:
                for row_count, column_count, value_count in measure(_read_whole_tags(stream)):
                    _check_area(source, row_count, column_count, value_count)


def _check_area(source: Source, row_count: int, column_count: int, value_count: int) -> None:
    """Reject a sheet in which a distant cell makes the bounding box large and mostly empty."""
    if row_count * column_count > max(MAX_SPARSE_CELLS, MAX_AREA_PER_VALUE * value_count):
        raise source.make_error(
            f"a sheet spans {row_count:,} rows and {column_count:,} columns but has only "
            f"{value_count:,} values, over the limit of {MAX_SPARSE_CELLS:,} cells for a sparse "
            "sheet; delete the distant cells"
        )


def _read_whole_tags(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the XML of `stream` in chunks that do not end inside a tag."""
    remainder = b""
    while chunk := stream.read(CHUNK_BYTES):
        xml, _, remainder = (b"<" + remainder[:1000] + chunk).rpartition(b"<")
        yield xml


def _measure_xlsx_sheet(chunks: Iterator[bytes]) -> Iterator[tuple[int, int, int]]:
    """Yield the last row and column that have a value, and the value count, of one sheet."""
    columns, value_count, row_count = {b"A"}, 0, 0
    for xml in chunks:
        columns.update(cell_columns := _CELL_COLUMN.findall(xml))
        value_count += len(cell_columns)
        if cell_columns and (last_cell := _LAST_CELL.match(xml)):
            row_count = max(row_count, int(last_cell[2]))
    letters = max(columns, key=lambda column: (len(column), column))
    column_count = sum((code - 64) * 26**power for power, code in enumerate(reversed(letters)))
    yield row_count, column_count, value_count


def _measure_ods_sheets(chunks: Iterator[bytes]) -> Iterator[tuple[int, int, int]]:
    """Yield the last row and column that have a value, and the value count, of each sheet."""
    row_number = column_number = row_count = column_count = value_count = 0
    for kind, repeat_count, attributes in chain.from_iterable(map(_ODS_TAG.findall, chunks)):
        if not kind:
            yield row_count, column_count, value_count
            row_number = row_count = column_count = value_count = 0
        elif kind == b"-row":
            row_number, column_number = row_number + int(repeat_count or 1), 0
        else:
            column_number += int(repeat_count or 1)
            if b"value-type=" in attributes:
                row_count, column_count = row_number, max(column_count, column_number)
                value_count += 1
    yield row_count, column_count, value_count
