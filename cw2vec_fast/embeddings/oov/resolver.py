"""The interface through which `Vectors` resolves out-of-vocabulary (OOV) words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cw2vec_fast.embeddings.oov.origins import LookupResult
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array

ComposeFunction = Callable[[Sequence[str]], tuple[Float32Array, BoolArray]]


class OovResolver(Protocol):
    """Provides the vectors of OOV words."""

    @property
    def can_compose(self) -> bool:
        """Whether vectors can be composed from subwords."""

    @property
    def failure_reason(self) -> str:
        """The reason why an OOV word has no vector, for error messages."""

    def compose_words(self, words: Sequence[str]) -> tuple[Float32Array, BoolArray]:
        """Return the composed vectors of `words`, and a mask of the rows that are valid."""

    def resolve_words(self, words: list[str], correct_typos: bool | None) -> LookupResult:
        """Resolve OOV `words`. If `correct_typos` is None, the resolver's default applies."""


@dataclass(frozen=True)
class NullResolver:
    """Resolves no word. `dim` is the dimension of the zero vectors that it returns."""

    dim: int
    failure_reason: str = "only a saved model composes other words"
    can_compose = False

    def compose_words(self, words: Sequence[str]) -> tuple[Float32Array, BoolArray]:
        """Return a zero vector for each of `words`, and a mask that is all False."""
        return np.zeros((len(words), self.dim), np.float32), np.zeros(len(words), np.bool_)

    def resolve_words(self, words: list[str], correct_typos: bool | None) -> LookupResult:
        """Return a result in which none of `words` is found. `correct_typos` is ignored."""
        return LookupResult.from_composed(*self.compose_words(words))


class CompositionResolver:
    """Composes each word with the function `compose`, without matching variants or typos."""

    can_compose = True
    failure_reason = "it has no known feature"

    def __init__(self, compose: ComposeFunction) -> None:
        self._compose = compose

    def compose_words(self, words: Sequence[str]) -> tuple[Float32Array, BoolArray]:
        """Return the composed vectors of `words`, and a mask of the rows that are valid."""
        return self._compose(words)

    def resolve_words(self, words: list[str], correct_typos: bool | None) -> LookupResult:
        """Return the composed vectors of `words`. `correct_typos` is ignored."""
        return LookupResult.from_composed(*self.compose_words(words))
