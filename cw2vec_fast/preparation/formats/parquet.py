"""Read Parquet with pyarrow, one batch of rows at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from cw2vec_fast.errors import Cw2vecError, require_extra
from cw2vec_fast.io.inputs import decode_chunks
from cw2vec_fast.preparation.formats.fields import FieldRecord, select_text
from cw2vec_fast.preparation.formats.json import flatten_record, format_scalar
from cw2vec_fast.preparation.formats.source import Source

_BATCH_ROWS = 256
# Replaces a binary value that is not text, such as an image. It is an error only if selected.
_UNDECODABLE = "\0\1\0"


def read_records(source: Source) -> Iterator[str]:
    """Yield the text of each row of `source`.

    Raises:
        Cw2vecError: The file is damaged, lacks the text field, or has binary data in that field.
    """
    for row_number, text in enumerate(select_text(source, _read_rows(source), "row"), 1):
        if _UNDECODABLE in text:
            reason = f"a binary value is not {source.options.encoding} text; see --encoding"
            raise source.make_error(reason, f"record {row_number}")
        yield text


def _read_rows(source: Source) -> Iterator[FieldRecord]:
    with require_extra("text"):
        from pyarrow import parquet

    fields, to_text = source.options.fields, partial(_format_value, source)
    with source.translate_parse_errors("Parquet"):
        file = parquet.ParquetFile(
            source.open_seekable(),
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        indices = _find_text_columns(file.schema, fields)
        if not indices:
            raise source.make_field_error(fields[0] if fields else "text", file.schema_arrow.names)
        row_groups = range(file.num_row_groups)
        batches = file.reader.iter_batches(_BATCH_ROWS, row_groups, indices, use_threads=False)
        rows = (row for batch in batches for row in _convert_batch(batch))
        for row_number, row in enumerate(rows, 1):
            yield flatten_record(row_number, row, fields, to_text)


def _convert_batch(batch: Any) -> Any:
    has_map = any("map<" in str(data_type) for data_type in batch.schema.types)
    return batch.to_pylist(maps_as_pydicts="strict" if has_map else None)


def _find_text_columns(schema: Any, fields: Sequence[str]) -> list[int]:
    """Return the indices of the string and binary leaf columns, and of the keys of their maps."""
    paths = [column.path for column in schema]
    key_prefixes = {
        index: path.removesuffix("key") for index, path in enumerate(paths) if _is_map_key(path)
    }
    indices = [
        index
        for index, column in enumerate(schema)
        if column.physical_type == "BYTE_ARRAY" and index not in key_prefixes
    ]
    prefixes = [f"{name}." for name in fields]
    groups = [
        [index for index in indices if f"{paths[index]}.".startswith(prefix)] for prefix in prefixes
    ]
    if groups and all(groups):  # If a field is nested or missing, all text columns are read.
        indices = [index for group in groups for index in group]
    used_keys = [
        key
        for key in key_prefixes
        if any(paths[index].startswith(key_prefixes[key]) for index in indices)
    ]
    return sorted({*indices, *used_keys})


def _is_map_key(path: str) -> bool:
    return path.endswith((".key_value.key", ".map.key"))


def _format_value(source: Source, value: object) -> str:
    if not isinstance(value, bytes):
        return format_scalar(value)
    try:
        return "".join(
            decode_chunks([value] if value else [], source.name, source.options.encoding)
        )
    except Cw2vecError:
        return _UNDECODABLE
