"""Count the co-occurrences of one vocabulary block, without hashing or sorting pairs.

Word w is row w // block_count of block w % block_count. The context windows of a block's words
are copied from the corpus, and the windows of each word are then summed in one dense array.
"""

from libc.math cimport logf
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np

from .simd cimport prefetch


cdef enum:
    PREFETCH_DISTANCE = 8  # Windows between a prefetch and the access.
    TOKENS_PER_SCAN = 1024  # Tokens that are searched for the block's words in one pass.


cdef packed struct Count:
    int32_t context
    float value


COUNT_DTYPE = np.dtype([("context", np.int32), ("value", np.float32)])
PAIR_DTYPE = np.dtype([("word", np.uint16), ("context", np.uint16), ("value", np.float32)])


cdef inline int32_t get_token_id(int32_t token) noexcept nogil:
    """Decode `token`. A sentence's first token is stored as ~token_id."""
    return token ^ (token >> 31)


def copy_windows(
    const int32_t[::1] tokens,
    int block,
    int block_count,
    int32_t padding_id,
    int32_t[::1] rows,
    int32_t[:, ::1] windows,
):
    """Copy the context window of each token that belongs to a vocabulary block.

    Args:
        tokens: The encoded tokens, with half a window of additional tokens at each end.
        block: The index of the block.
        block_count: The number of blocks, a power of two.
        padding_id: The ID to write for positions outside the sentence.
        rows: Receives each matching token's row index in the block.
        windows: Receives the preceding words, then the following words, each nearest first.

    Returns:
        The number of windows that were written.

    Raises:
        ValueError: `rows` or `windows` has less than one entry per token, excluding both ends.
    """
    cdef Py_ssize_t radius = windows.shape[1] // 2, end = tokens.shape[0] - radius
    cdef Py_ssize_t start, position, index, distance, match_count, count = 0
    cdef Py_ssize_t positions[TOKENS_PER_SCAN]
    cdef const int32_t *center
    cdef int32_t *window
    cdef int32_t before, after
    if windows.shape[0] < end - radius:
        raise ValueError(f"windows must have at least {end - radius} rows, got {windows.shape[0]}")
    if rows.shape[0] < end - radius:
        raise ValueError(f"rows must have at least {end - radius} entries, got {rows.shape[0]}")
    with nogil:
        start = radius
        while start < end:
            match_count = 0
            for position in range(start, min(start + TOKENS_PER_SCAN, end)):
                positions[match_count] = position
                match_count += get_token_id(tokens[position]) & (block_count - 1) == block
            start += TOKENS_PER_SCAN
            for index in range(match_count):
                center, window = &tokens[positions[index]], &windows[count, 0]
                rows[count] = get_token_id(center[0]) // block_count
                count += 1
                before = after = 0  # These become negative at a sentence boundary.
                for distance in range(radius):
                    before |= center[-distance]
                    after |= center[distance + 1]
                    window[distance] = (
                        padding_id if before < 0 else get_token_id(center[-distance - 1])
                    )
                    window[radius + distance] = padding_id if after < 0 else center[distance + 1]
    return count


def accumulate_windows(
    const int64_t[::1] indptr,
    const Count[::1] counts,
    const int32_t[::1] rows,
    const int32_t[:, ::1] windows,
    int32_t vocab_size,
):
    """Add 1 / distance to the co-occurrence count of each context word in `windows`.

    Args:
        indptr: The CSR row offsets of the existing counts.
        counts: The existing counts, as records of COUNT_DTYPE.
        rows: The row index of each window.
        windows: The windows from `copy_windows`, with `vocab_size` as the padding ID.
        vocab_size: The number of words.

    Returns:
        The new `indptr` and `counts`.
    """
    cdef Py_ssize_t row_count = indptr.shape[0] - 1, width = windows.shape[1]
    cdef Py_ssize_t window_count = rows.shape[0]
    occurrences = np.bincount(rows, minlength=row_count)
    capacity = np.minimum(vocab_size, np.diff(indptr) + width * occurrences).sum()
    result = np.empty(capacity, COUNT_DTYPE)
    result_indptr = np.zeros(row_count + 1, np.int64)
    cdef Count[::1] new_counts = result
    cdef int64_t[::1] new_indptr = result_indptr
    # A counting sort of the windows by row advances each of these from the row's start to its end.
    cdef int64_t[::1] ends = np.cumsum(occurrences) - occurrences
    cdef int64_t[::1] order = np.zeros(window_count + PREFETCH_DISTANCE, np.int64)
    cdef double[::1] weights = np.tile(1 / np.arange(1, width // 2 + 1), 2)
    cdef double[::1] sums = np.zeros(vocab_size + 1)
    cdef int32_t[::1] context_ids = np.empty(vocab_size + 1, np.int32)
    cdef Py_ssize_t row, index, position, context_count, row_start = 0, length = 0
    cdef const int32_t *window
    cdef int32_t context
    with nogil:
        for index in range(window_count):
            order[ends[rows[index]]] = index
            ends[rows[index]] += 1
        sums[vocab_size] = 1  # Nonzero, so the padding ID is never added as a new context.
        for row in range(row_count):
            context_count = indptr[row + 1] - indptr[row]
            for index in range(context_count):
                context_ids[index] = counts[indptr[row] + index].context
                sums[context_ids[index]] = counts[indptr[row] + index].value
            for index in range(row_start, ends[row]):
                window = &windows[order[index + PREFETCH_DISTANCE], 0]
                prefetch(window)
                prefetch(window + width - 1)
                window = &windows[order[index], 0]
                for position in range(width):
                    context_ids[context_count] = context = window[position]
                    context_count += sums[context] == 0
                    sums[context] += weights[position]
            row_start = ends[row]
            for index in range(context_count):
                new_counts[length + index] = Count(context_ids[index], sums[context_ids[index]])
                sums[context_ids[index]] = 0
            length += context_count
            new_indptr[row + 1] = length
    return result_indptr, result[:length]


def partition_pairs(
    const int64_t[::1] indptr,
    const Count[::1] counts,
    const int64_t[::1] order,
    uint32_t block_count,
):
    """Convert co-occurrence counts to training pairs, grouped by context block.

    Args:
        indptr: The CSR row offsets of `counts`.
        counts: Records of COUNT_DTYPE.
        order: The order of the rows within each context block.
        block_count: The number of blocks.

    Returns:
        The offset of each context block, and the pairs as records of PAIR_DTYPE. The value of a
        pair is the logarithm of its count.
    """
    result = np.empty(counts.shape[0], PAIR_DTYPE)
    result_indptr = np.zeros(block_count + 2, np.int64)
    cdef Pair[::1] pairs = result
    cdef int64_t[::1] positions = result_indptr
    cdef Py_ssize_t index, order_index, row
    cdef uint32_t context, block
    with nogil:
        # A counting sort: positions[block + 1] advances from the block's start to its end.
        for index in range(counts.shape[0]):
            positions[<uint32_t>counts[index].context % block_count + 2] += 1
        for index in range(block_count):
            positions[index + 2] += positions[index + 1]
        for order_index in range(order.shape[0]):
            row = order[order_index]
            for index in range(indptr[row], indptr[row + 1]):
                context = counts[index].context
                block = context % block_count
                pairs[positions[block + 1]] = Pair(
                    row, context // block_count, logf(counts[index].value)
                )
                positions[block + 1] += 1
    return result_indptr[:block_count + 1], result
