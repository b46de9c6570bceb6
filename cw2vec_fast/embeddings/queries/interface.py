"""The part of `Vectors` that queries depend on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from cw2vec_fast.embeddings.oov.origins import LookupResult
from cw2vec_fast.embeddings.queries.search import ExactSearchIndex
from cw2vec_fast.embeddings.queries.shared_characters import CharacterIndex
from cw2vec_fast.embeddings.sentences import Text
from cw2vec_fast.errors import UnknownWordError
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray, Int64Array


class Queryable(Protocol):
    """A vocabulary with vectors. `Vectors` implements and documents each member."""

    @property
    def words(self) -> list[str]: ...

    @property
    def counts(self) -> Int64Array | None: ...

    @property
    def dim(self) -> int: ...

    @property
    def matrix(self) -> Float32Array: ...

    @property
    def search_index(self) -> ExactSearchIndex: ...

    @property
    def duplicate_counts(self) -> Counter[str]: ...

    @property
    def character_index(self) -> CharacterIndex: ...

    def __len__(self) -> int: ...

    def __contains__(self, word: object) -> bool: ...

    def get_indices(self, words: Sequence[str]) -> IndexArray: ...

    def count_max_rows(self, words: Sequence[str]) -> int: ...

    def resolve(self, words: Sequence[str]) -> LookupResult: ...

    def lookup_sentences(
        self, sentences: Iterable[Text], weights: str | None = None
    ) -> tuple[Float32Array, BoolArray]: ...

    def make_unknown_word_error(self, word: str) -> UnknownWordError: ...
