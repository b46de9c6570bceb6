"""Convert word queries to search vectors, and search results to rankings of words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from os import PathLike
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from cw2vec_fast.embeddings.cosines import ANALOGY_METHODS, normalize_rows
from cw2vec_fast.embeddings.queries.interface import Queryable
from cw2vec_fast.embeddings.queries.query_vectors import QueryVectors
from cw2vec_fast.embeddings.queries.search import MAX_RESULT_COUNT, TopK
from cw2vec_fast.embeddings.sentences import encode_sentences
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray

Ranking = list[tuple[str, float]]

_QUERIES_PER_BATCH = 1 << 13
# Unit vectors that cancel out sum to a rounding error, whose norm is far below this.
_MIN_SUM_NORM = 1e-5


class Query(NamedTuple):
    """The sum of `positive` minus `negative`. "a is to b as c is to ?" is Query([b, c], [a])."""

    positive: Sequence[str]
    negative: Sequence[str] = ()


@dataclass(frozen=True)
class ResultFilter:
    """Selects at most `k` results, with at least `min_cosine` and `min_count`.

    `exclude_shared_characters` omits the results that contain a character of a positive word.
    `candidates` limits the results to those words. It may contain out-of-vocabulary words.

    Raises:
        Cw2vecError: `k` or `min_cosine` is out of range, or `candidates` is one string.
    """

    k: int = 10
    min_cosine: float | None = None
    min_count: int | None = None
    exclude_shared_characters: bool = False
    candidates: Collection[str] | None = None

    def __post_init__(self) -> None:
        if self.k < 1:
            raise Cw2vecError(f"k must be at least 1, got {self.k}")
        if self.min_cosine is not None and not -1 <= self.min_cosine <= 1:
            raise Cw2vecError(f"--min-cosine must be from -1 to 1, got {self.min_cosine}")
        if isinstance(self.candidates, str | PathLike):
            raise Cw2vecError(f"candidates must be a collection of words, got {self.candidates!r}")

    def select_candidates(self, vectors: Queryable) -> IndexArray | None:
        """Return the rows of `vectors` that satisfy `candidates` and `min_count`; None for all.

        Raises:
            Cw2vecError: `vectors` has no counts, or no word satisfies the conditions.
        """
        rows = None
        if self.candidates is not None:
            rows = np.unique(vectors.get_indices(list(self.candidates)))
            if not len(rows := rows[rows >= 0]):
                raise Cw2vecError("none of the candidates is in the vocabulary")
        if self.min_count is None:
            return rows
        if (counts := vectors.counts) is None:
            raise Cw2vecError(
                "--min-count needs a model's counts; --limit N keeps the first N words of any file"
            )
        is_frequent = counts >= self.min_count
        rows = np.flatnonzero(is_frequent) if rows is None else rows[is_frequent[rows]]
        if not len(rows):
            noun = "word" if self.candidates is None else "candidate"
            raise Cw2vecError(f"no {noun} has a count of {self.min_count:,} or more")
        return rows

    def build_rankings(
        self, vectors: Queryable, top_k: TopK, excluded_words: Sequence[Sequence[str]]
    ) -> Iterator[Ranking]:
        """Yield each query's `top_k` as words of `vectors`, without its `excluded_words`."""
        min_score = np.finfo(np.float32).min if self.min_cosine is None else self.min_cosine
        lengths, get_word = (
            (top_k.scores >= min_score).sum(axis=1).tolist(),
            vectors.words.__getitem__,
        )
        for scores, rows, length, excluded in zip(*top_k, lengths, excluded_words, strict=True):
            pairs = zip(map(get_word, rows[:length].tolist()), scores.tolist(), strict=False)
            yield [pair for pair in pairs if pair[0] not in excluded][: self.k]


def rank_queries(
    vectors: Queryable, queries: Sequence[Query], result_filter: ResultFilter, method: str = "add"
) -> Iterator[Ranking | Cw2vecError]:
    """Run a batch of queries.

    Args:
        vectors: The vectors to search.
        queries: The queries.
        result_filter: Selects the results.
        method: `add` or `mul`. It applies only to analogies.

    Yields:
        Each query's ranking, or its error.

    Raises:
        Cw2vecError: `method` is unknown, or `result_filter` selects no candidate.
    """
    if method not in ANALOGY_METHODS:
        raise Cw2vecError(f"unknown method {method!r}; expected add or mul")
    candidate_rows = result_filter.select_candidates(vectors)
    batch_size = max(
        1, min(_QUERIES_PER_BATCH, MAX_RESULT_COUNT // max(1, min(result_filter.k, len(vectors))))
    )
    for start in range(0, len(queries), batch_size):
        yield from _rank_batch(
            vectors, queries[start : start + batch_size], result_filter, method, candidate_rows
        )


def _rank_batch(
    vectors: Queryable,
    queries: Sequence[Query],
    result_filter: ResultFilter,
    method: str,
    candidate_rows: IndexArray | None,
) -> Iterator[Ranking | Cw2vecError]:
    words, token_ids = encode_sentences([*query.negative, *query.positive] for query in queries)
    query_vectors = QueryVectors(vectors, words)
    # For each method: the search vectors, and the words to exclude from their results.
    searches: dict[str, list[tuple[Float32Array, list[str]]]] = {
        name: [] for name in ANALOGY_METHODS
    }
    outcomes: list[str | Cw2vecError] = []
    query_characters = []
    for query, indices in zip(queries, token_ids, strict=True):
        unit_vectors, negative_count = query_vectors.unit_vectors[indices], len(query.negative)
        query_method = method if (negative_count, len(indices)) == (1, 3) else "add"
        try:
            query_vectors.check_valid(indices)
            target = (
                unit_vectors
                if query_method == "mul"
                else combine_vectors(unit_vectors[negative_count:], unit_vectors[:negative_count])
            )
        except Cw2vecError as error:
            outcomes.append(error)
            continue
        # A single misspelled word should return its correction. In a multi-word query, the
        # correction would always rank first, so it is excluded.
        excluded_words = (
            query_vectors.get_resolved_words(indices) if len(indices) > 1 else [words[indices[0]]]
        )
        searches[query_method].append((target, excluded_words))
        outcomes.append(query_method)
        if result_filter.exclude_shared_characters and query_method == "add":
            resolved_words = query_vectors.get_resolved_words(indices[negative_count:])
            query_characters.append("".join([*query.positive, *resolved_words]))
    rankings = {}
    for query_method, entries in searches.items():
        if entries:
            targets, exclusion_lists = (
                np.array([target for target, _ in entries]),
                [excluded_words for _, excluded_words in entries],
            )
            k = result_filter.k + max(map(vectors.count_max_rows, exclusion_lists))
            search_index = vectors.search_index
            is_additive = query_method == "add"
            mask = (
                vectors.character_index.create_mask(query_characters) if query_characters else None
            )
            top_k = (
                search_index.find_nearest(targets, k, candidate_rows, mask)
                if is_additive
                else search_index.find_best_cosmul(targets, k)
            )
            rankings[query_method] = result_filter.build_rankings(vectors, top_k, exclusion_lists)
    for outcome in outcomes:
        yield next(rankings[outcome]) if isinstance(outcome, str) else outcome


def combine_vectors(positive: Float32Array, negative: Float32Array) -> Float32Array:
    """Return the normalized sum of the rows of `positive` minus those of `negative`.

    Raises:
        Cw2vecError: There are no rows, or they cancel out.
    """
    if len(positive) == 1 and not len(negative):
        single_vector: Float32Array = positive[0]
        return single_vector
    if not len(positive) + len(negative):
        raise Cw2vecError("a query must contain at least one word")
    total: Float32Array = positive.sum(axis=0) - negative.sum(axis=0)
    if (length := float(np.linalg.norm(total))) < _MIN_SUM_NORM:
        raise Cw2vecError("the positive and negative words cancel out: their sum is a zero vector")
    return total / np.float32(length)


def rank_vector(
    vectors: Queryable, vector: ArrayLike, negative: Sequence[str], result_filter: ResultFilter
) -> Ranking:
    """Rank `vectors` by cosine with `vector` minus the `negative` words, under `result_filter`.

    Raises:
        Cw2vecError: `vector` is invalid, or a negative word has no nonzero vector.
    """
    if result_filter.exclude_shared_characters:
        raise Cw2vecError("exclude_shared_characters requires a query of words, got a vector")
    query_vector = np.asarray(vector)
    is_vector = query_vector.shape == (vectors.dim,) and query_vector.dtype.kind in "iuf"
    if not (
        is_vector
        and np.isfinite(query_vector := query_vector.astype(np.float32)).all()
        and query_vector.any()
    ):
        raise Cw2vecError(f"expected words, or a vector of {vectors.dim} finite numbers, not all 0")
    negative_vectors = QueryVectors(vectors, negative)
    negative_vectors.check_valid()
    target, excluded_words = (
        combine_vectors(normalize_rows(query_vector[None]), negative_vectors.unit_vectors),
        negative_vectors.get_resolved_words(),
    )
    k = result_filter.k + vectors.count_max_rows(excluded_words)
    top_k = vectors.search_index.find_nearest(
        target[None], k, result_filter.select_candidates(vectors)
    )
    return next(result_filter.build_rankings(vectors, top_k, [excluded_words]))


def rank_all_words(
    vectors: Queryable, result_filter: ResultFilter
) -> Iterator[tuple[str, Ranking]]:
    """Yield each nonzero word of `vectors` in order, with its ranking under `result_filter`."""
    candidate_rows = result_filter.select_candidates(vectors)
    rows = np.arange(len(vectors)) if candidate_rows is None else candidate_rows
    words = [vectors.words[row] for row in rows.tolist()]
    is_valid = (vectors.search_index.get_inverse_norms(rows) > 0) & (
        vectors.get_indices(words) == rows
    )
    if result_filter.exclude_shared_characters:
        words = list(compress(words, is_valid.tolist()))
        results = rank_queries(vectors, [Query([word]) for word in words], result_filter)
        # A word with a nonzero vector has no error.
        return zip(words, cast("Iterator[Ranking]", results), strict=True)
    result_count = result_filter.k + max(
        (vectors.count_max_rows([word]) for word in vectors.duplicate_counts), default=1
    )

    def iter_rankings() -> Iterator[Ranking]:
        remaining_words = iter(words)
        for top_k in vectors.search_index.iter_all_nearest(result_count, candidate_rows):
            excluded_words = [[word] for word in islice(remaining_words, len(top_k.rows))]
            yield from result_filter.build_rankings(vectors, top_k, excluded_words)

    return compress(zip(words, iter_rankings(), strict=True), is_valid.tolist())
