"""Array type aliases, and aligned allocation for the kernels."""

import math
import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cw2vec_fast._core.constants import CACHE_LINE_FLOATS as CACHE_LINE_FLOATS

Float32Array = NDArray[np.float32]
FloatArray = NDArray[Any]  # float16 or float32.
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
IndexArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]


def pad_to_cache_line(dim: int) -> int:
    """Round `dim`, a number of float32 values, up to a whole number of cache lines."""
    return -(-dim // CACHE_LINE_FLOATS) * CACHE_LINE_FLOATS


def allocate_zeros(*shape: int, dtype: DTypeLike = np.float32) -> FloatArray:
    """Return page-aligned zeros of `shape`, on huge pages if possible, or raise `MemoryError`."""
    size = math.prod(shape)
    byte_count = size * np.dtype(dtype).itemsize
    try:
        memory = mmap.mmap(-1, max(byte_count, 1), flags=mmap.MAP_PRIVATE | mmap.MAP_ANON)
    except OSError as error:
        raise MemoryError from error
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype, size).reshape(shape)


def release_pages(array: FloatArray) -> None:
    """Free the memory of `array`, a contiguous part of a result of `allocate_zeros`.

    Its values are undefined afterward.
    """
    allocation: Any = array.base
    offset = array.ctypes.data - allocation.ctypes.data
    start = offset + -offset % mmap.PAGESIZE
    if (page_count := (offset + array.nbytes - start) // mmap.PAGESIZE) > 0:
        allocation.base.obj.madvise(mmap.MADV_DONTNEED, start, page_count * mmap.PAGESIZE)
