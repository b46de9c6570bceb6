"""Score words along the direction from one group of words to another."""

from collections.abc import Iterator, Sequence

import numpy as np

from cw2vec_fast.embeddings.queries.interface import Queryable
from cw2vec_fast.embeddings.queries.query_vectors import QueryVectors
from cw2vec_fast.embeddings.queries.rankings import Ranking, ResultFilter, combine_vectors
from cw2vec_fast.errors import Cw2vecError

_WORDS_PER_BATCH = 1 << 13


class Axis:
    """The mean unit vector of `positive` minus that of `negative`, in `vectors`.

    Both poles have equal weight, regardless of their word counts. A score is the cosine with this
    direction.

    Raises:
        Cw2vecError: A pole is empty, the poles cancel out, or a word has no nonzero vector.
    """

    def __init__(
        self, vectors: Queryable, positive: Sequence[str], negative: Sequence[str]
    ) -> None:
        for side, words in (("positive", positive), ("negative", negative)):
            if not len(words):
                raise Cw2vecError(
                    f"the {side} side of the axis is empty; specify at least one word"
                )
        self._vectors, self._poles = vectors, QueryVectors(vectors, [*positive, *negative])
        self._poles.check_valid()
        sides = np.split(self._poles.unit_vectors, [len(positive)])
        self._direction = combine_vectors(*(side / np.float32(len(side)) for side in sides))

    def score_words(self, words: Sequence[str]) -> Iterator[tuple[str, float] | Cw2vecError]:
        """Yield each of `words` with its score, or its error."""
        for start in range(0, len(words), _WORDS_PER_BATCH):
            query_vectors = QueryVectors(
                self._vectors, batch := words[start : start + _WORDS_PER_BATCH]
            )
            pairs = zip(batch, (query_vectors.unit_vectors @ self._direction).tolist(), strict=True)
            scored: list[tuple[str, float] | Cw2vecError] = list(pairs)
            for index in np.flatnonzero(~query_vectors.is_valid).tolist():
                scored[index] = query_vectors.make_error(index)
            yield from scored

    def rank_extremes(self, result_filter: ResultFilter) -> Ranking:
        """Return `result_filter.k` words per pole in descending order, without pole words."""
        vectors, pole_words = self._vectors, self._poles.get_resolved_words()
        directions = np.array([self._direction, -self._direction])
        k = result_filter.k + vectors.count_max_rows(pole_words)
        top_k = vectors.search_index.find_nearest(
            directions, k, result_filter.select_candidates(vectors)
        )
        high, low = result_filter.build_rankings(vectors, top_k, [pole_words, pole_words])
        selected = dict(high)  # In a small vocabulary, the two lists overlap.
        return high + [(word, -score) for word, score in reversed(low) if word not in selected]

    def rank_vocabulary(self, result_filter: ResultFilter) -> Ranking:
        """Return all words that `result_filter` selects, in descending order of score."""
        vectors, rows = self._vectors, result_filter.select_candidates(self._vectors)
        rows = np.arange(len(vectors)) if rows is None else rows
        scores = vectors.search_index.compute_cosines(self._direction[None])[0]
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        words = map(vectors.words.__getitem__, rows.tolist())
        return list(zip(words, scores[rows].tolist(), strict=True))
