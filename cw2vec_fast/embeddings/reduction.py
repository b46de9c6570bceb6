"""Reduce the dimension of vectors by principal component analysis (PCA).

The vectors are not centered, so the map is linear. It approximates the original cosines, and it
commutes with the sums that compose unseen words and sentences.
"""

from dataclasses import replace
from numbers import Integral

import numpy as np
from threadpoolctl import threadpool_limits

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.matrices import Float16Matrix, Matrix
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.runtime.threads import ROWS_PER_TASK, ThreadPool

# The covariance is estimated from this many rows per column. More do not change the scores.
_SAMPLE_ROWS_PER_COLUMN, _MIN_SAMPLE_SIZE = 100, 20_000
_CALIBRATION_WORD_COUNT = 1000


def compute_principal_axes(matrix: Matrix, dim: int) -> Float32Array:
    """Find the directions that contain the most variance of the unit vectors.

    Args:
        matrix: The vectors. An evenly spaced sample is used: the axes of only the frequent words
            give lower similarity scores.
        dim: The number of directions.

    Returns:
        Orthonormal columns, by descending variance. If `dim` is the dimension of `matrix`, it is
        the identity.

    Raises:
        Cw2vecError: `dim` is not an integer from 1 to the dimension of `matrix`.
    """
    row_count, column_count = matrix.shape
    if not (isinstance(dim, Integral) and 1 <= dim <= column_count):
        raise Cw2vecError(
            f"dim must be an integer from 1 to the current dimension, {column_count:,}, got {dim!r}"
        )
    if dim == column_count:
        return np.eye(column_count, dtype=np.float32)
    sample_size = min(row_count, max(_MIN_SAMPLE_SIZE, _SAMPLE_ROWS_PER_COLUMN * column_count))
    rows = np.linspace(0, row_count - 1, sample_size).astype(np.intp)

    def compute_scatter(start: int) -> Float32Array:
        unit_vectors = normalize_rows(matrix[rows[start : start + ROWS_PER_TASK]])
        return unit_vectors.T @ unit_vectors

    scatter = np.zeros((column_count, column_count))
    with threadpool_limits(1), ThreadPool(count_usable_cpus()) as pool:
        for part_scatter in pool.map_lazily(compute_scatter, range(0, len(rows), ROWS_PER_TASK)):
            scatter += part_scatter
        axes = np.linalg.eigh(scatter).eigenvectors[:, : -dim - 1 : -1]
    # The sign of an eigenvector depends on the LAPACK build.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dim)])
    return np.ascontiguousarray(axes * signs, np.float32)


def project_rows(matrix: Matrix, axes: Float32Array) -> Float32Array:
    """Return `matrix @ axes`, without converting all of a lazy `matrix` at once."""
    result = np.empty((len(matrix), axes.shape[1]), np.float32)
    with threadpool_limits(1), ThreadPool(count_usable_cpus()) as pool:
        pool.map_row_slices(lambda part: np.matmul(matrix[part], axes, result[part]), len(matrix))
    return result


def reduce_encoder(encoder: SubwordEncoder, axes: Float32Array, words: list[str]) -> SubwordEncoder:
    """Reduce the feature rows to the subspace that the projection maps onto `axes`.

    Args:
        encoder: The encoder of the original vectors.
        axes: The result of `compute_principal_axes`.
        words: The vocabulary.

    Returns:
        An encoder whose vectors approximate those of `encoder` times `axes`.
    """
    projection = encoder.projection @ axes
    basis, linear = np.linalg.qr(projection[:-1])
    # A feature sum is normalized before the projection, and is shorter in the subspace.
    sums, has_features = encoder.sum_features(words[-_CALIBRATION_WORD_COUNT:])
    if has_features.any():
        linear *= np.linalg.norm(normalize_rows(sums[has_features]) @ basis, axis=1).mean()
    projection = np.vstack([linear, projection[-1]])
    return replace(
        encoder,
        settings=replace(encoder.settings, dim=axes.shape[1]),
        rows={
            index: Float16Matrix(project_rows(rows, basis)) for index, rows in encoder.rows.items()
        },
        load_projection=lambda _: projection,
    )
