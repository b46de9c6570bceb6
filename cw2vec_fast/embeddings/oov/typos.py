"""Score the known words that differ from an unseen word in one Han character.

A *pattern* is a word with one Han character replaced by a wildcard, and its *candidates* are the
known words that match it. The odds that a candidate was intended, against the word being new, are

    exp(features · phonetic weights) + exp(features · visual weights).

docs/models.md lists the features, and states how the probabilities change a composed vector.
"""

from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.typos import SIMILARITY_FEATURES, CandidateScorer, encode_stroke_trigrams
from cw2vec_fast.embeddings.oov.typo_parameters import HAN, TypoParameters
from cw2vec_fast.embeddings.oov.word_hashes import Hashes, hash_words
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray, Int32Array
from cw2vec_fast.runtime.matrices import Matrix

# One above the highest code point.
_WILDCARD = np.uint64(0x110000)


class _WildcardKeys(NamedTuple):
    """For each pattern: its word's index, the replaced character's index in `HAN`, and its hash."""

    word_indices: IndexArray
    characters: Int32Array
    keys: Hashes
    word_lengths: IndexArray


def _compute_wildcard_keys(words: list[str]) -> _WildcardKeys:
    hashed = hash_words(words)
    is_han = (hashed.codes >= HAN.start) & (hashed.codes < HAN.stop)
    word_indices, codes = hashed.word_indices[is_han], hashed.codes[is_han]
    keys = hashed.hashes[word_indices] + (_WILDCARD - codes) * hashed.powers[is_han]
    characters = codes.astype(np.int32) - HAN.start
    return _WildcardKeys(word_indices, characters, keys, hashed.lengths[word_indices])


class ScoredCandidates(NamedTuple):
    """The candidates of a batch of query words.

    Attributes:
        patterns: For each pattern, the typed character and the range of its candidates.
        offsets: Each query's first pattern, followed by the number of patterns.
        probabilities: The probability of each candidate of each pattern.
        best_rows: The vocabulary row of each query's most probable candidate, or -1.
        best_probabilities: The probability of that candidate, or 0.
    """

    patterns: IndexArray
    offsets: IndexArray
    probabilities: Float32Array
    best_rows: IndexArray
    best_probabilities: Float32Array


class TypoCorrector:
    """An index of a vocabulary by pattern.

    Args:
        words: The normalized vocabulary.
        counts: Each word's count.
        matrix: Each word's vector.
        strokes: Each character's strokes; empty for a model without them.
        parameters: The model's feature weights and character features.
    """

    def __init__(
        self,
        words: list[str],
        counts: NDArray[np.int64],
        matrix: Matrix,
        strokes: dict[str, str],
        parameters: TypoParameters,
    ) -> None:
        self._parameters = parameters
        word_indices, characters, keys, _ = _compute_wildcard_keys(words)
        order = keys.argsort()
        self._keys = keys[order]
        # An unseen word is rarer than the rarest known one, so that count is the unit.
        frequencies = counts.clip(1) / counts.clip(1).min()
        self._typed_character_factors = self._compute_factors(
            prior=np.ones(len(HAN)),
            typed_word_count=np.log1p(np.bincount(characters, minlength=len(HAN))),
            typed_frequency=np.log1p(np.bincount(characters, frequencies[word_indices], len(HAN))),
        )
        trigrams = np.zeros((len(HAN), 5), np.uint64)
        lines = "\n".join(map(strokes.get, map(chr, HAN), repeat(""))) + "\n"
        encode_stroke_trigrams(lines.encode(), trigrams)
        masks = np.arange(1 << len(SIMILARITY_FEATURES))
        similarities = {name: masks >> bit & 1 for bit, name in enumerate(SIMILARITY_FEATURES)}
        self._scorer = CandidateScorer(
            np.stack([word_indices[order], characters[order]], axis=1, dtype=np.int32),
            np.ascontiguousarray(matrix),
            parameters.load_tables().character_features,
            trigrams,
            HAN.start,
            self._compute_factors(frequency=np.log(frequencies)),
            self._compute_factors(**similarities),
            self._compute_factors(strokes=np.arange(101) / 100),
        )

    def _compute_factors(self, **features: NDArray[np.generic]) -> Float32Array:
        """Return the odds multipliers of `features`, as a phonetic and a visual column."""
        weights = np.array([self._parameters.weights[name] for name in features], np.float32)
        values = np.array(list(features.values()), np.float32)
        factors: Float32Array = np.exp(np.einsum("en,ec->cn", values, weights)).T.copy()
        return factors

    def score_candidates(self, words: list[str]) -> ScoredCandidates:
        """Score the candidates of normalized `words`. Memory grows by four bytes per candidate."""
        word_indices, characters, keys, word_lengths = _compute_wildcard_keys(words)
        starts = self._keys.searchsorted(keys)
        # The pattern of a one-character word would match every character.
        stops = np.where(word_lengths > 1, self._keys.searchsorted(keys, "right"), starts)
        patterns = np.stack([characters, starts, stops], axis=1)
        offsets = word_indices.searchsorted(np.arange(len(words) + 1))
        factors = self._typed_character_factors[characters] * self._compute_factors(
            candidate_count=np.log((stops - starts).clip(1)), is_long=word_lengths > 2
        )
        scores = self._scorer.score_candidates(patterns, offsets, factors)
        return ScoredCandidates(patterns, offsets, *scores)

    def adjust_vectors(
        self,
        vectors: Float32Array,
        candidates: ScoredCandidates,
        correction_scales: Float32Array,
        neighbor_scales: Float32Array,
    ) -> None:
        """Move composed vectors toward their candidates, in place.

        Args:
            vectors: The composed vector of each query.
            candidates: The result of `score_candidates` for the same queries.
            correction_scales: Each query's fraction of the model's `correction_weight`.
            neighbor_scales: Each query's fraction of the model's `neighbor_weight`.
        """
        self._scorer.adjust_vectors(
            candidates.patterns,
            candidates.offsets,
            candidates.probabilities,
            self._parameters.correction_weight,
            correction_scales,
            self._parameters.neighbor_weight * neighbor_scales,
            vectors,
        )
