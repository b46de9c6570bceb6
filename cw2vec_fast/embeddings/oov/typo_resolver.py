"""Resolve an unseen word as a variant, a typo or a new word."""

from functools import cached_property

import numpy as np

from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.oov.origins import COMPOSED, TYPO, VARIANT, LookupResult
from cw2vec_fast.embeddings.oov.resolver import CompositionResolver
from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.embeddings.oov.typos import TypoCorrector
from cw2vec_fast.embeddings.oov.variants import VariantIndex
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray
from cw2vec_fast.runtime.matrices import Matrix
from cw2vec_fast.subwords.scripts import detect_scripts

# The probability above which a candidate is suggested, and applied with `correct_typos`.
LIKELY_PROBABILITY = 0.5
# The default thresholds for a word that no corpus contained, and for one that a corpus may have.
_ABSENT_WORD_THRESHOLD, _RARE_WORD_THRESHOLD = 0.95, 0.98
# A typo is a small fraction of a word's uses. So a word that a corpus may have contained is
# replaced only by a candidate with at least this multiple of the vocabulary's minimum count.
_MIN_COUNT_RATIO = 200
# The maximum correction weight of a word below its threshold.
_PARTIAL_CORRECTION_WEIGHT = 0.5
# Bounds the memory of the candidates' probabilities.
_BATCH_SIZE = 1 << 11


class TypoResolver(CompositionResolver):
    """Matches variants and typos, and composes the other OOV words.

    Args:
        vocabulary: The known words and their counts.
        matrix: The vectors of the known words.
        encoder: Composes words from their subwords.
        parameters: The parameters of the typo model.
        correct_typos: The default for `resolve_words`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        matrix: Matrix,
        encoder: SubwordEncoder,
        parameters: TypoParameters,
        correct_typos: bool,
    ) -> None:
        super().__init__(encoder.compose_words)
        self._vocabulary, self._correct_typos = vocabulary, correct_typos
        self._counts, self._matrix = vocabulary.counts, matrix
        self._encoder, self._parameters = encoder, parameters

    @cached_property
    def _variants(self) -> VariantIndex:
        normalization_map = self._parameters.load_normalization_map()
        return VariantIndex(self._vocabulary.words, normalization_map)

    @cached_property
    def _min_frequent_count(self) -> int:
        return _MIN_COUNT_RATIO * max(1, int(self._counts.min()))

    @cached_property
    def _corrector(self) -> TypoCorrector:
        words, strokes = self._variants.normalized_words, self._encoder.table
        return TypoCorrector(words, self._counts, self._matrix, strokes, self._parameters)

    def resolve_words(self, words: list[str], correct_typos: bool | None) -> LookupResult:
        """Resolve unseen `words`. With `correct_typos`, every likely typo is replaced."""
        if correct_typos is None:
            correct_typos = self._correct_typos
        # No vocabulary word contains white space, so the substitution changes no result.
        words = [word.replace("\n", " ") for word in words]
        normalized = self._variants.normalize_words(words)
        scripts = detect_scripts(normalized)
        is_id = np.isin(scripts, self._parameters.id_scripts)
        rows = np.where(is_id, -1, self._variants.find_rows(normalized))
        result = LookupResult.from_rows(self._matrix, rows, VARIANT)
        if len(unmatched := np.flatnonzero(rows < 0)):
            converted = self._variants.convert_script(_select_words(words, unmatched))
            result.assign(unmatched, LookupResult.from_composed(*self.compose_words(converted)))
        # A word with digits may be an ID even if the corpus had too few of them to detect that.
        correctable = np.flatnonzero(
            (result.kinds == COMPOSED) & ~is_id & (scripts == "ideographic")
        )
        for start in range(0, len(correctable), _BATCH_SIZE):
            indices = correctable[start : start + _BATCH_SIZE]
            batch, vectors = _select_words(normalized, indices), result.vectors[indices]
            result.assign(indices, self._resolve_typos(batch, vectors, correct_typos))
        return result

    def _resolve_typos(
        self, words: list[str], vectors: Float32Array, correct_typos: bool
    ) -> LookupResult:
        """Adjust the composed `vectors` of normalized `words`, and label the replaced ones."""
        candidates = self._corrector.score_candidates(words)
        rows, probabilities = candidates.best_rows, candidates.best_probabilities
        if correct_typos:
            is_replaced = probabilities > LIKELY_PROBABILITY
            correction_scales = neighbor_scales = np.ones(len(words), np.float32)
        else:
            rare_words = self._parameters.rare_word_filter
            is_rare = rare_words.contains_words(words)
            is_absent = ~is_rare & rare_words.is_complete
            is_frequent = self._counts[rows] >= self._min_frequent_count
            is_replaced = is_absent & (probabilities > _ABSENT_WORD_THRESHOLD)
            is_replaced |= is_frequent & (probabilities > _RARE_WORD_THRESHOLD)
            # The partial correction vanishes near the candidate, so the two vectors stay distinct.
            cosines = np.vecdot(normalize_rows(vectors), normalize_rows(self._matrix[rows.clip(0)]))
            max_scale = _PARTIAL_CORRECTION_WEIGHT / max(self._parameters.correction_weight, 1)
            partial_scales = max_scale * (1 - cosines).clip(0, 1) * ~is_rare
            correction_scales = np.where(is_replaced, 1, partial_scales)
            # A probable candidate has few competitors, so the neighbor mean is mostly its vector.
            neighbor_scales = np.where(is_replaced, 1, 1 - probabilities)
        self._corrector.adjust_vectors(vectors, candidates, correction_scales, neighbor_scales)
        kinds = np.where(is_replaced, TYPO, COMPOSED).astype(np.int8)
        return LookupResult(vectors, kinds, np.where(is_replaced, rows, -1), rows, probabilities)


def _select_words(words: list[str], indices: IndexArray) -> list[str]:
    return [words[index] for index in indices.tolist()]
