"""Open inputs: plain or compressed files, pipes, directories and standard input."""

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import cast

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io import decode_errors, mojibake
from cw2vec_fast.io.compression import COMPRESSIONS as COMPRESSIONS
from cw2vec_fast.io.compression import open_decompressed
from cw2vec_fast.io.signatures import HEAD_BYTES

PathLike = str | os.PathLike[str]
Line = tuple[int, str]  # The 1-based line number and the text.

STANDARD_STREAM = "-"
CHUNK_BYTES = 1 << 20
MAX_LINE_CHARACTERS = 1 << 26
MAX_TABLE_LINES = 20_000_000
MAX_TABLE_CHARACTERS = 1 << 30
BYTE_ORDER_MARK = "\ufeff"


def get_display_name(path: PathLike) -> str:
    """Return the name of the input `path` in messages."""
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def check_standard_input(inputs: Iterable[PathLike | None]) -> None:
    """Raise `Cw2vecError` if more than one of `inputs` is standard input."""
    if list(inputs).count(STANDARD_STREAM) > 1:
        raise Cw2vecError("only one input can come from standard input")


def get_content_suffix(path: PathLike) -> str:
    """Return the lowercase suffix of `path`, ignoring compression: `.bin` for `a.bin.gz`."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix[1:] in COMPRESSIONS else name).suffix


def describe_error(error: Exception) -> str:
    """Return the text of `error` without its errno and file name."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def expand_paths(paths: Iterable[PathLike]) -> list[PathLike]:
    """Return `paths` with each directory replaced by its non-hidden files, recursively and sorted.

    Raises:
        Cw2vecError: A directory contains no files, or a file is unreadable.
    """
    files: list[PathLike] = []
    for path in paths:
        if path != STANDARD_STREAM and Path(path).is_dir():
            directory_files = _list_visible_files(Path(path))
            if not directory_files:
                raise Cw2vecError(f"{path}: the directory contains no files")
            files += directory_files
        else:
            files.append(path)
    for path in files:
        if path != STANDARD_STREAM and not os.access(path, os.R_OK):
            cause = "Permission denied" if Path(path).exists() else "No such file or directory"
            raise Cw2vecError(f"cannot read {path}: {cause}")
    return files


def _list_visible_files(directory: Path) -> list[Path]:
    entries = sorted(entry for entry in directory.iterdir() if not entry.name.startswith("."))
    return [
        file
        for entry in entries
        for file in (_list_visible_files(entry) if entry.is_dir() else [entry])
    ]


@contextmanager
def open_input(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open `path` for reading decompressed bytes.

    Raises:
        Cw2vecError: An I/O or decompression error occurred in the `with` block. It is attributed to
            `path`, so the block must do no other I/O.
    """
    try:
        with ExitStack() as stack:
            is_stdin = path == STANDARD_STREAM
            raw = sys.stdin.buffer if is_stdin else stack.enter_context(Path(path).open("rb"))
            stream = open_decompressed(cast(io.BufferedReader, raw), Path(path).suffix)
            if stream is not raw:
                stack.enter_context(stream)
            yield cast(io.BufferedReader, stream)
    except Exception as error:
        # The decompression libraries' exception classes have no common base class.
        library = type(error).__module__.strip("_").split(".")[0].split("_")[0]
        is_decompression_error = library in ("lzma", "zlib", "isal", "igzip", "compression", "zstd")
        if not is_decompression_error and not isinstance(error, OSError | EOFError):
            raise
        raise Cw2vecError(
            f"cannot read {get_display_name(path)}: {describe_error(error)}"
        ) from error


def check_encoding(encoding: str, option: str = "--encoding") -> None:
    """Raise `Cw2vecError` if `encoding`, the value of `option`, is not a text codec."""
    try:
        "".encode(encoding)
    except LookupError:
        raise Cw2vecError(f"{option} {encoding} is not a known text encoding") from None


def read_bytes(path: PathLike) -> Iterator[bytes]:
    """Yield the decompressed bytes of `path` in chunks, or raise `Cw2vecError`."""
    with open_input(path) as stream:
        yield from iter(lambda: stream.read1(CHUNK_BYTES), b"")


def is_compressed(path: PathLike) -> bool:
    """Return whether `open_input` decompresses the regular file `path`."""
    with open_input(path) as stream:
        return not isinstance(getattr(stream, "raw", None), io.FileIO)


def read_range(path: PathLike, start: int, stop: int) -> bytes:
    """Return the stored bytes [start, stop) of the regular file `path`, or raise `Cw2vecError`."""
    try:
        with Path(path).open("rb", buffering=1 << 12) as file:
            file.seek(start)
            data = file.read(stop - start)
    except OSError as error:
        raise Cw2vecError(f"cannot read {path}: {describe_error(error)}") from error
    if len(data) < stop - start:
        raise Cw2vecError(f"cannot read {path}: it was truncated while it was being read")
    return data


def is_strict_utf8(encoding: str) -> bool:
    """Return whether `encoding` is UTF-8 and invalid bytes are errors, so no decoding is needed."""
    check_encoding(encoding)
    return codecs.lookup(encoding).name == "utf-8" and not decode_errors.is_replace_mode()


def read_text(
    path: PathLike, encoding: str = "utf-8", option: str = "--encoding", errors: str = "strict"
) -> Iterator[str]:
    """Yield the text of `path` in chunks, without a BOM and with `\\n` line ends.

    The parameters and errors are those of `decode_chunks`.
    """
    check_encoding(encoding, option)
    texts = filter(None, decode_chunks(read_bytes(path), path, encoding, option, errors=errors))
    yield from filter(None, chain([next(texts, "").removeprefix(BYTE_ORDER_MARK)], texts))


def transcode_to_utf8(chunks: Iterator[bytes], path: PathLike, encoding: str) -> Iterator[bytes]:
    """Transcode the `chunks` of the corpus file `path` from `encoding` to UTF-8.

    The caller must validate input that is already UTF-8.
    """
    if is_strict_utf8(encoding):
        return mojibake.check_utf8_chunks(chunks, get_display_name(path))
    texts = decode_chunks(chunks, path, encoding, is_corpus=True)
    return (text.encode(errors="surrogatepass") for text in texts)


def decode_chunks(
    chunks: Iterable[bytes],
    path: PathLike,
    encoding: str = "utf-8",
    option: str = "--encoding",
    offset: int = 0,
    errors: str = "strict",
    is_corpus: bool = False,
) -> Iterator[str]:
    """Decode a file incrementally, and translate its line ends to `\\n`.

    Args:
        chunks: The file's bytes, from `offset` on.
        path: The file, for error messages.
        encoding: The codec.
        option: The option that specifies `encoding`, for error messages.
        offset: The position of the first chunk in the file.
        errors: The codec's error handler, unless the decode error mode is `replace`.
        is_corpus: Also reject a file whose text is mostly U+FFFD already.

    Yields:
        The text of each chunk.

    Raises:
        Cw2vecError: The file is binary, has another encoding, or has invalid bytes in strict mode.
    """
    name, should_replace = get_display_name(path), decode_errors.is_replace_mode()
    codec = codecs.getincrementaldecoder(encoding)(
        decode_errors.MARKER_HANDLER if should_replace else errors
    )
    decoder = io.IncrementalNewlineDecoder(codec, True)
    error_counter = mojibake.create_decode_error_counter(decode_errors.ERROR_MARKER)
    loss_counter = mojibake.MojibakeCounter()
    head, replaced_count = b"", 0
    for data in chain(chunks, [b""]):
        if len(head) == offset < HEAD_BYTES:
            head += data[:HEAD_BYTES]
        offset += len(data)
        if mojibake.is_misread_utf8(data, encoding):
            decode_errors.check_file_format(name, head, encoding, option)
            raise make_decode_error(path, "the content", encoding, option, data)
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            decode_errors.check_file_format(name, head, encoding, option)
            unread = getattr(error, "object", data)[getattr(error, "start", 0) :]
            location = f"byte {offset - len(unread)}"
            raise make_decode_error(path, location, encoding, option, unread) from error
        if is_corpus:
            loss_counter.add_text(text)
            loss_counter.check_text(name, is_final=not data)
        if should_replace:
            error_counter.add_text(text)
        text, count = (
            decode_errors.replace_markers(text) if should_replace else (text, "\0" in text)
        )
        if count and not replaced_count:
            decode_errors.check_file_format(name, head, encoding, option)
            if not should_replace:
                raise make_decode_error(path, f"a NUL before byte {offset}", encoding, option, data)
        if error_counter.is_mojibake(is_final=not data):
            advice = decode_errors.format_advice(encoding, option, is_wrong_encoding=True)
            raise Cw2vecError(f"{name}: too much of it is not {encoding} text to replace; {advice}")
        replaced_count += count
        yield text
    decode_errors.report_replacements(name, replaced_count, encoding)


def make_decode_error(
    path: PathLike, location: str, encoding: str, option: str, sample: bytes = b""
) -> Cw2vecError:
    """Return the error for bytes at `location` of `path` that are invalid in `encoding`.

    The advice names `option`, and omits `replace` if the bytes in `sample` would become mojibake.
    """
    is_utf8 = mojibake.is_misread_utf8(sample, encoding)
    is_wrong_encoding = is_utf8 or mojibake.is_wrong_encoding(sample, encoding)
    advice = decode_errors.format_advice(encoding, option, is_wrong_encoding, "utf-8" * is_utf8)
    return Cw2vecError(f"{get_display_name(path)}: {location} is not {encoding} text; {advice}")


def split_lines(chunks: Iterable[str], path: PathLike) -> Iterator[list[str]]:
    """Yield the lines that each of `chunks` completes, without their line ends.

    Raises:
        Cw2vecError: A line of the file `path` exceeds `MAX_LINE_CHARACTERS`.
    """
    line_number = 1
    pending: list[str] = []
    pending_length = 0
    for text in chunks:
        *complete, rest = text.split("\n")
        if complete:
            complete[0] = "".join([*pending, complete[0]])
            pending, pending_length = [], 0
            line_number += len(complete)
            # Concatenated files contain a BOM at the start of each part.
            yield [line.removeprefix(BYTE_ORDER_MARK) for line in complete]
        pending.append(rest)
        pending_length += len(rest)
        if pending_length > MAX_LINE_CHARACTERS:
            raise Cw2vecError(
                f"{get_display_name(path)}, line {line_number}: "
                f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
    if pending_length:
        yield ["".join(pending).removeprefix(BYTE_ORDER_MARK)]


def enumerate_lines(chunks: Iterable[str], path: PathLike) -> Iterator[tuple[int, str]]:
    """Return the lines in `chunks`, the text of the file `path`, numbered from 1."""
    return enumerate(chain.from_iterable(split_lines(chunks, path)), 1)


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Return an iterator over the lines of `path`, in `encoding`, numbered from 1."""
    return enumerate_lines(read_text(path, encoding), path)


def read_table_lines(path: PathLike, encoding: str, option: str = "--encoding") -> Iterator[Line]:
    """Yield the numbered lines of `path`, within the limits of a table that is kept in memory.

    Errors name `option` as the one that specifies `encoding`.
    """
    character_count = 0
    for line_number, text in enumerate_lines(read_text(path, encoding, option), path):
        character_count += len(text)
        if line_number > MAX_TABLE_LINES or character_count > MAX_TABLE_CHARACTERS:
            raise Cw2vecError(
                f"{get_display_name(path)}, line {line_number}: a table is limited to "
                f"{MAX_TABLE_LINES:,} lines and {MAX_TABLE_CHARACTERS:,} characters"
            )
        yield line_number, text
