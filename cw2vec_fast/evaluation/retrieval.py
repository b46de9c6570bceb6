"""Synonyms and typos: how often an expected word is among a query's ten nearest neighbors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sized
from typing import override

import numpy as np

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.sentences import encode_sentences
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.evaluation.columns import count_index_columns
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.item_set import ItemSet
from cw2vec_fast.evaluation.results import Result, Score, compute_accuracy
from cw2vec_fast.evaluation.word_pairs import read_word_pairs
from cw2vec_fast.io.tables import ANY_DELIMITER, Schema, Table
from cw2vec_fast.runtime.arrays import IndexArray

NEIGHBOR_COUNT = 10

# Tongyici Cilin starts a line with a code. It ends in = for synonyms, and in # or @ for others.
CILIN_CODE = re.compile(r"[A-L][a-z]\d\d[A-Z]\d\d[=#@]")


def find_neighbors(comparison: Comparison, file_index: int, queries: IndexArray) -> IndexArray:
    """Return the canonical rows of the nearest neighbors of each word index in `queries`.

    The query word itself is excluded. A query without a vector has -1 for every neighbor.
    """
    unit_vectors = normalize_rows(comparison.vectors[file_index][queries])
    candidates = (
        comparison.files[file_index]
        .search_index.find_nearest(unit_vectors, NEIGHBOR_COUNT + 1)
        .rows
    )
    in_vocabulary = comparison.in_vocabulary[file_index, queries]
    query_rows = np.where(in_vocabulary, comparison.rows[file_index, queries], -1)[:, None]
    order = np.argsort(candidates == query_rows, axis=1, kind="stable")
    rows = np.take_along_axis(candidates, order, axis=1)[:, :NEIGHBOR_COUNT]
    neighbors: IndexArray = comparison.canonical_rows[file_index][rows]
    neighbors[~unit_vectors.any(axis=1, keepdims=True) | (neighbors == query_rows)] = -1
    return neighbors


class SynonymSet(ItemSet):
    """Groups of synonyms. Each word is a query, and the others in its group are the answers."""

    task = "synonyms"
    unit = "words"
    resolves_oov = True

    def __init__(self, table: Table) -> None:
        self.name = table.name
        schema = Schema("synonyms", bool, dialects=[ANY_DELIMITER], mixed_whitespace=False)
        rows = [row for row in table.read_items(schema) if row[1]]
        first_column = count_index_columns(rows)
        groups = [
            [word for cell in row[first_column:] for word in cell.split("、") if word]
            for _, row in rows
        ]
        groups = [
            group[1:] if CILIN_CODE.fullmatch(group[0]) else group
            for group in filter(None, groups)
            if group[0].endswith("=") or not CILIN_CODE.fullmatch(group[0])
        ]
        self.words, encoded_groups = encode_sentences(
            group for group in groups if len(set(group)) > 1
        )
        if not encoded_groups:
            raise Cw2vecError(f"{table.name}: no row has two words; put synonyms on one line")
        self.groups = [group.tolist() for group in encoded_groups]

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        in_vocabulary = comparison.in_vocabulary
        in_all_files = np.logical_and.reduce(in_vocabulary)
        in_any_file = np.logical_or.reduce(in_vocabulary)
        answer_sets: dict[int, list[set[int]]] = defaultdict(list)
        is_covered = np.zeros_like(in_vocabulary)
        for group in self.groups:
            members = np.unique(group)
            is_known = in_vocabulary[:, members]
            is_covered[:, members] |= is_known & (is_known.sum(axis=1, keepdims=True) > 1)
            answers = set(members[in_all_files[members]].tolist())
            for word in members.tolist():
                if len(answers) > (word in answers):  # There is an answer other than the query.
                    answer_sets[word].append(answers)
        characters = list(map(set, self.words))

        def has_disjoint_word(word: int, others: Iterable[int]) -> bool:
            """Return whether one of `others` has no character in common with `word`."""
            return any(characters[word].isdisjoint(characters[other]) for other in others)

        all_queries = np.fromiter(answer_sets, np.intp)
        known_queries = all_queries[in_all_files[all_queries]]
        oov_queries = all_queries[~in_any_file[all_queries]]
        disjoint_queries = [
            word
            for word in known_queries.tolist()
            if any(has_disjoint_word(word, answers) for answers in answer_sets[word])
        ]
        accuracies = []
        for file_index, file in enumerate(comparison.files):
            queries = (
                np.concatenate([known_queries, oov_queries]) if file.can_compose else known_queries
            )
            neighbor_rows = find_neighbors(comparison, file_index, queries).tolist()
            # With ignore_case, several words of the test set can map to one row.
            words_by_row: dict[int, list[int]] = defaultdict(list)
            for word in np.flatnonzero(in_all_files).tolist():
                words_by_row[int(comparison.rows[file_index, word])].append(word)
            hits = {}
            for word, rows in zip(queries.tolist(), neighbor_rows, strict=True):
                neighbors = {other for row in rows for other in words_by_row.get(row, ())}
                hits[word] = [
                    other for answers in answer_sets[word] for other in answers & neighbors
                ]
            outcomes = (
                [bool(hits[word]) for word in known_queries.tolist()],
                [has_disjoint_word(word, hits[word]) for word in disjoint_queries],
                [bool(hits[word]) for word in oov_queries.tolist() if file.can_compose],
            )
            accuracies.append(list(map(compute_accuracy, outcomes)))
        metric_queries: dict[str, Sized] = {
            "known": known_queries,
            "apart": disjoint_queries,
            "unseen": oov_queries,
        }
        scores = [
            Score(
                metric, [values[index] for values in accuracies], items=len(metric_queries[metric])
            )
            for index, metric in enumerate(metric_queries)
        ]
        return self.make_result(is_covered, scores, len(known_queries))


class TypoSet(ItemSet):
    """Pairs of a mistyped word and the intended word."""

    task = "typos"
    unit = "pairs"
    resolves_oov = corrects_typos = True

    def __init__(self, table: Table) -> None:
        self.name = table.name
        self.words, self.pairs = read_word_pairs(
            table,
            "a mistyped word and the intended one",
            "wrong|typo|error|misspelling|typed|错词|错字|错误|错别字",
            "right|correct|correction|intended|正词|正字|正确",
        )

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        typos, corrections = self.pairs.T
        # A typo that is in the vocabulary is never corrected, so its pair is excluded.
        is_covered = ~comparison.in_vocabulary[:, typos] & comparison.in_vocabulary[:, corrections]
        typos, corrections = self.pairs[is_covered.all(axis=0)].T

        def score_file(file_index: int) -> float | None:
            if not comparison.files[file_index].can_compose:
                return None
            neighbors = find_neighbors(comparison, file_index, typos)
            expected_rows = comparison.rows[file_index, corrections]
            return compute_accuracy((expected_rows == neighbors.T).any(axis=0))

        values = list(map(score_file, range(len(comparison.files))))
        return self.make_result(is_covered, [Score("found", values)])
