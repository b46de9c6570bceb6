"""Spelling bias: how often a word's ten nearest neighbors only share a character with it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Self, override

import numpy as np

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.evaluation.columns import count_index_columns
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.item_set import ItemSet
from cw2vec_fast.evaluation.results import Result, Score, compute_accuracy
from cw2vec_fast.evaluation.retrieval import CILIN_CODE, find_neighbors
from cw2vec_fast.io.tables import ANY_DELIMITER, Schema, Table
from cw2vec_fast.runtime.arrays import IndexArray

# The first two characters of a Tongyici Cilin code select one of its 95 classes.
_CILIN_CLASS_LENGTH = 2
_WORD_HEADER = re.compile("names?|words?|姓名|人名|名字|[词詞][语語]?", re.IGNORECASE)


def _read_rows(table: Table, expected: str) -> list[tuple[int, list[str]]]:
    """Return the line number and the non-empty cells of each row, without a header."""
    schema = Schema(expected, bool, dialects=[ANY_DELIMITER], mixed_whitespace=False)
    rows = [row for row in table.read_items(schema) if any(row[1])]
    first_column = count_index_columns(rows)
    rows = [(line_number, [*filter(None, cells[first_column:])]) for line_number, cells in rows]
    rows = [row for row in rows if row[1]]
    return rows[1:] if len(rows) > 1 and _WORD_HEADER.fullmatch(rows[0][1][0]) else rows


def _iter_neighbor_pairs(
    comparison: Comparison, file_index: int, queries: IndexArray
) -> Iterator[tuple[int, str, bool]]:
    """Yield each word index of `queries`, each neighbor, and whether they share a character."""
    words = comparison.files[file_index].words
    neighbor_rows = find_neighbors(comparison, file_index, queries).tolist()
    for query, rows in zip(queries.tolist(), neighbor_rows, strict=True):
        characters = set(comparison.matched_words[file_index][query])
        for row in rows:
            if row >= 0:
                yield query, words[row], not characters.isdisjoint(words[row])


class NameSet(ItemSet):
    """Personal names, whose characters say little about their use."""

    task = "names"
    unit = "words"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        self.words = list(dict.fromkeys(cells[0] for _, cells in _read_rows(table, "a name")))

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        queries = np.flatnonzero(comparison.in_vocabulary.all(axis=0))
        values = [
            compute_accuracy([pair[2] for pair in _iter_neighbor_pairs(comparison, index, queries)])
            for index in range(len(comparison.files))
        ]
        return self.make_result(comparison.in_vocabulary, [Score("shared", values)])


class SemanticClassSet(ItemSet):
    """Words with their semantic classes. Neighbors outside the set are not scored."""

    task = "classes"
    unit = "words"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        classes: dict[str, set[str]] = defaultdict(set)
        for line_number, (first, *others) in _read_rows(table, "a word and its classes"):
            if not others:
                raise table.make_error(line_number, f"{first[:20]!r} has no class")
            if CILIN_CODE.fullmatch(first):
                for word in others:
                    classes[word].add(first[:_CILIN_CLASS_LENGTH])
            else:
                classes[first].update(others)
        if len(set().union(*classes.values())) < 2:
            raise Cw2vecError(f"{table.name}: expected words of at least two classes")
        self.words, self.classes = list(classes), list(classes.values())
        self.is_query = np.ones(len(self.words), np.bool_)

    def select_queries(self, words: Iterable[str]) -> Self:
        """Return this set with only `words` as queries. Every word still counts as a neighbor."""
        selected, queries = copy(self), set(words)
        selected.is_query = np.array([word in queries for word in self.words])
        return selected

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        queries = np.flatnonzero(comparison.in_vocabulary.all(axis=0) & self.is_query)

        def score_file(file_index: int) -> float | None:
            classes = dict(zip(comparison.matched_words[file_index], self.classes, strict=True))
            return compute_accuracy(
                [
                    shares_character and self.classes[query].isdisjoint(classes[neighbor])
                    for query, neighbor, shares_character in _iter_neighbor_pairs(
                        comparison, file_index, queries
                    )
                    if neighbor in classes
                ]
            )

        values = list(map(score_file, range(len(comparison.files))))
        is_covered = comparison.in_vocabulary[:, self.is_query]
        return self.make_result(is_covered, [Score("false", values)])
