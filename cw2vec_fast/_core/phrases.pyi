import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import BoolArray, Int32Array, Int64Array

_Keys = NDArray[np.uint64]
_Bytes = NDArray[np.uint8]

PADDING: int

class KeyCounter:
    def __init__(self, capacity: int = 0) -> None: ...
    def add_keys(self, keys: _Keys, counts: Int64Array | None = None) -> None: ...
    def get_counts(self, keys: _Keys) -> Int64Array: ...
    def select_frequent(self, min_count: int) -> tuple[_Keys, Int64Array]: ...

def compute_string_keys(text: _Bytes, word_offsets: Int64Array) -> _Keys: ...
def compute_pair_keys(token_ids: Int32Array, columns: _Keys) -> _Keys: ...
def write_joined(
    token_ids: Int32Array,
    is_joined: BoolArray,
    text: _Bytes,
    word_offsets: Int64Array,
    is_unspaced: BoolArray,
    indents_lines: bool,
) -> _Bytes: ...
