"""Read and write fastText's binary format, which docs/formats.md describes."""

import struct
from collections.abc import Iterable
from typing import IO, NamedTuple

import numpy as np

from cw2vec_fast._core.fasttext import read_entries
from cw2vec_fast.embeddings.fasttext.rows import EncodedWords, FastTextMatrix, NgramHasher
from cw2vec_fast.embeddings.row_blocks import MAX_DIMENSION
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.file_arrays import FileArray, GuardedFile
from cw2vec_fast.io.inputs import CHUNK_BYTES, PathLike
from cw2vec_fast.io.outputs import open_atomic_output
from cw2vec_fast.io.signatures import detect_format
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array
from cw2vec_fast.runtime.matrices import Matrix
from cw2vec_fast.runtime.resources import get_memory_limit

MAGIC = 793712314
_VERSIONS = (11, 12)
_SKIPGRAM, _SUPERVISED, _NEGATIVE_SAMPLING = 2, 3, 2
_HEADER = struct.Struct("<14id3i2q")
# The legacy format has no magic number, version, pruned index or quantization flags.
_LEGACY_HEADER = struct.Struct("<12id3iq")
# floret inserts two settings after `maxn`. The padding bytes skip them.
_FLORET_HEADER = struct.Struct("<13i8xid3iq")
_MATRIX_SHAPE = struct.Struct("<2q")
_NOT_QUANTIZED = b"\0"
_ENTRY_END = struct.Struct("<xqx")


class Header(NamedTuple):
    """The defaults are fastText's, and matter only to a program that continues training."""

    magic: int = MAGIC
    version: int = _VERSIONS[-1]
    dim: int = 0
    window: int = 5
    epochs: int = 5
    min_count: int = 1
    negatives: int = 5
    word_ngrams: int = 1
    loss: int = _NEGATIVE_SAMPLING
    model: int = _SKIPGRAM
    bucket_count: int = 0
    min_ngram_length: int = 0
    max_ngram_length: int = 0
    learning_rate_interval: int = 100
    sample: float = 1e-4
    entry_count: int = 0
    word_count: int = 0
    label_count: int = 0
    token_count: int = 0
    pruned_index_size: int = -1

    def has_valid_counts(self) -> bool:
        """Return whether the dictionary's entries are its words and labels."""
        return 0 < self.word_count == self.entry_count - self.label_count <= self.entry_count


class _SequentialReader:
    """Reads a stream once. The matrices of an uncompressed file are skipped, and read on demand."""

    def __init__(self, head: bytes, stream: IO[bytes], is_plain_file: bool, name: str) -> None:
        self._buffer, self._stream, self.name = head, stream, name
        self._file = GuardedFile(stream.fileno(), name) if is_plain_file else None

    def make_truncation_error(self) -> Cw2vecError:
        return Cw2vecError(f"{self.name} is a truncated fastText model")

    def make_damage_error(self, cause: str) -> Cw2vecError:
        return Cw2vecError(f"{self.name} is a damaged fastText model: {cause}")

    def read(self, max_bytes: int) -> bytes:
        data, self._buffer = self._buffer[:max_bytes], self._buffer[max_bytes:]
        return data + self._stream.read(max_bytes - len(data))

    def read_exactly(self, byte_count: int) -> bytes:
        if len(data := self.read(byte_count)) < byte_count:
            raise self.make_truncation_error()
        return data

    def unread(self, data: bytes) -> None:
        self._buffer = data + self._buffer

    def skip(self, byte_count: int) -> None:
        if self._file is None:
            for remaining_bytes in range(byte_count, 0, -CHUNK_BYTES):
                self.read_exactly(min(remaining_bytes, CHUNK_BYTES))
        elif (end := self._get_offset() + byte_count) > self._file.size:
            raise self.make_truncation_error()
        else:
            self._buffer = b""
            self._stream.seek(end)

    def _get_offset(self) -> int:
        return self._stream.tell() - len(self._buffer)

    def read_matrix(self, row_count: int, dim: int) -> Matrix:
        byte_count = 4 * row_count * dim
        if self._file is not None:
            offset = self._get_offset()
            self.skip(byte_count)
            return FileArray(self._file, offset, (row_count, dim), "<f4")
        if byte_count > get_memory_limit():
            raise Cw2vecError(
                f"{self.name} contains {byte_count / 1e9:.1f} GB of vectors, more than the "
                "available memory; an uncompressed file is read on demand and needs less"
            )
        data = np.empty(byte_count, np.uint8)
        for start in range(0, byte_count, CHUNK_BYTES):
            chunk = data[start : start + CHUNK_BYTES]
            chunk[:] = np.frombuffer(self.read_exactly(len(chunk)), np.uint8)
        return data.view("<f4").reshape(row_count, dim)


def read_file(
    head: bytes, stream: IO[bytes], is_plain_file: bool, name: str, limit: int | None
) -> tuple[FastTextMatrix, Int64Array]:
    """Read a skipgram or cbow model.

    Args:
        head: The bytes that were already read from `stream`.
        stream: The rest of the file.
        is_plain_file: Whether `stream` is an uncompressed regular file.
        name: The file's name in messages.
        limit: The maximum number of words, or None for all.

    Returns:
        The words' vectors and their counts.

    Raises:
        Cw2vecError: The file is truncated, damaged, a classifier or a floret model.
    """
    reader = _SequentialReader(head, stream, is_plain_file, name)
    is_legacy = detect_format(head, "fasttext") is None
    header = _read_header(reader, is_legacy)
    word_count = min(header.word_count, limit or header.word_count)
    words, counts = _read_dictionary(reader, header.entry_count, word_count)
    reader.skip(8 * max(0, header.pruned_index_size))
    is_quantized, shape = _read_matrix_header(reader, is_legacy)
    if is_quantized or header.model == _SUPERVISED:
        raise Cw2vecError(
            f"{name} is a {'quantized' if is_quantized else 'supervised'} fastText model, a "
            "classifier; only skipgram and cbow models are read. `fasttext print-word-vectors` "
            "writes its words' vectors as text"
        )
    expected_shape = (header.word_count + header.bucket_count, header.dim)
    if header.bucket_count < 0 or shape != expected_shape:
        raise reader.make_damage_error(f"the input matrix has shape {shape}, not {expected_shape}")
    word_rows = reader.read_matrix(word_count, header.dim)
    reader.skip(4 * (header.word_count - word_count) * header.dim)
    bucket_rows = reader.read_matrix(header.bucket_count, header.dim)
    _, (row_count, column_count) = _read_matrix_header(reader, is_legacy)
    reader.skip(4 * max(0, row_count * column_count))
    hasher = NgramHasher(header.min_ngram_length, header.max_ngram_length, header.bucket_count)
    return FastTextMatrix(words, hasher, word_rows, bucket_rows), counts


def _read_header(reader: _SequentialReader, is_legacy: bool) -> Header:
    data = reader.read_exactly((_LEGACY_HEADER if is_legacy else _HEADER).size)
    if is_legacy:
        header = Header(MAGIC, _VERSIONS[0], *_LEGACY_HEADER.unpack(data))
    else:
        header = Header(*_HEADER.unpack(data))
    if header.version not in _VERSIONS:
        raise Cw2vecError(
            f"{reader.name} has fastText format version {header.version}; expected 11 or 12"
        )
    if not header.has_valid_counts():
        if not is_legacy and Header(*_FLORET_HEADER.unpack(data)).has_valid_counts():
            raise Cw2vecError(
                f"{reader.name} is a floret model, which is not supported; "
                "read the .vec file that floret writes with it"
            )
        raise reader.make_damage_error(
            f"{header.entry_count} entries for {header.word_count} words "
            f"and {header.label_count} labels"
        )
    if not 0 < header.dim <= MAX_DIMENSION:
        raise reader.make_damage_error(f"dim is {header.dim}; expected 1 to {MAX_DIMENSION:,}")
    return header


def _read_matrix_header(reader: _SequentialReader, is_legacy: bool) -> tuple[bool, tuple[int, ...]]:
    is_quantized = not is_legacy and reader.read_exactly(1) != _NOT_QUANTIZED
    return is_quantized, _MATRIX_SHAPE.unpack(reader.read_exactly(_MATRIX_SHAPE.size))


def _read_dictionary(
    reader: _SequentialReader, entry_count: int, word_count: int
) -> tuple[EncodedWords, Int64Array]:
    """Return the first `word_count` entries, and skip the others."""
    text_chunks, count_chunks = [], []
    index = 0
    while index < entry_count:
        data = reader.read(CHUNK_BYTES)
        text, counts = np.empty(len(data), np.uint8), np.empty(len(data) // 10, np.int64)
        max_entries = (word_count if index < word_count else entry_count) - index
        parsed_count, consumed_bytes, text_bytes = read_entries(data, max_entries, text, counts)
        if not parsed_count:
            if len(data) < CHUNK_BYTES:
                raise reader.make_truncation_error()
            raise reader.make_damage_error(f"word {index + 1} exceeds {CHUNK_BYTES:,} bytes")
        if index < word_count:
            text_chunks.append(text[:text_bytes].tobytes())
            count_chunks.append(counts[:parsed_count].copy())
        reader.unread(data[consumed_bytes:])
        index += parsed_count
    joined_text = b"".join(text_chunks)
    ends = np.flatnonzero(np.frombuffer(joined_text, np.uint8) == 0)
    lengths = np.diff(ends, prepend=-1) - 1
    return EncodedWords(joined_text, ends - lengths, lengths), np.concatenate(count_chunks)


def write_file(
    path: PathLike,
    words: EncodedWords,
    counts: Int64Array,
    hasher: NgramHasher,
    dim: int,
    blocks: Iterable[Float32Array],
) -> None:
    """Write a skipgram model of format version 12.

    Args:
        path: The output file.
        words: The vocabulary.
        counts: Each word's count.
        hasher: The n-gram lengths and the bucket count.
        dim: The dimension.
        blocks: The input matrix in blocks of rows: the words' rows, then the buckets.

    Raises:
        Cw2vecError: The file cannot be written.
    """
    word_count = len(counts)
    header = Header(
        dim=dim,
        bucket_count=hasher.bucket_count,
        min_ngram_length=hasher.min_n,
        max_ngram_length=hasher.max_n,
        entry_count=word_count,
        word_count=word_count,
        token_count=int(counts.sum()),
    )
    encoded_words = words.text.split(b"\0")[:word_count]
    entry_ends = map(_ENTRY_END.pack, counts.tolist())
    with open_atomic_output(path) as stream:
        stream.write(_HEADER.pack(*header))
        stream.write(b"".join(map(bytes.__add__, encoded_words, entry_ends, strict=True)))
        stream.write(_NOT_QUANTIZED + _MATRIX_SHAPE.pack(word_count + hasher.bucket_count, dim))
        for block in blocks:
            stream.write(np.ascontiguousarray(block).tobytes())
        # Queries do not use the output matrix. fastText also initializes it to zero.
        stream.write(_NOT_QUANTIZED + _MATRIX_SHAPE.pack(word_count, dim))
        for remaining_bytes in range(4 * word_count * dim, 0, -CHUNK_BYTES):
            stream.write(bytes(min(remaining_bytes, CHUNK_BYTES)))
