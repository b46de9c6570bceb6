"""Reject a run that would exceed the memory limit, before the operating system kills it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import pad_to_cache_line
from cw2vec_fast.runtime.resources import get_memory_limit, get_resident_memory, release_free_memory
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import SymbolSequences, index_ngrams
from cw2vec_fast.subwords.trie import count_ngrams

# The measured bytes per n-gram occurrence, and per trie node during and after indexing.
_BYTES_PER_NGRAM = 5
_INDEXING_BYTES_PER_NODE, _BYTES_PER_NODE = 45, 14
_EXPORT_BUFFER_BYTES = 8_000_000  # The temporary arrays of post-processing and writing.
_SAMPLE_NGRAM_COUNT = 2_000_000
_MAX_NGRAM_COUNT = 2**31 - 1
# The fraction of the free memory that the `--dim` suggested in an error would use.
_SUGGESTED_MEMORY_FRACTION = 0.95


@dataclass(frozen=True)
class AllocationSize:
    """The size of a run's matrices, without the rows of n-grams that several words share.

    Attributes:
        trained_floats: The number of values that the kernel updates.
        row_count: The number of rows that the kernel does not update.
        dim: The number of values in each of those rows.
        item_size: The bytes per value in those rows, and in the rows of shared n-grams.
    """

    trained_floats: int
    row_count: int
    dim: int
    item_size: int = 4


@dataclass(frozen=True)
class MemoryBudget:
    """The memory that one process may use.

    Attributes:
        process_count: The number of processes that share this machine's limit.
        copy_count: The number of copies of the trained matrices in each process.
        shard_fraction: The size of a process's extra copy of the rows that the kernel does not
            update, as a fraction of those rows.
    """

    process_count: int = 1
    copy_count: int = 1
    shard_fraction: float = 0

    def check_indexing_memory(
        self, size: AllocationSize, sequences: Sequence[SymbolSequences], pool: ThreadPool
    ) -> None:
        """Check that the n-gram index fits in memory, before it is built.

        Args:
            size: The size of the matrices, for the estimate in the error.
            sequences: The words' symbol sequences, for each feature.
            pool: The threads that index a sample, if the worst-case size exceeds the limit.

        Raises:
            Cw2vecError: The index is too large. The message estimates the memory of the whole run.
        """
        ngram_count = sum(count_ngrams(feature.texts, feature.max_n) for feature in sequences)
        if ngram_count > _MAX_NGRAM_COUNT:
            raise Cw2vecError(
                f"the vocabulary has {ngram_count:,} n-grams, above the limit of "
                f"{_MAX_NGRAM_COUNT:,}; raise --min-count or lower --max-n"
            )
        base_bytes = get_resident_memory() + _BYTES_PER_NGRAM * ngram_count
        limit = get_memory_limit(self.process_count)
        if base_bytes + _INDEXING_BYTES_PER_NODE * ngram_count <= limit:
            return  # The index fits even if all n-grams are distinct.
        stride = max(8, ngram_count // _SAMPLE_NGRAM_COUNT)
        estimates = [_estimate_index_size(feature, stride, pool) for feature in sequences]
        node_count = sum(estimate[0] for estimate in estimates)
        shared_row_count = sum(estimate[1] for estimate in estimates)
        indexing_bytes = base_bytes + _INDEXING_BYTES_PER_NODE * node_count
        if indexing_bytes > limit:
            matrix_bytes = self.count_matrix_bytes(size, shared_row_count)
            training_bytes = base_bytes + _BYTES_PER_NODE * node_count + matrix_bytes
            raise _make_memory_error(max(indexing_bytes, training_bytes), limit, 0)

    def check_training_memory(self, size: AllocationSize, shared_row_count: int) -> None:
        """Raise `Cw2vecError` if matrices of `size` and `shared_row_count` rows do not fit."""
        release_free_memory()
        resident_bytes = get_resident_memory() + _EXPORT_BUFFER_BYTES
        matrix_bytes = self.count_matrix_bytes(size, shared_row_count)
        if resident_bytes + matrix_bytes > (limit := get_memory_limit(self.process_count)):
            dim = int(
                _SUGGESTED_MEMORY_FRACTION * size.dim * (limit - resident_bytes) / matrix_bytes
            )
            suggested_dim = dim - dim % pad_to_cache_line(1)
            raise _make_memory_error(resident_bytes + matrix_bytes, limit, suggested_dim)

    def count_matrix_bytes(self, size: AllocationSize, shared_row_count: int) -> int:
        """Return the bytes of the matrices of `size`, with `shared_row_count` n-gram rows."""
        other_floats = (size.row_count + shared_row_count) * size.dim
        other_floats += int(self.shard_fraction * other_floats)
        return 4 * self.copy_count * size.trained_floats + size.item_size * other_floats


def _estimate_index_size(sequences: SymbolSequences, stride: int, pool: ThreadPool) -> list[int]:
    """Return the estimated numbers of trie nodes and of shared rows.

    Both grow as a power of the number of words. The exponent is fitted to two samples: every
    `stride`-th word, and a quarter of those.
    """

    def measure_sample(sample_stride: int) -> tuple[int, int]:
        texts = sequences.texts
        index = index_ngrams(
            texts[::sample_stride], sequences.min_n, sequences.max_n, len(texts), pool
        )
        return len(index.trie.keys) + 1, index.shared_row_count + 1

    sizes = zip(measure_sample(4 * stride), measure_sample(stride), strict=True)
    return [int(large * min(4, large / small) ** math.log(stride, 4)) for small, large in sizes]


def _make_memory_error(required_bytes: int, limit: int, suggested_dim: int) -> Cw2vecError:
    advice = "raise --min-count" + (f", or use --dim {suggested_dim}" if suggested_dim > 0 else "")
    return Cw2vecError(
        f"this run needs about {required_bytes / 1e6:,.0f} MB of memory, and may use "
        f"{limit / 1e6:,.0f} MB; {advice}"
    )
