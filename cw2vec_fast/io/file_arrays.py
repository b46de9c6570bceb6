"""Arrays that are read from a file on demand, and that detect a modification of the file.

A memory map cannot do this: after `cp` over the file it exposes the new bytes, and after a
truncation it raises SIGBUS. Here every read is a copy, which is validated before it is returned.
"""

import math
import os
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import describe_error
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array
from cw2vec_fast.runtime.matrices import LazyMatrix
from cw2vec_fast.runtime.resources import get_memory_limit

# Reading one row costs about as much as this many bytes of a sequential read.
_ROW_READ_COST_BYTES = 1 << 14
_MAX_CACHE_MEMORY_FRACTION = 0.25
_MAX_READ_BYTES = 1 << 30  # macOS rejects reads of 2 GiB.
_SAMPLE_COUNT, _SAMPLE_BYTES = 16, 256


class GuardedFile:
    """A duplicate of `descriptor` whose reads fail once the file has been modified in place.

    Renaming, deleting or atomically replacing the file does not modify the open inode.
    """

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor, self._name = os.dup(descriptor), name
        weakref.finalize(self, os.close, self._descriptor)
        self._status = os.fstat(self._descriptor)
        self.size = self._status.st_size
        self._samples = self._read_samples()

    def _read_samples(self) -> list[bytes]:
        offsets = (self.size * index // _SAMPLE_COUNT for index in range(_SAMPLE_COUNT))
        return [os.pread(self._descriptor, _SAMPLE_BYTES, offset) for offset in offsets]

    def _is_modified(self) -> bool:
        status = os.fstat(self._descriptor)
        if (status.st_size, status.st_mtime_ns) != (self.size, self._status.st_mtime_ns):
            return True
        # A rename changes only ctime, but so does `cp -p` from a file of equal size and mtime.
        has_new_ctime = status.st_ctime_ns != self._status.st_ctime_ns
        return has_new_ctime and self._read_samples() != self._samples

    def read_into(self, target: NDArray[Any], offsets: list[int]) -> None:
        """Split `target` into equal parts, and fill each from its file offset.

        Args:
            target: A C-contiguous array.
            offsets: One byte offset for each part.

        Raises:
            Cw2vecError: A read failed, or the file was modified since it was opened.
        """
        if not target.size:
            return
        buffer = target.reshape(-1).view(np.uint8).data
        part_bytes, start = len(buffer) // len(offsets), 0
        try:
            for offset in offsets:
                end = start + part_bytes
                while start < end:
                    part = buffer[start : min(end, start + _MAX_READ_BYTES)]
                    if not (byte_count := os.preadv(self._descriptor, [part], offset)):
                        raise self._make_modified_error()
                    start, offset = start + byte_count, offset + byte_count
            # A write updates the timestamps first, so a check after the read misses none.
            if self._is_modified():
                raise self._make_modified_error()
        except OSError as error:
            raise Cw2vecError(f"cannot read {self._name}: {describe_error(error)}") from error

    def _make_modified_error(self) -> Cw2vecError:
        return Cw2vecError(
            f"{self._name} was modified after it was loaded; load it again. "
            "To replace a file that is in use, write a new file and rename it with mv"
        )


class FileArray(LazyMatrix):
    """A C-ordered array of `shape` and `dtype` at byte `offset` of `file`.

    Indexing reads rows. The whole array is read and cached by `np.asarray`, or once row reads have
    cost as much as one full read. Reads raise the errors of `GuardedFile.read_into`.
    """

    def __init__(
        self, file: GuardedFile, offset: int, shape: tuple[int, ...], dtype: DTypeLike
    ) -> None:
        self.file, self.offset, self._shape, self.dtype = file, offset, shape, np.dtype(dtype)
        self.size = math.prod(shape)
        self._row_bytes = math.prod(shape[1:]) * self.dtype.itemsize
        self._cache: NDArray[Any] | None = None
        self._cache_lock = threading.Lock()
        self._read_row_count = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    def get_first_rows(self, row_count: int) -> FileArray:
        """Return the first `row_count` rows, without reading them."""
        shape = (min(row_count, len(self)), *self.shape[1:])
        return FileArray(self.file, self.offset, shape, self.dtype)

    def astype(self, dtype: DTypeLike) -> NDArray[Any]:
        """Return a copy in memory that has `dtype`."""
        return self[:].astype(dtype)

    def gather_unique_rows(self, rows: Int32Array) -> tuple[Float32Array, Int32Array]:
        """Return a matrix that contains `rows`, and the index of each of them in that matrix."""
        if self._should_cache(len(rows)):
            return np.asarray(self), rows
        unique_rows, indices = np.unique(rows, return_inverse=True)
        return self[unique_rows], indices.astype(np.int32)

    def _should_cache(self, row_count: int) -> bool:
        byte_count = len(self) * self._row_bytes
        return self._cache is not None or (
            (self._read_row_count + row_count) * _ROW_READ_COST_BYTES > byte_count
            and byte_count < _MAX_CACHE_MEMORY_FRACTION * get_memory_limit()
        )

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        if self._cache is not None:
            cached: NDArray[Any] = self._cache[rows]
            return cached
        if isinstance(rows, slice):
            span = range(len(self))[rows]
            if span.step == 1:
                block = np.empty((len(span), *self.shape[1:]), self.dtype)
                self.file.read_into(block, [self.offset + span.start * self._row_bytes])
                return block
            rows = np.array(span, np.int64)
        indices = np.asarray(rows)
        if indices.dtype.kind != "i" or self._should_cache(indices.size):
            return np.asarray(np.asarray(self)[rows])
        if (invalid := indices[(indices < -len(self)) | (indices >= len(self))]).size:
            raise IndexError(f"row index {invalid[0]} is out of range for {len(self)} rows")
        self._read_row_count += indices.size
        block = np.empty((*indices.shape, *self.shape[1:]), self.dtype)
        offsets = self.offset + indices.ravel().astype(np.int64) % len(self) * self._row_bytes
        self.file.read_into(block, offsets.tolist())
        return block

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        with self._cache_lock:
            if self._cache is None:
                array = self[:]
                array.flags.writeable = False
                self._cache = array.view()  # A caller must not resize it or make it writeable.
        return np.array(self._cache, dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)


def copy_array(source: FileArray | NDArray[Any], target: NDArray[Any]) -> None:
    """Copy `source` into `target`, of equal size, without a temporary if possible."""
    is_direct = target.flags.c_contiguous and target.dtype == source.dtype
    if isinstance(source, FileArray) and is_direct and target.size == source.size:
        source.file.read_into(target, [source.offset])
    else:
        target[:] = source[:].reshape(target.shape)
