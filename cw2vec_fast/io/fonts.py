"""Find a font that has the characters of a text."""

from pathlib import Path

from cw2vec_fast.errors import Cw2vecError, require_extra
from cw2vec_fast.io.inputs import PathLike, describe_error

with require_extra("plot"):
    from matplotlib import font_manager, ft2font

INSTALL_ADVICE = (
    "install a CJK font such as Noto Sans CJK (apt install fonts-noto-cjk, or dnf install "
    "google-noto-sans-cjk-fonts), or specify a font file with --font"
)


def select_font(text: str, font: PathLike | None = None) -> str:
    """Return the path of a font that has every character of `text`.

    Args:
        text: The characters to draw.
        font: A font file, or None to search the installed fonts.

    Raises:
        Cw2vecError: `font` is unreadable, or no candidate has all the characters.
    """
    path, missing = find_best_font(text, font)
    if missing and font is not None:
        raise Cw2vecError(f"the font {font} lacks {missing[:10]!r}; choose another")
    if missing:
        raise Cw2vecError(f"no installed font has {missing[:10]!r}; {INSTALL_ADVICE}")
    return path


def find_best_font(text: str, font: PathLike | None = None) -> tuple[str, str]:
    """Return the path of the font with the most characters of `text`, and those that it lacks.

    Args:
        text: The characters to draw.
        font: The only font file to consider, or None to search the installed fonts.

    Raises:
        Cw2vecError: `font` is unreadable.
    """
    if font is not None:
        try:
            return str(font), _find_missing_characters(str(font), text)
        except (OSError, RuntimeError) as error:
            raise Cw2vecError(f"cannot read the font {font}: {describe_error(error)}") from error
    # Matplotlib's cached list omits fonts that were installed after it was built.
    installed = sorted(font_manager.findSystemFonts(), key=_get_sort_key)
    installed = [path for path in installed if "LastResort" not in path]  # Only placeholder glyphs.
    best_path, best_missing = "", text
    for path in [str(font_manager.findfont("DejaVu Sans")), *installed]:
        try:
            missing = _find_missing_characters(path, text)
        except OSError, RuntimeError:
            continue
        if not missing:
            return path, ""
        if len(missing) < len(best_missing):
            best_path, best_missing = path, missing
    return best_path, best_missing


def _get_sort_key(path: str) -> tuple[bool, str]:
    """Sort regular weights before bold and light ones."""
    name = Path(path).name.lower()
    return any(word in name for word in ("bold", "black", "light", "thin")), path


def _find_missing_characters(path: str, text: str) -> str:
    face = ft2font.FT2Font(path)
    return "".join(
        character for character in dict.fromkeys(text) if not face.get_char_index(ord(character))
    )
