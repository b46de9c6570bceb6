"""Validate an embedding matrix."""

from collections.abc import Sequence

import numpy as np

from cw2vec_fast.config.options import get_integer_range
from cw2vec_fast.embeddings.row_blocks import iterate_row_blocks
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.runtime.matrices import Matrix


def find_nonfinite_row(matrix: Float32Array) -> int | None:
    """Return the index of the first row of `matrix` with NaN or an infinity, or None."""
    for start, block in iterate_row_blocks(matrix):
        is_finite = np.isfinite(block)
        if not is_finite.all():
            return start + int(is_finite.all(axis=1).argmin())
    return None


def check_shape(words: Sequence[str], matrix: Matrix) -> None:
    """Raise `Cw2vecError` unless `matrix` has one non-empty row for each of `words`."""
    if len(matrix.shape) != 2 or len(matrix) != len(words) or not matrix.shape[1]:
        raise Cw2vecError(
            f"matrix must have shape ({len(words)}, dim), one row per word, got {matrix.shape}"
        )


def check_model_vectors(words: Sequence[str], matrix: Float32Array, name: str) -> None:
    """Raise `Cw2vecError` if a model cannot store `words` and `matrix`, from the source `name`."""
    if (dim := matrix.shape[1]) > (max_dim := get_integer_range("dim")[1]):
        raise Cw2vecError(f"{name} has {dim:,} dimensions; a model supports at most {max_dim:,}")
    if "\n" in "".join(words):
        word = next(word for word in words if "\n" in word)
        raise Cw2vecError(f"{name}: the word {word!r} contains a line end")
    if (row := find_nonfinite_row(matrix)) is not None:
        raise Cw2vecError(f"{name}: the vector of {words[row]!r} is not finite")
