import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Int32Array, Int64Array

def build_alias_table(weights: NDArray[np.float64]) -> NDArray[np.uint32]: ...
def build_huffman_paths(counts: NDArray[np.float64]) -> tuple[Int64Array, Int32Array]: ...
