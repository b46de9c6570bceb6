"""Split the documents of a corpus into blocks that can be tokenized independently."""

import os
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from cw2vec_fast._core.tokens import (
    MAX_TOKEN_CHARACTERS,
    find_character_boundary,
    find_last_nonspace,
    find_token_boundary,
)
from cw2vec_fast.corpus.format_check import read_corpus_file
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import STANDARD_STREAM, PathLike, expand_paths, is_strict_utf8

Source = PathLike | Iterable[PathLike] | Iterable[Sequence[str]]

BLOCK_BYTES = 1 << 19
# A longer token exceeds MAX_TOKEN_CHARACTERS, even if an incomplete last character is dropped.
_MAX_TOKEN_BYTES = 4 * (MAX_TOKEN_CHARACTERS + 2)


class Document(NamedTuple):
    """A file of a corpus, or its token lists.

    Attributes:
        path: The file, or None for token lists.
        chunks: The text as UTF-8, which is not yet validated.
        size: The number of bytes of a regular file, or else 0.
        is_utf8: Whether `chunks` needs no conversion, other than decompression.
    """

    path: PathLike | None
    chunks: Iterator[bytes]
    size: int = 0
    is_utf8: bool = False


class TextBlock(NamedTuple):
    """The bytes `data` at `offset` of the document `path`.

    `continues_token` is true if the block starts inside an overlong token.
    """

    path: PathLike | None
    data: memoryview
    offset: int
    continues_token: bool
    is_last: bool


class TokenType(IntEnum):
    """The type of token. Except for `WORD`, the value is the token's length in characters."""

    WORD = 0
    CHARACTER = 1
    BIGRAM = 2


def open_source(source: Source, encoding: str) -> tuple[list[PathLike], list[Document]]:
    """Open a corpus.

    Args:
        source: A path, several paths, or sentences as lists of tokens.
        encoding: The codec of the files.

    Returns:
        The paths of all input files and directories, and the documents, which are read lazily.

    Raises:
        Cw2vecError: `source` is empty, or a path is unreadable.
    """
    items = iter([source] if isinstance(source, str | os.PathLike) else source)
    first = next(items, None)
    if first is None:
        raise Cw2vecError("the corpus is empty")
    if not isinstance(first, str | os.PathLike):
        sentences = cast(Iterable[Sequence[str]], chain([first], items))
        return [], [Document(None, map(_encode_sentence, sentences))]
    input_paths = list(cast(Iterable[PathLike], chain([first], items)))
    paths = expand_paths(input_paths)
    directories = [path for path in input_paths if Path(path).is_dir()]
    is_utf8 = is_strict_utf8(encoding)
    return paths + directories, [
        Document(path, read_corpus_file(path, encoding), _get_size(path), is_utf8) for path in paths
    ]


def _get_size(path: PathLike) -> int:
    return Path(path).stat().st_size if path != STANDARD_STREAM and Path(path).is_file() else 0


def _encode_sentence(sentence: Sequence[str]) -> bytes:
    if not isinstance(sentence, str):
        try:
            return (" ".join(sentence).replace("\r", " ") + "\n").encode()
        except UnicodeEncodeError as error:
            surrogate = error.object[error.start]
            raise Cw2vecError(
                f"a token contains {surrogate!a}, which is not Unicode text"
            ) from None
        except TypeError:
            pass
    raise Cw2vecError(f"each sentence must be a list of tokens as strings, not {sentence!r:.40}")


def split_blocks(
    path: PathLike | None,
    chunks: Iterable[bytes],
    token_type: TokenType,
    offset: int = 0,
    is_last: bool = True,
) -> Iterator[TextBlock]:
    """Split a stream of text into blocks.

    Args:
        path: The document.
        chunks: Its bytes, from `offset` on.
        token_type: No token of this type spans two blocks.
        offset: The position of the first chunk in the document.
        is_last: Whether `chunks` ends the document. The last block then ends with a line end.
    """
    pending_chunks: list[bytes] = []
    length, continues_token, text = 0, False, b""
    for chunk in chunks:
        pending_chunks.append(chunk)
        length += len(chunk)
        if length < BLOCK_BYTES:
            continue
        text = b"".join(pending_chunks)
        split_offset, carry_over = _find_split(text, token_type)
        yield TextBlock(path, memoryview(text)[:split_offset], offset, continues_token, False)
        pending_chunks, length, offset = (
            [carry_over, text[split_offset:]],
            0,
            offset + split_offset - len(carry_over),
        )
        continues_token = token_type == TokenType.WORD and bool(carry_over)
    last_block = b"".join(pending_chunks)
    if is_last and not (last_block or text).endswith((b"\n", b"\r")):
        last_block += b"\n"
    yield TextBlock(path, memoryview(last_block), offset, continues_token, is_last)


def _find_split(text: bytes, token_type: TokenType) -> tuple[int, bytes]:
    """Return the split offset in `text`, and the bytes to prepend to the next block.

    Those bytes are the first character of a split bigram, or a placeholder for an overlong token.
    """
    split_offset = find_character_boundary(text)
    if token_type != TokenType.WORD:
        return split_offset, find_last_nonspace(
            text, split_offset
        ) if token_type == TokenType.BIGRAM else b""
    # The tokenizer hashes whole lines. A CR in the last byte may be the start of a CRLF.
    if line_end := max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1:
        return line_end, b""
    boundary = find_token_boundary(text)
    if len(text) - boundary > _MAX_TOKEN_BYTES:
        return split_offset, b"x" * (_MAX_TOKEN_BYTES + 1)
    return boundary, b""
