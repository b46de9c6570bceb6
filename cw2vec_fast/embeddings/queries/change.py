"""Find the words whose vectors differ most between two files."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cw2vec_fast.embeddings.alignment import fit_rotation
from cw2vec_fast.embeddings.queries.interface import Queryable
from cw2vec_fast.embeddings.queries.null_distribution import NullDistribution
from cw2vec_fast.embeddings.queries.query_vectors import QueryVectors
from cw2vec_fast.embeddings.queries.rankings import Query, ResultFilter, rank_queries
from cw2vec_fast.errors import Cw2vecError, warn
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray

_ROWS_PER_BLOCK = 2048
# word2vec.c never trains this word, so its random vector would always be reported as changed.
_UNTRAINED_WORD = "</s>"


class Change(NamedTuple):
    """The change of one word between two files.

    Attributes:
        word: The word.
        score: The normalized change. The largest score that occurs by chance is about 1.
        cosine: The cosine of the word's two vectors, after alignment.
        first_neighbors: Its nearest words in the first file.
        second_neighbors: Its nearest words in the second file.
    """

    word: str
    score: float
    cosine: float
    first_neighbors: list[str]
    second_neighbors: list[str]


class Alignment:
    """The rotation that best maps the shared words of `second` onto those of `first`.

    Raises:
        Cw2vecError: The dimensions differ, or no word is shared.
    """

    def __init__(self, first: Queryable, second: Queryable) -> None:
        if first.dim != second.dim:
            raise Cw2vecError(
                f"cannot align vectors of {first.dim} and of {second.dim} dimensions; "
                "train both with the same --dim"
            )
        self._vector_sets = first, second
        self._rows = _match_rows(first, second)
        if not (shared_count := len(self)):
            raise Cw2vecError("the two files share no words, so they cannot be aligned")
        if shared_count < 2 * first.dim:
            warn(
                f"only {shared_count:,} words are shared, too few to align {first.dim} dimensions: "
                "the changes will be underestimated"
            )
        scales = (
            vectors.search_index.get_inverse_norms(rows) for vectors, rows in self._iter_sides()
        )
        self._scales: Float32Array = np.multiply(*scales)  # These normalize both rows of each pair.
        self.rotation = fit_rotation(second.matrix, first.matrix, self._scales, self._rows[::-1])

    def __len__(self) -> int:
        return len(self._rows[0])

    def _iter_sides(self) -> Iterator[tuple[Queryable, IndexArray]]:
        return zip(self._vector_sets, self._rows, strict=True)

    @cached_property
    def cosines(self) -> Float32Array:
        """The cosine of each shared word's two vectors, after alignment."""
        products = np.empty(len(self), np.float32)
        for start in range(0, len(self), _ROWS_PER_BLOCK):
            block = slice(start, start + _ROWS_PER_BLOCK)
            first, second = (vectors.matrix[rows[block]] for vectors, rows in self._iter_sides())
            products[block] = np.einsum("ij,ij->i", first, second @ self.rotation)
        return (products * self._scales).clip(-1, 1)

    @cached_property
    def _null_distribution(self) -> NullDistribution:
        return NullDistribution(np.maximum(*self._rows), self.cosines)

    def find_most_changed(self, result_filter: ResultFilter, neighbor_count: int) -> list[Change]:
        """Return the top changes under `result_filter`, with `neighbor_count` neighbors each."""
        scores = self._null_distribution.compute_scores(np.maximum(*self._rows), self.cosines)
        indices = np.arange(len(self))
        for vectors, rows in self._iter_sides():
            if (candidate_rows := result_filter.select_candidates(vectors)) is not None:
                indices = indices[np.isin(rows[indices], candidate_rows)]
        if result_filter.k < len(indices):
            indices = indices[
                scores[indices] >= np.partition(scores[indices], -result_filter.k)[-result_filter.k]
            ]
        top_indices = indices[np.argsort(-scores[indices], kind="stable")[: result_filter.k]]
        words = [self._vector_sets[0].words[row] for row in self._rows[0][top_indices].tolist()]
        return self._build_changes(
            words, scores[top_indices], self.cosines[top_indices], result_filter, neighbor_count
        )

    def compute_changes(
        self, words: Sequence[str], result_filter: ResultFilter, neighbor_count: int
    ) -> Iterator[Change | Cw2vecError]:
        """Yield the change of each of `words`, or its error. An OOV word has the last rank.

        Each change lists `neighbor_count` neighbors that satisfy `result_filter.min_count`.
        """
        first, second = sides = [QueryVectors(vectors, words) for vectors in self._vector_sets]
        cosines = np.einsum(
            "ij,ij->i", first.unit_vectors, second.unit_vectors @ self.rotation
        ).clip(-1, 1)
        is_oov = np.minimum(first.rows, second.rows) < 0
        ranks = np.where(
            is_oov, max(map(len, self._vector_sets)), np.maximum(first.rows, second.rows)
        )
        scores = self._null_distribution.compute_scores(ranks, cosines)
        for index, change in enumerate(
            self._build_changes(words, scores, cosines, result_filter, neighbor_count)
        ):
            errors = (
                type(error := side.make_error(index))(f"{name} file: {error}")
                for name, side in zip(("first", "second"), sides, strict=True)
                if not side.is_valid[index]
            )
            yield next(errors, change)

    def _build_changes(
        self,
        words: Sequence[str],
        scores: Float32Array,
        cosines: Float32Array,
        result_filter: ResultFilter,
        neighbor_count: int,
    ) -> list[Change]:
        queries, neighbor_filter = (
            [Query([word]) for word in words],
            ResultFilter(neighbor_count, None, result_filter.min_count),
        )
        neighbor_lists = (
            [
                [] if isinstance(ranking, Cw2vecError) else [word for word, _ in ranking]
                for ranking in rankings
            ]
            for rankings in (
                rank_queries(vectors, queries, neighbor_filter) for vectors in self._vector_sets
            )
        )
        return list(
            map(Change, words, scores.tolist(), cosines.tolist(), *neighbor_lists, strict=True)
        )


def _match_rows(first: Queryable, second: Queryable) -> tuple[IndexArray, IndexArray]:
    """Return the row indices in each file of the words that have a nonzero vector in both."""
    second_rows = second.get_indices(first.words)
    if first.duplicate_counts:
        second_rows[first.get_indices(first.words) != np.arange(len(first))] = -1
    if _UNTRAINED_WORD in first:
        second_rows[first.get_indices([_UNTRAINED_WORD])] = -1
    first_rows = np.flatnonzero(second_rows >= 0)
    first_rows = first_rows[first.search_index.get_inverse_norms(first_rows) > 0]
    first_rows = first_rows[second.search_index.get_inverse_norms(second_rows[first_rows]) > 0]
    return first_rows, second_rows[first_rows]
