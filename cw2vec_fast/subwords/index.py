"""Map words to the embedding rows of their n-grams."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array
from cw2vec_fast.runtime.matrices import LazyMatrix, Matrix
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.kinds import CharacterTable, get_feature_kinds
from cw2vec_fast.subwords.kinds.components import NO_COMPONENT
from cw2vec_fast.subwords.scripts import concatenate_code_points
from cw2vec_fast.subwords.sparse import CsrPattern, compute_indptr
from cw2vec_fast.subwords.trie import Trie, list_ngrams


@dataclass(frozen=True)
class RowNormalizedCsr:
    """A sparse matrix that averages the embedding rows of each word's n-grams.

    Attributes:
        pattern: The embedding rows of each word.
        row_sums: The n-gram count of each word, by which its row is divided.
        column_weights: The number of n-grams that each embedding row represents; None for 1 each.
    """

    pattern: CsrPattern
    row_sums: Float32Array
    column_weights: Float32Array | None = None

    def add_product(
        self, target: Float32Array, row_slice: slice, weight: float, matrix: Matrix
    ) -> None:
        """Add `weight * self[row_slice] @ matrix` to `target`, which has the rows of the slice."""
        indptr = self.pattern.indptr[row_slice.start : row_slice.stop + 1]
        scales = np.float32(weight) / self.row_sums[row_slice]
        indices = self.pattern.indices
        if isinstance(matrix, LazyMatrix):  # Only in a loaded model, without column weights.
            matrix, indices = matrix.gather_unique_rows(indices)
        load_kernel().multiply_csr_dense(
            target, None, indptr, indices, self.column_weights, scales, matrix
        )


class UnitIndex(NamedTuple):
    """Maps words to units, such as characters, whose vectors are computed once for all words.

    `matrix` lists the units of each word, and `inverted_index` the words of each unit.
    """

    matrix: RowNormalizedCsr
    inverted_index: CsrPattern


class SymbolSequences(NamedTuple):
    """The symbols of each word, and the range of n-gram lengths.

    If `characters` is set, it maps words to characters, and `texts` has an item for each character.
    """

    texts: Sequence[str]
    min_n: int
    max_n: int
    characters: RowNormalizedCsr | None = None


@dataclass
class NgramIndex:
    """The index of one kind of feature over a vocabulary.

    N-grams that occur in the same set of words get the same updates, so they share an embedding
    row. An n-gram that occurs in only one word is private: it uses the word-specific row, whose
    index is the word's. For the words ab and ac, "a" is shared and "b" is private.

    Attributes:
        matrix: The shared rows of each word.
        inverted_index: The words of each shared row.
        private_fractions: The fraction of each word's n-grams that are private.
        first_row: The index of the first shared row.
        shared_row_count: The number of shared rows.
        trie: The row of each n-gram.
        units: If set, `matrix` and `inverted_index` refer to these units instead of words.
    """

    matrix: RowNormalizedCsr
    inverted_index: CsrPattern
    private_fractions: Float32Array
    first_row: int
    shared_row_count: int
    trie: Trie
    units: UnitIndex | None = None


def decompose_words(
    name: str,
    words: Sequence[str],
    table: CharacterTable,
    ngram_range: Sequence[int],
    by_character: bool,
) -> SymbolSequences:
    """Convert words to the symbol sequences of one kind of feature.

    Args:
        name: The name of the `FeatureKind`.
        words: The words.
        table: The character table that the kind needs.
        ngram_range: The minimum and maximum n-gram length.
        by_character: Whether to decompose each distinct character instead of each word.

    Returns:
        The sequences to index.
    """
    kind = get_feature_kinds()[name]
    if kind.counts_repeats:
        symbols, matrix = split_characters(kind.decompose(words, table))
        return SymbolSequences(symbols, 1, 1, matrix)
    units, characters = split_characters(words) if by_character else (words, None)
    return SymbolSequences(kind.decompose(units, table), ngram_range[0], ngram_range[1], characters)


def split_characters(words: Sequence[str]) -> tuple[list[str], RowNormalizedCsr]:
    """Return the distinct characters of `words`, and the matrix that averages them by word."""
    code_points, lengths = concatenate_code_points(words)
    is_present = np.bincount(code_points) > 0
    pattern = CsrPattern(
        compute_indptr(lengths), (np.cumsum(is_present, dtype=np.int32) - 1)[code_points]
    )
    characters = list(map(chr, np.flatnonzero(is_present).tolist()))
    return characters, RowNormalizedCsr(pattern, lengths.clip(1).astype(np.float32))


def index_ngrams(
    sequences: Sequence[str],
    min_n: int,
    max_n: int,
    first_row: int,
    pool: ThreadPool,
    has_word_rows: bool = True,
) -> NgramIndex:
    """Assign embedding rows to n-grams.

    Args:
        sequences: The symbol sequence of each word.
        min_n: The minimum n-gram length.
        max_n: The maximum n-gram length.
        first_row: The index of the first shared row.
        pool: The threads to use.
        has_word_rows: Whether an n-gram of only one word uses the word-specific row.

    Returns:
        The index.
    """
    keys, _, postings, signatures = list_ngrams(sequences, min_n, max_n, pool)
    node_rows = np.full(len(keys), -1, np.int32)
    shared_nodes = np.flatnonzero(postings.lengths > has_word_rows)
    private_nodes = np.flatnonzero((postings.lengths == 1) & has_word_rows)
    node_rows[private_nodes] = word_indices = postings.indices[postings.starts[private_nodes]]
    private_counts = np.bincount(word_indices, minlength=len(sequences)).astype(np.float32)

    postings = postings.select_rows(shared_nodes)
    first_duplicates = postings.find_first_duplicates(signatures[shared_nodes], pool)
    is_first = first_duplicates == np.arange(len(first_duplicates))
    node_rows[shared_nodes] = rows = (first_row - 1 + np.cumsum(is_first))[first_duplicates]
    inverted_index = postings.select_rows(np.flatnonzero(is_first)).to_csr(pool)
    del postings
    column_weights = np.bincount(rows, minlength=first_row).astype(np.float32)
    labels = np.arange(first_row, len(column_weights), dtype=np.int32)
    pattern = inverted_index.invert(labels, len(sequences), pool)
    row_sums = (private_counts + pattern.sum_rows(column_weights, pool)).clip(1)
    matrix, trie = RowNormalizedCsr(pattern, row_sums, column_weights), Trie(keys, node_rows)
    return NgramIndex(
        matrix, inverted_index, private_counts / row_sums, first_row, len(labels), trie
    )


def find_ngrams(sequences: Sequence[str], min_n: int, max_n: int, trie: Trie) -> RowNormalizedCsr:
    """Return the rows in `trie` of the n-grams of `sequences`, of lengths `min_n` to `max_n`."""
    with ThreadPool(1) as pool:
        ngrams = list_ngrams(sequences, min_n, max_n, pool)
        nodes = trie.find_nodes(ngrams)
        known_nodes = np.flatnonzero((nodes >= 0) & (ngrams.inverted_index.lengths > 0))
        inverted_index = ngrams.inverted_index.select_rows(known_nodes).to_csr(pool)
        pattern = inverted_index.invert(trie.rows[nodes[known_nodes]], len(sequences), pool)
    return RowNormalizedCsr(pattern, np.diff(pattern.indptr).clip(1).astype(np.float32))


def add_known_ngrams(
    target: Float32Array, weight: float, sequences: SymbolSequences, trie: Trie, rows: Matrix
) -> BoolArray:
    """Add the weighted mean embedding of each word's known n-grams to its vector.

    Args:
        target: One vector for each word, updated in place.
        weight: The factor of the mean.
        sequences: The symbols of the words.
        trie: The model's n-grams.
        rows: The model's embedding rows.

    Returns:
        Whether each word has a known n-gram.

    Raises:
        Cw2vecError: `trie` refers to a row that is out of range.
    """
    texts, min_n, max_n, characters = sequences
    matrix = find_ngrams(texts, min_n, max_n, trie)
    # The kernel does not check bounds, and these indices may come from a damaged file.
    if (matrix.pattern.indices.view(np.uint32) >= len(rows)).any():
        raise Cw2vecError(
            f"the model is damaged: an n-gram has no row among the {len(rows):,} stored"
        )
    has_ngrams: BoolArray = (np.diff(matrix.pattern.indptr) > 0) & [
        text != NO_COMPONENT for text in texts
    ]
    if characters is not None:
        means = np.zeros((len(texts), target.shape[1]), np.float32)
        matrix.add_product(means, slice(0, len(texts)), 1, rows)
        with ThreadPool(1) as pool:
            has_ngrams = characters.pattern.sum_rows(has_ngrams.astype(np.float32), pool) > 0
        matrix, rows = characters, means
    matrix.add_product(target, slice(0, len(target)), weight, rows)
    return has_ngrams


def index_features(
    vocab_size: int, sequences: Mapping[str, SymbolSequences], pool: ThreadPool
) -> dict[str, NgramIndex]:
    """Return the index of each kind of feature in `sequences`, built on `pool`.

    The shared rows of the kinds are numbered consecutively, after the `vocab_size` word rows.
    """
    indexes: dict[str, NgramIndex] = {}
    for feature, (texts, min_n, max_n, matrix) in sequences.items():
        first_row = count_rows(vocab_size, indexes)
        index = index_ngrams(texts, min_n, max_n, first_row, pool, matrix is None)
        if matrix is not None:
            units = UnitIndex(matrix, matrix.pattern.transpose(len(texts)))
            index = replace(index, units=units, private_fractions=np.zeros(vocab_size, np.float32))
        indexes[feature] = index
    return indexes


def count_rows(vocab_size: int, indexes: Mapping[str, NgramIndex]) -> int:
    """Return the number of embedding rows: `vocab_size` plus the shared rows of `indexes`."""
    return vocab_size + sum(index.shared_row_count for index in indexes.values())
