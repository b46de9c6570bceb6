"""Int8 scalar quantization of a matrix, for compact models and for search."""

import importlib
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core import get_kernel_name
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray
from cw2vec_fast.runtime.matrices import LazyMatrix, Matrix
from cw2vec_fast.runtime.threads import ThreadPool

_MAX_CODE = np.iinfo(np.int8).max
_MIN_SCALE = np.finfo(np.float32).tiny
_TILES_PER_BATCH = 8


def load_int8_kernel() -> ModuleType:
    """Return the compiled int8 routines for this CPU."""
    name = "portable" if get_kernel_name() == "portable" else "avx2"
    return importlib.import_module(f"cw2vec_fast._core.int8_dot_{name}")


@dataclass(frozen=True)
class Int8Matrix(LazyMatrix):
    """A matrix in which each row is a vector of int8 codes times a scale.

    Attributes:
        codes: Indexed by [tile, column // 2, 2 * row in the tile + column % 2].
        scales: One scale per row.
        dim: The number of columns.
    """

    codes: NDArray[np.int8]
    scales: Float32Array
    dim: int

    def __post_init__(self) -> None:
        """Validate the arrays, which may come from a damaged file. The kernel does not."""
        if self.scales.dtype != np.float32 or self.scales.ndim != 1:
            actual = f"{self.scales.dtype} {self.scales.shape}"
            raise ValueError(f"int8 scales must be a float32 vector, got {actual}")
        if self.codes.shape != (expected := _get_tiled_shape(len(self.scales), self.dim)):
            raise ValueError(f"int8 codes must have shape {expected}, got {self.codes.shape}")

    @classmethod
    def quantize(cls, matrix: Matrix, thread_count: int = 1) -> tuple[Int8Matrix, Float32Array]:
        """Quantize `matrix` on `thread_count` threads. Also return each row's error norm."""
        row_count, dim = matrix.shape
        codes = np.empty(_get_tiled_shape(row_count, dim), np.int8)
        tile_count, pair_count, rows_per_tile = len(codes), codes.shape[1], codes.shape[2] // 2
        scales, errors = np.empty((2, tile_count * rows_per_tile), np.float32)

        def quantize_batch(start: int) -> None:
            batch = slice(rows_per_tile * start, rows_per_tile * (start + _TILES_PER_BATCH))
            block, values = (
                matrix[batch],
                np.zeros((len(scales[batch]), 2 * pair_count), np.float32),
            )
            values[: len(block), :dim] = block
            scales[batch] = (np.abs(values).max(axis=1) / np.float32(_MAX_CODE)).clip(_MIN_SCALE)
            values /= scales[batch, None]
            rounded = np.rint(values)
            paired = rounded.astype(np.int8).view(np.int16).reshape(-1, rows_per_tile, pair_count)
            codes[start : start + _TILES_PER_BATCH].view(np.int16)[:] = paired.swapaxes(1, 2)
            values -= rounded
            errors[batch] = scales[batch] * np.sqrt(np.einsum("ij,ij->i", values, values))

        with ThreadPool(thread_count) as pool:
            pool.map_tasks(quantize_batch, range(0, tile_count, _TILES_PER_BATCH))
        return cls(codes, scales[:row_count], dim), errors[:row_count]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.scales), self.dim

    def __getitem__(self, rows: slice | IndexArray) -> Float32Array:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        # NumPy indexing checks the bounds of `rows`. The kernel does not.
        scales, decoded = self.scales[rows], np.empty((len(rows), self.dim), np.float32)
        load_int8_kernel().dequantize_rows(
            self.codes, scales, (rows % len(self)).astype(np.intp), decoded
        )
        return decoded

    def get_first_rows(self, row_count: int) -> Int8Matrix:
        """Return a view of the first `row_count` rows."""
        tile_count = _get_tiled_shape(row_count, self.dim)[0]
        return replace(self, codes=self.codes[:tile_count], scales=self.scales[:row_count])

    def compute_inverse_norms(self) -> Float32Array:
        """Return the reciprocal of each row's norm, or 0 for a zero row."""
        squares = np.empty(self.codes[:, 0].size // 2, np.float32)
        load_int8_kernel().sum_squares(self.codes, squares)
        norms = np.sqrt(squares[: len(self)]) * self.scales
        inverse: Float32Array = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        return inverse


def _get_tiled_shape(row_count: int, dim: int) -> tuple[int, int, int]:
    rows_per_tile = load_int8_kernel().ROWS_PER_TILE
    return -(-row_count // rows_per_tile), -(-dim // 2), 2 * rows_per_tile
