"""Classify words by script, without the GIL."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

import numpy as np


cdef extern from "Python.h":
    bint Py_UNICODE_ISDECIMAL(Py_UCS4 code_point) nogil


# The order of `SCRIPTS` in subwords/scripts.py. The first that a word contains is its script.
cdef enum:
    WITH_DIGITS
    IDEOGRAPHIC
    ALPHABETIC


def classify_words(const uint32_t[::1] code_points, const int64_t[::1] lengths):
    """Return the script index of each word of `code_points`, whose `lengths` are specified."""
    result = np.empty(lengths.shape[0], np.uint8)
    cdef uint8_t[::1] scripts = result
    cdef Py_ssize_t word, position, start = 0
    with nogil:
        for word in range(lengths.shape[0]):
            scripts[word] = ALPHABETIC
            for position in range(start, start + lengths[word]):
                if Py_UNICODE_ISDECIMAL(code_points[position]):
                    scripts[word] = WITH_DIGITS
                    break
                if 0x2E80 <= code_points[position] < 0x40000:
                    scripts[word] = IDEOGRAPHIC
            start += lengths[word]
    return result
