"""Cosine computations that queries and evaluation share."""

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Float32Array

ANALOGY_METHODS = ("add", "mul")
# Prevents division by zero. The value is gensim's, so that the 3CosMul scores are equal.
_EPSILON = 1e-6


def compute_inverse_norms(matrix: Float32Array) -> Float32Array:
    """Return the reciprocal of the norm of each row of `matrix`, or 0 for a zero row."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    is_nonzero = norms >= np.finfo(np.float32).tiny
    inverse: Float32Array = np.divide(
        1, norms, out=np.zeros(len(norms), np.float32), where=is_nonzero
    )
    return inverse


def normalize_rows(matrix: Float32Array) -> Float32Array:
    """Return a copy of `matrix` with unit rows. A zero row remains zero."""
    return matrix * compute_inverse_norms(matrix)[:, None]


def compute_paired_cosines(first: Float32Array, second: Float32Array) -> Float32Array:
    """Return the cosines of corresponding rows of `first` and `second`; 0 if either is zero."""
    cosines: Float32Array = np.einsum("ij,ij->i", normalize_rows(first), normalize_rows(second))
    return cosines.clip(-1, 1)


def compute_shrunk_mean[Real: (np.float32, np.float64)](
    total: NDArray[Real], count: int
) -> NDArray[Real]:
    """Return `total / (count + 1)`, so that centering one or two vectors does not cancel them."""
    return (total / (count + 1)).astype(total.dtype)


def compute_analogy_scores(
    cosines: Float32Array, questions: NDArray[np.intp], method: str
) -> Float32Array:
    """Score the candidates for "a is to b as c is to ?".

    Args:
        cosines: Shape (word, candidate).
        questions: For each question, the indices of a, b and c in `cosines`.
        method: `add` for 3CosAdd, or `mul` for 3CosMul.

    Returns:
        The scores, of shape (question, candidate).
    """
    a, b, c = questions.T
    if method == "add":
        scores: Float32Array = cosines[b]
        scores -= cosines[a]
        scores += cosines[c]
    else:
        shifted = (cosines + np.float32(1)) * np.float32(0.5)
        scores = shifted[b]
        scores *= shifted[c]
        shifted += np.float32(_EPSILON)
        scores /= shifted[a]
    return scores
