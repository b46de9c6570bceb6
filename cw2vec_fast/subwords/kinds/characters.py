"""N-grams of a word's characters, as in fastText, and single characters, as in CWE and JWE."""

from collections.abc import Sequence

from cw2vec_fast.subwords.kinds import CharacterTable, FeatureKind

# All scripts are below this code point, so the Unicode range can contain four shifted copies.
_CODE_POINT_STRIDE = 0x40000
_SINGLE, _FIRST, _LAST, _MIDDLE = range(4)


def _encode_positions(words: Sequence[str], _table: CharacterTable) -> list[str]:
    """Map each character to a symbol that depends on its position in the word."""
    code_points = {
        character: min(ord(character), _CODE_POINT_STRIDE - 1) for character in set("".join(words))
    }
    single, first, last, middle = (
        {
            ord(character): position * _CODE_POINT_STRIDE + code_point
            for character, code_point in code_points.items()
        }
        for position in (_SINGLE, _FIRST, _LAST, _MIDDLE)
    )
    return [
        word[0].translate(first) + word[1:-1].translate(middle) + word[-1].translate(last)
        if len(word) > 1
        else word.translate(single)
        for word in words
    ]


KINDS = [
    FeatureKind(
        "characters",
        lambda words, _table: [f" {word} " for word in words],  # A space marks a word boundary.
        lengths=(1, 3),  # Few Chinese words are longer.
        weight=0.6,  # The largest weight: rare words depend mostly on these features.
    ),
    FeatureKind("each_character", lambda words, _table: words, weight=0, counts_repeats=True),
    FeatureKind("placed_characters", _encode_positions, weight=0, counts_repeats=True),
    FeatureKind("single_characters", lambda words, _table: words, weight=0),  # In stored models.
]
