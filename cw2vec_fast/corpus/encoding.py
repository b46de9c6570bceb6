"""Store a corpus as token IDs in an anonymous temporary file, so that it is parsed only once."""

import os
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import IO, NamedTuple

import numpy as np

from cw2vec_fast._core.checksums import combine_crc32
from cw2vec_fast._core.tokens import remap_token_ids
from cw2vec_fast.corpus.counting import TokenCounts, WordPredicate
from cw2vec_fast.corpus.sampling import NO_SEGMENTS, Segments, SegmentSampler
from cw2vec_fast.corpus.text_blocks import Document, TokenType
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import describe_error
from cw2vec_fast.runtime.arrays import Int32Array
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.threads import ThreadPool


@dataclass(frozen=True)
class EncodedCorpus:
    """A corpus as token IDs.

    Attributes:
        vocabulary: The words that the IDs index.
        file: An int32 ID for each token. The first ID of a sentence is bitwise inverted.
        token_count: The number of IDs in `file`.
        input_token_count: The number of tokens read, including those outside the vocabulary.
        line_end_count: The number of line ends read.
        overlong_count: The number of tokens that were skipped as too long.
        checksum: The CRC-32 of the vocabulary and the IDs.
        shard: The positions of the tokens that this rank encoded. The rest of its `file` is a hole,
            until `distribute_tokens` fills it.
        rare_words: The UTF-8 of each word outside the vocabulary, followed by a line feed.
        sample: A sample of distinct text, including rare words. It is empty above rank 0.
        sample_words: The words that the IDs of `sample` index.
    """

    vocabulary: Vocabulary
    file: IO[bytes]
    token_count: int
    input_token_count: int
    line_end_count: int
    overlong_count: int
    checksum: int
    shard: range
    rare_words: bytes
    sample: Segments
    sample_words: list[str]

    def remove_sample(self) -> EncodedCorpus:
        """Return this corpus with an empty sample, which takes no memory."""
        return replace(self, sample=NO_SEGMENTS, sample_words=[])


def write_array(
    file: IO[bytes],
    array: Int32Array,
    description: str = "the encoded corpus",
    required_space: str = "4 bytes per token",
) -> None:
    """Write `array` to the temporary `file`.

    Raises:
        Cw2vecError: The write failed. The message includes `description` and `required_space`.
    """
    remaining = array.view(np.uint8).data
    try:
        while remaining:
            remaining = remaining[file.write(remaining) :]
    except OSError as error:
        raise Cw2vecError(
            f"cannot store {description} in {tempfile.gettempdir()}: {describe_error(error)}; "
            f"set TMPDIR to a directory with {required_space} free"
        ) from error


def read_array(array: Int32Array, file: IO[bytes], offset: int) -> Int32Array:
    """Fill and return `array` from byte `offset` of `file`, or raise `Cw2vecError`. Thread-safe."""
    if os.preadv(file.fileno(), [array.data], offset) != array.nbytes:
        raise Cw2vecError(
            f"a temporary file is truncated: expected {array.nbytes:,} bytes at offset {offset:,}"
        )
    return array


class BlockStore:
    """Stores the lexicon-specific token IDs of each block in the temporary `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.blocks: list[tuple[int, int, int]] = []

    def store_block(self, lexicon_index: int, token_ids: Int32Array) -> None:
        """Append `token_ids`, and add their `lexicon_index`, offset and length to `blocks`."""
        self.blocks.append((lexicon_index, self._file.tell(), len(token_ids)))
        write_array(self._file, token_ids)

    def load_block(self, block: tuple[int, int, int]) -> tuple[int, Int32Array]:
        """Return the lexicon index and the token IDs of `block`, an item of `blocks`."""
        lexicon_index, offset, length = block
        return lexicon_index, read_array(np.empty(length, np.int32), self._file, offset)


class _RangeSummary(NamedTuple):
    """Summarizes consecutive token IDs, independently of the IDs before them.

    Attributes:
        length: The number of IDs.
        first_id: The first ID, which must still be inverted if the preceding range ends a line.
        checksum: The CRC-32 of the other IDs.
        has_pairs: Whether one of the other IDs continues a line.
        ends_line: Whether a line end follows the last ID.
    """

    length: int = 0
    first_id: int = 0
    checksum: int = 0
    has_pairs: bool = False
    ends_line: bool = False

    def resolve_next_id(self, token_id: int) -> int:
        """Return the value to store for `token_id`, if it follows this range."""
        return min(token_id, ~token_id) if self.ends_line else token_id

    def append_range(self, other: _RangeSummary) -> _RangeSummary:
        """Return the summary of this range followed by `other`."""
        if not other.length:
            return self._replace(ends_line=self.ends_line or other.ends_line)
        next_id = self.resolve_next_id(other.first_id)
        if not self.length:
            return other._replace(first_id=next_id)
        checksum = zlib.crc32(np.int32(next_id).tobytes(), self.checksum)
        return _RangeSummary(
            self.length + other.length,
            self.first_id,
            combine_crc32(checksum, other.checksum, 4 * (other.length - 1)),
            self.has_pairs or next_id >= 0 or other.has_pairs,
            other.ends_line,
        )


def encode_corpus(
    documents: Sequence[Document],
    file: IO[bytes],
    token_type: TokenType,
    min_count: int,
    fixed_vocabulary: Vocabulary | None,
    thread_count: int,
    progress: Progress,
    is_pretrained: WordPredicate | None = None,
    with_sample: bool = True,
    communicator: Communicator = SINGLE_PROCESS,
) -> EncodedCorpus:
    """Read a corpus once, select its vocabulary, and write its token IDs.

    Args:
        documents: The corpus.
        file: An empty, unbuffered temporary file, which receives the IDs.
        token_type: Words, characters or bigrams.
        min_count: The minimum count of a vocabulary word.
        fixed_vocabulary: A vocabulary to use instead of selecting by count.
        thread_count: The maximum number of threads.
        progress: Receives the progress and warnings.
        is_pretrained: Marks the words of a pretrained model, which need only two occurrences.
        with_sample: Whether to collect a sample of distinct text.
        communicator: The ranks that divide the files. Each rank reads token lists completely.

    Returns:
        The encoded corpus. It does not depend on the number of threads or ranks.

    Raises:
        Cw2vecError: The corpus is unreadable or unsegmented, or contains no training pair.
    """
    if documents[0].path is None:
        communicator = SINGLE_PROCESS
    with ExitStack() as stack:
        # Rank 0 can renumber in place, as a block never grows. A later shard has a higher offset.
        block_store = BlockStore(
            stack.enter_context(tempfile.TemporaryFile(buffering=0)) if communicator.rank else file
        )
        counts = TokenCounts(
            documents, token_type, thread_count, progress, block_store.store_block, communicator
        )
        vocabulary, index_maps = counts.select_vocabulary(
            min_count, fixed_vocabulary, is_pretrained
        )
        shard_lengths = counts.lexicon.count_shard_tokens(counts.vocabulary_indices)
        bounds = list(accumulate(shard_lengths, initial=0))
        pool = stack.enter_context(ThreadPool(counts.thread_count))
        sampler = SegmentSampler(counts.lexicon, pool, communicator) if with_sample else None
        shard = range(*bounds[communicator.rank :][:2])
        file.seek(4 * shard.start)
        samples_rare_words = fixed_vocabulary is None
        summary = _renumber_blocks(block_store, index_maps, file, sampler, samples_rare_words, pool)
        sample = sampler.gather_sample() if sampler else (NO_SEGMENTS, [])
    checksum = _join_shards(summary, vocabulary, file, communicator)
    file.truncate(4 * shard.stop)  # Removes the rest of the stored blocks.
    file.truncate(4 * bounds[-1])
    totals = counts.token_count, counts.line_end_count, counts.overlong_count
    return EncodedCorpus(
        vocabulary, file, bounds[-1], *totals, checksum, shard, counts.collect_rare_words(), *sample
    )


def _renumber_blocks(
    block_store: BlockStore,
    index_maps: list[Int32Array],
    file: IO[bytes],
    sampler: SegmentSampler | None,
    samples_rare_words: bool,
    pool: ThreadPool,
) -> _RangeSummary:
    """Write the vocabulary indices of the stored blocks to `file`, and pass them to `sampler`."""

    def renumber_block(block: tuple[int, int, int]) -> tuple[Int32Array, _RangeSummary, Segments]:
        lexicon_index, token_ids = block_store.load_block(block)
        index_map, segments = index_maps[lexicon_index], NO_SEGMENTS
        if sampler and len(index_map):
            sampled_ids = token_ids
            if not samples_rare_words:
                sampled_ids = token_ids[(token_ids < 0) | (index_map[token_ids] >= 0)]
            segments = sampler.select_candidates(lexicon_index, sampled_ids)
        length, ends_line = remap_token_ids(token_ids, index_map)
        first_id, other_ids = int(token_ids[0]) if length else 0, token_ids[:length][1:]
        checksum, has_pairs = zlib.crc32(other_ids.data), bool(other_ids.max(initial=-1) >= 0)
        summary = _RangeSummary(length, first_id, checksum, has_pairs, ends_line)
        return token_ids[:length], summary, segments

    shard = _RangeSummary()
    for token_ids, summary, segments in pool.map_lazily(renumber_block, block_store.blocks):
        if sampler:
            sampler.add_segments(segments)
        token_ids[:1] = shard.resolve_next_id(summary.first_id)
        write_array(file, token_ids)
        shard = shard.append_range(summary)
    return shard


def _join_shards(
    shard: _RangeSummary, vocabulary: Vocabulary, file: IO[bytes], communicator: Communicator
) -> int:
    """Resolve the first ID of this rank's `shard` in `file`, and return the corpus's checksum."""
    checksum = zlib.crc32(vocabulary.counts.data, zlib.crc32("\n".join(vocabulary.words).encode()))
    # The vocabulary precedes the IDs in the checksum, so it is treated as a range of length 1.
    total = _RangeSummary(length=1, checksum=checksum, ends_line=True)
    for rank, other in enumerate(communicator.allgather(shard)):
        if rank == communicator.rank and shard.length:
            file.seek(4 * (total.length - 1))
            write_array(file, np.array([total.resolve_next_id(shard.first_id)], np.int32))
        total = total.append_range(other)
    if not total.has_pairs:
        raise Cw2vecError("nothing to learn from: no line contains two vocabulary words")
    return total.checksum
