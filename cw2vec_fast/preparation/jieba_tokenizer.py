"""Tokenize simplified text with jieba, and add the boundaries that its dictionary misses."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from cw2vec_fast.errors import require_extra
from cw2vec_fast.preparation.script_conversion import SURNAMES

Span = tuple[int, int]

HAN = "\u3400-\u9fff\U00020000-\U0002ebef"
HAN_CHARACTER = re.compile(f"[{HAN}]")
# jieba supports only Han and ASCII, and makes a token of every other character.
_JIEBA_WORD = re.compile(f"[{HAN}A-Za-z0-9+#&._%-]+")

_DIGIT, _ZERO = "[一二三四五六七八九]", "[〇○◯]"
_ANY_DIGIT = "[一二三四五六七八九〇○◯零O0]"
_YEAR = re.compile(
    f"(?:一{_DIGIT}|二[零O0]){_ANY_DIGIT}{{2}}年(?![代度级])"
    f"|(?:一[八九]{_DIGIT}?|{_DIGIT}){_ZERO}(?:{_DIGIT}|{_ZERO}){{0,8}}(?:年(?![代度级]))?"
    f"|{_ZERO}{_DIGIT}年"
)
# A prefilter: searching for zeros is faster than searching for years.
_ZEROS = re.compile(f"[〇○◯零O0](?:(?<![O0])|(?<={_DIGIT}.))")

# jieba would find A股 in NASA股票, and 大S in 大SUV.
_LATIN_BEFORE_HAN = re.compile(f"[A-Za-z](?<=[A-Za-z0-9À-ɏ].)(?=[{HAN}])")
_LATIN_SUFFIX = re.compile(r"[A-Za-z0-9]*\Z")
# Two patterns with literal prefixes are faster than one that starts with a character class.
_LATIN_AFTER_HAN_PATTERNS = [re.compile("S(?<=[大小]S)[A-Za-z]+"), re.compile("Q(?<=阿Q)[A-Za-z]+")]
_MAX_LATIN_LENGTH, _MAX_HAN_LENGTH = 8, 3
# A Latin word or a number. No user word may match only a part of one.
_ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9À-ɏ](?:[A-Za-z0-9À-ɏ]|(?<=\d)(?:\.\d|,\d{3}(?!\d)))*")

# jieba includes the verb of 王乾说 in the name, and lists a few phrases as words.
_MISSEGMENTED_PATTERNS = [
    re.compile(f"乾(?<=[{SURNAMES}]乾)[去来说是在有了的和与也就都把被]"),
    re.compile("很(?:着急|漂亮|狡猾|感兴趣)"),
]


class JiebaTokenizer:
    """jieba's default dictionary, with optional user words."""

    def __init__(self, has_user_words: bool = False) -> None:
        with require_extra("text"):
            import rjieba

        # The module's dictionary is already loaded, but words cannot be removed from it.
        self._jieba = rjieba.Jieba() if has_user_words else rjieba
        self.is_word = self._jieba.has_word
        self._user_substrings: set[str] = set()  # No boundary is added inside these.
        self._user_bigrams: set[str] = set()  # Those that span an alphanumeric run boundary.
        self._literal_pattern: re.Pattern[str] | None = None

    def add_words(self, words: dict[str, int | None]) -> None:
        """Add `words`, which maps each to its frequency, or to None for jieba's suggestion."""
        literals = []  # Such as 马克·吐温, which jieba splits before its dictionary lookup.
        for word, frequency in words.items():
            if _JIEBA_WORD.fullmatch(word) and not word.isascii():
                self._jieba.add_word(word, frequency, None)
                self._user_substrings.update(
                    match[0] for match in _find_matches(_MISSEGMENTED_PATTERNS, word)
                )
                for index, substring in _find_run_boundaries(word):
                    self._user_substrings.add(substring)
                    self._user_bigrams.add(word[index - 1 : index + 1])
            elif word and frequency != 0:
                literals.append(word)
        self._literal_pattern = _compile_literals(literals) if literals else None

    def tokenize(self, text: str) -> list[str]:
        """Return tokens whose concatenation is `text`."""
        spans = [*_find_years(text), *((index, index) for index in self._find_boundaries(text))]
        if self._literal_pattern:
            spans += (match.span() for match in self._literal_pattern.finditer(text))
        tokens: list[str] = []
        offset = 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= offset:
                tokens += self._jieba.cut(text[offset:start])
                if end > start:
                    tokens.append(text[start:end])
                offset = end
        tokens += self._jieba.cut(text[offset:])
        return tokens

    def _find_boundaries(self, text: str) -> Iterator[int]:
        """Yield the indices of the word boundaries that jieba would miss."""
        for match in _LATIN_BEFORE_HAN.finditer(text):
            end = match.end()
            latin = _LATIN_SUFFIX.search(text, max(0, end - _MAX_LATIN_LENGTH), end)
            start = latin.start() if latin else end
            words = (text[start : end + 1 + length] for length in range(_MAX_HAN_LENGTH))
            is_user_bigram = text[end - 1 : end + 1] in self._user_bigrams
            if not is_user_bigram and not any(map(self.is_word, words)):
                yield end
        for match in _find_matches(_LATIN_AFTER_HAN_PATTERNS, text):
            if not self.is_word(text[match.start() - 1 : match.end()]):
                yield match.start()
        for match in _find_matches(_MISSEGMENTED_PATTERNS, text):
            if match[0] not in self._user_substrings:
                yield match.start() + 1
        if self._user_bigrams:  # jieba would find the user word 3号线 in 13号线.
            for index, substring in _find_run_boundaries(text):
                is_user_bigram = text[index - 1 : index + 1] in self._user_bigrams
                if is_user_bigram and substring not in self._user_substrings:
                    yield index


def _find_run_boundaries(text: str) -> Iterator[tuple[int, str]]:
    """Yield each alphanumeric run's boundaries inside `text`, with the run and its neighbor."""
    for run in _ALPHANUMERIC_RUN.finditer(text):
        start, end = run.span()
        if start:
            yield start, text[start - 1 : end]
        if end < len(text):
            yield end, text[start : end + 1]


def _find_matches(patterns: list[re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    return (match for pattern in patterns for match in pattern.finditer(text))


def _find_years(text: str) -> Iterator[Span]:
    """Yield the spans of the numbers that have a zero among Chinese digits."""
    offset = 0
    for zero in _ZEROS.finditer(text):
        index = zero.start()
        year = _YEAR.search(text, max(offset, index - 3), index + 12)
        if year and year.start() <= index:
            yield year.span()
            offset = year.end()


def _compile_literals(words: Iterable[str]) -> re.Pattern[str]:
    """Match the longest of `words`, but never a part of an alphanumeric run."""
    start_guard = r"(?<![A-Za-z0-9À-ɏ].)(?<!\d\.\d)(?!(?<=\d,\d)\d\d(?!\d))"
    end_guard = r"(?![A-Za-z0-9À-ɏ]|(?<=\d)(?:\.\d|,\d{3}(?!\d)))"
    # Grouping by the first character is faster.
    groups = []
    for first, group in groupby(sorted(words, reverse=True), lambda word: word[0]):
        suffixes = "|".join(re.escape(word[1:]) for word in group)
        guard = start_guard if _ALPHANUMERIC_RUN.match(first) else ""
        groups.append(f"{re.escape(first)}{guard}(?:{suffixes})")
    return re.compile(f"(?:{'|'.join(groups)})(?:(?<![A-Za-z0-9À-ɏ])|{end_guard})")
