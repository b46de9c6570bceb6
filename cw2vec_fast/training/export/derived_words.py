"""Move reduplicated and affixed words toward their base words.

A pattern is a kind of reduplication (干净 to 干干净净) or an affix (现代 to 现代化). It predicts a
derived word as the base word plus the pattern's mean offset. The prediction is used to the extent
that the contexts confirm it, both for the word itself and for the pattern's other words. So 东西向
(east-west) is not moved toward 东西 (thing).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import RowNormalizedCsr
from cw2vec_fast.subwords.sparse import CsrPattern, compute_indptr

# Stands for the base word in the name of an affix pattern. No word contains a space.
_BASE = " "


class Derivations(NamedTuple):
    """Parallel arrays with an element for each pair of a derived word and a base word."""

    word_ids: IndexArray
    base_ids: IndexArray
    pattern_ids: IndexArray
    is_reduplication: BoolArray


def find_derivations(token_ids: Mapping[str, int]) -> Derivations:
    """Return the derivations among the words of `token_ids`, in the order of that mapping."""
    pattern_ids: dict[str, int] = defaultdict(count().__next__)
    rows = [
        (word_id, token_ids[base], pattern_ids[pattern], _BASE not in pattern)
        for word, word_id in token_ids.items()
        if len(word) > 2 or word == word[0] * 2
        for base, pattern in _analyze_word(word, token_ids)
    ]
    word_ids, base_ids, patterns, flags = np.array(rows, np.intp).reshape(-1, 4).T
    return Derivations(word_ids, base_ids, patterns, flags > 0)


def _analyze_word(word: str, vocabulary: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yield each base of `word` that is in `vocabulary`, with the name of the pattern."""
    if len(set(word)) < len(word):
        # In 看一看 and 看来看去, only the repeated character is the base.
        is_interleaved = word[2:3] == word[0] and word[3:4] != word[1]
        base = word[0] if is_interleaved else "".join(dict.fromkeys(word))
        if base in vocabulary:
            yield base, word.translate({ord(part): str(index) for index, part in enumerate(base)})
            return
    if len(word) > 2:
        if word[1:] in vocabulary:
            yield word[1:], word[0] + _BASE
        if word[:-1] in vocabulary:
            yield word[:-1], _BASE + word[-1]


def add_base_predictions(
    target: Float32Array,
    vectors: Float32Array,
    derivations: Derivations,
    threshold: float,
    weights: Float32Array,
    pool: ThreadPool,
) -> None:
    """Add to each derived word the predictions from its base words.

    Args:
        target: The matrix to update in place.
        vectors: The unit vectors that the contexts give.
        derivations: The derivations, in order of increasing `word_ids`.
        threshold: The cosine at which a prediction gets half of its full weight.
        weights: The factor of each word's predictions.
        pool: The threads to use.
    """
    word_ids, base_ids, pattern_ids, is_reduplication = derivations
    if not len(word_ids):
        return
    cosines = np.concatenate(
        pool.map_row_slices(
            lambda part: np.vecdot(vectors[word_ids[part]], vectors[base_ids[part]]), len(word_ids)
        )
    )
    prior_count, sizes = tuning.PATTERN_PRIOR_COUNT, np.bincount(pattern_ids)
    other_sums = np.bincount(pattern_ids, cosines)[pattern_ids] - cosines
    other_means = (other_sums + prior_count * cosines.mean()) / (
        sizes[pattern_ids] - 1 + prior_count
    )
    margins = (cosines + other_means) / 2 - threshold
    gates = 1 / (1 + np.exp(-margins / tuning.DERIVATION_TEMPERATURE))
    offsets = np.zeros((len(sizes), vectors.shape[1]), np.float32)
    fractions = gates / (np.bincount(pattern_ids, gates) + prior_count)[pattern_ids]
    _add_rows(offsets, pattern_ids, fractions, vectors, word_ids, pool)
    _add_rows(offsets, pattern_ids, -fractions, vectors, base_ids, pool)
    gates *= weights[word_ids]
    gates *= np.where(is_reduplication, tuning.REDUPLICATION_WEIGHT, tuning.AFFIX_WEIGHT)
    _add_rows(target, word_ids, gates, vectors, base_ids, pool)
    _add_rows(target, word_ids, gates, offsets, pattern_ids, pool)


def _add_rows(
    target: Float32Array,
    target_rows: IndexArray,
    factors: np.ndarray,
    source: Float32Array,
    source_rows: IndexArray,
    pool: ThreadPool,
) -> None:
    """For each i, add `factors[i] * source[source_rows[i]]` to `target[target_rows[i]]`."""
    order = np.argsort(target_rows, kind="stable")
    indptr = compute_indptr(np.bincount(target_rows, minlength=len(target)))
    sorted_rows, sorted_factors = source_rows[order], factors[order].astype(np.float32)

    def add_slice(rows: slice) -> None:
        entries = slice(indptr[rows.start], indptr[rows.stop])
        row_count, entry_count = rows.stop - rows.start, entries.stop - entries.start
        pattern = CsrPattern(
            indptr[rows.start : rows.stop + 1] - entries.start,
            np.arange(entry_count, dtype=np.int32),
        )
        product = RowNormalizedCsr(pattern, np.ones(row_count, np.float32), sorted_factors[entries])
        product.add_product(target[rows], slice(0, row_count), 1, source[sorted_rows[entries]])

    pool.map_row_slices(add_slice, len(target))
