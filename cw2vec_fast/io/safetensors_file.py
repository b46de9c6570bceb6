"""Versioned safetensors files, which store models and checkpoints.

The safetensors library copies each array when it loads and cannot save to a stream, so the
format's short header is handled here. The tests check both directions against the library.
"""

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.file_arrays import FileArray, GuardedFile
from cw2vec_fast.io.inputs import PathLike, describe_error
from cw2vec_fast.io.outputs import open_atomic_output

Arrays = dict[str, NDArray[Any]]

_TYPES = {"F32": "<f4", "F16": "<f2", "I8": "|i1", "I32": "<i4", "I64": "<i8"}
_TYPES |= {"U8": "|u1", "U64": "<u8"}
_TYPE_NAMES = {code: name for name, code in _TYPES.items()}
_LENGTH_BYTES = 8
_MAX_HEADER_BYTES = 1 << 24
_ALIGNMENT = 64
_WRITE_ELEMENTS = 1 << 18


class SafetensorsFile(NamedTuple):
    """The contents of a file: its JSON metadata, its arrays and its format version."""

    metadata: Any
    arrays: Arrays
    version: int


def write_safetensors(
    path: PathLike,
    kind: str,
    version: int,
    metadata: Any,
    arrays: Mapping[str, NDArray[Any]],
    float16_keys: Collection[str] = (),
) -> None:
    """Write a model or checkpoint atomically.

    Args:
        path: The output file. A model is compressed if the suffix specifies a compression.
        kind: `model` or `checkpoint`.
        version: The format version.
        metadata: A JSON-serializable value, which is stored under the key `facts`.
        arrays: The arrays, by key.
        float16_keys: The keys of the arrays that are rounded to float16.

    Raises:
        Cw2vecError: The file cannot be written.
    """
    types = {
        name: np.dtype("<f2") if name in float16_keys else array.dtype
        for name, array in arrays.items()
    }
    fields = {"format": f"cw2vec-{kind}", "version": str(version), "facts": json.dumps(metadata)}
    header: dict[str, Any] = {"__metadata__": fields}
    # Descending item size aligns every array without padding, which the format forbids.
    sorted_arrays = sorted(arrays.items(), key=lambda item: -types[item[0]].itemsize)
    offset = 0
    for name, array in sorted_arrays:
        span = [offset, offset := offset + array.size * types[name].itemsize]
        type_name = _TYPE_NAMES[types[name].str]
        header[name] = {"dtype": type_name, "shape": array.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-(len(text) + _LENGTH_BYTES) % _ALIGNMENT)
    with open_atomic_output(path, compress=kind == "model") as stream:
        stream.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
        for name, array in sorted_arrays:
            rows_per_write = max(1, _WRITE_ELEMENTS // max(1, math.prod(array.shape[1:])))
            for start in range(0, len(array), rows_per_write):
                stream.write(
                    np.ascontiguousarray(array[start : start + rows_per_write], types[name]).data
                )


@contextmanager
def translate_parse_errors(name: str, kind: str) -> Iterator[None]:
    """Convert parse errors to `Cw2vecError` for the file `name`, a model or checkpoint (`kind`)."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        # Only validation errors describe the cause; subclasses come from the decoders.
        cause = f" ({' '.join(str(error).split()):.200})" if type(error) is ValueError else ""
        raise Cw2vecError(f"{name} is damaged, or is not a cw2vec {kind}{cause}") from error
    except OSError as error:
        raise Cw2vecError(f"cannot read {name}: {describe_error(error)}") from error


def read_safetensors(
    source: Path | bytes, name: str, kind: str, version: int, lazy_keys: str = ""
) -> SafetensorsFile:
    """Read a model or checkpoint.

    Args:
        source: An uncompressed file, or its contents.
        name: The file's name in messages.
        kind: The expected kind, `model` or `checkpoint`.
        version: The newest format version that the caller supports.
        lazy_keys: A regular expression. If `source` is a file, each floating-point array whose
            key matches is returned as a `FileArray`, which is read on demand.

    Returns:
        The metadata, the read-only arrays and the file's format version.

    Raises:
        Cw2vecError: The file is unreadable, truncated, damaged, of another kind or too new.
    """
    with translate_parse_errors(name, kind):
        contents: FileArray | NDArray[np.uint8]
        if isinstance(source, Path):
            with source.open("rb") as stream:
                file = GuardedFile(stream.fileno(), name)
            contents = FileArray(file, 0, (file.size,), np.uint8)
        else:
            contents = np.frombuffer(source, np.uint8)
        start = _LENGTH_BYTES + int.from_bytes(contents[:_LENGTH_BYTES].tobytes(), "little")
        if start > _MAX_HEADER_BYTES:
            raise ValueError(f"the header has {start} bytes; the limit is {_MAX_HEADER_BYTES}")
        if start > len(contents):
            raise Cw2vecError(f"{name} is truncated")
        header = json.loads(contents[_LENGTH_BYTES:start].tobytes())
        metadata = header.pop("__metadata__")
        if metadata["format"] != f"cw2vec-{kind}":
            raise Cw2vecError(f"{name} is a {metadata['format']} file, not a cw2vec {kind}")
        if int(metadata["version"]) > version:
            raise Cw2vecError(
                f"{name} has format version {metadata['version']}, newer than this "
                f"release's {version}; upgrade cw2vec"
            )
        if start + max(entry["data_offsets"][1] for entry in header.values()) > len(contents):
            raise Cw2vecError(f"{name} is truncated")
        arrays: dict[str, Any] = {}
        for key, entry in header.items():
            begin, end = (start + offset for offset in entry["data_offsets"])
            dtype, shape = np.dtype(_TYPES[entry["dtype"]]), tuple(entry["shape"])
            byte_count = math.prod(shape) * dtype.itemsize
            if min([begin - start, *shape]) < 0 or end - begin != byte_count:
                raise ValueError(f"the data_offsets of {key} do not match its shape {shape}")
            if isinstance(source, Path) and dtype.kind == "f" and re.fullmatch(lazy_keys, key):
                arrays[key] = FileArray(file, begin, shape, dtype)
            else:
                arrays[key] = contents[begin:end].view(dtype).reshape(shape)
                arrays[key].flags.writeable = False
        return SafetensorsFile(json.loads(metadata["facts"]), arrays, int(metadata["version"]))
