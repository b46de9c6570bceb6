"""The resources that all steps of a run share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import override

from cw2vec_fast._core import get_kernel_name
from cw2vec_fast.config.options import validate_option
from cw2vec_fast.runtime.communicator import Communicator
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.callbacks import EpochCallback, EpochReporter
from cw2vec_fast.training.hpc.cluster import get_binding_warning, join_cluster
from cw2vec_fast.training.hpc.signals import StopSignalHandler, install_signal_handlers


class RunContext:
    """A run's `stop_handler`, MPI `cluster`, `progress` output, epoch `reporter` and thread `pool`.

    Args:
        stack: Releases the resources when it exits.
        thread_count: The number of threads, or None for this rank's fraction of the usable CPUs.
        mpi: Whether to join the other MPI ranks.
        quiet: Whether to hide the progress output. Only rank 0 shows it.
        resumable: Whether the run has a checkpoint. Only then are stop signals handled.
        callback: Receives the result of each epoch.

    Raises:
        Cw2vecError: `thread_count` or `CW2VEC_KERNEL` is invalid, or MPI is not installed.
    """

    def __init__(
        self,
        stack: ExitStack,
        thread_count: int | None,
        mpi: bool,
        quiet: bool,
        resumable: bool,
        callback: EpochCallback | None = None,
    ) -> None:
        self.stack = stack
        self.stop_handler = stack.enter_context(install_signal_handlers(resumable))
        # Join before any validation. A rank that failed earlier would block the others forever.
        self.cluster = self.stop_handler.cluster = stack.enter_context(join_cluster(mpi))
        self.reporter = EpochReporter(callback)
        get_kernel_name()  # Validates CW2VEC_KERNEL before the corpus is read.
        if thread_count is None:
            thread_count = self.cluster.get_default_thread_count(count_usable_cpus())
        self.progress = stack.enter_context(Progress(quiet or self.cluster.rank > 0))
        self.pool = stack.enter_context(ThreadPool(validate_option("threads", thread_count)))
        if self.cluster.rank == 0 and (warning := get_binding_warning()):
            self.progress.log_warning(warning)

    @contextmanager
    def allow_interrupt_between_collectives(self) -> Iterator[Communicator]:
        """Let a signal interrupt the block, which may call the collectives of the yielded value."""
        with ExitStack() as stack:
            stack.enter_context(self.stop_handler.allow_interrupt())
            yield _InterruptibleCommunicator(self.stop_handler, stack)


class _InterruptibleCommunicator(Communicator):
    """Leaves the `allow_interrupt` block in `stack` for each collective, and enters a new one.

    All ranks check for signals when they leave, so none waits for a rank that was interrupted.
    """

    def __init__(self, stop_handler: StopSignalHandler, stack: ExitStack) -> None:
        self._stop_handler, self._stack, self._cluster = stop_handler, stack, stop_handler.cluster
        self.rank, self.rank_count = self._cluster.rank, self._cluster.rank_count

    @contextmanager
    def _defer_signals(self) -> Iterator[None]:
        self._stack.close()
        yield
        self._stack.enter_context(self._stop_handler.allow_interrupt())

    @override
    def allgather[Value](self, value: Value) -> list[Value]:
        with self._defer_signals():
            return self._cluster.allgather(value)

    @override
    def alltoall[Value](self, values: list[Value]) -> list[Value]:
        with self._defer_signals():
            return self._cluster.alltoall(values)
