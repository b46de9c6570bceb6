"""Match words across simplified and traditional script, variant characters, width and case."""

import sys
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.runtime.arrays import IndexArray, Int32Array

Codes = NDArray[np.uint32]

# A form that is rarer than this fraction of the most frequent form belongs to another script.
_MIN_FORM_FRACTION = 0.05


def get_code_points(text: str) -> Codes:
    """Return the code points of `text`, including lone surrogates."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def build_translation_table(normalization_map: Int32Array) -> Codes:
    """Return the normal form of every code point under `normalization_map`."""
    table = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    table[normalization_map[:, 0]] = normalization_map[:, 1]
    return table


class VariantIndex:
    """An index of `words` by their normal form under `normalization_map`.

    All forms of a character have one normal form, so matching works in both directions. Word lists
    must be non-empty, and words must not contain newlines.
    """

    def __init__(self, words: list[str], normalization_map: Int32Array) -> None:
        self._text = "\n".join(words)
        self._forms = normalization_map.ravel()
        self._translation_table = build_translation_table(normalization_map)
        text = _translate_text(self._text, self._translation_table)
        self.normalized_words = text.split("\n")
        # Among words with one normal form, prefer the same case, and then the most frequent word.
        self._rows = _index_first_rows(self.normalized_words)
        if text != (lowered := text.lower()):
            self._rows = _index_first_rows(lowered.split("\n")) | self._rows

    def normalize_words(self, words: list[str]) -> list[str]:
        """Return the normal form of each of `words`."""
        return _translate_text("\n".join(words), self._translation_table).split("\n")

    def find_rows(self, normalized: list[str]) -> IndexArray:
        """Return the vocabulary row that matches each of the `normalized` words, or -1."""
        get_row = self._rows.get
        return np.array([get_row(word, get_row(word.lower(), -1)) for word in normalized], np.intp)

    def convert_script(self, words: list[str]) -> list[str]:
        """Convert `words` to the script of the vocabulary, whose n-grams were trained."""
        return _translate_text("\n".join(words), self._script_table).split("\n")

    @cached_property
    def _script_table(self) -> Codes:
        counts = np.bincount(get_code_points(self._text), minlength=len(self._translation_table))
        forms = self._forms[counts[self._forms].argsort(kind="stable")]
        normalized = self._translation_table[forms].tolist()
        most_frequent = dict(zip(normalized, forms.tolist(), strict=True))
        dominant_forms = np.array([most_frequent[code] for code in normalized], np.intp)
        is_rare = counts[forms] < _MIN_FORM_FRACTION * counts[dominant_forms]
        table = np.arange(len(self._translation_table), dtype=np.uint32)
        table[forms[is_rare]] = dominant_forms[is_rare]
        return table


def _index_first_rows(words: list[str]) -> dict[str, int]:
    return dict(zip(reversed(words), reversed(range(len(words))), strict=True))


def _translate_text(text: str, table: Codes) -> str:
    return table[get_code_points(text)].tobytes().decode("utf-32-le", "surrogatepass")
