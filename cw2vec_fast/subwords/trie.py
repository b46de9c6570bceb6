"""A trie of the n-grams of many words, with an inverted index from n-grams to words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.ngrams import NODE, SYMBOL_BITS, NgramSorter
from cw2vec_fast.runtime.arrays import BoolArray, Int32Array, Int64Array
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import RaggedRows, compute_indptr

Keys = NDArray[np.uint64]
_OUTPUT_FIELDS = ("key", "posting_start", "word_count", "signature")
_SHIFT, _SYMBOL_MASK = np.uint64(SYMBOL_BITS), np.uint64((1 << SYMBOL_BITS) - 1)


class Ngrams(NamedTuple):
    """Trie nodes in order of n-gram length.

    Attributes:
        keys: Each node's parent and last symbol.
        level_offsets: The index of the first node of each length.
        inverted_index: The words that contain each n-gram; empty for a node that is only a prefix.
        signatures: A hash of each row of `inverted_index`.
    """

    keys: Keys
    level_offsets: Int64Array
    inverted_index: RaggedRows
    signatures: NDArray[np.uint32]


@dataclass
class Trie:
    """Each node's key and row, as docs/formats.md defines them."""

    keys: Keys
    rows: Int32Array

    @cached_property
    def _sort_order(self) -> Int64Array:
        return np.argsort(self.keys, kind="stable")  # Fast, because the keys are nearly sorted.

    def get_ngram_lengths(self) -> Int64Array:
        """Return the number of symbols in each node's n-gram."""
        lengths = np.ones(len(self.keys), np.int64)
        parents = np.append(self.keys >> _SHIFT, np.uint64(0))
        # Nodes are sorted by length, so a level starts at the first child of the previous level.
        start = 0
        while (next_start := int((parents > start).argmax())) > start:
            lengths[(start := next_start) :] += 1
        return lengths

    def select_nodes(self, is_selected: BoolArray) -> Trie:
        """Return a trie of the nodes that `is_selected` marks. It must mark their parents too."""
        new_ids = np.append(np.uint64(0), is_selected.cumsum(dtype=np.uint64))
        keys = self.keys[is_selected]
        parents = new_ids.take((keys >> _SHIFT).astype(np.int64), mode="clip")
        return Trie(parents << _SHIFT | keys & _SYMBOL_MASK, self.rows[is_selected])

    def find_nodes(self, ngrams: Ngrams) -> Int64Array:
        """Return the index in this trie of each node of `ngrams`, or -1 if it is absent."""
        order = self._sort_order
        # Node IDs start at 1, so that 0 is the root. An absent parent is also 0; see `is_known`.
        nodes = np.zeros(len(ngrams.keys) + 1, np.uint64)
        for start, stop in pairwise(ngrams.level_offsets if len(order) else []):
            keys = ngrams.keys[start:stop]
            parents = nodes[(keys >> _SHIFT).astype(np.int64)]
            query_keys = parents << _SHIFT | keys & _SYMBOL_MASK
            indices = np.searchsorted(self.keys, query_keys, sorter=order).clip(max=len(order) - 1)
            is_known = (self.keys[order[indices]] == query_keys) & ((parents > 0) | (start == 0))
            nodes[start + 1 : stop + 1] = (order[indices] + 1) * is_known
        return nodes[1:].astype(np.int64) - 1


def count_ngrams(sequences: Sequence[str], max_n: int) -> int:
    """Count the occurrences of n-grams of lengths 1 to `max_n` in `sequences`."""
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    max_lengths = np.minimum(lengths, max_n)
    return int(np.sum(max_lengths * lengths - max_lengths * (max_lengths - 1) // 2))


def list_ngrams(sequences: Sequence[str], min_n: int, max_n: int, pool: ThreadPool) -> Ngrams:
    """Build the trie of the n-grams in `sequences`.

    Args:
        sequences: The symbol sequence of each word, without line feeds.
        min_n: The minimum length of an indexed n-gram.
        max_n: The maximum length.
        pool: The threads to use. The result does not depend on their number.

    Returns:
        The nodes and their inverted index.
    """
    text = np.frombuffer("\n".join([*sequences, ""]).encode("utf-32-le", "surrogatepass"), "u4")
    sorter = NgramSorter(text)
    # The size is an upper bound; pages that are never written use no memory.
    postings = np.empty(len(text) + count_ngrams(sequences, max_n - 1), np.int32)
    level = np.zeros(1, NODE)
    level["count"] = len(text)
    columns: dict[str, list[NDArray[Any]]] = {name: [] for name in _OUTPUT_FIELDS}
    first_node_id = posting_offset = 0

    def extend_slice(ngram_length: int, indptr: Int64Array, part: slice) -> NDArray[np.void]:
        target = postings if ngram_length >= min_n else None
        return sorter.extend_nodes(
            level[part], first_node_id + part.start, ngram_length, target, indptr[part.start]
        )

    for ngram_length in range(1, max_n + 1):
        indptr = compute_indptr(level["count"])
        parts = pool.map_row_slices(
            partial(extend_slice, ngram_length, posting_offset + indptr), indptr
        )
        first_node_id, posting_offset = first_node_id + len(level), posting_offset + indptr[-1]
        # Concatenate as bytes, because NumPy copies structured arrays one field at a time.
        level = np.concatenate([part.view(np.uint8) for part in parts]).view(NODE)
        for name, column in columns.items():
            column.append(level[name].copy())
        if not len(level):
            break
    bounds = compute_indptr([len(keys) for keys in columns["key"]])
    keys, starts, word_counts, signatures = (
        np.concatenate(columns.pop(name)) for name in _OUTPUT_FIELDS
    )
    return Ngrams(keys, bounds, RaggedRows(postings, starts, word_counts), signatures)
