"""Report on standard error how out-of-vocabulary ("unseen") words were resolved."""

from itertools import chain
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from cw2vec_fast.embeddings.oov.origins import LookupResult
    from cw2vec_fast.embeddings.vectors import Vectors


class OovReporter:
    """Reports the origin of each unseen word's vector once, unless `quiet` is set."""

    def __init__(self, vectors: Vectors, quiet: bool = False) -> None:
        self._vectors, self._quiet = vectors, quiet
        self._reported: set[str] = set()

    def report_lines(self, lines: list[list[str]]) -> None:
        """Report the unseen words of `lines`."""
        if not self._quiet:
            words = dict.fromkeys(chain.from_iterable(lines))
            unseen = [
                word for word in words if word not in self._vectors and word not in self._reported
            ]
            self.report_result(unseen, self._vectors.resolve(unseen))

    def report_texts(self, texts: list[str]) -> None:
        """Report the unseen words that segmentation finds in `texts`."""
        if not self._quiet:
            self.report_lines([self._vectors.tokenizer.encode_texts(texts).oov_tokens])

    def report_result(self, words: list[str], result: LookupResult) -> None:
        """Report the unseen words among `words`, which the caller has resolved to `result`."""
        from cw2vec_fast.embeddings.oov.origins import COMPOSED, KNOWN, TYPO, VARIANT
        from cw2vec_fast.embeddings.oov.typo_resolver import LIKELY_PROBABILITY

        if self._quiet:
            return
        messages, vocabulary = [], self._vectors.words
        relations = {VARIANT: "a variant of", TYPO: "likely a typo for"}
        for index in (result.found & (result.kinds != KNOWN)).nonzero()[0].tolist():
            word, kind = words[index], result.kinds[index]
            if word in self._reported:
                continue
            self._reported.add(word)
            if kind != COMPOSED:
                origin = f"{relations[kind]} {vocabulary[result.rows[index]]!r}"
            elif result.probabilities[index] > LIKELY_PROBABILITY:
                candidate = vocabulary[result.candidates[index]]
                origin = f"composed; if it is a typo for {candidate!r}, add --correct-typos"
            else:
                origin = "composed"
            messages.append(f"cw2vec: {word!r} is {origin}\n")
        click.echo("".join(messages), nl=False, err=True)
