"""GloVe's embeddings, interleaved with AdaGrad's sums of squared gradients."""

from dataclasses import dataclass

import numpy as np

from cw2vec_fast.config.settings import Settings
from cw2vec_fast.runtime.arrays import Float32Array, allocate_zeros, pad_to_cache_line
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.glove.plan import BIAS_COLUMNS
from cw2vec_fast.training.parameters import Parameters


@dataclass(frozen=True)
class GloveParameters(Parameters):
    """GloVe's vectors, biases and AdaGrad accumulators.

    `rows` is indexed by [words or contexts, word, values or sums of squares, column].

    A word's values end in (b, 1) and a context's in (1, b′), so their product is w·c + b + b′.
    The sum of squares of each constant 1 is infinite, so AdaGrad never changes it.

    During training, the rows of each block are contiguous. In token ID order, each row of a tile
    would be on a separate memory page, and the TLB misses would double the training time.
    """

    rows: Float32Array

    def get_state_arrays(self) -> dict[str, Float32Array]:
        """Return every array that training updates. The keys are stored, so they never change."""
        return {"words": self.rows[0], "contexts": self.rows[1]}


def initialize_parameters(settings: Settings, vocab_size: int, pool: ThreadPool) -> GloveParameters:
    """Return random parameters for `vocab_size` words from the seed in `settings`, using `pool`."""
    assert settings.lr
    dim, learning_rate = settings.dim, settings.lr
    rows = allocate_zeros(2, vocab_size, 2, pad_to_cache_line(dim + BIAS_COLUMNS))

    def fill_rows(words: slice) -> None:
        generator = np.random.default_rng([settings.seed, words.start, 2])
        for matrix, (bias_column, constant_column) in enumerate(((dim, dim + 1), (dim + 1, dim))):
            values, squares = rows[matrix, words, 0], rows[matrix, words, 1]
            values[:, :dim] = (generator.random((len(values), dim), np.float32) - 0.5) / dim
            squares[:] = 1
            values[:, constant_column], squares[:, constant_column] = 1, np.inf
            # The learning rate of the biases is then 1, as in Stanford's current implementation.
            squares[:, bias_column] = learning_rate**2

    pool.map_row_slices(fill_rows, vocab_size)
    return GloveParameters(rows[:1, :, 0], rows[1, :, 0], {}, rows)


def split_blocks(rows: Float32Array, block_count: int) -> list[Float32Array]:
    """Return `block_count` views of `rows`. Block b has the token IDs b, b + block_count, etc."""
    return np.array_split(rows, block_count)


def restore_order(rows: Float32Array, blocks: list[Float32Array]) -> None:
    """Reorder the values in `rows` by token ID. `blocks` is the result of `split_blocks`."""
    values = np.empty_like(rows[:, 0])
    for index, block in enumerate(blocks):
        values[index :: len(blocks)] = block[:, 0]
    rows[:, 0] = values
