"""Compose a word's vector from its n-gram rows, in the space of the exported vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.tokens import MAX_TOKEN_CHARACTERS
from cw2vec_fast.config.model_specs import FeatureWeights
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.embeddings.cosines import compute_shrunk_mean, normalize_rows
from cw2vec_fast.embeddings.whitening import (
    RIDGE,
    compute_covariance_power,
    compute_cross_products,
    compute_variance_correction,
    sample_rare_words,
)
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.matrices import Matrix
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.subwords.index import add_known_ngrams, decompose_words
from cw2vec_fast.subwords.trie import Trie

_WORDS_PER_BATCH = 1 << 14
_WORDS_PER_FIT_BATCH = 1 << 12  # Smaller, because fitting runs at peak memory use.


@dataclass
class SubwordEncoder:
    """Computes word vectors from subword features.

    Attributes:
        settings: The model's settings.
        feature_weights: The weight of each feature, for each input matrix.
        rows: The feature rows, by the index of their input matrix.
        tries: The n-gram index of each feature.
        packed_table: The character table that decomposes words.
        load_projection: Returns `projection`. It is called lazily, as most runs do not need it.
    """

    settings: Settings
    feature_weights: list[FeatureWeights]
    rows: dict[int, Matrix]
    tries: dict[str, Trie]
    packed_table: PackedTable
    load_projection: Callable[[SubwordEncoder], Float32Array]

    @cached_property
    def table(self) -> dict[str, str]:
        """The unpacked character table."""
        return self.packed_table.unpack()

    @cached_property
    def projection(self) -> Float32Array:
        """The affine map from feature sums to exported vectors. Its last row is the offset."""
        return self.load_projection(self)

    def fit_projection(
        self, words: Sequence[str], vectors: Float32Array, thread_count: int = 1
    ) -> Float32Array:
        """Regress `vectors` on the features of the rare `words`, with `thread_count` threads."""
        sample_slice = sample_rare_words(len(words))
        sample, targets = list(words[sample_slice]), vectors[sample_slice].copy()
        features = np.empty_like(targets)
        _ = self.table  # Each thread would otherwise unpack its own copy.

        def compose_batch(start: int) -> None:
            batch = slice(start, start + _WORDS_PER_FIT_BATCH)
            features[batch] = normalize_rows(self.sum_features(sample[batch])[0])

        with ThreadPool(thread_count) as pool:
            pool.map_tasks(compose_batch, range(0, len(sample), _WORDS_PER_FIT_BATCH))
        center, offset = (
            compute_shrunk_mean(rows.sum(axis=0, dtype=np.float64), len(rows))
            for rows in (features, targets)
        )
        features -= center
        targets -= offset
        scatter = compute_cross_products(features, features)
        linear = compute_covariance_power(scatter, -1, ridge=RIDGE) @ compute_cross_products(
            features, targets
        )
        linear = linear @ compute_variance_correction(
            linear.T @ scatter @ linear, compute_cross_products(targets, targets)
        )
        return np.vstack([linear, offset - center @ linear]).astype(np.float32)

    def compose_words(self, words: Sequence[str]) -> tuple[Float32Array, NDArray[np.bool_]]:
        """Return a vector for each of `words`, and a mask of those that have a known feature."""
        max_length = MAX_TOKEN_CHARACTERS
        if self.settings.model_spec.reads_characters:
            max_length = 2 if self.settings.bigrams else 1
        valid_indices = [
            index
            for index, word in enumerate(words)
            if len(word) <= max_length and word.split() == [word]
        ]
        sums = np.zeros((len(words), self.settings.dim), np.float32)
        has_features = np.zeros(len(words), np.bool_)
        for start in range(0, len(valid_indices), _WORDS_PER_BATCH):
            batch = valid_indices[start : start + _WORDS_PER_BATCH]
            sums[batch], has_features[batch] = self.sum_features([words[index] for index in batch])
        return (normalize_rows(sums) @ self.projection[:-1] + self.projection[-1]), has_features

    def sum_features(self, words: list[str]) -> tuple[Float32Array, NDArray[np.bool_]]:
        """Return the weighted feature sum of each of `words`, and a mask of those with one."""
        settings, has_features = self.settings, np.zeros(len(words), np.bool_)
        sums = np.zeros((len(words), settings.dim), np.float32)
        for input_index, rows in self.rows.items():
            for feature, weight in self.feature_weights[input_index].items():
                if feature in self.tries:
                    lengths = settings.get_ngram_lengths(feature)
                    by_character = settings.is_by_character(feature)
                    sequences = decompose_words(feature, words, self.table, lengths, by_character)
                    has_features |= add_known_ngrams(
                        sums, weight, sequences, self.tries[feature], rows
                    )
        return sums, has_features
