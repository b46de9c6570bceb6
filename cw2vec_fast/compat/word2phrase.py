"""Phrase detection with the same output as word2phrase.c."""

from collections.abc import Iterable

import numpy as np

from cw2vec_fast._core.phrases import compute_pair_keys, compute_string_keys
from cw2vec_fast.corpus.phrase_joiner import LINE_END, Keys, PhraseJoiner
from cw2vec_fast.corpus.phrases import join_phrases
from cw2vec_fast.corpus.text_blocks import Source
from cw2vec_fast.io.decode_errors import set_decode_error_mode
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.runtime.arrays import BoolArray, Int32Array


class Word2phraseJoiner(PhraseJoiner):
    """Joins any two tokens with `_`, and starts each line with a space."""

    indents_lines = True

    def _compute_key_columns(self) -> Keys:
        """The pair `a b` has the same key as the word `a_b`, which affects a second pass."""
        return compute_string_keys(self.text.word_bytes, self.text.word_offsets)

    def _iter_counted_blocks(self) -> Iterable[Int32Array]:
        """A pair that spans a line break is counted, although it is never joined there."""
        return (token_ids[token_ids != LINE_END] for token_ids in self.text)

    def select_phrases(self, frequent_terms: bool) -> None:
        """Look up only the word counts: a hash does not identify the words of a pair."""
        # A word below `min_count` has a count of 0. The last element is for `LINE_END`.
        self._word_counts = np.append(self._frequent_counts.get_counts(self._word_keys), 0)

    def _find_phrases(self, token_ids: Int32Array) -> BoolArray:
        pair_counts = self._frequent_counts.get_counts(compute_pair_keys(token_ids, self._columns))
        counts = self._word_counts.take(token_ids)
        is_frequent = counts > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            is_phrase = self._exceeds_threshold(pair_counts, counts[:-1], counts[1:])
        is_phrase &= is_frequent[:-1] & is_frequent[1:]
        return is_phrase


def word2phrase(
    corpus: Source,
    output: PathLike | None = None,
    *,
    min_count: int = 5,
    threshold: float = 100,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
    threads: int | None = None,
    quiet: bool = True,
) -> dict[str, int]:
    """Join frequent pairs of tokens exactly as word2phrase.c does.

    Args:
        corpus: A path, several paths, or an iterable of token lists.
        output: The file for the corpus with its phrases joined.
        min_count: The minimum count of each word of a phrase.
        threshold: The score that a pair must exceed. A higher value joins fewer pairs.
        encoding: The encoding of `corpus`.
        encoding_errors: `strict` rejects invalid bytes, and `replace` replaces and counts them.
        threads: The number of threads. The default is the number of usable CPUs.
        quiet: Whether to hide the progress output.

    Returns:
        The count of each phrase.

    Raises:
        Cw2vecError: A parameter or the corpus is invalid, or `output` cannot be written.
    """
    with set_decode_error_mode(encoding_errors):
        return join_phrases(
            Word2phraseJoiner, corpus, output, min_count, threshold, None, encoding, threads, quiet
        )
