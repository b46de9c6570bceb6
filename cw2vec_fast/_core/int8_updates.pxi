# The int8 records in which MPI ranks exchange updates of matrix rows. A record is a float32 scale,
# followed by one int8 code per column. The callers must validate all shapes.
# Include int8_dot.pxi first, which cimports `int8_t`, `int32_t` and `memset`.

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np


cdef enum:
    SCALE_SIZE = 4

SCALE_BYTES = SCALE_SIZE


cdef inline float get_scale(const uint8_t *record) noexcept nogil:
    cdef float scale
    memcpy(&scale, record, SCALE_SIZE)
    return scale


cdef inline float encode_record(
    uint8_t *record, const float *values, Py_ssize_t width, float min_magnitude
) noexcept nogil:
    """Quantize `values` into `record`, and return the scale. NaN and infinity propagate to it.

    The record is zero if all values are smaller than `min_magnitude`.
    """
    cdef int32_t bits, max_bits = 0
    cdef float magnitude, scale = 0, factor = 0, rounded
    cdef Py_ssize_t column
    # Nonnegative floats compare as their bit patterns do, and an integer maximum vectorizes.
    for column in range(width):
        memcpy(&bits, values + column, 4)
        bits &= <int32_t>0x7FFFFFFF
        max_bits = max(max_bits, bits)
    memcpy(&magnitude, &max_bits, 4)
    if not magnitude < max(min_magnitude, <float>1e-30):  # The factor must be finite.
        scale, factor = magnitude * <float>(1.0 / 127), 127 / magnitude
    memcpy(record, &scale, SCALE_SIZE)
    for column in range(width):
        # Adding 1.5 * 2^23 rounds to an integer, which is then in the low bits of the mantissa.
        rounded = values[column] * factor + <float>12582912
        memcpy(&bits, &rounded, 4)
        record[SCALE_SIZE + column] = <uint8_t>bits
    return scale


cdef inline float compute_squared_norm(const uint8_t *record, Py_ssize_t width) noexcept nogil:
    cdef const int8_t *codes = <const int8_t *>record + SCALE_SIZE
    cdef float total = 0, scale = get_scale(record)
    cdef int32_t partial_sum
    cdef Py_ssize_t column, start = 0
    while start < width:
        partial_sum = 0
        for column in range(start, min(width, start + 65536)):  # More columns could overflow.
            partial_sum += codes[column] * codes[column]
        total += partial_sum
        start += 65536
    return total * scale * scale


cdef inline void add_record(
    float *values, const uint8_t *record, float sign, Py_ssize_t width
) noexcept nogil:
    cdef const int8_t *codes = <const int8_t *>record + SCALE_SIZE
    cdef float scale = sign * get_scale(record)
    cdef Py_ssize_t column
    for column in range(width):
        values[column] += scale * codes[column]


def encode_updates(
    const float[:, :] matrix,
    const float[:, :] snapshot,
    uint8_t[:, ::1] records,
    uint8_t[::1] is_changed,
    float min_magnitude,
):
    """Quantize `matrix` - `snapshot` into `records`.

    `is_changed` receives 1 for each row that has a difference of at least `min_magnitude`.
    The other rows get 0, and a zero record.
    """
    cdef Py_ssize_t row, column, width = matrix.shape[1]
    cdef float[::1] buffer = np.empty(width, np.float32)
    cdef float *update = &buffer[0]
    cdef const float *current
    cdef const float *previous
    with nogil:
        for row in range(matrix.shape[0]):
            current, previous = &matrix[row, 0], &snapshot[row, 0]
            for column in range(width):
                update[column] = current[column] - previous[column]
            is_changed[row] = encode_record(&records[row, 0], update, width, min_magnitude) != 0


def combine_updates(
    const uint8_t[:, ::1] records, const int64_t[:, :] record_indices, uint8_t[:, ::1] combined
):
    """Combine the ranks' updates δ of each row as Σδ min(1, Σ‖δ‖² / ‖Σδ‖²).

    Orthogonal updates are summed. An update that all ranks made is applied only once.

    Args:
        records: The updates.
        record_indices: For each rank and row, the index in `records`, or -1 for no update.
        combined: Receives the record of each row.
    """
    cdef Py_ssize_t row, rank, width = combined.shape[1] - SCALE_SIZE
    cdef float[::1] total = np.empty(width, np.float32)
    cdef float squared_norm_sum, squared_norm, scale
    cdef const uint8_t *record
    with nogil:
        for row in range(combined.shape[0]):
            memset(&total[0], 0, 4 * width)
            squared_norm_sum = 0
            for rank in range(record_indices.shape[0]):
                if record_indices[rank, row] >= 0:
                    record = &records[record_indices[rank, row], 0]
                    add_record(&total[0], record, 1, width)
                    squared_norm_sum += compute_squared_norm(record, width)
            scale = encode_record(&combined[row, 0], &total[0], width, 0)
            squared_norm = compute_squared_norm(&combined[row, 0], width)
            if squared_norm > squared_norm_sum:
                scale *= squared_norm_sum / squared_norm
                memcpy(&combined[row, 0], &scale, SCALE_SIZE)


def replace_updates(
    float[:, :] matrix,
    float[:, :] snapshot,
    const uint8_t[:, ::1] sent,
    const uint8_t[:, ::1] combined,
):
    """Add `combined` to `snapshot`, and `combined` - `sent` to `matrix`.

    `matrix` - `snapshot` is then the update since `sent` was encoded, plus its rounding error.
    """
    cdef Py_ssize_t row, width = matrix.shape[1]
    with nogil:
        for row in range(matrix.shape[0]):
            add_record(&snapshot[row, 0], &combined[row, 0], 1, width)
            add_record(&matrix[row, 0], &combined[row, 0], 1, width)
            add_record(&matrix[row, 0], &sent[row, 0], -1, width)


def assign_updates(
    float[:, :] matrix,
    float[:, :] snapshot,
    const uint8_t[:, ::1] records,
    const int64_t[::1] widths,
    float factor,
):
    """Set both `matrix` and `snapshot` to `factor` * (`snapshot` + `records`).

    A row of `records` has one record for each group of columns, whose sizes are `widths`.
    """
    cdef Py_ssize_t row, group, column, width
    cdef const uint8_t *record
    cdef float *current
    cdef float *previous
    cdef float scale, value
    with nogil:
        for row in range(matrix.shape[0]):
            current, previous, record = &matrix[row, 0], &snapshot[row, 0], &records[row, 0]
            for group in range(widths.shape[0]):
                scale, width = get_scale(record), widths[group]
                record += SCALE_SIZE
                for column in range(width):
                    value = factor * (previous[column] + scale * <int8_t>record[column])
                    previous[column] = value
                    current[column] = value
                current += width
                previous += width
                record += width
