"""Convert between the scripts with OpenCC, a sentence at a time.

OpenCC assumes that all of its input is in the other script, and corrupts the rest: 王乾 in
simplified text, or 范先生 in traditional. So each sentence's script is detected first, from the
characters that only one script has.
"""

import re
from collections.abc import Callable, Iterator
from enum import Flag
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from cw2vec_fast.errors import require_extra

_CHARACTERS = "".join(map(chr, range(0x4E00, 0xA000)))
# Names are written with these in both scripts, though one standard lacks them.
_SHARED_CHARACTERS = "昇陞脩甯蒐祕氾剋釐瞭鍾迺椀恒涂"
# OpenCC writes these, and does not convert them back.
_MISSING_CONVERSIONS = {"揹": "背", "伕": "夫", "暱": "昵"}
# 著 is zhù in these words. Elsewhere it is the traditional spelling of 着.
_PARTICLE = re.compile(
    "著(?<![显昭卓巨钜名原专译土遗拙撰所编]著)"
    "(?<!(?<![配混结融迎符])合著)(?<!(?<![讨议谈争辩评])论著)"
    "(?!名(?![字片牌单叫])|作(?![业品用为])|[者称述录]|书立说|有?《)"
)
SURNAMES = "王李张刘陈杨赵黄周吴徐孙胡朱郭何林罗郑梁谢宋唐许韩冯邓曹彭萧蔡潘"
_SURNAME_AND_TITLE = re.compile("[范余于朴郁岳涂游](?=先生|女士|小姐|太太|老师|教授|医生|同学|某)")


class Script(Flag):
    """The scripts whose exclusive characters occur in a text."""

    EITHER = 0
    SIMPLIFIED = 1
    TRADITIONAL = 2
    MIXED = 3


@cache
def _load_converter(configuration: str) -> Callable[[str], str]:
    with require_extra("text"):
        import opencc

    converter: Any = opencc.OpenCC(configuration)
    return converter.convert  # type: ignore[no-any-return]


def _find_conversions(configuration: str, characters: str) -> dict[str, str]:
    converted = _load_converter(configuration)("\n".join(characters)).split("\n")
    return {old: new for old, new in zip(characters, converted, strict=True) if old != new}


def _get_repertoire(encoding: str) -> set[str]:
    return set(_CHARACTERS.encode(encoding, "ignore").decode(encoding))


def _compile_character_class(characters: set[str]) -> re.Pattern[str]:
    return re.compile(f"[{''.join(sorted(characters - set(_SHARED_CHARACTERS)))}]")


class ScriptConverter:
    """Converts text that has one sentence on each line. `is_word` looks up simplified words."""

    def __init__(self, is_word: Callable[[str], bool]) -> None:
        self._is_word = is_word
        mainland, taiwan = _get_repertoire("gb2312"), _get_repertoire("cp950")
        non_mainland = "".join(set(_CHARACTERS) - mainland)
        standard = _find_conversions("t2s", non_mainland)
        unconverted = "".join(set(non_mainland) - standard.keys())
        self._regional = (
            _find_conversions("hk2s", unconverted)
            | _find_conversions("tw2s", unconverted)
            | _MISSING_CONVERSIONS
        )
        self._regional_form = _compile_character_class(set(self._regional))
        self._traditional = _compile_character_class({*standard, *self._regional, *"後麽"})
        # Big5's second level has 机 and 体, as rare characters of other meanings.
        rare = {char for char in mainland & taiwan if char.encode("cp950") >= b"\xc9\x40"}
        simplified = set(standard.values()) & mainland
        hong_kong = set("户温税卧脱悦葱兑着蜕氲囱")
        self._simplified_only = _compile_character_class(simplified - taiwan - hong_kong)
        self._simplified = _compile_character_class(
            (simplified - taiwan - hong_kong) | (simplified & rare)
        )

    def to_simplified(self, text: str) -> str:
        """Convert the sentences of `text` that are not already simplified."""
        if not self._traditional.search(text) and self._simplified.search(text):
            return text
        return "\n".join(
            run if script is Script.SIMPLIFIED else self._convert_to_simplified(run)
            for script, run in self._group_by_script(text, Script.TRADITIONAL)
        )

    def to_traditional(self, text: str, default_script: Script = Script.TRADITIONAL) -> str:
        """Convert `text`, assuming `default_script` if no sentence identifies its script."""
        return "\n".join(
            run if script is Script.TRADITIONAL else self._convert_to_traditional(run, script)
            for script, run in self._group_by_script(text, default_script)
        )

    def _detect_script(self, sentence: str) -> Script:
        if not self._traditional.search(sentence):
            return Script.SIMPLIFIED if self._simplified.search(sentence) else Script.EITHER
        return Script.MIXED if self._simplified_only.search(sentence) else Script.TRADITIONAL

    def _split_by_script(self, text: str) -> tuple[list[Script], list[str]]:
        """Return the script and the text of each line. Consecutive simplified lines are merged."""
        scripts, sentences, start = [], [], 0
        simplified = Script.SIMPLIFIED
        while start <= len(text):
            if (end := text.find("\n", start)) < 0:
                end = len(text)
            scripts.append(script := self._detect_script(text[start:end]))
            if script is simplified:  # So is every line before the next traditional character.
                match = self._traditional.search(text, end)
                end = text.rfind("\n", end, match.start()) if match else len(text)
            sentences.append(text[start:end])
            start = end + 1
        return scripts, sentences

    def _group_by_script(self, text: str, default_script: Script) -> Iterator[tuple[Script, str]]:
        """Group the sentences by script. One that could be either follows its neighbors."""
        scripts, sentences = self._split_by_script(text)
        pure_scripts = (Script.SIMPLIFIED, Script.TRADITIONAL)
        current = next((script for script in scripts if script in pure_scripts), default_script)
        for index, script in enumerate(scripts):
            if script is Script.EITHER:
                scripts[index] = current
            elif script is not Script.MIXED:
                current = script
        for script, run in groupby(zip(scripts, sentences, strict=True), itemgetter(0)):
            yield script, "\n".join([sentence for _, sentence in run])

    def _convert_to_simplified(self, text: str) -> str:
        result = _load_converter("t2s")(text)
        result = self._regional_form.sub(lambda match: self._regional[match[0]], result)
        result = _PARTICLE.sub("着", result)
        indices = (match.start() for match in re.finditer("乾", text))
        return _restore_characters(
            result, text, [index for index in indices if self._is_name(result, index)]
        )

    def _is_name(self, simplified: str, index: int) -> bool:
        """Return whether a 乾 that became 干 is qián, as in names, and not "dry"."""
        before, after = simplified[index - 1 : index], simplified[index + 1 : index + 2]
        if after.strip() and self._is_word("干" + after) and after not in "的了得":
            return False
        return bool(before and before in SURNAMES) or (bool(after) and self._is_word("乾" + after))

    def _convert_to_traditional(self, text: str, script: Script) -> str:
        result = _load_converter("s2tw")(text)
        if script is Script.MIXED:
            unchanged_indices = [
                index for index, char in enumerate(text) if not self._simplified.match(char)
            ]
        else:
            indices = (match.start() for match in _SURNAME_AND_TITLE.finditer(text))
            unchanged_indices = [
                index
                for index in indices
                if not (index and self._is_word(text[index - 1 : index + 1]))
            ]
        return _restore_characters(result, text, unchanged_indices)


def _restore_characters(converted: str, original: str, indices: list[int]) -> str:
    if not indices or len(converted) != len(original):  # OpenCC does not guarantee the length.
        return converted
    characters = list(converted)
    for index in indices:
        characters[index] = original[index]
    return "".join(characters)
