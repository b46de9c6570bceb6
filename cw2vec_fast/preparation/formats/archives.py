"""Open the members of zip and tar archives, in memory."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.compression import open_decompressed
from cw2vec_fast.io.inputs import get_content_suffix
from cw2vec_fast.io.signatures import detect_format
from cw2vec_fast.preparation.formats.source import Source

MAX_DEPTH = 3
MAX_MEMBERS = 5_000_000
# Text compresses about 3:1, and repetitive tables about 20:1.
MAX_RATIO = 200
MIN_LIMIT_BYTES = 1 << 28
MAX_PIPED_BYTES = 1 << 38
_MAX_HEADER_BYTES = 1 << 20

SUFFIXES = (".zip", ".tar", ".tgz")
# Word, Excel and EPUB files are zip archives too.
_DOCUMENT_PARTS = {"[Content_Types].xml", "META-INF/container.xml", "META-INF/manifest.xml"}


class ExtractionLimit:
    """Limits the bytes and files extracted from one input, including its nested archives."""

    def __init__(self, name: str, size: int | None) -> None:
        self._name = name
        self._max_bytes = max(MIN_LIMIT_BYTES, MAX_RATIO * size) if size else MAX_PIPED_BYTES
        self._byte_count = self._member_count = 0

    def consume(self, size: int, member_count: int = 0) -> None:
        """Add `size` bytes and `member_count` files. Raise `Cw2vecError` above the limits."""
        self._byte_count += size
        self._member_count += member_count
        if self._byte_count > self._max_bytes or self._member_count > MAX_MEMBERS:
            raise Cw2vecError(
                f"{self._name} unpacks to more than its limits of {self._max_bytes:,} bytes and "
                f"{MAX_MEMBERS:,} files; if you trust it, unpack it first"
            )


def is_archive(source: Source) -> bool:
    """Return whether `source` has the signature or the suffix of a zip or tar archive."""
    has_signature = detect_format(source.first_bytes, "zip", "tar") is not None
    return has_signature or get_content_suffix(source.name) in SUFFIXES


def open_members(source: Source, limit: ExtractionLimit) -> Iterator[Source]:
    """Yield the non-hidden files of `source` within `limit`: zip by name, tar in stored order."""
    is_zip = detect_format(source.first_bytes, "zip") or get_content_suffix(source.name) == ".zip"
    with source.translate_parse_errors("a zip archive" if is_zip else "a tar archive"):
        for name, file in (_open_zip if is_zip else _open_tar)(source, limit):
            path = PurePosixPath(name.replace("\\", "/"))
            if not any(part.startswith(".") and part != ".." for part in path.parts):
                raw: io.BufferedReader = io.BufferedReader(
                    _ChunkReader(iter(partial(file.read, 1 << 16), b""))
                )
                stream: Any = open_decompressed(raw, path.suffix)
                count = (lambda _size: None) if stream is raw else limit.consume
                yield replace(source, name=f"{source.name}/{path}", stream=stream, on_read=count)


def _open_zip(source: Source, limit: ExtractionLimit) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(source.open_seekable()) as archive:
        if _DOCUMENT_PARTS.intersection(archive.namelist()):
            raise source.make_error(
                "an office document or an e-book; save it as text, "
                "or for a spreadsheet specify --format excel"
            )
        files = [entry for entry in archive.infolist() if not entry.is_dir()]
        limit.consume(sum(entry.file_size for entry in files), len(files))
        for entry in sorted(files, key=lambda entry: entry.filename.split("/")):
            if entry.flag_bits & 1:
                raise source.make_error("the archive needs a password; unpack it first")
            with archive.open(entry) as file:
                yield entry.filename, file


def _open_tar(source: Source, limit: ExtractionLimit) -> Iterator[tuple[str, IO[bytes]]]:
    stream = io.BufferedReader(_ChunkReader(source.read_bytes()))
    # `ignore_zeros` reads concatenated archives, and reaches the compression's checksum.
    with tarfile.open(
        fileobj=stream, mode="r|", tarinfo=_StrictTarInfo, ignore_zeros=True
    ) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            limit.consume(entry.size, 1)
            if entry.isfile() and (file := archive.extractfile(entry)):
                yield entry.name, file


class _StrictTarInfo(tarfile.TarInfo):
    """Rejects a damaged header, which `tarfile` skips, and a long one, which it buffers."""

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if not self.isfile() and self.size > _MAX_HEADER_BYTES:
            raise tarfile.ReadError(f"a header is over the limit of {_MAX_HEADER_BYTES:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(error) from None


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._remainder = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        remainder = self._remainder or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(remainder))
        buffer[:size], self._remainder = remainder[:size], remainder[size:]
        return size
