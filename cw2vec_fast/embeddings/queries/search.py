"""Exact nearest-neighbor search by cosine, in bounded memory.

Scores are computed in tiles. Each tile is pushed to the queries' heaps while it is in the CPU
cache.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np

from cw2vec_fast._core.ranking import push_top_k, push_top_k_transposed, sort_heaps
from cw2vec_fast.embeddings.cosines import compute_analogy_scores, compute_inverse_norms
from cw2vec_fast.embeddings.quantization import Int8Matrix
from cw2vec_fast.embeddings.queries.quantized_index import QuantizedIndex, should_quantize
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray

RowSelection = slice | IndexArray
# Receives a tile of scores, its slice of the queries and its rows. Sets excluded scores to -inf.
ScoreMask = Callable[[Float32Array, slice, RowSelection], None]

# A tile has the scores of at most BLOCK_SIZE queries, and at most BLOCK_SIZE² scores.
BLOCK_SIZE = 512
# The maximum number of results in memory. Each takes 12 bytes.
MAX_RESULT_COUNT = 1 << 23
# With fewer products than this, starting threads costs more than it saves.
_MIN_PARALLEL_PRODUCTS = 1 << 30
_BLOCKS_PER_THREAD = 8


class TopK(NamedTuple):
    """Scores and row indices, both of shape (query, rank). An unfilled rank has score -inf."""

    scores: Float32Array
    rows: IndexArray

    @classmethod
    def create_empty(cls, query_count: int, k: int) -> TopK:
        """Return `query_count` empty heaps of capacity `k`."""
        return cls(
            np.full((query_count, k), -np.inf, np.float32), np.full((query_count, k), -1, np.intp)
        )

    def slice_queries(self, block: slice) -> TopK:
        """Return a view of the queries in `block`."""
        return TopK(self.scores[block], self.rows[block])

    def sort_results(self, candidate_rows: IndexArray | None) -> TopK:
        """Sort the heaps, and convert indices into `candidate_rows` to matrix rows."""
        sort_heaps(*self)
        return self if candidate_rows is None else TopK(self.scores, candidate_rows[self.rows])


class ExactSearchIndex:
    """Searches the rows of `matrix`.

    In every method, `candidate_rows` restricts the search to those rows, in ascending order.
    """

    def __init__(self, matrix: Float32Array | Int8Matrix) -> None:
        self._matrix = matrix
        self._inverse_norms = (
            matrix.compute_inverse_norms()
            if isinstance(matrix, Int8Matrix)
            else compute_inverse_norms(matrix)
        )
        self._single_query_count = 0

    @cached_property
    def _quantized_index(self) -> QuantizedIndex:
        return QuantizedIndex(self._matrix, self._inverse_norms)

    def _preselect_rows(self, unit_vector: Float32Array, k: int) -> IndexArray | None:
        """Return a small superset of the `k` nearest rows, or None if all must be scored."""
        self._single_query_count += 1
        if should_quantize(self._matrix, self._single_query_count):
            return self._quantized_index.find_candidates(unit_vector, k)
        return None

    def get_inverse_norms(self, rows: RowSelection) -> Float32Array:
        """Return the reciprocal of the norm of each of `rows`, or 0 for a zero row."""
        return self._inverse_norms[rows]

    def get_unit_vectors(self, rows: RowSelection) -> Float32Array:
        """Return the normalized vectors of `rows`."""
        return self._matrix[rows] * self._inverse_norms[rows, None]

    def compute_cosines(
        self, unit_vectors: Float32Array, rows: RowSelection = slice(None)
    ) -> Float32Array:
        """Return the cosine of each of `unit_vectors` with each of `rows`."""
        cosines: Float32Array = unit_vectors @ self._matrix[rows].T
        cosines *= self._inverse_norms[rows]
        return cosines

    def find_nearest(
        self,
        unit_vectors: Float32Array,
        k: int,
        candidate_rows: IndexArray | None = None,
        mask_scores: ScoreMask | None = None,
    ) -> TopK:
        """Return the `k` nearest `candidate_rows` of all `unit_vectors`, after `mask_scores`."""
        if len(unit_vectors) == 1 and candidate_rows is None and mask_scores is None:
            candidate_rows = self._preselect_rows(unit_vectors[0], k)

        def compute_scores(block: slice, rows: RowSelection) -> Float32Array:
            cosines = self.compute_cosines(unit_vectors[block], rows)
            if mask_scores is not None:
                mask_scores(cosines, block, rows)
            return cosines

        return self._find_top_k(compute_scores, len(unit_vectors), k, candidate_rows)

    def find_best_cosmul(self, unit_vectors: Float32Array, k: int) -> TopK:
        """Return the top `k` rows by 3CosMul. `unit_vectors` has shape (question, 3, dim)."""

        def compute_scores(block: slice, rows: RowSelection) -> Float32Array:
            cosines = self.compute_cosines(
                unit_vectors[block].reshape(-1, unit_vectors.shape[2]), rows
            )
            return compute_analogy_scores(cosines, np.arange(len(cosines)).reshape(-1, 3), "mul")

        return self._find_top_k(compute_scores, len(unit_vectors), k, None)

    def iter_all_nearest(self, k: int, candidate_rows: IndexArray | None = None) -> Iterator[TopK]:
        """Yield, in batches, the `k` nearest of each of `candidate_rows`, including itself."""
        candidate_count = self._count_candidates(candidate_rows)
        k = min(k, candidate_count)
        if candidate_count * k > MAX_RESULT_COUNT:
            for block in _split_range(candidate_count, max(1, MAX_RESULT_COUNT // 8 // k)):
                yield self.find_nearest(
                    self.get_unit_vectors(_select_rows(block, candidate_rows)), k, candidate_rows
                )
            return
        # The cosine matrix is symmetric, so only the tiles of its upper triangle are computed.
        top_k, blocks = (
            TopK.create_empty(candidate_count, k),
            _split_range(candidate_count, BLOCK_SIZE),
        )
        heaps, locks = [top_k.slice_queries(block) for block in blocks], [Lock() for _ in blocks]

        def process_block(block_index: int) -> None:
            unit_vectors = self.get_unit_vectors(_select_rows(blocks[block_index], candidate_rows))
            for other_index in range(block_index, len(blocks)):
                cosines = self.compute_cosines(
                    unit_vectors, _select_rows(blocks[other_index], candidate_rows)
                )
                with locks[block_index]:
                    push_top_k(cosines, blocks[other_index].start, *heaps[block_index])
                if other_index != block_index:
                    with locks[other_index]:
                        push_top_k_transposed(
                            cosines, blocks[block_index].start, *heaps[other_index]
                        )

        for completed in _run_in_batches(
            process_block,
            len(blocks),
            candidate_count * candidate_count * self._matrix.shape[1] // 2,
        ):
            yield from (heaps[index].sort_results(candidate_rows) for index in completed)

    def _count_candidates(self, candidate_rows: IndexArray | None) -> int:
        return len(self._matrix if candidate_rows is None else candidate_rows)

    def _find_top_k(
        self,
        compute_scores: Callable[[slice, RowSelection], Float32Array],
        query_count: int,
        k: int,
        candidate_rows: IndexArray | None,
    ) -> TopK:
        candidate_count = self._count_candidates(candidate_rows)
        top_k = TopK.create_empty(query_count, min(k, candidate_count))
        blocks = _split_range(query_count, BLOCK_SIZE // 2)
        tiles = _split_range(
            candidate_count, BLOCK_SIZE * BLOCK_SIZE // max(1, min(query_count, BLOCK_SIZE // 2))
        )

        def process_block(index: int) -> None:
            heaps = top_k.slice_queries(blocks[index])
            for tile in tiles:
                push_top_k(
                    compute_scores(blocks[index], _select_rows(tile, candidate_rows)),
                    tile.start,
                    *heaps,
                )

        for _ in _run_in_batches(
            process_block, len(blocks), query_count * candidate_count * self._matrix.shape[1]
        ):
            pass
        return top_k.sort_results(candidate_rows)


def _split_range(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def _select_rows(block: slice, candidate_rows: IndexArray | None) -> RowSelection:
    return block if candidate_rows is None else candidate_rows[block]


def _run_in_batches(
    run_task: Callable[[int], None], task_count: int, product_count: int
) -> Iterator[Sequence[int]]:
    """Run the tasks, and yield each batch's indices. BLAS is multithreaded between batches."""
    if task_count < 2 or product_count < _MIN_PARALLEL_PRODUCTS:
        for task_index in range(task_count):
            run_task(task_index)
        yield range(task_count)
        return
    from threadpoolctl import ThreadpoolController

    from cw2vec_fast.runtime.resources import count_usable_cpus
    from cw2vec_fast.runtime.threads import ThreadPool

    libraries = ThreadpoolController()
    with ThreadPool(count_usable_cpus()) as pool:
        for block in _split_range(task_count, _BLOCKS_PER_THREAD * pool.thread_count):
            with libraries.limit(limits=1):
                pool.map_tasks(run_task, batch := range(task_count)[block])
            yield batch
