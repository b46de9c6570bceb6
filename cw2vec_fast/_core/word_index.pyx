"""A hash index from words to rows.

It replaces a dict, which for a million words takes longer to build than the file takes to read.
"""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t

from .simd cimport prefetch

cdef enum:
    # Slot accesses are random, so each slot is prefetched this many words in advance.
    PREFETCH_DISTANCE = 16


cdef class WordIndex:
    """An open-addressing hash table. A slot is 0 if empty, or (upper 32 hash bits, row + 1)."""

    cdef list _words
    cdef uint64_t[::1] _slots
    cdef readonly list duplicate_rows  # The rows whose word also occurs in an earlier row.

    def __init__(self, words):
        self._words, self.duplicate_rows = list(words), []
        self._slots = np.zeros(2 << len(self._words).bit_length(), np.uint64)
        cdef uint64_t[::1] hashes = self._hash_words(self._words)
        cdef uint64_t *slot
        cdef Py_ssize_t row
        for row in range(len(self._words)):
            prefetch(&self._slots[hashes[row + PREFETCH_DISTANCE] & (self._slots.shape[0] - 1)])
            slot = self._find_slot(self._words[row], hashes[row])
            if slot[0]:
                self.duplicate_rows.append(row)
            else:
                slot[0] = (hashes[row] >> 32 << 32) | (row + 1)

    def __contains__(self, word):
        return self._find_slot(word, <uint64_t>hash(word))[0] != 0

    def get_indices(self, words):
        """Return the first row of each of `words`, or -1."""
        cdef list queries = list(words)
        result = np.empty(len(queries), np.intp)
        cdef Py_ssize_t[::1] rows = result
        cdef uint64_t[::1] hashes = self._hash_words(queries)
        cdef uint64_t *slot
        cdef Py_ssize_t index
        for index in range(len(queries)):
            prefetch(&self._slots[hashes[index + PREFETCH_DISTANCE] & (self._slots.shape[0] - 1)])
            slot = self._find_slot(queries[index], hashes[index])
            rows[index] = <Py_ssize_t><uint32_t>slot[0] - 1
        return result

    cdef uint64_t[::1] _hash_words(self, list words):
        cdef uint64_t[::1] hashes = np.zeros(len(words) + PREFETCH_DISTANCE, np.uint64)
        cdef Py_ssize_t index
        for index in range(len(words)):
            hashes[index] = <uint64_t>hash(words[index])
        return hashes

    cdef uint64_t *_find_slot(self, word, uint64_t word_hash) except NULL:
        """Return the slot of `word`, or the empty slot in which to insert it."""
        cdef uint64_t slot, mask = self._slots.shape[0] - 1, slot_index = word_hash & mask
        while True:
            slot = self._slots[slot_index]
            if not slot or (
                slot >> 32 == word_hash >> 32 and self._words[<uint32_t>slot - 1] == word
            ):
                return &self._slots[slot_index]
            slot_index = (slot_index + 1) & mask
