# Thread-local replicas of hot rows. Contention for a cache line that several cores write costs more
# than the arithmetic on it, so each thread trains a replica of the first, most frequent rows.


cdef struct ReplicatedMatrix:
    float *shared
    float *replica
    float *snapshot  # The values of `replica` after the last merge.
    const float *damping  # Per replicated row, the fraction of the update that is merged.
    Py_ssize_t replica_count, width


cdef inline float *get_row(const ReplicatedMatrix *matrix, Py_ssize_t row) noexcept nogil:
    return (matrix.replica if row < matrix.replica_count else matrix.shared) + row * matrix.width


cdef void merge_replica(const ReplicatedMatrix *matrix, bint has_updates) noexcept nogil:
    """Add the replica's updates to the shared rows if `has_updates`, then refresh the replica."""
    cdef Py_ssize_t row, offset = 0
    cdef floats value, damping
    for row in range(matrix.replica_count):
        damping = splat(matrix.damping[row])
        while offset < (row + 1) * matrix.width:
            value = load(matrix.shared + offset)
            if has_updates:
                prefetch_for_write(matrix.shared + offset + 16 * CACHE_LINE_FLOATS)
                value += damping * (load(matrix.replica + offset) - load(matrix.snapshot + offset))
                store(matrix.shared + offset, value)
            store(matrix.replica + offset, value)
            store(matrix.snapshot + offset, value)
            offset += LANES
