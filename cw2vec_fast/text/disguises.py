"""The ways to disguise one character of a term, and the cost of each in log odds.

A substitution is one Han character that sounds or looks alike, by the evidence of typo correction.
An alias is a sequence of characters: pinyin (du or d for 赌) or a split character (贝者 for 赌).
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.scanning import COST_UNITS, EXCLUDED_COST, SubstitutionCache, Trie
from cw2vec_fast._core.typos import SIMILARITY_FEATURES, encode_stroke_trigrams
from cw2vec_fast.embeddings.oov.typo_parameters import HAN, WEIGHTS, TypoParameters
from cw2vec_fast.subwords.character_tables.bundled import read_table

# A substitution costs BASE_COST, less the weighted evidence for a typo, less HOMOPHONE_DISCOUNT
# for each of `fuzzy_syllable` and `primary_syllable`: an input method offers those characters.
BASE_COST = 8.0
EVIDENCE_WEIGHT = 0.5
MAX_EVIDENCE = 9.0
HOMOPHONE_DISCOUNT = 0.9
MAX_SUBSTITUTION_COST = 6.0

PINYIN_COST = 1.0
# The first letter of a syllable (赌b) is more often an ordinary letter, as in B股.
INITIAL_LETTER_COST = 6.5
SPLIT_COST = 4.5
MAX_SPLIT_PARTS = 3

_TONE_MARKS = "\u0304\u0301\u030c\u0300"


def build_substitution_cache(terms: Trie, strokes: dict[str, str]) -> SubstitutionCache:
    """Return the substitution costs for the characters of `terms`, from the `strokes` table."""
    trigrams = np.zeros((len(HAN), 5), np.uint64)
    encode_stroke_trigrams("".join(strokes.get(chr(c), "") + "\n" for c in HAN).encode(), trigrams)
    features = TypoParameters.create_default([], True).load_tables().character_features
    return SubstitutionCache(terms, features, trigrams, HAN.start, _compute_cost_table())


def _compute_cost_table() -> NDArray[np.uint8]:
    """Return the cost for each mask of `SIMILARITY_FEATURES` and stroke overlap in percent."""
    masks = np.arange(1 << len(SIMILARITY_FEATURES))[:, None]
    features: dict[str, NDArray[Any]] = {
        name: masks >> bit & 1 for bit, name in enumerate(SIMILARITY_FEATURES)
    }
    features["strokes"] = np.arange(101) / 100
    phonetic, visual = (
        sum(WEIGHTS[name][column] * values for name, values in features.items())
        for column in (0, 1)
    )
    costs = (
        BASE_COST
        - EVIDENCE_WEIGHT * np.minimum(np.logaddexp(phonetic, visual), MAX_EVIDENCE)
        - HOMOPHONE_DISCOUNT * (features["fuzzy_syllable"] + features["primary_syllable"])
    )
    is_allowed = costs <= MAX_SUBSTITUTION_COST
    return np.asarray(np.where(is_allowed, np.rint(COST_UNITS * costs), EXCLUDED_COST), np.uint8)


def build_aliases(
    characters: Iterable[str], strokes: dict[str, str], normalize_text: Callable[[str], str]
) -> dict[str, dict[str, float]]:
    """List the pinyin and the split forms of `characters`.

    Args:
        characters: The distinct characters of the normalized terms.
        strokes: Each character's strokes.
        normalize_text: The normalization that the scanned text undergoes.

    Returns:
        For each normalized alias, the cost of reading it as each character that it can stand for.
    """
    readings, splitter = read_table("readings"), CharacterSplitter(strokes)
    aliases: dict[str, dict[str, float]] = defaultdict(dict)
    characters_by_syllable = defaultdict(list)
    for character in characters:
        for reading in filter(None, readings.get(character, "").split(",")):
            characters_by_syllable[reading[:-1]].append(character)
        for parts in splitter.split_character(character):
            aliases[normalize_text(parts)][character] = SPLIT_COST
    for syllable, homophones in characters_by_syllable.items():
        for form in _iter_syllable_forms(syllable):
            aliases[form] |= dict.fromkeys(homophones, PINYIN_COST)
        aliases[syllable[0]] |= dict.fromkeys(homophones, INITIAL_LETTER_COST)
    return aliases


def _iter_syllable_forms(syllable: str) -> Iterator[str]:
    """Yield `syllable` without a tone, and with every tone as a digit or a mark: lv, lu4, lǜ."""
    for letters in {syllable, syllable.replace("v", "u"), syllable.replace("v", "ü")}:
        yield letters
        for tone, mark in enumerate(_TONE_MARKS, 1):
            yield f"{letters}{tone}"
            for end, letter in enumerate(letters, 1):
                if letter in "aeiouü":
                    yield unicodedata.normalize("NFC", letters[:end] + mark + letters[end:])


class CharacterSplitter:
    """Derives split forms from the component table and `strokes`, each character's strokes."""

    def __init__(self, strokes: dict[str, str]) -> None:
        self._strokes, self._components = strokes, read_table("components")
        # The table lists a radical in its full form, which is also the one component of 亻 or 氵.
        self._forms = defaultdict(list)
        for form, components in self._components.items():
            if len(components) == 1 and form != components and ord(form) < HAN.stop:
                self._forms[components].append(form)

    def split_character(self, character: str) -> set[str]:
        """Return the sequences of components that spell `character`, such as 亻言 for 信."""
        strokes = self._strokes.get(character, "")
        forms = [
            {
                form: form_strokes
                for form in (component, *self._forms.get(component, ()))
                # A single stroke is no recognizable component.
                if 1 < len(form_strokes := self._strokes.get(form, "")) < len(strokes)
            }
            for component in self._components.get(character, "")
        ]
        if len(forms) < 2:
            return set()
        parts = {form: value for group in forms for form, value in group.items()}
        splits = set(_concatenate_parts(strokes, parts, MAX_SPLIT_PARTS))
        # A component can change its strokes (车 in 轮) or be written out of order (辶 in 达).
        for radical, remainder in product(forms[0], forms[1]):
            if len(parts[radical]) + len(parts[remainder]) == len(strokes):
                splits |= {radical + remainder, remainder + radical}
        return splits


def _concatenate_parts(strokes: str, parts: dict[str, str], max_count: int) -> Iterator[str]:
    """Yield each sequence of at most `max_count` of `parts` whose strokes are `strokes`."""
    for part, part_strokes in parts.items():
        if part_strokes == strokes:
            yield part
        elif max_count > 1 and strokes.startswith(part_strokes):
            remainders = _concatenate_parts(strokes[len(part_strokes) :], parts, max_count - 1)
            yield from (part + remainder for remainder in remainders)
