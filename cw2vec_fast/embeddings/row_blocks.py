"""Process an embedding matrix in blocks of rows, so that it is never copied whole."""

from collections.abc import Iterator

import numpy as np

from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.matrices import Matrix

# The limit for vector files. A block then contains at least one row.
MAX_DIMENSION = 1 << 16


def iterate_row_blocks(matrix: Matrix) -> Iterator[tuple[int, Float32Array]]:
    """Yield contiguous float32 blocks of `matrix`, each with the index of its first row."""
    row_count = max(1, MAX_DIMENSION // matrix.shape[1])
    for start in range(0, len(matrix), row_count):
        yield start, np.ascontiguousarray(matrix[start : start + row_count], np.float32)
