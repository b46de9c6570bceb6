"""Run a function over a stream in worker processes, keeping the order.

Each worker has its own pipe, so each process reads end of file when the other exits. The
standard pools share one result queue, and hang when a worker is killed while writing to it.
"""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import cycle
from multiprocessing.connection import Connection
from typing import Any

from cw2vec_fast.errors import Cw2vecError

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


@contextmanager
def open_process_pool[Item, Result](
    function: Callable[[Item], Result], worker_count: int
) -> Iterator[Callable[[Iterable[Item]], Iterator[Result]]]:
    """Start worker processes, and terminate them when the context exits.

    Args:
        function: The function that the workers apply to each item.
        worker_count: The number of processes. With 1, `function` runs in this process.

    Yields:
        A function that maps an iterable of items to their results, in order.

    Raises:
        Cw2vecError: `function` raised it, or a worker exited unexpectedly.
    """
    if worker_count == 1:
        yield partial(map, function)
        return
    # Forked workers share the loaded dictionaries, so they start immediately.
    context = multiprocessing.get_context("fork")
    connections: list[Connection] = []
    with ExitStack() as stack:
        # Block the signals until each worker has replaced the inherited handlers, which print.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            for _ in range(worker_count):
                parent_end, child_end = context.Pipe()
                connections.append(stack.enter_context(parent_end))
                with child_end:
                    arguments = (function, child_end, connections)
                    process = context.Process(target=_run_worker, args=arguments)
                    process.start()
                stack.callback(process.join)
                stack.callback(process.kill)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield partial(_dispatch_items, connections)


def _run_worker(
    function: Callable[[Any], Any], connection: Connection, inherited: list[Connection]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    for parent_end in inherited:
        parent_end.close()
    with suppress(EOFError, OSError, MemoryError):
        while True:
            try:
                result = function(connection.recv())
            except Cw2vecError as error:
                result = error
            connection.send(result)


def _dispatch_items(connections: list[Connection], items: Iterable[Any]) -> Iterator[Any]:
    pending_connections: deque[Connection] = deque()
    for item, connection in zip(items, cycle(connections)):
        with _translate_pipe_errors():
            results = (
                [_receive_result(pending_connections.popleft())]
                if len(pending_connections) == len(connections)
                else []
            )
            connection.send(item)
        pending_connections.append(connection)
        yield from results
    for connection in pending_connections:
        with _translate_pipe_errors():
            result = _receive_result(connection)
        yield result


def _receive_result(connection: Connection) -> Any:
    if isinstance(result := connection.recv(), Cw2vecError):
        raise result
    return result


@contextmanager
def _translate_pipe_errors() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise Cw2vecError(
            "a worker process died; if memory ran out, try fewer --threads"
        ) from error
