"""Keep the parameters consistent: between word vectors and feature rows, and between ranks.

Under MPI a sync interval is divided into steps. After each step the ranks merge their hot rows.
After the last step they merge all rows, and each rank synchronizes some columns of the feature
rows, since no column depends on another.
"""

import copy
import math
from itertools import pairwise
from typing import override

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.runtime.arrays import CACHE_LINE_FLOATS, Float32Array
from cw2vec_fast.training.hpc.cluster import MpiCluster
from cw2vec_fast.training.hpc.merging import MatrixMerger
from cw2vec_fast.training.parameters import Parameters
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.sgd.feature_rows import FeatureRows
from cw2vec_fast.training.sgd.loss import LossTables, count_concatenated_rows
from cw2vec_fast.training.sgd.plan import SgdPlan

# The number of values per message. Its rows should stay in the cache until the reply is applied.
_BLOCK_SIZE_PER_THREAD, _MAX_BLOCK_SIZE = 1 << 20, 1 << 25


class Synchronizer:
    """Synchronizes the `parameters` of a single process, for `plan`, on the threads of `context`.

    Attributes:
        chunks_per_step: The number of chunks that all ranks train between two merges.
    """

    def __init__(self, plan: SgdPlan, parameters: Parameters, context: RunContext) -> None:
        self._plan, self._parameters, self._pool = plan, parameters, context.pool
        self._features = parameters.features
        self.chunks_per_step = plan.chunks_per_epoch / plan.syncs_per_epoch

    def start_training(self, matrices: list[Float32Array]) -> None:
        """Record the initial state of the kernel's `matrices`, which are the inputs and outputs."""

    def plan_steps(self, start: int, stop: int) -> list[int]:
        """Divide the sync interval [`start`, `stop`) into steps, and return the end of each."""
        return [stop]

    def merge_hot_rows(self, step: int) -> None:
        """Merge the rows that are due after `step`, which counts from 1."""

    def merge_all_rows(self, output_decay: float) -> None:
        """Make the matrices equal on all ranks. Multiply the outputs by exp(-`output_decay`)."""
        outputs = self._parameters.outputs

        def decay_outputs(rows: slice) -> None:
            outputs[rows] *= np.exp(np.float32(-output_decay))

        if output_decay:
            self._pool.map_row_slices(decay_outputs, len(outputs))

    def synchronize_features(self, decay: float, deferred_decay: float | None) -> None:
        """Call `FeatureRows.synchronize` with these arguments, after `merge_all_rows`."""
        for features in self._features.values():
            features.synchronize(decay, deferred_decay, self._pool)

    def record_outputs(self) -> None:
        """Update the output snapshots, after all ranks modified the merged outputs equally."""

    def gather_features(self, on_all_ranks: bool) -> None:
        """Gather all columns of the feature rows on rank 0, or on each if `on_all_ranks`."""


class MpiSynchronizer(Synchronizer):
    """The `Synchronizer` of one rank of `cluster`, which trains with `thread_count` threads.

    `loss_tables` has the word frequencies, which determine how often each row is merged.
    """

    def __init__(
        self,
        plan: SgdPlan,
        loss_tables: LossTables,
        parameters: Parameters,
        thread_count: int,
        context: RunContext,
        cluster: MpiCluster,
    ) -> None:
        super().__init__(plan, parameters, context)
        self._cluster = cluster
        total_thread_count = sum(cluster.allgather(thread_count))
        block_size = _BLOCK_SIZE_PER_THREAD * total_thread_count // cluster.rank_count
        self._block_size = min(block_size, _MAX_BLOCK_SIZE)
        self._chunks_per_thread = self.chunks_per_step / total_thread_count
        self._step_count = _count_steps(self._chunks_per_thread, tuning.MAX_MERGES)
        self.chunks_per_step /= self._step_count
        self._uses_per_interval = loss_tables.expected_counts / plan.syncs_per_epoch
        self._column_slices = split_columns(plan.settings.dim, cluster.rank_count)
        self._mergers: list[MatrixMerger] = []

    @override
    def start_training(self, matrices: list[Float32Array]) -> None:
        settings, input_count = self._plan.settings, len(self._parameters.inputs)
        for index, matrix in enumerate(matrices):
            width = settings.dim * (1 if index < input_count else count_concatenated_rows(settings))
            merger = MatrixMerger(matrix[:, :width], self._cluster, self._pool, self._block_size)
            self._mergers.append(merger)
        columns = self._column_slices[self._cluster.rank]
        self._features = {
            index: _select_columns(features, columns) for index, features in self._features.items()
        }

    @override
    def plan_steps(self, start: int, stop: int) -> list[int]:
        step_count = self._step_count
        return [start + (stop - start) * step // step_count for step in range(1, step_count + 1)]

    @override
    def merge_hot_rows(self, step: int) -> None:
        # A row is merged every 2^k steps if it is used MERGE_AFTER_USES times in 2^k steps.
        # `step & -step` is the largest power of two that divides `step`.
        min_uses = tuning.MERGE_AFTER_USES * self._step_count / (step & -step)
        row_count = int(np.count_nonzero(self._uses_per_interval >= min_uses))
        for merger in self._mergers:
            merger.start_merge(row_count, tuning.MIN_MERGED_UPDATE)
            merger.exchange_updates()
            merger.finish_merge()

    @override
    def merge_all_rows(self, output_decay: float) -> None:
        for index, merger in enumerate(self._mergers):
            is_output = index >= len(self._parameters.inputs)
            merger.merge_all_rows(math.exp(-output_decay) if is_output else 1)

    @override
    def synchronize_features(self, decay: float, deferred_decay: float | None) -> None:
        columns = self._column_slices[self._cluster.rank]
        if columns.stop > columns.start:
            super().synchronize_features(decay, deferred_decay)
        for index in self._features:
            self._mergers[index].broadcast_columns(self._column_slices)

    @override
    def record_outputs(self) -> None:
        for merger in self._mergers[len(self._parameters.inputs) :]:
            merger.record_snapshot()

    @override
    def gather_features(self, on_all_ranks: bool) -> None:
        for index, features in self._parameters.features.items():
            shard = self._features[index]
            self._gather_columns(shard.rows, features.rows, on_all_ranks)
            for name, updates in features.deferred_updates.items():
                self._gather_columns(shard.deferred_updates[name], updates, on_all_ranks)

    def _gather_columns(self, shard: np.ndarray, matrix: np.ndarray, on_all_ranks: bool) -> None:
        cluster, rows_per_block = self._cluster, max(1, self._block_size // matrix.shape[1])
        for start in range(0, len(matrix), rows_per_block):
            rows = slice(start, start + rows_per_block)
            parts = cluster.alltoall(
                [
                    shard[rows] if on_all_ranks or rank == 0 else shard[:0]
                    for rank in range(cluster.rank_count)
                ]
            )
            if on_all_ranks or cluster.rank == 0:
                np.concatenate(parts, axis=1, out=matrix[rows])


def create_synchronizer(
    plan: SgdPlan,
    loss_tables: LossTables,
    parameters: Parameters,
    thread_count: int,
    context: RunContext,
) -> Synchronizer:
    """Return the synchronizer for `context`. `MpiSynchronizer` describes the arguments."""
    if isinstance(cluster := context.cluster, MpiCluster):
        return MpiSynchronizer(plan, loss_tables, parameters, thread_count, context, cluster)
    return Synchronizer(plan, parameters, context)


def split_columns(dim: int, rank_count: int) -> list[slice]:
    """Divide `dim` columns among `rank_count` ranks in whole cache lines. Some may get none."""
    starts = (
        min(dim, CACHE_LINE_FLOATS * round(dim * rank / rank_count / CACHE_LINE_FLOATS))
        for rank in range(rank_count)
    )
    return [slice(*bounds) for bounds in pairwise([*starts, dim])]


def _count_steps(chunks_per_thread: float, max_count: float) -> int:
    """Return the number of steps in a sync interval of `chunks_per_thread`, a power of two."""
    step_count = min(max_count, chunks_per_thread)  # Each thread needs a chunk in each step.
    step_count = max(step_count, chunks_per_thread / tuning.MAX_CHUNKS_PER_STEP, 1)
    return 1 << round(math.log2(step_count))


def _select_columns(features: FeatureRows, columns: slice) -> FeatureRows:
    """Return a shard of `features` for `columns`. It copies the rows and shares the vectors."""
    shard = copy.copy(features)
    shard.vectors, shard.rows = features.vectors[:, columns], features.rows[:, columns].copy()
    shard.unit_means, shard.deferred_updates = (
        {name: matrix[:, columns].copy() for name, matrix in matrices.items()}
        for matrices in (features.unit_means, features.deferred_updates)
    )
    return shard
