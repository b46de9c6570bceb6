"""Count a corpus's tokens on several threads and ranks, in one pass."""

from collections.abc import Callable, Sequence

import numpy as np

from cw2vec_fast._core.tokens import MAX_TOKEN_CHARACTERS, Lexicon
from cw2vec_fast.corpus.shards import BlockReader, CorpusShard
from cw2vec_fast.corpus.tags import are_tagged
from cw2vec_fast.corpus.text_blocks import Document, TextBlock, TokenType
from cw2vec_fast.corpus.unsegmented import SegmentationCheck
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.corpus.word_table import MergedLexicon, concatenate_tables
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import decode_chunks
from cw2vec_fast.runtime.arrays import BoolArray, Int32Array
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.threads import ThreadPool

# Each thread needs memory for a separate lexicon, so further threads need this much input each.
_BYTES_PER_THREAD = 16 << 20
_THREADS_FOR_ANY_SIZE = 8
# Makes every token position in a block smaller than those in the next block.
_POSITIONS_PER_BLOCK = 1 << 32
_MAX_POSITION = 2**63 - 1
_TAG_CHECK_WORD_COUNT = 200
# A word with one occurrence would use an embedding row and get almost no training.
_MIN_PRETRAINED_COUNT = 2

WordPredicate = Callable[[list[str]], BoolArray]


class TokenCounts:
    """Reads a corpus and counts its tokens. Construction and every method are collectives.

    Args:
        documents: The corpus.
        token_type: Words, characters or bigrams.
        thread_count: The maximum number of threads. Each thread has a separate lexicon.
        progress: Receives the progress and warnings.
        store_block: Called in corpus order with the lexicon index and the token IDs of each block
            that this rank reads.
        communicator: The ranks that divide the corpus.

    Attributes:
        token_count: The number of tokens in the corpus.
        line_end_count: The number of its line ends.
        overlong_count: The number of its tokens that were skipped as too long.
        thread_count: The number of threads that read this rank's shard.
        lexicon: The distinct tokens.
        vocabulary_indices: After `select_vocabulary`, the vocabulary index of each row of
            `lexicon.table`, or -1.

    Raises:
        Cw2vecError: A document is unreadable, or is not plain text.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        token_type: TokenType,
        thread_count: int,
        progress: Progress,
        store_block: Callable[[int, Int32Array], None] = lambda _lexicon_index, _token_ids: None,
        communicator: Communicator = SINGLE_PROCESS,
    ) -> None:
        self.token_count = self.line_end_count = self.overlong_count = 0
        self._progress, self._communicator = progress, communicator
        self._segmentation = SegmentationCheck(communicator)
        progress.start_phase("reading", unit="tokens")
        shard = CorpusShard(documents, token_type, communicator)
        max_threads = max(_THREADS_FOR_ANY_SIZE, shard.byte_count // _BYTES_PER_THREAD)
        self.thread_count = min(thread_count, max_threads)
        lexicons = [Lexicon() for _ in range(self.thread_count)]
        first_position = _MAX_POSITION // communicator.rank_count * communicator.rank

        def encode_block(task: tuple[int, BlockReader]) -> Callable[[], None]:
            """Encode a block on any thread. Return a callback that must run in block order."""
            block_index, read_block = task
            block, lexicon_index = read_block(), block_index % len(lexicons)
            position = first_position + block_index * _POSITIONS_PER_BLOCK
            encoded = lexicons[lexicon_index].encode_text(block.data, token_type, position)
            token_ids, new_bytes, overlong_count, line_count, lines, long_tokens = encoded
            # A line of one character makes no bigram.
            has_skipped_bytes = overlong_count or token_type == TokenType.BIGRAM
            _check_text(block, bytes(block.data) if has_skipped_bytes else new_bytes)
            line_end_count = int(np.count_nonzero(token_ids < 0))

            def collect_results() -> None:
                self._segmentation.add_block(block, line_count, lines, long_tokens)
                self.line_end_count += line_end_count
                self.token_count += len(token_ids) - line_end_count
                self.overlong_count += overlong_count - block.continues_token
                store_block(lexicon_index, token_ids)
                progress.update(self.token_count)

            return collect_results

        with ThreadPool(self.thread_count) as pool:
            tasks = enumerate(shard.iter_block_readers())
            for collect_results in pool.map_lazily(encode_block, tasks):
                collect_results()
            shard.check_split_files()
            self.lexicon = MergedLexicon(lexicons, pool, communicator)
        self.vocabulary_indices = np.full(len(self.lexicon.table.keys), -1, np.int32)
        totals = communicator.allgather(
            (self.token_count, self.line_end_count, self.overlong_count)
        )
        self.token_count, self.line_end_count, self.overlong_count = np.sum(totals, 0).tolist()

    def select_vocabulary(
        self,
        min_count: int,
        fixed_vocabulary: Vocabulary | None = None,
        is_pretrained: WordPredicate | None = None,
    ) -> tuple[Vocabulary, list[Int32Array]]:
        """Select the vocabulary.

        Args:
            min_count: The minimum count of a word, which is at least 1.
            fixed_vocabulary: A vocabulary to use instead of selecting by count.
            is_pretrained: Marks the words of a pretrained model, which need only two occurrences.

        Returns:
            The vocabulary and, for each lexicon, the vocabulary index of each token ID, or -1.

        Raises:
            Cw2vecError: The corpus is empty or unsegmented, or contains no vocabulary word.
        """
        with ThreadPool(self.thread_count) as pool:
            if (vocabulary := fixed_vocabulary) is None:
                self._check_skipped_text()
                vocabulary = self._select_by_count(min_count, is_pretrained, pool)
            else:
                self._match_vocabulary(vocabulary)
            index_maps = self.lexicon.scatter_values(self.vocabulary_indices, pool)
        if are_tagged(vocabulary.words[:_TAG_CHECK_WORD_COUNT]):
            self._progress.log_warning(
                "cw2vec: the tokens have tags, as in 的/u, which are kept as part of the words; "
                "to remove the tags, run the corpus through cw2vec prepare"
            )
        return vocabulary, index_maps

    def _check_skipped_text(self) -> None:
        """Report unsegmented text and overlong tokens. Only `--vocab` words have an index yet."""
        listed_keys = self.lexicon.table.keys[self.vocabulary_indices >= 0].view(np.int64)
        if warning := self._segmentation.evaluate_corpus(listed_keys):
            self._progress.log_warning(f"cw2vec: {warning}")
        if self.overlong_count:
            self._progress.log_warning(
                f"cw2vec: skipped {self.overlong_count:,} tokens longer than the limit of "
                f"{MAX_TOKEN_CHARACTERS} characters"
            )
        if not self.token_count:
            raise Cw2vecError("the corpus is empty")

    def _select_by_count(
        self, min_count: int, is_pretrained: WordPredicate | None, pool: ThreadPool
    ) -> Vocabulary:
        table, communicator = self.lexicon.table, self._communicator
        is_selected = table.counts >= min_count
        if is_pretrained is not None:
            rare_rows = np.flatnonzero(~is_selected & (table.counts >= _MIN_PRETRAINED_COUNT))
            is_selected[rare_rows] = is_pretrained(table.decode_words(rare_rows))
        rows = np.flatnonzero(is_selected)
        selected, rank_rows = concatenate_tables(
            communicator.allgather(table.select_rows(rows)), pool
        )
        if not len(selected.keys):
            max_count = max(communicator.allgather(table.counts.max(initial=0)))
            raise Cw2vecError(
                f"the vocabulary is empty: no token occurs {min_count} times; "
                f"lower --min-count to {max_count} or less"
            )
        order = np.lexsort((selected.first_positions, -selected.counts))
        indices = np.empty_like(order)
        indices[order] = np.arange(len(order))
        self.vocabulary_indices[rows] = indices[rank_rows[communicator.rank]]
        return Vocabulary(selected.decode_words(order), selected.counts[order])

    def _match_vocabulary(self, vocabulary: Vocabulary) -> None:
        index_by_word = {word: index for index, word in enumerate(vocabulary.words)}
        rows = np.flatnonzero(self.lexicon.table.counts)
        words = self.lexicon.table.decode_words(rows)
        self.vocabulary_indices[rows] = [index_by_word.get(word, -1) for word in words]
        self._check_skipped_text()
        found_counts = self._communicator.allgather(np.count_nonzero(self.vocabulary_indices >= 0))
        if not any(found_counts):
            raise Cw2vecError("no word of --vocab occurs in the corpus")
        if absent_count := len(vocabulary) - sum(found_counts):
            self._progress.log_warning(
                f"cw2vec: {absent_count:,} vocabulary words are not in the corpus"
            )

    def collect_rare_words(self) -> bytes:
        """Return the words that `select_vocabulary` excluded, as lines in an unspecified order."""
        table = self.lexicon.table
        rows = np.flatnonzero((table.counts > 0) & (self.vocabulary_indices < 0))
        return b"".join(self._communicator.allgather(table.pack_words(rows)))


def _check_text(block: TextBlock, unchecked: bytes) -> None:
    """Validate the bytes `unchecked`. On an error, decode all of `block` to report the offset."""
    if block.path is not None:
        try:
            list(decode_chunks([unchecked], block.path))
        except Cw2vecError:
            list(decode_chunks([bytes(block.data)], block.path, offset=block.offset))
            raise
