"""Segment raw text into the most probable sequence of vocabulary words, by unigram counts.

- White space is a boundary. The one exception is a phrase of Latin words, such as deep_learning,
  which raw text can only write with a space. 维生素_C matches 维生素C.
- A whitespace-delimited field that is a vocabulary word stays whole. If at least half of a text's
  fields are, the text is segmented already, and its other fields of up to 4 characters stay whole.
- Latin words and numbers stay whole.
- Script, width and case are ignored, but a word with the exact spelling takes precedence.
- Punctuation and symbols are dropped unless the vocabulary contains them.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cw2vec_fast._core.segmentation import Segmenter
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.subwords.scripts import detect_scripts

# In characters. Segmentation needs 32 bytes for each character of the longest text.
MAX_TEXT_LENGTH = 50_000_000
# The count of an out-of-vocabulary token, below that of any word.
OOV_COUNT = 0.5
# A vocabulary needs segmentation if this fraction of its most frequent words is ideographic.
_MIN_IDEOGRAPHIC_FRACTION, _SAMPLE_SIZE = 0.05, 2000


def needs_segmentation(words: list[str]) -> bool:
    """Return whether the vocabulary `words` is of a language without spaces, and not of IDs."""
    is_ideographic = detect_scripts(words[:_SAMPLE_SIZE]) == "ideographic"
    return bool(is_ideographic.sum() >= _MIN_IDEOGRAPHIC_FRACTION * len(is_ideographic))


class EncodedTexts(NamedTuple):
    """Token IDs in CSR form: text `i` is `token_ids[indptr[i] : indptr[i + 1]]`.

    An ID below the vocabulary size is a word's row. The ID `vocab_size + j` is `oov_tokens[j]`.
    """

    indptr: NDArray[np.int64]
    token_ids: NDArray[np.int32]
    oov_tokens: list[str]


class Tokenizer:
    """Segments text by a vocabulary.

    Args:
        words: The vocabulary. Of words with one normalized form, the first is the default.
        counts: The corpus frequency of each word.
        normalization_map: Rows of a code point and its normalized code point.
        whitespace_only: Split only at white space and match exact spellings, for a model of IDs.
        ignore_case: Match words that differ in case or in the width of ASCII characters.

    Raises:
        Cw2vecError: `counts` and `words` differ in length.
    """

    def __init__(
        self,
        words: Sequence[str],
        counts: ArrayLike,
        normalization_map: NDArray[np.int32] | None = None,
        *,
        whitespace_only: bool = False,
        ignore_case: bool = True,
    ) -> None:
        self.words = list(words)
        word_counts = np.asarray(counts, np.float64).clip(1)
        if word_counts.shape != (len(words),):
            raise Cw2vecError(f"counts must have shape ({len(words)},), got {word_counts.shape}")
        if normalization_map is None:
            normalization_map = np.empty((0, 2), np.int32)
        total_count = max(word_counts.sum(), 1)
        self.log_probabilities = np.log(word_counts / total_count).astype(np.float32)
        self.segmenter = Segmenter(
            self.words,
            self.log_probabilities,
            math.log(OOV_COUNT / total_count),
            normalization_map,
            whitespace_only,
            ignore_case,
        )

    def tokenize(self, text: str) -> list[str]:
        """Return the tokens of `text`: words as the vocabulary spells them, others as written."""
        _, token_ids, oov_tokens = self.encode_texts([text])
        return self.decode_tokens(token_ids, oov_tokens)

    def decode_tokens(self, token_ids: NDArray[np.int32], oov_tokens: list[str]) -> list[str]:
        """Return the tokens of `token_ids`, which `encode_texts` returned with `oov_tokens`."""
        vocab_size = len(self.words)
        return [
            self.words[token_id] if token_id < vocab_size else oov_tokens[token_id - vocab_size]
            for token_id in token_ids.tolist()
        ]

    def encode_texts(self, texts: Iterable[str]) -> EncodedTexts:
        """Tokenize many texts, with no Python object for each vocabulary token.

        Args:
            texts: Raw or segmented texts. An iterator is read once, and no text is retained.

        Returns:
            The token IDs of each text, and the distinct out-of-vocabulary tokens.

        Raises:
            Cw2vecError: A text is longer than `MAX_TEXT_LENGTH`.
        """
        return EncodedTexts(*self.segmenter.encode_texts(texts, MAX_TEXT_LENGTH))
