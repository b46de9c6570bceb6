import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Int32Array, Int64Array

_Records = NDArray[np.void]

COUNT_DTYPE: np.dtype[np.void]
PAIR_DTYPE: np.dtype[np.void]

def copy_windows(
    tokens: Int32Array,
    block: int,
    block_count: int,
    padding_id: int,
    rows: Int32Array,
    windows: Int32Array,
) -> int: ...
def accumulate_windows(
    indptr: Int64Array, counts: _Records, rows: Int32Array, windows: Int32Array, vocab_size: int
) -> tuple[Int64Array, _Records]: ...
def partition_pairs(
    indptr: Int64Array, counts: _Records, order: Int64Array, block_count: int
) -> tuple[Int64Array, _Records]: ...
