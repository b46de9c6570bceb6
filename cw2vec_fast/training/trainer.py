"""The interface that every trainer implements, and the one through which it saves its state."""

from dataclasses import dataclass, field
from typing import Protocol

from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.training.plan import TrainingPlan
from cw2vec_fast.training.run_context import RunContext


@dataclass
class TrainingProgress:
    """The completed part of a run.

    Attributes:
        completed_chunks: The number of completed chunks (SGD) or tiles (GloVe), over all epochs.
        epoch_losses: The running totals of each started epoch. The first is the summed loss, and
            the last is the number of pairs in that sum.
    """

    completed_chunks: int = 0
    epoch_losses: list[list[float]] = field(default_factory=list)


class Checkpointer(Protocol):
    """Saves and restores the state of a trainer."""

    def restore(self, arrays: dict[str, Float32Array]) -> TrainingProgress:
        """Copy the saved state, if there is one, into `arrays`, and return its progress."""

    def start_timer(self) -> None:
        """Start the interval after which `is_due` returns true."""

    def is_due(self) -> bool:
        """Return whether the trainer should save its state now."""

    def save_or_warn(
        self,
        plan: TrainingPlan,
        arrays: dict[str, Float32Array],
        progress: TrainingProgress,
        context: RunContext,
    ) -> None:
        """Save `plan`, `arrays` and `progress`. Log a failure to `context` if the run continues."""


class Trainer(Protocol):
    """A training algorithm with initialized parameters. Call `train`, and then `export_model`."""

    @property
    def plan(self) -> TrainingPlan:
        """The settings, and the values that are derived from them."""

    @property
    def thread_count(self) -> int:
        """The number of threads that train, which may be fewer than the thread pool has."""

    @property
    def epoch_losses(self) -> list[float]:
        """The mean loss per pair in each epoch."""

    @property
    def counts(self) -> dict[str, int]:
        """The algorithm's own entries in the report's `counts`."""

    def train(self) -> None:
        """Run the remaining epochs.

        Raises:
            Cw2vecError: Training diverged, or there are no training pairs.
            StoppedError: A signal stopped the run, after its state was saved.
        """

    def export_model(
        self, corpus: EncodedCorpus, table: PackedTable, communicator: Communicator = SINGLE_PROCESS
    ) -> Model:
        """Build the model. This releases training buffers, so it can be called only once.

        Args:
            corpus: The training corpus.
            table: The character table to store in the model.
            communicator: The ranks, which must all call this method.

        Returns:
            The trained model, which includes the pretrained words in incremental training.
        """


def make_divergence_error(plan: TrainingPlan) -> Cw2vecError:
    """Return the error for a run of `plan` whose loss or parameters diverged."""
    return Cw2vecError(f"training diverged at --lr {plan.settings.lr:g}; use a lower rate")


def log_resumption(progress: TrainingProgress, total_chunks: int, context: RunContext) -> None:
    """Log to `context` which fraction of `total_chunks` is in `progress`, unless it is none."""
    if progress.completed_chunks:
        fraction = progress.completed_chunks / total_chunks
        context.progress.log_info(f"resuming from the checkpoint at {fraction:.0%}")
