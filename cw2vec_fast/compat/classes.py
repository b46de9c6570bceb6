"""Cluster words into classes by their vectors."""

import numpy as np

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array

KMEANS_ITERATIONS = 10
_SCORES_PER_BATCH = 1 << 22


def find_classes(matrix: Float32Array, class_count: int) -> Int64Array:
    """Run spherical k-means, with the initialization and the iteration count of word2vec.c.

    Args:
        matrix: One row for each word.
        class_count: The maximum number of classes.

    Returns:
        The class of each row.
    """
    class_count = min(class_count, len(matrix))
    labels = np.arange(len(matrix)) % class_count
    batch_size = max(1, _SCORES_PER_BATCH // class_count)
    for _ in range(KMEANS_ITERATIONS):
        sums = [np.bincount(labels, column, class_count) for column in matrix.T]
        centroids = normalize_rows(np.array(sums, np.float32).T)
        for start in range(0, len(matrix), batch_size):
            rows = slice(start, start + batch_size)
            labels[rows] = (matrix[rows] @ centroids.T).argmax(axis=1)
    return labels
