# The similarity of two Han characters, for typo correction and for the term scanner.

from libc.stdint cimport int32_t, uint64_t

# The columns of a character's features.
cdef enum:
    READING_COUNT = 3
    RADICAL = 3
    NUMERAL = 7

# The bit fields of a reading.
cdef enum:
    INITIAL = 0x1F
    FUZZY_INITIAL = 0x1F << 5
    INITIAL_GROUP = 0x1F << 10
    FINAL = 0x3F << 15
    FUZZY_FINAL = 0x3F << 21


cdef inline int count_bits(uint64_t bits) noexcept:
    """The portable target has no instruction for this, and its library call is slower."""
    bits -= bits >> 1 & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef inline int compute_overlap(const uint64_t* a, const uint64_t* b) noexcept:
    """Return Dice's coefficient, in whole percent."""
    cdef int word, shared = 0, total = a[4] + b[4]
    for word in range(4):
        shared += count_bits(a[word] & b[word])
    return 200 * shared // max(total, 1)


cdef inline int compare_characters(
    const int32_t* a, const int32_t* b, int32_t code_a, int32_t code_b
) noexcept:
    cdef int i, j, mask = 0
    cdef int32_t difference
    for i in range(READING_COUNT):
        for j in range(READING_COUNT):
            if not a[i] or not b[j]:
                break
            difference = a[i] ^ b[j]
            mask |= (
                (difference == 0)
                | (difference & (FUZZY_INITIAL | FUZZY_FINAL) == 0) << 1
                | (difference & (INITIAL_GROUP | FUZZY_FINAL) == 0) << 2
                | (difference & INITIAL == 0) << 3
                | (difference & FUZZY_FINAL == 0) << 4
                | ((difference & (INITIAL | FINAL) == 0) & (i + j == 0)) << 5
            )
    for i in range(RADICAL, NUMERAL):
        mask |= ((a[i] == code_b) | (b[i] == code_a)) << 9
        if a[i]:
            for j in range(RADICAL, NUMERAL):
                mask |= (a[i] == b[j]) << (6 if i + j == 2 * RADICAL else 8)
    mask |= ((a[RADICAL + 1] != 0) & (a[RADICAL + 1] == b[RADICAL + 1])) << 7
    return mask | (a[NUMERAL] & b[NUMERAL] & 1) << 10
