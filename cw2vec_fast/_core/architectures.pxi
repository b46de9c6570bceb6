# Convert a minibatch of consecutive corpus positions into SGD steps. The architecture selects the
# input rows and the target words, and the loss maps the target words to output rows.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from .constants cimport CBOW, CONCATENATION, SKIP_GRAM
from .simd cimport (
    count_trailing_zeros, floats4, has_nonzero_lane, load4, mask_equal, mask_first_lanes,
    mask_greater_equal, prefetch, splat4, store4,
)


cdef enum:
    SHARED_NODE_COUNT = 64  # Nodes with a lower index are on many paths of one minibatch.
    CACHED_NODE_COUNT = 256  # Nodes with a lower index stay in the CPU cache.


cdef enum OutputKind:
    CONTEXTS
    COMPONENTS
    NODES


# KernelArguments in kernel_arguments.py documents the fields that have the same names.
cdef struct Model:
    int architecture
    const ReplicatedMatrix *inputs  # One or more matrices, with `stride` floats per row.
    const ReplicatedMatrix *outputs  # One per OutputKind, with `width` floats per row.
    const float *feature_counts  # [matrix, word], or NULL
    Py_ssize_t vocab_size, input_count, dim, stride, width
    int window
    const float *window_weights  # [window index, position]
    const int32_t *window_patterns  # [pattern_count, pattern_length]
    int pattern_count, pattern_length
    float repeat_limit
    int head_count
    const int32_t *head_rows  # [head - 1, word]
    int shared_negative_count
    int new_negatives_per_batch
    const float *negative_weights
    const int64_t *path_indptr  # NULL without hierarchical softmax.
    const int32_t *paths  # 2 * node + label


cdef struct Minibatch:
    # `words` and `sentence_ids` point to the first position. The buffers are padded, so reading
    # the windows of this minibatch and of the following ones is valid.
    const int32_t *words
    const int32_t *sentence_ids
    const int32_t *negatives
    const int32_t *next_negatives
    const float *thresholds
    int32_t *targets
    float *weights  # [target, position], followed by scratch space of the same size.
    int target_count
    float *branch_weights  # [shared node, label, position]. It is zero between minibatches.
    float **context_rows  # The input row of each target.
    float **prefetch_rows
    float *hidden
    float *gradients
    float learning_rate


cdef inline float *get_input_row(
    const Model *model, Py_ssize_t matrix, int32_t word
) noexcept nogil:
    return get_row(model.inputs + matrix, word)


cdef inline float *get_output_row(const Model *model, int head, int32_t word) noexcept nogil:
    if head:
        word = model.head_rows[(head - 1) * model.vocab_size + word]
        return get_row(&model.outputs[<int>COMPONENTS], word)
    return get_row(&model.outputs[<int>CONTEXTS], word)


cdef inline void append_sampled_outputs(
    const Model *model, const Minibatch *batch, int head, Step *step
) noexcept nogil:
    cdef floats4 weights, weight_sums = splat4(0)
    cdef Py_ssize_t target, target_count = batch.target_count
    cdef Py_ssize_t negative_count = model.shared_negative_count
    cdef float **outputs = step.outputs + step.row_count
    cdef float *positive_weights = step.positive_weights + step.row_count * BATCH_SIZE
    cdef float *total_weights = step.total_weights + step.row_count * BATCH_SIZE
    step.row_count += target_count + negative_count
    for target in range(target_count):
        outputs[target] = get_output_row(model, head, batch.targets[target])
    for target in range(negative_count):
        outputs[target_count + target] = get_output_row(model, head, batch.negatives[target])
    for target in range(target_count):
        weights = load4(batch.weights + target * BATCH_SIZE)
        store4(positive_weights + target * BATCH_SIZE, weights)
        store4(total_weights + target * BATCH_SIZE, weights)
        weight_sums += weights
    for target in range(negative_count):
        weights = weight_sums * splat4(model.negative_weights[batch.negatives[target]])
        store4(positive_weights + (target_count + target) * BATCH_SIZE, splat4(0))
        store4(total_weights + (target_count + target) * BATCH_SIZE, weights)


cdef inline void append_path_outputs(
    const Model *model, const Minibatch *batch, Step *step
) noexcept nogil:
    """Append the nodes on the paths of the targets. Each of the first nodes is appended once."""
    cdef uint64_t shared_nodes = 0  # A bit set.
    cdef floats4 weights, label_weights
    cdef Py_ssize_t target, node, entry, count = step.row_count
    cdef const int32_t *paths = model.paths
    cdef ReplicatedMatrix nodes = model.outputs[<int>NODES]
    cdef float *branch_weights = batch.branch_weights
    cdef float *sums
    cdef float **outputs = step.outputs
    cdef float *positive_weights = step.positive_weights
    cdef float *total_weights = step.total_weights
    cdef int32_t word, branch
    for target in range(batch.target_count):
        word = batch.targets[target]
        weights = load4(batch.weights + target * BATCH_SIZE)
        for entry in range(model.path_indptr[word], model.path_indptr[word + 1]):
            branch = paths[entry]
            if branch < 2 * SHARED_NODE_COUNT:
                sums = branch_weights + branch * BATCH_SIZE
                store4(sums, load4(sums) + weights)
                shared_nodes |= <uint64_t>1 << (branch >> 1)
            else:
                outputs[count] = get_row(&nodes, branch >> 1)
                store4(positive_weights + count * BATCH_SIZE, weights * splat4(branch & 1))
                store4(total_weights + count * BATCH_SIZE, weights)
                count += 1
    while shared_nodes:
        node = count_trailing_zeros(shared_nodes)
        shared_nodes &= shared_nodes - 1
        sums = branch_weights + 2 * node * BATCH_SIZE
        label_weights = load4(sums + BATCH_SIZE)
        outputs[count] = get_row(&nodes, node)
        store4(positive_weights + count * BATCH_SIZE, label_weights)
        store4(total_weights + count * BATCH_SIZE, load4(sums) + label_weights)
        memset(sums, 0, 2 * BATCH_SIZE * sizeof(float))
        count += 1
    step.row_count = count


cdef inline void set_path_outputs(const Model *model, int32_t word, Step *step) noexcept nogil:
    cdef const int32_t *path = model.paths + model.path_indptr[word]
    cdef ReplicatedMatrix nodes = model.outputs[<int>NODES]
    cdef int index
    step.row_count = model.path_indptr[word + 1] - model.path_indptr[word]
    for index in range(step.row_count):
        step.outputs[index] = get_row(&nodes, path[index] >> 1)
        step.positive_weights[index] = path[index] & 1
        step.total_weights[index] = 1


cdef inline void collect_prefetch_rows(
    const Model *model, const Minibatch *batch, Step *step
) noexcept nogil:
    cdef bint is_skip_gram = model.architecture == SKIP_GRAM
    cdef const int32_t *inputs = batch.words + BATCH_SIZE + (0 if is_skip_gram else model.window)
    cdef const int32_t *targets = batch.words + BATCH_SIZE + (model.window if is_skip_gram else 0)
    cdef Py_ssize_t matrix, entry, index, node, count = 0
    # Concatenation prefetches its inputs itself, as they are shorter than the output rows.
    for matrix in range(model.input_count if model.architecture != CONCATENATION else 0):
        for index in range(BATCH_SIZE):
            batch.prefetch_rows[count] = get_input_row(model, matrix, inputs[index])
            count += 1
    if model.head_count:
        for index in range(BATCH_SIZE):
            batch.prefetch_rows[count] = get_output_row(model, 0, targets[index])
            count += 1
        for index in range(
            model.shared_negative_count - model.new_negatives_per_batch, model.shared_negative_count
        ):
            batch.prefetch_rows[count] = get_output_row(model, 0, batch.next_negatives[index])
            prefetch(model.negative_weights + batch.next_negatives[index])
            count += 1
    if model.path_indptr != NULL:
        for index in range(BATCH_SIZE):
            prefetch(model.paths + model.path_indptr[targets[index + BATCH_SIZE]])
            for entry in range(
                model.path_indptr[targets[index]], model.path_indptr[targets[index] + 1]
            ):
                if (node := model.paths[entry] >> 1) >= CACHED_NODE_COUNT:
                    batch.prefetch_rows[count] = get_row(&model.outputs[<int>NODES], node)
                    count += 1
    # Accessing both ends of all rows together overlaps their TLB misses.
    for index in range(count):
        prefetch(batch.prefetch_rows[index])
        prefetch(batch.prefetch_rows[index] + step.width - 1)
    step.prefetch_rows = batch.prefetch_rows
    step.prefetch_count = count


cdef inline float collect_context_words(const Model *model, Minibatch *batch) noexcept nogil:
    """Set `batch.targets` to the context words, and `batch.weights` to their weights.

    Return the mean total weight with which a center word occurs in its own context.
    """
    cdef float repeat_weight[BATCH_SIZE]
    cdef floats4 weights, self_weights = splat4(0)
    cdef floats4 thresholds = load4(batch.thresholds)
    cdef Py_ssize_t index, count = 0, window = model.window
    cdef const int32_t *words = batch.words - window
    cdef const int32_t *sentence_ids = batch.sentence_ids - window
    cdef const float *window_weights = model.window_weights
    cdef Py_ssize_t entry
    cdef Py_ssize_t start = <int>(batch.thresholds[0] * model.pattern_count) * model.pattern_length
    cdef int32_t *targets = batch.targets
    cdef float *target_weights = batch.weights
    cdef bint is_cbow = model.architecture == CBOW
    for entry in range(start, start + model.pattern_length):
        index = model.window_patterns[entry]
        weights = load4(window_weights + index * BATCH_SIZE)
        weights = mask_equal(weights, sentence_ids + window, sentence_ids[index])
        if is_cbow:
            # A word is in the context if its weight is at least the position's random threshold.
            weights = mask_greater_equal(splat4(1), weights, thresholds)
        if has_nonzero_lane(weights):
            targets[count] = words[index]
            store4(target_weights + count * BATCH_SIZE, weights)
            self_weights += mask_equal(weights, batch.words, words[index])
            count += 1
    batch.target_count = count
    store4(repeat_weight, self_weights)
    return (repeat_weight[0] + repeat_weight[1] + repeat_weight[2] + repeat_weight[3]) / BATCH_SIZE


cdef void predict_center_words(
    const Model *model, const Minibatch *batch, const float *context_sizes, Step *step
) noexcept nogil:
    """Predict each center word from `batch.hidden`, and set `batch.gradients`."""
    cdef float weights[BATCH_SIZE * BATCH_SIZE]
    cdef Minibatch center_batch = batch[0]
    cdef int index
    memset(batch.gradients, 0, BATCH_SIZE * model.width * sizeof(float))
    if model.head_count:
        memset(weights, 0, sizeof(weights))
        for index in range(BATCH_SIZE):
            weights[index * BATCH_SIZE + index] = context_sizes[index] > 0
            step.hidden[index] = batch.hidden + index * model.width
            step.hidden_gradients[index] = batch.gradients + index * model.width
        center_batch.targets = <int32_t *>batch.words
        center_batch.weights = weights
        center_batch.target_count = BATCH_SIZE
        step.row_count = 0
        append_sampled_outputs(model, &center_batch, 0, step)
        apply_batch_step(step)
    # The paths of the center words share few nodes, so each gets a separate step.
    for index in range(BATCH_SIZE if model.path_indptr != NULL else 0):
        if context_sizes[index] > 0:
            step.hidden[0] = batch.hidden + index * model.width
            step.hidden_gradients[0] = batch.gradients + index * model.width
            set_path_outputs(model, batch.words[index], step)
            apply_single_step(step)


cdef inline void compute_context_sizes(const Minibatch *batch, float *context_sizes) noexcept nogil:
    cdef floats4 weight_sums = splat4(0)
    cdef Py_ssize_t target
    for target in range(batch.target_count):
        weight_sums += load4(batch.weights + target * BATCH_SIZE)
    store4(context_sizes, weight_sums)


cdef inline void train_skip_gram(const Model *model, Minibatch *batch, Step *step) noexcept nogil:
    cdef int index
    for index in range(BATCH_SIZE):
        step.hidden[index] = get_input_row(model, 0, batch.words[index])
        step.hidden_gradients[index] = step.hidden[index]
    step.row_count = 0
    for index in range(model.head_count):
        append_sampled_outputs(model, batch, index, step)
    if model.path_indptr != NULL:
        append_path_outputs(model, batch, step)
    apply_batch_step(step)


cdef inline void weight_by_feature_count(
    const float *feature_counts, const Minibatch *batch, float *mean_weights
) noexcept nogil:
    """Weight each word by its feature count, so the mean is over all feature rows, as in JWE."""
    cdef float reciprocals[BATCH_SIZE]
    cdef floats4 weights, weight_sums = splat4(0)
    cdef Py_ssize_t target, index
    for target in range(batch.target_count):
        weights = load4(batch.weights + target * BATCH_SIZE)
        weights *= splat4(feature_counts[batch.targets[target]])
        store4(mean_weights + target * BATCH_SIZE, weights)
        weight_sums += weights
    store4(reciprocals, weight_sums)
    for index in range(BATCH_SIZE):
        reciprocals[index] = <float>1 / max(reciprocals[index], <float>1)
    for target in range(batch.target_count):
        index = target * BATCH_SIZE
        store4(mean_weights + index, load4(mean_weights + index) * load4(reciprocals))


cdef void train_cbow(const Model *model, Minibatch *batch, Step *step) noexcept nogil:
    cdef float context_sizes[BATCH_SIZE]
    cdef float reciprocals[BATCH_SIZE]
    # Averages the context rows into `hidden`, and adds `gradients` to those rows.
    cdef Step averaging_step
    cdef float *mean_weights = batch.weights + batch.target_count * BATCH_SIZE
    cdef Py_ssize_t matrix, target, index, target_count = batch.target_count
    compute_context_sizes(batch, context_sizes)
    averaging_step.width = step.width
    for index in range(BATCH_SIZE):
        reciprocals[index] = <float>1 / max(context_sizes[index], <float>1)
        averaging_step.hidden[index] = batch.gradients + index * model.width
        averaging_step.hidden_gradients[index] = batch.hidden + index * model.width
    for target in range(target_count):
        index = target * BATCH_SIZE
        store4(mean_weights + index, load4(batch.weights + index) * load4(reciprocals))
    for matrix in range(model.input_count):
        if model.feature_counts != NULL:
            weight_by_feature_count(
                model.feature_counts + matrix * model.vocab_size, batch, mean_weights
            )
        for target in range(target_count):
            batch.context_rows[target] = get_input_row(model, matrix, batch.targets[target])
        apply_gradients(
            &averaging_step,
            BATCH_SIZE,
            UPDATE_HIDDEN,
            batch.context_rows,
            target_count,
            mean_weights,
        )
        predict_center_words(model, batch, context_sizes, step)
        # As in word2vec.c, each context word receives the undivided gradient of the mean.
        apply_gradients(
            &averaging_step,
            BATCH_SIZE,
            UPDATE_ROWS,
            batch.context_rows,
            target_count,
            batch.weights,
        )


cdef inline void concatenate_context(
    const Model *model, const Minibatch *batch, bint is_backward
) noexcept nogil:
    """Concatenate the context rows into `hidden`, or if `is_backward` add `gradients` to them."""
    cdef Py_ssize_t index, offset, matrix, column, dim = model.dim, window = model.window
    cdef Py_ssize_t tail_start = (dim - 1) // LANES * LANES
    cdef float *row
    cdef float *slot
    cdef floats mask, tail_mask
    for index in range(BATCH_SIZE):
        slot = (batch.gradients if is_backward else batch.hidden) + index * model.width
        for offset in range(index - window, index + window + 1):
            mask = splat(batch.sentence_ids[offset] == batch.sentence_ids[index])
            tail_mask = mask_first_lanes(mask, dim - tail_start)
            for matrix in range(model.input_count if offset != index else 0):
                row = get_input_row(model, matrix, batch.words[offset])
                column = 0
                while column < tail_start:
                    if is_backward:
                        store(row + column, load(row + column) + mask * load(slot + column))
                    else:
                        store(slot + column, mask * load(row + column))
                    column += LANES
                if is_backward:
                    store(
                        row + tail_start,
                        load(row + tail_start) + tail_mask * load(slot + tail_start),
                    )
                else:
                    # The row's padding overflows into the next slot, which is written afterward.
                    store(slot + tail_start, mask * load(row + tail_start))
                slot += dim


cdef inline void train_concatenation(
    const Model *model, Minibatch *batch, Step *step
) noexcept nogil:
    cdef float context_sizes[BATCH_SIZE]
    cdef Py_ssize_t matrix, index, line
    cdef float *row
    compute_context_sizes(batch, context_sizes)
    concatenate_context(model, batch, False)
    for matrix in range(model.input_count):
        for index in range(BATCH_SIZE):
            row = get_input_row(model, matrix, batch.words[BATCH_SIZE + model.window + index])
            for line in range(model.stride // CACHE_LINE_FLOATS):
                prefetch_for_write(row + line * CACHE_LINE_FLOATS)
    predict_center_words(model, batch, context_sizes, step)
    concatenate_context(model, batch, True)


cdef inline void train_minibatch(const Model *model, Minibatch *batch, Step *step) noexcept nogil:
    # A step sums gradients that are evaluated at the same parameter values. If one pair repeats
    # throughout the minibatch, as in spam, the step would overshoot, so reduce the learning rate.
    cdef float ratio, repeat_weight = collect_context_words(model, batch)
    step.learning_rate = batch.learning_rate
    if repeat_weight > model.repeat_limit:
        ratio = model.repeat_limit / repeat_weight
        step.learning_rate *= ratio * ratio
    collect_prefetch_rows(model, batch, step)
    if model.architecture == SKIP_GRAM:
        train_skip_gram(model, batch, step)
    elif model.architecture == CBOW:
        train_cbow(model, batch, step)
    else:
        train_concatenation(model, batch, step)
