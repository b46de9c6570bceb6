"""The processes of a run, which are a single process or MPI ranks, and their collectives."""

import os
import pickle
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, override

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.config import tuning
from cw2vec_fast.errors import Cw2vecError, require_extra
from cw2vec_fast.runtime.arrays import Int64Array
from cw2vec_fast.runtime.communicator import Communicator
from cw2vec_fast.runtime.resources import count_usable_cpus, get_cpu_affinity
from cw2vec_fast.training.hpc.memory import MemoryBudget

ByteArray = NDArray[np.uint8]

# For this long after the last transfer, a rank only yields its core between polls. A collective
# advances only while both sides poll, so sleeping earlier delays each of its many handshakes.
_YIELD_SECONDS = 0.1
_SLEEP_SECONDS = 2e-3  # Between later polls, while another rank does a long task.
# A poll that uses more CPU time than this has transferred data.
IDLE_POLL_SECONDS = 20e-6


class Cluster(Communicator):
    """The collective operations of a run, implemented for a single process.

    Attributes:
        rate_factor: The factor for the learning rate.
        merged_bytes: The size of the messages that this rank has sent to other ranks.
        is_stopping: Whether all ranks have agreed to stop. After that, none waits for another.
        memory_budget: The memory that this rank may use.
    """

    rate_factor = 1.0
    merged_bytes = 0
    is_stopping = False
    memory_budget = MemoryBudget()

    def get_default_thread_count(self, usable_cpu_count: int) -> int:
        """Return this rank's default number of threads, at most `usable_cpu_count`."""
        return usable_cpu_count

    def allreduce_max(self, *values: int) -> list[int]:
        """Return the maximum of each of `values` over all ranks."""
        return list(values)

    def allreduce_sum(self, values: np.ndarray) -> list[float]:
        """Return the sum of each of `values` over all ranks. `values` may be overwritten."""
        return [float(value) for value in values]

    def require_equal(self, value: object, description: str) -> None:
        """Raise `Cw2vecError`, with `description`, unless `value` is equal on all ranks."""
        if self.rank_count > 1 and any(other != value for other in self.allgather(value)):
            raise Cw2vecError(f"the ranks do not all have the same {description}")


class MpiCluster(Cluster):
    """The ranks of `COMM_WORLD`. `mpi` is the module `mpi4py.MPI`."""

    def __init__(self, mpi: Any) -> None:
        self._mpi, self._world = mpi, mpi.COMM_WORLD
        self.rank, self.rank_count = self._world.rank, self._world.size
        self.rate_factor = tuning.MPI_RATE_FACTOR
        affinity = get_cpu_affinity()
        node_affinities = self._world.Split_type(mpi.COMM_TYPE_SHARED).allgather(affinity)
        self._cpu_count = len(affinity) // node_affinities.count(affinity)
        self.memory_budget = MemoryBudget(
            len(node_affinities), copy_count=2, shard_fraction=1 / self.rank_count
        )

    @override
    def get_default_thread_count(self, usable_cpu_count: int) -> int:
        return max(1, min(usable_cpu_count, self._cpu_count))

    @override
    def allreduce_max(self, *values: int) -> list[int]:
        return [int(value) for value in self._allreduce(np.array(values, np.int64), self._mpi.MAX)]

    @override
    def allreduce_sum(self, values: np.ndarray) -> list[float]:
        return super().allreduce_sum(self._allreduce(values, self._mpi.SUM))

    def _allreduce(self, values: np.ndarray, operation: Any) -> np.ndarray:
        self.wait_for_request(self._world.Iallreduce(self._mpi.IN_PLACE, values, operation))
        return values

    @override
    def allgather[Value](self, value: Value) -> list[Value]:
        message = np.frombuffer(pickle.dumps(value), np.uint8)
        sizes = np.empty(self.rank_count, np.int64)
        self.wait_for_request(self._world.Iallgather(np.array([len(message)], np.int64), sizes))
        return self._unpickle_parts(self.allgather_bytes(message, sizes), sizes, value)

    @override
    def alltoall[Value](self, values: list[Value]) -> list[Value]:
        parts = [
            b"" if rank == self.rank else pickle.dumps(item) for rank, item in enumerate(values)
        ]
        send_sizes = np.array([len(part) for part in parts], np.int64)
        sizes = np.empty_like(send_sizes)
        self.wait_for_request(self._world.Ialltoall(send_sizes, sizes))
        received = self.alltoall_bytes(np.frombuffer(b"".join(parts), np.uint8), send_sizes, sizes)
        return self._unpickle_parts(received, sizes, values[self.rank])

    def _unpickle_parts[Value](
        self, received: ByteArray, sizes: Int64Array, own_value: Value
    ) -> list[Value]:
        return [
            own_value if rank == self.rank else pickle.loads(part.data)
            for rank, part in enumerate(np.split(received, sizes.cumsum()[:-1]))
        ]

    def alltoall_bytes(
        self, message: ByteArray, send_sizes: Int64Array, receive_sizes: Int64Array
    ) -> ByteArray:
        """Send one part of `message` to each rank.

        Args:
            message: The parts in rank order, in a contiguous array of less than 2 GiB.
            send_sizes: The bytes to send to each rank.
            receive_sizes: The bytes that each rank sends to this one.

        Returns:
            The received parts in rank order, in one flat array.
        """
        received = np.empty(receive_sizes.sum(), np.uint8)
        self.wait_for_request(
            self._world.Ialltoallv(
                [message, send_sizes.tolist()], [received, receive_sizes.tolist()]
            )
        )
        self.merged_bytes += message.nbytes - int(send_sizes[self.rank])
        return received

    def allgather_bytes(self, message: ByteArray, sizes: Int64Array) -> ByteArray:
        """Return the `message` of each rank in one flat array. `sizes` has the bytes of each."""
        received = np.empty(sizes.sum(), np.uint8)
        self.wait_for_request(self._world.Iallgatherv(message, [received, sizes.tolist()]))
        self.merged_bytes += message.nbytes * (self.rank_count - 1)
        return received

    def wait_for_request(self, request: Any) -> None:
        """Poll the MPI `request` until it completes. `MPI_Wait` would busy-wait on a core."""
        last_transfer_time = time.monotonic()
        while True:
            cpu_seconds = time.thread_time()
            if request.Test():
                return
            if time.thread_time() - cpu_seconds > IDLE_POLL_SECONDS:
                last_transfer_time = time.monotonic()
            elif time.monotonic() - last_transfer_time < _YIELD_SECONDS:
                os.sched_yield()
            else:
                time.sleep(_SLEEP_SECONDS)


@contextmanager
def join_cluster(mpi: bool) -> Iterator[Cluster]:
    """Yield the processes of this run.

    Args:
        mpi: Whether to use MPI. An exception in the block then aborts all ranks, which would
            otherwise wait forever for the failed one.

    Raises:
        Cw2vecError: `mpi` is true, and mpi4py or an MPI library is not installed.
    """
    if not mpi:
        yield Cluster()
        return
    with require_extra("mpi"):
        try:
            from mpi4py import MPI
        except RuntimeError as error:
            raise Cw2vecError(
                "mpi4py found no MPI library; load your cluster's, or run: pip install mpich"
            ) from error
    cluster = MpiCluster(MPI)
    try:
        yield cluster if cluster.rank_count > 1 else Cluster()
    except BaseException as error:
        if cluster.rank_count == 1 or cluster.is_stopping:
            raise
        if not isinstance(error, Cw2vecError | KeyboardInterrupt | MemoryError | SystemExit):
            traceback.print_exc()
        cause = str(error) if isinstance(error, Cw2vecError) else type(error).__name__
        print(f"cw2vec: rank {cluster.rank}: {cause}", file=sys.stderr, flush=True)
        MPI.COMM_WORLD.Abort(error.exit_status if isinstance(error, Cw2vecError) else 1)
        raise


def get_binding_warning() -> str:
    """Return a warning if Open MPI has bound this rank to too few CPUs, or else an empty string.

    By default it binds a rank to one core or socket, regardless of how many the job has.
    """
    local_rank_count = os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE", "")
    if not local_rank_count.isdecimal():
        return ""
    bound_cpu_count, job_cpu_count = count_usable_cpus(), count_usable_cpus(use_affinity=False)
    if bound_cpu_count >= job_cpu_count // int(local_rank_count):
        return ""
    return (
        f"cw2vec: Open MPI has bound this rank to {bound_cpu_count} of {job_cpu_count} "
        "CPUs; to use the others, run mpiexec with --bind-to none"
    )
