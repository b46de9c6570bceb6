"""An int8 index that selects the candidates for exact reranking.

A scan reads a quarter of the bytes of the float32 matrix.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core import get_kernel_name
from cw2vec_fast.embeddings.quantization import Int8Matrix, load_int8_kernel
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.matrices import Matrix

_MAX_QUERY_CODE = np.iinfo(np.int16).max
# Building the index takes as long as it saves on this many queries. A matrix with fewer values
# gains nothing.
MIN_QUERY_COUNT, MIN_VALUE_COUNT = 50, 1 << 20


def should_quantize(matrix: Matrix, query_count: int) -> bool:
    """Return whether to search `matrix` with a `QuantizedIndex`, after `query_count` queries.

    Without AVX2 integer products, BLAS on an existing float32 matrix is faster.
    """
    if isinstance(matrix, Int8Matrix):
        return True
    is_large = math.prod(matrix.shape) >= MIN_VALUE_COUNT
    return query_count > MIN_QUERY_COUNT and is_large and get_kernel_name() != "portable"


class QuantizedIndex:
    """An int8 copy of `matrix`. `inverse_norms` has the reciprocal of each row's norm."""

    def __init__(self, matrix: Matrix, inverse_norms: Float32Array) -> None:
        quantized, errors = (
            (matrix, 0) if isinstance(matrix, Int8Matrix) else Int8Matrix.quantize(matrix)
        )
        self._compute_products, self._codes, self._row_count = (
            load_int8_kernel().compute_products,
            quantized.codes,
            len(quantized),
        )
        self._scales = np.zeros((len(self._codes), self._codes.shape[2] // 2), np.float32)
        self._scales.ravel()[: self._row_count] = quantized.scales * inverse_norms / _MAX_QUERY_CODE
        # The error bound of an estimated cosine. The second term is from quantizing the query.
        self._max_error = np.max(errors * inverse_norms) + np.sqrt(quantized.dim) / _MAX_QUERY_CODE

    def find_candidates(self, unit_vector: Float32Array, k: int) -> NDArray[np.intp]:
        """Return ascending row indices that include the `k` rows nearest to `unit_vector`."""
        query = np.zeros(2 * self._codes.shape[1], np.int16)
        query[: len(unit_vector)] = np.rint(unit_vector * _MAX_QUERY_CODE)
        estimates, tile_maxima = (
            np.empty_like(self._scales),
            np.empty(len(self._scales), np.float32),
        )
        self._compute_products(self._codes, self._scales, query, estimates, tile_maxima)
        # The last tile is excluded, because its padding rows have scores too.
        kth_maximum = np.partition(tile_maxima[:-1], -k)[-k] if k < len(tile_maxima) else -np.inf
        threshold = np.float32(kth_maximum - 2 * self._max_error)
        # The comparison is negated so that NaN scores are selected too.
        (tiles,) = np.nonzero(~(tile_maxima < threshold))
        tile_indices, lanes = np.nonzero(~(estimates[tiles] < threshold))
        rows = tiles[tile_indices] * estimates.shape[1] + lanes
        candidate_rows: NDArray[np.intp] = rows[rows < self._row_count]
        return candidate_rows
