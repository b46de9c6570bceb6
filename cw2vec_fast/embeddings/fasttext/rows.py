"""Compute fastText vectors, which average a word's n-gram buckets and its row, if it has one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast._core.fasttext import hash_ngrams
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray, Int64Array
from cw2vec_fast.runtime.matrices import LazyMatrix, Matrix
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import CsrPattern, compute_indptr

# The only word for which fastText computes no n-grams.
SENTENCE_END = b"</s>"


class EncodedWords(NamedTuple):
    """Words as bytes. Word `i` has `lengths[i]` bytes, and starts at `offsets[i]` in `text`."""

    text: bytes
    offsets: Int64Array
    lengths: Int64Array

    @classmethod
    def encode(cls, words: Sequence[str], encoding: str = "utf-8") -> EncodedWords:
        """Encode `words` in `encoding`, each terminated by NUL."""
        encoded = [word.encode(encoding, "replace") for word in words]
        lengths = np.fromiter(map(len, encoded), np.int64, len(words))
        return cls(b"\0".join([*encoded, b""]), compute_indptr(lengths + 1)[:-1], lengths)

    def select_words(self, selection: slice | IndexArray) -> EncodedWords:
        """Return the words at `selection`, without copying the text."""
        return EncodedWords(self.text, self.offsets[selection], self.lengths[selection])

    def find_sentence_ends(self) -> IndexArray:
        """Return the indices of the words that equal `SENTENCE_END`."""
        (indices,) = np.nonzero(self.lengths == len(SENTENCE_END))
        characters = np.frombuffer(self.text, np.uint8)
        for offset, code in enumerate(SENTENCE_END):
            indices = indices[characters[self.offsets[indices] + offset] == code]
        return indices


class NgramHasher(NamedTuple):
    """Hashes n-grams of `min_n` to `max_n` characters into `bucket_count` buckets."""

    min_n: int
    max_n: int
    bucket_count: int

    def compute_buckets(self, words: EncodedWords) -> CsrPattern:
        """Return the bucket indices of each of `words`."""
        lengths = words.lengths.copy()
        # `hash_ngrams` adds 2 for the markers < and >, so a length of -2 gives no n-grams.
        lengths[words.find_sentence_ends()] = -2
        max_n = self.max_n if self.bucket_count else 0
        arguments = (words.text, words.offsets, lengths, self.min_n, max_n, self.bucket_count)
        indptr = np.empty(len(lengths) + 1, np.int64)
        hash_ngrams(*arguments, indptr, None)
        indices = np.empty(indptr[-1], np.int32)
        hash_ngrams(*arguments, indptr, indices)
        return CsrPattern(indptr, indices)


def compute_mean_weights(buckets_by_word: CsrPattern, extra_count: int = 0) -> Float32Array:
    """Return 1 / (bucket count + `extra_count`) for each row of `buckets_by_word`."""
    weights: Float32Array = np.reciprocal(
        (np.diff(buckets_by_word.indptr) + extra_count).clip(1).astype(np.float32)
    )
    return weights


def add_rows(
    target: Float32Array, pattern: CsrPattern, scales: Float32Array, source: Matrix
) -> Float32Array:
    """Add `scales[:, None] * (pattern @ source)` to `target`, and return `target`."""
    if isinstance(source, LazyMatrix):
        source, indices = source.gather_unique_rows(pattern.indices)
        pattern = CsrPattern(pattern.indptr, indices)
    load_kernel().multiply_csr_dense(target, None, *pattern, None, scales, source)
    return target


@dataclass(frozen=True)
class FastTextMatrix(LazyMatrix):
    """The vectors of the vocabulary, computed on demand from word rows and bucket rows."""

    words: EncodedWords
    hasher: NgramHasher
    word_rows: Matrix
    bucket_rows: Matrix

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore the fields in `state` by position, because their names differ in 0.2.0."""
        vars(self).update(zip(self.__match_args__, state.values(), strict=True))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.word_rows.shape

    def __getitem__(self, selection: slice | IndexArray) -> Float32Array:
        buckets_by_word = self.hasher.compute_buckets(self.words.select_words(selection))
        weights = compute_mean_weights(buckets_by_word, extra_count=1)
        return add_rows(
            self.word_rows[selection] * weights[:, None], buckets_by_word, weights, self.bucket_rows
        )

    def __array__(self, *_: Any, **__: Any) -> Float32Array:
        matrix = np.empty(self.shape, np.float32)
        with ThreadPool(count_usable_cpus()) as pool:
            pool.map_row_slices(
                lambda row_slice: np.copyto(matrix[row_slice], self[row_slice]), len(matrix)
            )
        return matrix

    def compose_words(self, words: EncodedWords) -> Float32Array:
        """Return the mean of the bucket rows of each of `words`."""
        buckets_by_word = self.hasher.compute_buckets(words)
        weights = compute_mean_weights(buckets_by_word)
        vectors = np.zeros((len(weights), self.shape[1]), np.float32)
        return add_rows(vectors, buckets_by_word, weights, self.bucket_rows)


# The class names that pickles of release 0.2.0 store.
Spelled, Hashing, Rows = EncodedWords, NgramHasher, FastTextMatrix
