"""Merge the ranks' updates of a matrix, of which each rank has a copy.

A rank's update is its copy minus the snapshot, which is the result of the last merge. The rows are
divided among the ranks. Each rank sends its nonzero updates to the rank that owns the row, which
combines them and sends the result to all. _core/int8_updates.pxi defines the messages.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cw2vec_fast.embeddings.quantization import load_int8_kernel
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array, allocate_zeros
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.hpc.cluster import ByteArray, MpiCluster

# Applies a function to slices that cover a number of rows.
RowMapper = Callable[[Callable[[slice], None], int], object]


@dataclass
class _Block:
    """This rank's updates of `rows`: a record for each, and whether it is nonzero."""

    rows: slice
    records: ByteArray
    is_changed: ByteArray


class MatrixMerger:
    """Merges `matrix`, which must now be equal on all ranks. All ranks must call every method.

    Args:
        matrix: This rank's copy, which is updated in place.
        cluster: The ranks.
        pool: The threads to use.
        block_size: The number of values in one message. It must be equal on all ranks.
    """

    def __init__(
        self, matrix: Float32Array, cluster: MpiCluster, pool: ThreadPool, block_size: int
    ) -> None:
        self._matrix, self._cluster, self._pool = matrix, cluster, pool
        self._kernel = load_int8_kernel()
        self._rows_per_block = max(1, block_size // matrix.shape[1])
        self._snapshot = allocate_zeros(*matrix.shape)
        self._pending_blocks: list[_Block] = []
        self._combined_records: list[ByteArray] = []
        self.record_snapshot()

    def record_snapshot(self) -> None:
        """Measure later updates from the current matrix, which must be equal on all ranks."""
        self._pool.map_row_slices(
            lambda rows: np.copyto(self._snapshot[rows], self._matrix[rows]), len(self._matrix)
        )

    def start_merge(self, row_count: int, min_magnitude: float) -> None:
        """Encode the updates of the first `row_count` rows. Then call the next two methods.

        An update whose values are all below `min_magnitude` is left for a later merge.
        """
        self._pending_blocks = [
            self._encode_block(rows, min_magnitude=min_magnitude)
            for rows in self._iter_blocks(row_count)
        ]

    def exchange_updates(self) -> None:
        """Exchange what `start_merge` encoded. The pool may train the matrix meanwhile."""
        self._combined_records = [
            self._exchange_block(block, lambda call, row_count: call(slice(0, row_count)))
            for block in self._pending_blocks
        ]

    def finish_merge(self) -> None:
        """Replace the exchanged updates with the combined ones, and keep later local updates."""
        for block, combined in zip(self._pending_blocks, self._combined_records, strict=True):
            matrices = [self._matrix[block.rows], self._snapshot[block.rows]]
            self._map_kernel(self._kernel.replace_updates, [*matrices, block.records, combined])
        self._pending_blocks, self._combined_records = [], []

    def merge_all_rows(self, factor: float = 1) -> None:
        """Merge all rows and multiply them by `factor`. The matrix is then equal on all ranks."""
        widths = np.array([self._matrix.shape[1]])
        for rows in self._iter_blocks(len(self._matrix)):
            combined = self._exchange_block(self._encode_block(rows), self._pool.map_row_slices)
            self._assign_updates(rows, combined, widths, factor)

    def broadcast_columns(self, column_slices: list[slice]) -> None:
        """Make the matrix equal on all ranks, after each rank r changed only `column_slices[r]`."""
        widths = np.array([columns.stop - columns.start for columns in column_slices])
        record_sizes = np.where(widths, self._kernel.SCALE_BYTES + widths, 0)
        rank = self._cluster.rank
        for rows in self._iter_blocks(len(self._matrix)):
            row_count, records = rows.stop - rows.start, np.empty(0, np.uint8)
            if widths[rank]:
                records = self._encode_block(rows, column_slices[rank]).records
            sizes = row_count * record_sizes
            parts = np.split(self._cluster.allgather_bytes(records, sizes), sizes.cumsum()[:-1])
            joined = np.hstack([part.reshape(row_count, -1) for part in parts])
            self._assign_updates(rows, joined, widths[widths > 0], 1)

    def _iter_blocks(self, row_count: int) -> Iterator[slice]:
        row_count = min(row_count, len(self._matrix))
        for start in range(0, row_count, self._rows_per_block):
            yield slice(start, min(start + self._rows_per_block, row_count))

    def _encode_block(
        self, rows: slice, columns: slice = slice(None), min_magnitude: float = 0
    ) -> _Block:
        matrix, snapshot = self._matrix[rows, columns], self._snapshot[rows, columns]
        records = np.empty((len(matrix), self._kernel.SCALE_BYTES + matrix.shape[1]), np.uint8)
        is_changed = np.empty(len(matrix), np.uint8)
        self._map_kernel(
            self._kernel.encode_updates, [matrix, snapshot, records, is_changed], min_magnitude
        )
        return _Block(rows, records, is_changed)

    def _exchange_block(self, block: _Block, map_row_slices: RowMapper) -> ByteArray:
        """Return the combined record of each row of `block`."""
        cluster, (row_count, record_size) = self._cluster, block.records.shape
        bounds = np.arange(cluster.rank_count + 1) * row_count // cluster.rank_count
        owned_counts = np.diff(bounds)
        owned_count = int(owned_counts[cluster.rank])
        was_changed = cluster.alltoall_bytes(
            block.is_changed, owned_counts, np.full(cluster.rank_count, owned_count)
        ).reshape(cluster.rank_count, owned_count)
        changed_rows = np.flatnonzero(block.is_changed)
        is_dense = len(changed_rows) == row_count
        received = cluster.alltoall_bytes(
            block.records if is_dense else block.records.take(changed_rows, axis=0),
            record_size * np.diff(changed_rows.searchsorted(bounds)),
            record_size * was_changed.sum(axis=1, dtype=np.int64),
        ).reshape(-1, record_size)
        indices = was_changed.cumsum(dtype=np.int64).reshape(was_changed.shape) * was_changed - 1
        combined = np.empty((owned_count, record_size), np.uint8)
        map_row_slices(
            lambda rows: self._kernel.combine_updates(received, indices[:, rows], combined[rows]),
            owned_count,
        )
        return cluster.allgather_bytes(combined, record_size * owned_counts).reshape(
            -1, record_size
        )

    def _assign_updates(
        self, rows: slice, records: ByteArray, widths: Int64Array, factor: float
    ) -> None:
        arrays = [self._matrix[rows], self._snapshot[rows], records]
        self._map_kernel(self._kernel.assign_updates, arrays, widths, factor)

    def _map_kernel(
        self, function: Callable[..., None], arrays: list[np.ndarray], *arguments: object
    ) -> None:
        """Call `function` on the pool, with the same rows of all `arrays`, and `arguments`."""
        self._pool.map_row_slices(
            lambda rows: function(*(array[rows] for array in arrays), *arguments), len(arrays[0])
        )
