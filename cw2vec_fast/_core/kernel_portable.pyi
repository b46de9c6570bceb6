import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.kernel_arguments import KernelArguments
from cw2vec_fast.runtime.arrays import Float32Array, FloatArray, Int32Array, Int64Array

def train_chunks(
    arguments: KernelArguments, cursor: Int64Array, stop: int, rank: int = 0, rank_count: int = 1
) -> tuple[float, float]: ...
def update_word_rows(
    vectors: FloatArray,
    rows: FloatArray,
    updates: FloatArray,
    weights: Float32Array,
    decay_factor: float,
) -> None: ...
def scale_rows(target: FloatArray, source: FloatArray, factors: Float32Array | None) -> None: ...
def train_pairs(
    pairs: NDArray[np.void],
    words: Float32Array,
    contexts: Float32Array,
    column_count: int,
    learning_rate: float,
    log_x_max: float,
) -> tuple[float, float]: ...
def multiply_csr_dense(
    target: FloatArray,
    decay_factors: Float32Array | None,
    indptr: Int64Array,
    indices: Int32Array,
    weights: Float32Array | None,
    scales: Float32Array,
    source: FloatArray,
) -> None: ...
def add_context_sums(
    sums: Float32Array,
    vectors: Float32Array,
    token_ids: Int32Array,
    occurrence_probabilities: Float32Array,
    word_weights: Float32Array,
    distance_weights: Float32Array,
    seed: int,
) -> None: ...
