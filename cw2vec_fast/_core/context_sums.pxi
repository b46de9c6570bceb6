# The weighted sum of the vectors around each word's occurrences, which the export uses.


def add_context_sums(
    float[:, ::1] sums,
    const float[:, ::1] vectors,
    const int32_t[::1] token_ids,
    const float[::1] occurrence_probabilities,
    const float[::1] word_weights,
    const float[::1] distance_weights,
    uint64_t seed,
):
    """Add distance_weights[d - 1] word_weights[c] vectors[c] to sums[w], for each pair (w, c).

    The two tokens of a pair are in one sentence, at distance d. Threads may share `sums`, as in
    Hogwild. The caller must validate the shapes and the token IDs.

    Args:
        sums: The matrix to update in place, with a row for each word.
        vectors: The matrix of the same shape whose rows are summed.
        token_ids: Part of an encoded corpus. The first ID of a sentence is bitwise inverted.
        occurrence_probabilities: For each word w, the probability that an occurrence is used.
        word_weights: For each word c, its weight as a context.
        distance_weights: The weight of each distance, from 1 to the window size.
        seed: The state of the random generator that selects occurrences.
    """
    cdef Py_ssize_t token_count = token_ids.shape[0], window = distance_weights.shape[0]
    cdef Py_ssize_t position, neighbor, index, pending, start = 0, end = 0, width = sums.shape[1]
    cdef int32_t word, context
    cdef const char *rows[BATCH_SIZE]
    cdef float factors[BATCH_SIZE]
    with nogil:
        for position in range(token_count):
            if position == end:
                start, end = position, position + 1
                while end < token_count and token_ids[end] >= 0:
                    end += 1
            word = token_ids[position] ^ (token_ids[position] >> 31)
            if (next_random(&seed) >> 40) >= occurrence_probabilities[word] * (1 << 24):
                continue
            pending = 0
            for neighbor in range(max(start, position - window), min(end, position + window + 1)):
                if neighbor == position:
                    continue
                context = token_ids[neighbor] ^ (token_ids[neighbor] >> 31)
                index = max(neighbor - position, position - neighbor) - 1
                rows[pending] = <const char *>&vectors[context, 0]
                factors[pending] = distance_weights[index] * word_weights[context]
                pending = (pending + 1) % BATCH_SIZE
                if not pending:
                    add_scaled_rows(&sums[word, 0], rows, factors, rows, width, sizeof(float))
            if pending:
                for index in range(pending, BATCH_SIZE):
                    rows[index], factors[index] = rows[0], 0
                add_scaled_rows(&sums[word, 0], rows, factors, rows, width, sizeof(float))
