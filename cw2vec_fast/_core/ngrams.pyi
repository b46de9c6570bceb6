import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Int32Array

SYMBOL_BITS: int
NODE: np.dtype[np.void]

class NgramSorter:
    def __init__(self, text: NDArray[np.uint32]) -> None: ...
    def extend_nodes(
        self,
        parent_nodes: NDArray[np.void],
        first_node_id: int,
        ngram_length: int,
        postings: Int32Array | None,
        posting_offset: int,
    ) -> NDArray[np.void]: ...
