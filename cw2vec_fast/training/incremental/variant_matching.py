"""Match corpus words to pretrained words across script, variant characters, width and case.

Words are tied if they match the same pretrained row. Tied words are trained as one word.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cw2vec_fast.corpus.encoding import EncodedCorpus, read_array, write_array
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.oov.variants import VariantIndex
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.runtime.arrays import IndexArray
from cw2vec_fast.subwords.character_tables.variants import load_normalization_map
from cw2vec_fast.subwords.scripts import detect_scripts
from cw2vec_fast.training.incremental.pretrained import PretrainedModel

_TOKENS_PER_CHUNK = 1 << 20


class VariantMatcher:
    """Finds the row of `pretrained` that a word is tied to.

    Attributes:
        canonical_rows: For each row, the first row that has the same normalized word and the same
            vector. No file format stores ties, so this infers those of an earlier run.
    """

    def __init__(self, pretrained: PretrainedModel) -> None:
        self._pretrained, self._vectors = pretrained, Vectors(pretrained.words, pretrained.matrix)
        self._variants = VariantIndex(pretrained.words, load_normalization_map())
        self.canonical_rows = _find_canonical_rows(self._variants.normalized_words, self._vectors)

    def find_exact_rows(self, words: Sequence[str]) -> IndexArray:
        """Return the row of each of `words` without variant matching, or -1."""
        return self._vectors.get_indices(words)

    def find_rows(self, words: Sequence[str]) -> IndexArray:
        """Return the canonical row of each of `words` or, failing that, of its variant, or -1."""
        rows = self.find_exact_rows(words)
        if len(missing := np.flatnonzero(rows < 0)):
            rows[missing] = self._find_variant_rows([words[index] for index in missing.tolist()])
        return np.where(rows >= 0, self.canonical_rows[rows], -1)

    def _find_variant_rows(self, words: list[str]) -> IndexArray:
        normalized_words = self._variants.normalize_words(words)
        rows, scripts = self._variants.find_rows(normalized_words), detect_scripts(normalized_words)
        rows[np.isin(scripts, self._pretrained.id_scripts)] = -1
        is_case_sensitive = np.isin(scripts, self._pretrained.case_sensitive_scripts)
        for index in np.flatnonzero((rows >= 0) & is_case_sensitive):
            if normalized_words[index] != self._variants.normalized_words[rows[index]]:
                rows[index] = -1
        return rows


def _find_canonical_rows(normalized_words: list[str], vectors: Vectors) -> IndexArray:
    canonical_rows = np.arange(len(normalized_words))
    # Only the few rows with equal hashes need their vectors compared.
    hashes = np.fromiter(map(hash, map(str.lower, normalized_words)), np.int64)
    _, group_ids, group_sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    first_rows: dict[tuple[str, bytes], int] = {}
    for row in np.flatnonzero(group_sizes[group_ids] > 1).tolist():
        key = normalized_words[row].lower(), vectors.matrix[row].tobytes()
        canonical_rows[row] = first_rows.setdefault(key, row)
    return canonical_rows


def merge_tied_words(corpus: EncodedCorpus, rows: IndexArray) -> tuple[EncodedCorpus, IndexArray]:
    """Give the words that are tied to the same pretrained row one token ID.

    A merged word takes its most frequent variant, whose subwords best match the rest of the corpus.

    Args:
        corpus: The encoded corpus. Its file is rewritten in place.
        rows: The pretrained row of each word of `corpus`, or -1.

    Returns:
        The merged corpus, and the new token ID of each word of `corpus`.
    """
    words, indices = corpus.vocabulary.words, np.arange(len(rows))
    keys = np.where(rows >= 0, rows, ~indices)
    _, first_indices, group_ids = np.unique(keys, return_index=True, return_inverse=True)
    if len(first_indices) == len(words):
        return corpus, indices
    counts = np.zeros(len(first_indices), np.int64)
    np.add.at(counts, group_ids, corpus.vocabulary.counts)
    order = np.lexsort((first_indices, -counts))
    token_ids = np.argsort(order)[group_ids]
    # The first token of a sentence is stored as ~token_id. As a negative index, it selects from the
    # reversed second half of `translation`.
    translation = np.concatenate([token_ids, ~token_ids[::-1]]).astype(np.int32)
    corpus.file.seek(4 * corpus.shard.start)
    for start in corpus.shard[::_TOKENS_PER_CHUNK]:
        chunk = np.empty(min(_TOKENS_PER_CHUNK, corpus.shard.stop - start), np.int32)
        read_array(chunk, corpus.file, start * chunk.itemsize)
        write_array(corpus.file, translation[chunk])
    merged_words = [words[index] for index in first_indices[order].tolist()]
    vocabulary = Vocabulary(merged_words, counts[order])
    checksum = zlib.crc32(translation.data, corpus.checksum)
    return replace(corpus, vocabulary=vocabulary, checksum=checksum), token_ids
