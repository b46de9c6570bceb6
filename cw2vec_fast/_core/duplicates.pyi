import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import BoolArray, Int32Array, Int64Array

def select_segments(
    token_ids: Int32Array, word_keys: NDArray[np.uint64], max_hash: int
) -> tuple[Int64Array, Int64Array, Int32Array]: ...
def renumber_tokens(token_ids: Int32Array) -> Int64Array: ...
def pack_words(
    indptr: Int64Array, data: NDArray[np.uint8], rows: Int64Array
) -> tuple[Int64Array, NDArray[np.uint8]]: ...
def merge_duplicate_words(
    keys: NDArray[np.uint64],
    counts: Int64Array,
    first_positions: Int64Array,
    indptr: Int64Array,
    data: NDArray[np.uint8],
    first_rows: Int32Array,
    partition_count: int,
    partition: int,
) -> None: ...

class OccurrenceTable:
    def add_occurrences(self, keys: Int64Array, occurrence_hashes: Int64Array) -> None: ...
    def has_one_occurrence(self, keys: Int64Array) -> BoolArray: ...
    def select_occurrences(self, keys: Int64Array) -> tuple[Int64Array, Int64Array]: ...
    def __len__(self) -> int: ...
