"""Sparsity patterns in compressed sparse row (CSR) format, with multithreaded operations."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core import sparse
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array, Int64Array
from cw2vec_fast.runtime.threads import ThreadPool

# Each partition scans every row, so more partitions would only add work.
MAX_PARTITIONS = 16


class CsrPattern(NamedTuple):
    """The column indices of row `r` are `indices[indptr[r] : indptr[r + 1]]`."""

    indptr: Int64Array
    indices: Int32Array

    def sum_rows(self, values: Float32Array, pool: ThreadPool) -> Float32Array:
        """Return, for each row, the sum of `values` at its column indices. Runs on `pool`."""
        row_sums = np.empty(len(self.indptr) - 1, np.float32)

        def sum_slice(part: slice) -> None:
            sparse.sum_rows(self.indptr[part.start :], self.indices, values, row_sums[part])

        pool.map_row_slices(sum_slice, self.indptr)
        return row_sums

    def invert(self, labels: Int32Array, column_count: int, pool: ThreadPool) -> CsrPattern:
        """Build the inverted index. The column indices of each row must be ascending.

        Args:
            labels: The value that represents each row in the result.
            column_count: The number of columns.
            pool: The threads to use.

        Returns:
            For each column, the labels of the rows that contain it.
        """
        partition_count = min(pool.thread_count, MAX_PARTITIONS)
        bounds = np.linspace(0, column_count, partition_count + 1).astype(int).tolist()
        partitions = [slice(*pair) for pair in pairwise(bounds)]

        def scatter_labels(write_offsets: Int64Array, target: Int32Array | None) -> None:
            pool.map_tasks(
                lambda part: sparse.invert_pattern(
                    *self, labels, part.start, write_offsets[part], target
                ),
                partitions,
            )

        counts = np.zeros(column_count, np.int64)
        scatter_labels(counts, None)
        inverse = CsrPattern(compute_indptr(counts), np.empty(len(self.indices), np.int32))
        scatter_labels(inverse.indptr[:-1].copy(), inverse.indices)
        return inverse

    def remove_repeats(self) -> CsrPattern:
        """Return the pattern without the entries that equal the previous one in their row."""
        is_kept = np.diff(self.indices, prepend=-1, append=-1) != 0
        is_kept[self.indptr] = True
        return CsrPattern(compute_indptr(is_kept[:-1])[self.indptr], self.indices[is_kept[:-1]])

    def transpose(self, column_count: int) -> CsrPattern:
        """Return the transpose, which has `column_count` rows. Column indices may be unsorted."""
        row_indices = np.repeat(
            np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr)
        )
        counts = np.bincount(self.indices, minlength=column_count)
        # NumPy uses a radix sort for keys of up to 16 bits.
        order = np.argsort(self.indices.astype(np.min_scalar_type(column_count)), kind="stable")
        return CsrPattern(compute_indptr(counts), row_indices[order])


class RaggedRows(NamedTuple):
    """Row `r` is the `lengths[r]` elements of `indices` from `starts[r]`. Rows may have gaps."""

    indices: Int32Array
    starts: NDArray[np.uint32]
    lengths: NDArray[np.uint32]

    def select_rows(self, row_indices: Int64Array) -> RaggedRows:
        """Return the rows at `row_indices`, without copying `indices`."""
        return RaggedRows(self.indices, self.starts[row_indices], self.lengths[row_indices])

    def to_csr(self, pool: ThreadPool) -> CsrPattern:
        """Copy the rows into a contiguous CSR pattern, on `pool`."""
        indptr = compute_indptr(self.lengths)
        packed = np.empty(indptr[-1], np.int32)

        def copy_slice(part: slice) -> None:
            sparse.copy_rows(self.indices, self.starts[part], indptr[part.start :], packed)

        pool.map_row_slices(copy_slice, indptr)
        return CsrPattern(indptr, packed)

    def find_first_duplicates(self, signatures: NDArray[np.uint32], pool: ThreadPool) -> Int32Array:
        """Return the index of the first row equal to each row, on `pool`.

        `signatures` contains a hash of each row.
        """
        first_duplicates = np.empty(len(signatures), np.int32)
        partition_count = min(pool.thread_count, MAX_PARTITIONS)

        def search_partition(partition: int) -> None:
            row_indices = np.flatnonzero(signatures % partition_count == partition)
            sparse.find_first_duplicates(*self, signatures, row_indices, first_duplicates)

        pool.map_tasks(search_partition, range(partition_count))
        return first_duplicates


def compute_indptr(lengths: NDArray[np.integer | np.bool_] | list[int]) -> Int64Array:
    """Return the CSR row offsets for rows of `lengths`."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr
