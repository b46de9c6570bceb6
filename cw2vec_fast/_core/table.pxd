# An open-addressing table from non-zero 64-bit keys to 32-bit values.

from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport calloc, free


cdef packed struct Slot:
    uint64_t key
    int32_t value


cdef struct Table:
    Slot *slots
    Py_ssize_t size  # A power of two.
    int shift


cdef inline Py_ssize_t hash_to_slot(const Table *table, uint64_t key) noexcept nogil:
    return ((key ^ (key >> 29)) * 0x9E3779B97F4A7C15ULL) >> table.shift


cdef inline Slot *probe_slot(const Table *table, uint64_t key, Py_ssize_t index) noexcept nogil:
    """Return the first slot at or after `index` that contains `key` or is empty."""
    index &= table.size - 1
    while table.slots[index].key != key and table.slots[index].key != 0:
        index = (index + 1) & (table.size - 1)
    return table.slots + index


cdef inline int reserve_slots(Table *table, Py_ssize_t count) except -1 nogil:
    """Grow `table` to a capacity of at least `count` keys. Duplicate keys are preserved."""
    cdef Table larger
    cdef Py_ssize_t index, start
    if 2 * count < table.size:
        return 0
    larger.shift = 56
    while 2 * count >= (<Py_ssize_t>1 << (64 - larger.shift)):
        larger.shift -= 1
    larger.size = <Py_ssize_t>1 << (64 - larger.shift)
    larger.slots = <Slot *>calloc(larger.size, sizeof(Slot))
    if larger.slots == NULL:
        with gil:
            raise MemoryError
    for index in range(table.size):
        if table.slots[index].key:
            start = hash_to_slot(&larger, table.slots[index].key)
            probe_slot(&larger, 0, start)[0] = table.slots[index]
    free(table.slots)
    table[0] = larger
    return 0
