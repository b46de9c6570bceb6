# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Parse and format the rows of word2vec files. The Python caller validates and allocates."""

import re

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport fabs, llrint, signbit
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memchr, memcpy

import numpy as np


cdef enum:
    # The largest float32 has a sign, 39 digits, a point and six decimals; then a separator.
    MAX_NUMBER_BYTES = 48
    # More digits overflow 64 bits.
    MAX_DIGITS = 19
    # The maximum length of a binary row's word after its first space.
    MAX_WORD_SUFFIX_BYTES = 512
    # With at least this many floats, misaligned bytes are very unlikely to form a plausible vector.
    MIN_CONCLUSIVE_FLOATS = 16

cdef double POWERS_OF_TEN[MAX_DIGITS + 1]
POWERS_OF_TEN[:] = [float(f"1e{power}") for power in range(MAX_DIGITS + 1)]
cdef double SIGNS[2]
SIGNS[:] = [1, -1]
cdef bytes _digit_triples = "".join([f"{number:03} " for number in range(1000)]).encode()
cdef const char* DIGIT_TRIPLES = _digit_triples
# A "word" that ends in a number of the row's own format indicates a row with too many values.
_EXTRA_DECIMAL = re.compile(rb"\S[ \t]+[-+]?\d+\.\d{6,}(?:[eE][-+]?\d+)?(?!\S)")
_EXTRA_INTEGER = re.compile(rb"\S[ \t]+[-+]?\d+[ \t]*\Z")
_CONTROL = re.compile(rb"[\x00-\x08]")


cdef char* write_large_number(char* out, float value) except NULL with gil:
    cdef bytes text = format(value, "f").encode()
    memcpy(out, PyBytes_AS_STRING(text), len(text))
    return out + len(text)


cdef inline char* write_number(char* out, float value) except NULL nogil:
    """Write `value` as printf's `%f` does. One more byte after it may be overwritten."""
    cdef double magnitude = fabs(value)
    if not magnitude < 999:
        return write_large_number(out, value)
    # The product is exact in a double, so this rounds as printf does.
    cdef unsigned int millionths = <unsigned int>llrint(magnitude * 1e6)
    cdef unsigned int integer_part = millionths // 1000000U, decimals = millionths % 1000000U
    cdef int digit_count = 1 + (integer_part > 9) + (integer_part > 99)
    # Signs are random, so a branch on them would be mispredicted half of the time.
    out[0] = c"-"
    out += signbit(value) != 0
    memcpy(out, DIGIT_TRIPLES + 4 * integer_part + 3 - digit_count, 4)
    out += digit_count
    out[0] = c"."
    memcpy(out + 1, DIGIT_TRIPLES + 4 * (decimals // 1000U), 4)
    memcpy(out + 4, DIGIT_TRIPLES + 4 * (decimals % 1000U), 4)
    return out + 7


def format_rows(list labels, const float[:, ::1] matrix, bint binary, bint tabs):
    """Return each of `labels`, followed by its row of `matrix` and a newline.

    `binary` selects float32 bytes. `tabs` separates the numbers by tabs, with no trailing one.
    """
    cdef Py_ssize_t row, column, dimension = matrix.shape[1]
    cdef Py_ssize_t max_row_bytes = dimension * (4 if binary else MAX_NUMBER_BYTES) + 1
    if len(labels) != matrix.shape[0]:
        raise ValueError(f"expected {matrix.shape[0]} labels, got {len(labels)}")
    cdef bytes label_text = b"".join(labels)
    cdef const char* label = label_text
    cdef bytes buffer = PyBytes_FromStringAndSize(
        NULL, matrix.shape[0] * max_row_bytes + len(label_text)
    )
    cdef char* start = PyBytes_AS_STRING(buffer)
    cdef char* out = start
    cdef char separator = c"\t" if tabs else c" "
    cdef Py_ssize_t[::1] label_lengths = np.fromiter(map(len, labels), np.intp)
    with nogil:
        for row in range(matrix.shape[0]):
            memcpy(out, label, label_lengths[row])
            out += label_lengths[row]
            label += label_lengths[row]
            if binary:
                memcpy(out, &matrix[row, 0], 4 * dimension)
                out += 4 * dimension
            else:
                for column in range(dimension):
                    out = write_number(out, matrix[row, column])
                    out[0] = separator
                    out += 1
                out -= tabs
            out[0] = c"\n"
            out += 1
    return memoryview(buffer)[:out - start]


cdef inline bint is_blank(char byte) noexcept:
    return byte == c" " or byte == c"\t"


cdef inline bint is_line_end(char byte) noexcept:
    return byte == c"\n" or byte == c"\r"


cdef inline const char* skip_blanks(const char* cursor) noexcept:
    while is_blank(cursor[0]):
        cursor += 1
    return cursor


cdef inline const char* skip_field(const char* cursor) noexcept:
    while not is_blank(cursor[0]) and not is_line_end(cursor[0]):
        cursor += 1
    return cursor


cdef inline const char* parse_digits(const char* cursor, uint64_t* number) noexcept:
    while <unsigned char>(cursor[0] - c"0") < 10:
        number[0] = number[0] * 10 + <unsigned char>(cursor[0] - c"0")
        cursor += 1
    return cursor


cdef inline const char* parse_number(const char* start, float* value) except NULL:
    """Parse plain decimals here, and leave exponents and long numbers to Python."""
    cdef bint negative = start[0] == c"-"
    cdef uint64_t mantissa = 0
    cdef const char* point = parse_digits(start + negative, &mantissa)
    cdef const char* fraction = point + (point[0] == c".")
    cdef const char* end = parse_digits(fraction, &mantissa)
    cdef Py_ssize_t digit_count = (point - start - negative) + (end - fraction)
    if 0 < digit_count <= MAX_DIGITS and (is_blank(end[0]) or is_line_end(end[0])):
        value[0] = <float>(SIGNS[negative] * (<double>mantissa / POWERS_OF_TEN[end - fraction]))
        return end
    end = skip_field(end)
    try:
        value[0] = float(start[:end - start])
    except ValueError:
        excerpt = start[:min(end - start, 30)].decode("utf-8", "replace")
        raise ValueError(f"{excerpt!r} is not a number") from None
    return end


cdef inline const char* parse_row(
    const char* cursor, float* row, Py_ssize_t dimension
) except? NULL:
    """Return the end of the line, or NULL unless it has exactly `dimension` fields left."""
    cdef Py_ssize_t column
    for column in range(dimension):
        if is_line_end(cursor[0]):
            return NULL
        cursor = skip_blanks(parse_number(cursor, row + column))
    return cursor if is_line_end(cursor[0]) else NULL


cdef const char* find_last_fields(const char* line, const char* cursor, Py_ssize_t count) noexcept:
    """Return the start of the `count` fields before `cursor`, or NULL if no blank precedes it."""
    for _ in range(count):
        while cursor > line and is_blank((cursor - 1)[0]):
            cursor -= 1
        while cursor > line and not is_blank((cursor - 1)[0]):
            cursor -= 1
    return cursor if cursor > line else NULL


cdef int raise_length_error(list words, bytes line, Py_ssize_t dimension) except -1:
    fields = line.split() or [b""]
    words.append(fields[0])
    raise ValueError(f"expected {dimension} numbers after the word, found {len(fields) - 1}")


def parse_text(bytes data, float[:, ::1] matrix, list words, bint has_header):
    """Parse the complete lines of `data`. Each has a word, and then the fields of its vector.

    Args:
        data: The bytes to parse.
        matrix: Receives the vectors, starting at row `len(words)`.
        words: The list to which the words are appended.
        has_header: Whether a header declares the row count. Only then can a word that contains a
            newline be distinguished from a damaged row.

    Returns:
        The number of bytes consumed.

    Raises:
        ValueError: A row is invalid. Its word is the last element of `words`.
    """
    cdef const char* start = data
    cdef const char* consumed = start
    cdef const char* line = start
    cdef const char* first
    cdef const char* numbers
    cdef const char* stop
    # Every scan stops at a line end, so none passes the last one. A final CR is excluded, because
    # its LF may be in the next chunk.
    cdef const char* end = start + <Py_ssize_t>max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
    cdef Py_ssize_t row = len(words), dimension = matrix.shape[1]
    cdef bint is_multiline_word = False  # The word started on an earlier line.
    while line < end and row < matrix.shape[0]:
        first = skip_blanks(line)
        numbers = skip_blanks(skip_field(first))
        if is_line_end(numbers[0]) and (dimension > 1 or first == line or first == numbers):
            is_multiline_word |= first != numbers
            line = numbers + 1
            continue
        try:
            stop = parse_row(numbers, &matrix[row, 0], dimension)
        except ValueError:
            stop = NULL
        if stop == NULL:
            stop = numbers
            while not is_line_end(stop[0]):
                stop += 1
            numbers = find_last_fields(line, stop, dimension)
            if numbers == NULL:
                raise_length_error(words, line[:stop - line], dimension)
            word = line[:numbers - 1 - line]
            if _EXTRA_DECIMAL.search(word) or (
                _EXTRA_INTEGER.search(word) and b"." not in numbers[:stop - numbers]
            ):
                raise_length_error(words, line[:stop - line], dimension)
            try:
                parse_row(numbers, &matrix[row, 0], dimension)
            except ValueError:
                words.append(word)
                raise
        if is_multiline_word and first != numbers and not has_header:
            raise_length_error(words, consumed[:line - consumed], dimension)
        if is_multiline_word or first == numbers:
            line = consumed
        words.append(line[:numbers - 1 - line])
        consumed = line = stop + 1 + (stop[0] == c"\r" and stop[1] == c"\n")
        is_multiline_word = False
        row += 1
    return consumed - start


cdef Py_ssize_t count_implausible_values(const char* floats, Py_ssize_t dimension) noexcept:
    """Count the nonzero values outside 2**-40 to 2**16, which training does not produce."""
    cdef uint32_t bits, count = 0
    cdef Py_ssize_t column
    for column in range(dimension):
        memcpy(&bits, floats + 4 * column, 4)
        bits <<= 1
        count += (bits != 0) & (<uint32_t>((bits >> 24) - 87) >= 56)
    return count


cdef inline const char* find_next_space(const char* cursor, const char* end) noexcept:
    """Return the next space, or NULL if a control byte precedes it."""
    while cursor < end and <unsigned char>cursor[0] > 8:
        if cursor[0] == c" ":
            return cursor
        cursor += 1
    return NULL


cdef Py_ssize_t count_anomalies(
    const char* space, const char* end, Py_ssize_t dimension, is_word
) except -1:
    """Count the implausible values after `space`, plus 1 if no valid word follows them."""
    cdef const char* after = space + 1 + 4 * dimension
    next_word, separator, _ = after[:min(end - after, MAX_WORD_SUFFIX_BYTES)].partition(b" ")
    is_terminated = (
        separator or next_word in (b"", b"\n") or len(next_word) == MAX_WORD_SUFFIX_BYTES
    )
    is_valid_word = is_terminated and is_word(next_word) and not _CONTROL.search(next_word)
    return count_implausible_values(space + 1, dimension) + (not is_valid_word)


cdef const char* find_word_end(
    const char* word, const char* first, const char* end, float[:, ::1] matrix, Py_ssize_t row,
    is_word,
) except NULL:
    """Return the space that ends `word`: `first`, unless a later one has fewer anomalies.

    Floats that are read at the wrong offset have extreme exponents.
    """
    cdef Py_ssize_t dimension = matrix.shape[1]
    cdef const char* search_end = first + min(MAX_WORD_SUFFIX_BYTES, end - first - 4 * dimension)
    cdef const char* space = find_next_space(first + 1, search_end)
    cdef const char* best = first
    if space == NULL or (
        dimension >= MIN_CONCLUSIVE_FLOATS and not count_implausible_values(first + 1, dimension)
    ):
        return first
    # Extreme exponents are not evidence if the previous rows have them too.
    cdef Py_ssize_t previous_count = min(row, MIN_CONCLUSIVE_FLOATS) * dimension
    cdef const char* previous_values = <const char*>(&matrix[row, 0] - previous_count)
    if row and 4 * count_implausible_values(previous_values, previous_count) > previous_count:
        return first
    cdef Py_ssize_t anomaly_count
    cdef Py_ssize_t min_anomaly_count = count_anomalies(first, end, dimension, is_word)
    min_anomaly_count = min(min_anomaly_count, 1 + dimension // MIN_CONCLUSIVE_FLOATS)
    while min_anomaly_count and space != NULL and is_word(word[:space + 1 - word]):
        anomaly_count = count_anomalies(space, end, dimension, is_word)
        if anomaly_count < min_anomaly_count:
            best, min_anomaly_count = space, anomaly_count
        space = find_next_space(space + 1, search_end)
    return best


def parse_binary(
    bytes data, float[:, ::1] matrix, list words, bint has_newlines, bint is_last, is_word
):
    """Like `parse_text`, for rows of float32 bytes, separated by newlines if `has_newlines`.

    Unless `is_last`, enough of `data` remains unconsumed to find the end of the next word.
    `is_word` returns whether bytes are valid text.
    """
    cdef const char* start = data
    cdef const char* cursor = start
    cdef const char* end = start + len(data)
    cdef const char* word
    cdef const char* space
    cdef Py_ssize_t row, row_bytes = 4 * matrix.shape[1]
    cdef Py_ssize_t lookahead_bytes = 0 if is_last else 2 * MAX_WORD_SUFFIX_BYTES
    for row in range(len(words), matrix.shape[0]):
        word = cursor
        while has_newlines and word < end and word[0] == c"\n":
            word += 1
        space = <const char*>memchr(word, c" ", end - word)
        if space == NULL or end - space <= row_bytes + lookahead_bytes:
            break
        space = find_word_end(word, space, end, matrix, row, is_word)
        words.append(word[:space - word])
        memcpy(&matrix[row, 0], space + 1, row_bytes)
        cursor = space + 1 + row_bytes
    return cursor - start
