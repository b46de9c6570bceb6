"""Loops over sparse rows with ascending column indices. Each call processes one partition."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

from .simd cimport prefetch
from .table cimport Slot, Table, hash_to_slot, probe_slot, reserve_slots


cdef extern from * nogil:
    enum:
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"
    bint test_and_set "__atomic_test_and_set"(uint8_t *flag, int memory_order)
    void clear_flag "__atomic_clear"(uint8_t *flag, int memory_order)

cdef extern from "<sched.h>" nogil:
    int sched_yield()


cdef enum:
    PREFETCH_DISTANCE = 16  # Rows between a prefetch and its use.


def find_first_duplicates(
    const int32_t[::1] indices,
    const uint32_t[::1] starts,
    const uint32_t[::1] lengths,
    const uint32_t[::1] signatures,
    const int64_t[::1] row_indices,
    int32_t[::1] first_duplicates,
):
    """Set `first_duplicates[row]` to the first equal row, for each row in `row_indices`."""
    cdef Table table = Table(NULL, 0, 0)
    cdef Py_ssize_t index, row, last = row_indices.shape[0] - 1
    cdef uint64_t key
    cdef Slot *slot
    reserve_slots(&table, row_indices.shape[0])
    with nogil:
        for index in range(row_indices.shape[0]):
            row = row_indices[min(index + PREFETCH_DISTANCE, last)]
            key = <uint64_t>lengths[row] << 32 | signatures[row]
            prefetch(table.slots + hash_to_slot(&table, key))
            row = row_indices[index]
            key = <uint64_t>lengths[row] << 32 | signatures[row]
            slot = probe_slot(&table, key, hash_to_slot(&table, key))
            while slot.key and memcmp(
                &indices[starts[row]], &indices[starts[slot.value]], 4 * <size_t>lengths[row]
            ):
                slot = probe_slot(&table, key, slot - table.slots + 1)
            if not slot.key:
                slot[0] = Slot(key, row)
            first_duplicates[row] = slot.value
    free(table.slots)


def copy_rows(
    const int32_t[::1] indices,
    const uint32_t[::1] starts,
    const int64_t[::1] indptr,
    int32_t[::1] target,
):
    """Copy each row from its offset `starts[row]` in `indices` to `indptr[row]` in `target`."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(starts.shape[0]):
            memcpy(
                &target[indptr[row]],
                &indices[starts[row]],
                4 * (indptr[row + 1] - indptr[row]),
            )


cdef inline const int32_t *find_lower_bound(
    const int32_t *entry, Py_ssize_t count, int32_t min_column
) noexcept nogil:
    cdef Py_ssize_t half
    while count > 1:
        half = count // 2
        entry += half * (entry[half - 1] < min_column)
        count -= half
    return entry + (count > 0 and entry[0] < min_column)


def invert_pattern(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const int32_t[::1] labels,
    int32_t min_column,
    int64_t[::1] write_offsets,
    int32_t[::1] target,
):
    """Append each row's label to the output row of each of its columns.

    `write_offsets[i]` is the next index in `target` for column `min_column + i`; other columns are
    skipped. If `target` is None, the offsets are only incremented, which counts the labels.
    """
    cdef Py_ssize_t row
    cdef int32_t end_column = min_column + write_offsets.shape[0]
    cdef const int32_t *entry
    cdef const int32_t *end
    cdef int64_t *ends = &write_offsets[0] - min_column
    cdef bint has_target = target is not None
    with nogil:
        for row in range(labels.shape[0]):
            entry, end = &indices[indptr[row]], &indices[0] + indptr[row + 1]
            if min_column:
                entry = find_lower_bound(entry, end - entry, min_column)
            while entry < end and entry[0] < end_column:
                if has_target:
                    target[ends[entry[0]]] = labels[row]
                    prefetch(&target[ends[entry[0]]] + 8)
                ends[entry[0]] += 1
                entry += 1


def add_rows_atomically(
    float[:, ::1] target, const int32_t[::1] rows, const float[:, ::1] values, uint8_t[::1] locks
):
    """Add `values` to `target[rows]`. `locks` has a spinlock for each row, initially 0."""
    cdef Py_ssize_t index, column
    cdef float *row
    with nogil:
        for index in range(rows.shape[0]):
            row = &target[rows[index], 0]
            while test_and_set(&locks[rows[index]], ACQUIRE):
                sched_yield()
            for column in range(values.shape[1]):
                row[column] += values[index, column]
            clear_flag(&locks[rows[index]], RELEASE)


def sum_rows(
    const int64_t[::1] indptr, const int32_t[::1] indices, const float[::1] values, float[::1] sums
):
    """Set `sums[row]` to the sum of `values` at the column indices of that row."""
    cdef Py_ssize_t row, entry
    cdef double total
    with nogil:
        for row in range(sums.shape[0]):
            total = 0
            for entry in range(indptr[row], indptr[row + 1]):
                total += values[indices[entry]]
            sums[row] = total
