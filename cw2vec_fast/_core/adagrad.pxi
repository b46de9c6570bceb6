# GloVe's loss and AdaGrad step. A word w and a context c with co-occurrence count X have the loss
#     L = f (w·c - log X)² / 2,     f = min(1, (X / x_max)^0.75),
# whose derivative with respect to w·c is g = f (w·c - log X). With t = learning_rate g c, AdaGrad
# updates each element of w and its accumulator s by
#     s += t²,     w -= t / √s,
# and c symmetrically. The biases are columns of the rows: see training/glove/parameters.py.
#
# Where possible, a step processes PAIRS_PER_STEP pairs of one word, and evaluates every g at the
# same parameter values. The word's row is then loaded and stored once: s += Σt², w -= Σt / √s.

from .cooccurrence cimport Pair
from .simd cimport (
    LANES, floats, rsqrt, select_max, load, load_once, prefetch_for_write, sigmoid, splat, store,
    sum_lanes,
)


cdef enum:
    PAIRS_PER_STEP = 4
    WEIGHT_BUFFER_SIZE = 256  # Pair weights that are computed together.
    WORD_PREFETCH_DISTANCE = 12  # Pairs between the prefetch of a word's row and the access.


cdef struct GloveState:
    float *contexts
    Py_ssize_t context_stride
    Py_ssize_t accumulator_offset  # Floats from an element to its AdaGrad accumulator.
    Py_ssize_t width
    float learning_rate
    double loss
    double baseline_loss


cdef inline void compute_pair_weights(
    const Pair *pairs, int pair_count, float log_x_max, float *weights
) noexcept nogil:
    """Set `weights` to f for the first `pair_count` of `pairs`."""
    cdef floats probability
    cdef int index
    for index in range(WEIGHT_BUFFER_SIZE):
        weights[index] = log_x_max - pairs[index].value if index < pair_count else 0
    for index in range((pair_count + LANES - 1) // LANES):
        # σ(x) / (1 - σ(x)) = e^x.
        probability = sigmoid(splat(-0.75) * select_max(load(weights + index * LANES), splat(0)))
        store(weights + index * LANES, probability / (splat(1) - probability))


cdef inline void apply_adagrad_step(
    GloveState *state, float *word, const Pair *pairs, const float *weights, int pair_count
) noexcept nogil:
    """Apply one AdaGrad step to `word` and the contexts of `pairs`.

    `pair_count` is a compile-time constant in each caller, so the loops over it are unrolled.
    """
    cdef float *contexts[PAIRS_PER_STEP]
    cdef floats products[PAIRS_PER_STEP]
    cdef floats gradients[PAIRS_PER_STEP]
    cdef floats values, squares, update, context, context_squares, step
    cdef float error, loss = 0, baseline_loss = 0
    cdef Py_ssize_t index, column = 0, width = state.width, offset = state.accumulator_offset
    for index in range(pair_count):
        contexts[index] = state.contexts + pairs[index].context * state.context_stride
        products[index] = splat(0)
    while column < width:
        values = load_once(word + column)
        for index in range(pair_count):
            products[index] += values * load(contexts[index] + column)
        column += LANES
    for index in range(pair_count):
        error = sum_lanes(products[index]) - pairs[index].value
        gradients[index] = splat(state.learning_rate * weights[index] * error)
        loss += weights[index] * error * error
        baseline_loss += weights[index] * pairs[index].value * pairs[index].value
    state.loss += loss
    state.baseline_loss += baseline_loss
    column = 0
    while column < width:
        values, squares = load_once(word + column), load(word + column + offset)
        update = splat(0)
        for index in range(pair_count):
            context = load_once(contexts[index] + column)
            step = gradients[index] * context
            update += step
            squares += step * step
            step = gradients[index] * values
            context_squares = load(contexts[index] + column + offset) + step * step
            store(contexts[index] + column + offset, context_squares)
            store(contexts[index] + column, context - step * rsqrt(context_squares))
        store(word + column + offset, squares)
        store(word + column, values - update * rsqrt(squares))
        column += LANES


def train_pairs(
    const Pair[::1] pairs,
    float[:, :, :] words,
    float[:, :, :] contexts,
    int column_count,
    float learning_rate,
    float log_x_max,
):
    """Apply AdaGrad steps for `pairs` in order, and update `words` and `contexts` in place.

    Args:
        pairs: Records of PAIR_DTYPE. The pairs of one word must be adjacent.
        words: [row, 2, column]: the values, then the accumulators. Each row must be contiguous.
        contexts: The context rows, in the same layout.
        column_count: The number of columns in use, including the biases.
        learning_rate: AdaGrad's initial step size.
        log_x_max: The logarithm of the count at which the weight f reaches 1.

    Returns:
        The total loss of the pairs, and the baseline loss that all-zero rows would have.

    Raises:
        ValueError: The rows of `words` are too short, or differ in length from those of `contexts`.
    """
    cdef Py_ssize_t pair_count = pairs.shape[0], index = 0
    cdef Py_ssize_t buffer_start = 0, buffer_stop = 0, prefetch_index = 1, cache_line
    cdef float weights[WEIGHT_BUFFER_SIZE]
    cdef float *word
    cdef GloveState state = GloveState(
        contexts=&contexts[0, 0, 0],
        context_stride=contexts.strides[0] // sizeof(float),
        accumulator_offset=words.shape[2],
        width=(column_count + LANES - 1) // LANES * LANES,
        learning_rate=learning_rate,
        loss=0,
        baseline_loss=0,
    )
    if words.shape[2] < state.width:
        raise ValueError(f"words must have at least {state.width} columns, got {words.shape[2]}")
    if contexts.shape[2] != words.shape[2]:
        raise ValueError(f"contexts must have {words.shape[2]} columns, got {contexts.shape[2]}")
    with nogil:
        while index < pair_count:
            if min(pair_count, index + PAIRS_PER_STEP) > buffer_stop:
                buffer_start, buffer_stop = index, min(pair_count, index + WEIGHT_BUFFER_SIZE)
                compute_pair_weights(
                    &pairs[buffer_start], buffer_stop - buffer_start, log_x_max, weights
                )
            while prefetch_index < min(pair_count, index + WORD_PREFETCH_DISTANCE):
                if pairs[prefetch_index].word != pairs[prefetch_index - 1].word:
                    word = &words[pairs[prefetch_index].word, 0, 0]
                    for cache_line in range(2 * state.accumulator_offset // CACHE_LINE_FLOATS):
                        prefetch_for_write(word + cache_line * CACHE_LINE_FLOATS)
                prefetch_index += 1
            word = &words[pairs[index].word, 0, 0]
            if (
                index + PAIRS_PER_STEP <= pair_count
                and pairs[index + PAIRS_PER_STEP - 1].word == pairs[index].word
            ):
                apply_adagrad_step(
                    &state, word, &pairs[index], weights + index - buffer_start, PAIRS_PER_STEP
                )
                index += PAIRS_PER_STEP
            else:
                apply_adagrad_step(&state, word, &pairs[index], weights + index - buffer_start, 1)
                index += 1
    return state.loss / 2, state.baseline_loss / 2
