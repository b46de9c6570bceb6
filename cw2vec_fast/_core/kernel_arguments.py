"""The arguments of the SGD kernel. It does no bounds checking, so they are validated here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.constants import (
    BATCH_SIZE,
    CACHE_LINE_FLOATS,
    CBOW,
    CONCATENATION,
    SKIP_GRAM,
)


@dataclass(frozen=True)
class KernelArguments:
    """Everything that `train_chunks` reads or updates.

    Attributes:
        architecture: SKIP_GRAM, CBOW or CONCATENATION.
        inputs: [matrix, word, column]: the input embeddings, padded to whole cache lines.
        outputs: The context rows, component rows and tree node rows, padded likewise.
        feature_counts: [matrix, word]: a word's weight in the CBOW mean. Empty if all are 1.
        dim: The embedding dimension.
        concatenated_row_count: The number of input rows in one hidden vector.
        window: The maximum distance between a center word and a context word.
        window_patterns: Equally probable lists of window indices. A minibatch uses one list.
        window_weights: [window index, minibatch position]: the weight of that pair.
        repeat_limit: The learning rate is reduced for a minibatch whose center words occur in
            their own contexts with a mean weight above this.
        head_count: The number of negative-sampling heads. Head 0 predicts the word itself.
        head_rows: [head - 1, word]: the component row that each other head predicts.
        shared_negative_count: The number of negative samples that a minibatch shares.
        new_negatives_per_batch: How many of those are new. The others are reused from the cache.
        negative_weights: The weight of each word as a negative sample, relative to a positive pair.
        path_indptr: The CSR offset of each word in `paths`.
        paths: The Huffman paths, as `2 * node + label`. Empty without hierarchical softmax.
        first_component_row: The index in `outputs` of the first component row.
        first_node_row: The index in `outputs` of the first tree node row.
        replica_dampings: For each of `matrices`, one factor per thread-local replica row: the
            fraction of a thread's update that is merged into the shared row.
        chunks_per_merge: The number of chunks that a thread trains between replica merges.
        negatives_per_chunk: The offset between consecutive chunks in the sequence of negatives.
        keep_thresholds: Subsampling keeps a token if a random uint32 is at most its threshold.
        alias_table: The distribution of negative samples, from `build_alias_table`.
        file_descriptor: The open file of int32 token IDs.
        token_count: The number of tokens in that file.
        tokens_per_chunk: The number of tokens in each chunk except the last.
        chunks_per_epoch: The number of chunks in the file.
        chunk_stride: The distance in the file, in chunks, between consecutively trained chunks.
        epochs: The number of epochs over which the learning rate decays linearly to 0.
        learning_rate: The initial learning rate.
        gradient_limit: The maximum of learning rate × gradient for the score of a negative pair.
        seed: The random seed.

    Raises:
        ValueError: A field has an invalid dtype, shape, memory layout or value.
    """

    architecture: int
    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    feature_counts: NDArray[np.float32]
    dim: int
    concatenated_row_count: int
    window: int
    window_patterns: NDArray[np.int32]
    window_weights: NDArray[np.float32]
    repeat_limit: float
    head_count: int
    head_rows: NDArray[np.int32]
    shared_negative_count: int
    new_negatives_per_batch: int
    negative_weights: NDArray[np.float32]
    path_indptr: NDArray[np.int64]
    paths: NDArray[np.int32]
    first_component_row: int
    first_node_row: int
    replica_dampings: list[NDArray[np.float32]]
    chunks_per_merge: int
    negatives_per_chunk: int
    keep_thresholds: NDArray[np.uint32]
    alias_table: NDArray[np.uint32]
    file_descriptor: int
    token_count: int
    tokens_per_chunk: int
    chunks_per_epoch: int
    chunk_stride: int
    epochs: int
    learning_rate: float
    gradient_limit: float
    seed: int

    def __post_init__(self) -> None:
        self._check_scalars()
        self._check_layouts()
        self._check_indices()
        self._check_replicas()

    @property
    def matrices(self) -> list[NDArray[np.float32]]:
        """Each input matrix, then the context, component and node rows, most frequent row first."""
        offsets = [self.first_component_row, self.first_node_row]
        return [*self.inputs, *np.split(self.outputs, offsets)]

    def _check_scalars(self) -> None:
        if self.architecture not in (codes := (SKIP_GRAM, CBOW, CONCATENATION)):
            raise ValueError(f"architecture must be one of {codes}, got {self.architecture}")
        for name in ("tokens_per_chunk", "chunks_per_epoch", "chunks_per_merge"):
            if (value := getattr(self, name)) < 1:
                raise ValueError(f"{name} must be at least 1, got {value}")
        context_row_count = len(self.keep_thresholds) if self.head_count else 0
        for name, minimum, maximum in (
            ("new_negatives_per_batch", 0, self.shared_negative_count),
            ("first_component_row", context_row_count, len(self.outputs)),
            ("first_node_row", self.first_component_row, len(self.outputs)),
        ):
            _check_range(name, getattr(self, name), minimum, maximum)

    def _check_layouts(self) -> None:
        vocab_size, span = len(self.keep_thresholds), 2 * self.window + BATCH_SIZE
        input_width, output_width = (
            width + -width % CACHE_LINE_FLOATS
            for width in (self.dim, self.concatenated_row_count * self.dim)
        )
        weighted_matrix_count = len(self.inputs) if len(self.feature_counts) else 0
        pattern_count, pattern_length = self.window_patterns.shape
        if not pattern_count:
            raise ValueError("window_patterns must have at least 1 row, got 0")
        for name, dtype, shape in (
            ("inputs", "float32", (len(self.inputs), vocab_size, input_width)),
            ("outputs", "float32", (len(self.outputs), output_width)),
            ("feature_counts", "float32", (weighted_matrix_count, vocab_size)),
            ("window_patterns", "int32", (pattern_count, min(pattern_length, span))),
            ("window_weights", "float32", (span, BATCH_SIZE)),
            ("negative_weights", "float32", (vocab_size,)),
            ("keep_thresholds", "uint32", (vocab_size,)),
            ("alias_table", "uint32", (vocab_size, 2)),
            ("head_rows", "int32", (max(0, self.head_count - 1), vocab_size)),
            ("path_indptr", "int64", (vocab_size + 1,)),
            ("paths", "int32", (len(self.paths),)),
        ):
            _check_layout(name, getattr(self, name), dtype, shape)

    def _check_indices(self) -> None:
        for name, indices, limit in (
            ("window_patterns", self.window_patterns, len(self.window_weights)),
            ("alias_table[:, 1]", self.alias_table[:, 1], len(self.alias_table)),
            ("head_rows", self.head_rows, self.first_node_row - self.first_component_row),
            ("path_indptr", self.path_indptr, len(self.paths) + 1),
            ("paths", self.paths, 2 * (len(self.outputs) - self.first_node_row)),
        ):
            for index in (indices.min(), indices.max()) if indices.size else ():
                _check_range(f"each value of {name}", int(index), 0, limit - 1)

    def _check_replicas(self) -> None:
        dampings, matrices = self.replica_dampings, self.matrices
        if len(dampings) != len(matrices):
            raise ValueError(
                f"replica_dampings must have {len(matrices)} arrays, got {len(dampings)}"
            )
        for index, (damping, matrix) in enumerate(zip(dampings, matrices, strict=True)):
            name = f"replica_dampings[{index}]"
            _check_layout(name, damping, "float32", (len(damping),))
            _check_range(f"the length of {name}", len(damping), 0, len(matrix))


def _check_range(name: str, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= value <= maximum:
        raise ValueError(f"{name} must be in [{minimum}, {maximum}], got {value}")


def _check_layout(name: str, array: np.ndarray, dtype: str, shape: tuple[int, ...]) -> None:
    if array.dtype != dtype:
        raise ValueError(f"{name} must have dtype {dtype}, got {array.dtype}")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {array.shape}")
    if not array.flags.c_contiguous:
        raise ValueError(f"{name} must be C-contiguous, got strides {array.strides}")
