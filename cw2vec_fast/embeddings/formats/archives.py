"""Open the one vector file in a tar or zip archive."""

import io
import re
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, cast

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.compression import open_decompressed

_IGNORED_NAME = re.compile(r"\.|(readme|licen[cs]e|copying|notice)(\b|_)|.*\.(md|pdf)$", re.I)
_READ_BYTES = 1 << 16


class _PrefixedStream:
    """Restores the bytes that format detection consumed. tarfile accepts short reads."""

    def __init__(self, prefix: bytes, stream: IO[bytes]) -> None:
        self._prefix, self._stream = prefix, stream

    def read(self, size: int) -> bytes:
        data, self._prefix = self._prefix, b""
        return data or self._stream.read(size)


def _is_candidate(member_name: str) -> bool:
    return not _IGNORED_NAME.match(PurePosixPath(member_name).name)


def _check_single_member(member_names: list[str], name: str) -> None:
    if len(member_names) != 1:
        listing = ", ".join(map(repr, member_names[:5])) or "none"
        raise Cw2vecError(
            f"{name} is an archive; expected one vector file in it, found {listing}. "
            "Extract the file to read"
        )


def _decompress_member(member: IO[bytes] | None) -> IO[bytes]:
    return open_decompressed(cast(io.BufferedReader, member), "")


@contextmanager
def open_tar_member(
    head: bytes, stream: IO[bytes], name: str, read_to_end: bool
) -> Iterator[tuple[IO[bytes], str]]:
    """Stream a tar archive's only file, ignoring documentation and hidden files.

    Args:
        head: The bytes that were already read from `stream`.
        stream: The rest of the decompressed archive.
        name: The archive's name in messages.
        read_to_end: Whether to check afterward that no second file follows.

    Yields:
        The member's decompressed bytes, and its name in messages.

    Raises:
        Cw2vecError: The archive is damaged, or does not contain exactly one such file.
    """
    source = cast(IO[bytes], _PrefixedStream(head, stream))
    try:
        with tarfile.open(fileobj=source, mode="r|", bufsize=_READ_BYTES) as archive:
            members = (entry for entry in archive if entry.isfile() and _is_candidate(entry.name))
            if (member := next(members, None)) is None:
                return _check_single_member([], name)
            yield _decompress_member(archive.extractfile(member)), f"{name}:{member.name}"
            if read_to_end:
                _check_single_member([member.name, *(entry.name for entry in members)], name)
                while stream.read(_READ_BYTES):  # The checksum of a compressed stream is last.
                    pass
    except tarfile.TarError as error:
        raise Cw2vecError(f"{name} is a damaged tar archive: {error}") from error


@contextmanager
def open_zip_member(stream: IO[bytes], name: str) -> Iterator[tuple[IO[bytes], str]]:
    """Yield the only file in the zip archive `name`, and its display name.

    Raises:
        Cw2vecError: The seekable `stream` is unreadable, or does not contain exactly one file.
    """
    try:
        with zipfile.ZipFile(stream) as archive:
            names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
            _check_single_member(names := list(filter(_is_candidate, names)), name)
            with archive.open(names[0]) as member:
                yield _decompress_member(member), f"{name}:{names[0]}"
    except (zipfile.BadZipFile, RuntimeError) as error:  # RuntimeError: encrypted or unsupported.
        raise Cw2vecError(f"cannot read the zip archive {name}: {error}") from error
