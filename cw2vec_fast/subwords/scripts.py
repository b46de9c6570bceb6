"""Classify words by script, because a corpus may mix words with IDs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.scripts import classify_words
from cw2vec_fast.runtime.arrays import Int64Array

# A word has the first script that applies: with a decimal digit, with U+2E80 to U+3FFFF, or other.
SCRIPTS = ("with digits", "ideographic", "alphabetic")


def concatenate_code_points(words: Sequence[str]) -> tuple[NDArray[np.uint32], Int64Array]:
    """Return the code points of `words`, including lone surrogates, and each word's length."""
    code_points = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.uint32)
    return code_points, np.fromiter(map(len, words), np.int64, len(words))


def detect_scripts(words: Sequence[str]) -> NDArray[np.str_]:
    """Return the item of `SCRIPTS` for each of `words`."""
    names: NDArray[np.str_] = np.array(SCRIPTS)
    return names.take(classify_words(*concatenate_code_points(words)))
