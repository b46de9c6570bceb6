"""Fit n-gram rows to existing word vectors, for fastText exports and models of plain vectors.

The rows B minimize |X B - Y|² + ridge |B|². Y has the words' unit vectors. Row i of X has the
n-gram counts of word i times √w, where 1 / w is its number of n-grams.

Most n-grams are private: they occur in only one word. If a word has m of them, and the shared rows
leave it the residual r, each has the row √w r / (ridge + m w). Substituting that weights the word's
error by ridge / (ridge + m w), so only the shared rows need an iterative solver.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast.embeddings.cosines import compute_inverse_norms
from cw2vec_fast.embeddings.whitening import compute_variance_correction, sample_rare_words
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import CsrPattern, compute_indptr

# Tuned on the rate at which an OOV word retrieves a synonym. More iterations have no effect.
_RIDGE, _ITERATION_COUNT = 0.4, 3
_EPSILON = 1e-30


def fit_ngram_rows(
    ngrams_by_word: CsrPattern, ngram_count: int, matrix: Float32Array, pool: ThreadPool
) -> Float32Array:
    """Fit rows whose mean over the n-grams of a word predicts its vector.

    Args:
        ngrams_by_word: The n-gram indices of each word.
        ngram_count: The number of n-grams. Each must occur in a word.
        matrix: The vector of each word.
        pool: The threads to use.

    Returns:
        The solution B, with one row per n-gram, times a variance correction.
    """
    matrix, (word_count, dim) = np.ascontiguousarray(matrix), matrix.shape
    indptr, indices = ngrams_by_word
    is_shared = np.bincount(indices, minlength=ngram_count) > 1
    shared_count, is_shared_entry = int(is_shared.sum()), is_shared[indices]
    shared_by_word = CsrPattern(
        compute_indptr(is_shared_entry)[indptr],
        (is_shared.cumsum(dtype=np.int32) - 1)[indices[is_shared_entry]],
    )
    with ThreadPool(1) as serial_pool:  # Multiple threads require sorted indices.
        word_indices = np.arange(word_count, dtype=np.int32)
        words_by_shared = shared_by_word.invert(word_indices, shared_count, serial_pool)
    weights = np.reciprocal(np.diff(indptr).clip(1).astype(np.float32))
    private_counts = (np.diff(indptr) - np.diff(shared_by_word.indptr)).astype(np.float32)
    error_weights = _RIDGE / (_RIDGE + private_counts * weights)
    reciprocals = pool.map_row_slices(lambda part: compute_inverse_norms(matrix[part]), word_count)
    target_scales = error_weights * np.sqrt(weights) * np.concatenate(reciprocals)
    normal_scales, buffer = error_weights * weights, np.zeros(matrix.shape, np.float32)

    def multiply_gram_matrix(rows: Float32Array, product: Float32Array) -> None:
        _multiply_sparse(buffer, shared_by_word, None, rows, pool)
        _multiply_sparse(product, words_by_shared, normal_scales, buffer, pool)

    right_hand_side = np.zeros((shared_count, dim), np.float32)
    _multiply_sparse(right_hand_side, words_by_shared, target_scales, matrix, pool)
    diagonal = words_by_shared.sum_rows(normal_scales, pool)[:, None] + np.float32(_RIDGE)
    shared_rows = _solve_normal_equations(multiply_gram_matrix, diagonal, right_hand_side, pool)
    shared_sums = _multiply_sparse(buffer, shared_by_word, None, shared_rows, pool)

    def compute_private_rows(words: slice | Int32Array) -> Float32Array:
        rows: Float32Array = matrix[words] * (target_scales[words, None] / _RIDGE)
        rows -= shared_sums[words] * (normal_scales[words, None] / _RIDGE)
        return rows

    sample = sample_rare_words(word_count)
    means = shared_sums[sample] + private_counts[sample, None] * compute_private_rows(sample)
    means *= weights[sample, None]
    scatters = pool.map_tasks(
        lambda rows: (rows.T @ rows).astype(np.float64), [means, matrix[sample].copy()]
    )
    correction = compute_variance_correction(*scatters).astype(np.float32)

    result = np.empty((ngram_count, dim), np.float32)
    shared_ngrams, private_ngrams = np.flatnonzero(is_shared), indices[~is_shared_entry]
    private_words = np.repeat(word_indices, private_counts.astype(np.intp))

    def write_shared_rows(part: slice) -> None:
        result[shared_ngrams[part]] = shared_rows[part] @ correction

    def write_private_rows(part: slice) -> None:
        result[private_ngrams[part]] = compute_private_rows(private_words[part]) @ correction

    pool.map_row_slices(write_shared_rows, shared_count)
    pool.map_row_slices(write_private_rows, len(private_ngrams))
    return result


def _multiply_sparse(
    target: Float32Array,
    pattern: CsrPattern,
    weights: Float32Array | None,
    source: Float32Array,
    pool: ThreadPool,
) -> Float32Array:
    """Set `target` to `pattern @ (weights[:, None] * source)`, and return it."""

    def multiply_slice(part: slice) -> None:
        ones, indptr = np.ones(len(target[part]), np.float32), pattern.indptr[part.start :]
        load_kernel().multiply_csr_dense(
            target[part], 0 * ones, indptr, pattern.indices, weights, ones, source
        )

    pool.map_row_slices(multiply_slice, pattern.indptr)
    return target


def _solve_normal_equations(
    multiply_gram_matrix: Callable[[Float32Array, Float32Array], None],
    diagonal: Float32Array,
    residual: Float32Array,
    pool: ThreadPool,
) -> Float32Array:
    """Solve (XᵀX + ridge I) B = `residual` by conjugate gradients with a Jacobi preconditioner.

    Args:
        multiply_gram_matrix: Sets its second argument to XᵀX times its first.
        diagonal: The diagonal of XᵀX + ridge I, as a column.
        residual: The right-hand side, which is overwritten.
        pool: The threads to use. Each task makes several passes over rows that stay in the cache.

    Returns:
        The approximate solution B.
    """
    solution, direction, product = np.zeros((3, *residual.shape), np.float32)

    def compute_squared_norm(part: slice) -> float:
        return float(np.vdot(residual[part], residual[part] / diagonal[part]))

    def update_direction(momentum: float, part: slice) -> None:
        direction[part] *= momentum
        direction[part] += residual[part] / diagonal[part]

    def compute_curvature(part: slice) -> float:
        product[part] += _RIDGE * direction[part]
        return float(np.vdot(direction[part], product[part]))

    def apply_step(step: float, part: slice) -> float:
        solution[part] += step * direction[part]
        residual[part] -= step * product[part]
        return compute_squared_norm(part)

    row_count = len(residual)
    previous_norm = squared_norm = sum(pool.map_row_slices(compute_squared_norm, row_count))
    for _ in range(_ITERATION_COUNT):
        momentum = squared_norm / (previous_norm + _EPSILON)
        pool.map_row_slices(partial(update_direction, momentum), row_count)
        multiply_gram_matrix(direction, product)
        step = squared_norm / (sum(pool.map_row_slices(compute_curvature, row_count)) + _EPSILON)
        previous_norm = squared_norm
        squared_norm = sum(pool.map_row_slices(partial(apply_step, step), row_count))
    rows: Float32Array = solution
    return rows
