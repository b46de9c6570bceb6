"""The distinct words of a corpus as flat arrays, merged on all threads and ranks."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.duplicates import merge_duplicate_words, pack_words
from cw2vec_fast._core.tokens import Lexicon
from cw2vec_fast.runtime.arrays import Int32Array, Int64Array
from cw2vec_fast.runtime.communicator import Communicator
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import compute_indptr

# Independent of the hashes that select a table slot and a thread.
_RANK_HASH_MULTIPLIER = np.uint64(0xA0761D6478BD642F)


class WordTable(NamedTuple):
    """A row for each word.

    Attributes:
        keys: A non-zero hash of the word's bytes.
        counts: The number of occurrences.
        first_positions: The corpus position of the first occurrence.
        indptr: The offset of each word in `data`, followed by the length of `data`.
        data: The UTF-8 of each word, followed by a line feed.
    """

    keys: NDArray[np.uint64]
    counts: Int64Array
    first_positions: Int64Array
    indptr: Int64Array
    data: NDArray[np.uint8]

    def select_rows(self, rows: Int64Array) -> WordTable:
        """Return a table of `rows`, in that order."""
        columns = self.keys[rows], self.counts[rows], self.first_positions[rows]
        return WordTable(*columns, *pack_words(self.indptr, self.data, rows))

    def pack_words(self, rows: Int64Array) -> bytes:
        """Return the UTF-8 of the words at `rows`, each followed by a line feed."""
        return pack_words(self.indptr, self.data, rows)[1].tobytes()

    def decode_words(self, rows: Int64Array) -> list[str]:
        """Return the words at `rows`."""
        return self.pack_words(rows).decode().split("\n")[:-1]

    def merge_duplicates(self, pool: ThreadPool) -> Int32Array:
        """Move each word's statistics to its first row, in place. Its other rows get a count of 0.

        Returns:
            For each row, the first row of its word.
        """
        first_rows = np.empty(len(self.keys), np.int32)
        merge_partition = partial(merge_duplicate_words, *self, first_rows, pool.thread_count)
        pool.map_tasks(merge_partition, range(pool.thread_count))
        return first_rows


def concatenate_tables(tables: list[WordTable], pool: ThreadPool) -> tuple[WordTable, list[slice]]:
    """Copy `tables` on `pool`, and return the result with the rows of each. Empties the list."""
    row_offsets = compute_indptr([len(table.keys) for table in tables]).tolist()
    byte_offsets = compute_indptr([len(table.data) for table in tables]).tolist()
    row_slices = [slice(*pair) for pair in pairwise(row_offsets)]
    if len(tables) == 1:
        return tables.pop(), row_slices
    row_count = row_offsets[-1]
    result = WordTable(
        np.empty(row_count, np.uint64),
        np.empty(row_count, np.int64),
        np.empty(row_count, np.int64),
        np.empty(row_count + 1, np.int64),
        np.empty(byte_offsets[-1], np.uint8),
    )
    result.indptr[-1] = byte_offsets[-1]
    remaining = dict(enumerate(tables))  # Each table is freed as soon as it is copied.
    tables.clear()

    def copy_table(index: int) -> None:
        table, rows = remaining.pop(index), row_slices[index]
        for target, source in zip(result[:3], table[:3], strict=True):
            target[rows] = source
        np.add(table.indptr[:-1], byte_offsets[index], out=result.indptr[rows])
        result.data[byte_offsets[index] : byte_offsets[index + 1]] = table.data

    pool.map_tasks(copy_table, range(len(row_slices)))
    return result, row_slices


class MergedLexicon:
    """The union of the lexicons of all threads and ranks. Every method is a collective.

    A hash assigns each word to one rank, which sums its counts.

    Args:
        lexicons: This rank's lexicons. They are emptied.
        pool: The threads to use.
        communicator: The ranks.

    Attributes:
        table: The words of this rank. A row with a count of 0 is a duplicate.
        lexicon_keys: For each of `lexicons`, the key of each token ID.
    """

    def __init__(
        self, lexicons: list[Lexicon], pool: ThreadPool, communicator: Communicator
    ) -> None:
        self._communicator = communicator
        tables = pool.map_tasks(lambda lexicon: WordTable(*lexicon.extract_words()), lexicons)
        table, row_slices = concatenate_tables(tables, pool)
        first_rows = table.merge_duplicates(pool)
        self._lexicon_rows = [first_rows[rows] for rows in row_slices]
        self.lexicon_keys = [table.keys[rows] for rows in row_slices]
        self._shard_counts = table.counts
        if (rank_count := communicator.rank_count) > 1:
            distinct_rows = np.flatnonzero(table.counts)
            owners = (table.keys[distinct_rows] * _RANK_HASH_MULTIPLIER >> 32) * rank_count >> 32
            self._sent_rows = pool.map_tasks(
                lambda rank: distinct_rows[owners == rank], range(rank_count)
            )
            tables = communicator.alltoall(pool.map_tasks(table.select_rows, self._sent_rows))
            table, row_slices = concatenate_tables(tables, pool)
            first_rows = table.merge_duplicates(pool)
            self._received_rows = [first_rows[rows] for rows in row_slices]
        self.table = table
        self._first_word_ids = compute_indptr(communicator.allgather(len(table.keys))).tolist()

    def _scatter_to_shards(self, values: Int32Array) -> Int32Array:
        """Convert `values` by row of `table` to values by row of this rank's own lexicons."""
        if self._communicator.rank_count == 1:
            return values
        replies = self._communicator.alltoall([values[rows] for rows in self._received_rows])
        shard_values = np.full(len(self._shard_counts), -1, np.int32)
        for rows, reply in zip(self._sent_rows, replies, strict=True):
            shard_values[rows] = reply
        return shard_values

    def scatter_values(self, values: Int32Array, pool: ThreadPool) -> list[Int32Array]:
        """Convert `values` by row of `table` to each lexicon's values by token ID, on `pool`."""
        return pool.map_tasks(self._scatter_to_shards(values).take, self._lexicon_rows)

    def count_shard_tokens(self, values: Int32Array) -> list[int]:
        """Return the number of tokens that each rank read whose entry in `values` is not -1."""
        is_counted = self._scatter_to_shards(values) >= 0
        return self._communicator.allgather(int(self._shard_counts @ is_counted))

    def assign_word_ids(self, pool: ThreadPool) -> list[Int32Array]:
        """Return each lexicon's map, built on `pool`, to IDs that are equal on all ranks."""
        start, stop = self._first_word_ids[self._communicator.rank :][:2]
        return self.scatter_values(np.arange(start, stop, dtype=np.int32), pool)

    def fetch_words(self, word_ids: Int64Array, pool: ThreadPool) -> list[str]:
        """Return the words of `word_ids`, which are IDs from `assign_word_ids`. Uses `pool`."""
        bounds, alltoall = self._first_word_ids, self._communicator.alltoall
        positions = [
            np.flatnonzero((word_ids >= start) & (word_ids < stop))
            for start, stop in pairwise(bounds)
        ]
        requests = alltoall([word_ids[part] - bounds[rank] for rank, part in enumerate(positions)])
        table, _ = concatenate_tables(alltoall(list(map(self.table.select_rows, requests))), pool)
        rows = np.empty_like(word_ids)
        rows[np.concatenate(positions)] = np.arange(len(rows))
        return table.decode_words(rows)
