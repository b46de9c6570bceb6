"""Divide the work on the rows of a matrix among the ranks, and among each rank's threads."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.threads import ThreadPool

_VALUES_PER_ROUND = 1 << 21


class RowPartition:
    """Assigns consecutive rows to each rank. All ranks must call the methods that communicate.

    Args:
        row_count: The number of rows of every matrix.
        pool: This rank's threads.
        communicator: The ranks.

    Attributes:
        local_rows: The rows of this rank.
    """

    def __init__(
        self, row_count: int, pool: ThreadPool, communicator: Communicator = SINGLE_PROCESS
    ) -> None:
        self.row_count, self.pool, self.communicator = row_count, pool, communicator
        rank, rank_count = communicator.rank, communicator.rank_count
        self._bounds = [row_count * index // rank_count for index in range(rank_count + 1)]
        self.local_rows = slice(*self._bounds[rank : rank + 2])

    def map_local_rows[Result](self, function: Callable[[slice], Result]) -> list[Result]:
        """Apply `function` to slices that cover the rows of this rank, and return the results."""
        start, stop = self.local_rows.start, self.local_rows.stop
        return self.pool.map_row_slices(
            lambda rows: function(slice(start + rows.start, start + rows.stop)), stop - start
        )

    def sum_over_rows(self, function: Callable[[slice], Any], initial: Any = 0) -> Any:
        """Sum `function` over slices of all rows. `initial` is the zero of its result type."""
        return sum(self.communicator.allgather(sum(self.map_local_rows(function), initial)))

    def broadcast_value[Value](self, value: Value) -> Value:
        """Return the `value` of rank 0. Eigenvectors, for example, can differ between CPUs."""
        communicator = self.communicator
        return communicator.allgather([value] if communicator.rank == 0 else [])[0][0]

    def allgather_rows(self, matrix: Float32Array) -> None:
        """Copy each rank's rows of `matrix` to the other ranks."""
        for blocks in self._iter_rounds(matrix):
            parts = self.communicator.allgather(blocks[self.communicator.rank])
            for block, part in zip(blocks, parts, strict=True):
                block[:] = part

    def reduce_rows(self, matrix: Float32Array) -> None:
        """Replace this rank's rows of `matrix` with their sum over all ranks."""
        for blocks in self._iter_rounds(matrix):
            total, *parts = self.communicator.alltoall(blocks)
            blocks[self.communicator.rank][:] = sum(parts, total)

    def _iter_rounds(self, matrix: Float32Array) -> Iterator[list[Float32Array]]:
        """Yield lists with one block of rows for each rank. The blocks cover `matrix`."""
        if (rank_count := self.communicator.rank_count) == 1:
            return
        shards = [matrix[start:stop] for start, stop in pairwise(self._bounds)]
        length = max(1, _VALUES_PER_ROUND // rank_count // int(np.prod(matrix.shape[1:])))
        for start in range(0, max(map(len, shards)), length):
            yield [shard[start : start + length] for shard in shards]
