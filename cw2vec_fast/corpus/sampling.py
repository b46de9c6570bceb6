"""Bottom-k samples of distinct text: the items with the smallest content hashes.

Such a sample depends only on the set of items, so neither duplicates nor their order change it.
"""

from typing import NamedTuple

import numpy as np

from cw2vec_fast._core.duplicates import renumber_tokens, select_segments
from cw2vec_fast._core.sparse import copy_rows
from cw2vec_fast.corpus.word_table import MergedLexicon
from cw2vec_fast.runtime.arrays import Int32Array, Int64Array
from cw2vec_fast.runtime.communicator import Communicator
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import compute_indptr

MAX_HASH = 2**63 - 1
MIN_SAMPLE_TOKENS = 1 << 19
# The first two columns of a `RowSample`.
HASH, MULTIPLICITY = range(2)


class RowSample:
    """At most `capacity` distinct rows of an int64 table with `column_count` columns.

    Duplicate rows have equal `HASH` values. The first is kept, with the sum of `MULTIPLICITY`.
    """

    def __init__(self, capacity: int, column_count: int) -> None:
        self._capacity, self._max_hash = capacity, MAX_HASH
        self._tables = [np.empty((0, column_count), np.int64)]
        self._pending_count = 0

    def add_rows(self, rows: Int64Array) -> None:
        """Add `rows`, which may contain duplicates."""
        if not len(rows):
            return
        self._tables.append(rows[rows[:, HASH] <= self._max_hash])
        self._pending_count += len(self._tables[-1])
        if self._pending_count > self._capacity or len(self._tables) > self._capacity:
            self.get_rows()

    def limit_hashes(self, other: RowSample) -> None:
        """Prepare to add the rows of `other`, a sample of the same capacity."""
        other.get_rows()
        self._max_hash = min(self._max_hash, other._max_hash)

    def get_rows(self) -> tuple[Int64Array, float]:
        """Return the sampled rows, and the number of distinct rows that each represents."""
        if len(self._tables) > 1:
            rows = np.concatenate(self._tables)
            rows = rows[rows[:, HASH] <= self._max_hash]
            hashes, indices, inverse = np.unique(rows[:, HASH], True, True)
            distinct_rows = rows[indices[: self._capacity]]
            multiplicities = np.bincount(inverse, rows[:, MULTIPLICITY])
            distinct_rows[:, MULTIPLICITY] = multiplicities[: self._capacity]
            if len(hashes) > self._capacity:
                self._max_hash = int(hashes[self._capacity]) - 1
            self._tables, self._pending_count = [distinct_rows], 0
        return self._tables[0], MAX_HASH / self._max_hash


class Segments(NamedTuple):
    """Token ranges within lines: each one's content hash and length, and all their token IDs."""

    hashes: Int64Array
    lengths: Int64Array
    token_ids: Int32Array


NO_SEGMENTS = Segments(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int32))


class SegmentSampler:
    """Collects distinct segments, with as many tokens in total as the corpus has distinct words.

    Args:
        lexicon: The words of the corpus.
        pool: The threads to use.
        communicator: The ranks. Construction and `gather_sample` are collectives.
    """

    def __init__(
        self, lexicon: MergedLexicon, pool: ThreadPool, communicator: Communicator
    ) -> None:
        self._lexicon, self._pool, self._communicator = lexicon, pool, communicator
        word_count = sum(communicator.allgather(int(np.count_nonzero(lexicon.table.counts))))
        self._capacity, self._max_hash = max(MIN_SAMPLE_TOKENS, word_count), MAX_HASH
        self._id_maps = lexicon.assign_word_ids(pool)
        self._batches = [NO_SEGMENTS]
        self._token_count = 0

    def select_candidates(self, lexicon_index: int, local_ids: Int32Array) -> Segments:
        """Return the segments that can still enter the sample. Thread-safe.

        `local_ids` are the token IDs of a block, in the lexicon `lexicon_index`.
        """
        word_keys = self._lexicon.lexicon_keys[lexicon_index]
        hashes, lengths, local_ids = select_segments(local_ids, word_keys, self._max_hash)
        return Segments(hashes, lengths, self._id_maps[lexicon_index].take(local_ids))

    def add_segments(self, segments: Segments) -> None:
        """Add `segments`, which may contain duplicates."""
        if len(segments.hashes):
            self._batches.append(segments)
        self._token_count += len(segments.token_ids)
        if self._token_count > 2 * self._capacity:
            self._compact_batches()

    def gather_sample(self) -> tuple[Segments, list[str]]:
        """Return the sample of all ranks on rank 0, and an empty one on the other ranks.

        Returns:
            The segments in ascending hash order, with IDs in order of first occurrence, and the
            word of each ID.
        """
        sample = self._compact_batches()
        if self._communicator.rank_count > 1:
            self._max_hash = min(self._communicator.allgather(self._max_hash))
            self._batches = [NO_SEGMENTS, *self._communicator.gather(sample)]
            sample = self._compact_batches()
        return sample, self._lexicon.fetch_words(renumber_tokens(sample.token_ids), self._pool)

    def _compact_batches(self) -> Segments:
        hashes, lengths, token_ids = map(np.concatenate, zip(*self._batches, strict=True))
        starts = compute_indptr(lengths)
        order = np.argsort(hashes)  # Equal hashes have equal tokens, so any of them can be kept.
        order = order[np.diff(hashes[order], prepend=-1) > 0]
        hashes, indptr = hashes[order], compute_indptr(lengths[order])
        count = np.count_nonzero((indptr[1:] <= self._capacity) & (hashes <= self._max_hash))
        if count < len(hashes):
            self._max_hash = min(self._max_hash, int(hashes[count]) - 1)
        sampled_ids = np.empty(indptr[count], np.int32)
        copy_rows(token_ids, starts[order[:count]].astype(np.uint32), indptr, sampled_ids)
        self._batches = [Segments(hashes[:count], lengths[order[:count]], sampled_ids)]
        self._token_count = len(sampled_ids)
        return self._batches[0]
