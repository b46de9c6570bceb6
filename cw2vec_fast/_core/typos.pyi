import numpy as np
from numpy.typing import NDArray

READING_SHIFTS: tuple[int, ...]
SIMILARITY_FEATURES: tuple[str, ...]

def encode_stroke_trigrams(lines: bytes, bitsets: NDArray[np.uint64]) -> None: ...

class CandidateScorer:
    def __init__(
        self,
        candidates: NDArray[np.int32],
        matrix: NDArray[np.float32],
        character_features: NDArray[np.int32],
        trigrams: NDArray[np.uint64],
        first_code: int,
        word_factors: NDArray[np.float32],
        similarity_factors: NDArray[np.float32],
        overlap_factors: NDArray[np.float32],
    ) -> None: ...
    def score_candidates(
        self,
        patterns: NDArray[np.int64],
        offsets: NDArray[np.int64],
        pattern_factors: NDArray[np.float32],
    ) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]: ...
    def adjust_vectors(
        self,
        patterns: NDArray[np.int64],
        offsets: NDArray[np.int64],
        probabilities: NDArray[np.float32],
        correction_weight: float,
        correction_scales: NDArray[np.float32],
        neighbor_weights: NDArray[np.float32],
        vectors: NDArray[np.float32],
    ) -> None: ...
