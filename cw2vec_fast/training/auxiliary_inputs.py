"""The inputs of `cwe` and `gwe` besides the corpus: non-compositional words and glyphs."""

import zlib
from dataclasses import dataclass

import numpy as np

from cw2vec_fast.config.settings import Settings
from cw2vec_fast.corpus.word_list import read_word_list
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import PathLike, get_display_name
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.training.glyphs import FileGlyphSource, FontGlyphSource, reduce_dimensions


@dataclass(frozen=True)
class AuxiliaryInputs:
    """The auxiliary inputs for one vocabulary.

    Attributes:
        non_compositional: For each word, whether it is trained without its characters.
        glyphs: The glyph vector of each character that has one.
        checksums: By option name, a JSON value that identifies the input, or None if it is absent.
            A resumed run must have the same values.
    """

    non_compositional: BoolArray
    glyphs: dict[str, Float32Array]
    checksums: dict[str, object]


class AuxiliaryInputLoader:
    """Reads the files on construction, so that an invalid one fails before the corpus is read.

    Args:
        settings: The run's settings.
        encoding: The encoding of `non_compositional` and `glyphs`.
        non_compositional: The path of the word list.
        glyphs: The path of a word2vec file with the features of each character.
        font: The path of the font to render instead. By default, an installed font is selected.

    Raises:
        Cw2vecError: A file is invalid, or both `glyphs` and `font` are set.
    """

    def __init__(
        self,
        settings: Settings,
        encoding: str = "utf-8",
        non_compositional: PathLike | None = None,
        glyphs: PathLike | None = None,
        font: PathLike | None = None,
    ) -> None:
        if glyphs is not None and font is not None:
            raise Cw2vecError("--font does not apply to --glyphs")
        self._dim, self._list_path = settings.dim, non_compositional
        self._listed_words = (
            set() if non_compositional is None else read_word_list(non_compositional, encoding)
        )
        self._glyph_source: FileGlyphSource | FontGlyphSource | None = None
        if settings.supports_option("glyphs"):
            self._glyph_source = (
                FontGlyphSource(font) if glyphs is None else FileGlyphSource(glyphs, encoding)
            )

    def load_inputs(self, words: list[str], progress: Progress) -> AuxiliaryInputs:
        """Select the inputs for a vocabulary.

        Args:
            words: The vocabulary.
            progress: Receives a line on the coverage of each input.

        Returns:
            The inputs for `words` and their characters.

        Raises:
            Cw2vecError: Every word is non-compositional, or too few characters have a glyph.
        """
        is_listed, list_checksum = self._mark_listed_words(words, progress)
        glyphs, glyph_checksum = self._load_glyphs(words, progress)
        checksums = {"non_compositional": list_checksum, "glyphs": glyph_checksum}
        return AuxiliaryInputs(is_listed, glyphs, checksums)

    def _mark_listed_words(self, words: list[str], progress: Progress) -> tuple[BoolArray, object]:
        if self._list_path is None:
            return np.zeros(len(words), np.bool_), None
        is_listed = np.array([word in self._listed_words for word in words], np.bool_)
        name = get_display_name(self._list_path)
        if is_listed.all():
            raise Cw2vecError(f"{name} lists every word; --model cbow uses no characters")
        log = progress.log_info if is_listed.any() else progress.log_warning
        log(f"{name} lists {is_listed.sum():,} of the {len(words):,} words as non-compositional")
        return is_listed, zlib.crc32(is_listed.tobytes())

    def _load_glyphs(
        self, words: list[str], progress: Progress
    ) -> tuple[dict[str, Float32Array], object]:
        if self._glyph_source is None:
            return {}, None
        characters = sorted(set("".join(words)))
        glyphs = self._glyph_source.get_features(characters)
        missing_count = len(characters) - len(glyphs.characters)
        log = progress.log_warning if 2 * missing_count > len(characters) else progress.log_info
        log(
            f"glyphs from {glyphs.source_name}: "
            f"it lacks {missing_count:,} of the {len(characters):,} characters"
        )
        vectors = reduce_dimensions(glyphs.features, self._dim)
        checksum = [glyphs.source_id, zlib.crc32("".join(glyphs.characters).encode())]
        return dict(zip(glyphs.characters, vectors, strict=True)), checksum
