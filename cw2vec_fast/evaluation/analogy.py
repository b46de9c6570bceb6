"""Word analogy: how often the best answer over the whole vocabulary is the expected one."""

from bisect import bisect
from collections.abc import Iterator
from typing import override

import numpy as np

from cw2vec_fast.embeddings.cosines import compute_analogy_scores, normalize_rows
from cw2vec_fast.embeddings.sentences import encode_sentences
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.evaluation.columns import count_index_columns
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.item_set import ItemSet
from cw2vec_fast.evaluation.results import Result, Score, compute_accuracy
from cw2vec_fast.io.inputs import Line
from cw2vec_fast.io.tables import DELIMITERS, Schema, Table, find_columns
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray

_METRICS = {"add": "3CosAdd", "mul": "3CosMul"}
_SECTION_PREFIXES = (":", "：")
_PADDING = DELIMITERS + '\u3000\xa0"'
_ANSWER_NAMES = ("answer", "expected", "target", "答案")
_WORD_NAMES = r"(word|w|term|词|词语|单词)[ _-]?[a-d1-4一二三四]|[a-d][*']?|" + "|".join(
    _ANSWER_NAMES
)
_SECTION_NAMES = "section|category|relation|type|类别|类型|关系"
# A block of scores with this shape fits in the CPU cache.
_QUESTIONS_PER_BLOCK, _CANDIDATES_PER_BLOCK = 512, 512
# Much larger than the rounding difference between two computations of the same score.
_SCORE_TOLERANCE = 1e-3


def _is_item(fields: list[str]) -> bool:
    return len(fields) >= 4 and sum(map(bool, fields)) >= 4


def _get_column_sort_key(column_name: str) -> tuple[bool, str]:
    """Return a key that sorts columns as a to d or word1 to word4, with an answer column last."""
    name = column_name.lower().translate(str.maketrans("一二三四", "1234"))
    return name in _ANSWER_NAMES, name


class AnalogySet(ItemSet):
    """Questions of the form "a is to b as c is to d", optionally grouped in sections."""

    task = "analogy"
    unit = "questions"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        section_starts, section_names = [0], [""]

        def extract_sections(lines: Iterator[Line]) -> Iterator[Line]:
            for line_number, text in lines:
                if (stripped := text.strip(_PADDING)).startswith(_SECTION_PREFIXES):
                    section_starts.append(line_number)
                    section_names.append(stripped[1:].strip(_PADDING))
                else:
                    yield line_number, text

        table.lines = extract_sections(table.lines)
        rows = [row for row in table.read_items(Schema("four words", _is_item)) if row[1]]
        sections = [
            section_names[bisect(section_starts, line_number) - 1] for line_number, _ in rows
        ]
        header = rows[0][1]
        columns = find_columns(header, _WORD_NAMES)[:4]
        if len(columns) == 4:
            if len(rows) == 1:
                raise table.make_error(rows[0][0], "no question follows this header")
            columns.sort(key=lambda column: _get_column_sort_key(header[column]))
            del rows[0], sections[0]
            for column in find_columns(header, _SECTION_NAMES)[:1]:
                sections = ["".join(fields[column : column + 1]) for _, fields in rows]
        else:
            first_column = count_index_columns(rows)
            columns = list(range(first_column, first_column + 4))
        for line_number, fields in rows:
            if len(fields) <= columns[-1] or not all(fields[column] for column in columns):
                raise table.make_error(line_number, "one of the four words is missing")
        self.words, word_indices = encode_sentences(
            [[row[column] for column in columns] for _, row in rows]
        )
        self.questions = np.array(word_indices)
        self.sections = np.array(sections, object)

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        # The answer is selected from the vocabulary, so it cannot be an out-of-vocabulary word.
        is_covered = comparison.has_vector[:, self.questions].all(axis=2)
        is_covered &= comparison.in_vocabulary[:, self.questions[:, 3]]
        is_shared = is_covered.all(axis=0)
        unit_vectors = map(normalize_rows, comparison.vectors)
        file_inputs = zip(
            comparison.files, unit_vectors, comparison.rows, comparison.canonical_rows, strict=True
        )
        is_correct = np.array(
            [_check_answers(*inputs, self.questions[is_shared]) for inputs in file_inputs]
        )
        sections = list(dict.fromkeys(self.sections))
        scores = []
        for method_index, metric in enumerate(_METRICS.values()):
            scores.append(Score(metric, _compute_accuracies(is_correct[:, method_index])))
            for section in sections if sections != [""] else []:
                outcomes = is_correct[:, method_index, self.sections[is_shared] == section]
                scores.append(
                    Score(metric, _compute_accuracies(outcomes), None, section, outcomes.shape[1])
                )
        return self.make_result(is_covered, scores)


def _compute_accuracies(is_correct: BoolArray) -> list[float | None]:
    return list(map(compute_accuracy, is_correct))


def _check_answers(
    file: Vectors,
    unit_vectors: Float32Array,
    rows: IndexArray,
    canonical_rows: IndexArray,
    questions: IndexArray,
) -> BoolArray:
    """Return whether the best answer in `file` is the expected one, indexed by [method, question].

    `questions` contains indices into `unit_vectors` and `rows`. See `Comparison` for the rows.
    """
    is_correct = np.zeros((len(_METRICS), len(questions)), np.bool_)
    has_case_variants = np.bincount(canonical_rows) != 1
    for start in range(0, len(questions), _QUESTIONS_PER_BLOCK):
        batch = questions[start : start + _QUESTIONS_PER_BLOCK]
        # Questions share most of their words, so cosines are computed once per distinct word.
        word_indices, local_indices = np.unique(batch, return_inverse=True)
        batch_vectors = unit_vectors[word_indices]
        local_indices = local_indices.reshape(batch.shape)
        expected_rows = rows[batch[:, 3]]
        searches = [
            _AnswerSearch(batch_vectors, local_indices, rows[batch], method) for method in _METRICS
        ]
        # A higher-scoring candidate may be a case variant of the answer, so disable early stopping.
        for search in searches:
            search.stop_scores[has_case_variants[expected_rows]] = np.inf
        for first_row in range(0, len(file), _CANDIDATES_PER_BLOCK):
            active_words = np.unique(
                np.concatenate(
                    [search.query_indices[search.find_active_questions()] for search in searches]
                )
            )
            candidate_rows = slice(first_row, first_row + _CANDIDATES_PER_BLOCK)
            active_cosines = file.search_index.compute_cosines(
                batch_vectors[active_words], candidate_rows
            )
            cosines = np.zeros((len(batch_vectors), active_cosines.shape[1]), np.float32)
            cosines[active_words] = active_cosines
            for search in searches:
                search.update_answers(cosines, first_row)
        answers = np.array([search.best_rows for search in searches])
        is_correct[:, start : start + len(batch)] = (answers >= 0) & (
            canonical_rows[answers] == expected_rows
        )
    return is_correct


class _AnswerSearch:
    """The best answer found so far for each question of a batch.

    The search for a question stops early when a candidate scores higher than the expected answer,
    because the question is then known to be answered incorrectly.
    """

    def __init__(
        self, unit_vectors: Float32Array, questions: IndexArray, rows: IndexArray, method: str
    ) -> None:
        self.query_indices, self.rows, self.method = questions[:, :3], rows, method
        answer_cosines = np.einsum(
            "qwd,qd->qw", unit_vectors[self.query_indices], unit_vectors[questions[:, 3]]
        )
        cosine_indices = np.arange(answer_cosines.size).reshape(answer_cosines.shape)
        expected_scores = compute_analogy_scores(
            answer_cosines.reshape(-1, 1), cosine_indices, method
        )[:, 0]
        self.stop_scores = expected_scores + _SCORE_TOLERANCE * (1 + np.abs(expected_scores))
        self.best_scores = np.full(len(questions), -np.inf, np.float32)
        self.best_rows = np.full(len(questions), -1)

    def find_active_questions(self) -> IndexArray:
        """Return the indices of the questions whose search has not stopped."""
        return np.flatnonzero(self.best_scores <= self.stop_scores)

    def update_answers(self, cosines: Float32Array, first_row: int) -> None:
        """Score the candidates in the columns of `cosines`, whose rows start at `first_row`."""
        active = self.find_active_questions()
        scores = compute_analogy_scores(cosines, self.query_indices[active], self.method)
        # A question's own three words are excluded from its candidates.
        columns = self.rows[active, :3] - first_row
        is_in_block = (columns >= 0) & (columns < cosines.shape[1])
        scores[is_in_block.nonzero()[0], columns[is_in_block]] = -np.inf
        best_columns = scores.argmax(axis=1)
        best_scores = scores[np.arange(len(scores)), best_columns]
        is_better = best_scores > self.best_scores[active]
        self.best_scores[active[is_better]] = best_scores[is_better]
        self.best_rows[active[is_better]] = first_row + best_columns[is_better]
