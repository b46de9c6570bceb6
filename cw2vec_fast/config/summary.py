"""The settings as the log, `info` and `evaluate` display them."""

from dataclasses import asdict
from typing import Any

from cw2vec_fast.config.settings import Settings


def get_effective_settings(settings: Settings) -> dict[str, Any]:
    """Return the fields of `settings` that its model, loss and features use, by option name."""
    unused: set[str] = set()
    if not settings.loss_spec.samples_negatives:
        unused |= {"negative", "negative_exponent"}
    if "strokes" not in settings.features:
        unused |= {"min_n", "max_n"}
    return {
        name: value
        for name, value in asdict(settings).items()
        if settings.supports_option(name) and name not in unused
    }


def format_setting(value: object) -> str:
    """Return `value` as text. A float has at most six significant digits."""
    return f"{value:g}" if isinstance(value, float) else str(value)
