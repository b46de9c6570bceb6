"""A frozen vector for each character's glyph image (Su and Lee 2017), computed before training."""

from cw2vec_fast.subwords.kinds import FeatureKind

KINDS = [FeatureKind("glyphs", lambda words, _table: words, 0, counts_repeats=True, is_frozen=True)]
