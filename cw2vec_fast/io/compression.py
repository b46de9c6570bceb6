"""Decompress every concatenated stream of an input. Other trailing data is an error."""

import bz2
import io
import lzma
from collections.abc import Callable
from typing import Any, BinaryIO

from xopen import xopen

from cw2vec_fast.io.signatures import detect_format

COMPRESSIONS = ("gz", "bz2", "xz", "zst")
_READ_BYTES = 1 << 16

Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor


def open_decompressed(file: io.BufferedReader, suffix: str) -> BinaryIO:
    """Open the decompressed contents of a file.

    Args:
        file: The file, at offset 0.
        suffix: Its extension, such as `.gz`, which is used if it has no known signature.

    Returns:
        A reader, which is `file` itself if the file is not compressed.

    Raises:
        EOFError: `suffix` specifies a compression, but the file is empty.
    """
    head = file.peek(1)
    compression = detect_format(head, *COMPRESSIONS) or suffix[1:]
    if compression not in COMPRESSIONS:
        return file
    if not head:
        raise EOFError("the compressed file is empty")
    if compression in ("gz", "zst"):
        return xopen(file, "rb", threads=0, format=compression)
    create_decompressor = bz2.BZ2Decompressor if compression == "bz2" else lzma.LZMADecompressor
    return io.BufferedReader(_MultiStreamReader(file, create_decompressor))


class _MultiStreamReader(io.RawIOBase):
    """Reads concatenated streams. `bz2.open` and `lzma.open` ignore padded or damaged ones."""

    def __init__(
        self, file: io.BufferedReader, create_decompressor: Callable[[], Decompressor]
    ) -> None:
        self._file, self._create_decompressor, self._decompressor = (
            file,
            create_decompressor,
            create_decompressor(),
        )

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            data = b""
            if self._decompressor.eof:
                data = self._decompressor.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._file.read1(_READ_BYTES)):
                        return 0
                self._decompressor = self._create_decompressor()
            elif self._decompressor.needs_input and not (data := self._file.read1(_READ_BYTES)):
                raise EOFError("the compressed data is truncated, or followed by other bytes")
            if contents := self._decompressor.decompress(data, len(buffer)):
                buffer[: len(contents)] = contents
                return len(contents)
