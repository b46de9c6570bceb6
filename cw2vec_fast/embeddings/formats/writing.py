"""Write vectors as word2vec text or binary, for NumPy, fastText or TensorBoard's projector."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from cw2vec_fast._core.word2vec_file import format_rows
from cw2vec_fast.embeddings.formats.names import list_output_paths, select_format
from cw2vec_fast.embeddings.matrix_checks import check_shape, find_nonfinite_row
from cw2vec_fast.embeddings.row_blocks import iterate_row_blocks
from cw2vec_fast.errors import Cw2vecError, warn
from cw2vec_fast.io.display import escape_for_table, escape_for_terminal
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.io.outputs import open_atomic_output, write_lines
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array
from cw2vec_fast.runtime.threads import ThreadPool

_SEPARATOR = re.compile("[ \t\r\n]")
_FASTTEXT_SEPARATOR = re.compile("[ \t\r\n\v\f\0]")
_LINE_END = re.compile("[\r\n]")


def write_vectors(
    path: PathLike,
    words: Sequence[str],
    matrix: Float32Array,
    format: str | None = None,
    counts: Int64Array | None = None,
    thread_count: int = 1,
) -> None:
    """Write a vector file.

    Args:
        path: The output file, whose suffix selects the compression. `-` is standard output.
        words: The vocabulary.
        matrix: One row per word.
        format: A format other than `model`, or None to select it by the suffix of `path`.
        counts: Each word's count, which only the fastText format stores.
        thread_count: The number of threads that format text.

    Raises:
        Cw2vecError: The format or the matrix is invalid, or the file cannot be written.
    """
    format = select_format(path, format)
    if format == "model":
        raise Cw2vecError(
            f"cannot write {path} as a model: plain vectors have no subword features; "
            "convert them with Model.from_vectors, or end the name with .txt, .bin or .npy"
        )
    _, *word_list_paths = list_output_paths(path, format)
    check_shape(words, matrix)
    if (row := find_nonfinite_row(matrix)) is not None:
        raise Cw2vecError(f"cannot write the vector of {words[row]!r}: it is not finite")
    if format == "fasttext":
        from cw2vec_fast.embeddings.fasttext.export import export_fasttext

        return export_fasttext(
            path, _replace_separators(_FASTTEXT_SEPARATOR, words), matrix, counts
        )
    if format == "projector":
        words = list(map(escape_for_table, words))
    else:
        words = _replace_separators(_LINE_END if format == "numpy" else _SEPARATOR, words)
    with open_atomic_output(path) as stream:
        if format == "numpy":
            header = {"descr": "<f4", "fortran_order": False, "shape": matrix.shape}
            np.lib.format.write_array_header_1_0(stream, header)
            for _, block in iterate_row_blocks(matrix):
                stream.write(block.tobytes())
        elif format == "projector":
            write_rows(stream, None, matrix, tabs=True, thread_count=thread_count)
        else:
            stream.write(b"%d %d\n" % matrix.shape)
            write_rows(stream, words, matrix, format == "binary", thread_count=thread_count)
        for word_list_path in word_list_paths:
            stream.flush()  # Detect a full disk before the word list is replaced.
            write_lines(word_list_path, words)


def _replace_separators(separator: re.Pattern[str], words: Sequence[str]) -> Sequence[str]:
    """Replace `separator`, at which other programs split words, by `_`. Words stay distinct."""
    if not separator.search("".join(words)):
        return words
    used_names = set(words)
    renamed: dict[str, str] = {}
    for word in dict.fromkeys(filter(separator.search, words)):
        name = stem = separator.sub("_", word)
        suffix = len(renamed)
        while name in used_names:
            name = f"{stem}{(suffix := suffix + 1)}"
        used_names.add(name)
        renamed[word] = name
    original, replacement = next(iter(renamed.items()))
    warn(
        f"the format does not allow whitespace in words: {len(renamed):,} renamed, "
        f"{original!r} to {replacement!r}"
    )
    return [renamed.get(word, word) for word in words]


def write_rows(
    stream: BinaryIO,
    words: Sequence[str] | None,
    matrix: Float32Array,
    binary: bool = False,
    tabs: bool = False,
    thread_count: int = 1,
) -> None:
    """Write rows without a header line.

    Args:
        stream: The output stream.
        words: The label of each row, or None for no labels.
        matrix: The rows.
        binary: Whether to write float32 bytes instead of text.
        tabs: Whether to separate numbers by tabs instead of spaces.
        thread_count: The number of threads that format text. Binary rows are only copied.
    """
    is_terminal = words is not None and stream.isatty()

    def format_block(task: tuple[int, Float32Array]) -> memoryview:
        start, block = task
        labels = [b""] * len(block)
        if words is not None:
            block_words = words[start : start + len(block)]
            labels = [
                f"{word} ".encode()
                for word in (map(escape_for_terminal, block_words) if is_terminal else block_words)
            ]
        return format_rows(labels, block, binary, tabs)

    with ThreadPool(thread_count) as pool:
        map_blocks = map if binary or thread_count == 1 else pool.map_lazily
        for data in map_blocks(format_block, iterate_row_blocks(matrix)):
            stream.write(data)
