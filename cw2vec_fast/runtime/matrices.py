"""Matrices that are stored in another format, and convert rows to float32 on demand."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Float32Array, IndexArray, Int32Array
from cw2vec_fast.runtime.threads import ThreadPool

_BATCH_ROWS = 1 << 9
# The two quantization levels of each byte. A pair viewed as one uint64 is faster to look up.
_LEVELS = (np.arange(256)[:, None] >> [0, 4] & 15).astype(np.float32) - np.float32(7.5)
_LEVEL_PAIRS = _LEVELS.view(np.uint64).ravel()


class LazyMatrix(ABC):
    """A matrix whose rows are produced by indexing. `np.asarray` produces all rows."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def __getitem__(self, rows: slice | IndexArray) -> Float32Array: ...

    def get_first_rows(self, row_count: int) -> Matrix:
        """Return the first `row_count` rows. A subclass may keep them in its storage format."""
        return self[:row_count]

    def gather_unique_rows(self, rows: Int32Array) -> tuple[Float32Array, Int32Array]:
        """Return a matrix of the distinct `rows`, and the index of each of `rows` in it."""
        is_used, indices = np.zeros(len(self), np.bool_), np.empty(len(self), np.int32)
        is_used[rows] = True
        unique_rows = np.flatnonzero(is_used)
        indices[unique_rows] = np.arange(len(unique_rows))
        return self[unique_rows], indices[rows]

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, *_: Any, **__: Any) -> Float32Array:
        return self[:]


type Matrix = Float32Array | LazyMatrix


def get_first_rows(matrix: Matrix, row_count: int) -> Matrix:
    """Return the first `row_count` rows of `matrix`, without a conversion if possible."""
    return (
        matrix.get_first_rows(row_count) if isinstance(matrix, LazyMatrix) else matrix[:row_count]
    )


@dataclass(frozen=True)
class Float16Matrix(LazyMatrix):
    """A matrix with float16 precision. Wider `values` are rounded when read, as when saved."""

    values: NDArray[np.floating[Any]]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, rows: slice | IndexArray) -> Float32Array:
        return self.values[rows].astype(np.float16, copy=False).astype(np.float32)

    def get_first_rows(self, row_count: int) -> Float16Matrix:
        return Float16Matrix(cast(Any, get_first_rows(cast(Any, self.values), row_count)))


@dataclass(frozen=True)
class Int4Matrix(LazyMatrix):
    """A matrix quantized to 4 bits: row `r` is `(code values - 7.5) @ basis * scales[r]`.

    Each byte of `codes` contains two values, the first in the low bits. The constructor raises
    `ValueError` if the shapes or types of the arrays are inconsistent.
    """

    codes: NDArray[np.uint8]
    scales: Float32Array
    basis: Float32Array

    def __post_init__(self) -> None:
        (row_count,), (dim, column_count) = self.scales.shape, self.basis.shape
        if column_count != dim:
            raise ValueError(f"basis must have shape {(dim, dim)}, got {self.basis.shape}")
        if self.codes.shape != (expected := (row_count, -(-dim // 2))):
            raise ValueError(f"codes must have shape {expected}, got {self.codes.shape}")
        for name, array in ("scales", self.scales), ("basis", self.basis):
            if array.dtype != np.float32:
                raise ValueError(f"{name} must have dtype float32, got {array.dtype}")

    @classmethod
    def quantize(cls, matrix: Matrix, basis: Float32Array, thread_count: int = 1) -> Int4Matrix:
        """Quantize `matrix` in the coordinates of the square `basis`, on `thread_count` threads."""
        dim, inverse = len(basis), np.linalg.inv(basis)
        codes = np.zeros((len(matrix), -(-dim // 2)), np.uint8)
        scales = np.empty(len(matrix), np.float32)
        is_identity = np.array_equal(basis, np.eye(dim))

        def quantize_batch(start: int) -> None:
            batch = slice(start, start + _BATCH_ROWS)
            values = np.array(matrix[batch]) if is_identity else matrix[batch] @ inverse
            scales[batch] = np.abs(values).max(axis=1) / np.float32(7.99)
            values /= scales[batch, None].clip(1e-30)
            levels = (values + 8).astype(np.uint8)
            codes[batch] = levels[:, ::2]
            codes[batch, : dim // 2] |= levels[:, 1::2] << 4

        with ThreadPool(thread_count) as pool:
            pool.map_tasks(quantize_batch, range(0, len(matrix), _BATCH_ROWS))
        return cls(codes, scales, basis)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.scales), len(self.basis)

    def __getitem__(self, rows: slice | IndexArray) -> Float32Array:
        levels = _LEVEL_PAIRS.take(self.codes[rows]).view(np.float32)
        values: Float32Array = levels[:, : len(self.basis)] @ self.basis
        values *= self.scales[rows, None]
        return values
