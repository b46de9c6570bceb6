"""Synchronize the word vectors that the kernel trains with the feature rows that compose them.

The vector of word w combines its word-specific row u with the mean of its rows z of each kind k:
    h_w = a u_w + Σ_k a_k mean(z_f for each feature f of kind k in w).
Strokes within characters use two means: over each character's rows, then over the characters.
In a sync interval, the kernel adds δ_w to h_w. Then, as in fastText, each row gets the full update,
    u_w = exp(-λ) u_w + δ_w,     z_f = exp(-λ d_f) z_f + d_f Σ(δ_w for each w that contains f),
and h is recomposed. λ is the weight decay of the interval. Without the damping factor
    d_f = 1 / max(1, Σ(min(1, rate_scale × saturation_w) for each w that contains f)),
thousands of words would each add the same correction to a shared row. A row that occurs in most
words moves them all together, which is the direction of the highest curvature. The sum in d_f is
therefore at least n³ / N² for a feature that occurs in n of N words.
"""

import math
from collections.abc import Mapping
from functools import partial
from itertools import product

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast.config.model_specs import FeatureWeights
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, FloatArray, allocate_zeros
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import NgramIndex, RowNormalizedCsr, UnitIndex, count_rows
from cw2vec_fast.subwords.kinds import get_feature_kinds
from cw2vec_fast.subwords.sparse import CsrPattern
from cw2vec_fast.training.sgd.plan import SgdPlan


class FeatureRows:
    """The rows from which one input matrix is composed.

    Some features are composed in two stages: first for each unit, which is a symbol or a whole
    word, and then for each word from its units.

    Args:
        vectors: The input matrix, which `synchronize` updates in place.
        weights: The weight of each feature.
        indexes: The index of each feature except "word".
        plan: The plan of the run.
        saturation: For each word, the fraction of the distance to its optimum that it moves in a
            sync interval. Values above 1 are treated as 1.
        pool: The threads to use.

    Attributes:
        rows: The word-specific row of each word, followed by the shared rows.
        word_row_weights: The weight of each word-specific row.
        has_no_subwords: Which words use only their word-specific row.
        deferred_features: The features that are not updated in every sync interval.
        frozen_features: The features that are never updated.
        damping: For each feature, the factor d_f of each shared row.
        units: For each two-stage feature, the units of each word.
        unit_means: For each two-stage feature, the mean row of each unit.
        deferred_updates: The updates of each unit that have not yet been added to `rows`, for each
            two-stage feature that is deferred or whose units are not words.
    """

    def __init__(
        self,
        vectors: Float32Array,
        weights: FeatureWeights,
        indexes: dict[str, NgramIndex],
        plan: SgdPlan,
        saturation: Float32Array,
        pool: ThreadPool,
    ) -> None:
        vocab_size, dim, dtype = len(vectors), plan.settings.dim, plan.feature_dtype
        self.vectors, self.weights, self.indexes = vectors[:, :dim], weights, indexes
        self.deferred_features = [name for name in indexes if plan.sync_intervals[name] > 1]
        self.frozen_features = [name for name in indexes if get_feature_kinds()[name].is_frozen]
        self.rows = allocate_zeros(count_rows(vocab_size, indexes), dim, dtype=dtype)
        self.word_row_weights = np.full(vocab_size, weights.get("word", 0), np.float32)
        if plan.collision_weight and "word" not in weights:
            self.word_row_weights = _compute_collision_weights(
                plan.collision_weight, indexes, vocab_size, pool
            )
        self.has_no_subwords = np.zeros(vocab_size, np.bool_)
        self.damping, self.units, self.unit_means, self.deferred_updates = {}, {}, {}, {}
        for name, index in indexes.items():
            # The word-specific row also represents the n-grams that occur in no other word.
            self.word_row_weights += np.float32(weights[name]) * index.private_fractions
            update_sizes = np.minimum(1, saturation * np.float32(plan.feature_rate_scales[name]))
            word_counts = _sum_over_words(index, np.ones(vocab_size, np.float32), pool)
            word_counts = word_counts.clip(0, vocab_size)
            min_sums = plan.frequent_feature_damping * word_counts * (word_counts / vocab_size) ** 2
            sums = _sum_over_words(index, update_sizes, pool)
            self.damping[name] = 1 / sums.clip(min_sums.clip(1))
            if index.units or get_feature_kinds()[name].is_expensive:
                self.units[name] = index.units or _build_identity_units(vocab_size)
                unit_count = len(index.matrix.row_sums)
                self.unit_means[name] = allocate_zeros(unit_count, dim, dtype=dtype)
                if index.units or name in self.deferred_features:
                    self.deferred_updates[name] = allocate_zeros(unit_count, dim)

    def disable_subwords(self, mask: BoolArray) -> None:
        """Use only word-specific rows for the words in `mask`. They still update their features."""
        self.has_no_subwords = mask
        self.word_row_weights[mask] = sum(
            weight for name, weight in self.weights.items() if name not in self.frozen_features
        )
        for index in self.indexes.values():
            (index.units or index).matrix.row_sums[mask] = np.inf
            index.private_fractions[mask] = 1

    def set_frozen_rows(self, name: str, rows: list[Float32Array], pool: ThreadPool) -> None:
        """Set the frozen feature `name` to `rows`, one per unit that has it. Runs on `pool`."""
        row_indices = self.indexes[name].matrix.pattern.indices
        self.rows[row_indices] = np.reshape(rows, (-1, self.rows.shape[1]))
        self.compose_units(pool)
        pool.map_row_slices(partial(self._add_features, sign=1), len(self.vectors))

    def synchronize(self, decay: float, deferred_decay: float | None, pool: ThreadPool) -> None:
        """Decay the rows, add each word's update to them, and recompose `vectors`.

        Args:
            decay: The weight decay λ of this sync interval.
            deferred_decay: The weight decay of `deferred_features` since their last update. If it
                is None, their updates are only accumulated.
            pool: The threads to use.
        """
        vectors, rows, weights = self.vectors, self.rows, self.word_row_weights
        decay_factor = math.exp(-decay)
        updates = vectors.view(rows.dtype)[:, : rows.shape[1]]

        def extract_updates(words: slice) -> None:
            """Overwrite h_w with δ_w, in the dtype of `rows`. Update the word-specific rows."""
            self._add_features(words, -1)
            load_kernel().update_word_rows(
                vectors[words], rows[words], updates[words], weights[words], decay_factor
            )

        def recompose_vectors(words: slice) -> None:
            load_kernel().scale_rows(vectors[words], rows[words], weights[words])
            self._add_features(words, 1)

        pool.map_row_slices(extract_updates, len(vectors))
        for name in self.indexes:
            if name not in self.frozen_features:
                feature_decay = deferred_decay if name in self.deferred_features else decay
                self._update_shared_rows(name, updates, feature_decay, pool)
        pool.map_row_slices(recompose_vectors, len(vectors))

    def _update_shared_rows(
        self, name: str, word_updates: FloatArray, decay: float | None, pool: ThreadPool
    ) -> None:
        """Propagate `word_updates` to the units and, unless `decay` is None, the rows."""
        index, updates = self.indexes[name], self.deferred_updates.get(name, word_updates)
        if name in self.deferred_updates:
            no_damping, unit_words = np.ones(len(updates), np.float32), self.units[name]
            _accumulate_updates(
                updates, unit_words.inverted_index, 0, no_damping, word_updates, pool
            )
        if decay is not None:
            shared_rows, damping = self.rows[index.first_row :], self.damping[name]
            _accumulate_updates(shared_rows, index.inverted_index, decay, damping, updates, pool)
            if name in self.units:
                pool.map_row_slices(partial(self._finish_unit_slice, name), len(updates))

    def compose_units(self, pool: ThreadPool) -> None:
        """Recompute `unit_means` on `pool`, after `rows` were assigned from outside."""
        for name, means in self.unit_means.items():
            pool.map_row_slices(partial(self._compose_unit_slice, name), len(means))

    def _finish_unit_slice(self, name: str, units: slice) -> None:
        if name in self.deferred_updates:
            self.deferred_updates[name][units] = 0
        self._compose_unit_slice(name, units)

    def _compose_unit_slice(self, name: str, units: slice) -> None:
        self.unit_means[name][units] = 0
        self.indexes[name].matrix.add_product(self.unit_means[name][units], units, 1, self.rows)

    def _add_features(self, words: slice, sign: int) -> None:
        for name, index in self.indexes.items():
            matrix, rows = self.units.get(name, index).matrix, self.unit_means.get(name, self.rows)
            matrix.add_product(self.vectors[words], words, sign * self.weights[name], rows)

    def compute_feature_mean(self, name: str, words: slice) -> Float32Array:
        """Return the mean row of the single-stage feature `name` for each of `words`."""
        index = self.indexes[name]
        means = np.empty(self.rows[words].shape, np.float32)
        load_kernel().scale_rows(means, self.rows[words], index.private_fractions[words])
        index.matrix.add_product(means, words, 1, self.rows)
        return means

    def release_training_buffers(self) -> None:
        """Free the arrays that only `synchronize` needs. It cannot be called afterward."""
        del self.unit_means, self.deferred_updates, self.units
        for index in self.indexes.values():
            del index.inverted_index


def _compute_collision_weights(
    weight: float, indexes: Mapping[str, NgramIndex], vocab_size: int, pool: ThreadPool
) -> Float32Array:
    """Return the weight of each word-specific row in a model without the feature "word".

    It is 1 for a word without features, `weight` for a word whose features equal those of another
    word, and 0 otherwise.
    """
    # Hash each set of rows by a random projection. Integers sum exactly, in any order.
    shape = 2, count_rows(vocab_size, indexes)
    projections = np.random.default_rng(0).integers(1 << 23, size=shape).astype(np.float32)
    hashes = []
    for index, projection in product(indexes.values(), projections):
        sums = index.matrix.pattern.sum_rows(projection, pool)
        hashes.append(index.units.matrix.pattern.sum_rows(sums, pool) if index.units else sums)
    has_private_ngram = np.any([index.private_fractions for index in indexes.values()], axis=0)
    keys = np.column_stack([*hashes, has_private_ngram * np.arange(1, vocab_size + 1)])
    _, group_ids, group_sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    weights = np.where(keys.any(axis=1), weight * (group_sizes[group_ids.ravel()] > 1), 1)
    return weights.astype(np.float32)


def _build_identity_units(vocab_size: int) -> UnitIndex:
    """Return the index in which each word is one unit."""
    identity = CsrPattern(np.arange(vocab_size + 1), np.arange(vocab_size, dtype=np.int32))
    return UnitIndex(RowNormalizedCsr(identity, np.ones(vocab_size, np.float32)), identity)


def _sum_over_words(index: NgramIndex, values: Float32Array, pool: ThreadPool) -> Float32Array:
    """Return, for each shared row, the sum of `values` over the words that contain it."""
    if index.units:
        values = index.units.inverted_index.sum_rows(values, pool)
    return index.inverted_index.sum_rows(values, pool)


def _accumulate_updates(
    target: FloatArray,
    inverted_index: CsrPattern,
    decay: float,
    damping: Float32Array,
    updates: FloatArray,
    pool: ThreadPool,
) -> None:
    """Set target = exp(-decay × damping) × target + damping × (inverted_index @ updates)."""

    def update_rows(rows: slice) -> None:
        indptr, indices = inverted_index.indptr[rows.start : rows.stop + 1], inverted_index.indices
        decay_factors = np.exp(np.float32(-decay) * damping[rows])
        load_kernel().multiply_csr_dense(
            target[rows], decay_factors, indptr, indices, None, damping[rows], updates
        )

    pool.map_row_slices(update_rows, inverted_index.indptr)
