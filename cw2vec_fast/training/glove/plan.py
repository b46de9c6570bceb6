"""The partition of the co-occurrence matrix into tiles, and the order in which they are trained."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.runtime.arrays import Int64Array, pad_to_cache_line
from cw2vec_fast.training.plan import TrainingPlan

BIAS_COLUMNS = 2
# A pair stores the index of each row within its block in 16 bits.
MAX_ROWS_PER_BLOCK = 1 << 16
# The minimum size of the buffer into which a counting thread copies context windows.
WINDOW_BUFFER_BYTES = 1 << 24
# The memory of a thread that counts one block: a fixed amount, and an amount per pair.
_COUNTING_BASE_BYTES, _COUNTING_BYTES_PER_PAIR = 4 * WINDOW_BUFFER_BYTES, 32


@dataclass(frozen=True)
class GlovePlan(TrainingPlan):
    """A tile contains the pairs of one word block and one context block.

    The context rows of a tile stay in a core's cache. Each word row is loaded once, and is updated
    for all of its pairs consecutively.

    Attributes:
        epochs: The number of epochs.
        word_block_count: Token ID w is in the word block `w % word_block_count`.
        context_block_count: Token ID w is in the context block `w % context_block_count`.
    """

    STORED_KEYS: ClassVar[Mapping[str, str]] = {
        "feature_weights": "feature_weights",
        "epochs": "epochs",
        "word_block_count": "word_blocks",
        "context_block_count": "context_blocks",
    }

    epochs: int
    word_block_count: int
    context_block_count: int

    @property
    def tiles_per_epoch(self) -> int:
        """The number of tiles in the co-occurrence matrix."""
        return self.word_block_count * self.context_block_count

    def build_schedule(self, epoch: int) -> Int64Array:
        """Return the word block to train for each [pass, context block] of `epoch`."""
        blocks = np.arange(self.word_block_count)[:, None].repeat(self.context_block_count, axis=1)
        return np.random.default_rng([self.settings.seed, epoch]).permuted(blocks, axis=0)


def get_row_bytes(settings: Settings) -> int:
    """Return the size of a row under `settings`: its float32 values and their sums of squares."""
    return 2 * 4 * pad_to_cache_line(settings.dim + BIAS_COLUMNS)


def compute_max_pair_count(settings: Settings, counts: Int64Array) -> int:
    """Return an upper bound on the distinct pairs of words with `counts`, under `settings`."""
    return int(np.minimum(len(counts), 2 * settings.window * counts).sum())


def estimate_counting_bytes(pair_count: int, word_block_count: int) -> int:
    """Return the memory to count one of `word_block_count` blocks of `pair_count` total pairs."""
    return _COUNTING_BASE_BYTES + _COUNTING_BYTES_PER_PAIR * pair_count // word_block_count


def create_glove_plan(
    settings: Settings, vocab_size: int, max_pair_count: int, free_bytes: int
) -> GlovePlan:
    """Derive the plan of a new run.

    Args:
        settings: The settings of the run.
        vocab_size: The number of words.
        max_pair_count: An upper bound on the number of distinct pairs.
        free_bytes: The available memory. It affects the plan only if a block would not fit.

    Returns:
        The plan.
    """
    assert settings.epochs
    word_block_count, byte_limit = tuning.WORD_BLOCKS, max(free_bytes, 2 * _COUNTING_BASE_BYTES)
    while vocab_size > word_block_count * MAX_ROWS_PER_BLOCK or (
        word_block_count < vocab_size
        and estimate_counting_bytes(max_pair_count, word_block_count) > byte_limit
    ):
        word_block_count *= 2
    count_for_cache = -(-vocab_size * get_row_bytes(settings) // tuning.CONTEXT_BLOCK_BYTES)
    count_for_threads = min(
        tuning.MIN_CONTEXT_BLOCKS, max_pair_count // (word_block_count * tuning.MIN_TILE_PAIRS)
    )
    # With an even count, the rows of a block would map to only a few cache sets.
    context_block_count = max(count_for_cache, count_for_threads) | 1
    return GlovePlan(
        settings, settings.feature_weights, settings.epochs, word_block_count, context_block_count
    )
