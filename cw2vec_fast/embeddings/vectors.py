"""Words with their vectors, and the queries on them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cw2vec_fast._core.word_index import WordIndex
from cw2vec_fast.config.foreign_names import ATTRIBUTE_EQUIVALENTS
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.config.summary import get_effective_settings
from cw2vec_fast.embeddings.formats.writing import write_vectors
from cw2vec_fast.embeddings.matrix_checks import check_shape
from cw2vec_fast.embeddings.oov.origins import KINDS, KNOWN, LookupResult, Origin
from cw2vec_fast.embeddings.oov.resolver import NullResolver, OovResolver
from cw2vec_fast.embeddings.quantization import Int8Matrix
from cw2vec_fast.embeddings.queries.axis import Axis
from cw2vec_fast.embeddings.queries.change import Alignment, Change
from cw2vec_fast.embeddings.queries.pairs import compute_similarities
from cw2vec_fast.embeddings.queries.rankings import (
    Query,
    Ranking,
    ResultFilter,
    rank_all_words,
    rank_queries,
    rank_vector,
)
from cw2vec_fast.embeddings.queries.search import ExactSearchIndex
from cw2vec_fast.embeddings.queries.shared_characters import CharacterIndex
from cw2vec_fast.embeddings.sentence_weights import HALF_WEIGHT_FREQUENCIES
from cw2vec_fast.embeddings.sentences import SentenceBatch, Text, require_word_list
from cw2vec_fast.embeddings.tokenizer import Tokenizer, needs_segmentation
from cw2vec_fast.embeddings.zipf import estimate_zipf_counts
from cw2vec_fast.errors import Cw2vecError, UnknownWordError
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray, Int32Array, Int64Array
from cw2vec_fast.runtime.matrices import LazyMatrix, Matrix
from cw2vec_fast.subwords.character_tables.variants import load_normalization_map


class Vectors:
    """A vocabulary and its vectors.

    Args:
        words: The vocabulary.
        matrix: One row per word. A float32 matrix is neither copied nor modified.
        counts: Each word's corpus count, or None if unknown.
        settings: The training settings, or None if unknown.
        oov_resolver: Provides the vectors of OOV words. By default, they have none.
        file_info: The properties of the source file that `info` reports, such as `format`.

    Raises:
        Cw2vecError: `matrix` does not have one row per word.
    """

    def __init__(
        self,
        words: list[str],
        matrix: Matrix,
        *,
        counts: Int64Array | None = None,
        settings: Settings | None = None,
        oov_resolver: OovResolver | None = None,
        file_info: dict[str, Any] | None = None,
    ) -> None:
        self.words = words
        self._source = matrix if isinstance(matrix, LazyMatrix) else np.asarray(matrix, np.float32)
        check_shape(words, self._source)
        self.counts = counts
        self.settings = settings
        self.oov_resolver: OovResolver = oov_resolver or NullResolver(self.dim)
        self.file_info = file_info or {}
        self._is_exact = False

    @property
    def dim(self) -> int:
        """The dimension of the vectors."""
        return int(self._source.shape[1])

    @cached_property
    def matrix(self) -> Float32Array:
        """The float32 vectors. A compact or fastText model computes them on first use."""
        return np.asarray(self._source)

    @property
    def can_compose(self) -> bool:
        """Whether OOV words can be composed from subwords."""
        return self.oov_resolver.can_compose

    @property
    def id_scripts(self) -> list[str]:
        """The scripts whose words were classified as IDs in training."""
        return []

    @cached_property
    def exact(self) -> Vectors:
        """The same vectors without variant matching and typo correction."""
        vectors = copy(self)
        vectors._is_exact = True
        return vectors

    def with_typo_correction(self) -> Vectors:
        """Return the same vectors, replacing every likely typo in every query.

        Only a `cw2vec` model detects typos. Other vectors are returned unchanged.
        """
        return self

    @cached_property
    def index(self) -> dict[str, int]:
        """The row index of each word. A duplicate word maps to its first row."""
        return dict(zip(reversed(self.words), reversed(range(len(self))), strict=True))

    @cached_property
    def _word_index(self) -> WordIndex:
        return WordIndex(self.words)

    @cached_property
    def search_index(self) -> ExactSearchIndex:
        """The nearest-neighbor index. Creating it makes `matrix` read-only."""
        if isinstance(self._source, Int8Matrix):
            return ExactSearchIndex(self._source)
        # The index caches the row norms, so a later change to the matrix would give wrong results.
        self.matrix = self.matrix.view()
        self.matrix.flags.writeable = False
        return ExactSearchIndex(self.matrix)

    @cached_property
    def character_index(self) -> CharacterIndex:
        """The code points of each word."""
        return CharacterIndex.from_texts(self.words)

    @cached_property
    def estimated_counts(self) -> Int64Array:
        """`counts` or, for a file without counts, an estimate from the order of the words."""
        if self.counts is None:
            return estimate_zipf_counts(np.arange(len(self)), len(self))
        return self.counts

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer of this vocabulary. Its token IDs below `len(self)` are row indices."""
        return self.build_tokenizer()

    def build_tokenizer(self, rows: IndexArray | None = None) -> Tokenizer:
        """Return a tokenizer of the words at `rows`; by default, of all words."""
        return Tokenizer(
            self.words if rows is None else [self.words[row] for row in rows.tolist()],
            self.estimated_counts if rows is None else self.estimated_counts[rows],
            None if self._is_exact else self._load_normalization_map(),
            whitespace_only="ideographic" in self.id_scripts or not needs_segmentation(self.words),
            ignore_case=not (self._is_exact or self.id_scripts),
        )

    def _load_normalization_map(self) -> Int32Array:
        return load_normalization_map()

    def tokenize(self, text: str) -> list[str]:
        """Segment `text`, raw or segmented, into the most probable sequence of vocabulary words."""
        if not isinstance(text, str):
            raise Cw2vecError(f"text must be a string, got a value of type {type(text).__name__}")
        return self.tokenizer.tokenize(text)

    @cached_property
    def duplicate_counts(self) -> Counter[str]:
        """The number of additional rows of each duplicate word."""
        return Counter(self.words[row] for row in self._word_index.duplicate_rows)

    def count_max_rows(self, words: Sequence[str]) -> int:
        """Return an upper bound on the number of rows of `words`, including duplicates."""
        return len(words) + sum(
            map(self.duplicate_counts.__getitem__, words if self.duplicate_counts else ())
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Exclude the cached properties from a pickle."""
        names = ("counts", "settings", "oov_resolver", "file_info", "_is_exact")
        return type(self), (self.words, self.matrix), {name: vars(self)[name] for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle's `state`. Release 0.2.0 stored `file_info` under the key `stored`."""
        file_info = state.get("file_info", state.get("stored", self.file_info))
        vars(self).update(state, file_info=file_info)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        """Return whether `word` is in the vocabulary. An OOV word may still have a vector."""
        return word in self._word_index

    def __getitem__(self, words: str | Iterable[str]) -> Float32Array:
        """Return the vector of one word, or the matrix of several `words`, as `embed` does."""
        matrix = self.embed(_convert_to_words(words))
        return matrix[0] if isinstance(words, str) else matrix

    if not TYPE_CHECKING:  # A type checker would otherwise accept every attribute name.

        def __getattr__(self, name: str) -> Any:
            """Raise the `AttributeError` for `name`, with its equivalent if there is one."""
            if equivalent := ATTRIBUTE_EQUIVALENTS.get(name):
                message = f"{type(self).__name__!r} object has no attribute {name!r}"
                raise AttributeError(f"{message}; use {equivalent}")
            return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, {self.dim} dimensions>"

    def compose(self, words: Sequence[str]) -> tuple[Float32Array, BoolArray]:
        """Return the vectors of `words` from subwords only, and a mask of the valid rows."""
        return self.oov_resolver.compose_words(words)

    def make_unknown_word_error(self, word: str) -> UnknownWordError:
        """Return the error for a `word` that has no vector."""
        reason = self.oov_resolver.failure_reason
        return UnknownWordError(
            f"no vector for {word!r}: it is not in the vocabulary, and {reason}"
        )

    def get_indices(self, words: Sequence[str]) -> IndexArray:
        """Return the row index of each of `words`, or -1 for an OOV word."""
        return self._word_index.get_indices(require_word_list(words))

    def lookup(
        self, words: Sequence[str], unseen: bool = True, *, correct_typos: bool | None = None
    ) -> tuple[Float32Array, BoolArray]:
        """Return the `vectors` and the `found` mask of `resolve`, which has the same parameters."""
        result = self.resolve(words, unseen, correct_typos=correct_typos)
        return result.vectors, result.found

    def resolve(
        self, words: Sequence[str], unseen: bool = True, *, correct_typos: bool | None = None
    ) -> LookupResult:
        """Look up words, and record the origin of each vector.

        Args:
            words: The query words.
            unseen: Whether words outside the vocabulary can get a vector.
            correct_typos: Whether to replace every likely typo, or only the nearly certain ones.
                The default is `False`, except after `with_typo_correction`.

        Returns:
            An entry for each word. The row of a word without a vector is zero.
        """
        matrix = vars(self).get("matrix", self._source)
        result = LookupResult.from_rows(matrix, self.get_indices(words), KNOWN)
        oov_indices = np.flatnonzero(result.rows < 0)
        if unseen and len(oov_indices):
            oov_words = [words[index] for index in oov_indices.tolist()]
            result.assign(oov_indices, self.oov_resolver.resolve_words(oov_words, correct_typos))
        return result

    def origins(self, words: Sequence[str], *, correct_typos: bool | None = None) -> list[Origin]:
        """Return the `Origin` of each of `words`. `correct_typos` is as in `resolve`."""

        def get_words(rows: IndexArray) -> list[str | None]:
            return [self.words[row] if row >= 0 else None for row in rows.tolist()]

        result = self.resolve(words, correct_typos=correct_typos)
        kinds = [KINDS[kind] for kind in result.kinds.tolist()]
        columns = (
            get_words(result.rows),
            get_words(result.candidates),
            result.probabilities.tolist(),
        )
        return list(map(Origin, kinds, *columns, strict=True))

    def lookup_sentences(
        self, sentences: Iterable[Text], weights: str | None = None
    ) -> tuple[Float32Array, BoolArray]:
        """Average the word vectors of each sentence, skipping words without a vector.

        Args:
            sentences: Strings, which `tokenize` segments, or lists of words.
            weights: `balanced`, the default of a model, gives frequent words other than negations
                less weight, and adds subwords. `counts` uses only the frequencies. `none` gives
                the plain mean.

        Returns:
            The means, and a mask of the sentences that have one.

        Raises:
            Cw2vecError: `sentences` is one string, or `weights` is unknown or requires a model.
        """
        if isinstance(sentences, str):
            raise Cw2vecError(f"expected a list of sentences, not the string {sentences[:20]!r}")
        if weights not in (None, "none", *HALF_WEIGHT_FREQUENCIES):
            raise Cw2vecError(f"unknown weights {weights!r}; expected balanced, counts or none")
        texts = list(sentences)
        raw_texts = [text for text in texts if isinstance(text, str)]
        if raw_texts and len(raw_texts) == len(texts):
            batch = SentenceBatch.from_texts(raw_texts, self.tokenizer)
        else:
            batch = SentenceBatch.from_word_lists(
                [self.tokenize(text) if isinstance(text, str) else list(text) for text in texts]
            )
        result = self.resolve(batch.words)
        return batch.compute_means(result.vectors, self._weight_words(result, weights))

    def _weight_words(self, result: LookupResult, weights: str | None) -> Float32Array:
        """Return the weight of each word of `result`. An override may also update its vectors."""
        if weights in HALF_WEIGHT_FREQUENCIES:
            raise Cw2vecError(f"weights={weights!r} requires the word counts of a saved model")
        return result.found.astype(np.float32)

    def embed(self, words: Sequence[str], *, correct_typos: bool | None = None) -> Float32Array:
        """Return a row for each of `words`. `correct_typos` is as in `resolve`.

        Raises:
            UnknownWordError: A word has no vector.
        """
        vectors, found = self.lookup(words, correct_typos=correct_typos)
        if not found.all():
            raise self.make_unknown_word_error(words[int(found.argmin())])
        return vectors

    def embed_sentences(
        self, sentences: Iterable[Text], weights: str | None = None
    ) -> Float32Array:
        """Return the means that `lookup_sentences` gives for `sentences` and `weights`.

        Raises:
            UnknownWordError: No word of a sentence has a vector.
        """
        vectors, found = self.lookup_sentences(sentences, weights)
        if not found.all():
            raise UnknownWordError(f"no word of sentence {found.argmin() + 1} has a vector")
        return vectors

    def neighbors(
        self,
        word: str | Sequence[str] | ArrayLike,
        k: int = 10,
        *,
        negative: Text = (),
        min_cosine: float | None = None,
        min_count: int | None = None,
        exclude_shared_characters: bool = False,
        candidates: Collection[str] | None = None,
    ) -> Ranking:
        """Find the nearest words by cosine, excluding the query words.

        Args:
            word: A word, several words to average, or a vector.
            k: The maximum number of results.
            negative: Words whose unit vectors are subtracted from the query.
            min_cosine: The minimum cosine of a result.
            min_count: The minimum corpus count of a result.
            exclude_shared_characters: Whether to omit results that contain a character of `word`.
            candidates: The only words that may be results. Unknown ones are ignored.

        Returns:
            Pairs of a word and its cosine, in descending order.

        Raises:
            Cw2vecError: An argument is invalid, or a query word has no nonzero vector.
        """
        result_filter = ResultFilter(
            k, min_cosine, min_count, exclude_shared_characters, candidates
        )
        value = _convert_to_list(word)
        if not value or any(isinstance(item, str) for item in value):
            return _unwrap_result(
                rank_queries(
                    self,
                    [Query(_convert_to_words(value), _convert_to_words(negative))],
                    result_filter,
                )
            )
        return rank_vector(self, value, _convert_to_words(negative), result_filter)

    def all_neighbors(
        self,
        k: int = 10,
        *,
        min_cosine: float | None = None,
        min_count: int | None = None,
        exclude_shared_characters: bool = False,
        candidates: Collection[str] | None = None,
    ) -> Iterator[tuple[str, Ranking]]:
        """Yield each word and its ranking, in bounded memory. The arguments match `neighbors`."""
        result_filter = ResultFilter(
            k, min_cosine, min_count, exclude_shared_characters, candidates
        )
        return rank_all_words(self, result_filter)

    def analogy(self, a: str, b: str, c: str, k: int = 10, method: str = "add") -> Ranking:
        """Solve "`a` is to `b` as `c` is to ?".

        Args:
            a: The first word of the example pair.
            b: The second word of the example pair.
            c: The first word of the incomplete pair.
            k: The maximum number of results.
            method: `add` for 3CosAdd, or `mul` for 3CosMul.

        Returns:
            Pairs of a word and its score, in descending order.

        Raises:
            Cw2vecError: An argument is invalid, or a word has no nonzero vector.
        """
        return _unwrap_result(self.search([[a, b, c]], k, method))

    def search(
        self, queries: Sequence[Sequence[str]], k: int = 10, method: str = "add"
    ) -> Iterator[Ranking | Cw2vecError]:
        """Run a batch of queries.

        Args:
            queries: Lists of one word, for neighbors, or of three words, for an analogy.
            k: The maximum number of results per query.
            method: As in `analogy`.

        Yields:
            Each query's ranking, or its error, so that one failure does not stop the batch.

        Raises:
            Cw2vecError: `k` or `method` is invalid.
        """
        valid_queries = [words for words in map(require_word_list, queries) if len(words) in (1, 3)]
        parsed_queries = [
            Query(words[1:], words[:1]) if words[1:] else Query(words) for words in valid_queries
        ]
        results = rank_queries(self, parsed_queries, ResultFilter(k), method)
        for length in map(len, queries):
            if length in (1, 3):
                yield next(results)
            else:
                yield Cw2vecError(f"a query has one word or three, got {length}")

    def similarity(
        self, a: Text, b: Text, weights: str | None = None, *, sentences: bool | None = None
    ) -> float:
        """Return the cosine of two words or two sentences.

        Args:
            a: A word, a raw sentence or a list of words.
            b: The same.
            weights: As in `lookup_sentences`.
            sentences: Whether strings are sentences instead of words. By default they are if `a`
                or `b` is a list, or an OOV string with white space or over four Han characters.

        Returns:
            The cosine.

        Raises:
            Cw2vecError: `a` or `b` has no nonzero vector.
        """
        pair = [text if isinstance(text, str) else _convert_to_words(text) for text in (a, b)]
        return _unwrap_result(self.similarities([pair], weights, sentences=sentences))

    def similarities(
        self,
        pairs: Iterable[Sequence[Text]],
        weights: str | None = None,
        *,
        sentences: bool | None = None,
    ) -> Iterator[float | Cw2vecError]:
        """Yield the `similarity` of each of `pairs`, or its error. The other arguments match."""
        return compute_similarities(self, pairs, weights, sentences)

    def axis(
        self,
        positive: Text,
        negative: Text,
        words: Text | None = None,
        k: int = 10,
        *,
        min_count: int | None = None,
        candidates: Collection[str] | None = None,
    ) -> Ranking:
        """Score words by their cosine with the direction from `negative` to `positive`.

        Args:
            positive: The words of the positive pole.
            negative: The words of the negative pole.
            words: The words to score, or None for the `k` words nearest to each pole.
            k: The number of words per pole.
            min_count: The minimum corpus count of those `k` words.
            candidates: The only words that may be results. Unknown ones are ignored.

        Returns:
            Pairs of a word and its score.

        Raises:
            Cw2vecError: A pole is empty, the poles cancel out, or a word has no nonzero vector.
        """
        if words is not None and candidates is not None:
            raise Cw2vecError("words and candidates are mutually exclusive")
        axis = Axis(self, _convert_to_words(positive), _convert_to_words(negative))
        if words is None:
            return axis.rank_extremes(ResultFilter(k, min_count=min_count, candidates=candidates))
        return _unwrap_results(axis.score_words(_convert_to_words(words)))

    def compare(
        self,
        other: Vectors,
        words: Text | None = None,
        k: int = 20,
        *,
        neighbors: int = 5,
        min_count: int | None = None,
    ) -> list[Change]:
        """Measure how much words differ between these vectors and `other`, after alignment.

        Args:
            other: Vectors of the same dimension.
            words: The words to compare, or None for the `k` that changed most.
            k: The number of results if `words` is None.
            neighbors: The number of neighbors to list from each set of vectors.
            min_count: The minimum corpus count of the `k` results and of the neighbors.

        Returns:
            One `Change` per word.

        Raises:
            Cw2vecError: The vectors cannot be aligned, or a word has no nonzero vector.
        """
        alignment, result_filter = Alignment(self, other), ResultFilter(k, min_count=min_count)
        if words is None:
            return alignment.find_most_changed(result_filter, neighbors)
        return _unwrap_results(
            alignment.compute_changes(_convert_to_words(words), result_filter, neighbors)
        )

    def aligned_to(self, other: Vectors) -> Vectors:
        """Return these vectors, rotated into the space of `other`."""
        return Vectors(self.words, self.matrix @ Alignment(other, self).rotation)

    def reduce_dimensions(self, dim: int) -> Vectors:
        """Return the vectors projected onto their first `dim` principal axes.

        Raises:
            Cw2vecError: `dim` is not an integer from 1 to the current dimension.
        """
        from cw2vec_fast.embeddings.reduction import compute_principal_axes, project_rows

        matrix = project_rows(self._source, compute_principal_axes(self._source, dim))
        return Vectors(self.words, matrix, counts=self.counts)

    def info(self) -> dict[str, Any]:
        """Return what `cw2vec info --json` prints."""
        info = {**self.file_info, "words": len(self), "dimensions": self.dim}
        if self.counts is not None:
            info["tokens"] = int(self.counts.sum())
        if self.settings is not None:
            info["settings"] = get_effective_settings(self.settings)
        return info

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write the vectors to `path` in `format`, as `formats.write_vectors` does."""
        write_vectors(path, self.words, self.matrix, format)

    def to_gensim(self) -> Any:
        """Return a copy of the vocabulary's vectors as gensim's KeyedVectors."""
        try:
            from gensim.models import KeyedVectors
        except ImportError as error:
            raise Cw2vecError(
                "gensim is not installed; in a clone, run: bin/install-gensim"
            ) from error
        rows = sorted(self.index.values())
        keyed_vectors = KeyedVectors(self.dim)
        keyed_vectors.add_vectors([self.words[row] for row in rows], self.matrix[rows])
        return keyed_vectors


def _convert_to_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)


def _convert_to_words(value: Any) -> list[str]:
    for word in (words := _convert_to_list(value)):
        if not isinstance(word, str):
            raise Cw2vecError(f"expected words, got a value of type {type(word).__name__}")
    return words


def _unwrap_results[Result](results: Iterable[Result | Cw2vecError]) -> list[Result]:
    values = []
    for result in results:
        if isinstance(result, Cw2vecError):
            raise result
        values.append(result)
    return values


def _unwrap_result[Result](results: Iterable[Result | Cw2vecError]) -> Result:
    return _unwrap_results(results)[0]
