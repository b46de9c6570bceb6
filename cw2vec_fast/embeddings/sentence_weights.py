"""The weight and the vector that each word contributes to a sentence mean."""

from functools import cached_property

import numpy as np

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.oov.origins import LookupResult
from cw2vec_fast.embeddings.oov.resolver import OovResolver
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray, Int64Array
from cw2vec_fast.runtime.matrices import Matrix

# A word with this relative frequency has half the weight of an OOV word. It is the parameter `a` of
# smooth inverse frequency (Arora, Liang and Ma, 2017). The keys are the values of `weights`.
HALF_WEIGHT_FREQUENCIES = {"balanced": 1.5e-3, "counts": 3e-4}
# Frequent words that change the meaning of a sentence. Rarer negations already have a high weight.
NEGATIONS = frozenset(
    {*"不没别未无非勿莫沒別無唔冇", "no", "not", "never", "cannot", "n't"}
    | {"没有", "不是", "不能", "不会", "不要", "不用", "不可", "无法", "并非", "并不", "从未"}
    | {"尚未", "毫无", "沒有", "不會", "無法", "並非", "並不", "從未", "毫無"}
)
# The weight of a known word's composed vector, relative to its stored one. Subwords match the
# partly identical words of two paraphrases.
SUBWORD_WEIGHT = 2
# A composed vector with a lower cosine to the stored one is ignored: the word may be an ID.
MIN_SUBWORD_COSINE = 0.2
# A negation is scaled to the mean norm of this number of most frequent words.
NORM_SAMPLE_SIZE = 4096
# Bounds the memory of the cache. Rarer words are composed again in each call.
_MAX_CACHED_ROWS = 1 << 17


class SentenceWeighting:
    """Weights the words of a model by their counts.

    Args:
        words: The vocabulary.
        counts: The count of each word.
        matrix: The vector of each word.
        resolver: Composes words from their subwords.
    """

    def __init__(
        self, words: list[str], counts: Int64Array, matrix: Matrix, resolver: OovResolver
    ) -> None:
        self._words, self._counts, self._matrix, self._resolver = words, counts, matrix, resolver
        self._token_count = max(1, int(counts.sum()))
        cached_row_count = min(len(words), _MAX_CACHED_ROWS)
        self._cached_vectors = np.empty((cached_row_count, matrix.shape[1]), np.float32)
        self._cached_weights = np.zeros(cached_row_count, np.float32)  # 0 marks an empty row.

    def weight_words(self, result: LookupResult, scheme: str) -> Float32Array:
        """Return the weights of the words of `result` under `scheme`, and update its vectors."""
        weights = result.found.astype(np.float32)
        indices = np.flatnonzero(result.rows >= 0)
        rows = result.rows[indices]
        if scheme == "counts":
            weights[indices] = self._compute_count_weights(rows, scheme)
            return weights
        is_cacheable = rows < len(self._cached_weights)
        is_cached = is_cacheable & (self._cached_weights.take(rows, mode="clip") > 0)
        result.vectors[indices[is_cached]] = self._cached_vectors[rows[is_cached]]
        weights[indices[is_cached]] = self._cached_weights[rows[is_cached]]
        if not is_cached.all():
            result.vectors[indices[~is_cached]], weights[indices[~is_cached]] = self._balance_rows(
                rows[~is_cached]
            )
            is_new = is_cacheable & ~is_cached
            self._cached_vectors[rows[is_new]] = result.vectors[indices[is_new]]
            self._cached_weights[rows[is_new]] = weights[indices[is_new]]
        return weights

    def _compute_count_weights(self, rows: IndexArray, scheme: str) -> Float32Array:
        frequency = HALF_WEIGHT_FREQUENCIES[scheme]
        return (frequency / (frequency + self._counts[rows] / self._token_count)).astype(np.float32)

    @cached_property
    def _negation_norm(self) -> float:
        sample = self._matrix[np.arange(min(len(self._words), NORM_SAMPLE_SIZE))]
        return float(np.linalg.norm(sample, axis=1).mean())

    def _balance_rows(self, rows: IndexArray) -> tuple[Float32Array, Float32Array]:
        """Return the vectors and the weights of `rows` under the scheme `balanced`."""
        words, vectors = [self._words[row] for row in rows.tolist()], self._matrix[rows]
        norms, directions = np.linalg.norm(vectors, axis=1), normalize_rows(vectors)
        weights = self._compute_count_weights(rows, "balanced")
        is_negation = np.fromiter(map(NEGATIONS.__contains__, words), np.bool_)
        if is_negation.any():
            # The export gives frequent words short rows, so a weight of 1 would not be enough.
            norms[is_negation], weights[is_negation] = self._negation_norm, 1
        composed, is_composed = self._resolver.compose_words(words)
        composed = normalize_rows(composed)
        is_composed &= ~is_negation & (np.vecdot(composed, directions) > MIN_SUBWORD_COSINE)
        directions += composed * (is_composed * np.float32(SUBWORD_WEIGHT))[:, None]
        return normalize_rows(directions) * norms[:, None], weights
