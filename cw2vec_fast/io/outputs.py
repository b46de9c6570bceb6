"""Atomic outputs: a file is either written completely or left unchanged."""

import errno
import fcntl
import glob
import os
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.display import escape_for_terminal
from cw2vec_fast.io.inputs import COMPRESSIONS, STANDARD_STREAM, PathLike, describe_error

_TEMPORARY_SUFFIX = ".partial"
_LOCK_GRACE_SECONDS = 60
# The errors of cluster file systems that do not support locks.
_LOCK_UNSUPPORTED_ERRNOS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def is_stream(path: PathLike) -> bool:
    """Return whether `path` is standard output, a pipe or a device, which is written directly."""
    if path == STANDARD_STREAM or os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        return True
    return Path(path).exists() and not Path(path).is_file() and not Path(path).is_dir()


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Validate the paths in `outputs` before any work starts. None is ignored.

    Raises:
        Cw2vecError: An output is not writable, or is the same file as another output or one of
            `inputs`.
    """
    roles = {_identify_file(path): "one of the inputs" for path in inputs if path is not None}
    output_paths = [path for path in outputs if path is not None]
    if output_paths.count(STANDARD_STREAM) > 1:
        raise Cw2vecError("only one output can go to standard output")
    for path in output_paths:
        with _translate_write_errors(path):
            if is_stream(path):
                if _identify_redirected_file(path) in roles:
                    name = "standard output" if path == STANDARD_STREAM else path
                    role = roles[_identify_redirected_file(path)]
                    raise Cw2vecError(f"cannot write {name}: it is also {role}")
                continue
            if Path(path).is_dir() or os.fspath(path).endswith(os.sep):
                raise Cw2vecError(f"cannot write {path}: it is a directory; specify a file")
            if _identify_file(path) in roles:
                raise Cw2vecError(f"cannot write {path}: it is also {roles[_identify_file(path)]}")
            roles[_identify_file(path)] = "another output"
            with suppress(FileNotFoundError):
                Path(path).stat()  # A symbolic link loop raises OSError here.
            test_path = _make_temporary_path(Path(path).resolve())
            test_path.touch(exist_ok=False)
            test_path.unlink()


def run_writers(*writers: Callable[[], None]) -> None:
    """Call all `writers`, even if some fail, and then raise the first error."""
    failures = []
    for write in writers:
        try:
            write()
        except (Cw2vecError, BrokenPipeError) as error:
            failures.append(error)
    if failures:
        # BrokenPipeError exits without a message, so any other error takes priority.
        raise min(failures, key=lambda error: isinstance(error, BrokenPipeError))


def _identify_redirected_file(stream: PathLike) -> tuple[int, int] | None:
    """Return the device and inode of `stream`, if it is redirected to a regular file."""
    with suppress(OSError):
        status = os.fstat(1) if stream == STANDARD_STREAM else Path(stream).stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _identify_file(path: PathLike) -> object:
    try:
        status = os.fstat(0) if path == STANDARD_STREAM else Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def get_temporary_prefix(target: Path) -> str:
    """Return the start of the names of the hidden files that belong to `target`."""
    # Long names are shortened, so that the temporary name stays within the file name limit.
    start, end = target.name[:-50], target.name[-50:]
    return f".{zlib.crc32(os.fsencode(start)):x}{end}." if start else f".{end}."


def _make_temporary_path(target: Path) -> Path:
    return target.with_name(get_temporary_prefix(target) + os.urandom(4).hex() + _TEMPORARY_SUFFIX)


@contextmanager
def _translate_write_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == STANDARD_STREAM else path
        raise Cw2vecError(f"cannot write {name}: {describe_error(error)}") from error


def _is_abandoned(temporary: Path) -> bool:
    """Return whether the process that was writing `temporary` has exited.

    A running writer has a lock on the file, except just after creating it, when it is still empty.
    """
    try:
        with temporary.open("rb") as stream:
            status = os.fstat(stream.fileno())
            if not status.st_size and time.time() - status.st_mtime < _LOCK_GRACE_SECONDS:
                return False
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in _LOCK_UNSUPPORTED_ERRNOS
    return True


@contextmanager
def _open_replacement(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    # Delete the temporary files of killed processes.
    pattern = glob.escape(get_temporary_prefix(target)) + "[0-9a-f]" * 8 + _TEMPORARY_SUFFIX
    for abandoned in filter(_is_abandoned, target.parent.glob(pattern)):
        with suppress(OSError):
            abandoned.unlink()
    temporary = _make_temporary_path(target)
    try:
        with temporary.open("xb") as stream:
            with suppress(OSError):
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def open_atomic_output(path: PathLike, compress: bool = True) -> Iterator[BinaryIO]:
    """Open a binary stream that replaces `path` when the `with` block ends without an error.

    Args:
        path: The output. Standard output, pipes and devices are written directly.
        compress: Whether a suffix such as `.gz` selects a compression.

    Raises:
        Cw2vecError: Writing failed. An existing file is unchanged.
    """
    compression = Path(path).suffix[1:].lower()
    with _translate_write_errors(path):
        if path == STANDARD_STREAM:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        with Path(path).open("ab") if is_stream(path) else _open_replacement(path) as stream:
            if compress and compression in COMPRESSIONS:
                with xopen(stream, "wb", threads=0, format=compression) as compressed:
                    yield compressed
            else:
                yield stream


def write_lines(path: PathLike, lines: Iterable[str]) -> None:
    """Write `lines` to `path` atomically. On a terminal, control characters are escaped."""
    with open_atomic_output(path) as stream:
        escaped_lines = map(escape_for_terminal, lines) if stream.isatty() else lines
        stream.write("".join(f"{line}\n" for line in escaped_lines).encode())
