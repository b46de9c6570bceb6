"""The specification of each model: its architecture and input features."""

from dataclasses import dataclass
from enum import IntEnum, auto

from cw2vec_fast._core import constants


class Architecture(IntEnum):
    """How a model predicts words from their contexts."""

    SKIP_GRAM = constants.SKIP_GRAM
    CBOW = constants.CBOW
    CONCATENATION = constants.CONCATENATION
    GLOVE = auto()  # Factorization of the co-occurrence matrix, implemented in training/glove/.


# The weight of each feature kind in one input vector. "word" is the word-specific embedding.
FeatureWeights = dict[str, float]

WORD: FeatureWeights = {"word": 1.0}
# The weight of the word-specific embedding among other features. It is low because that embedding
# only adds what the subwords cannot represent.
WORD_ROW_WEIGHT = 0.3


@dataclass(frozen=True)
class ModelSpec:
    """One value of `--model`. options.py has the defaults and the options of each model.

    Attributes:
        architecture: The training algorithm.
        inputs: The feature weights of each input matrix. Empty if `--features` selects them.
        learning_rate: The default `--lr`, before it is adjusted for the loss and the epochs.
        reads_characters: Whether the tokens are characters instead of words.
    """

    architecture: Architecture
    inputs: tuple[FeatureWeights, ...]
    learning_rate: float = 0.05
    reads_characters: bool = False


MODELS = {
    "cw2vec": ModelSpec(Architecture.SKIP_GRAM, ()),
    "skipgram": ModelSpec(Architecture.SKIP_GRAM, (WORD,)),
    "cbow": ModelSpec(Architecture.CBOW, (WORD,), learning_rate=0.075),
    "cwe": ModelSpec(
        Architecture.CBOW, ({"word": 0.5, "placed_characters": 0.5},), learning_rate=0.1
    ),
    "gwe": ModelSpec(
        Architecture.CBOW,
        ({"word": 0.5, "placed_characters": 0.5, "glyphs": 0.5},),
        learning_rate=0.1,
    ),
    "jwe": ModelSpec(Architecture.CBOW, (WORD, {"each_character": 1.0}, {"each_component": 1.0})),
    "glove": ModelSpec(Architecture.GLOVE, (WORD,)),
    "charcbow": ModelSpec(
        Architecture.CONCATENATION, (WORD,), learning_rate=0.025, reads_characters=True
    ),
    "charskipgram": ModelSpec(
        Architecture.SKIP_GRAM, (WORD,), learning_rate=0.025, reads_characters=True
    ),
}
