"""Character components: all those of a word (JWE), or one selected by index (Li et al. 2015)."""

from collections.abc import Sequence
from functools import partial

from cw2vec_fast.subwords.character_tables.components import MAX_COMPONENTS
from cw2vec_fast.subwords.kinds import CharacterTable, FeatureKind

# The placeholder for a component that a character lacks.
NO_COMPONENT = "\ufdd5"


def _list_components(words: Sequence[str], table: CharacterTable) -> list[str]:
    return ["".join(table.get(character, character) for character in word) for word in words]


def _select_component(
    position: int, index: int, words: Sequence[str], table: CharacterTable
) -> list[str]:
    characters = (word[position : position + 1] for word in words)
    return [
        table.get(character, character)[index : index + 1] or NO_COMPONENT
        for character in characters
    ]


KINDS = [
    FeatureKind(
        "each_component", _list_components, 0, table_name="components", counts_repeats=True
    ),
    FeatureKind("components", _list_components, 0, table_name="components"),  # In stored models.
] + [
    FeatureKind(
        f"component_{position}_{index}",
        partial(_select_component, position, index),
        0,
        table_name="components",
    )
    for position in range(2)
    for index in range(MAX_COMPONENTS)
]
