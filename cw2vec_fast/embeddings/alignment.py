"""Align two sets of vectors: the orthogonal Procrustes problem (Schönemann, 1966)."""

import numpy as np

from cw2vec_fast.runtime.arrays import Float32Array, IndexArray

# A block of this size fits in the CPU cache, and its float32 sum is accurate.
_ROWS_PER_BLOCK = 2048


def fit_rotation(
    source: Float32Array,
    target: Float32Array,
    weights: Float32Array | None = None,
    rows: tuple[IndexArray, IndexArray] | None = None,
) -> Float32Array:
    """Find the orthogonal R that minimizes Σ weight · |source R − target|² over pairs of rows.

    R is U Vᵀ, where U S Vᵀ is the singular value decomposition of Σ weight · sourceᵀ target.

    Args:
        source: The vectors to rotate.
        target: The vectors to match.
        weights: The weight of each pair, or None for equal weights.
        rows: Each pair's index in `source` and in `target`, or None to pair equal indices.

    Returns:
        R, of shape (dim, dim).
    """
    source_rows, target_rows = rows or (np.arange(len(source)),) * 2
    products = np.zeros((source.shape[1], target.shape[1]))
    for start in range(0, len(source_rows), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        source_block = source[source_rows[block]]
        if weights is not None:
            source_block *= weights[block, None]
        products += source_block.T @ target[target_rows[block]]
    left, _, right = np.linalg.svd(products)
    rotation: Float32Array = (left @ right).astype(np.float32)
    return rotation
