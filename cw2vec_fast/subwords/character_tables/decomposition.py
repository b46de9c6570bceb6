"""Decompose words into the stroke symbols whose n-grams are the model's features."""

import unicodedata
from collections.abc import Sequence

# Unicode noncharacters, so that the digit "1" in a word is distinct from stroke class 1.
STROKE_SYMBOLS = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"

_TO_SYMBOLS = str.maketrans("12345", STROKE_SYMBOLS)
_TO_DIGITS = str.maketrans(STROKE_SYMBOLS, "12345")


def decompose_strokes(words: Sequence[str], strokes: dict[str, str]) -> list[str]:
    """Return `words` with characters replaced by their `strokes`, and Hangul by jamo.

    The words must not contain whitespace.
    """
    if not words:
        return []
    joined = "\n".join(words)
    table = {ord(character): _decompose_character(character, strokes) for character in set(joined)}
    return joined.translate(table).split("\n")


def _decompose_character(character: str, strokes: dict[str, str]) -> str:
    if character in strokes:
        return strokes[character].translate(_TO_SYMBOLS)
    if "가" <= character <= "힣":
        return unicodedata.normalize("NFD", character)
    return character


def format_strokes(sequence: str) -> str:
    """Return `sequence` with its stroke symbols replaced by the digits 1 to 5."""
    return sequence.translate(_TO_DIGITS)


def list_distinct_ngrams(sequence: str, min_n: int, max_n: int) -> list[str]:
    """Return the distinct n-grams of `sequence` with `min_n` to `max_n` symbols, shortest first."""
    ngrams = (
        sequence[start : start + length]
        for length in range(min_n, min(max_n, len(sequence)) + 1)
        for start in range(len(sequence) - length + 1)
    )
    return list(dict.fromkeys(ngrams))
