"""Count pairs of adjacent words, and write text with phrases joined. A line end has the ID -1."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from .simd cimport prefetch
from .table cimport Slot, Table, hash_to_slot, probe_slot, reserve_slots


cdef enum:
    PREFETCH_DISTANCE = 32  # Keys between the prefetch of a slot and its use.
    COPY_BYTES = 16  # Bytes of a word that are copied at a time.
    # When a slot's 32-bit count reaches 2 * OVERFLOW_COUNT, it is reset to OVERFLOW_COUNT, and the
    # difference is added to `KeyCounter.overflow`.
    OVERFLOW_COUNT = 1 << 30

cdef uint64_t HASH_BASE = 0xBF58476D1CE4E5B9ULL

PADDING = COPY_BYTES


cdef class KeyCounter:
    """A 64-bit count for each non-zero key. Concurrent reads are safe, but writes are not."""

    cdef Table table
    cdef Py_ssize_t size
    cdef dict overflow

    def __cinit__(self, Py_ssize_t capacity=0):
        self.overflow = {}
        reserve_slots(&self.table, capacity)

    def __dealloc__(self):
        free(self.table.slots)

    cdef inline Slot *find_slot(
        self, const uint64_t[::1] keys, Py_ssize_t index
    ) noexcept nogil:
        if index + PREFETCH_DISTANCE < keys.shape[0]:
            prefetch(self.table.slots + hash_to_slot(&self.table, keys[index + PREFETCH_DISTANCE]))
        return probe_slot(&self.table, keys[index], hash_to_slot(&self.table, keys[index]))

    def add_keys(self, const uint64_t[::1] keys, const int64_t[::1] counts=None):
        """Increment the count of each of `keys` by its element of `counts`, or by 1."""
        cdef Py_ssize_t index
        cdef Slot *slot
        cdef int64_t total
        with nogil:
            reserve_slots(&self.table, self.size + keys.shape[0])
            for index in range(keys.shape[0]):
                if keys[index]:
                    slot = self.find_slot(keys, index)
                    self.size += slot.key == 0
                    slot.key = keys[index]
                    total = slot.value + <int64_t>(1 if counts is None else counts[index])
                    if total >= 2 * <int64_t>OVERFLOW_COUNT:
                        with gil:
                            excess = self.overflow.get(slot.key, 0) + total - OVERFLOW_COUNT
                            self.overflow[slot.key] = excess
                        total = OVERFLOW_COUNT
                    slot.value = total

    def get_counts(self, const uint64_t[::1] keys):
        """Return the count of each of `keys`."""
        result = np.empty(keys.shape[0], np.int64)
        cdef int64_t[::1] counts = result
        cdef Py_ssize_t index
        with nogil:
            for index in range(keys.shape[0]):
                counts[index] = self.find_slot(keys, index).value
        for key, excess in self.overflow.items():
            result[np.asarray(keys) == key] += excess
        return result

    def select_frequent(self, int64_t min_count):
        """Return the keys with a count of at least `min_count` (positive), and their counts."""
        cdef Py_ssize_t length = self.table.size * sizeof(Slot)
        cdef uint8_t[::1] memory = <uint8_t[:length]><void *>self.table.slots
        slots = np.frombuffer(memory, [("key", np.uint64), ("count", np.int32)])
        keys = slots["key"][slots["count"] >= min(min_count, OVERFLOW_COUNT)]
        counts = self.get_counts(keys)
        return keys[counts >= min_count], counts[counts >= min_count]


def compute_string_keys(const uint8_t[::1] text, const int64_t[::1] word_offsets):
    """Return each word's key, factor and term, as the `columns` of `compute_pair_keys`.

    The words start at `word_offsets` in `text`. The key of a pair is then the polynomial hash of
    the bytes of its two words joined by `_`.
    """
    result = np.empty((word_offsets.shape[0] - 1, 3), np.uint64)
    cdef uint64_t[:, ::1] columns = result
    cdef uint64_t key, power
    cdef Py_ssize_t word, index
    for word in range(columns.shape[0]):
        key, power = 0, 1
        for index in range(word_offsets[word], word_offsets[word + 1] - 1):
            key, power = key * HASH_BASE + text[index], power * HASH_BASE
        columns[word, 0], columns[word, 1] = key, power * HASH_BASE
        columns[word, 2] = <uint64_t>c"_" * power + key
    return result


def compute_pair_keys(const int32_t[::1] token_ids, const uint64_t[:, ::1] columns):
    """Return the key of each adjacent pair in `token_ids`, or 0 if it contains a line end.

    `columns` contains each word's key, factor and term. The key of a pair is `key[first] *
    factor[second] + term[second]`.
    """
    result = np.zeros(max(0, token_ids.shape[0] - 1), np.uint64)
    cdef uint64_t[::1] keys = result
    cdef Py_ssize_t index
    cdef int32_t first, second
    with nogil:
        for index in range(keys.shape[0]):
            first, second = token_ids[index], token_ids[index + 1]
            if first | second >= 0:
                keys[index] = columns[first, 0] * columns[second, 1] + columns[second, 2]
    return result


def write_joined(
    const int32_t[::1] token_ids,
    uint8_t[::1] is_joined,
    const uint8_t[::1] text,
    const int64_t[::1] word_offsets,
    const uint8_t[:, ::1] is_unspaced,
    bint indents_lines,
):
    """Return the UTF-8 of each token except the first, preceded by its separator.

    Args:
        token_ids: The tokens.
        is_joined: On input, whether each token may be joined to the previous one. On output,
            whether it was joined.
        text: The bytes of all words, with one byte after each and `PADDING` bytes at the end.
        word_offsets: The offset of each word in `text`.
        is_unspaced: Whether each word starts (column 0) and ends (column 1) in a script that is
            written without spaces.
        indents_lines: Whether each line starts with a space.
    """
    cdef Py_ssize_t index, start, length, copied_bytes, size = 0
    cdef int32_t previous_word, word
    with nogil:
        for index in range(1, token_ids.shape[0]):
            word = token_ids[index]
            size += 1 if word < 0 else word_offsets[word + 1] - word_offsets[word]
    result = np.empty(size + COPY_BYTES, np.uint8)
    cdef uint8_t[::1] output = result
    size = 0
    with nogil:
        for index in range(1, token_ids.shape[0]):
            previous_word, word = token_ids[index - 1], token_ids[index]
            is_joined[index] &= not is_joined[index - 1]
            if word < 0:
                output[size] = c"\n"
                size += 1
                continue
            if is_joined[index]:
                output[size] = c"_"
                size += not (is_unspaced[previous_word, 1] and is_unspaced[word, 0])
            else:
                output[size] = c" "
                size += indents_lines or previous_word >= 0
            start = word_offsets[word]
            length, copied_bytes = word_offsets[word + 1] - start - 1, 0
            while copied_bytes < length:
                memcpy(&output[size + copied_bytes], &text[start + copied_bytes], COPY_BYTES)
                copied_bytes += COPY_BYTES
            size += length
    return result[:size]
