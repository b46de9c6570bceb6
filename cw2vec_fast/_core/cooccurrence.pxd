from libc.stdint cimport uint16_t


# The indices of a word and a context within their blocks, and their log co-occurrence count.
cdef packed struct Pair:
    uint16_t word
    uint16_t context
    float value
