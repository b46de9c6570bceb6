import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Float32Array, Int32Array, Int64Array

def find_first_duplicates(
    indices: Int32Array,
    starts: NDArray[np.uint32],
    lengths: NDArray[np.uint32],
    signatures: NDArray[np.uint32],
    row_indices: Int64Array,
    first_duplicates: Int32Array,
) -> None: ...
def copy_rows(
    indices: Int32Array, starts: NDArray[np.uint32], indptr: Int64Array, target: Int32Array
) -> None: ...
def invert_pattern(
    indptr: Int64Array,
    indices: Int32Array,
    labels: Int32Array,
    min_column: int,
    write_offsets: Int64Array,
    target: Int32Array | None,
) -> None: ...
def add_rows_atomically(
    target: Float32Array, rows: Int32Array, values: Float32Array, locks: NDArray[np.uint8]
) -> None: ...
def sum_rows(
    indptr: Int64Array, indices: Int32Array, values: Float32Array, sums: Float32Array
) -> None: ...
