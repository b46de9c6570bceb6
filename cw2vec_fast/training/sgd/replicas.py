"""Select the hot rows, of which each thread trains a replica. See _core/replicas.pxi.

If every thread moves its replica all the way to the optimum, the updates must be averaged. Small
updates are summed instead, because an averaged row learns no faster than with one thread.
"""

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.training.sgd.loss import Frequencies, count_concatenated_rows
from cw2vec_fast.training.sgd.window import count_pairs_per_position


def limit_thread_count(thread_count: int, chunk_count: float) -> int:
    """Return how many of `thread_count` threads can train `chunk_count` chunks at full quality."""
    return min(thread_count, max(tuning.MIN_THREADS, int(chunk_count / tuning.MIN_MERGES)))


def compute_chunks_per_merge(
    settings: Settings, thread_count: int, chunk_count: float, chunks_per_call: float
) -> int:
    """Choose the interval between replica merges.

    Args:
        settings: The settings of the run.
        thread_count: The number of training threads.
        chunk_count: The number of chunks that this rank trains in the whole run.
        chunks_per_call: The number of chunks after which all threads return from the kernel.

    Returns:
        The number of chunks that each thread trains between merges.
    """
    if thread_count <= tuning.MIN_THREADS:
        interval = tuning.MERGE_INTERVAL_TWO_THREADS
    elif settings.loss_spec.has_tree or not _has_one_input(settings):
        interval = 1  # With a longer interval, many threads diverge on these models.
    else:
        interval = tuning.MERGE_INTERVAL_MANY_THREADS
    limit = min(chunk_count / thread_count / tuning.MIN_MERGES, chunks_per_call / thread_count)
    return max(1, int(min(interval, limit)))


def _has_one_input(settings: Settings) -> bool:
    return len(settings.feature_weights) * count_concatenated_rows(settings) == 1


def compute_node_curvature(settings: Settings) -> float:
    """Return the update size of a tree node under `settings`, relative to that of a word."""
    if not _has_one_input(settings):
        return 1  # Several inputs move a node faster, and it diverges with less damping.
    return min(1, tuning.NODE_CURVATURE * count_pairs_per_position(settings))


class Replicas:
    """The replicated rows of one matrix, which are its first `len(damping)` rows.

    Args:
        frequencies: The expected uses of each row between two merges, in descending order.
        width: The number of floats in a row.
        thread_count: The number of training threads. One thread has no replicas.
        curvature: The update size of a row per use, relative to that of a word.

    Attributes:
        damping: For each replicated row, the fraction of a thread's update that is merged.
    """

    def __init__(
        self, frequencies: Frequencies, width: int, thread_count: int, curvature: float = 1
    ) -> None:
        candidates = frequencies[: tuning.MAX_REPLICA_FLOATS // width if thread_count > 1 else 0]
        self._update_sizes = curvature * candidates[candidates >= tuning.MIN_REPLICA_USES]
        self._thread_count = thread_count
        self.damping = np.ones(len(self._update_sizes), np.float32)

    def update_damping(self, learning_rate: float) -> None:
        """Recompute `damping` in place for `learning_rate`."""
        saturation = np.minimum(1, learning_rate * self._update_sizes)
        self.damping[:] = 1 / (1 + (self._thread_count - 1) * saturation)
