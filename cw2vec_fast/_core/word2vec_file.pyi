from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

def format_rows(
    labels: list[bytes], matrix: NDArray[np.float32], binary: bool, tabs: bool
) -> memoryview: ...
def parse_text(
    data: bytes, matrix: NDArray[np.float32], words: list[bytes], has_header: bool
) -> int: ...
def parse_binary(
    data: bytes,
    matrix: NDArray[np.float32],
    words: list[bytes],
    has_newlines: bool,
    is_last: bool,
    is_word: Callable[[bytes], bool],
) -> int: ...
