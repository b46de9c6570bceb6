# An order-dependent hash of a sequence of 64-bit keys.

from libc.stdint cimport int64_t, uint64_t


cdef inline uint64_t update_hash(uint64_t state, uint64_t key) noexcept nogil:
    state = (state ^ key) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 32


cdef inline int64_t finalize_hash(uint64_t state) noexcept nogil:
    """Return a uniformly distributed, non-negative 63-bit hash."""
    return update_hash(update_hash(state, 1), 2) >> 1
