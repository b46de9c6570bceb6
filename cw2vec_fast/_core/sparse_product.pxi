# The product of a CSR matrix and a dense matrix. A synchronization uses it in both directions:
# to propagate word updates to the feature rows, and to recompose the word vectors from them.


cdef inline void add_scaled_rows(
    float *result,
    const char **rows,
    const float *factors,
    const char **prefetch_rows,
    Py_ssize_t width,
    Py_ssize_t item_size,
) noexcept nogil:
    """Add BATCH_SIZE `rows`, multiplied by `factors`, to `result`. `item_size` is a constant."""
    cdef Py_ssize_t index, part, offset, vector = 0, last_vector = count_vectors(width) - 1
    # The last vector is loaded before the one that it overlaps is updated.
    cdef floats total, last_total = load_vector(<char *>result, last_vector, width, sizeof(float))
    cdef Py_ssize_t vectors_per_line = CACHE_LINE_FLOATS * sizeof(float) // (LANES * item_size)
    while (vector + vectors_per_line) * LANES <= width:
        for index in range(BATCH_SIZE):
            prefetch(prefetch_rows[index] + vector * LANES * item_size)
        for part in range(vectors_per_line):
            total, offset = load(result + vector * LANES), vector * LANES * item_size
            for index in range(BATCH_SIZE):
                total += splat(factors[index]) * load_values(rows[index] + offset, item_size, LANES)
            store(result + vector * LANES, total)
            vector += 1
    for index in range(BATCH_SIZE):
        prefetch(prefetch_rows[index] + vector * LANES * item_size)
        prefetch(prefetch_rows[index] + width * item_size - 1)
    for part in range(vector, last_vector + 1):
        total = last_total if part == last_vector else load(result + part * LANES)
        for index in range(BATCH_SIZE):
            total += splat(factors[index]) * load_vector(rows[index], part, width, item_size)
        store_vector(<char *>result, part, width, sizeof(float), total)


def multiply_csr_dense(
    target,
    const float[::1] decay_factors,
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const float[::1] weights,
    const float[::1] scales,
    source,
):
    """Set target[i] = decay_factors[i] target[i] + scales[i] Σ_j weights[j] source[j].

    The caller must validate the row counts and indices.

    Args:
        target: The float16 or float32 matrix to update in place.
        decay_factors: One factor per row of `target`, or None for ones.
        indptr: The CSR row offsets. For row i, j ranges over indices[indptr[i]:indptr[i + 1]].
        indices: The CSR column indices, which are row indices of `source`.
        weights: One factor per row of `source`, or None for ones.
        scales: One factor per row of `target`.
        source: A float16 or float32 matrix. Its rows may be longer than those of `target`.

    Raises:
        ValueError: `target` or `source` has an invalid dtype, width or memory layout.
    """
    cdef Py_ssize_t row, index, row_count = target.shape[0], width = target.shape[1]
    cdef DenseMatrix targets = describe_matrix("target", target, width)
    cdef DenseMatrix sources = describe_matrix("source", source, width)
    cdef int64_t entry, source_row, end, last_entry = indptr[row_count] - 1
    cdef bint has_weights = weights is not None, has_decay = decay_factors is not None
    cdef const char *rows[BATCH_SIZE]
    cdef const char *prefetch_rows[BATCH_SIZE]
    cdef float factors[BATCH_SIZE]
    cdef float weight
    cdef list allocations = []
    cdef float *result = allocate_row_buffer(allocations, width)
    with nogil:
        for row in range(row_count):
            load_row(result, targets, row, width, decay_factors[row] if has_decay else 1)
            entry, end = indptr[row], indptr[row + 1]
            while entry < end:
                for index in range(BATCH_SIZE):
                    source_row = indices[min(entry + index, end - 1)]
                    rows[index] = get_dense_row(sources, source_row)
                    weight = weights[source_row] if has_weights else 1
                    factors[index] = scales[row] * weight * (entry + index < end)
                    source_row = indices[min(entry + index + PREFETCH_DISTANCE, last_entry)]
                    prefetch_rows[index] = get_dense_row(sources, source_row)
                if sources.item_size == 2:
                    add_scaled_rows(result, rows, factors, prefetch_rows, width, 2)
                else:
                    add_scaled_rows(result, rows, factors, prefetch_rows, width, 4)
                entry += BATCH_SIZE
            store_row(targets, row, width, result)
