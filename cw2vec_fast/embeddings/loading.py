"""Load a saved model, a fastText model or a word2vec file. The content determines the format."""

from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from cw2vec_fast.embeddings.formats import read_vectors
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io import decode_errors
from cw2vec_fast.io.inputs import STANDARD_STREAM, PathLike, get_display_name, open_input
from cw2vec_fast.io.signatures import HEAD_BYTES, detect_format

# Small enough to stay in the CPU cache between reading and parsing.
_CHUNK_BYTES = 1 << 18
_MODEL_FORMATS = ("safetensors", "fasttext", "fasttext_legacy")


def load(
    path: PathLike,
    encoding: str = "utf-8",
    limit: int | None = None,
    encoding_errors: str = "strict",
    *,
    binary: bool | None = None,
    header: bool | None = None,
    dim: int | None = None,
    correct_typos: bool = False,
) -> Vectors:
    """Load a saved model, a fastText model or a word2vec file.

    Args:
        path: The file, which may be compressed, archived or a pipe. `-` is standard input.
        encoding: The encoding of the words in a fastText model or word2vec file.
        limit: The maximum number of words to read, or None for all.
        encoding_errors: `strict` rejects undecodable bytes, and `replace` substitutes U+FFFD.
        binary: Whether a word2vec file is binary, or None to detect it.
        header: Whether a word2vec file's first line is a header, or None to detect it.
        dim: The dimension of a word2vec file, or None to detect it.
        correct_typos: Whether a model replaces every probable typo by its known word, for input
            that is known to be mistyped.

    Returns:
        A `Model` for a saved model, and otherwise `Vectors`.

    Raises:
        Cw2vecError: The file is unreadable, damaged, ambiguous or in an unsupported format.
    """
    for parameter, value in (("limit", limit), ("dim", dim)):
        if value is not None and value < 1:
            raise Cw2vecError(f"{parameter} must be at least 1, got {value}")
    name = get_display_name(path)
    with decode_errors.set_decode_error_mode(encoding_errors), ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(open_input(path))
        head = stream.read(HEAD_BYTES)
        is_plain_file = _is_plain_file(path, head)
        archive_format = detect_format(head, "tar", "zip")
        if archive_format == "tar" or (archive_format and is_plain_file):
            from cw2vec_fast.embeddings.formats.archives import open_tar_member, open_zip_member

            stream, name = stack.enter_context(
                open_tar_member(head, stream, name, read_to_end=limit is None)
                if archive_format == "tar"
                else open_zip_member(stream, name)
            )
            head, is_plain_file = stream.read(HEAD_BYTES), False
        chunks = chain([head], iter(partial(stream.read, _CHUNK_BYTES), b""))
        model_format = detect_format(head, *_MODEL_FORMATS)
        if model_format == "safetensors":
            vectors = _load_model(Path(path) if is_plain_file else b"".join(chunks), name, limit)
        elif model_format:
            from cw2vec_fast.embeddings.fasttext.file import read_file
            from cw2vec_fast.embeddings.fasttext.model import FastTextVectors

            vectors = FastTextVectors(
                *read_file(head, stream, is_plain_file, name, limit), encoding, name
            )
        else:
            metadata: dict[str, str] = {}
            words, matrix = read_vectors(
                chunks, name, encoding, limit, metadata, binary=binary, header=header, dim=dim
            )
            vectors = Vectors(words, matrix, file_info=metadata)
    return vectors.with_typo_correction() if correct_typos else vectors


def _load_model(source: Path | bytes, name: str, limit: int | None) -> Vectors:
    from cw2vec_fast.embeddings.model import Model
    from cw2vec_fast.embeddings.model_file import read_model

    data = read_model(source, name)
    return Model(data if limit is None else data.truncate_vocabulary(limit))


def _is_plain_file(path: PathLike, head: bytes) -> bool:
    """Return whether `path` is a regular file that stores `head` uncompressed."""
    if path == STANDARD_STREAM or not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(head)) == head
