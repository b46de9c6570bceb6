"""The unit vectors of query words, and the errors for words without one."""

from collections.abc import Sequence

import numpy as np

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.queries.interface import Queryable
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import BoolArray, IndexArray


class QueryVectors:
    """The result of looking up `words` in `vectors`.

    Attributes:
        rows: The vocabulary row that each word resolves to, or -1.
        unit_vectors: The normalized vector of each word, or zeros.
        is_valid: A mask of the words that have a nonzero vector.
    """

    def __init__(self, vectors: Queryable, words: Sequence[str]) -> None:
        self._vectors, self._words, self._resolved = vectors, words, vectors.resolve(words)
        self.rows = self._resolved.rows
        self.unit_vectors = normalize_rows(self._resolved.vectors)
        self.is_valid: BoolArray = np.logical_or.reduce(self.unit_vectors, axis=1)

    def make_error(self, index: int) -> Cw2vecError:
        """Return the error for the invalid word at `index`."""
        word = self._words[index]
        if not self._resolved.found[index]:
            return self._vectors.make_unknown_word_error(word)
        return Cw2vecError(f"the vector of {word!r} is zero, so it has no cosines")

    def check_valid(self, indices: IndexArray | None = None) -> None:
        """Raise the error of the first invalid word at `indices`; by default, of all words."""
        indices = np.arange(len(self._words)) if indices is None else indices
        if not (is_valid := self.is_valid[indices]).all():
            raise self.make_error(indices[is_valid.argmin()])

    def get_resolved_words(self, indices: IndexArray | slice = slice(None)) -> list[str]:
        """Return the vocabulary words that the words at `indices` resolve to."""
        return [self._vectors.words[row] for row in self.rows[indices].tolist() if row >= 0]
