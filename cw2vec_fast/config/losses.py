"""The properties of each value of `--loss`. training/sgd/loss.py builds the kernel's tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LossSpec:
    """The terms of a loss.

    Attributes:
        samples_negatives: Whether it has a negative sampling term, with an output row per word.
        has_tree: Whether it has a hierarchical softmax term, with an output row per tree node.
    """

    samples_negatives: bool
    has_tree: bool

    @property
    def term_count(self) -> int:
        """The number of terms that update an input vector in each step."""
        return self.samples_negatives + self.has_tree


LOSS_SPECS = {
    "ns": LossSpec(samples_negatives=True, has_tree=False),
    "hs": LossSpec(samples_negatives=False, has_tree=True),
    "ns+hs": LossSpec(samples_negatives=True, has_tree=True),
}


def get_loss_name(samples_negatives: bool, has_tree: bool) -> str:
    """Return the `--loss` value for `samples_negatives` and `has_tree`. One must be true."""
    names = {spec: name for name, spec in LOSS_SPECS.items()}
    return names[LossSpec(samples_negatives, has_tree)]
