# The logistic loss and its gradient, for hidden vectors h and output rows o. All SGD models use it.
#
# If h and o occur in n training pairs, of which y have label 1, the loss and negative gradient are
#     L = -y log σ(h·o) - (n - y) log σ(-h·o),     g = -dL/d(h·o) = y - n σ(h·o).
# One SGD step evaluates every g at the same parameter values, and then applies
#     h += learning_rate Σ_o g o,     o += learning_rate Σ_h g h.
# A sampled negative represents many pairs, so learning_rate g is clipped from below.
# If h is composed of features, training/sgd/feature_rows.py propagates its updates to them.
#
# `input_count` is the number of hidden vectors: BATCH_SIZE, or 1 if they share no output rows.
# It is a compile-time constant in each caller, so the compiler unrolls the loops over it and keeps
# the small arrays in registers.

from libc.math cimport expf, fabsf, log1pf

from .constants cimport BATCH_SIZE, CACHE_LINE_FLOATS
from .simd cimport (
    LANES, REGISTER_INPUTS, STRIP_VECTORS, TILE_ROWS, floats, load, load_once, prefetch_for_write,
    select_max, sigmoid, splat, store, sum_each_vector,
)


cdef enum:
    WIDE_STRIP_VECTORS = 2 * STRIP_VECTORS  # With one input, more registers are free.
    MAX_TILE_DOTS = 16
    ROWS_PER_GROUP = 48  # Output rows that are processed together; they fit in the L1 cache.


cdef enum UpdateMode:  # The operands that `apply_gradients` updates.
    UPDATE_HIDDEN = 1
    UPDATE_ROWS = 2
    UPDATE_BOTH = 3


cdef struct Step:
    float *hidden[BATCH_SIZE]
    float *hidden_gradients[BATCH_SIZE]  # The update of each h is added here.
    float **outputs
    float *positive_weights  # [output, input]: y
    float *total_weights  # [output, input]: n
    int row_count
    Py_ssize_t width
    float learning_rate
    float gradient_limit  # learning_rate × g is clipped at -gradient_limit.
    float **prefetch_rows  # The rows that the next step accesses.
    int prefetch_count
    bint measures_loss
    double loss
    double pair_count


cdef inline void compute_tile_dots(
    const Step *step, int input_count, float **outputs, int tile_size, float *dots
) noexcept nogil:
    cdef floats sums[MAX_TILE_DOTS]
    cdef floats rows[MAX_TILE_DOTS]
    cdef floats value
    cdef Py_ssize_t row, index, column = 0
    for index in range(MAX_TILE_DOTS):
        sums[index] = splat(0)
    while column < step.width:
        for row in range(tile_size):
            rows[row] = load_once(outputs[row] + column)
        for index in range(input_count):
            value = load_once(step.hidden[index] + column)
            for row in range(tile_size):
                sums[row * input_count + index] += value * rows[row]
        column += LANES
    for index in range((tile_size * input_count + LANES - 1) // LANES):
        store(dots + index * LANES, sum_each_vector(sums + index * LANES))


cdef inline void compute_dots(
    const Step *step, int input_count, float **outputs, int row_count, float *dots
) noexcept nogil:
    cdef int start = 0, tile_size = TILE_ROWS if input_count == BATCH_SIZE else 8
    while start < row_count:
        if input_count == 1 and row_count - start <= 4:
            compute_tile_dots(step, input_count, outputs + start, 4, dots + start)
        else:
            compute_tile_dots(
                step, input_count, outputs + start, tile_size, dots + start * input_count
            )
        start += tile_size


cdef void measure_loss(Step *step, int start, int stop, const float *dots) noexcept nogil:
    cdef float dot, softplus
    cdef int pair
    for pair in range(start, stop):
        dot = dots[pair - start]
        softplus = 0.5 * (dot + fabsf(dot)) + log1pf(expf(-fabsf(dot)))
        step.loss += step.total_weights[pair] * softplus - step.positive_weights[pair] * dot
        step.pair_count += step.total_weights[pair]


cdef inline void apply_to_strip(
    const Step *step,
    int input_count,
    UpdateMode mode,
    float **outputs,
    Py_ssize_t row_count,
    const float *gradients,
    Py_ssize_t column,
    int vector_count,
) noexcept nogil:
    """Update `vector_count` (a compile-time constant) SIMD vectors per row, from `column`."""
    cdef floats values[BATCH_SIZE * STRIP_VECTORS]
    cdef floats sums[BATCH_SIZE * STRIP_VECTORS]
    cdef floats old_values[WIDE_STRIP_VECTORS]
    cdef floats new_values[WIDE_STRIP_VECTORS]
    cdef floats gradient, previous, value
    cdef const float *hidden[BATCH_SIZE]
    cdef float *address
    cdef float **prefetch_rows = step.prefetch_rows
    cdef Py_ssize_t row, index, part
    cdef Py_ssize_t prefetch_count = step.prefetch_count
    for index in range(input_count):
        hidden[index] = step.hidden[index] + column
        for part in range(vector_count):
            values[index * STRIP_VECTORS + part] = load(hidden[index] + part * LANES)
            sums[index * STRIP_VECTORS + part] = splat(0)
    for row in range(row_count):
        # Prefetching one row per iteration overlaps memory latency with the arithmetic.
        if mode == UPDATE_BOTH and row < prefetch_count:
            for part in range((vector_count * LANES + CACHE_LINE_FLOATS - 1) // CACHE_LINE_FLOATS):
                prefetch_for_write(prefetch_rows[row] + column + part * CACHE_LINE_FLOATS)
        address = outputs[row] + column
        for part in range(vector_count):
            old_values[part] = new_values[part] = load_once(address + part * LANES)
        for index in range(input_count):
            gradient = splat(gradients[row * input_count + index])
            for part in range(vector_count):
                value = values[index * STRIP_VECTORS + part]
                if mode == UPDATE_BOTH and vector_count > 1 and index >= REGISTER_INPUTS:
                    value = load(hidden[index] + part * LANES)
                sums[index * STRIP_VECTORS + part] += gradient * old_values[part]
                new_values[part] += gradient * value
        for part in range(vector_count if mode & UPDATE_ROWS else 0):
            store(address + part * LANES, new_values[part])
    for index in range(input_count if mode & UPDATE_HIDDEN else 0):
        for part in range(vector_count):
            address = step.hidden_gradients[index] + column + part * LANES
            previous = load(address) if mode == UPDATE_BOTH else splat(0)
            store(address, sums[index * STRIP_VECTORS + part] + previous)


cdef inline void apply_gradients(
    const Step *step,
    int input_count,
    UpdateMode mode,
    float **outputs,
    int row_count,
    const float *gradients,
) noexcept nogil:
    """Add Σ g h to each row of `outputs`, and Σ g row to each hidden gradient.

    `mode` selects the updates. UPDATE_HIDDEN overwrites the hidden gradients instead of adding.
    """
    cdef Py_ssize_t remaining, column = 0
    while column < step.width:
        remaining = (step.width - column + LANES - 1) // LANES
        if input_count == 1 and remaining >= WIDE_STRIP_VECTORS:
            apply_to_strip(
                step, input_count, mode, outputs, row_count, gradients, column, WIDE_STRIP_VECTORS
            )
            column += WIDE_STRIP_VECTORS * LANES
        elif remaining == 2 or remaining == 4:
            apply_to_strip(step, input_count, mode, outputs, row_count, gradients, column, 2)
            column += 2 * LANES
        elif remaining >= STRIP_VECTORS:
            apply_to_strip(
                step, input_count, mode, outputs, row_count, gradients, column, STRIP_VECTORS
            )
            column += STRIP_VECTORS * LANES
        else:
            apply_to_strip(step, input_count, mode, outputs, row_count, gradients, column, 1)
            column += LANES


cdef inline void apply_sgd_step(Step *step, int input_count) noexcept nogil:
    cdef float values[ROWS_PER_GROUP * BATCH_SIZE + CACHE_LINE_FLOATS]
    cdef floats expected, gradient
    cdef int pair, row_count, start = 0
    cdef Py_ssize_t offset
    # The last tile reads past the end of `outputs`, so pad it. The extra results are unused.
    for pair in range(8):
        step.outputs[step.row_count + pair] = step.hidden[0]
    while start < step.row_count:
        row_count = min(<int>ROWS_PER_GROUP, step.row_count - start)
        compute_dots(step, input_count, step.outputs + start, row_count, values)
        if step.measures_loss:
            measure_loss(step, start * input_count, (start + row_count) * input_count, values)
        pair = 0
        while pair < row_count * input_count:
            offset = start * input_count + pair
            expected = load(step.total_weights + offset) * sigmoid(load(values + pair))
            gradient = splat(step.learning_rate) * (load(step.positive_weights + offset) - expected)
            store(values + pair, select_max(splat(-step.gradient_limit), gradient))
            pair += LANES
        apply_gradients(step, input_count, UPDATE_BOTH, step.outputs + start, row_count, values)
        start += row_count
        row_count = min(row_count, step.prefetch_count)
        step.prefetch_rows += row_count
        step.prefetch_count -= row_count


cdef void apply_batch_step(Step *step) noexcept nogil:
    apply_sgd_step(step, BATCH_SIZE)


cdef void apply_single_step(Step *step) noexcept nogil:
    apply_sgd_step(step, 1)
