"""Rank a collection of texts for a query, by word vectors and literal overlap together.

The score is a weighted mean of four similarities from 0 to 1, with the collection's IDF weights:

1. The F-measure of the shared terms. search_features.py defines terms, syllables and bigrams.
2. The TF-IDF cosine of the syllables, which emphasizes rare ones and tolerates homophone typos.
3. The F-measure of the words, where each word matches its most similar word in the other text by
   their squared cosine. The IDF is squared, so names outweigh function words. A word with a digit
   matches only itself.
4. The F-measure of the shared bigrams, which reflects the word order.

The score is reduced if only one of the two texts is negated. Inverted indexes select the candidates
by an approximation of the F-measures, and only the candidates are scored exactly.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import batched, chain
from numbers import Integral
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from cw2vec_fast._core.ranking import push_top_k, sort_heaps
from cw2vec_fast._core.text_search import (
    InvertedIndex,
    ScoreAccumulator,
    compute_row_maxima,
    gather_rows,
)
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array, Int64Array
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.text.search_features import (
    BIGRAM_BITS,
    NEGATION_TERMS,
    extract_features,
    is_negated,
)

MAX_TEXT_COUNT = 50_000_000
# In characters.
MAX_TEXT_LENGTH = 1_000_000
MAX_COLLECTION_LENGTH = 1_000_000_000
MAX_QUERY_LENGTH = 10_000

TERM_WEIGHT, SYLLABLE_WEIGHT, WORD_WEIGHT, BIGRAM_WEIGHT = 0.32, 0.32, 0.32, 0.04
# Candidate selection omits the syllables, whose posting lists are long. Terms and bigrams share
# their weight.
_CANDIDATE_TERM_WEIGHT = TERM_WEIGHT + SYLLABLE_WEIGHT / 2
_CANDIDATE_BIGRAM_WEIGHT = BIGRAM_WEIGHT + SYLLABLE_WEIGHT / 2
# The weight of recall in each F-measure: a missing part of the query costs more than extra text.
RECALL_WEIGHT = 0.75
NEGATION_MISMATCH_FACTOR = 0.5
# The number of candidates in addition to the `k` results.
EXTRA_CANDIDATE_COUNT = 50
# A query word also selects candidates by this many neighbors. They come from the collection's first
# `MAX_NEIGHBOR_VOCAB_SIZE` words in the vocabulary's order, which have the most reliable vectors.
NEIGHBOR_COUNT, MAX_NEIGHBOR_VOCAB_SIZE = 3, 20_000
# A feature of more texts selects no candidates, unless it is one of the query's rarest of its kind.
MAX_POSTING_COUNT = 2_000
MIN_SELECTING_FEATURE_COUNT = 3

# These bound the memory of the intermediate matrices.
_QUERIES_PER_BATCH, _QUERY_WORDS_PER_BLOCK, _WORDS_PER_TILE = 1024, 256, 2048
_QUERIES_PER_TASK = 64
# In a smaller collection, a query spends most of its time in Python, and threads only add overhead.
_MIN_THREADED_TEXT_COUNT = 300_000
_DIGIT = re.compile(r"\d")


class SearchResult(NamedTuple):
    """A text, its position in the collection counted from 1, and its score from 0 to 1."""

    record_number: int
    score: float
    text: str


type _QueryResult = list[SearchResult] | Cw2vecError


class _Query(NamedTuple):
    """A query's distinct features, as IDs of the collection, and their counts."""

    is_negated: bool
    terms: tuple[Int64Array, Int64Array]
    syllables: tuple[Int64Array, Int64Array]
    bigrams: tuple[Int64Array, Int64Array]
    word_ids: Int64Array
    word_weights: Float32Array
    word_vectors: Float32Array
    expansion_ids: Int64Array  # [word, rank], in descending order of similarity.
    expansion_similarities: Float32Array


class TextIndex:
    """A collection of texts, indexed once for any number of queries.

    Args:
        vectors: A model or plain word vectors.
        texts: Raw or segmented texts. One without letters or digits keeps its record number, and
            is never a result.

    Raises:
        Cw2vecError: `texts` is not an iterable of strings, has no letters or digits, or exceeds
            `MAX_TEXT_COUNT`, `MAX_TEXT_LENGTH` or `MAX_COLLECTION_LENGTH`.
    """

    def __init__(self, vectors: Vectors, texts: Iterable[str]) -> None:
        self.texts = _collect_texts(texts)
        self._vectors, self._tokenizer = vectors, vectors.tokenizer
        features = extract_features(self._tokenizer, self.texts)
        if not features.words:
            raise Cw2vecError("the collection is empty: no text has a letter or a digit")
        self._word_ids = {word: index for index, word in enumerate(features.words)}
        self._term_ids = {term: index for index, term in enumerate(features.terms)}
        self._syllable_ids = {syllable: index for index, syllable in enumerate(features.syllables)}
        build_term_index = partial(InvertedIndex, features.term_indptr)
        with (
            _get_threadpool_controller().limit(limits=1),
            ThreadPoolExecutor(count_usable_cpus()) as executor,
        ):
            futures = [
                executor.submit(build_term_index, features.bigram_ids, 1 << BIGRAM_BITS),
                executor.submit(build_term_index, features.term_ids, len(features.terms)),
                executor.submit(
                    build_term_index, features.syllable_ids, len(features.syllables), False
                ),
                executor.submit(
                    InvertedIndex, features.word_indptr, features.word_ids, len(features.words)
                ),
            ]
            self._word_vectors = self._embed_words(features.tokens)
        self._bigrams, self._terms, self._syllables, self._words = (f.result() for f in futures)
        self._candidate_divisors = (1 - RECALL_WEIGHT) * (
            _CANDIDATE_TERM_WEIGHT * self._terms.total_weights
            + WORD_WEIGHT * self._words.total_weights
            + _CANDIDATE_BIGRAM_WEIGHT * self._bigrams.total_weights
        )
        # A text with a negation's term is -1 until it is first a candidate, and then 0 or 1.
        self._negations = np.zeros(len(self.texts), np.int8)
        term_ids = _map_features(NEGATION_TERMS, self._term_ids)[:, None]
        accumulator = ScoreAccumulator(len(self.texts))
        accumulator.add_matches(self._terms, term_ids, np.ones(term_ids.shape, np.float32))
        self._negations[accumulator.pop_scores(self._candidate_divisors, 0)[0]] = -1

    def __len__(self) -> int:
        return len(self.texts)

    def search(self, query: str, k: int = 10) -> list[SearchResult]:
        """Return the texts that best match a query.

        Args:
            query: Raw or segmented text.
            k: The maximum number of results.

        Returns:
            The results, best first, with ties in the collection's order. There are fewer than `k`
            if few texts share a term, a bigram or a similar word with `query`.

        Raises:
            Cw2vecError: `k` is not a positive integer, or `query` is not a string, has no letters
                or digits, or is longer than `MAX_QUERY_LENGTH`.
        """
        [results] = self.search_many([query], k)
        if isinstance(results, Cw2vecError):
            raise results
        return results

    def search_many(
        self, queries: Iterable[str], k: int = 10
    ) -> Iterator[list[SearchResult] | Cw2vecError]:
        """Answer many queries, faster than one `search` call for each.

        Args:
            queries: Raw or segmented texts.
            k: The maximum number of results for each query.

        Returns:
            An iterator over the results of each query. An invalid query yields its error, so that
            it does not stop the others.

        Raises:
            Cw2vecError: `k` is not a positive integer, or `queries` is a single string.
        """
        if not isinstance(k, Integral) or k < 1:
            raise Cw2vecError(f"k must be a positive integer, got {k!r}")
        if isinstance(queries, str):
            raise Cw2vecError("queries must be an iterable of strings, got one string")
        batches = batched(queries, _QUERIES_PER_BATCH, strict=False)
        return (results for batch in batches for results in self._search_batch(batch, int(k)))

    def _search_batch(self, queries: Sequence[str], k: int) -> Iterable[_QueryResult]:
        def search_task(task: Sequence[_Query | Cw2vecError]) -> list[_QueryResult]:
            accumulator = ScoreAccumulator(len(self))
            return [
                query if isinstance(query, Cw2vecError) else self._rank_texts(query, k, accumulator)
                for query in task
            ]

        # BLAS threads spin between the many small products, which is slow on a busy machine.
        with _get_threadpool_controller().limit(limits=1):
            tasks = list(batched(self._encode_queries(queries), _QUERIES_PER_TASK, strict=False))
            use_threads = len(self) >= _MIN_THREADED_TEXT_COUNT
            return chain.from_iterable(_map_tasks(search_task, tasks, use_threads))

    def _embed_words(self, words: list[str]) -> Float32Array:
        """Return unit vectors, with zero for a word that has a digit or has no vector."""
        matrix = np.zeros((len(words), self._vectors.dim), np.float32)
        indices = [index for index, word in enumerate(words) if not _DIGIT.search(word)]
        for batch in batched(indices, _WORDS_PER_TILE, strict=False):
            word_vectors, _ = self._vectors.lookup([words[index] for index in batch])
            matrix[list(batch)] = normalize_rows(word_vectors)
        return matrix

    def _is_negated(self, text: str) -> bool:
        return is_negated(self._tokenizer.segmenter.normalize_text(text))

    def _encode_queries(self, queries: Sequence[str]) -> Iterator[_Query | Cw2vecError]:
        errors = [_validate_text(query, "a query", MAX_QUERY_LENGTH) for query in queries]
        texts = ["" if error else query for query, error in zip(queries, errors, strict=True)]
        features = extract_features(self._tokenizer, texts)
        word_ids = _map_features(features.words, self._word_ids)
        term_ids = _map_features(features.terms, self._term_ids)
        syllable_ids = _map_features(features.syllables, self._syllable_ids)
        word_vectors = self._embed_words(features.tokens)
        expansion_ids, similarities = self._expand_words(word_ids, word_vectors)
        for index, (text, error) in enumerate(zip(texts, errors, strict=True)):
            words = features.word_ids[slice(*features.word_indptr[index : index + 2])]
            if not len(words):
                yield error or Cw2vecError(f"the query {text[:50]!r} has no letter or digit")
                continue
            words, word_counts = np.unique(words, return_counts=True)
            span = slice(*features.term_indptr[index : index + 2])
            yield _Query(
                self._is_negated(text),
                _count_features(features.term_ids[span], term_ids),
                _count_features(features.syllable_ids[span], syllable_ids),
                np.unique(features.bigram_ids[span].astype(np.int64), return_counts=True),
                word_ids[words],
                self._words.idf[word_ids[words]] * word_counts.astype(np.float32),
                word_vectors[words],
                expansion_ids[words],
                similarities[words],
            )

    def _expand_words(
        self, word_ids: Int64Array, word_vectors: Float32Array
    ) -> tuple[Int64Array, Float32Array]:
        """Return each query word's ID followed by those of its neighbors, and the similarities."""
        neighbor_vectors = self._word_vectors[:MAX_NEIGHBOR_VOCAB_SIZE]
        cosines = np.zeros((len(word_ids), NEIGHBOR_COUNT), np.float32)
        neighbor_ids = np.zeros(cosines.shape, np.int64)

        def expand_block(first_row: int) -> None:
            rows = slice(first_row, first_row + _QUERY_WORDS_PER_BLOCK)
            for start in range(0, len(neighbor_vectors), _WORDS_PER_TILE):
                tile = word_vectors[rows] @ neighbor_vectors[start : start + _WORDS_PER_TILE].T
                offsets = word_ids[rows] - start
                in_tile = (offsets >= 0) & (offsets < tile.shape[1])
                tile[in_tile, offsets[in_tile]] = 0
                push_top_k(tile, start, cosines[rows], neighbor_ids[rows])

        _map_tasks(expand_block, range(0, len(word_ids), _QUERY_WORDS_PER_BLOCK), use_threads=True)
        sort_heaps(cosines, neighbor_ids)
        return np.insert(neighbor_ids, 0, word_ids, 1), np.insert(cosines**2, 0, 1, axis=1)

    def _rank_texts(
        self, query: _Query, k: int, accumulator: ScoreAccumulator
    ) -> list[SearchResult]:
        candidates = self._select_candidates(query, k + EXTRA_CANDIDATE_COUNT, accumulator)
        if not len(candidates):
            return []
        scores = self._score_texts(query, candidates)
        best = np.lexsort((candidates, -scores))[:k]
        return [
            SearchResult(index + 1, score, self.texts[index])
            for index, score in zip(candidates[best].tolist(), scores[best].tolist(), strict=True)
        ]

    def _select_candidates(
        self, query: _Query, count: int, accumulator: ScoreAccumulator
    ) -> Int32Array:
        """Return at most `count` texts, by one F-measure over all kinds of features."""
        word_weights = WORD_WEIGHT * query.word_weights
        weights = query.expansion_similarities * word_weights[:, None]
        weights[self._words.text_frequencies[query.expansion_ids] > MAX_POSTING_COUNT] = 0
        accumulator.add_matches(self._words, query.expansion_ids, weights)
        query_weight = float(word_weights.sum())
        for index, (features, counts), kind_weight in (
            (self._terms, query.terms, _CANDIDATE_TERM_WEIGHT),
            (self._bigrams, query.bigrams, _CANDIDATE_BIGRAM_WEIGHT),
        ):
            weights = kind_weight * index.idf[features]
            frequencies = index.text_frequencies[features]
            query_weight += float(weights @ counts)
            lowest_frequencies = np.sort(frequencies[frequencies > 0])[:MIN_SELECTING_FEATURE_COUNT]
            weights[frequencies > lowest_frequencies.max(initial=MAX_POSTING_COUNT)] = 0
            accumulator.add_matches(index, features[:, None], weights[:, None])
        offset = RECALL_WEIGHT * query_weight
        texts, scores = accumulator.pop_scores(self._candidate_divisors, offset)
        if len(texts) <= count:
            return texts
        best_scores, indices = np.full((1, count), -1, np.float32), np.zeros((1, count), np.intp)
        push_top_k(scores[None], 0, best_scores, indices)
        best_texts: Int32Array = texts[indices[0]]
        return best_texts

    def _score_texts(self, query: _Query, texts: Int32Array) -> Float32Array:
        term_scores = _compute_overlap(self._terms, *query.terms, texts)
        _, cosines = self._syllables.compare_texts(*query.syllables, texts)
        bigram_scores = _compute_overlap(self._bigrams, *query.bigrams, texts)
        scores = TERM_WEIGHT * term_scores + SYLLABLE_WEIGHT * cosines
        scores += WORD_WEIGHT * self._compare_words(query, texts) + BIGRAM_WEIGHT * bigram_scores
        for index in texts[self._negations[texts] < 0].tolist():
            self._negations[index] = self._is_negated(self.texts[index])
        scores[self._negations[texts] != query.is_negated] *= NEGATION_MISMATCH_FACTOR
        return scores.clip(0, 1)

    def _compare_words(self, query: _Query, texts: Int32Array) -> Float32Array:
        """Return the F-measure of each text's best word matches with `query`."""
        indptr, word_ids = gather_rows(self._words.indptr, self._words.feature_ids, texts)
        distinct_ids, rows = np.unique(word_ids, return_inverse=True)
        text_vectors = self._word_vectors[distinct_ids]
        best_similarities = np.zeros(len(distinct_ids), np.float32)
        query_weights = query.word_weights * self._words.idf[query.word_ids]
        recall = np.zeros(len(texts), np.float32)
        for start in range(0, len(query.word_ids), _QUERY_WORDS_PER_BLOCK):
            block = slice(start, start + _QUERY_WORDS_PER_BLOCK)
            similarities = (text_vectors @ query.word_vectors[block].T).clip(0, 1) ** 2
            similarities[distinct_ids[:, None] == query.word_ids[block]] = 1
            np.maximum(best_similarities, similarities.max(1), out=best_similarities)
            maxima = compute_row_maxima(indptr, rows.astype(np.int32), similarities)
            recall += maxima @ query_weights[block]
        recall /= query_weights.sum()
        text_weights = self._words.idf[word_ids] ** 2
        precision = np.add.reduceat(best_similarities[rows] * text_weights, indptr[:-1])
        precision /= np.add.reduceat(text_weights, indptr[:-1])
        return _compute_f_measure(precision, recall)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


def _map_tasks[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task], use_threads: bool
) -> list[Result]:
    if not use_threads or len(tasks) < 2:
        return list(map(function, tasks))
    with ThreadPoolExecutor(count_usable_cpus()) as executor:
        return list(executor.map(function, tasks))


def _compute_f_measure(precision: Float32Array, recall: Float32Array) -> Float32Array:
    divisors = RECALL_WEIGHT * precision + (1 - RECALL_WEIGHT) * recall
    f_measures: Float32Array = precision * recall / np.maximum(divisors, 1e-30)
    return f_measures


def _compute_overlap(
    index: InvertedIndex, features: Int64Array, counts: Int64Array, texts: Int32Array
) -> Float32Array:
    """Return the F-measure of the features that each of `texts` shares with a query."""
    overlaps, _ = index.compare_texts(features, counts, texts)
    recall = overlaps / float(index.idf[features] @ counts)
    return _compute_f_measure(overlaps / index.total_weights[texts], recall)


def _map_features(features: list[str], ids: dict[str, int]) -> Int64Array:
    """Return the ID of each of `features`, or `len(ids)` for one that the collection lacks."""
    return np.array([ids.get(feature, len(ids)) for feature in features], np.int64)


def _count_features(
    query_ids: Int32Array, collection_ids: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return the sorted `collection_ids` of the distinct `query_ids`, and their counts.

    Features that the collection lacks share an ID, but remain separate entries.
    """
    distinct_ids, counts = np.unique(query_ids, return_counts=True)
    order = collection_ids[distinct_ids].argsort()
    return collection_ids[distinct_ids[order]], counts[order]


def _validate_text(text: object, name: str, max_length: int) -> Cw2vecError | None:
    if not isinstance(text, str):
        return Cw2vecError(f"{name} must be a string, got {type(text).__name__}")
    if len(text) > max_length:
        return Cw2vecError(f"{name} has {len(text):,} characters; the limit is {max_length:,}")
    return None


def _collect_texts(texts: Iterable[str]) -> tuple[str, ...]:
    """Read `texts`, and stop at the first that is invalid or exceeds a limit."""
    if isinstance(texts, str):
        raise Cw2vecError("texts must be an iterable of strings, got one string")
    collected: list[str] = []
    total_length = 0
    for batch in batched(texts, 1024, strict=False):
        if set(map(type, batch)) != {str} or max(map(len, batch)) > MAX_TEXT_LENGTH:
            for record_number, text in enumerate(batch, len(collected) + 1):
                if error := _validate_text(text, f"text {record_number:,}", MAX_TEXT_LENGTH):
                    raise error
        collected += batch
        total_length += sum(map(len, batch))
        if len(collected) > MAX_TEXT_COUNT or total_length > MAX_COLLECTION_LENGTH:
            raise Cw2vecError(
                f"the collection exceeds the limit of {MAX_TEXT_COUNT:,} texts "
                f"or {MAX_COLLECTION_LENGTH:,} characters"
            )
    return tuple(collected)
