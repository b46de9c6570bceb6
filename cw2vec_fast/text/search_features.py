"""The features that text search compares: words, terms, syllables, bigrams and negation.

A term is an ideograph, a run of other letters, or a number. A term's syllable is its toneless
reading, or else the term itself, so a homophone typo does not change it. A bigram is a pair of
adjacent syllables, and records the order of the words.
"""

import re
import zlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cw2vec_fast._core.text_search import gather_rows, hash_bigrams
from cw2vec_fast.embeddings.tokenizer import Tokenizer
from cw2vec_fast.runtime.arrays import Int32Array, Int64Array
from cw2vec_fast.subwords.character_tables.bundled import read_table

# Bigrams are hashed to IDs of this many bits.
BIGRAM_BITS = 18

_TERM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_\u2e80-\uabff\ud7a4-\U0010ffff]+|[^\W_]")
# The tone of a character's first reading, and its other readings.
_SYLLABLE_END = re.compile(r"[\d,].*")
# The first group matches forms that are not negations: questions (能不能, 好看不) and fixed words.
_NEGATION = re.compile(
    r"((\w)[不没]\2|[不没]有?(?!\w)|差不多|对不起|不[错过少仅但管锈]|未来)"
    r"|[不没未勿]|无[法需须效权]|禁止|(?<![a-z])(?:no|not|never|cannot|without)(?![a-z])|n't"
)
# Every match of `_NEGATION` contains one of these terms.
NEGATION_TERMS = [*"不没未勿无禁", "no", "not", "never", "cannot", "without", "t"]


class TextFeatures(NamedTuple):
    """The features of texts in CSR form. `term_indptr` applies to terms, syllables and bigrams."""

    word_indptr: Int64Array
    word_ids: Int32Array
    words: list[str]  # Normalized, in the vocabulary's order, followed by the OOV words.
    tokens: list[str]  # A token for each of `words`, to look up its vector.
    term_indptr: Int64Array
    term_ids: Int32Array
    terms: list[str]
    syllable_ids: Int32Array
    syllables: list[str]
    bigram_ids: Int32Array


def extract_features(tokenizer: Tokenizer, texts: Sequence[str]) -> TextFeatures:
    """Return the features of `texts` under `tokenizer`. Punctuation and symbols are dropped."""
    token_indptr, token_ids, oov_tokens = tokenizer.encode_texts(texts)
    vocab_size = len(tokenizer.words)
    is_used = np.zeros(vocab_size + len(oov_tokens), np.bool_)
    is_used[token_ids] = True
    word_of_token = np.full(len(is_used), -1, np.int32)
    words: dict[str, int] = {}
    terms: dict[str, int] = {}
    tokens, word_terms, word_term_indptr = [], [], [0]
    for token_id in np.flatnonzero(is_used).tolist():
        is_known = token_id < vocab_size
        token = tokenizer.words[token_id] if is_known else oov_tokens[token_id - vocab_size]
        word = tokenizer.segmenter.normalize_text(token)
        if word not in words and (found := _TERM.findall(word.replace(",", ""))):
            words[word] = len(words)
            tokens.append(token)
            word_terms += [terms.setdefault(term, len(terms)) for term in found]
            word_term_indptr.append(len(word_terms))
        word_of_token[token_id] = words.get(word, -1)
    word_ids = word_of_token[token_ids]
    dropped_positions = np.flatnonzero(word_ids < 0)
    word_indptr = token_indptr - np.searchsorted(dropped_positions, token_indptr)
    if len(dropped_positions):
        word_ids = np.delete(word_ids, dropped_positions)
    term_offsets, term_ids = gather_rows(
        np.array(word_term_indptr, np.int64), np.array(word_terms, np.int32), word_ids
    )
    term_indptr = term_offsets[word_indptr]
    syllables: dict[str, int] = {}
    syllable_of_term = [syllables.setdefault(_get_syllable(term), len(syllables)) for term in terms]
    syllable_ids = np.array(syllable_of_term, np.int32)[term_ids]
    checksums = np.array([zlib.crc32(syllable.encode()) for syllable in syllables], np.uint32)
    return TextFeatures(
        word_indptr,
        word_ids,
        list(words),
        tokens,
        term_indptr,
        term_ids,
        list(terms),
        syllable_ids,
        list(syllables),
        hash_bigrams(term_indptr, syllable_ids, checksums, BIGRAM_BITS),
    )


def is_negated(normalized_text: str) -> bool:
    """Return whether `normalized_text`, in simplified script and lowercase, has a negation."""
    return any(not match[1] for match in _NEGATION.finditer(normalized_text))


@cache
def _load_readings() -> dict[str, str]:
    return read_table("readings")


def _get_syllable(term: str) -> str:
    return _SYLLABLE_END.sub("", _load_readings().get(term, "")) or term
