"""Linear maps that equalize the variance of vectors across directions."""

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import Float32Array

Float64Array = NDArray[np.float64]

# Added to each direction's variance in a regression, as a fraction of the mean variance.
RIDGE = 1e-3
_SAMPLE_SIZE = 1 << 14
_ROWS_PER_BATCH = 1 << 10


def compute_cross_products(left: Float32Array, right: Float32Array) -> Float64Array:
    """Return `left.T @ right` in float64, without a float64 copy of either matrix."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for start in range(0, len(left), _ROWS_PER_BATCH):
        rows = slice(start, start + _ROWS_PER_BATCH)
        total += left[rows].T.astype(np.float64) @ right[rows]
    return total


def compute_covariance_power(
    scatter: Float64Array, power: float, *, floor: float = 0, ridge: float = 0, rotate: bool = False
) -> Float64Array:
    """Compute the map that scales each principal axis by a power of its variance.

    Low-variance axes are mostly noise, so `floor` and `ridge` limit their amplification.

    Args:
        scatter: The scatter or covariance matrix.
        power: The exponent. -0.5 whitens.
        floor: The minimum variance, as a fraction of the mean variance.
        ridge: The fraction of the mean variance to add after applying `floor`.
        rotate: Whether to also rotate onto the principal axes, in order of decreasing variance.

    Returns:
        A matrix by which to multiply row vectors.
    """
    variances, axes = np.linalg.eigh(scatter)
    mean = variances.mean()
    scaled: Float64Array = axes * (variances.clip(floor * mean) + ridge * mean + 1e-30) ** power
    return scaled[:, ::-1] if rotate else scaled @ axes.T


def sample_rare_words(vocab_size: int) -> slice:
    """Return a slice that samples the rarer of `vocab_size` words, which resemble OOV words."""
    step = max(1, vocab_size // 2 // _SAMPLE_SIZE)
    return slice(None, -1 - step * _SAMPLE_SIZE, -step)


def compute_variance_correction(predicted: Float64Array, targets: Float64Array) -> Float64Array:
    """Compute the map that restores the variance of a regression's predictions.

    Regression shrinks the directions that it predicts poorly, which makes all OOV words similar.

    Args:
        predicted: The scatter matrix of the predictions.
        targets: The scatter matrix of the targets.

    Returns:
        A matrix that gives the predictions the targets' total variance, distributed slightly more
        uniformly over the directions.
    """
    correction: Float64Array = compute_covariance_power(predicted, -0.5, ridge=RIDGE)
    correction @= compute_covariance_power(targets, 0.25, ridge=RIDGE)
    correction *= np.sqrt(
        np.trace(targets) / max(np.trace(correction.T @ predicted @ correction), 1e-60)
    )
    return correction
