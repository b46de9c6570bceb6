"""Options and utilities that several test modules share."""

import numpy as np
import pytest

from cw2vec_fast import Vectors
from cw2vec_fast.config.model_specs import MODELS
from cw2vec_fast.config.options import OPTIONS
from cw2vec_fast.embeddings.oov.resolver import CompositionResolver

LOSSES = ("ns", "hs", "ns+hs")
MODELS_AND_LOSSES = [
    (model, loss) for model in MODELS for loss in LOSSES if model in OPTIONS["loss"].models
]
# Options for a small, deterministic run: for the API, and for the command line.
SMALL_OPTIONS = {"dim": 12, "epochs": 2, "min_count": 1, "threads": 1}
SMALL_FLAGS = "--dim 12 --epochs 2 --min-count 1 --threads 1".split()


def write_font(path):
    """Write a font of space and U+4E00 to U+9FFF to `path`. Bars encode low code point bits."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    glyphs = {".notdef": TTGlyphPen(None).glyph()}
    for glyph_index in range(64):
        pen = TTGlyphPen(None)
        for bar in (bar for bar in range(8) if (129 + 2 * glyph_index) >> bar & 1):
            pen.moveTo((100, 100 * bar))
            for x, y in ((100, 60), (900, 60), (900, 0)):
                pen.lineTo((x, y + 100 * bar))
            pen.closePath()
        glyphs[f"bars{glyph_index}"] = pen.glyph()
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(
        {code_point: f"bars{code_point % 64}" for code_point in (0x20, *range(0x4E00, 0xA000))}
    )
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 100)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Bars", "styleName": "Regular"})
    builder.setupPost()
    builder.save(path)
    return path


def wait_for_log_line(process, text):
    """Read the stderr of `process` up to the first line that contains `text`."""
    assert any(text in line for line in process.stderr), f"no log line contains {text!r}"


class PrefixOovVectors(Vectors):
    """Resolves an out-of-vocabulary word 新X to the vector of the vocabulary word X."""

    def __init__(self, words, matrix):
        super().__init__(words, matrix, oov_resolver=CompositionResolver(self._compose_words))

    def _compose_words(self, words):
        matrix, found = self.lookup([word.removeprefix("新") for word in words], unseen=False)
        matrix[~found] = np.nan
        return matrix, found


def import_gensim():
    """Return gensim's models, or skip the test."""
    return pytest.importorskip("gensim", reason="bin/install-gensim installs gensim").models


def convert_to_gensim(vectors):
    import_gensim()
    return vectors.to_gensim()
