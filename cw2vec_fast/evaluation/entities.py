"""Entity recognition: entity-level F1 of a tagger whose only features are word vectors."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import chain, count, islice
from typing import override

import numpy as np

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.item_set import ItemSet, sample_test_mask
from cw2vec_fast.evaluation.results import Result, Score
from cw2vec_fast.evaluation.tagger import build_features, build_windows, decode_tags, train_tagger
from cw2vec_fast.io.tables import Schema, Table
from cw2vec_fast.runtime.arrays import BoolArray, IndexArray

MAX_ENTITY_TYPES = 100

_TAG = re.compile(r"O|([BIESMLU])(?:[-_](\S+))?", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _parse_tag(cell: str) -> tuple[str, str] | None:
    """Split a tag into its position and its type: `B-PER` into B and PER."""
    tag = _TAG.fullmatch(cell)
    return tag and ((tag[1] or "O").upper(), tag[2] or "")


def _is_item(fields: list[str]) -> bool:
    return len(fields) >= 2 and any(map(_parse_tag, fields[:0:-1]))


def _find_word_column(sample: list[list[str]]) -> int:
    """Return the first column of `sample` that is not a token number or a sentence number."""
    last_candidate = min(map(len, sample), default=2) - 2
    text_columns = (
        column
        for column in range(last_candidate)
        if any(row[column].strip("0123456789") for row in sample)
    )
    return next(text_columns, last_candidate)


class EntitySet(ItemSet):
    """Sentences with one tag per token.

    Tag 0 is outside any entity, 2t + 1 begins an entity of type t, and 2t + 2 continues it.
    """

    task = "entities"
    unit = "tokens"

    def __init__(self, table: Table) -> None:
        self.name = table.name
        word_indices: dict[str, int] = defaultdict(count().__next__)
        type_indices: dict[str, int] = defaultdict(count().__next__)
        tokens, tags, sentence_starts = [], [], []
        is_sentence_start, open_type = True, None
        schema = Schema("a word and a tag such as O or B-PER", _is_item, ignored=None)
        rows = table.read_items(schema)
        sample = list(islice(rows, 200))
        column = _find_word_column([fields for _, fields in sample if fields])
        for line_number, fields in chain(sample, rows):
            if not fields or fields[0] == "-DOCSTART-":
                is_sentence_start, open_type = True, None
                continue
            if len(fields) < column + 2 or not fields[column]:
                raise table.make_error(line_number, "the word is missing")
            if column and any(cell.strip("0123456789") for cell in fields[:column]):
                message = f"expected the word in column {column + 1}, as in the first rows"
                raise table.make_error(
                    line_number, f"{message}, found {fields[0][:20]!r} in column 1"
                )
            position, entity_type = next(filter(None, map(_parse_tag, fields[:0:-1])))
            tokens.append(word_indices[fields[column]])
            sentence_starts.append(is_sentence_start)
            is_sentence_start = False
            if position == "O":
                tags.append(0)
            else:
                is_continuation = position in "IMEL" and entity_type == open_type
                tags.append(2 * type_indices[entity_type] + 1 + is_continuation)
            open_type = entity_type if position in "BIM" else None
        if not 1 <= len(type_indices) <= MAX_ENTITY_TYPES:
            raise Cw2vecError(
                f"{table.name} has {len(type_indices):,} entity types; "
                f"expected 1 to {MAX_ENTITY_TYPES}"
            )
        self.words, self.tokens, self.tags = list(word_indices), np.array(tokens), np.array(tags)
        self.sentence_starts = np.array(sentence_starts)
        self.tag_count = 2 * len(type_indices) + 1
        if self.sentence_starts.sum() < 2:
            raise Cw2vecError(
                f"{table.name} contains only one sentence; add a blank line after each sentence"
            )

    @override
    def evaluate(self, comparison: Comparison) -> Result:
        is_covered = comparison.has_vector[:, self.tokens]
        if not comparison.is_shared.any():
            return self.make_result(is_covered, [comparison.make_empty_score("F1")])
        sentence_indices = np.cumsum(self.sentence_starts) - 1
        token_windows = build_windows(self.tokens, sentence_indices, len(self.words))
        sentence_classes = np.zeros(sentence_indices[-1] + 1, np.intp)  # No stratification.
        run_scores = []
        for vectors in comparison.vectors:
            features = build_features(vectors, comparison.is_shared)
            scores = []
            for seed in comparison.seeds:
                is_test = sample_test_mask(sentence_classes, seed)[sentence_indices]
                tagger = train_tagger(
                    features, token_windows[~is_test], self.tags[~is_test], self.tag_count, seed
                )
                predicted = decode_tags(
                    tagger(token_windows[is_test]), self.sentence_starts[is_test]
                )
                scores.append(compute_entity_f1(self.tags[is_test], predicted))
            run_scores.append(scores)
        return self.make_result(is_covered, [Score.from_runs("F1", run_scores)])


def _extract_entities(tags: IndexArray) -> set[tuple[int, int, int]]:
    """Return the start index, the exclusive end index and the tag of each entity in `tags`."""
    is_continuation: BoolArray = (tags > 0) & (tags % 2 == 0)
    boundaries = np.append(np.flatnonzero(~is_continuation), len(tags))
    spans = np.column_stack([boundaries[:-1], boundaries[1:], tags[boundaries[:-1]]])
    return set(map(tuple, spans[spans[:, 2] > 0].tolist()))


def compute_entity_f1(expected: IndexArray, predicted: IndexArray) -> float:
    """Return 100 times the F1 of the tags `predicted` against `expected`.

    An entity is correct only if both its span and its type match.
    """
    expected_entities = _extract_entities(expected)
    predicted_entities = _extract_entities(predicted)
    correct_count = len(expected_entities & predicted_entities)
    return 200 * correct_count / max(1, len(expected_entities) + len(predicted_entities))
