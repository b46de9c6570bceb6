"""The weight of each context position, and the positions that a minibatch samples."""

import numpy as np

from cw2vec_fast._core.constants import BATCH_SIZE
from cw2vec_fast.config import tuning
from cw2vec_fast.config.model_specs import Architecture
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array

_HARMONIC_PATTERN_COUNT = 256


def get_total_window_weight(settings: Settings) -> int:
    """Return the sum of a word's context weights. It is capped if `settings` select "harmonic"."""
    if settings.window_shape == "linear":
        return settings.window + 1
    return min(settings.window + 1, tuning.REFERENCE_PAIRS)


def count_pairs_per_position(settings: Settings) -> int:
    """Return the expected number of positive pairs per token under `settings`."""
    is_skip_gram = settings.model_spec.architecture == Architecture.SKIP_GRAM
    return get_total_window_weight(settings) if is_skip_gram else 1


def build_window_patterns(
    settings: Settings, position_count: int
) -> tuple[Int32Array, Float32Array]:
    """Build the lists of context positions from which each minibatch samples one.

    A context at distance d is weighted by the probability that word2vec's random window includes
    it, and in a harmonic window also by 1 / d. That weight is divided by the probability that the
    position is sampled, so the expected gradient is unbiased.

    Args:
        settings: The size and the shape of the window.
        position_count: The number of positions in a pattern.

    Returns:
        The equally probable patterns as [pattern, position_count], and the weights as
        [window index, minibatch position].
    """
    window = settings.window
    distances = np.abs(np.arange(-window, window + BATCH_SIZE)[:, None] - np.arange(BATCH_SIZE))
    weights = (window + 1 - distances).clip(0) / window * (distances > 0)
    patterns = np.arange(len(weights) - position_count + 1)[:, None] + np.arange(position_count)
    if settings.window_shape == "harmonic":
        weights /= distances.clip(1)
        weights *= get_total_window_weight(settings) / weights[:, 0].sum()
        patterns = _sample_positions(weights.sum(axis=1), position_count)
    weights /= np.bincount(patterns.ravel())[:, None] / len(patterns)
    return patterns.astype(np.int32), weights.astype(np.float32)


def _sample_positions(weights: np.ndarray, position_count: int) -> np.ndarray:
    """Return patterns by systematic sampling, with probabilities proportional to `weights`."""
    # The lower bound ensures that every position is in at least one pattern.
    probabilities = np.maximum(weights, weights.mean() / 16)
    probabilities /= 2 * probabilities.sum()
    # Cap the probabilities at 1, and rescale the others until the sum is `position_count`.
    for _ in range(position_count + 1):
        is_capped = probabilities >= 1
        probabilities[is_capped] = 1
        uncapped_sum = max(probabilities[~is_capped].sum(), 1e-30)
        probabilities[~is_capped] *= (position_count - is_capped.sum()) / uncapped_sum
    offsets = (np.arange(_HARMONIC_PATTERN_COUNT)[:, None] + 0.5) / _HARMONIC_PATTERN_COUNT
    return np.searchsorted(np.cumsum(probabilities), offsets + np.arange(position_count))
