"""Divide the documents of a corpus among the ranks, and a rank's shard into blocks.

A plain UTF-8 file is split at the first line end in each range of `RANGE_BYTES`, so any thread of
any rank can read a block of it. Any other document is a stream, which one rank reads sequentially.
The blocks do not depend on the number of ranks or threads.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from threading import Lock

from cw2vec_fast.corpus.text_blocks import Document, TextBlock, TokenType, split_blocks
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import PathLike, get_display_name, is_compressed, read_range
from cw2vec_fast.io.mojibake import MojibakeCounter
from cw2vec_fast.runtime.communicator import Communicator

RANGE_BYTES = 1 << 20
# Most ranges have a line end within this many bytes.
_PROBE_BYTES = 1 << 12
# A CR in the last byte may be the start of a CRLF.
_LINE_END = re.compile(b"\n|\r(?=[^\n])")

BlockReader = Callable[[], TextBlock]


class CorpusShard:
    """The contiguous part of a corpus that this rank reads. Construction is a collective.

    Args:
        documents: The whole corpus.
        token_type: Words, characters or bigrams.
        communicator: The ranks. Each gets an equal number of the bytes that the files occupy.

    Attributes:
        byte_count: That number of bytes.

    Raises:
        Cw2vecError: The ranks have different files.
    """

    def __init__(
        self, documents: Sequence[Document], token_type: TokenType, communicator: Communicator
    ) -> None:
        self._documents, self._token_type, self._communicator = documents, token_type, communicator
        if communicator.rank_count > 1:
            _require_equal_files(documents, communicator)
        total_bytes = sum(document.size for document in documents)
        self.byte_count = total_bytes // communicator.rank_count + 1
        self._mojibake_counters: dict[int, MojibakeCounter] = defaultdict(MojibakeCounter)
        self._lock = Lock()

    def iter_block_readers(self) -> Iterator[BlockReader]:
        """Yield, in corpus order, a thread-safe function that returns each block.

        Raises:
            Cw2vecError: A document is unreadable, or is not plain text.
        """
        offsets = accumulate((document.size for document in self._documents), initial=0)
        for index, (document, offset) in enumerate(zip(self._documents, offsets, strict=False)):
            start = self._communicator.rank * self.byte_count - offset
            stop = start + self.byte_count
            if stop <= 0 or start > document.size:
                continue
            path, size = document.path, document.size
            if path and document.is_utf8 and size > RANGE_BYTES and not is_compressed(path):
                next(document.chunks)  # Checks the format.
                yield from self._split_file(index, path, max(start, 0), min(stop, size))
            elif start <= size // 2 < stop:
                yield from map(_wrap_block, split_blocks(path, document.chunks, self._token_type))

    def check_split_files(self) -> None:
        """Raise `Cw2vecError` if a split file is mojibake. A collective, after all reading."""
        totals: dict[int, MojibakeCounter] = defaultdict(MojibakeCounter)
        for counters in self._communicator.allgather(self._mojibake_counters):
            for index, counter in counters.items():
                totals[index].add_counts(counter)
        for index, counter in sorted(totals.items()):
            counter.check_text(str(self._documents[index].path), is_final=True)

    def _split_file(
        self, index: int, path: PathLike, start: int, stop: int
    ) -> Iterator[BlockReader]:
        """Yield the blocks of document `index` whose ranges start in the bytes [start, stop)."""
        size = self._documents[index].size
        range_starts = range(-(-start // RANGE_BYTES) * RANGE_BYTES, size, RANGE_BYTES)
        block_start = None
        for range_start in range_starts:
            if range_start >= stop and block_start is None:
                return
            if (boundary := self._find_boundary(path, range_start, size)) is not None:
                if block_start is not None:
                    yield from self._split_span(index, path, block_start, boundary)
                if range_start >= stop:
                    return
                block_start = boundary
        if block_start is not None:
            yield from self._split_span(index, path, block_start, size)

    def _find_boundary(self, path: PathLike, range_start: int, size: int) -> int | None:
        """Return the offset of the block that starts in the range at `range_start`, if any."""
        if not range_start:
            return 0
        for length in sorted((min(_PROBE_BYTES, RANGE_BYTES), RANGE_BYTES)):
            data = read_range(path, range_start, min(range_start + length, size - 1))
            if line_end := _LINE_END.search(data):
                return range_start + line_end.end()
        # A bigram may span a space.
        if self._token_type != TokenType.BIGRAM and (space := data.find(b" ")) >= 0:
            return range_start + space + 1
        return None

    def _split_span(
        self, index: int, path: PathLike, start: int, stop: int
    ) -> Iterator[BlockReader]:
        """Yield the bytes between two boundaries as one block, or as a stream if they are many."""
        is_last = stop == self._documents[index].size

        def read_chunk(chunk_start: int, length: int) -> bytes:
            data = read_range(path, chunk_start, min(chunk_start + length, stop))
            counter = MojibakeCounter()
            counter.add_utf8(data)
            with self._lock:
                self._mojibake_counters[index].add_counts(counter)
                self._mojibake_counters[index].check_text(get_display_name(path), is_final=False)
            return data

        def read_block() -> TextBlock:
            data = read_chunk(start, stop - start)
            if is_last and not data.endswith((b"\n", b"\r")):
                data += b"\n"
            return TextBlock(path, memoryview(data), start, False, is_last)

        if stop - start <= 2 * RANGE_BYTES:
            yield read_block
        else:
            chunks = map(partial(read_chunk, length=RANGE_BYTES), range(start, stop, RANGE_BYTES))
            yield from map(
                _wrap_block, split_blocks(path, chunks, self._token_type, start, is_last)
            )


def _wrap_block(block: TextBlock) -> BlockReader:
    return lambda: block


def _require_equal_files(documents: Sequence[Document], communicator: Communicator) -> None:
    """Compare the sizes of the files, and the start of the largest. Their paths may differ."""
    path, _, size, _ = max(documents, key=lambda document: document.size)
    checksum = path and zlib.crc32(read_range(path, 0, min(size, _PROBE_BYTES)))
    fingerprint = checksum, [document.size for document in documents]
    if any(other != fingerprint for other in communicator.allgather(fingerprint)):
        raise Cw2vecError("the ranks do not all have the same corpus")
