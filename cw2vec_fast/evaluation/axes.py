"""Frequency bias: how strongly the axis between two antonyms correlates with word frequency."""

from typing import override

import numpy as np

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.item_set import ItemSet
from cw2vec_fast.evaluation.results import Result, Score
from cw2vec_fast.evaluation.word_pairs import read_word_pairs
from cw2vec_fast.io.tables import Table
from cw2vec_fast.runtime.arrays import Float32Array

# The correlation is computed over this number of most frequent words.
FREQUENT_WORD_COUNT = 20_000


class AxisSet(ItemSet):
    """Antonym pairs, each of which defines an axis."""

    task = "axes"
    unit = "pairs"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        self.words, self.pairs = read_word_pairs(
            table, "two antonyms", "positive|word[ _]?1|正面|褒义", "negative|word[ _]?2|负面|贬义"
        )

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        is_covered = (
            comparison.has_vector[:, self.pairs[:, 0]] & comparison.has_vector[:, self.pairs[:, 1]]
        )
        first, second = self.pairs[is_covered.all(axis=0)].T
        values = [
            _compute_mean_correlation(file, unit_vectors[first] - unit_vectors[second])
            for file, unit_vectors in zip(
                comparison.files, map(normalize_rows, comparison.vectors), strict=True
            )
        ]
        return self.make_result(is_covered, [Score("frequency", values)])


def _compute_mean_correlation(file: Vectors, axes: Float32Array) -> float | None:
    """Return 100 times the mean |Pearson r| between the projections on `axes` and log rank."""
    unit_vectors = file.search_index.get_unit_vectors(slice(FREQUENT_WORD_COUNT)).astype(np.float64)
    unit_vectors -= unit_vectors.mean(axis=0)
    log_ranks = np.log1p(np.arange(len(unit_vectors)))
    log_ranks -= log_ranks.mean()
    norm_products = np.sqrt(
        np.einsum("ij,ij->i", axes @ (unit_vectors.T @ unit_vectors), axes).clip(0)
        * (log_ranks @ log_ranks)
    )
    if not (is_valid := norm_products > 0).any():
        return None
    dot_products = axes @ (log_ranks @ unit_vectors)
    return 100 * float(np.mean(np.abs(dot_products)[is_valid] / norm_products[is_valid]))
