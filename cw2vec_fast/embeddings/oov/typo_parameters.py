"""The weights and tables that a model stores to recognize variants and typos."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from cw2vec_fast._core.typos import READING_SHIFTS
from cw2vec_fast.embeddings.oov.rare_words import RareWordFilter
from cw2vec_fast.io.safetensors_file import Arrays
from cw2vec_fast.runtime.arrays import Int32Array
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.character_tables.bundled import read_table
from cw2vec_fast.subwords.character_tables.components import MAX_COMPONENTS, load_components
from cw2vec_fast.subwords.character_tables.variants import load_normalization_map

# The characters that can be corrected: Extension A and the main block, which input methods offer.
HAN = range(0x3400, 0xA000)
# The columns are three readings, the components, and whether the character is a numeral.
CHARACTER_FEATURES_SHAPE = (len(HAN), 3 + MAX_COMPONENTS + 1)

# Each feature's weight in the log odds of a phonetic typo, and of a visual one.
# Fitted by maximum likelihood to learners' typos, substituted look-alikes and real unseen words.
Weights = dict[str, tuple[float, float]]
WEIGHTS: Weights = {
    "prior": (-9.1, -4.35),  # Half the fitted odds, as most unseen words of real text are new.
    "frequency": (0.83, 0.3),
    "candidate_count": (-0.54, -0.83),
    "is_long": (2.28, 0),
    "typed_word_count": (-0.62, -0.66),
    "typed_frequency": (0.55, 0.17),
    "strokes": (2.9, 7.54),
    "reading": (0.81, 0),
    "primary_syllable": (0.37, 0),
    "fuzzy_syllable": (0.41, 0),
    "syllable_group": (1.99, 0),
    "initial": (2.38, 0),
    "final": (1.73, 0),
    "radical": (0, 1.3),
    "main_component": (0, 3.2),
    "other_component": (0, 2.1),
    "containment": (0, 2.38),
    "numerals": (-30, -30),  # Excludes the candidate: 三百 and 二百 are different numbers.
}
# Fitted again for a model with no stroke table, where components substitute for strokes.
WEIGHTS_WITHOUT_STROKES: Weights = WEIGHTS | {
    "prior": (-8.25, -2.75),
    "strokes": (0, 0),
    "radical": (0, 2.52),
    "main_component": (2.73, 4),
    "other_component": (0, 3.27),
    "containment": (2.88, 3.22),
}
# The weight of a candidate of probability 1, relative to the composed vector.
CORRECTION_WEIGHT = 3.0
# The weight of the mean of a pattern's candidates, such as every X河. It improves new words.
NEIGHBOR_WEIGHT = 0.45

# The keys in a model file, by Python name. The keys are frozen.
_WEIGHT_KEYS = {
    "prior": "prior",
    "frequency": "count",
    "candidate_count": "rivals",
    "is_long": "long",
    "typed_word_count": "typed_words",
    "typed_frequency": "typed_count",
    "strokes": "strokes",
    "reading": "reading",
    "primary_syllable": "usual_syllable",
    "fuzzy_syllable": "loose_syllable",
    "syllable_group": "syllable_group",
    "initial": "initial",
    "final": "final",
    "radical": "radical",
    "main_component": "main_component",
    "other_component": "other_component",
    "containment": "containment",
    "numerals": "numerals",
}
_SCALAR_KEYS = {"correction_weight": "pull", "neighbor_weight": "kinship"}
_TABLE_KEYS = {"normalization_map": "unseen.folds", "character_features": "unseen.traits"}
_MAX_WEIGHT = 100

_NUMERALS = "零一二两三四五六七八九十百千万亿"
# Initials that many speakers merge, and then those with the same place of articulation.
_FUZZY_INITIALS = {"zh": "z", "ch": "c", "sh": "s", "n": "l", "r": "l", "f": "h"}
_INITIAL_GROUPS = dict.fromkeys("zcsqx", "j") | {"p": "b", "t": "d", "k": "g", "y": "", "w": ""}


class CharacterTables(NamedTuple):
    """Pairs of a character and its normal form, and a feature row per character of `HAN`."""

    normalization_map: Int32Array
    character_features: Int32Array


@dataclass(frozen=True)
class TypoParameters:
    """The part of a model that resolves variants and typos.

    Attributes:
        id_scripts: The scripts whose words are IDs, which have no variants or typos.
        weights: See `WEIGHTS`.
        correction_weight: See `CORRECTION_WEIGHT`.
        neighbor_weight: See `NEIGHBOR_WEIGHT`.
        load_tables: Returns the character tables, which few runs need.
        load_normalization_map: Returns only the first table, which takes much less memory.
        corpus_filter: The words that training excluded from the vocabulary.
        truncated_words: The words that `limit` removed from the vocabulary.
    """

    id_scripts: list[str]
    weights: Weights
    correction_weight: float
    neighbor_weight: float
    load_tables: Callable[[], CharacterTables]
    load_normalization_map: Callable[[], Int32Array]
    corpus_filter: RareWordFilter = field(default_factory=RareWordFilter)
    truncated_words: Sequence[str] = ()

    @classmethod
    def create_default(cls, id_scripts: Sequence[str], has_strokes: bool) -> TypoParameters:
        """Return this release's parameters for a model with `id_scripts` and `has_strokes`."""
        weights = WEIGHTS if has_strokes else WEIGHTS_WITHOUT_STROKES
        return cls(
            list(id_scripts),
            weights,
            CORRECTION_WEIGHT,
            NEIGHBOR_WEIGHT,
            _load_tables,
            load_normalization_map,
        )

    @cached_property
    def rare_word_filter(self) -> RareWordFilter:
        """The union of `corpus_filter` and `truncated_words`."""
        packed_words = "\n".join([*self.truncated_words, ""]).encode()
        with ThreadPool(1) as pool:
            return self.corpus_filter.add_words(packed_words, self.load_normalization_map(), pool)

    def serialize(self) -> tuple[dict[str, Any], Arrays]:
        """Return a model file's `unseen` metadata and arrays."""
        metadata, arrays = self.rare_word_filter.serialize()
        metadata["id_scripts"] = self.id_scripts
        metadata["weights"] = {key: self.weights[name] for name, key in _WEIGHT_KEYS.items()}
        metadata |= {key: getattr(self, name) for name, key in _SCALAR_KEYS.items()}
        arrays |= {key: getattr(self.load_tables(), name) for name, key in _TABLE_KEYS.items()}
        return metadata, arrays

    @classmethod
    def deserialize(cls, metadata: dict[str, Any], arrays: Arrays) -> TypoParameters:
        """Invert `serialize`.

        Raises:
            LookupError, TypeError, ValueError: `metadata` or `arrays` is damaged.
        """
        tables = CharacterTables(**{name: arrays[key] for name, key in _TABLE_KEYS.items()})
        _validate_tables(tables)
        weights = {name: metadata["weights"][key] for name, key in _WEIGHT_KEYS.items()}
        scalars = [float(metadata[key]) for key in _SCALAR_KEYS.values()]
        magnitude = abs(np.array([*weights.values(), scalars], np.float64)).max()
        if not magnitude < _MAX_WEIGHT:
            raise ValueError(f"unseen weights must be below {_MAX_WEIGHT}, got {magnitude}")
        correction_weight, neighbor_weight = scalars
        return cls(
            list(map(str, metadata["id_scripts"])),
            weights,
            correction_weight,
            neighbor_weight,
            lambda: tables,
            lambda: tables.normalization_map,
            RareWordFilter.deserialize(metadata, arrays),
        )


def _validate_tables(tables: CharacterTables) -> None:
    pairs = tables.normalization_map
    shapes = (len(pairs), 2), CHARACTER_FEATURES_SHAPE
    for key, array, shape in zip(_TABLE_KEYS.values(), tables, shapes, strict=True):
        if array.dtype != np.int32 or array.shape != shape:
            raise ValueError(f"{key} must be int32 {shape}, got {array.dtype} {array.shape}")
    if len(invalid := pairs[(pairs <= ord(" ")) | (pairs >= 0x110000)]):
        raise ValueError(f"unseen.folds must contain code points above 32, got {invalid[0]}")


@cache
def _load_tables() -> CharacterTables:
    characters = list(map(chr, HAN))
    features = np.zeros(CHARACTER_FEATURES_SHAPE, np.int32)
    features[:, :3] = _encode_readings(characters)
    table = load_components()
    components = np.array(
        [table.get(character, "") for character in characters], f"U{MAX_COMPONENTS}"
    )
    features[:, 3:-1] = components.view(np.int32).reshape(-1, MAX_COMPONENTS)
    features[[HAN.index(ord(numeral)) for numeral in _NUMERALS], -1] = 1
    return CharacterTables(load_normalization_map(), features)


def _encode_readings(characters: list[str]) -> list[list[int]]:
    """Encode three readings per character, with a bit field per part. A missing reading is 0."""
    table = read_table("readings")
    entries = [table.get(character, "") for character in characters]
    readings = sorted(set(",".join(entries).split(",")) - {""})
    encoded = np.zeros(len(readings), np.int64)
    parts = zip(*map(_split_reading, readings), strict=True)
    for shift, values in zip(READING_SHIFTS, parts, strict=True):
        encoded |= (np.unique(values, return_inverse=True)[1] + 1) << shift
    codes = dict(zip(readings, encoded.tolist(), strict=True)) | {"": 0}
    rows = {
        entry: [codes[reading] for reading in f"{entry},,".split(",")[:3]] for entry in set(entries)
    }
    return [rows[entry] for entry in entries]


def _split_reading(reading: str) -> tuple[str, ...]:
    """Split zhang1 into zh, z, j, ang, an and 1."""
    ((initial, final, tone),) = re.findall(r"([zcs]h|[^aeiouv\d]?)(.*)(\d)", reading)
    fuzzy_initial = _FUZZY_INITIALS.get(initial, initial)
    group = _INITIAL_GROUPS.get(fuzzy_initial, fuzzy_initial)
    return initial, fuzzy_initial, group, final, final.replace("ng", "n").replace("v", "u"), tone
