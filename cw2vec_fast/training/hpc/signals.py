"""Handle the signals with which a scheduler or a user stops a run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from cw2vec_fast.errors import StoppedError
from cw2vec_fast.training.hpc.cluster import Cluster

STOP_SIGNALS = (
    signal.SIGTERM,
    signal.SIGINT,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
)


class StopSignalHandler:
    """Records a stop signal, so that all ranks exit at the same point with the same status.

    Attributes:
        signal_name: The name of the signal that this rank received, or an empty string.
        cluster: The ranks that stop together.
    """

    def __init__(self) -> None:
        self.signal_name = ""
        self.cluster = Cluster()
        self._is_interruptible = False

    def handle_signal(self, signal_number: int, _frame: FrameType | None) -> None:
        """Record `signal_number`. Inside `allow_interrupt`, also raise `StoppedError`."""
        self.signal_name = signal.Signals(signal_number).name
        if self._is_interruptible:
            self._is_interruptible = False  # A second signal must not interrupt the cleanup.
            raise StoppedError

    def raise_if_signaled(self, any_rank_signaled: int) -> None:
        """Raise `StoppedError` if `any_rank_signaled`, which must be equal on all ranks."""
        if any_rank_signaled:
            self.cluster.is_stopping = True
            cause = self.signal_name or "a signal to another rank"
            raise StoppedError(f"stopped by {cause}; run the same command to resume")

    def check_signals(self) -> None:
        """Raise `StoppedError` if any rank has received a signal. All ranks must call this."""
        self.raise_if_signaled(self.cluster.allreduce_max(bool(self.signal_name))[0])

    @contextmanager
    def allow_interrupt(self) -> Iterator[None]:
        """Let a signal interrupt the block. No rank may wait for another inside the block."""
        self.check_signals()
        with suppress(StoppedError):
            self._is_interruptible = True
            try:
                yield
            finally:
                self._is_interruptible = False
        self.check_signals()


@contextmanager
def install_signal_handlers(enabled: bool) -> Iterator[StopSignalHandler]:
    """Handle the stop signals during the block, if `enabled` and this is the main thread."""
    handler = StopSignalHandler()
    enabled = enabled and threading.current_thread() is threading.main_thread()
    previous_handlers = {
        signal_number: signal.signal(signal_number, handler.handle_signal)
        for signal_number in STOP_SIGNALS
        # An ignored signal stays ignored, as nohup requires. SIGINT is the exception, because a
        # shell ignores it automatically in background jobs.
        if enabled
        and (signal_number == signal.SIGINT or signal.getsignal(signal_number) != signal.SIG_IGN)
    }
    try:
        yield handler
    finally:
        for signal_number, previous in previous_handlers.items():
            # None means that a library had installed the handler outside Python.
            signal.signal(signal_number, signal.SIG_DFL if previous is None else previous)
