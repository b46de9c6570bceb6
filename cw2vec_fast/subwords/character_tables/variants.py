"""Each character's canonical form, across scripts, variant characters and widths."""

import unicodedata

import numpy as np

from cw2vec_fast.runtime.arrays import Int32Array
from cw2vec_fast.subwords.character_tables.bundled import read_table

_WIDTH_FORMS = range(0xFF01, 0xFFEF)


def load_normalization_map() -> Int32Array:
    """Return rows of two code points: a character, and its canonical form."""
    width_forms = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in _WIDTH_FORMS}
    pairs = [
        (ord(form), ord(canonical))
        for form, canonical in (read_table("variants") | width_forms).items()
        if len(canonical) == 1 and form != canonical
    ]
    return np.array(pairs, np.int32)
