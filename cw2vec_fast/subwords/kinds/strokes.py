"""N-grams of a word's strokes (Cao et al. 2018)."""

from cw2vec_fast.subwords.character_tables.decomposition import decompose_strokes
from cw2vec_fast.subwords.kinds import FeatureKind

KINDS = [
    FeatureKind(
        "strokes",
        decompose_strokes,
        lengths=None,
        weight=0.3,  # Half the weight of characters, which are more informative.
        table_name="strokes",
        is_expensive=True,
    )
]
