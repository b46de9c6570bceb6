"""Estimate word counts from ranks, for vector files that store no counts."""

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.runtime.arrays import Int64Array


def estimate_zipf_counts(ranks: Int64Array, vocab_size: int) -> Int64Array:
    """Estimate the counts at `ranks` of `vocab_size` words. The Zipf exponent grows with rank."""
    divisors = np.append(ranks, vocab_size - 1) + 3.0
    divisors *= (1 + divisors / tuning.ZIPF_BEND_RANK) ** tuning.ZIPF_STEEPENING
    estimates = tuning.ASSUMED_MIN_COUNT * divisors[-1] / divisors[:-1]
    counts: Int64Array = estimates.round().astype(np.int64)
    return counts.clip(1)
