from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

class WordIndex:
    duplicate_rows: list[int]
    def __init__(self, words: Iterable[str]) -> None: ...
    def __contains__(self, word: object) -> bool: ...
    def get_indices(self, words: Iterable[str]) -> NDArray[np.intp]: ...
