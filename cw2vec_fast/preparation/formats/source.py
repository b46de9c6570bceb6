"""The reader interface: a reader takes a `Source`, and yields one `Record` at a time."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import (
    BYTE_ORDER_MARK,
    CHUNK_BYTES,
    decode_chunks,
    describe_error,
    split_lines,
)
from cw2vec_fast.preparation.sentences import split_batches
from cw2vec_fast.preparation.summary import ReadSummary

MAX_RECORD_CHARACTERS = 1 << 26
MAX_DOCUMENT_CHARACTERS = 1 << 24
MAX_NESTING = 200
MAX_BUFFERED_BYTES = 1 << 30
_HEAD_BYTES = 1 << 12
_HEAD_CHARACTERS = 1 << 14


class DeferredRecord(NamedTuple):
    """A record whose text is `convert(text)`, computed in a worker. `segmented` skips jieba."""

    convert: Callable[[str], str]
    text: str
    segmented: bool = False


class Fragment(str):
    """A part of a long record, which continues in the reader's next item."""

    __slots__ = ()


Record = str | DeferredRecord


def get_record_text(record: Record) -> str:
    """Return the text of `record`, converting it if it is deferred."""
    return record if isinstance(record, str) else record.convert(record.text)


class ReadOptions(NamedTuple):
    """The options that control reading. `None` and `()` mean detection.

    With `per_record`, a reader yields exactly one item for each record: a long record is not split,
    and a record that lacks the field is an empty text.
    """

    format: str | None = None
    fields: Sequence[str] = ()
    header: bool | None = None
    delimiter: str | None = None
    encoding: str = "utf-8"
    per_record: bool = False


class MissingFieldError(Cw2vecError):
    """The records lack the requested field, or have no text field."""


@dataclass
class Source:
    """A decompressed file or archive member, which can be read once."""

    name: str
    stream: io.BufferedReader
    options: ReadOptions
    summary: ReadSummary
    on_read: Callable[[int], None] = lambda _size: None
    format: str = ""

    def __post_init__(self) -> None:
        self.first_bytes = self.stream.read(_HEAD_BYTES)
        chunks = decode_chunks(self.read_bytes(), self.name, self.options.encoding, is_corpus=True)
        self._chunks = filter(None, (chunk.removeprefix(BYTE_ORDER_MARK) for chunk in chunks))
        self._head = ""

    def read_bytes(self) -> Iterator[bytes]:
        """Yield the bytes in chunks, and pass the size of each to `on_read`."""
        remainder = iter(partial(self.stream.read1, CHUNK_BYTES), b"")
        for chunk in filter(None, chain([self.first_bytes], remainder)):
            self.on_read(len(chunk))
            yield chunk

    def peek_text(self) -> str:
        """Return the start of the text without consuming it."""
        while len(self._head) < _HEAD_CHARACTERS and (chunk := next(self._chunks, "")):
            self._head += chunk
        return self._head[:_HEAD_CHARACTERS]

    def read_chunks(self) -> Iterator[str]:
        """Return the text in chunks of arbitrary size."""
        return chain([self._head], self._chunks)

    def read_lines(self) -> Iterator[str]:
        """Yield each line without its terminator. A long line starts with `Fragment`s."""
        if self.options.per_record:
            yield from chain.from_iterable(split_lines(self.read_chunks(), self.name))
            return
        pending = ""
        for batch in split_batches(self.read_chunks()):
            if pending:
                yield Fragment(pending)
            *lines, pending = batch.split("\n")
            yield from lines
        if pending:
            yield pending

    def read_all(self) -> str:
        """Return the whole text. Raise `Cw2vecError` above `MAX_DOCUMENT_CHARACTERS`."""
        buffer, unit = io.StringIO(), "characters in a file of its format"
        for chunk in self.read_chunks():
            buffer.write(chunk)
            self.check_limit(buffer.tell(), MAX_DOCUMENT_CHARACTERS, unit)
        return buffer.getvalue()

    def open_seekable(self) -> BinaryIO:
        """Return a seekable stream of the bytes, buffered in memory unless they are a file."""
        if isinstance(getattr(self.stream, "raw", None), io.FileIO) and self.stream.seekable():
            self.stream.seek(0)
            return self.stream
        buffer, unit = io.BytesIO(), "bytes, unless it is a plain file on disk"
        for chunk in self.read_bytes():
            buffer.write(chunk)
            self.check_limit(buffer.tell(), MAX_BUFFERED_BYTES, unit)
        buffer.seek(0)
        return buffer

    def make_error(self, reason: str, location: str = "") -> Cw2vecError:
        """Return an error that reports `reason` at `location` in this file."""
        return Cw2vecError(f"{self.name}{location and ', '}{location}: {reason}")

    def make_field_error(self, field: str, names: Iterable[str]) -> MissingFieldError:
        """Return an error for the missing `field`, which lists the available `names`."""
        advice = f"select the text with --field (available: {', '.join(names)[:300] or 'none'})"
        return MissingFieldError(f"{self.name}: no field {field!r}; {advice}")

    def check_limit(self, value: int, maximum: int, unit: str, location: str = "") -> None:
        """Raise `Cw2vecError` at `location` if `value` exceeds `maximum`, measured in `unit`."""
        if value > maximum:
            raise self.make_error(f"over the limit of {maximum:,} {unit}", location)

    @contextmanager
    def translate_parse_errors(self, kind: str) -> Iterator[None]:
        """Report any library exception as a `Cw2vecError`: the file is not a valid `kind`."""
        try:
            yield
        except Cw2vecError, MemoryError:
            raise
        except Exception as error:
            raise self.make_error(
                f"cannot be read as {kind}: {describe_error(error)[:200]}"
            ) from error
