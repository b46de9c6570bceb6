"""Combine the CRC-32 values of consecutive byte strings. Python's zlib has this only from 3.15."""

from libc.stdint cimport uint32_t, uint64_t

# A polynomial over GF(2) has the coefficient of x^0 in its highest bit.
cdef uint32_t CRC_POLYNOMIAL = 0xEDB88320U
cdef uint32_t X_TO_THE_8 = 1U << 23


cdef uint32_t multiply_polynomials(uint32_t left, uint32_t right) noexcept:
    """Return the product of `left` and `right`, modulo the CRC polynomial."""
    cdef uint32_t product = 0
    while left:
        product ^= right * (left >> 31)
        right = right >> 1 ^ CRC_POLYNOMIAL * (right & 1)
        left <<= 1
    return product


def combine_crc32(uint32_t first_crc, uint32_t second_crc, uint64_t second_length):
    """Return the CRC-32 of two concatenated strings, the second of `second_length` bytes."""
    cdef uint32_t power = X_TO_THE_8
    while second_length:
        if second_length & 1:
            first_crc = multiply_polynomials(first_crc, power)
        power = multiply_polynomials(power, power)
        second_length >>= 1
    return first_crc ^ second_crc
