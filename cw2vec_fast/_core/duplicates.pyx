"""Identify duplicate text and duplicate words, independently of their position in a corpus."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy

import numpy as np

from .hashing cimport finalize_hash, update_hash
from .simd cimport prefetch
from .table cimport Slot, Table, hash_to_slot, probe_slot, reserve_slots


cdef enum:
    BOUNDARY_BITS = 6  # One token pair in 64 ends a segment.
    MAX_SEGMENT_TOKENS = 512
    MULTIPLE_OCCURRENCES = -1
    NO_OCCURRENCE = -2
    PREFETCH_DISTANCE = 32  # Elements between a prefetch and its use.


def select_segments(
    const int32_t[::1] token_ids, const uint64_t[::1] word_keys, int64_t max_hash
):
    """Split lines into content-defined segments, and select those with a hash up to `max_hash`.

    Args:
        token_ids: Indices into `word_keys`, with -1 for a line end.
        word_keys: A hash of each word's bytes.
        max_hash: The largest 63-bit segment hash to select.

    Returns:
        The selected segments' hashes, their lengths, and their concatenated token IDs.
    """
    cdef Py_ssize_t index, offset, start = 0, segment_count = 0, token_count = 0
    cdef Py_ssize_t size = token_ids.shape[0]
    hashes, lengths = np.empty(size, np.int64), np.empty(size, np.int64)
    selected_ids = np.empty(size, np.int32)
    cdef int64_t[::1] hash_view = hashes, length_view = lengths
    cdef int32_t[::1] selected_view = selected_ids
    cdef uint64_t key, previous_key = 0, state = 0
    cdef bint is_boundary
    with nogil:
        for index in range(size):
            prefetch(&word_keys[token_ids[min(index + PREFETCH_DISTANCE, size - 1)]])
            if token_ids[index] < 0:
                start, previous_key = index + 1, 0
                continue
            key = word_keys[token_ids[index]]
            state = update_hash(state, key)
            is_boundary = update_hash(3 * previous_key, key) >> (64 - BOUNDARY_BITS) == 0
            is_boundary |= index + 1 - start == MAX_SEGMENT_TOKENS
            previous_key = key
            if is_boundary or index + 1 == size or token_ids[index + 1] < 0:
                if finalize_hash(state) <= max_hash:
                    hash_view[segment_count] = finalize_hash(state)
                    length_view[segment_count] = index + 1 - start
                    segment_count += 1
                    for offset in range(start, index + 1):
                        selected_view[token_count] = token_ids[offset]
                        token_count += 1
                start, state = index + 1, 0
    return hashes[:segment_count].copy(), lengths[:segment_count].copy(), selected_ids[:token_count]


def renumber_tokens(int32_t[::1] token_ids):
    """Number the words of `token_ids` in place, by first occurrence. Return their old IDs."""
    old_ids = np.empty(token_ids.shape[0], np.int64)
    cdef int64_t[::1] old_view = old_ids
    cdef Table table = Table(NULL, 0, 0)
    cdef Py_ssize_t index, word_count = 0, last = token_ids.shape[0] - 1
    cdef uint64_t key
    cdef Slot *slot
    try:
        with nogil:
            for index in range(token_ids.shape[0]):
                reserve_slots(&table, word_count + 1)
                key = token_ids[min(index + PREFETCH_DISTANCE, last)] + 1
                prefetch(table.slots + hash_to_slot(&table, key))
                key = token_ids[index] + 1
                slot = probe_slot(&table, key, hash_to_slot(&table, key))
                if not slot.key:
                    slot[0], old_view[word_count] = Slot(key, word_count), token_ids[index]
                    word_count += 1
                token_ids[index] = slot.value
    finally:
        free(table.slots)
    return old_ids[:word_count]


def pack_words(const int64_t[::1] indptr, const uint8_t[::1] data, const int64_t[::1] rows):
    """Return the `indptr` and `data` columns of a `WordTable` that has only `rows`."""
    new_indptr = np.zeros(rows.shape[0] + 1, np.int64)
    cdef int64_t[::1] offsets = new_indptr
    cdef Py_ssize_t index
    with nogil:
        for index in range(rows.shape[0]):
            offsets[index + 1] = offsets[index] + indptr[rows[index] + 1] - indptr[rows[index]]
    new_data = np.empty(offsets[rows.shape[0]], np.uint8)
    cdef uint8_t[::1] target = new_data
    with nogil:
        for index in range(rows.shape[0]):
            memcpy(
                &target[offsets[index]],
                &data[indptr[rows[index]]],
                offsets[index + 1] - offsets[index],
            )
    return new_indptr, new_data


def merge_duplicate_words(
    const uint64_t[::1] keys,
    int64_t[::1] counts,
    int64_t[::1] first_positions,
    const int64_t[::1] indptr,
    const uint8_t[::1] data,
    int32_t[::1] first_rows,
    uint64_t partition_count,
    uint64_t partition,
):
    """Run `WordTable.merge_duplicates` for the keys that hash to `partition`."""
    cdef int32_t[::1] rows = np.empty(keys.shape[0] + 1, np.int32)
    cdef Table table = Table(NULL, 0, 0)
    cdef Py_ssize_t index, row, first_row, length, row_count = 0
    cdef Slot *slot
    with nogil:
        for row in range(keys.shape[0]):
            rows[row_count] = row
            row_count += (
                (keys[row] * 0xD6E8FEB86659FD93ULL >> 32) * partition_count >> 32 == partition
            )
        reserve_slots(&table, 3 * row_count // 4)
        for index in range(row_count):
            row = rows[min(index + PREFETCH_DISTANCE, row_count - 1)]
            prefetch(table.slots + hash_to_slot(&table, keys[row]))
            row = rows[index]
            length = indptr[row + 1] - indptr[row]
            slot = probe_slot(&table, keys[row], hash_to_slot(&table, keys[row]))
            while slot.key and (
                indptr[slot.value + 1] - indptr[slot.value] != length
                or memcmp(&data[indptr[slot.value]], &data[indptr[row]], length)
            ):
                slot = probe_slot(&table, keys[row], slot - table.slots + 1)
            if not slot.key:
                slot[0] = Slot(keys[row], row)
            first_rows[row] = first_row = slot.value
            if first_row != row:
                counts[first_row] += counts[row]
                counts[row] = 0
                first_positions[first_row] = min(first_positions[first_row], first_positions[row])
        free(table.slots)


cdef class OccurrenceTable:
    """Records whether each non-zero key has one distinct occurrence hash, or several."""

    cdef Table table
    cdef Py_ssize_t size

    def __cinit__(self):
        reserve_slots(&self.table, 0)

    def __dealloc__(self):
        free(self.table.slots)

    def add_occurrences(self, const int64_t[:] keys, const int64_t[:] occurrence_hashes):
        """Record that each of `keys` occurs with the corresponding `occurrence_hashes` entry."""
        cdef Py_ssize_t index
        cdef int32_t fingerprint
        cdef Slot *slot
        with nogil:
            reserve_slots(&self.table, self.size + keys.shape[0])
            for index in range(keys.shape[0]):
                slot = probe_slot(&self.table, keys[index], hash_to_slot(&self.table, keys[index]))
                fingerprint = occurrence_hashes[index] & 0x7FFFFFFF
                if not slot.key:
                    slot[0] = Slot(keys[index], fingerprint)
                    self.size += 1
                elif slot.value != fingerprint:
                    slot.value = MULTIPLE_OCCURRENCES

    def has_one_occurrence(self, const int64_t[:] keys):
        """Return a mask of the `keys` that have at most one distinct occurrence hash."""
        mask = np.empty(keys.shape[0], np.bool_)
        cdef uint8_t[::1] mask_view = mask
        cdef Py_ssize_t index
        cdef Slot *slot
        for index in range(keys.shape[0]):
            slot = probe_slot(&self.table, keys[index], hash_to_slot(&self.table, keys[index]))
            mask_view[index] = slot.value != MULTIPLE_OCCURRENCES
        return mask

    def select_occurrences(self, const int64_t[:] keys):
        """Return the arguments of `add_occurrences` that copy the records of `keys`."""
        cdef int64_t[::1] values = np.empty(keys.shape[0], np.int64)
        cdef Py_ssize_t index
        cdef Slot *slot
        for index in range(keys.shape[0]):
            slot = probe_slot(&self.table, keys[index], hash_to_slot(&self.table, keys[index]))
            values[index] = slot.value if slot.key else NO_OCCURRENCE
        hashes = np.asarray(values)
        is_present = hashes != NO_OCCURRENCE
        # Two different hashes represent several occurrences.
        repeated_keys = np.asarray(keys)[hashes == MULTIPLE_OCCURRENCES]
        return (
            np.append(np.asarray(keys)[is_present], repeated_keys),
            np.append(hashes[is_present], np.zeros_like(repeated_keys)),
        )

    def __len__(self):
        return self.size
