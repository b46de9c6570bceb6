"""The results of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cw2vec_fast.runtime.arrays import BoolArray


@dataclass(frozen=True)
class Score:
    """The values of one metric, multiplied by 100.

    Attributes:
        metric: The metric's name.
        values: One value per file, or None where too few items are covered.
        spreads: Each file's sample standard deviation over the runs; None for a single run.
        section: The section of the test set, or None for the whole set.
        items: The number of scored items, if it is specific to this section or metric.
    """

    metric: str
    values: Sequence[float | None]
    spreads: list[float] | None = None
    section: str | None = None
    items: int | None = None

    @classmethod
    def from_runs(cls, metric: str, run_scores: Sequence[Sequence[float]]) -> Score:
        """Return the mean and standard deviation of `run_scores[file][run]` for `metric`."""
        has_multiple_runs = len(run_scores[0]) > 1
        deviations = np.std(run_scores, axis=1, ddof=1).tolist() if has_multiple_runs else None
        return cls(metric, np.mean(run_scores, axis=1).tolist(), deviations)


@dataclass(frozen=True)
class Result:
    """The coverage and scores of several files on one test set.

    Attributes:
        task: The task's name, such as "similarity".
        name: The test set's file name.
        unit: The unit of `total`, `covered` and `shared`, such as "pairs".
        total: The number of items in the test set.
        covered: The number of items that each file covers.
        shared: The number of items on which all files are scored.
        scores: One entry per metric and section.
    """

    task: str
    name: str
    unit: str
    total: int
    covered: list[int]
    shared: int
    scores: list[Score]


def compute_accuracy(is_correct: Sequence[bool] | BoolArray) -> float | None:
    """Return the percentage of true values in `is_correct`, or None if it is empty."""
    return 100 * float(np.mean(is_correct)) if len(is_correct) else None
