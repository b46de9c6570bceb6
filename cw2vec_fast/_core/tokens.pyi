import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Int32Array, Int64Array

MAX_TOKEN_CHARACTERS: int
LINE_BREAKS: str
INVISIBLE_SPACES: str
SENTENCE_END: str

class Lexicon:
    def encode_text(
        self, data: memoryview, token_type: int, position: int
    ) -> tuple[Int32Array, bytes, int, int, Int64Array, Int64Array]: ...
    def extract_words(
        self,
    ) -> tuple[NDArray[np.uint64], Int64Array, Int64Array, Int64Array, NDArray[np.uint8]]: ...

def find_character_boundary(text: bytes) -> int: ...
def find_token_boundary(text: bytes) -> int: ...
def find_last_nonspace(text: bytes, end: int) -> bytes: ...
def remap_token_ids(token_ids: Int32Array, id_map: Int32Array) -> tuple[int, bool]: ...
