"""The tiles of the co-occurrence matrix. Those that exceed memory spill to a temporary file."""

import tempfile
from collections.abc import Iterator
from threading import Event

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.cooccurrence import (
    COUNT_DTYPE,
    PAIR_DTYPE,
    accumulate_windows,
    copy_windows,
    partition_pairs,
)
from cw2vec_fast.corpus.encoding import EncodedCorpus, read_array, write_array
from cw2vec_fast.runtime.arrays import Int32Array, Int64Array
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.glove.plan import WINDOW_BUFFER_BYTES, GlovePlan
from cw2vec_fast.training.run_context import RunContext

PairArray = NDArray[np.void]

TOKENS_PER_READ = 1 << 16
_SENTENCE_START = -1


class TileStore:
    """Counts the co-occurrences in a corpus, and stores them by tile.

    Args:
        plan: The partition into tiles.
        corpus: The corpus to count.
        thread_count: The number of word blocks to count concurrently.
        capacity_bytes: The maximum size of the pairs that stay in memory.
        context: The progress log, and the owner of the temporary file.

    Attributes:
        pair_count: The number of distinct pairs.
        spilled_pair_count: How many of them are in the temporary file.

    Raises:
        Cw2vecError: The temporary file cannot be written.
    """

    def __init__(
        self,
        plan: GlovePlan,
        corpus: EncodedCorpus,
        thread_count: int,
        capacity_bytes: int,
        context: RunContext,
    ) -> None:
        self._plan, self._corpus, self._canceled = plan, corpus, Event()
        self._file = context.stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        # For each word block: the CSR offsets of its tiles, and its pairs or their file offset.
        self._blocks: list[tuple[Int64Array, PairArray | int]] = []
        self.pair_count = self.spilled_pair_count = 0
        block_count = plan.word_block_count
        context.progress.start_phase("counting pairs", corpus.token_count, "tokens")
        with ThreadPool(thread_count) as pool:
            try:
                for indptr, pairs in pool.map_lazily(self._count_block, range(block_count)):
                    self.pair_count += len(pairs)
                    fits_in_memory = self.pair_count * PAIR_DTYPE.itemsize <= capacity_bytes
                    self._blocks.append(
                        (indptr, pairs if fits_in_memory else self._spill_pairs(pairs))
                    )
                    context.progress.update(corpus.token_count * len(self._blocks) // block_count)
            finally:
                self._canceled.set()

    def read_tile(self, word_block: int, context_block: int) -> PairArray:
        """Return the pairs of `word_block` and `context_block`."""
        indptr, pairs_or_offset = self._blocks[word_block]
        start, stop = indptr[context_block : context_block + 2].tolist()
        if not isinstance(pairs_or_offset, int):
            return pairs_or_offset[start:stop]
        tile = np.empty(stop - start, PAIR_DTYPE)
        read_array(tile.view(np.int32), self._file, pairs_or_offset + start * PAIR_DTYPE.itemsize)
        return tile

    def close(self) -> None:
        """Release the memory and the disk space, which the output files may need."""
        self._blocks.clear()
        self._file.close()

    def _spill_pairs(self, pairs: PairArray) -> int:
        """Append `pairs` to the temporary file, and return their byte offset."""
        offset = self.spilled_pair_count * PAIR_DTYPE.itemsize
        write_array(self._file, pairs.view(np.int32), "the co-occurrences", "8 bytes per pair")
        self.spilled_pair_count += len(pairs)
        return offset

    def _count_block(self, block: int) -> tuple[Int64Array, PairArray]:
        """Return the CSR offsets of the tiles of the word block `block`, and their pairs."""
        plan, vocab_size = self._plan, len(self._corpus.vocabulary)
        block_count, width = plan.word_block_count, 2 * plan.settings.window
        row_count = len(range(block, vocab_size, block_count))
        indptr, counts = np.zeros(row_count + 1, np.int64), np.empty(0, COUNT_DTYPE)
        token_ranges = self._iter_token_ranges()
        tokens = next(token_ranges, None)
        while tokens is not None:
            # Each flush of the buffer copies `counts`, so the buffer grows with `counts`.
            capacity = max(WINDOW_BUFFER_BYTES, counts.nbytes) // (4 * (width + 4))
            capacity = min(capacity, self._corpus.token_count) + len(tokens)
            rows, windows = np.empty(capacity, np.int32), np.empty((capacity, width), np.int32)
            size = 0
            while tokens is not None and size + len(tokens) <= capacity:
                size += copy_windows(
                    tokens, block, block_count, vocab_size, rows[size:], windows[size:]
                )
                tokens = next(token_ranges, None)
            indptr, counts = accumulate_windows(
                indptr, counts, rows[:size], windows[:size], vocab_size
            )
            del rows, windows
        order = np.random.default_rng([plan.settings.seed, block, 1]).permutation(row_count)
        return partition_pairs(indptr, counts, order, plan.context_block_count)

    def _iter_token_ranges(self) -> Iterator[Int32Array]:
        """Yield consecutive ranges of the corpus, each extended by `window` tokens at both ends."""
        token_count, radius = self._corpus.token_count, self._plan.settings.window
        for start in range(-radius, token_count - radius, TOKENS_PER_READ):
            if self._canceled.is_set():
                return
            stop = min(start + TOKENS_PER_READ + 2 * radius, token_count + radius)
            tokens = np.full(stop - start, _SENTENCE_START, np.int32)
            first = max(0, start)
            read_array(tokens[first - start : token_count - start], self._corpus.file, 4 * first)
            yield tokens
