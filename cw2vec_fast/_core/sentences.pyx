"""The loops of sentence embedding. Sentences are rows of token IDs in CSR form."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t


def compact_token_ids(int32_t[::1] token_ids not None, Py_ssize_t id_count):
    """Replace `token_ids`, all below `id_count`, by indices into the returned distinct IDs."""
    cdef Py_ssize_t max_distinct_count = min(token_ids.shape[0], id_count)
    cdef int bit_count = int(2 * max_distinct_count + 1).bit_length()
    # An open-addressing table, so that a short input costs little in a large vocabulary.
    cdef int32_t[::1] slots = np.full(1 << bit_count, -1, np.int32)
    cdef int32_t[::1] distinct_ids = np.empty(max_distinct_count, np.int32)
    cdef Py_ssize_t position, slot, distinct_count = 0
    with nogil:
        for position in range(token_ids.shape[0]):
            slot = (<uint32_t>token_ids[position] * 0x9E3779B97F4A7C15ULL) >> (64 - bit_count)
            while slots[slot] >= 0 and distinct_ids[slots[slot]] != token_ids[position]:
                slot = (slot + 1) & (slots.shape[0] - 1)
            if slots[slot] < 0:
                slots[slot], distinct_ids[distinct_count] = distinct_count, token_ids[position]
                distinct_count += 1
            token_ids[position] = slots[slot]
    return np.asarray(distinct_ids)[:distinct_count]


def average_rows(
    const int64_t[::1] indptr not None,
    const int32_t[::1] indices not None,
    const float[:, ::1] vectors not None,
    const float[::1] weights not None,
):
    """Return each sentence's weighted mean of `vectors`, and a mask of the nonzero total weights.

    The caller must validate `indptr` and `indices`.
    """
    cdef Py_ssize_t sentence, position, column, dim = vectors.shape[1]
    cdef float[:, ::1] means = np.empty((indptr.shape[0] - 1, dim), np.float32)
    cdef double[::1] totals = np.zeros(indptr.shape[0] - 1)
    # Sums in float32 would lose the late tokens of a long document.
    cdef double[::1] sum_buffer = np.zeros(dim + 1)
    cdef double *sums = &sum_buffer[0]
    cdef const float *vector
    cdef double weight, scale
    with nogil:
        for sentence in range(means.shape[0]):
            for position in range(indptr[sentence], indptr[sentence + 1]):
                weight, vector = weights[indices[position]], &vectors[indices[position], 0]
                if weight:
                    totals[sentence] += weight
                    for column in range(dim):
                        sums[column] += weight * vector[column]
            scale = 1 / totals[sentence] if totals[sentence] else 0
            for column in range(dim):
                means[sentence, column] = <float>(scale * sums[column])
                sums[column] = 0
    return np.asarray(means), np.asarray(totals) > 0
