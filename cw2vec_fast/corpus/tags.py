"""Recognize tokens that have a part-of-speech tag."""

import re
from collections.abc import Sequence

# 的/u, 的_DEG, 的#DEG or 的(DE). Brackets group the words of a name: [中央/n 电视台/n]nt.
# The leading character class lets a search skip the words quickly.
TAG_SUFFIX = (
    r"[/_#(](?<=\S.)"
    r"(?:(?<=/)[A-Za-z][A-Za-z_-]{0,11}\d?|(?<=[_#])[A-Za-z]{1,5}\d?"
    r"|(?<=\()[A-Z][A-Za-z_\d]{0,23}\))"
    r"(?:\]/?[A-Za-z]{1,8}\d?)?(?!\S)"
)
_TAGGED = re.compile(rf"\[?(?P<word>\S{{1,100}}?){TAG_SUFFIX}")
_MIN_TAGGED_COUNT = 2
_MIN_TAGGED_FRACTION = 0.8
_MAX_MEAN_WORD_LENGTH = 5


def are_tagged(tokens: Sequence[str]) -> bool:
    """Return whether most of the non-ASCII `tokens` are tagged words."""
    candidates = [token for token in tokens if not token.isascii()]  # Paths also match `_TAGGED`.
    words = [match["word"] for match in map(_TAGGED.fullmatch, candidates) if match]
    is_short = sum(map(len, words)) <= _MAX_MEAN_WORD_LENGTH * len(words)
    return len(words) >= max(_MIN_TAGGED_COUNT, _MIN_TAGGED_FRACTION * len(candidates)) and is_short
