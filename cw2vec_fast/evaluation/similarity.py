"""Similarity: the rank correlation between cosines and human ratings of word or sentence pairs."""

import re
import unicodedata
from collections.abc import Sequence
from copy import copy
from itertools import batched, cycle
from typing import Self, override

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.embeddings.cosines import compute_paired_cosines
from cw2vec_fast.embeddings.sentences import encode_sentences
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.evaluation.columns import count_index_columns
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.item_set import ItemSet
from cw2vec_fast.evaluation.results import Result, Score
from cw2vec_fast.io.csv_rows import Row
from cw2vec_fast.io.tables import Schema, Table, find_columns

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_SCORE_NAMES = (
    r"(?!.*(sd|std)).*(score|sim|mean|average|gold|rating|相似度|相关度|分数|得分|评分|均).*"
)


def _parse_number(cell: str) -> float | None:
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _is_item(fields: list[str]) -> bool:
    # A header can contain numbers too, such as rater IDs.
    is_header = bool(find_columns(fields, "word[ _]?1"))
    return (
        len(fields) >= 3
        and not is_header
        and any(_parse_number(cell) is not None for cell in fields)
    )


def _detect_columns(table: Table, rows: list[Row], text_type: str) -> tuple[int, int, int]:
    """Return the indices of the two text columns and of the score column."""
    width = sorted(len(fields) for _, fields in rows)[len(rows) // 2]
    complete_rows = [fields for _, fields in rows if len(fields) >= width]
    data_columns = range(count_index_columns(rows) if width > 3 else 0, width)
    numeric_columns = [
        column
        for column in data_columns
        if 2 * sum(_parse_number(row[column]) is not None for row in complete_rows)
        > len(complete_rows)
    ]
    text_columns = [column for column in data_columns if column not in numeric_columns][:2]
    if len(text_columns) < 2 or not numeric_columns:
        raise Cw2vecError(f"{table.name}: expected two columns of {text_type}s and one of scores")
    header = table.header if len(table.header) == width else []
    named_columns = [
        column for column in find_columns(header, _SCORE_NAMES) if column in numeric_columns
    ]
    trailing_columns = [column for column in numeric_columns if column > text_columns[1]]
    score_column = (named_columns or trailing_columns or numeric_columns)[0]
    return text_columns[0], text_columns[1], score_column


def _compute_ranks(values: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the ranks of `values`. Tied values receive their mean rank."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks: NDArray[np.floating] = (np.cumsum(sizes) - (sizes - 1) / 2)[groups]
    return ranks


def compute_spearman(first: NDArray[np.floating], second: NDArray[np.floating]) -> float | None:
    """Return 100 times Spearman's rho of `first` and `second`, or None if either is constant."""
    if len(first) < 2 or not np.ptp(first) or not np.ptp(second):
        return None
    return 100 * float(np.corrcoef(_compute_ranks(first), _compute_ranks(second))[0, 1])


def _read_rated_pairs(
    table: Table, text_type: str
) -> tuple[list[tuple[str, str]], NDArray[np.float64]]:
    has_sentences = text_type == "sentence"
    expected = f"two {text_type}s and a score"
    schema = Schema(expected, _is_item, multiline=has_sentences, mixed_whitespace=not has_sentences)
    rows = [row for row in table.read_items(schema) if row[1]]
    first, second, score_column = _detect_columns(table, rows, text_type)
    pairs, ratings = [], []
    for line_number, fields in rows:
        if len(fields) <= max(second, score_column) or not (fields[first] and fields[second]):
            raise table.make_error(line_number, f"a {text_type} or the score is missing")
        if (rating := _parse_number(fields[score_column])) is None:
            raise table.make_error(
                line_number, f"the score {fields[score_column][:20]!r} is not a number"
            )
        pairs.append((fields[first], fields[second]))
        ratings.append(rating)
    return pairs, np.array(ratings)


class SimilaritySet(ItemSet):
    """Rated word pairs."""

    task = "similarity"
    unit = "pairs"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        pairs, self.ratings = _read_rated_pairs(table, "word")
        self.words, word_indices = encode_sentences(pairs)
        self.pairs = np.array(word_indices)

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        is_covered = (
            comparison.has_vector[:, self.pairs[:, 0]] & comparison.has_vector[:, self.pairs[:, 1]]
        )
        is_shared = is_covered.all(axis=0)
        first, second = self.pairs[is_shared].T
        values = [
            compute_spearman(
                self.ratings[is_shared], compute_paired_cosines(vectors[first], vectors[second])
            )
            for vectors in comparison.vectors
        ]
        return self.make_result(is_covered, [Score("spearman", values)])


class SentenceSet(ItemSet):
    """Rated sentence pairs. Each file uses all words that it can embed, not only shared ones."""

    task = "sentences"
    unit = "pairs"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        pairs, self.ratings = _read_rated_pairs(table, "sentence")
        self.texts = [text for pair in pairs for text in pair]
        # One list of word indices per text. After `segment_texts`, all texts for each file in turn.
        self.words, self.sentences = encode_sentences(map(str.split, self.texts))

    @override
    def segment_texts(self, files: Sequence[Vectors]) -> Self:
        segmented = copy(self)
        segmented.words, segmented.sentences = encode_sentences(
            file.tokenize(text) for file in files for text in self.texts
        )
        return segmented

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        is_covered, values = [], []
        segmentations = cycle(batched(self.sentences, len(self.texts), strict=True))
        for file, words in zip(comparison.files, comparison.matched_words, strict=True):
            sentences = [[words[index] for index in sentence] for sentence in next(segmentations)]
            weights = None if file.settings is None else comparison.weights
            means, found = file.lookup_sentences(sentences, weights)
            is_covered.append(found[::2] & found[1::2])
            values.append(
                compute_spearman(self.ratings, compute_paired_cosines(means[::2], means[1::2]))
            )
        return self.make_result(
            np.array(is_covered), [Score("spearman", values)], len(self.ratings)
        )
