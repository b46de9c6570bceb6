import numpy as np
from numpy.typing import NDArray

type _Int32 = NDArray[np.int32]
type _Int64 = NDArray[np.int64]
type _Float32 = NDArray[np.float32]

def gather_rows(indptr: _Int64, values: _Int32, rows: _Int32) -> tuple[_Int64, _Int32]: ...
def hash_bigrams(
    indptr: NDArray[np.int64],
    feature_ids: NDArray[np.int32],
    checksums: NDArray[np.uint32],
    bit_count: int,
) -> NDArray[np.int32]: ...
def compute_row_maxima(indptr: _Int64, rows: _Int32, matrix: _Float32) -> _Float32: ...

class InvertedIndex:
    indptr: _Int64
    feature_ids: _Int32
    text_frequencies: _Int32
    idf: _Float32
    total_weights: _Float32
    def __init__(
        self, indptr: _Int64, feature_ids: _Int32, feature_count: int, has_postings: bool = True
    ) -> None: ...
    def compare_texts(
        self, features: _Int64, counts: _Int64, texts: _Int32
    ) -> tuple[_Float32, _Float32]: ...

class ScoreAccumulator:
    def __init__(self, text_count: int) -> None: ...
    def add_matches(self, index: InvertedIndex, features: _Int64, weights: _Float32) -> None: ...
    def pop_scores(self, divisors: _Float32, offset: float) -> tuple[_Int32, _Float32]: ...
