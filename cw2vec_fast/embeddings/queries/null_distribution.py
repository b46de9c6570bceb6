"""Normalize the change of a word's vector by the change that is expected by chance."""

import numpy as np

from cw2vec_fast.runtime.arrays import Float32Array, IndexArray

# Words are binned by rank. A bin has at least this size, and the bin edges grow by this factor.
_MIN_BIN_SIZE, _BIN_GROWTH = 200, 1.3
# Prevents rounding errors from giving high scores between copies of one file.
_MIN_SCALE = 0.01
# Added to each rank, so that the few most frequent words have nearly the same normalization.
_RANK_OFFSET = 1000


class NullDistribution:
    """The distribution of cosine distances by rank, estimated from `ranks` and `cosines`.

    A word's rank is the larger of its row indices in the two files. Rare words change more, so a
    distance is compared with its bin: (distance - median) / (90th percentile - median). The maximum
    of n such values is about log10(n), so the result is also divided by log10(rank).
    """

    def __init__(self, ranks: IndexArray, cosines: Float32Array) -> None:
        edges = [_MIN_BIN_SIZE]
        while edges[-1] + _MIN_BIN_SIZE <= len(ranks):
            edges.append(max(edges[-1] + _MIN_BIN_SIZE, int(edges[-1] * _BIN_GROWTH)))
        bins = np.split(np.argsort(ranks, kind="stable"), edges[:-1])
        self._ranks = [ranks[bin_indices[len(bin_indices) // 2]] for bin_indices in bins]
        sorted_distances = [np.sort(1 - cosines[bin_indices]) for bin_indices in bins]
        self._medians = [distances[len(distances) // 2] for distances in sorted_distances]
        self._deciles = [distances[len(distances) * 9 // 10] for distances in sorted_distances]

    def compute_scores(self, ranks: IndexArray, cosines: Float32Array) -> Float32Array:
        """Return the change score of each word, from its entry in `ranks` and `cosines`."""
        median = np.interp(ranks, self._ranks, self._medians)
        scale = (np.interp(ranks, self._ranks, self._deciles) - median).clip(_MIN_SCALE)
        scores: Float32Array = (1 - cosines - median) / scale / np.log10(ranks + _RANK_OFFSET)
        return scores.astype(np.float32)
