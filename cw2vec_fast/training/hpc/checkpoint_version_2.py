"""The migration of version 2 checkpoints, which store no plan.

This module freezes the defaults and the planning formulas of release 0.1.0. Never change its
constants, and never call the current planning code from it.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cw2vec_fast.config.settings import Settings
from cw2vec_fast.io.safetensors_file import Arrays
from cw2vec_fast.training.sgd.loss import LossTables
from cw2vec_fast.training.sgd.plan import SgdPlan

_DEFAULTS: dict[str, Any] = {
    "loss": "ns",
    "dim": 100,
    "window": 5,
    "epochs": 5,
    "min_count": 5,
    "negative": 5,
    "negative_exponent": 0.75,
    "sample": None,
    "lr": None,
    "components": 0,
    "weight_decay": 0,
    "features": "strokes,characters,word",
    "min_n": 3,
    "max_n": 12,
}
_CHARACTER_DEFAULTS = {"dim": 50, "window": 2, "min_count": 10, "components": 2}
_MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    "cw2vec": {"epochs": None, "weight_decay": 11, "negative_exponent": 0.5},
    "cwe": {"weight_decay": 10},
    **dict.fromkeys(("charcbow", "charskipgram"), _CHARACTER_DEFAULTS),
}
_LEARNING_RATES = {"cbow": 0.075, "cwe": 0.1, "charcbow": 0.025, "charskipgram": 0.025}
_CW2VEC_WEIGHTS = {"strokes": 0.3, "characters": 0.6, "word": 0.3}
_FEATURE_WEIGHTS = {
    "cwe": [{"word": 0.5, "single_characters": 0.5}],
    "jwe": [{"word": 1.0}, {"single_characters": 1.0}, {"components": 1.0}],
}
_SKIP_GRAM_MODELS = ("cw2vec", "skipgram", "charskipgram")
# For each model: the shared negatives as a multiple of one position's, and the minibatches that
# reuse each negative.
_NEGATIVE_SHARING = {
    **dict.fromkeys(_SKIP_GRAM_MODELS, (0.45, 5)),
    **dict.fromkeys(("cbow", "cwe", "jwe"), (2.4, 3)),
    "charcbow": (1.5, 5),
}


def infer_explicit_keys(settings: Settings) -> list[str]:
    """Return the stored keys of the `settings` that a resumed run must match."""
    defaults = _DEFAULTS | _MODEL_DEFAULTS.get(settings.model, {})
    stored = settings.to_dict()
    return ["model", "seed", "bigrams", *(key for key in defaults if stored[key] != defaults[key])]


def migrate_arrays(arrays: Arrays) -> Arrays:
    """Return `arrays` with the deferred stroke updates, which version 2 omits if there are none."""
    deferred = arrays.get("pending.0", arrays["outputs"][:0])
    if "anchor.0" in arrays and not len(deferred):
        deferred = np.zeros_like(arrays["anchor.0"])
    return {**arrays, "deferred.0.strokes": deferred}


def migrate_progress(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the `stored` training progress with the keys of version 3."""
    return {"chunks": stored["pieces"], "losses": stored["losses"]}


def complete_settings(settings: Settings, token_count: int) -> Settings:
    """Return `settings` with `epochs`, `sample` and `lr` set for `token_count` tokens, if None."""
    epochs = settings.epochs or min(24, max(5, round(24 * math.sqrt(20e6 / token_count))))
    sample = min(1, max(1e-4, 100 / token_count)) if settings.sample is None else settings.sample
    learning_rate = _LEARNING_RATES.get(settings.model, 0.05) * min(1, math.sqrt(9 / epochs))
    if not settings.loss_spec.samples_negatives:
        learning_rate /= 2
    return replace(
        settings, epochs=epochs, sample=sample, lr=settings.lr or round(learning_rate, 4)
    )


def reconstruct_plan(settings: Settings, loss_tables: LossTables) -> SgdPlan:
    """Return the plan of the stored run, from its completed `settings` and its `loss_tables`."""
    assert settings.epochs and settings.lr
    feature_weights = _get_feature_weights(settings)
    subword_weights = {
        name: weight
        for weights in feature_weights
        for name, weight in weights.items()
        if name != "word"
    }
    ngram_lengths = {"strokes": (settings.min_n, settings.max_n), "characters": (1, 3)}
    sync_intervals = {
        name: 5 if name == "strokes" and "characters" in subword_weights else 1
        for name in subword_weights
    }

    is_skip_gram = settings.model in _SKIP_GRAM_MODELS
    pairs_per_position = settings.window + 1 if is_skip_gram else 1
    negative_fraction, batches_per_negative = _NEGATIVE_SHARING[settings.model]
    negative_count = math.ceil(settings.negative * max(1.5, negative_fraction * pairs_per_position))
    negative_count = (negative_count + negative_count % 2) * settings.loss_spec.samples_negatives

    input_row_count = (
        2 * settings.window * len(feature_weights) if settings.model == "charcbow" else 1
    )
    padded_width = 16 * math.ceil(input_row_count * settings.dim / 16)
    output_row_count = negative_count * loss_tables.head_count
    output_row_count += 2 * pairs_per_position * (loss_tables.max_path_length + 1)
    products_per_token = padded_width * output_row_count * len(feature_weights)
    tokens_per_chunk = min(4096, max(256, 2**30 // products_per_token))

    collisions_per_batch = (
        4 * pairs_per_position * (1 + settings.negative) * loss_tables.collision_probability
    )
    steps_per_word = loss_tables.expected_counts.mean()
    syncs_per_epoch = max(
        2, min(25 / settings.epochs, steps_per_word / 2), min(20, steps_per_word / 100)
    )
    decay_factor = min(1, math.sqrt(loss_tables.expected_counts.sum() / 3e5))
    version_3_plan = {
        "feature_weights": feature_weights,
        "ngram_lengths": {name: ngram_lengths.get(name, (1, 1)) for name in subword_weights},
        "periods": sync_intervals,
        "paces": {
            name: max(1, weight / 0.6) * sync_intervals[name]
            for name, weight in subword_weights.items()
        },
        "twin_weight": 0.2 if settings.model == "cw2vec" else 0,
        "unspelled": [],
        "rate": settings.lr * min(1, 1 / math.sqrt(collisions_per_batch)),
        "curvature": 0.2,
        "decay": settings.weight_decay * pairs_per_position / 6 * decay_factor,
        "repeat_limit": 1e30,
        "window_places": settings.window + 5 if is_skip_gram else 2 * settings.window + 4,
        "pool": negative_count,
        "fresh_negatives": math.ceil(negative_count / batches_per_negative),
        "chunk_tokens": tokens_per_chunk,
        "chunks": -(-loss_tables.token_count // tokens_per_chunk),
        "epochs": settings.epochs,
        "rounds_an_epoch": math.ceil(syncs_per_epoch),
        "common_damping": 0,
        "id_scripts": (),
        "anchor_pull": 0,
    }
    return SgdPlan.from_dict(settings, version_3_plan)


def _get_feature_weights(settings: Settings) -> list[dict[str, float]]:
    if settings.model == "cw2vec":
        selected = {name: _CW2VEC_WEIGHTS[name] for name in settings.features.split(",")}
        scale = sum(_CW2VEC_WEIGHTS.values()) / sum(selected.values())
        return [{name: weight * scale for name, weight in selected.items()}]
    if settings.model == "charcbow":
        components = [
            {f"component_{character_index}_{component_index}": 1.0}
            for character_index in range(2 if settings.bigrams else 1)
            for component_index in range(settings.components)
        ]
        return [{"word": 1.0}, *components]
    return _FEATURE_WEIGHTS.get(settings.model, [{"word": 1.0}])
