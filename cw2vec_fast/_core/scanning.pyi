import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.segmentation import Segmenter

COST_UNITS: int
EXCLUDED_COST: int

class Trie:
    def __init__(self, keys: list[str]) -> None: ...

class SubstitutionCache:
    def __init__(
        self,
        terms: Trie,
        features: NDArray[np.int32],
        trigrams: NDArray[np.uint64],
        first_code: int,
        cost_table: NDArray[np.uint8],
    ) -> None: ...

class ContextScorer:
    def __init__(
        self,
        matrix: NDArray[np.float32],
        inverse_norms: NDArray[np.float32],
        mean_unit_vector: NDArray[np.float32],
        log_probabilities: NDArray[np.float32],
    ) -> None: ...

class TermMatcher:
    def __init__(
        self,
        segmenter: Segmenter,
        terms: Trie,
        term_lengths: NDArray[np.int32],
        term_log_probabilities: NDArray[np.float32],
        term_vectors: NDArray[np.float32],
        term_inverse_norms: NDArray[np.float32],
        aliases: Trie,
        alias_offsets: NDArray[np.int32],
        alias_codes: NDArray[np.int32],
        alias_costs: NDArray[np.float32],
        substitutions: SubstitutionCache,
        context_scorer: ContextScorer,
        weights: dict[str, float],
        punctuation: str,
    ) -> None: ...
    def find_matches(self, text: str, threshold: float) -> list[tuple[int, int, int, float]]: ...
