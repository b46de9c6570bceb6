import numpy as np
from numpy.typing import NDArray

def push_top_k(
    scores: NDArray[np.float32],
    first_index: int,
    heap_scores: NDArray[np.float32],
    heap_indices: NDArray[np.intp],
) -> None: ...
def push_top_k_transposed(
    scores: NDArray[np.float32],
    first_index: int,
    heap_scores: NDArray[np.float32],
    heap_indices: NDArray[np.intp],
) -> None: ...
def sort_heaps(heap_scores: NDArray[np.float32], heap_indices: NDArray[np.intp]) -> None: ...
def mask_shared_characters(
    scores: NDArray[np.float32],
    query_indptr: NDArray[np.int64],
    query_codes: NDArray[np.uint32],
    rows: NDArray[np.intp],
    word_indptr: NDArray[np.int64],
    word_codes: NDArray[np.uint32],
) -> None: ...
