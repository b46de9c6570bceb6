import numpy as np
from numpy.typing import NDArray

def read_entries(
    data: bytes, max_entries: int, text: NDArray[np.uint8], counts: NDArray[np.int64]
) -> tuple[int, int, int]: ...
def hash_ngrams(
    text: bytes,
    offsets: NDArray[np.int64],
    lengths: NDArray[np.int64],
    min_n: int,
    max_n: int,
    bucket_count: int,
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32] | None,
) -> None: ...
