"""A thread pool for functions that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, pairwise

import numpy as np

from cw2vec_fast.runtime.arrays import Int64Array

# A task's rows must stay in the CPU cache between consecutive passes over them.
ROWS_PER_TASK = 2048
ENTRIES_PER_TASK = 1 << 16


class ThreadPool(ThreadPoolExecutor):
    """An executor with `thread_count` threads, whose map methods return results in task order."""

    def __init__(self, thread_count: int) -> None:
        super().__init__(thread_count)
        self.thread_count = thread_count

    def map_row_slices[Result](
        self, function: Callable[[slice], Result], rows: int | Int64Array
    ) -> list[Result]:
        """Apply `function` to consecutive slices that cover all rows, and return the results.

        `rows` is a row count, or a CSR `indptr` array. For the latter, the slices contain about
        equally many entries.
        """
        if isinstance(rows, int):
            bounds = [*range(0, rows, ROWS_PER_TASK), rows]
        else:
            split_rows = np.searchsorted(
                rows, np.arange(ENTRIES_PER_TASK, rows[-1], ENTRIES_PER_TASK)
            )
            bounds = [0, *split_rows.tolist(), len(rows) - 1]
        return self.map_tasks(
            function, [slice(*pair) for pair in pairwise(bounds) if pair[0] < pair[1]]
        )

    def map_tasks[Task, Result](
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """Return the result of `function` for each of `tasks`.

        The calling thread also runs tasks, so that it handles Ctrl-C between them.
        """
        pending_tasks = enumerate(tasks)  # All threads consume this iterator.
        results: dict[int, Result] = {}

        def run_pending_tasks() -> None:
            for index, task in pending_tasks:
                results[index] = function(task)

        futures = [
            self.submit(run_pending_tasks) for _ in range(min(self.thread_count, len(tasks)) - 1)
        ]
        try:
            run_pending_tasks()
        finally:
            list(pending_tasks)  # After an exception, discard the remaining tasks.
            for future in futures:
                future.result()
        return [results[index] for index in range(len(tasks))]

    def map_lazily[Task, Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Yield the result of `function` for each of `tasks`, in order.

        Task `i` starts only after task `i - thread_count` has finished.
        """
        running: deque[Future[Result]] = deque()
        with ExitStack() as stack:
            # Each executor has its next task queued, so it never waits for the calling thread.
            executors = [
                stack.enter_context(ThreadPoolExecutor(1)) for _ in range(self.thread_count)
            ]
            for executor, task in zip(cycle(executors), tasks):
                running.append(executor.submit(function, task))
                if len(running) == 2 * self.thread_count:
                    yield running.popleft().result()
            for future in running:
                yield future.result()
