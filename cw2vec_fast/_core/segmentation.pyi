from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

class Segmenter:
    oov_log_probability: float
    def __init__(
        self,
        words: list[str],
        log_probabilities: NDArray[np.float32],
        oov_log_probability: float,
        normalization_map: NDArray[np.int32],
        whitespace_only: bool,
        ignore_case: bool,
    ) -> None: ...
    def normalize_text(self, text: str) -> str: ...
    def encode_texts(
        self, texts: Iterable[str], max_text_length: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], list[str]]: ...
