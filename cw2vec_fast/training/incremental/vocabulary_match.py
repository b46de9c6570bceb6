"""Map the words of a corpus to the rows of a pretrained model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.embeddings.zipf import estimate_zipf_counts
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray, Int64Array
from cw2vec_fast.training.incremental.pretrained import PretrainedModel
from cw2vec_fast.training.incremental.variant_matching import VariantMatcher, merge_tied_words

# The file must contain this fraction of the corpus's most frequent words.
_FREQUENT_WORD_COUNT, _MIN_KNOWN_FRACTION = 1000, 0.1
# In a file that is sorted by count, log rank correlates at least this much with the corpus's.
_MIN_SORTED_CORRELATION = 0.25


@dataclass(frozen=True, eq=False)
class VocabularyMatch:
    """The correspondence between a corpus and a pretrained model.

    Attributes:
        pretrained: The pretrained model.
        pretrained_counts: Its counts. If the file has none and is not sorted by frequency, they
            are estimated from the ranks in the corpus.
        canonical_rows: For each pretrained row, the row that it is tied to, usually itself.
        corpus_vocabulary: The corpus's words, before tied words are merged.
        exact_rows: For each of those, the pretrained row without variant matching, or -1.
        token_ids: For each of those, its token ID in the merged corpus.
        rows: The pretrained row of each token ID, or -1.
        prior_counts: The pretrained count of each token ID, over all its variants, or 0.
        shared_ids: The token IDs that have a pretrained row.
        shared_vectors: The pretrained vectors of `shared_ids`.
    """

    pretrained: PretrainedModel
    pretrained_counts: Int64Array
    canonical_rows: IndexArray
    corpus_vocabulary: Vocabulary
    exact_rows: IndexArray
    token_ids: IndexArray
    rows: IndexArray
    prior_counts: Int64Array
    shared_ids: IndexArray
    shared_vectors: Float32Array

    def format_summary(self) -> str:
        """Return the log line with the numbers of shared, new and variant words."""
        variant_count = np.count_nonzero((self.exact_rows < 0) & (self.rows[self.token_ids] >= 0))
        shared_count = len(self.shared_ids)
        return (
            f"continuing {self.pretrained.name}: {len(self.pretrained.words):,} words, of which "
            f"the corpus has {shared_count:,}; it adds {len(self.rows) - shared_count:,}"
        ) + (f", and {variant_count:,} variants of known words" if variant_count else "")


class VocabularyMatcher:
    """Looks up words in a pretrained model. Its indexes are large, so release it before training.

    Args:
        pretrained: The pretrained model.
        ties_variants: Whether a variant of a pretrained word is trained as that word. It is false
            only to resume the checkpoint of a run that did not tie variants.
    """

    def __init__(self, pretrained: PretrainedModel, ties_variants: bool = True) -> None:
        self._pretrained = pretrained
        if ties_variants:
            matcher = VariantMatcher(pretrained)
            self._find_exact_rows, self._find_rows = matcher.find_exact_rows, matcher.find_rows
            self._canonical_rows = matcher.canonical_rows
        else:
            vectors = Vectors(pretrained.words, pretrained.matrix)
            self._find_exact_rows = self._find_rows = vectors.get_indices
            self._canonical_rows = np.arange(len(vectors))

    def contains_words(self, words: Sequence[str]) -> BoolArray:
        """Return which of `words` the pretrained model contains, exactly or as a variant."""
        is_known: BoolArray = self._find_rows(words) >= 0
        return is_known

    def match_vocabulary(self, corpus: EncodedCorpus) -> tuple[EncodedCorpus, VocabularyMatch]:
        """Find the pretrained row of each word of `corpus`, whose file is rewritten in place.

        Returns:
            The corpus, with one token ID for all variants of a pretrained word, and the match.

        Raises:
            Cw2vecError: The model contains too few of the corpus's most frequent words.
        """
        pretrained, corpus_vocabulary = self._pretrained, corpus.vocabulary
        word_rows = self._find_rows(corpus_vocabulary.words)
        corpus, token_ids = merge_tied_words(corpus, word_rows)
        rows = np.empty(len(corpus.vocabulary), np.intp)
        rows[token_ids] = word_rows
        shared_ids = np.flatnonzero(rows >= 0)
        shared_rows, counts = rows[shared_ids], pretrained.counts
        _validate_overlap(pretrained, rows)
        if not pretrained.has_counts and not _is_sorted_by_count(shared_rows, shared_ids):
            counts = np.full_like(counts, tuning.ASSUMED_MIN_COUNT)
            counts[shared_rows] = estimate_zipf_counts(shared_ids, pretrained.full_vocab_size)
        tied_counts = np.bincount(self._canonical_rows, counts).astype(np.int64)
        prior_counts = np.zeros(len(rows), np.int64)
        prior_counts[shared_ids] = tied_counts[shared_rows]
        return corpus, VocabularyMatch(
            pretrained=pretrained,
            pretrained_counts=counts,
            canonical_rows=self._canonical_rows,
            corpus_vocabulary=corpus_vocabulary,
            exact_rows=self._find_exact_rows(corpus_vocabulary.words),
            token_ids=token_ids,
            rows=rows,
            prior_counts=prior_counts,
            shared_ids=shared_ids,
            shared_vectors=pretrained.matrix[shared_rows],
        )


def _validate_overlap(pretrained: PretrainedModel, rows: IndexArray) -> None:
    """Raise `Cw2vecError` if too few of the first `rows` have a nonzero pretrained vector."""
    frequent_rows = rows[:_FREQUENT_WORD_COUNT]
    frequent_vectors = pretrained.matrix[frequent_rows[frequent_rows >= 0]]
    known_count = np.count_nonzero(frequent_vectors.any(axis=1))
    if known_count < max(2, _MIN_KNOWN_FRACTION * min(len(frequent_rows), len(pretrained.words))):
        raise Cw2vecError(
            f"{pretrained.name} has only {known_count:,} of the corpus's {len(frequent_rows):,} "
            "most frequent words, too few to align the others; check that both have the same "
            "language and encoding"
        )


def _is_sorted_by_count(rows: Int64Array, ranks: Int64Array) -> bool:
    """Return whether the words' `rows` in the file correlate with their `ranks` in the corpus."""
    log_rows, log_ranks = (np.log1p(values) - np.log1p(values).mean() for values in (rows, ranks))
    norm_product = np.linalg.norm(log_rows) * np.linalg.norm(log_ranks)
    return bool(log_rows @ log_ranks >= _MIN_SORTED_CORRELATION * norm_product)
