"""Encode sentences as token IDs, and average their word vectors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.sentences import average_rows, compact_token_ids
from cw2vec_fast.embeddings.tokenizer import Tokenizer
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, Int32Array, Int64Array

# A word or a raw sentence, or a list of words.
Text = str | Sequence[str]


def require_word_list(words: Sequence[str]) -> Sequence[str]:
    """Return `words`. Raise `Cw2vecError` if it is a string instead of a list of strings."""
    if isinstance(words, str):
        raise Cw2vecError(f"expected a list of words, not the string {words[:20]!r}")
    return words


def encode_sentences(
    sentences: Iterable[Sequence[str]],
) -> tuple[list[str], list[NDArray[np.intp]]]:
    """Return the distinct words of `sentences`, and each sentence as indices into that list."""
    token_ids: dict[str, int] = defaultdict(count().__next__)
    encoded = [
        np.fromiter(map(token_ids.__getitem__, require_word_list(sentence)), np.intp)
        for sentence in sentences
    ]
    return list(token_ids), encoded


class SentenceBatch(NamedTuple):
    """Sentence `i` consists of the distinct `words` at `indices[indptr[i] : indptr[i + 1]]`."""

    words: list[str]
    indptr: Int64Array
    indices: Int32Array

    @classmethod
    def from_word_lists(cls, sentences: Sequence[Sequence[str]]) -> SentenceBatch:
        """Encode `sentences`, whose words are used as they are."""
        indptr = np.cumsum([0, *map(len, sentences)], dtype=np.int64)
        words, [indices] = encode_sentences([list(chain.from_iterable(sentences))])
        return cls(words, indptr, indices.astype(np.int32))

    @classmethod
    def from_texts(cls, texts: Iterable[str], tokenizer: Tokenizer) -> SentenceBatch:
        """Segment `texts` with `tokenizer`, and encode them."""
        indptr, token_ids, oov_tokens = tokenizer.encode_texts(texts)
        distinct_ids = compact_token_ids(token_ids, len(tokenizer.words) + len(oov_tokens))
        return cls(tokenizer.decode_tokens(distinct_ids, oov_tokens), indptr, token_ids)

    def compute_means(
        self, vectors: Float32Array, weights: Float32Array | BoolArray
    ) -> tuple[Float32Array, BoolArray]:
        """Average the word vectors of each sentence.

        Args:
            vectors: One row for each of `words`.
            weights: The weight of each of `words`. A weight of 0 excludes the word.

        Returns:
            The means, and a mask of the sentences that have an included word.

        Raises:
            ValueError: `vectors` or `weights` does not have the length of `words`.
        """
        if not len(vectors) == len(weights) == len(self.words):
            raise ValueError(
                f"expected {len(self.words)} vectors and weights, "
                f"got {len(vectors)} and {len(weights)}"
            )
        return average_rows(self.indptr, self.indices, vectors, weights.astype(np.float32))
