"""Join consecutive tokens into the phrases of a user dictionary, such as new_york or 5_分钟."""

import re
from collections.abc import Iterable

from cw2vec_fast.preparation.jieba_tokenizer import HAN

PHRASE_SEPARATOR = re.compile("(?<=[^_])_(?=[^_])")
_OPTIONAL_SPACE = re.compile(f" (?:(?<=[{HAN}] )|(?=[{HAN}]))")


class PhraseJoiner:
    """Joins whole tokens only, as `phrases` does: 5_分钟 matches neither 25分钟 nor 5分钟表."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases: dict[str, str] = {}  # By their surface form in raw text.
        for phrase in phrases:
            spaced = PHRASE_SEPARATOR.sub(" ", phrase)
            forms = (phrase, spaced, _OPTIONAL_SPACE.sub("", spaced))
            self._phrases |= dict.fromkeys(forms, phrase)
        self._prefixes = {form[:end] for form in self._phrases for end in range(1, len(form) + 1)}

    def join_tokens(self, tokens: list[str]) -> list[str]:
        """Join the leftmost, longest phrases in `tokens`, where empty tokens stand for a space."""
        result: list[str] = []
        offset = 0
        for start in [index for index, token in enumerate(tokens) if token in self._prefixes]:
            if start >= offset and (match := self._match_phrase(tokens, start)):
                result += tokens[offset:start]
                phrase, offset = match
                result.append(phrase)
        return result + tokens[offset:]

    def _match_phrase(self, tokens: list[str], start: int) -> tuple[str, int] | None:
        """Return the longest phrase that starts at index `start`, and its end index."""
        form, match = "", None
        for index in range(start, len(tokens)):
            form = form + tokens[index] if tokens[index] else form.rstrip(" ") + " "
            if form not in self._prefixes:
                break
            if form in self._phrases:
                match = self._phrases[form], index + 1
        return match
