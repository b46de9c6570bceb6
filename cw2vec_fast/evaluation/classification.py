"""Topic classification: logistic regression on the mean vector of each document."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import Self, override

import numpy as np

from cw2vec_fast.embeddings.sentences import SentenceBatch
from cw2vec_fast.embeddings.tokenizer import Tokenizer
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError, require_extra, warn
from cw2vec_fast.evaluation.columns import count_index_columns
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.item_set import ItemSet, sample_test_mask
from cw2vec_fast.evaluation.results import Result, Score
from cw2vec_fast.io.csv_rows import Row
from cw2vec_fast.io.tables import COMMENT, Schema, Table, find_columns
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray

MAX_CLASSES = 1000

_LABEL_NAMES = "label|class|category|topic|target|标签|类别|分类"
_TEXT_NAMES = "text|content|document|sentence|review|comment|words|文本|内容|正文|评论(内容)?"
_LABEL = re.compile(r"\S+(\s\S+){0,2}")
# A comment, or a label without a text.
_IGNORED_ROW = re.compile(rf"{COMMENT.pattern}|[^\s,;]{{1,20}}([\t,;] *)+$")
_HAN = re.compile("[\u3400-\u9fff]")
# A token with more characters is probably unsegmented text.
_MAX_WORD_LENGTH = 4
# The number of rows used to detect columns of Chinese text.
_SAMPLE_ROW_COUNT = 1000
# If a larger fraction of the texts is unsegmented, those texts are segmented.
_MAX_UNSEGMENTED_FRACTION = 0.1


def _is_item(fields: list[str]) -> bool:
    return len(fields) >= 2 and any(map(_LABEL.fullmatch, fields))


def _read_rows(table: Table) -> list[Row]:
    """Read the rows of `table`, except those that contain only a label."""
    schema = Schema("a label and a text", _is_item, ignored=_IGNORED_ROW, multiline=True)
    rows = [row for row in table.read_items(schema) if row[1]]
    width, row_count = Counter(len(fields) for _, fields in rows).most_common(1)[0]
    if 2 * row_count > len(rows):  # Restore the trailing empty cells that the reader removed.
        rows = [
            (line_number, fields + [""] * (width - len(fields))) for line_number, fields in rows
        ]
    return rows


def _detect_columns(name: str, rows: list[Row], header: list[str]) -> tuple[int, slice]:
    """Return the label column and the text columns of `rows`. `name` is used in a warning."""
    widths = {len(fields) for _, fields in rows}
    width = min(widths)
    columns = range(min(count_index_columns(rows), width - 2), width)
    cells = {column: [fields[column] for _, fields in rows] for column in columns}
    distinct_counts = {column: len(set(values)) for column, values in cells.items()}
    samples = {column: values[:_SAMPLE_ROW_COUNT] for column, values in cells.items()}
    han_per_cell = {
        column: len(_HAN.findall("".join(sample))) / len(sample)
        for column, sample in samples.items()
    }
    han_threshold = 0 if widths == {2} else _MAX_WORD_LENGTH
    chinese_columns = [
        column
        for column in columns
        if han_per_cell[column] > han_threshold
        and distinct_counts[column] > min(distinct_counts.values())
    ]
    segmented_columns = [
        column for column in columns if 2 * sum(" " in cell for cell in cells[column]) > len(rows)
    ]

    def get_text_sort_key(column: int) -> tuple[float, int]:
        return -han_per_cell[column] * (column in chinese_columns), -sum(map(len, cells[column]))

    text_columns = [column for column in find_columns(header, _TEXT_NAMES) if column < width]
    text_columns = text_columns or sorted(
        {*chinese_columns, *segmented_columns}, key=get_text_sort_key
    )
    other_columns = [column for column in columns if column not in text_columns[:1]]
    named_columns = [
        column for column in find_columns(header, _LABEL_NAMES) if column in other_columns
    ]
    categorical_columns = [
        column
        for column in other_columns
        if text_columns and 2 <= 2 * distinct_counts[column] - 2 < len(rows)
    ]
    label_candidates = named_columns or categorical_columns
    label_column = (label_candidates or other_columns)[0]
    if len(label_candidates) > 1:
        column_list = ", ".join(str(column + 1) for column in label_candidates)
        warn(
            f"{name}: columns {column_list} could each be the labels, and the first is used; "
            "to select a column, give only that column the header 'label'"
        )
    # A text that contains the delimiter continues in all later columns.
    if not text_columns or text_columns[0] == width - 1:
        return label_column, slice(text_columns[0] if text_columns else label_column + 1, None)
    return label_column, slice(text_columns[0], text_columns[0] + 1)


def _detect_unsegmented(documents: list[list[str]]) -> list[bool]:
    """Return whether each of `documents` needs segmentation. None does if only a few seem to.

    A text is unsegmented if long tokens with Han characters make up most of it. A long token that
    occurs repeatedly is probably a name, so it counts only if it is the whole text.
    """
    long_tokens = [[word for word in words if len(word) > _MAX_WORD_LENGTH] for words in documents]
    counts = Counter(chain.from_iterable(long_tokens))
    is_unsegmented = [
        2 * sum(len(token) for token in tokens if counts[token] == 1 or len(words) == 1)
        > len(" ".join(words))
        and bool(_HAN.search("".join(tokens)))
        for words, tokens in zip(documents, long_tokens, strict=True)
    ]
    if sum(is_unsegmented) <= _MAX_UNSEGMENTED_FRACTION * len(documents):
        return [False] * len(documents)
    return [True] * len(documents) if 2 * sum(is_unsegmented) > len(documents) else is_unsegmented


def _build_shared_tokenizer(files: Sequence[Vectors]) -> Tokenizer:
    """Return a tokenizer of the words that all `files` have, since only those are scored."""
    first, *others = files
    if not others:
        return first.tokenizer
    is_shared = np.logical_and.reduce([file.get_indices(first.words) >= 0 for file in others])
    return first.build_tokenizer(np.flatnonzero(is_shared))


class ClassificationSet(ItemSet):
    """Labeled documents: `documents` contains their words, and `classes` their class indices."""

    task = "classify"
    unit = "tokens"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        with require_extra("eval"):  # Fail before the vectors are loaded.
            import sklearn.linear_model  # noqa: F401
        rows = _read_rows(table)
        header: list[str] = []
        for index, (_, fields) in enumerate(rows[:-1][:6]):
            if find_columns(fields, _LABEL_NAMES) and find_columns(fields, _TEXT_NAMES):
                header, rows = fields, rows[index + 1 :]
                break
        label_column, text_columns = _detect_columns(table.name, rows, header)
        rows = [row for row in rows if any(row[1][text_columns])] or rows
        for _, fields in rows:
            fields[label_column] = unicodedata.normalize("NFC", fields[label_column])
        class_sizes = Counter(fields[label_column] for _, fields in rows)
        first_label, first_text = rows[0][1][label_column], " ".join(rows[0][1][text_columns])
        # A first row with a unique label and a short text is a header with unrecognized names.
        if not header and class_sizes[first_label] == 1 and _LABEL.fullmatch(first_text):
            del class_sizes[first_label], rows[0]
        for line_number, fields in rows:
            if not (label := fields[label_column]) or class_sizes[label] < 2:
                raise table.make_error(
                    line_number,
                    f"no other row has the label {label[:20]!r}; "
                    "each class needs two documents, each on one line",
                )
        if not 2 <= len(class_sizes) <= MAX_CLASSES:
            raise Cw2vecError(
                f"{table.name} has {len(class_sizes):,} labels; expected 2 to {MAX_CLASSES:,}"
            )
        class_indices = {label: index for index, label in enumerate(class_sizes)}
        self.classes = np.array([class_indices[fields[label_column]] for _, fields in rows])
        self.texts = [" ".join(fields[text_columns]) for _, fields in rows]
        documents = list(map(str.split, self.texts))
        self.is_unsegmented = _detect_unsegmented(documents)
        self._set_documents(documents)

    def _set_documents(self, documents: list[list[str]]) -> None:
        self.documents = SentenceBatch.from_word_lists(documents)
        self.words = self.documents.words

    @override
    def segment_texts(self, files: Sequence[Vectors]) -> Self:
        if not any(self.is_unsegmented):
            return self
        segmented, tokenizer = copy(self), _build_shared_tokenizer(files)
        segmented._set_documents(
            [
                tokenizer.tokenize(text) if is_unsegmented else text.split()
                for text, is_unsegmented in zip(self.texts, self.is_unsegmented, strict=True)
            ]
        )
        return segmented

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        is_covered = comparison.has_vector[:, self.documents.indices]
        run_scores = []
        for vectors in comparison.vectors:
            means, has_mean = self.documents.compute_means(vectors, comparison.is_shared)
            classes = self.classes[has_mean]
            if np.count_nonzero(np.bincount(classes) > 1) < 2:
                return self.make_result(is_covered, [comparison.make_empty_score("accuracy")])
            test_masks = (sample_test_mask(classes, seed) for seed in comparison.seeds)
            run_scores.append(
                [_score_classifier(means[has_mean], classes, is_test) for is_test in test_masks]
            )
        return self.make_result(is_covered, [Score.from_runs("accuracy", run_scores)])


def _score_classifier(means: Float32Array, classes: IndexArray, is_test: BoolArray) -> float:
    """Train on the documents outside `is_test`, and return the test accuracy as a percentage."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # Standardization makes the L2 penalty independent of the vectors' scale.
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    features = means.astype(np.float64)
    classifier.fit(features[~is_test], classes[~is_test])
    return 100 * float(classifier.score(features[is_test], classes[is_test]))
