"""L2 regularization of context vectors toward the pretrained vectors.

A small corpus is insufficient to learn context vectors, so the pretrained vectors constrain them.
Pretrained vectors are in a different space, so an affine map B from them to the current context
vectors is refitted after each sync interval. Then, for the pretrained vector x_w and the
regularization strength λ of the interval,
    o_w = x_w B + exp(-λ) (o_w - x_w B).
Input vectors are not regularized, so they represent only the usage of each word in the new corpus.
"""

import math

import numpy as np
from threadpoolctl import ThreadpoolController

from cw2vec_fast.config import tuning
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.whitening import compute_covariance_power
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.incremental.vocabulary_match import VocabularyMatch

# The affine map is fitted to this many of the most frequent words. More are unnecessary.
_FIT_WORD_COUNT = 8000
_RIDGE = 1e-4


class PretrainedRegularizer:
    """Applies the penalty. It has no mutable state, so a checkpoint does not store it.

    Args:
        match: The pretrained words of the corpus.
        counts: The count of each token ID in the corpus.
        contexts: The context vectors. The constructor initializes those of pretrained words.
    """

    def __init__(self, match: VocabularyMatch, counts: Int64Array, contexts: Float32Array) -> None:
        self._contexts, self._token_ids = contexts, match.shared_ids
        self._blas = ThreadpoolController()
        vectors = normalize_rows(match.shared_vectors)
        vectors = normalize_rows(vectors - vectors.mean(axis=0))
        contexts[self._token_ids] = vectors
        self._regressors = np.column_stack([vectors, np.ones(len(vectors), np.float32)])
        fit_ids, regressors = self._token_ids[:_FIT_WORD_COUNT], self._regressors[:_FIT_WORD_COUNT]
        min_counts = np.minimum(counts[fit_ids], match.prior_counts[fit_ids])
        weights = min_counts.clip(None, tuning.COUNT_WEIGHT_CAP).astype(np.float32)
        with self._blas.limit(limits=1):
            weighted = regressors.T * weights
            gram_matrix = (weighted @ regressors).astype(np.float64)
            inverse = compute_covariance_power(gram_matrix, -1, ridge=_RIDGE)
            self._pseudoinverse = inverse.astype(np.float32) @ weighted

    def apply_penalty(self, strength: float, pool: ThreadPool) -> None:
        """Refit B, and update the context vectors on `pool` with λ = `strength`."""
        fraction = np.float32(-math.expm1(-strength))

        def update_contexts(rows: slice) -> None:
            contexts = self._contexts[self._token_ids[rows]]
            contexts *= 1 - fraction
            contexts += self._regressors[rows] @ scaled_map
            self._contexts[self._token_ids[rows]] = contexts

        # BLAS threads would compete with `pool`, and make the rounding depend on their number.
        with self._blas.limit(limits=1):
            targets = self._contexts[self._token_ids[:_FIT_WORD_COUNT]]
            scaled_map = fraction * (self._pseudoinverse @ targets)
            pool.map_row_slices(update_contexts, len(self._token_ids))
