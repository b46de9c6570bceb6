"""A fastText model as `Vectors`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cw2vec_fast._core.tokens import MAX_TOKEN_CHARACTERS
from cw2vec_fast.embeddings.fasttext.file import write_file
from cw2vec_fast.embeddings.fasttext.rows import EncodedWords, FastTextMatrix
from cw2vec_fast.embeddings.formats import select_format
from cw2vec_fast.embeddings.formats.reading import ENCODING_OPTION
from cw2vec_fast.embeddings.oov.resolver import CompositionResolver
from cw2vec_fast.embeddings.row_blocks import iterate_row_blocks
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.io import decode_errors, mojibake
from cw2vec_fast.io.inputs import PathLike, check_encoding, make_decode_error
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, Int64Array

# fastText accepts any bytes as a word, so published models contain a few undecodable words.
_MAX_UNDECODABLE_FRACTION = 0.1


class FastTextVectors(Vectors):
    """Computes the same vectors as fastText, for known and OOV words.

    Args:
        rows: The model's words and input matrix.
        counts: Each word's count.
        encoding: The encoding of the words.
        name: The file's name in messages.
    """

    counts: Int64Array

    def __init__(self, rows: FastTextMatrix, counts: Int64Array, encoding: str, name: str) -> None:
        super().__init__(
            _decode_words(rows.words, encoding, name),
            rows,
            counts=counts,
            oov_resolver=CompositionResolver(partial(_compose_words, rows, encoding)),
            file_info={"format": "fasttext"},
        )
        self._rows, self._encoding, self._name = rows, encoding, name

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._rows, self.counts, self._encoding, self._name
        return type(self), arguments, {"_is_exact": self._is_exact}

    def reduce_dimensions(self, dim: int) -> FastTextVectors:
        """Like `Vectors.reduce_dimensions` for `dim`, and the buckets are reduced too."""
        from cw2vec_fast.embeddings.reduction import compute_principal_axes, project_rows

        axes = compute_principal_axes(self._rows, dim)
        rows = replace(
            self._rows,
            word_rows=project_rows(self._rows.word_rows, axes),
            bucket_rows=project_rows(self._rows.bucket_rows, axes),
        )
        return FastTextVectors(rows, self.counts, self._encoding, self._name)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Like `Vectors.save` for `path` and `format`, but a fastText file keeps the buckets."""
        if select_format(path, format) != "fasttext":
            return super().save(path, format)
        rows = self._rows
        matrices = rows.word_rows, rows.bucket_rows
        blocks = (block for matrix in matrices for _, block in iterate_row_blocks(matrix))
        write_file(path, rows.words, self.counts, rows.hasher, self.dim, blocks)


def _compose_words(
    rows: FastTextMatrix, encoding: str, words: Sequence[str]
) -> tuple[Float32Array, BoolArray]:
    # An overlong word is replaced by the sentence end, which has no n-grams and so no vector.
    valid_words = [word if len(word) <= MAX_TOKEN_CHARACTERS else "</s>" for word in words]
    vectors = rows.compose_words(EncodedWords.encode(valid_words, encoding))
    return vectors, np.count_nonzero(vectors, axis=1) > 0


def _decode_words(encoded_words: EncodedWords, encoding: str, name: str) -> list[str]:
    check_encoding(encoding)
    text = encoded_words.text.decode(encoding, "replace")
    words = text.split("\0")[:-1]
    undecodable_count = sum("\ufffd" in word for word in words) if "\ufffd" in text else 0
    sample = encoded_words.text.replace(b"\0", b" ")
    is_wrong_encoding = undecodable_count > _MAX_UNDECODABLE_FRACTION * len(words) and (
        not decode_errors.is_replace_mode() or mojibake.is_wrong_encoding(sample, encoding)
    )
    if is_wrong_encoding or len(words) != len(encoded_words.offsets):
        raise make_decode_error(name, "the vocabulary", encoding, ENCODING_OPTION, sample)
    return words


# The class name that pickles of release 0.2.0 store.
FastText = FastTextVectors
