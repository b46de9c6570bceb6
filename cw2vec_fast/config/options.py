"""The table of training options: their defaults, valid values, models and help texts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from cw2vec_fast.config.foreign_names import format_unknown_options
from cw2vec_fast.config.losses import LOSS_SPECS
from cw2vec_fast.config.model_specs import MODELS, WORD_ROW_WEIGHT, Architecture, FeatureWeights
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.subwords.kinds import get_feature_kinds

ALL_MODELS = tuple(MODELS)
_SGD_MODELS = tuple(
    name for name, spec in MODELS.items() if spec.architecture != Architecture.GLOVE
)
_CHARACTER_MODELS = tuple(name for name, spec in MODELS.items() if spec.reads_characters)
_CW2VEC = ("cw2vec",)


@dataclass(frozen=True)
class Option:
    """An option of `cw2vec train`, and the keyword parameter of `train` with the same name.

    Attributes:
        value_type: `int`, `float`, `str`, or `bool` for a flag.
        help: The description for `--help`, without the models and the defaults.
        default: The default for the models that `model_defaults` omits. None means that the option
            is not used, or that its value depends on the corpus.
        model_defaults: The default for specific models.
        default_help: The text that `--help` shows for a default of None.
        value_range: The minimum and the maximum of a number, both inclusive.
        choices: The valid values of a string. Empty if they are not restricted to a list.
        models: The models that the option applies to.
        metavar: The name of the value in `--help`, if `value_type` does not determine it.
    """

    value_type: type
    help: str
    default: Any = None
    model_defaults: Mapping[str, Any] = field(default_factory=dict)
    default_help: str = ""
    value_range: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    models: tuple[str, ...] = ALL_MODELS
    metavar: str | None = None

    def get_default(self, model: str) -> Any:
        """Return the default for `model`."""
        return self.model_defaults.get(model, self.default)


# The options that define the model and its training, in the order of `--help`. Where word2vec has
# the option, `default` is word2vec's. A stored file without a setting also gets `default`, so the
# `default` of a new setting must preserve the previous behavior.
MODEL_OPTIONS = {
    "model": Option(str, "The model to train.", "cw2vec", choices=ALL_MODELS),
    "loss": Option(
        str,
        "Negative sampling, hierarchical softmax or both.",
        "ns",
        choices=tuple(LOSS_SPECS),
        models=_SGD_MODELS,
    ),
    "dim": Option(
        int,
        "Number of dimensions.",
        100,
        dict.fromkeys(_CHARACTER_MODELS, 50),
        value_range=(1, 4096),
    ),
    "window": Option(
        int,
        "Context words on each side.",
        5,
        {"glove": 10, **dict.fromkeys(_CHARACTER_MODELS, 2)},
        value_range=(1, 1000),
    ),
    "window_shape": Option(
        str,
        "How a context word's weight decreases with distance.",
        "linear",
        {"cw2vec": "harmonic"},
        choices=("harmonic", "linear"),
        models=_CW2VEC,
    ),
    "negative": Option(
        int, "Negative samples for each pair.", 5, value_range=(1, 100), models=_SGD_MODELS
    ),
    "negative_exponent": Option(
        float,
        "Sample negatives in proportion to count ** R.",
        0.75,
        {"cw2vec": 0.4},
        value_range=(0, 1),
        models=_SGD_MODELS,
    ),
    "epochs": Option(
        int,
        "Passes over the corpus.",
        5,
        {"cw2vec": None, "glove": 15},
        default_help="5 to 24, by corpus size",
        value_range=(1, 10_000),
    ),
    "min_count": Option(
        int,
        "Skip words that occur fewer than N times.",
        5,
        dict.fromkeys(_CHARACTER_MODELS, 10),
        value_range=(1, 10**12),
    ),
    "sample": Option(
        float,
        "Subsample words with a frequency above R; 0 keeps all.",
        default_help="cw2vec: 5e-5; others: 1e-4",
        value_range=(0, 1),
        models=_SGD_MODELS,
    ),
    "lr": Option(
        float,
        "The initial learning rate.",
        model_defaults={"glove": 0.05},
        default_help="by model, loss and epochs",
        value_range=(1e-9, 1e9),
    ),
    "weight_decay": Option(
        float,
        "L2 regularization, which moves rare words toward their features.",
        0.0,
        dict.fromkeys(("cw2vec", "cwe", "gwe"), 10.0),
        value_range=(0, 100),
        models=_SGD_MODELS,
    ),
    "seed": Option(
        int,
        "Random seed. With --threads 1, the output is reproducible.",
        1,
        value_range=(0, 2**63 - 1),
    ),
    "vectors": Option(
        str,
        "The vectors to export.",
        "composed",
        {"cw2vec": "blend", "glove": "sum"},
        choices=("blend", "context", "composed", "sum"),
    ),
    "features": Option(
        str, "The features of a word.", "strokes,characters,word", models=_CW2VEC, metavar="LIST"
    ),
    "min_n": Option(int, "Minimum stroke n-gram length.", 3, value_range=(1, 64), models=_CW2VEC),
    "max_n": Option(int, "Maximum stroke n-gram length.", 12, value_range=(1, 64), models=_CW2VEC),
    "stroke_span": Option(
        str,
        "The unit that contains each stroke n-gram.",
        "word",
        {"cw2vec": "character"},
        choices=("character", "word"),
        models=_CW2VEC,
    ),
    "paper": Option(bool, "Train the paper's model, with only strokes.", False, models=_CW2VEC),
    "strokes": Option(
        str, "A stroke table that overrides bundled entries.", models=_CW2VEC, metavar="FILE"
    ),
    "components": Option(
        int,
        "Components for each character.",
        0,
        dict.fromkeys(_CHARACTER_MODELS, 2),
        value_range=(0, 4),
        models=_CHARACTER_MODELS,
    ),
    "x_max": Option(
        float,
        "The count at which a pair reaches full weight.",
        10.0,
        value_range=(0.001, 1e9),
        models=("glove",),
    ),
    "bigrams": Option(bool, "Train character bigrams.", False, models=_CHARACTER_MODELS),
    "non_compositional": Option(
        str, "Words to train without their characters.", models=("cwe", "gwe"), metavar="FILE"
    ),
    "glyphs": Option(
        str, "A word2vec file of glyph features for characters.", models=("gwe",), metavar="FILE"
    ),
    "font": Option(
        str,
        "The font that renders the glyphs.",
        default_help="an installed CJK font",
        models=("gwe",),
        metavar="FILE",
    ),
    "mpi": Option(
        bool, "Train together with the other ranks of mpiexec.", False, models=_SGD_MODELS
    ),
}

# Also the other numeric options that `validate_option` checks. `threshold` belongs to `phrases`.
OPTIONS = MODEL_OPTIONS | {
    "threads": Option(
        int,
        "Number of threads.",
        default_help="the CPUs that this job may use",
        value_range=(1, 1024),
    ),
    "checkpoint_every": Option(
        float, "Time between checkpoints.", 600, value_range=(0.001, 1e9), metavar="SECONDS"
    ),
    "threshold": Option(float, "The minimum score of a phrase.", value_range=(0, 1e30)),
}

# The settings that `--paper` selects.
PAPER_PRESET: dict[str, Any] = {
    "window_shape": "linear",
    "features": "strokes",
    "weight_decay": 0.0,
    "negative_exponent": 0.75,
    "vectors": "context",
}


def format_flag(name: str) -> str:
    """Return the command-line flag of the option `name`."""
    return "--" + name.replace("_", "-")


def get_integer_range(name: str) -> tuple[int, int]:
    """Return the minimum and the maximum of the integer option `name`."""
    value_range = OPTIONS[name].value_range
    assert value_range
    return int(value_range[0]), int(value_range[1])


def get_selectable_features() -> FeatureWeights:
    """Return the weight of each feature that `--features` accepts, the default features first."""
    weights = {name: kind.weight for name, kind in get_feature_kinds().items() if kind.weight}
    return dict.fromkeys(OPTIONS["features"].default.split(","), WORD_ROW_WEIGHT) | weights


def validate_option(name: str, value: Any) -> Any:
    """Validate one option, independently of the others.

    Args:
        name: A key of `OPTIONS`.
        value: The user's value.

    Returns:
        `value` in canonical form: a built-in number, or features in their standard order.

    Raises:
        Cw2vecError: `value` has the wrong type, or is not among the option's valid values.
    """
    option, flag = OPTIONS[name], format_flag(name)
    if option.choices and value not in option.choices:
        raise Cw2vecError(f"{flag} must be one of {', '.join(option.choices)}, not {value}")
    if option.value_range:
        minimum, maximum = option.value_range
        is_integer = option.value_type is int
        has_type = isinstance(value, Integral if is_integer else Real)
        if not (has_type and minimum <= value <= maximum):
            noun = "an integer" if is_integer else "a number"
            raise Cw2vecError(f"{flag} must be {noun} from {minimum} to {maximum}, not {value}")
        return option.value_type(value)
    if name == "features":
        requested = {feature.strip() for feature in str(value).split(",")}
        selectable = get_selectable_features()
        if not requested <= selectable.keys():
            raise Cw2vecError(f"--features must be a subset of {','.join(selectable)}, not {value}")
        return ",".join(feature for feature in selectable if feature in requested)
    return value


def validate_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Validate each of `options`, independently of the others.

    Args:
        options: Values for keys of `MODEL_OPTIONS`. None, or False for a flag, means "not set".

    Returns:
        The options that are set, in canonical form.

    Raises:
        Cw2vecError: A name is unknown, or a value is invalid.
    """
    if unknown := options.keys() - MODEL_OPTIONS.keys():
        raise Cw2vecError(format_unknown_options(unknown))
    return {
        name: validate_option(name, value)
        for name, value in options.items()
        if value is not None and not (value is False and OPTIONS[name].value_type is bool)
    }
