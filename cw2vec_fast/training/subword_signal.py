"""Measure on a sample of the corpus whether words with common subwords have similar contexts.

Each word gets two independent random projections of its contexts, A and B, from two halves of the
sample. A·B of one word is the score of a perfect predictor of its contexts. The *subword signal* is
the fraction of that which A scores against the mean B of the other words with its n-grams.

Duplicate text in both halves would inflate A·B, so each distinct context window counts once. The
result depends only on the set of the corpus's lines: neither on their order nor on `--min-count`.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.corpus.sampling import Segments
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, Int32Array, Int64Array
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import RowNormalizedCsr, index_ngrams
from cw2vec_fast.subwords.scripts import SCRIPTS, detect_scripts
from cw2vec_fast.subwords.sparse import CsrPattern, compute_indptr
from cw2vec_fast.training.sgd.loss import compute_keep_probabilities

_PROJECTION_DIM = 64
_MIN_WORD_COUNT = 100
_SIGNIFICANT_Z_SCORE = 2
_IDEOGRAPHIC_Z_SCORE = 4
_CONTEXT_OFFSETS = (-2, -1, 1, 2)


class SubwordSignalResult(NamedTuple):
    """The scripts whose subwords are uninformative.

    Attributes:
        scripts_without_subwords: The scripts whose subword signal is too weak to train on.
        are_ids: Whether all words are IDs.
        id_scripts: Those of `scripts_without_subwords` whose words are IDs.
    """

    scripts_without_subwords: list[str]
    are_ids: bool
    id_scripts: Sequence[str] = ()


def measure_subword_signal(corpus: EncodedCorpus, pool: ThreadPool) -> SubwordSignalResult:
    """Test each script of `corpus`, on `pool`. Only significant evidence disables subwords."""
    word_ids, *projections = _project_contexts(*_subsample_tokens(corpus.sample), pool)
    words = [corpus.sample_words[word_id] for word_id in word_ids.tolist()]
    scripts = detect_scripts(words)
    scripts_without_subwords, id_scripts, id_count = [], [], 0
    for script in SCRIPTS:
        indices = sorted(np.flatnonzero(scripts == script).tolist(), key=words.__getitem__)
        if len(indices) < _MIN_WORD_COUNT:
            continue
        first, second = pool.map_tasks(partial(_select_centered, indices), projections)
        predicted = _predict_from_ngrams([words[index] for index in indices], second, pool)
        z_score = _compute_z_score(first, predicted - tuning.MIN_SUBWORD_SIGNAL * second)
        is_uninformative = z_score < -_SIGNIFICANT_Z_SCORE
        if script == "ideographic":
            # Han words are rarely IDs, and formulaic text lowers their signal, but never to zero.
            has_signal = _compute_z_score(first, predicted) > _SIGNIFICANT_Z_SCORE
            is_uninformative = z_score < -_IDEOGRAPHIC_Z_SCORE and not has_signal
        if is_uninformative:
            scripts_without_subwords.append(script)
            predicted = np.roll(second, 1, axis=0) - tuning.MIN_PREFIX_SIGNAL * second
            if _compute_z_score(first, predicted) < _SIGNIFICANT_Z_SCORE:
                id_scripts.append(script)
                id_count += len(indices)
    are_ids = bool(id_count) and len(words) - id_count < _MIN_WORD_COUNT
    return SubwordSignalResult(scripts_without_subwords, are_ids, id_scripts)


def _select_centered(indices: list[int], matrix: Float32Array) -> Float32Array:
    rows = matrix.take(indices, axis=0)
    rows -= rows.mean(axis=0)
    return rows


def _compute_z_score(first: Float32Array, second: Float32Array) -> float:
    """Return the mean dot product of the rows of `first` and `second`, in standard errors."""
    products = np.einsum("ij,ij->i", first, second)
    return float(products.mean() * len(products) ** 0.5 / (products.std() + 1e-30))


def _subsample_tokens(sample: Segments) -> tuple[Int32Array, Int64Array]:
    """Return the token IDs that deduplication and subsampling keep, and their segments' indices."""
    token_ids = sample.token_ids
    segment_indices = np.repeat(np.arange(len(sample.lengths)), sample.lengths)
    # The thresholds are calibrated for word2vec's subsampling.
    threshold = max(
        tuning.SAMPLE["linear"], tuning.SAMPLE_TOKENS["linear"] / max(1, len(token_ids))
    )
    probabilities = compute_keep_probabilities(
        np.bincount(token_ids, minlength=1).clip(1), threshold
    )
    is_kept = np.random.default_rng(0).random(len(token_ids)) < probabilities[token_ids]
    is_kept &= ~_find_duplicate_windows(token_ids)
    return token_ids[is_kept], segment_indices[is_kept]


def _find_duplicate_windows(token_ids: Int32Array) -> BoolArray:
    """Mark the tokens of each 4-gram that occurred before, as in templates and reposted text."""
    window_hashes = np.zeros(len(token_ids), np.uint64)
    for shift in range(4):
        window_hashes += np.roll(token_ids, -shift).astype(np.uint64)
        window_hashes *= np.uint64(0x9E3779B97F4A7C15)
    index_bits = len(token_ids).bit_length()
    keys = window_hashes >> index_bits << index_bits | np.arange(len(token_ids), dtype=np.uint64)
    keys.sort()
    starts = keys[1:][keys[1:] >> index_bits == keys[:-1] >> index_bits] & ((1 << index_bits) - 1)
    is_duplicate = np.zeros(len(token_ids), np.bool_)
    is_duplicate.put(starts.astype(np.intp)[:, None] + np.arange(4), True, mode="wrap")
    return is_duplicate


def _project_contexts(
    token_ids: Int32Array, segment_indices: Int64Array, pool: ThreadPool
) -> tuple[Int64Array, Float32Array, Float32Array]:
    """Return the IDs of the words in both halves, and their contexts' projection in each half."""
    counts = np.bincount(token_ids, minlength=1)
    projection = _generate_projection(counts, pool)
    contexts = np.empty((len(token_ids), len(_CONTEXT_OFFSETS)), np.int32)
    for column, offset in enumerate(_CONTEXT_OFFSETS):
        is_in_segment = np.roll(segment_indices, -offset) == segment_indices
        contexts[:, column] = np.where(is_in_segment, np.roll(token_ids, -offset), len(counts))
    keys = 2 * token_ids.astype(np.int64) + segment_indices % 2
    half_counts = np.bincount(keys, minlength=2 * len(counts)).reshape(-1, 2)
    is_in_both = half_counts.all(axis=1)
    positions = np.flatnonzero(is_in_both[token_ids])
    positions = np.sort(keys[positions] << 32 | positions) & 0xFFFFFFFF
    indptr = compute_indptr(len(_CONTEXT_OFFSETS) * half_counts[is_in_both].ravel())
    sums = _sum_rows(CsrPattern(indptr, contexts.take(positions, axis=0).ravel()), projection, pool)
    pool.map_row_slices(lambda rows: np.copyto(sums[rows], normalize_rows(sums[rows])), len(sums))
    return np.flatnonzero(is_in_both), sums[::2], sums[1::2]


def _generate_projection(counts: Int64Array, pool: ThreadPool) -> Float32Array:
    """Return a centered random row for each word, and a zero row for the ends of a segment."""
    projection = np.zeros((len(counts) + 1, _PROJECTION_DIM), np.float32)

    def fill_rows(rows: slice) -> None:
        # Each 64-bit draw produces two floats.
        bit_generator = np.random.PCG64(0).advance(rows.start * _PROJECTION_DIM // 2)
        np.random.Generator(bit_generator).random(out=projection[rows], dtype=np.float32)
        projection[rows] -= np.float32(0.5)
        projection[rows] /= np.sqrt(counts[rows].clip(1), dtype=np.float32)[:, None]

    pool.map_row_slices(fill_rows, len(counts))
    mean = counts.astype(np.float32) @ projection[:-1] / max(1, int(counts.sum()))
    pool.map_row_slices(lambda rows: projection[rows].__isub__(mean), len(counts))
    return projection


def _predict_from_ngrams(
    words: list[str], projections: Float32Array, pool: ThreadPool
) -> Float32Array:
    """Return for each word the mean, over its shared n-grams, of the other words' projections."""
    index = index_ngrams([f" {word} " for word in words], 1, 3, 0, pool)
    word_ngrams = index.matrix.pattern
    weights = (1 / (np.diff(index.inverted_index.indptr) - 1)).astype(np.float32)
    ngram_sums = _sum_rows(index.inverted_index, projections, pool)
    ngram_sums *= weights[:, None]
    sums = _sum_rows(word_ngrams, ngram_sums, pool)
    sums -= projections * word_ngrams.sum_rows(weights, pool)[:, None]
    means: Float32Array = sums / np.diff(word_ngrams.indptr).clip(1).astype(np.float32)[:, None]
    return means


def _sum_rows(pattern: CsrPattern, matrix: Float32Array, pool: ThreadPool) -> Float32Array:
    """Multiply the binary sparse matrix `pattern` by `matrix`."""
    sums = np.zeros((len(pattern.indptr) - 1, matrix.shape[1]), np.float32)
    product = RowNormalizedCsr(pattern, np.ones(len(sums), np.float32))
    pool.map_row_slices(lambda rows: product.add_product(sums[rows], rows, 1, matrix), len(sums))
    return sums
