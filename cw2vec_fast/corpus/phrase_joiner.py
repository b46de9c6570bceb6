"""Score adjacent word pairs, and join the collocations (Mikolov et al. 2013).

In N tokens, a and b are joined if (n(a b) - min_count) N / (n(a) n(b)) is above the threshold.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.phrases import PADDING, KeyCounter, compute_pair_keys, write_joined
from cw2vec_fast.corpus.counting import TokenCounts
from cw2vec_fast.corpus.encoding import BlockStore
from cw2vec_fast.corpus.frequent_terms import select_frequent_terms
from cw2vec_fast.corpus.text_blocks import Document, TokenType
from cw2vec_fast.io.display import escape_for_terminal
from cw2vec_fast.runtime.arrays import BoolArray, Int32Array, Int64Array
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.resources import get_memory_limit, get_resident_memory
from cw2vec_fast.runtime.threads import ThreadPool

Keys = NDArray[np.uint64]

LINE_END = -1
# The peak memory of a growing counter per token, if all pairs are distinct.
_BYTES_PER_PAIR = 72
# Measured on news text: tokens per distinct pair. Preallocation avoids resizing the counter.
_TOKENS_PER_PAIR = 3
# Han characters and kana, which are written without spaces.
_UNSPACED = re.compile("[々〇ぁ-ヿ\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class EncodedText:
    """A corpus as token IDs, including rare words and empty lines. Iteration yields its blocks."""

    def __init__(
        self, documents: list[Document], file: IO[bytes], thread_count: int, progress: Progress
    ) -> None:
        self._block_store = BlockStore(file)
        token_counts = TokenCounts(
            documents, TokenType.WORD, thread_count, progress, self._block_store.store_block
        )
        vocabulary, vocabulary_indices = token_counts.select_vocabulary(1)
        self.words, self.counts = vocabulary.words, vocabulary.counts
        self.token_count = token_counts.token_count
        self._vocabulary_indices = [
            np.append(indices, np.int32(LINE_END)) for indices in vocabulary_indices
        ]
        word_bytes = "\n".join([*self.words, " " * PADDING]).encode()
        self.word_bytes = np.frombuffer(word_bytes, np.uint8)
        self.word_offsets = np.append(0, np.flatnonzero(self.word_bytes == ord("\n")) + 1)

    def __iter__(self) -> Iterator[Int32Array]:
        for block in self._block_store.blocks:
            lexicon_index, token_ids = self._block_store.load_block(block)
            yield self._vocabulary_indices[lexicon_index].take(token_ids)


def _iter_overlapping_blocks(blocks: Iterable[Int32Array]) -> Iterator[Int32Array]:
    """Prepend the previous block's last token to each of `blocks`, so that no pair is split."""
    token_ids = np.array([LINE_END], np.int32)
    for block in blocks:
        token_ids = np.concatenate([token_ids[-1:], block])
        yield token_ids


class PhraseJoiner:
    """Joins the pairs of `text` that score above `threshold`, except across lines or punctuation.

    `min_count` is the minimum count of a word or pair, and the discount in the score.
    """

    indents_lines = False

    def __init__(self, text: EncodedText, min_count: int, threshold: float) -> None:
        self.text, self._min_count, self._threshold = text, min_count, np.float32(threshold)
        self._columns = self._compute_key_columns()
        self._word_keys = np.ascontiguousarray(self._columns[:, 0])
        self._frequent_counts = KeyCounter()
        self._phrase_keys = KeyCounter()
        # Whether each word starts (column 0) and ends (column 1) in a script without spaces.
        self._is_unspaced = np.zeros((len(text.words), 2), np.bool_)

    def _compute_key_columns(self) -> Keys:
        """Return the key columns: a word's key is its ID plus 1, and a pair's concatenates two."""
        word_keys = np.arange(1, len(self.text.words) + 1, dtype=np.uint64)
        return np.stack([word_keys, np.full_like(word_keys, 1 << 32), word_keys], axis=1)

    def _iter_counted_blocks(self) -> Iterable[Int32Array]:
        return self.text

    def count_pairs(self, pool: ThreadPool) -> None:
        """Count the pairs on `pool`. Each task scans the text for one partition of the keys."""
        free_bytes = max(get_memory_limit() - get_resident_memory(), 1 << 26)
        pass_count = -(-_BYTES_PER_PAIR * self.text.token_count // free_bytes)
        partition_count = pool.thread_count * pass_count

        def count_partition(partition: int) -> tuple[Keys, Int64Array]:
            counter = KeyCounter(self.text.token_count // (_TOKENS_PER_PAIR * partition_count))
            word_indices = _select_partition(self._word_keys, partition, partition_count)
            counter.add_keys(self._word_keys[word_indices], self.text.counts[word_indices])
            for token_ids in _iter_overlapping_blocks(self._iter_counted_blocks()):
                keys = compute_pair_keys(token_ids, self._columns)
                counter.add_keys(keys[_select_partition(keys, partition, partition_count)])
            return counter.select_frequent(self._min_count)

        for keys, counts in pool.map_tasks(count_partition, range(partition_count)):
            self._frequent_counts.add_keys(keys, counts)

    def _exceeds_threshold(
        self, pair_counts: Int64Array, first_counts: Int64Array, second_counts: Int64Array
    ) -> BoolArray:
        """Compare each pair's score, in the precision and operation order of word2phrase.c."""
        scores = pair_counts.astype(np.float32) - np.float32(self._min_count)
        scores = scores / first_counts.astype(np.float32) / second_counts.astype(np.float32)
        is_above: BoolArray = scores * np.float32(self.text.token_count) > self._threshold
        return is_above

    def select_phrases(self, frequent_terms: bool) -> None:
        """Select the counted pairs to join, including the frequent terms if `frequent_terms`."""
        words, word_counts = self.text.words, self.text.counts
        keys, counts = self._frequent_counts.select_frequent(self._min_count + 1)
        token_ids = np.stack(np.divmod(keys.astype(np.int64), 1 << 32)) - 1
        indices = np.flatnonzero(token_ids[0] >= 0)  # The other keys are those of words.
        can_join = np.zeros(len(words), np.bool_)
        can_join[token_ids[:, indices]] = True
        can_join[can_join] = [
            bool(_LETTER_OR_DIGIT.search(words[token_id]))
            for token_id in np.flatnonzero(can_join).tolist()
        ]
        indices = indices[can_join[token_ids[:, indices]].all(axis=0)]
        keys, counts, (first_ids, second_ids) = (
            keys[indices],
            counts[indices],
            token_ids[:, indices],
        )
        is_phrase = self._exceeds_threshold(counts, word_counts[first_ids], word_counts[second_ids])
        if frequent_terms:
            is_phrase |= select_frequent_terms(
                first_ids, second_ids, counts - self._min_count, word_counts, self.text.token_count
            )
        self._phrase_keys.add_keys(keys[is_phrase])
        for edge, edge_ids in ((-1, first_ids[is_phrase]), (0, second_ids[is_phrase])):
            unique_ids = np.unique(edge_ids)
            self._is_unspaced[unique_ids, edge] = [
                bool(_UNSPACED.match(words[token_id][edge])) for token_id in unique_ids.tolist()
            ]

    def _find_phrases(self, token_ids: Int32Array) -> BoolArray:
        """Return whether each adjacent pair in `token_ids` is a phrase."""
        return self._phrase_keys.get_counts(compute_pair_keys(token_ids, self._columns)) > 0

    def write_text(self, stream: IO[bytes], pool: ThreadPool, progress: Progress) -> dict[str, int]:
        """Write the joined text to `stream`. Return the phrase counts, in descending order."""
        text, is_unspaced, phrase_counter, completed = self.text, self._is_unspaced, KeyCounter(), 0

        def mark_pairs(token_ids: Int32Array) -> tuple[Int32Array, BoolArray]:
            return token_ids, np.append(False, self._find_phrases(token_ids))

        was_joined = False
        for token_ids, is_joined in pool.map_lazily(mark_pairs, _iter_overlapping_blocks(text)):
            is_joined[0] = was_joined
            data = write_joined(
                token_ids,
                is_joined,
                text.word_bytes,
                text.word_offsets,
                is_unspaced,
                self.indents_lines,
            )
            if stream.isatty():
                lines = data.tobytes().decode().split("\n")
                stream.write("\n".join(map(escape_for_terminal, lines)).encode())
            else:
                stream.write(data.data)
            was_joined, positions = is_joined[-1], np.flatnonzero(is_joined[1:])
            first_ids, second_ids = token_ids[positions].astype(np.int64), token_ids[positions + 1]
            phrase_counter.add_keys(((first_ids + 1) << 32 | second_ids).view(np.uint64))
            progress.update(completed := completed + int(np.count_nonzero(token_ids[1:] >= 0)))
        return self._format_phrases(phrase_counter, is_unspaced)

    def _format_phrases(self, phrase_counter: KeyCounter, is_unspaced: BoolArray) -> dict[str, int]:
        words, phrases = self.text.words, Counter[str]()
        keys, counts = phrase_counter.select_frequent(1)
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            first, second = (key >> 32) - 1, key & 0xFFFFFFFF
            separator = "" if is_unspaced[first, 1] and is_unspaced[second, 0] else "_"
            phrases[words[first] + separator + words[second]] += count
        return dict(sorted(phrases.items(), key=lambda item: (-item[1], item[0])))


def _select_partition(keys: Keys, partition: int, partition_count: int) -> NDArray[np.intp]:
    hashes = (keys * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(32)
    return np.flatnonzero((hashes * np.uint64(partition_count)) >> np.uint64(32) == partition)
