"""The settings that determine the result of a run, and their resolution from the user's options."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cw2vec_fast.config import tuning
from cw2vec_fast.config.losses import LOSS_SPECS, LossSpec
from cw2vec_fast.config.model_specs import MODELS, Architecture, FeatureWeights, ModelSpec
from cw2vec_fast.config.options import (
    OPTIONS,
    PAPER_PRESET,
    format_flag,
    get_selectable_features,
    validate_options,
)
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.subwords.kinds import get_feature_kinds

# The key of each field in model files, checkpoints and reports, in stored order. Keys never change.
STORED_KEYS = {
    "model": "model",
    "loss": "loss",
    "dim": "dim",
    "window": "window",
    "window_shape": "window_shape",
    "negative": "negative",
    "negative_exponent": "negative_exponent",
    "epochs": "epochs",
    "min_count": "min_count",
    "sample": "sample",
    "lr": "lr",
    "weight_decay": "weight_decay",
    "seed": "seed",
    "features": "features",
    "min_n": "min_n",
    "max_n": "max_n",
    "stroke_span": "stroke_span",
    "components": "components",
    "bigrams": "bigrams",
    "vectors": "vectors",
    "x_max": "x_max",
}


@dataclass(frozen=True)
class Settings:
    """The settings of a run. Each field is an option that options.py describes.

    Use `make_settings` to apply a model's defaults, and `resolve_for_corpus` to replace each None.
    """

    model: str = OPTIONS["model"].default
    loss: str = OPTIONS["loss"].default
    dim: int = OPTIONS["dim"].default
    window: int = OPTIONS["window"].default
    window_shape: str = OPTIONS["window_shape"].default
    negative: int = OPTIONS["negative"].default
    negative_exponent: float = OPTIONS["negative_exponent"].default
    epochs: int | None = OPTIONS["epochs"].default
    min_count: int = OPTIONS["min_count"].default
    sample: float | None = OPTIONS["sample"].default
    lr: float | None = OPTIONS["lr"].default
    weight_decay: float = OPTIONS["weight_decay"].default
    seed: int = OPTIONS["seed"].default
    features: str = OPTIONS["features"].default
    min_n: int = OPTIONS["min_n"].default
    max_n: int = OPTIONS["max_n"].default
    stroke_span: str = OPTIONS["stroke_span"].default
    components: int = OPTIONS["components"].default
    bigrams: bool = OPTIONS["bigrams"].default
    vectors: str = OPTIONS["vectors"].default
    x_max: float = OPTIONS["x_max"].default

    def to_dict(self) -> dict[str, Any]:
        """Return the values by their stored keys."""
        return {key: getattr(self, name) for name, key in STORED_KEYS.items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Settings:
        """Return the settings in `stored`. Raise `KeyError` if it has an unknown key."""
        field_names = {key: name for name, key in STORED_KEYS.items()}
        return cls(**{field_names[key]: stored[key] for key in stored})

    @property
    def model_spec(self) -> ModelSpec:
        """The specification of `model`."""
        return MODELS[self.model]

    @property
    def loss_spec(self) -> LossSpec:
        """The specification of `loss`."""
        return LOSS_SPECS[self.loss]

    @property
    def has_context_vectors(self) -> bool:
        """Whether each word has an output vector of `dim` values."""
        is_concatenated = self.model_spec.architecture == Architecture.CONCATENATION
        return self.loss_spec.samples_negatives and not is_concatenated

    @property
    def component_features(self) -> list[str]:
        """The feature name of each component of each character in a token."""
        return [
            f"component_{character_index}_{component_index}"
            for character_index in range(2 if self.bigrams else 1)
            for component_index in range(self.components)
        ]

    @property
    def feature_weights(self) -> list[FeatureWeights]:
        """The weights of a word's features, for each input matrix."""
        if self.supports_option("features"):
            selectable = get_selectable_features()
            selected = {name: selectable[name] for name in self.features.split(",")}
            # Every selection has the same total weight as the default one.
            scale = sum(selectable[name] for name in Settings.features.split(","))
            scale /= sum(selected.values())
            return [{name: weight * scale for name, weight in selected.items()}]
        predicts_components = self.model_spec.architecture == Architecture.SKIP_GRAM
        input_components = [] if predicts_components else self.component_features
        return [*self.model_spec.inputs, *({name: 1.0} for name in input_components)]

    def supports_option(self, name: str) -> bool:
        """Return whether the option `name` applies to the model."""
        return self.model in OPTIONS[name].models

    def get_ngram_lengths(self, feature: str) -> tuple[int, int]:
        """Return the minimum and the maximum length of the n-grams of `feature`."""
        return get_feature_kinds()[feature].lengths or (self.min_n, self.max_n)

    def is_by_character(self, feature: str) -> bool:
        """Return whether each n-gram of `feature` is within one character."""
        return get_feature_kinds()[feature].is_expensive and self.stroke_span == "character"

    def resolve_for_corpus(self, token_count: int) -> Settings:
        """Return a copy with `epochs`, `sample` and `lr` set for `token_count` tokens, if None."""
        shape = self.window_shape
        size_factor = math.sqrt(tuning.REFERENCE_TOKEN_COUNT / token_count)
        epochs = round(tuning.REFERENCE_EPOCHS[shape] * size_factor)
        epochs = self.epochs or min(tuning.MAX_EPOCHS, max(tuning.MIN_EPOCHS, epochs))
        sample = min(1, max(tuning.SAMPLE[shape], tuning.SAMPLE_TOKENS[shape] / token_count))
        sample = sample if self.sample is None else self.sample
        epoch_factor = min(1, math.sqrt(tuning.FULL_RATE_EPOCHS[shape] / epochs))
        learning_rate = self.model_spec.learning_rate * epoch_factor
        if not self.loss_spec.samples_negatives:
            learning_rate /= 2
        return replace(self, epochs=epochs, sample=sample, lr=self.lr or round(learning_rate, 4))


def make_settings(**options: Any) -> Settings:
    """Combine the user's options with the model's defaults.

    Args:
        **options: Values for keys of `MODEL_OPTIONS`. None means "not set". `paper` selects
            `PAPER_PRESET`. `mpi` and the file options are only checked against the model.

    Returns:
        The settings, in which those that depend on the corpus may be None.

    Raises:
        Cw2vecError: An option is invalid, or conflicts with another.
    """
    user_options = validate_options(options)
    model = user_options.get("model", Settings.model)
    unsupported = [name for name in user_options if model not in OPTIONS[name].models]
    _reject_options(user_options, unsupported, f"--model {model}")
    preset = PAPER_PRESET if user_options.get("paper") else {}
    _reject_options(user_options, preset.keys() & {"features", "weight_decay"}, "--paper")
    values = preset | user_options
    settings = Settings(
        **{name: values.get(name, OPTIONS[name].get_default(model)) for name in STORED_KEYS}
    )
    features = set(settings.features.split(","))
    if "stroke_span" not in user_options and not features >= {"strokes", "characters"}:
        # Without character n-grams, only stroke n-grams across characters encode their order.
        settings = replace(settings, stroke_span="word")
    if not settings.loss_spec.samples_negatives:
        _reject_options(user_options, {"negative", "negative_exponent"}, "--loss hs")
    if "strokes" not in features:
        _reject_options(user_options, {"strokes", "stroke_span"}, f"--features {settings.features}")
    if all(get_feature_kinds()[name].lengths for name in features - {"word"}):
        _reject_options(user_options, {"min_n", "max_n"}, f"--features {settings.features}")
    if settings.min_n > settings.max_n:
        raise Cw2vecError(f"--min-n {settings.min_n} is above --max-n {settings.max_n}")
    if settings.vectors in ("context", "sum") and not settings.has_context_vectors:
        raise Cw2vecError(
            f"--model {model} with --loss {settings.loss} has no context vectors; "
            "choose --vectors composed or blend"
        )
    return settings


def _reject_options(user_options: dict[str, Any], names: Collection[str], cause: str) -> None:
    """Raise `Cw2vecError` if `user_options` has one of `names`, which conflict with `cause`."""
    for name in user_options:
        if name in names:
            raise Cw2vecError(f"{format_flag(name)} does not apply to {cause}")
