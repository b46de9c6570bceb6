"""Look up the words of a test set in each of the compared files."""

from collections.abc import Sequence

import numpy as np

from cw2vec_fast.embeddings.oov.origins import KNOWN
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.evaluation.results import Score
from cw2vec_fast.runtime.arrays import BoolArray, IndexArray


class Comparison:
    """Each file's vectors for the words of one test set.

    Args:
        files: The vectors to compare.
        words: The test set's words.
        resolve_oov: Whether models compute vectors for out-of-vocabulary words.
        seeds: One seed per random train/test split.
        ignore_case: Whether words that differ only in case are equal.
        weights: The word weighting of models in a sentence mean, or None for their default.

    Attributes:
        matched_words: For each file, `words` in the letter case that the file uses.
        canonical_rows: For each file, a map from each row to the first row with an equal word.
        vectors: For each file, a matrix with one row per word.
        has_vector: Whether the word has a vector, indexed by [file, word].
        in_vocabulary: Whether the word is in the vocabulary, indexed by [file, word].
        rows: The word's row, indexed by [file, word]. A variant has its vocabulary word's row.
        is_shared: Whether the word has a vector in every file, indexed by [word].
    """

    def __init__(
        self,
        files: Sequence[Vectors],
        words: list[str],
        resolve_oov: bool,
        seeds: range,
        ignore_case: bool = False,
        weights: str | None = None,
    ) -> None:
        self.files, self.seeds, self.weights = files, seeds, weights
        matches = [
            _match_case(file, words) if ignore_case else (words, np.arange(len(file)))
            for file in files
        ]
        self.matched_words = [matched_words for matched_words, _ in matches]
        self.canonical_rows = [canonical_rows for _, canonical_rows in matches]
        lookups = [
            file.resolve(matched_words, resolve_oov)
            for file, matched_words in zip(files, self.matched_words, strict=True)
        ]
        self.vectors = [lookup.vectors for lookup in lookups]
        self.has_vector = np.array([lookup.found for lookup in lookups])
        self.in_vocabulary = np.array([lookup.kinds == KNOWN for lookup in lookups])
        self.rows = np.array([lookup.rows for lookup in lookups])
        self.is_shared: BoolArray = np.logical_and.reduce(self.has_vector)

    def make_empty_score(self, metric: str) -> Score:
        """Return a score for `metric` whose value is None for every file."""
        return Score(metric, [None] * len(self.files))


def _match_case(file: Vectors, words: list[str]) -> tuple[list[str], IndexArray]:
    """Return `words` as their first case-insensitive matches in `file`, and its canonical rows."""
    first_rows: dict[str, int] = {}
    canonical_rows = [
        first_rows.setdefault(word.casefold(), row) for row, word in enumerate(file.words)
    ]
    rows = [first_rows.get(word.casefold()) for word in words]
    matched_words = [
        word if row is None else file.words[row] for word, row in zip(words, rows, strict=True)
    ]
    return matched_words, np.array(canonical_rows, np.intp)
