"""The registry of subword feature kinds. Each module of this package lists its kinds in `KINDS`.

Saved models refer to kinds by name, so a released kind must never change. For example, this kind
makes a word's first two characters one feature:

`FeatureKind("start", lambda words, _: [word[:2] for word in words], 0.3, lengths=(2, 2))`
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

CharacterTable = dict[str, str]


@dataclass(frozen=True)
class FeatureKind:
    """A word's features are the n-grams of its symbol sequence. Each has an embedding row."""

    name: str
    # Returns the symbol sequence of each word, without line feeds.
    decompose: Callable[[Sequence[str], CharacterTable], Sequence[str]]
    # The kind's weight in a cw2vec word vector. If it is 0, --features does not accept the kind.
    weight: float
    # The minimum and maximum n-gram length; None for --min-n and --max-n.
    lengths: tuple[int, int] | None = (1, 1)
    # The bundled table that `decompose` needs, if any. All kinds of a model must use the same one.
    table_name: str = ""
    # Whether words have so many features that they are summed per character, or less frequently.
    is_expensive: bool = False
    # Whether each symbol has a separate row, weighted by its number of occurrences. If this is the
    # only kind, a CBOW context is the mean over all symbols of the context words.
    counts_repeats: bool = False
    # Whether the rows are precomputed and not updated by training.
    is_frozen: bool = False


@cache
def get_feature_kinds() -> dict[str, FeatureKind]:
    """Return every registered kind, by name."""
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    kinds = [kind for name in modules for kind in importlib.import_module(name).KINDS]
    kinds_by_name = {kind.name: kind for kind in kinds}
    assert len(kinds_by_name) == len(kinds), "feature kind names must be unique"
    return kinds_by_name
