"""Parse fastText's dictionary, and hash n-grams as fastText does."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcpy


def read_entries(
    const uint8_t[::1] data, Py_ssize_t max_entries, uint8_t[::1] text, int64_t[::1] counts
):
    """Parse complete dictionary entries: a word, a NUL, an 8-byte count and a 1-byte type.

    Args:
        data: The bytes to parse.
        max_entries: The maximum number of entries.
        text: Receives the NUL-terminated words.
        counts: Receives the counts.

    Returns:
        The numbers of entries, of bytes read from `data`, and of bytes written to `text`.
    """
    cdef Py_ssize_t entry_count = 0, read_bytes = 0, written_bytes = 0, length
    cdef const uint8_t *end
    max_entries = min(max_entries, counts.shape[0])
    while entry_count < max_entries and data.shape[0] - read_bytes > 9:
        end = <const uint8_t *>memchr(&data[read_bytes], 0, data.shape[0] - read_bytes - 9)
        if end == NULL:
            break
        length = end + 1 - &data[read_bytes]
        memcpy(&text[written_bytes], &data[read_bytes], length)
        memcpy(&counts[entry_count], end + 1, 8)
        entry_count += 1
        read_bytes += length + 9
        written_bytes += length
    return entry_count, read_bytes, written_bytes


cdef inline uint8_t get_marked_byte(
    const uint8_t *word, int64_t length, int64_t position
) noexcept nogil:
    """Return the byte at `position` of the word enclosed in the markers < and >."""
    return c"<" if position == 0 else c">" if position > length else word[position - 1]


cdef inline bint is_continuation_byte(
    const uint8_t *word, int64_t length, int64_t position
) noexcept nogil:
    return get_marked_byte(word, length, position) & 0xC0 == 0x80


def hash_ngrams(
    const uint8_t[::1] text,
    const int64_t[::1] offsets,
    const int64_t[::1] lengths,
    int32_t min_n,
    int32_t max_n,
    uint32_t bucket_count,
    int64_t[::1] indptr,
    int32_t[::1] indices,
):
    """Write the buckets of each word's UTF-8 character n-grams to the CSR `indptr` and `indices`.

    If `indices` is None, only `indptr` is written. A word is enclosed in < and >, but a marker
    alone is not an n-gram. The hash is FNV-1a on signed bytes.
    """
    cdef Py_ssize_t word_index
    cdef int64_t length, start, end, ngram_length, entry_count = 0
    cdef uint32_t ngram_hash
    cdef const uint8_t *word
    cdef bint has_output = indices is not None
    with nogil:
        for word_index in range(offsets.shape[0]):
            indptr[word_index] = entry_count
            word, length = &text[offsets[word_index]], lengths[word_index]
            for start in range(length + 2):
                if is_continuation_byte(word, length, start):
                    continue
                ngram_hash, ngram_length = 2166136261U, 0
                for end in range(start + 1, length + 3):
                    ngram_hash ^= <uint32_t><int8_t>get_marked_byte(word, length, end - 1)
                    ngram_hash *= 16777619U
                    if is_continuation_byte(word, length, end):
                        continue
                    ngram_length += 1
                    if ngram_length > max_n:
                        break
                    if ngram_length >= min_n and (ngram_length > 1 or 0 < start <= length):
                        if has_output:
                            indices[entry_count] = ngram_hash % bucket_count
                        entry_count += 1
        indptr[offsets.shape[0]] = entry_count
