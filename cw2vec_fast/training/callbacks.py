"""The callback through which `train` reports each epoch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cw2vec_fast.errors import Cw2vecError


@dataclass(frozen=True)
class EpochResult:
    """The argument of the `callback` of `train`.

    Attributes:
        epoch: The number of the completed epoch, from 1.
        epoch_count: The number of epochs of the run.
        loss: The epoch's mean loss per pair.
    """

    epoch: int
    epoch_count: int
    loss: float

    @property
    def progress(self) -> float:
        """The completed fraction of the epochs."""
        return self.epoch / self.epoch_count


type EpochCallback = Callable[[EpochResult], object]


class EpochReporter:
    """Calls `callback`, unless it is None. Raises `Cw2vecError` if it is not callable."""

    def __init__(self, callback: EpochCallback | None) -> None:
        if callback is not None and not callable(callback):
            raise Cw2vecError(
                f"callback must be callable, got a value of type {type(callback).__name__}"
            )
        self._callback = callback

    def report_epoch(self, epoch_losses: Sequence[float], epoch_count: int) -> None:
        """Report the last of `epoch_losses`, in a run of `epoch_count` epochs."""
        if self._callback is not None:
            self._callback(EpochResult(len(epoch_losses), epoch_count, float(epoch_losses[-1])))
