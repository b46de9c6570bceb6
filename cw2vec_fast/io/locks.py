"""Advisory locks that keep two running processes from producing the same output."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.io.outputs import get_temporary_prefix, is_stream


@contextmanager
def lock_outputs(paths: Iterable[PathLike | None], advice: str) -> Iterator[None]:
    """Lock a hidden file beside each of `paths`, except None and streams.

    The kernel releases the lock of a killed process, so a leftover file blocks nothing. If the file
    system has no locks, the outputs stay unlocked; each is still replaced atomically.

    Raises:
        Cw2vecError: Another process has one of the locks. The message ends with `advice`.
    """
    with ExitStack() as stack:
        for path in paths:
            if path is not None and not is_stream(path):
                target = Path(path).resolve()
                try:
                    _acquire_lock(target.with_name(get_temporary_prefix(target) + "lock"), stack)
                except BlockingIOError:
                    raise Cw2vecError(f"another process is writing {path}; {advice}") from None
                except OSError:
                    continue
        yield


def _acquire_lock(lock_path: Path, stack: ExitStack) -> None:
    """Lock `lock_path` until `stack` closes, and then delete it."""
    while True:
        # NFS grants an exclusive lock only on a descriptor that is open for writing.
        file = stack.enter_context(lock_path.open("ab"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if not isinstance(error, BlockingIOError):
                _delete_file(lock_path)
            raise
        # The previous owner may have deleted the file between the two calls.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), lock_path.stat()):
                stack.callback(_delete_file, lock_path)
                return


def _delete_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
