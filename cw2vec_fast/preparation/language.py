"""Reject Japanese input, whose kanji the segmenter and the script conversion would corrupt."""

import re
from collections.abc import Iterator

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.preparation.jieba_tokenizer import HAN, HAN_CHARACTER

MAX_JAPANESE_FRACTION = 0.6
_EARLY_CHECK_CHARACTERS = 1 << 20
# A prefilter: a substring search is much faster than a search for a character class.
_FREQUENT_HIRAGANA = "のはをにでとがすたい"
_QUOTATION = re.compile("[「『“《（(][^「『“《（(」』”》）)]*[」』”》）)]")
_HIRAGANA_AFTER_HAN = re.compile(f"[ぁ-ゖ](?<=[{HAN}ァ-ー].)")
# Frequent function words of Chinese, in both scripts, that are not in use in Japanese.
_CHINESE_FUNCTION_WORD = re.compile("[这這们們说說你她吗嗎呢吧么麼个为对语]|是(?![非正])")


class LanguageCheck:
    """Measures the fraction of one file's non-ASCII characters that are in Japanese lines."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._character_count = self._japanese_count = 0
        self._example = ""

    def update(self, text: str) -> None:
        """Count `text`. Raise `Cw2vecError` if a large part of the file is already Japanese."""
        self._character_count += _count_non_ascii(text)
        if any(map(text.__contains__, _FREQUENT_HIRAGANA)):
            for line in filter(_is_japanese, _find_hiragana_lines(text)):
                self._japanese_count += _count_non_ascii(line)
                self._example = self._example or line.strip()[:30]
            if self._character_count > _EARLY_CHECK_CHARACTERS:
                self.finish()

    def finish(self) -> None:
        """Raise `Cw2vecError` if the text counted so far is mostly Japanese."""
        if self._japanese_count > MAX_JAPANESE_FRACTION * self._character_count:
            raise Cw2vecError(
                f"{self._file_name}: {self._japanese_count / self._character_count:.0%} of the "
                f"text is Japanese, such as {self._example!r}, but the segmenter and the script "
                "conversion are for Chinese; segment it with a Japanese tokenizer, such as MeCab"
            )


def _count_non_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))


def _find_hiragana_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` in which hiragana follows a Han or katakana character."""
    end = 0
    while match := _HIRAGANA_AFTER_HAN.search(text, end):
        if (end := text.find("\n", match.end())) < 0:
            end = len(text)
        yield text[text.rfind("\n", 0, match.start()) + 1 : end]


def _is_japanese(line: str) -> bool:
    """Classify `line` by its text outside quotations, if that has Han characters."""
    unquoted = _QUOTATION.sub(" ", line)
    line = unquoted if HAN_CHARACTER.search(unquoted) else line
    suffixes = _HIRAGANA_AFTER_HAN.findall(line)
    # Chinese advertisements use の alone, in place of 的.
    has_inflection = bool(set(suffixes) - {"の"})
    return has_inflection and 4 * len(_CHINESE_FUNCTION_WORD.findall(line)) < len(suffixes)
