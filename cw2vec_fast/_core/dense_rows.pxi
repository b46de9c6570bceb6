# Rows of float16 or float32 matrices, with float32 arithmetic in a buffer.
#
# Feature rows are most of a model's memory, so they are unpadded. The last SIMD vector of a row
# therefore overlaps the previous one.

from .simd cimport load_values, store_values


cdef struct DenseMatrix:
    char *data
    Py_ssize_t row_stride, item_size  # In bytes.


cdef DenseMatrix describe_matrix(str name, array, Py_ssize_t width) except *:
    if array.dtype not in (np.float16, np.float32):
        raise ValueError(f"{name} must have dtype float16 or float32, got {array.dtype}")
    if array.ndim != 2 or array.shape[1] < width:
        raise ValueError(f"{name} must be a matrix of {width} columns, got shape {array.shape}")
    if not array[:1].flags.c_contiguous:
        raise ValueError(f"{name} must have contiguous rows, got strides {array.strides}")
    return DenseMatrix(<char *>get_address(array), array.strides[0], array.itemsize)


cdef inline char *get_dense_row(DenseMatrix matrix, Py_ssize_t row) noexcept nogil:
    return matrix.data + row * matrix.row_stride


cdef inline Py_ssize_t count_vectors(Py_ssize_t width) noexcept nogil:
    return (width + LANES - 1) // LANES


cdef inline Py_ssize_t get_vector_offset(
    Py_ssize_t vector, Py_ssize_t width, Py_ssize_t item_size
) noexcept nogil:
    return min(vector * LANES, width - LANES) * item_size


cdef inline floats load_vector(
    const char *row, Py_ssize_t vector, Py_ssize_t width, Py_ssize_t item_size
) noexcept nogil:
    if width < LANES:
        return load_values(row, item_size, width)
    return load_values(row + get_vector_offset(vector, width, item_size), item_size, LANES)


cdef inline void store_vector(
    char *row, Py_ssize_t vector, Py_ssize_t width, Py_ssize_t item_size, floats value
) noexcept nogil:
    if width < LANES:
        store_values(row, item_size, width, value)
    else:
        store_values(row + get_vector_offset(vector, width, item_size), item_size, LANES, value)


cdef inline void load_row(
    float *buffer, DenseMatrix matrix, Py_ssize_t row, Py_ssize_t width, float factor
) noexcept nogil:
    """Set `buffer` to `factor` times a row of `matrix`, and prefetch the row after the next."""
    cdef const char *values = get_dense_row(matrix, row)
    cdef floats value
    cdef Py_ssize_t vector
    for vector in range(count_vectors(width)):
        prefetch(values + 2 * matrix.row_stride + vector * LANES * matrix.item_size)
        value = splat(factor) * load_vector(values, vector, width, matrix.item_size)
        store_vector(<char *>buffer, vector, width, sizeof(float), value)


cdef inline void store_row(
    DenseMatrix matrix, Py_ssize_t row, Py_ssize_t width, const float *buffer
) noexcept nogil:
    cdef floats value
    cdef Py_ssize_t vector
    for vector in range(count_vectors(width)):
        value = load_vector(<const char *>buffer, vector, width, sizeof(float))
        store_vector(get_dense_row(matrix, row), vector, width, matrix.item_size, value)


cdef float *allocate_row_buffer(list allocations, Py_ssize_t width):
    return <float *>allocate_scratch(allocations, count_vectors(width) * sizeof(floats))


def scale_rows(target, source, const float[::1] factors):
    """Set target[i] = factors[i] source[i], or copy `source` if `factors` is None.

    The caller must validate the row counts.
    """
    cdef Py_ssize_t row, row_count = target.shape[0], width = target.shape[1]
    cdef bint has_factors = factors is not None
    cdef DenseMatrix targets = describe_matrix("target", target, width)
    cdef DenseMatrix sources = describe_matrix("source", source, width)
    cdef list allocations = []
    cdef float *buffer = allocate_row_buffer(allocations, width)
    with nogil:
        for row in range(row_count):
            load_row(buffer, sources, row, width, factors[row] if has_factors else 1)
            store_row(targets, row, width, buffer)


def update_word_rows(vectors, rows, updates, const float[::1] weights, float decay_factor):
    """Set updates = vectors - weights * rows, and then rows = decay_factor * rows + updates.

    A row of `updates` may overlap the same row of `vectors`. The caller must validate the row
    counts.
    """
    cdef Py_ssize_t word, vector, width = rows.shape[1]
    cdef DenseMatrix vector_matrix = describe_matrix("vectors", vectors, width)
    cdef DenseMatrix row_matrix = describe_matrix("rows", rows, width)
    cdef DenseMatrix update_matrix = describe_matrix("updates", updates, width)
    cdef list allocations = []
    cdef float *update = allocate_row_buffer(allocations, width)
    cdef float *row = allocate_row_buffer(allocations, width)
    cdef floats value, difference
    with nogil:
        for word in range(weights.shape[0]):
            load_row(update, vector_matrix, word, width, 1)
            load_row(row, row_matrix, word, width, 1)
            for vector in range(count_vectors(width)):
                value = load(row + vector * LANES)
                difference = load(update + vector * LANES) - splat(weights[word]) * value
                store(update + vector * LANES, difference)
                store(row + vector * LANES, splat(decay_factor) * value + difference)
            store_row(update_matrix, word, width, update)
            store_row(row_matrix, word, width, row)
