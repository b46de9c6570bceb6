"""The collective operations with which the processes of a run divide their input."""


class Communicator:
    """The collectives of a single process. Every rank must call each one, on its main thread.

    Attributes:
        rank: The index of this process.
        rank_count: The number of processes.
    """

    rank = 0
    rank_count = 1

    def allgather[Value](self, value: Value) -> list[Value]:
        """Return the picklable `value` of each rank, in rank order."""
        return [value]

    def alltoall[Value](self, values: list[Value]) -> list[Value]:
        """Send the picklable `values[r]` to rank r, and return the value from each rank."""
        return values

    def gather[Value](self, value: Value) -> list[Value]:
        """Return the `value` of each rank on rank 0, and an empty list on the other ranks."""
        messages = self.alltoall([[value], *[[]] * (self.rank_count - 1)])
        return [received for message in messages for received in message]


SINGLE_PROCESS = Communicator()
