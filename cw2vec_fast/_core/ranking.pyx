"""Top-k selection over tiles of scores.

Each query has a min-heap in one row of `heap_scores` and `heap_indices`. Ties are resolved in favor
of the lower index, so the result does not depend on the order of the tiles.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t

cdef enum:
    # The number of scores that are compared without a branch. Few scores exceed a heap's root.
    BLOCK_SIZE = 32
    BUCKET_COUNT = 4096


cdef inline bint is_worse(
    float score, Py_ssize_t index, float other_score, Py_ssize_t other_index
) noexcept nogil:
    return score < other_score or (score == other_score and index > other_index)


cdef void replace_root(
    float *heap_scores, Py_ssize_t *heap_indices, Py_ssize_t size, float score, Py_ssize_t index
) noexcept nogil:
    cdef Py_ssize_t node = 0, child = 1
    while child < size:
        if child + 1 < size:
            child += is_worse(
                heap_scores[child + 1], heap_indices[child + 1],
                heap_scores[child], heap_indices[child],
            )
        if not is_worse(heap_scores[child], heap_indices[child], score, index):
            break
        heap_scores[node], heap_indices[node] = heap_scores[child], heap_indices[child]
        node, child = child, 2 * child + 1
    heap_scores[node], heap_indices[node] = score, index


def push_top_k(
    const float[:, ::1] scores, Py_ssize_t first_index,
    float[:, ::1] heap_scores, Py_ssize_t[:, ::1] heap_indices
):
    """Push `scores`, of shape (query, candidate). Candidate indices start at `first_index`."""
    cdef Py_ssize_t query, block, start, column
    cdef Py_ssize_t width = scores.shape[1], size = heap_scores.shape[1]
    cdef const float *row
    cdef float threshold
    cdef int hit_count
    with nogil:
        for query in range(scores.shape[0]):
            row = &scores[query, 0]
            for block in range((width + BLOCK_SIZE - 1) // BLOCK_SIZE):
                start = block * BLOCK_SIZE
                if start + BLOCK_SIZE <= width:
                    hit_count, threshold = 0, heap_scores[query, 0]
                    for column in range(BLOCK_SIZE):
                        hit_count += row[start + column] >= threshold
                    if not hit_count:
                        continue
                for column in range(start, min(start + BLOCK_SIZE, width)):
                    if is_worse(
                        heap_scores[query, 0], heap_indices[query, 0],
                        row[column], first_index + column,
                    ):
                        replace_root(
                            &heap_scores[query, 0], &heap_indices[query, 0], size,
                            row[column], first_index + column
                        )


def push_top_k_transposed(
    const float[:, ::1] scores, Py_ssize_t first_index,
    float[:, ::1] heap_scores, Py_ssize_t[:, ::1] heap_indices
):
    """As `push_top_k`, but `scores` is [candidate, query]."""
    cdef Py_ssize_t candidate, block, start, query
    cdef Py_ssize_t width = scores.shape[1], size = heap_scores.shape[1]
    cdef float[::1] roots = heap_scores[:, 0].copy()
    cdef float *thresholds = &roots[0]
    cdef const float *row
    cdef int hit_count
    with nogil:
        for candidate in range(scores.shape[0]):
            row = &scores[candidate, 0]
            for block in range((width + BLOCK_SIZE - 1) // BLOCK_SIZE):
                start = block * BLOCK_SIZE
                if start + BLOCK_SIZE <= width:
                    hit_count = 0
                    for query in range(BLOCK_SIZE):
                        hit_count += row[start + query] >= thresholds[start + query]
                    if not hit_count:
                        continue
                for query in range(start, min(start + BLOCK_SIZE, width)):
                    if row[query] >= thresholds[query] and is_worse(
                        thresholds[query], heap_indices[query, 0],
                        row[query], first_index + candidate
                    ):
                        replace_root(
                            &heap_scores[query, 0], &heap_indices[query, 0], size,
                            row[query], first_index + candidate
                        )
                        thresholds[query] = heap_scores[query, 0]


def sort_heaps(float[:, ::1] heap_scores, Py_ssize_t[:, ::1] heap_indices):
    """Sort each heap in place, in descending order of score."""
    cdef Py_ssize_t query, last, index
    cdef float score
    with nogil:
        for query in range(heap_scores.shape[0]):
            for last in range(heap_scores.shape[1] - 1, 0, -1):
                score, index = heap_scores[query, last], heap_indices[query, last]
                heap_scores[query, last] = heap_scores[query, 0]
                heap_indices[query, last] = heap_indices[query, 0]
                replace_root(&heap_scores[query, 0], &heap_indices[query, 0], last, score, index)


def mask_shared_characters(
    float[:, ::1] scores,
    const int64_t[::1] query_indptr, const uint32_t[::1] query_codes,
    const Py_ssize_t[::1] rows,
    const int64_t[::1] word_indptr, const uint32_t[::1] word_codes,
):
    """Set `scores[query, column]` to -inf if the query and word `rows[column]` share a character.

    The code points of the queries and of the words are in CSR form.
    """
    cdef Py_ssize_t query, column, position, entry, first = query_indptr[0]
    cdef Py_ssize_t entry_count = query_indptr[scores.shape[0]] - first
    # A chained hash table from each code point to the queries that contain it.
    cdef Py_ssize_t[::1] heads = np.full(BUCKET_COUNT, -1, np.intp)
    cdef Py_ssize_t[::1] next_entries = np.empty(entry_count, np.intp)
    cdef Py_ssize_t[::1] entry_queries = np.empty(entry_count, np.intp)
    with nogil:
        for query in range(scores.shape[0]):
            for position in range(query_indptr[query], query_indptr[query + 1]):
                entry = position - first
                entry_queries[entry] = query
                next_entries[entry] = heads[query_codes[position] % BUCKET_COUNT]
                heads[query_codes[position] % BUCKET_COUNT] = entry
        for column in range(scores.shape[1]):
            for position in range(word_indptr[rows[column]], word_indptr[rows[column] + 1]):
                entry = heads[word_codes[position] % BUCKET_COUNT]
                while entry >= 0:
                    if query_codes[first + entry] == word_codes[position]:
                        scores[entry_queries[entry], column] = -INFINITY
                    entry = next_entries[entry]
