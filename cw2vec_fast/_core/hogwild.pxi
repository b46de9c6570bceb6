# The loop of one Hogwild thread: take the next corpus chunk, subsample it, sample negatives, train.
# A chunk's index determines its tokens, learning rate and random numbers, so training can stop and
# resume at any chunk boundary.

import os

from libc cimport errno
from libc.stdint cimport uint32_t, uint64_t
from posix.unistd cimport pread

import numpy as np

from .constants cimport NEGATIVE_BUFFER_COUNT
from .simd cimport fetch_and_increment, load_atomic


cdef enum:
    LOSS_SAMPLE_INTERVAL = 128  # Minibatches between measurements of the loss.
    PREFETCH_DISTANCE = 16  # Entries between a prefetch and the access.

cdef uint64_t GOLDEN_RATIO_64 = 0x9E3779B97F4A7C15ULL


cdef struct Sampler:
    const uint32_t *keep_thresholds  # A token is kept if a random uint32 is at most this.
    int32_t first_max_index  # Rarer words share this threshold, which avoids cache misses.
    const uint32_t *alias_table  # [word, 2]: the threshold and the alias.
    uint64_t state
    uint64_t phase


cdef inline uint64_t next_random(uint64_t *state) noexcept nogil:
    """Advance `state`, and return the next SplitMix64 value."""
    state[0] += GOLDEN_RATIO_64
    cdef uint64_t bits = (state[0] ^ (state[0] >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline int subsample_tokens(
    Sampler *sampler, const int32_t *tokens, int length, int32_t *words, int32_t *sentence_ids
) noexcept nogil:
    cdef uint64_t state = sampler.state
    cdef int index, kept_count = 0
    cdef int32_t word, start_mask, sentence = 0, max_index = sampler.first_max_index
    for index in range(length):
        start_mask = tokens[index] >> 31  # A sentence's first token is stored as ~token_id.
        word = tokens[index] ^ start_mask
        sentence -= start_mask
        words[kept_count] = word
        sentence_ids[kept_count] = sentence
        kept_count += <uint32_t>next_random(&state) <= sampler.keep_thresholds[min(word, max_index)]
    sampler.state = state
    return kept_count


cdef inline void sample_negatives(
    Sampler *sampler, uint64_t vocab_size, int32_t *negatives, Py_ssize_t count
) noexcept nogil:
    """Sample the alias table with a golden-ratio sequence, so each word recurs regularly."""
    cdef uint64_t bits, word, future_phase, phase = sampler.phase
    cdef uint32_t alias
    cdef Py_ssize_t index
    for index in range(count):
        phase += GOLDEN_RATIO_64
        future_phase = phase + 4 * PREFETCH_DISTANCE * GOLDEN_RATIO_64
        prefetch(sampler.alias_table + 2 * (((future_phase >> 32) * vocab_size) >> 32))
        bits = (phase >> 32) * vocab_size + (((phase & 0xFFFFFFFFULL) * vocab_size) >> 32)
        word = bits >> 32
        alias = sampler.alias_table[2 * word + 1]
        negatives[index] = alias ^ ((alias ^ word) & -<uint32_t>(
            <uint32_t>bits < sampler.alias_table[2 * word]
        ))


cdef inline void train_minibatches(
    const Model *model, Minibatch batch, Step *step, Sampler *sampler, int kept_count
) noexcept nogil:
    cdef int index, batch_count = (kept_count + BATCH_SIZE - 1) // BATCH_SIZE
    # Each padding position has a unique sentence ID, so it forms no training pair.
    for index in range(kept_count, kept_count + model.window + 3 * BATCH_SIZE):
        (<int32_t *>batch.words)[index] = 0
        (<int32_t *>batch.sentence_ids)[index] = -1 - model.window - index
    # Minibatches use the negative-sample buffers round-robin, and each use advances that buffer by
    # `new_negatives_per_batch`. Minibatches that share a negative are therefore sentences apart.
    # Sharing between adjacent minibatches lowers the quality of the embeddings.
    cdef int32_t *buffers = <int32_t *>batch.negatives
    cdef int length = (batch_count // NEGATIVE_BUFFER_COUNT + 1) * model.new_negatives_per_batch
    sample_negatives(
        sampler,
        model.vocab_size,
        buffers,
        NEGATIVE_BUFFER_COUNT * length + model.shared_negative_count,
    )
    cdef float *thresholds = <float *>batch.thresholds
    cdef uint64_t bits
    cdef int position
    for index in range(batch_count):
        bits = next_random(&sampler.state)
        for position in range(BATCH_SIZE):
            thresholds[position] = (<int>(bits >> 16 * position & 0xFFFF) + <float>0.5) / 65536
        batch.next_negatives = buffers + (index + 1) % NEGATIVE_BUFFER_COUNT * length
        batch.next_negatives += (index + 1) // NEGATIVE_BUFFER_COUNT * model.new_negatives_per_batch
        step.measures_loss = index % LOSS_SAMPLE_INTERVAL == 0 or not step.pair_count
        train_minibatch(model, &batch, step)
        batch.words += BATCH_SIZE
        batch.sentence_ids += BATCH_SIZE
        batch.negatives = batch.next_negatives


cdef void *get_address(array):
    return <void *><size_t>array.ctypes.data


cdef void *allocate_scratch(list allocations, Py_ssize_t size):
    """Return `size` zeroed bytes on exclusive cache lines, valid while `allocations` exists."""
    allocations.append(np.zeros(size + 192, np.uint8))
    return <void *>((<size_t>get_address(allocations[len(allocations) - 1]) + 64) & ~<size_t>63)


cdef Model build_model(arguments, list allocations):
    cdef Model model
    cdef ReplicatedMatrix *matrices = <ReplicatedMatrix *>allocate_scratch(
        allocations, len(arguments.replica_dampings) * sizeof(ReplicatedMatrix)
    )
    cdef ReplicatedMatrix *rows = matrices
    for damping, matrix in zip(arguments.replica_dampings, arguments.matrices):
        rows.shared = <float *>get_address(matrix)
        rows.damping = <float *>get_address(damping)
        rows.replica_count, rows.width = len(damping), matrix.shape[1]
        rows.replica = <float *>allocate_scratch(allocations, 4 * rows.replica_count * rows.width)
        rows.snapshot = <float *>allocate_scratch(allocations, 4 * rows.replica_count * rows.width)
        rows += 1
    model.architecture = arguments.architecture
    model.input_count, model.vocab_size, model.stride = arguments.inputs.shape
    model.inputs, model.outputs = matrices, matrices + model.input_count
    model.feature_counts = NULL
    if len(arguments.feature_counts):
        model.feature_counts = <float *>get_address(arguments.feature_counts)
    model.width = arguments.outputs.shape[1]
    model.dim = arguments.dim
    model.window = arguments.window
    model.window_weights = <float *>get_address(arguments.window_weights)
    model.window_patterns = <int32_t *>get_address(arguments.window_patterns)
    model.pattern_count, model.pattern_length = arguments.window_patterns.shape
    model.repeat_limit = arguments.repeat_limit
    model.head_count = arguments.head_count
    model.head_rows = <int32_t *>get_address(arguments.head_rows)
    model.shared_negative_count = arguments.shared_negative_count
    model.new_negatives_per_batch = arguments.new_negatives_per_batch
    model.negative_weights = <float *>get_address(arguments.negative_weights)
    model.path_indptr = NULL
    if len(arguments.paths):
        model.path_indptr = <int64_t *>get_address(arguments.path_indptr)
    model.paths = <int32_t *>get_address(arguments.paths)
    return model


cdef void merge_replicas(const Model *model, bint has_updates) noexcept nogil:
    cdef Py_ssize_t matrix
    for matrix in range(model.input_count + NODES + 1):
        merge_replica(model.inputs + matrix, has_updates)


def train_chunks(arguments, int64_t[::1] cursor, int64_t stop, int rank=0, int rank_count=1):
    """Train on corpus chunks, and update the matrices of `arguments` in place.

    Args:
        arguments: The KernelArguments of the run.
        cursor: Two values that all threads share: the next chunk index, and a stop flag.
        stop: The exclusive upper bound of the chunk indices.
        rank: This process trains the chunks whose index in the epoch, modulo `rank_count`, is this.
        rank_count: The number of MPI processes.

    Returns:
        The sum of the sampled losses, and the weighted number of pairs in that sum.

    Raises:
        OSError: The encoded corpus cannot be read.
    """
    cdef list allocations = []
    cdef Model model = build_model(arguments, allocations)
    cdef Sampler sampler
    sampler.keep_thresholds = <uint32_t *>get_address(arguments.keep_thresholds)
    sampler.first_max_index = np.argmax(arguments.keep_thresholds)
    sampler.alias_table = <uint32_t *>get_address(arguments.alias_table)
    cdef int file_descriptor = arguments.file_descriptor
    cdef int tokens_per_chunk = arguments.tokens_per_chunk
    cdef int64_t token_count = arguments.token_count, chunks_per_epoch = arguments.chunks_per_epoch
    cdef int64_t chunk_stride = arguments.chunk_stride
    cdef double learning_rate = arguments.learning_rate
    cdef double total_chunks = arguments.chunks_per_epoch * arguments.epochs
    cdef uint64_t seed = arguments.seed, negatives_per_chunk = arguments.negatives_per_chunk

    cdef Py_ssize_t span = 2 * model.window + BATCH_SIZE + 1
    cdef Py_ssize_t max_rows = model.head_count * (span + model.shared_negative_count)
    max_rows += model.input_count * BATCH_SIZE + CACHE_LINE_FLOATS
    max_rows += span * (np.diff(arguments.path_indptr).max() if len(arguments.paths) else 0)
    cdef Py_ssize_t buffer_bytes = 4 * (tokens_per_chunk + span + 3 * BATCH_SIZE)
    cdef int32_t *token_ids = <int32_t *>allocate_scratch(allocations, buffer_bytes)
    cdef int32_t *words = <int32_t *>allocate_scratch(allocations, buffer_bytes) + model.window
    cdef int32_t *sentence_ids = <int32_t *>allocate_scratch(allocations, buffer_bytes)
    memset(sentence_ids, 0xFF, 4 * model.window)
    sentence_ids += model.window
    cdef Minibatch batch
    batch.words = words
    batch.sentence_ids = sentence_ids
    batch.negatives = <int32_t *>allocate_scratch(
        allocations,
        (buffer_bytes // BATCH_SIZE + 8 * NEGATIVE_BUFFER_COUNT) * model.shared_negative_count,
    )
    batch.thresholds = <float *>allocate_scratch(allocations, 4 * BATCH_SIZE)
    batch.targets = <int32_t *>allocate_scratch(allocations, 4 * span)
    batch.weights = <float *>allocate_scratch(allocations, 8 * span * BATCH_SIZE)
    batch.branch_weights = <float *>allocate_scratch(
        allocations, 8 * SHARED_NODE_COUNT * BATCH_SIZE
    )
    batch.context_rows = <float **>allocate_scratch(allocations, span * sizeof(void *))
    batch.prefetch_rows = <float **>allocate_scratch(allocations, max_rows * sizeof(void *))
    batch.hidden = <float *>allocate_scratch(allocations, 4 * BATCH_SIZE * model.width)
    batch.gradients = <float *>allocate_scratch(allocations, 4 * BATCH_SIZE * model.width)
    cdef Step step
    memset(&step, 0, sizeof(step))
    step.outputs = <float **>allocate_scratch(allocations, max_rows * sizeof(void *))
    step.positive_weights = <float *>allocate_scratch(allocations, 4 * max_rows * BATCH_SIZE)
    step.total_weights = <float *>allocate_scratch(allocations, 4 * max_rows * BATCH_SIZE)
    step.gradient_limit = arguments.gradient_limit
    step.width = arguments.concatenated_row_count * arguments.dim  # Excludes the zero padding.

    cdef int64_t chunk, start
    cdef uint64_t state
    cdef int length, kept_count, error_number = 0, unmerged_count = 0
    cdef int chunks_per_merge = arguments.chunks_per_merge
    with nogil:
        merge_replicas(&model, False)
        while not load_atomic(&cursor[1]):
            chunk = fetch_and_increment(&cursor[0])
            if chunk >= stop:
                break
            if chunk % chunks_per_epoch % rank_count != rank:
                continue
            start = chunk % chunks_per_epoch * chunk_stride % chunks_per_epoch * tokens_per_chunk
            length = min(tokens_per_chunk, token_count - start)
            errno.errno = errno.EIO
            if pread(file_descriptor, token_ids, 4 * length, 4 * start) != 4 * length:
                error_number = errno.errno
                break
            state = seed
            state = next_random(&state) + chunk
            sampler.state = next_random(&state)
            sampler.phase = (seed + chunk * negatives_per_chunk) * GOLDEN_RATIO_64
            batch.learning_rate = learning_rate * (1 - chunk / total_chunks)
            kept_count = subsample_tokens(&sampler, token_ids, length, words, sentence_ids)
            train_minibatches(&model, batch, &step, &sampler, kept_count)
            unmerged_count = (unmerged_count + 1) % chunks_per_merge
            if not unmerged_count:
                merge_replicas(&model, True)
        if unmerged_count:
            merge_replicas(&model, True)
    if error_number:
        raise OSError(error_number, f"cannot read the encoded corpus: {os.strerror(error_number)}")
    return step.loss, step.pair_count
