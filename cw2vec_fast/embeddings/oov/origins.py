"""The origin of a word's vector."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray
from cw2vec_fast.runtime.matrices import Matrix

# The public name of the kind `TYPO` is "slip".
KINDS = ("none", "known", "variant", "slip", "composed")
NONE, KNOWN, VARIANT, TYPO, COMPOSED = range(len(KINDS))


class _OriginFields(NamedTuple):
    kind: str
    word: str | None


class Origin(_OriginFields):
    """The origin of one vector. It unpacks and compares as the pair `(kind, word)`.

    Attributes:
        kind: One of `KINDS`.
        word: The vocabulary word that a known word, variant or replaced typo resolves to.
        candidate: The most probable correction of an unseen word, whether or not it was applied.
        probability: The probability that `candidate` was intended, or 0 without a candidate.
    """

    candidate: str | None = None
    probability: float = 0.0

    def __new__(
        cls,
        kind: str,
        word: str | None = None,
        candidate: str | None = None,
        probability: float = 0.0,
    ) -> Self:
        origin = super().__new__(cls, kind, word)
        origin.candidate, origin.probability = candidate, probability
        return origin

    def __repr__(self) -> str:
        if self.candidate is None:
            return super().__repr__()
        attributes = f"candidate={self.candidate!r}, probability={self.probability:.3f}"
        return f"{super().__repr__()[:-1]}, {attributes})"


class LookupResult(NamedTuple):
    """Parallel arrays with one entry per query word.

    Attributes:
        vectors: The word's vector, or zeros.
        kinds: An index into `KINDS`.
        rows: The vocabulary row that the word resolves to, or -1.
        candidates: The vocabulary row of the most probable correction, or -1.
        probabilities: The probability of that correction, or 0.
    """

    vectors: Float32Array
    kinds: NDArray[np.int8]
    rows: IndexArray
    candidates: IndexArray
    probabilities: Float32Array

    @classmethod
    def from_rows(cls, matrix: Matrix, rows: IndexArray, kind: int) -> LookupResult:
        """Copy `rows` of `matrix` and label them as `kind`. Row -1 gives no vector."""
        found = rows >= 0
        vectors = np.zeros((len(rows), matrix.shape[1]), np.float32)
        vectors[found] = matrix[rows[found]]
        return cls._create_without_candidates(vectors, found * np.int8(kind), rows)

    @classmethod
    def from_composed(cls, vectors: Float32Array, is_composed: BoolArray) -> LookupResult:
        """Wrap `vectors`, and zero those that `is_composed` excludes."""
        vectors[~is_composed] = 0
        kinds = is_composed * np.int8(COMPOSED)
        return cls._create_without_candidates(vectors, kinds, np.full(len(vectors), -1))

    @classmethod
    def _create_without_candidates(
        cls, vectors: Float32Array, kinds: NDArray[np.int8], rows: IndexArray
    ) -> LookupResult:
        return cls(vectors, kinds, rows, np.full(len(rows), -1), np.zeros(len(rows), np.float32))

    @property
    def found(self) -> BoolArray:
        """Which words have a vector."""
        found: BoolArray = self.kinds != NONE
        return found

    def assign(self, indices: IndexArray, source: LookupResult) -> None:
        """Overwrite the entries at `indices` with those of `source`."""
        self.vectors[indices], self.kinds[indices], self.rows[indices] = source[:3]
        self.candidates[indices], self.probabilities[indices] = source[3:]
