"""GWE's glyph vectors: principal components of the bitmaps, or of the features in `--glyphs`."""

import zlib
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from cw2vec_fast.config import tuning
from cw2vec_fast.embeddings.loading import load
from cw2vec_fast.errors import Cw2vecError, require_extra
from cw2vec_fast.io.inputs import PathLike, get_display_name
from cw2vec_fast.runtime.arrays import Float32Array

# Glyphs are rendered larger and then downsampled. The blur makes strokes overlap even if their
# positions differ by one pixel.
_SUPERSAMPLING_FACTOR = 2


class GlyphFeatures(NamedTuple):
    """The features of the characters that a source contains.

    Attributes:
        characters: The characters.
        features: One row for each character.
        source_name: The name of the file or font, for messages.
        source_id: A value that identifies the source in a checkpoint.
    """

    characters: list[str]
    features: Float32Array
    source_name: str
    source_id: int | str


class FileGlyphSource:
    """The features in the word2vec file at `path`, whose characters have `encoding`."""

    def __init__(self, path: PathLike, encoding: str) -> None:
        self._name, self._vectors = get_display_name(path), load(path, encoding)

    def get_features(self, characters: list[str]) -> GlyphFeatures:
        """Return the features of `characters`. Raise `Cw2vecError` if the file has none of them."""
        features, is_found = self._vectors.lookup(characters, unseen=False)
        if not is_found.any():
            raise Cw2vecError(f"{self._name} has a vector for none of the corpus's characters")
        features = features[is_found]
        checksum = zlib.crc32(features.tobytes())
        return GlyphFeatures(list(compress(characters, is_found)), features, self._name, checksum)


class FontGlyphSource:
    """The font at `path`, or if that is None, the installed font that covers most characters."""

    def __init__(self, path: PathLike | None) -> None:
        from cw2vec_fast.io.fonts import find_best_font

        self._path = path
        find_best_font("", path)  # Validates the file before the corpus is read.

    def get_features(self, characters: list[str]) -> GlyphFeatures:
        """Render `characters`. Raise `Cw2vecError` if the font is invalid or lacks too many."""
        from cw2vec_fast.io.fonts import INSTALL_ADVICE, find_best_font

        path, missing = find_best_font("".join(characters), self._path)
        if self._path is None and 2 * len(missing) > len(characters):
            raise Cw2vecError(f"no installed font has {missing[:10]!r}; {INSTALL_ADVICE}")
        if len(missing) == len(characters):
            raise Cw2vecError(f"the font {path} has none of the corpus's characters")
        covered = sorted(set(characters) - set(missing))
        try:
            # The file name is the ID, because the pixels depend on the version of FreeType.
            return GlyphFeatures(covered, render_glyphs(covered, path), path, Path(path).name)
        except OSError as error:
            raise Cw2vecError(f"cannot draw with the font {path}: {error}") from error


def render_glyphs(characters: list[str], font_path: str) -> Float32Array:
    """Return for each of `characters` a row of pixels: its centered glyph in `font_path`."""
    with require_extra("plot"):
        from PIL import Image, ImageDraw, ImageFont

    size = tuning.GLYPH_PIXELS
    render_size = size * _SUPERSAMPLING_FACTOR
    font = ImageFont.truetype(font_path, render_size, layout_engine=ImageFont.Layout.BASIC)
    pixels = np.empty((len(characters), size * size), np.float32)
    for row, character in zip(pixels, characters, strict=True):
        image = Image.new("L", (2 * render_size, 2 * render_size))
        ImageDraw.Draw(image).text((render_size, render_size), character, 255, font, anchor="mm")
        left, top, right, bottom = image.getbbox() or (0, 0, 0, 0)
        left, top = (left + right - render_size) // 2, (top + bottom - render_size) // 2
        image = image.crop((left, top, left + render_size, top + render_size))
        row[:] = np.asarray(image.resize((size, size), Image.Resampling.BILINEAR)).ravel()
    return pixels


def reduce_dimensions(features: Float32Array, dim: int) -> Float32Array:
    """Project `features` onto `dim` principal components, with a mean norm of `GLYPH_NORM`."""
    centered = features - features.mean(axis=0, dtype=np.float64)
    with threadpool_limits(1):  # The number of BLAS threads affects the rounding.
        axes = np.linalg.eigh(centered.T @ centered)[1][:, ::-1][:, :dim]
        # The sign of an eigenvector is arbitrary, but ranks on different machines must agree.
        axes = axes * np.sign(axes[abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        scores = centered @ axes
    scores *= tuning.GLYPH_NORM / (np.linalg.norm(scores, axis=1).mean() or 1)
    return np.pad(scores, ((0, 0), (0, dim - scores.shape[1]))).astype(np.float32)
