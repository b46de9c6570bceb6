"""The base class of test sets, and their random train/test split."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.results import Result, Score
from cw2vec_fast.runtime.arrays import BoolArray, IndexArray

TEST_FRACTION = 0.2


class ItemSet(ABC):
    """A test set. A subclass's constructor parses a `Table`, or raises `Cw2vecError`.

    Attributes:
        task: The task's name, which is also its option in `cw2vec evaluate`.
        unit: What an item is, in the plural.
        resolves_oov: Whether models always compute vectors for out-of-vocabulary words.
        corrects_typos: Whether typo correction is always enabled.
        name: The file name.
        words: The distinct words. Items refer to them by index.
    """

    task: ClassVar[str]
    unit: ClassVar[str]
    resolves_oov: ClassVar[bool] = False
    corrects_typos: ClassVar[bool] = False
    name: str
    words: list[str]

    def segment_texts(self, files: Sequence[Vectors]) -> Self:
        """Return this set with its texts, if any, segmented by the vocabularies of `files`."""
        return self

    @abstractmethod
    def evaluate(self, comparison: Comparison) -> Result:
        """Score every file of `comparison` on the items that all of them cover."""

    def make_result(
        self, is_covered: BoolArray, scores: list[Score], shared_count: int | None = None
    ) -> Result:
        """Combine scores with coverage counts.

        Args:
            is_covered: Whether the file covers the item, indexed by [file, item].
            scores: The files' scores.
            shared_count: The number of scored items; by default, those that all files cover.

        Returns:
            The result for this test set.
        """
        if shared_count is None:
            shared_count = int(is_covered.all(axis=0).sum())
        item_count, covered_counts = is_covered.shape[1], is_covered.sum(axis=1).tolist()
        return Result(
            self.task, self.name, self.unit, item_count, covered_counts, shared_count, scores
        )


def sample_test_mask(classes: IndexArray, seed: int) -> BoolArray:
    """Select `TEST_FRACTION` of each class in `classes`, and at least one item, using `seed`."""
    order = np.random.default_rng(seed).permutation(len(classes))
    is_test = np.zeros(len(classes), np.bool_)
    for label in np.unique(classes):
        members = order[classes[order] == label]
        is_test[members[: max(1, round(TEST_FRACTION * len(members)))]] = True
    return is_test
