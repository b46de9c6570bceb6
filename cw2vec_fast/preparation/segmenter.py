"""Segment raw text: remove markup, normalize, convert the script, tokenize and filter."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, filterfalse, pairwise

from cw2vec_fast.preparation.jieba_tokenizer import JiebaTokenizer
from cw2vec_fast.preparation.markup_removal import remove_markup
from cw2vec_fast.preparation.normalization import normalize_characters
from cw2vec_fast.preparation.phrase_joining import PHRASE_SEPARATOR, PhraseJoiner
from cw2vec_fast.preparation.script_conversion import Script, ScriptConverter
from cw2vec_fast.preparation.sentences import split_sentences

_LETTERS = "A-Za-zµÀ-ÖØ-öø-\u1fffぁ-ゖァ-ヺー가-힣"
# These patterns apply to tokens joined by spaces, where a space of the input appears as three.
_FALSE_BOUNDARY = re.compile(
    f"[{_LETTERS}0-9] "  # A leading character class lets the search skip Han tokens quickly.
    f"(?:(?<![0-9] )(?:['’] (?=[a-z]))?(?=[{_LETTERS}])"  # café, don't
    "|(?<=[0-9] ), (?=[0-9]{3}(?![0-9])))"  # 1,000
)
# The Han range is redundant, but faster to test than `\W`.
_PUNCTUATION = re.compile(r" [^\u4e00-\u9fff\n](?<=[\W_])[^\w\n]*(?:_[^\w\n]*)*(?= )")
_SPACES = re.compile(r" [^\S\n]*(?= )")


class Segmenter:
    """Converts raw text to lines of space-separated words.

    Args:
        script: The output script: `simplified`, `traditional` or `keep`.
        keep_punctuation: Whether tokens with no letter or digit are kept.
        user_words: Additional words, each with its frequency or None.
        stopwords: Words to remove, in either script.
        characters: Whether each character is a token, instead of each word.
    """

    def __init__(
        self,
        script: str,
        keep_punctuation: bool,
        user_words: dict[str, int | None],
        stopwords: Iterable[str] = (),
        characters: bool = False,
    ) -> None:
        self._script, self._splits_characters = script, characters
        self._token_filter = _SPACES if keep_punctuation else _PUNCTUATION
        self._tokenizer = JiebaTokenizer(bool(user_words))
        self._converter = ScriptConverter(self._tokenizer.is_word)
        # An isolated word may convert differently than in a sentence, so both forms are added.
        words = {normalize_characters(word): frequency for word, frequency in user_words.items()}
        words = {self._converter.to_simplified(word): words[word] for word in words} | words
        phrases = [word for word in words if PHRASE_SEPARATOR.search(word)]
        phrases = [phrase for phrase in phrases if words.pop(phrase) != 0]
        self._phrase_joiner = PhraseJoiner(self._add_script_variants(phrases)) if phrases else None
        self._tokenizer.add_words(words)
        self._has_spaced_words = any(" " in word for word in words)
        self._stopwords = set(self._add_script_variants(map(normalize_characters, stopwords)))

    def segment(self, text: str, segmented: bool = False) -> str:
        """Return a line for each sentence of the record `text`. `segmented` keeps its tokens."""
        return self.segment_records([text], segmented)

    def segment_records(self, records: Sequence[str], segmented: bool = False) -> str:
        """Return a line for each sentence of `records`. `segmented` keeps their tokens."""
        text = split_sentences(normalize_characters(remove_markup(records, self._script)))
        if self._splits_characters:
            converted = self._convert_segmented(text) if segmented else self._convert_script(text)
            joined = f" {' '.join(converted)} "
        elif segmented:
            joined = " ".join(["", *re.findall(r"\S+|\n", self._convert_segmented(text)), ""])
        else:
            joined = self._tokenize(text)
        lines: Iterable[str] = map(str.strip, self._token_filter.sub("", joined).split("\n"))
        if self._stopwords:
            lines = (
                " ".join(filterfalse(self._stopwords.__contains__, line.split())) for line in lines
            )
        return "\n".join([*filter(None, lines), ""])

    def _add_script_variants(self, words: Iterable[str]) -> list[str]:
        """Return `words` and their forms in the scripts that the output may have."""
        forms = list(words)
        forms += [self._converter.to_simplified(word) for word in forms]
        if self._script != "simplified":
            forms += [self._converter.to_traditional(word, Script.SIMPLIFIED) for word in forms]
        return forms

    def _tokenize(self, text: str) -> str:
        """Return the tokens of `text` in the output script, each between two spaces."""
        # jieba's dictionary is simplified, so the boundaries are always found in that script.
        simplified = self._converter.to_simplified(text)
        converted = simplified if self._script == "simplified" else self._convert_script(text)
        tokens = self._tokenizer.tokenize(simplified)
        if converted != simplified:
            tokens = self._copy_boundaries(converted, tokens)
        if self._has_spaced_words:
            tokens = [token.replace(" ", "_") if token.strip() else token for token in tokens]
        joined = _FALSE_BOUNDARY.sub(_remove_boundary, f" {' '.join(tokens)} ")
        if self._phrase_joiner:
            joined = " ".join(self._phrase_joiner.join_tokens(joined.split(" ")))
        return joined

    def _convert_script(self, text: str) -> str:
        if self._script == "simplified":
            return self._converter.to_simplified(text)
        return self._converter.to_traditional(text) if self._script == "traditional" else text

    def _convert_segmented(self, text: str) -> str:
        """Convert `text` without its spaces, which would hide a character's context from OpenCC."""
        words, unspaced = text.split(" "), text.replace(" ", "")
        converted = self._convert_script(unspaced)
        if len(converted) != len(unspaced):
            return self._convert_script(text)
        return text if converted == unspaced else " ".join(self._copy_boundaries(converted, words))

    def _copy_boundaries(self, text: str, tokens: list[str]) -> list[str]:
        offsets = list(accumulate(map(len, tokens), initial=0))
        if offsets[-1] != len(text):  # OpenCC does not guarantee the same length.
            return self._tokenizer.tokenize(text)
        return [text[start:end] for start, end in pairwise(offsets)]


def _remove_boundary(boundary: re.Match[str]) -> str:
    return boundary[0].replace(" ", "").replace("’", "'")
