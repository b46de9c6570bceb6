"""Vectorized 64-bit polynomial hashes of words. Model files depend on their values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.embeddings.oov.variants import Codes
from cw2vec_fast.runtime.arrays import IndexArray
from cw2vec_fast.subwords.scripts import concatenate_code_points
from cw2vec_fast.subwords.sparse import compute_indptr

Hashes = NDArray[np.uint64]

# 2^64 divided by the golden ratio.
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


class HashedWords(NamedTuple):
    """The result of `hash_words`.

    `hashes` and `lengths` have one entry per word, and the other arrays one per character.
    """

    hashes: Hashes
    lengths: IndexArray
    codes: Codes
    word_indices: IndexArray
    powers: Hashes


def hash_words(words: list[str]) -> HashedWords:
    """Hash each of `words` as the sum of (code point + 1) * base ** position, from position 1."""
    return hash_code_points(*concatenate_code_points(words))


def hash_code_points(codes: Codes, lengths: IndexArray) -> HashedWords:
    """Apply `hash_words` to the words of `codes`, whose `lengths` are specified."""
    word_indices, indptr = np.repeat(np.arange(len(lengths)), lengths), compute_indptr(lengths)
    positions = np.arange(len(codes)) - indptr.take(word_indices)
    powers = np.full(lengths.max(initial=0), _HASH_BASE).cumprod(dtype=np.uint64).take(positions)
    sums: Any = np.cumulative_sum((codes + np.uint64(1)) * powers, include_initial=True)
    hashes = np.diff(sums.take(indptr))
    return HashedWords(hashes, lengths, codes, word_indices, powers)
