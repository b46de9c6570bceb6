"""Find the n-grams of many words, by sorting their occurrences one symbol at a time."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

import numpy as np

from .simd cimport prefetch


cdef enum:
    PREFETCH_DISTANCE = 24  # Occurrences between a prefetch and its use.
    KEY_SHIFT = 21
    WORD_END = 10
    BOUNDARY_SYMBOL = 32

SYMBOL_BITS = KEY_SHIFT


cdef packed struct Occurrence:
    uint32_t position
    int32_t word


cdef packed struct Node:
    uint64_t key  # (parent + 1) << 21 | symbol + 1
    uint32_t start, count  # The range of the n-gram's occurrences.
    uint32_t posting_start, word_count  # The range of its distinct words in the postings.
    uint32_t signature  # A hash of that set of words.

NODE = np.dtype(
    [("key", "u8")]
    + [(name, "u4") for name in ("start", "count", "posting_start", "word_count", "signature")]
)


cdef inline void write_postings(
    Node *node, const Occurrence *occurrences, int32_t *words
) noexcept nogil:
    cdef Py_ssize_t index, count = 0
    cdef int32_t previous_word = -1
    cdef uint64_t signature = 0, word_hash
    for index in range(node.count):
        words[count] = occurrences[index].word
        word_hash = (occurrences[index].word + 1) * 0x9E3779B97F4A7C15ULL
        word_hash = (word_hash ^ word_hash >> 32) * (occurrences[index].word != previous_word)
        signature += word_hash
        count += occurrences[index].word != previous_word
        previous_word = occurrences[index].word
    node.word_count, node.signature = count, signature ^ signature >> 32


cdef class NgramSorter:
    """Sorts the positions of `text` by the n-gram that starts at each.

    `text` is an array of code points, with a line feed after each word. The sort is stable, so the
    occurrences of an n-gram are in word order. Threads may extend disjoint nodes concurrently.
    """

    cdef const uint32_t[::1] text
    cdef uint32_t[:, ::1] occurrences
    cdef Py_ssize_t alphabet_size

    def __init__(self, text):
        self.text, self.alphabet_size = text, text.max(initial=0) + 1
        self.occurrences = np.empty((len(text) + PREFETCH_DISTANCE, 2), np.uint32)
        self.occurrences[len(text):] = 0
        cdef Py_ssize_t position
        cdef uint32_t word = 0
        with nogil:
            for position in range(self.text.shape[0]):
                self.occurrences[position, 0] = position
                self.occurrences[position, 1] = word
                word += self.text[position] == WORD_END

    def extend_nodes(
        self, parent_nodes, uint64_t first_node_id, int ngram_length, int32_t[::1] postings,
        Py_ssize_t posting_offset,
    ):
        """Extend n-grams by one symbol, with a counting sort of each parent's occurrences.

        Args:
            parent_nodes: Consecutive nodes of one level.
            first_node_id: The ID of the first parent.
            ngram_length: The length of the children's n-grams.
            postings: Receives the words of each child, unless None. It needs one element for each
                occurrence of the parents. A single space, the word boundary, gets no words.
            posting_offset: The first index of `postings` to write.

        Returns:
            The child nodes.
        """
        counts = parent_nodes["count"]
        result = np.empty(min(int(counts.sum()), len(counts) * self.alphabet_size), NODE)
        cdef const Node[::1] parents = parent_nodes
        cdef Node[::1] children = result
        cdef uint32_t[:, ::1] unsorted = np.empty((counts.max(), 3), np.uint32)
        cdef uint32_t[::1] buckets = np.zeros(self.alphabet_size, np.uint32)
        cdef uint32_t[::1] symbols = np.empty(self.alphabet_size + 1, np.uint32)
        cdef Occurrence *occurrences = <Occurrence *>&self.occurrences[0, 0]
        cdef const uint32_t *text = &self.text[0] + ngram_length - 1
        cdef Py_ssize_t parent, index, start, end, symbol_count, child_count = 0
        cdef uint32_t symbol
        cdef bint has_postings = postings is not None
        cdef Node *child
        with nogil:
            for parent in range(parents.shape[0]):
                start, symbol_count = parents[parent].start, 0
                for index in range(parents[parent].count):
                    prefetch(text + occurrences[start + index + PREFETCH_DISTANCE].position)
                    (<Occurrence *>&unsorted[index, 0])[0] = occurrences[start + index]
                    symbol = text[occurrences[start + index].position]
                    unsorted[index, 2] = symbols[symbol_count] = symbol
                    symbol_count += not buckets[symbol]
                    buckets[symbol] += 1
                end = start
                for index in range(symbol_count):
                    buckets[symbols[index]], end = end, end + buckets[symbols[index]]
                for index in range(parents[parent].count):
                    symbol = unsorted[index, 2]
                    occurrences[buckets[symbol]] = (<Occurrence *>&unsorted[index, 0])[0]
                    buckets[symbol] += 1
                for index in range(symbol_count):
                    symbol = symbols[index]
                    end, buckets[symbol] = buckets[symbol], 0
                    if symbol != WORD_END:
                        child = &children[child_count]
                        child[0] = Node(
                            (first_node_id + parent) << KEY_SHIFT | symbol + 1,
                            start, end - start, 0, 0, 0
                        )
                        if has_postings and (ngram_length > 1 or symbol != BOUNDARY_SYMBOL):
                            child.posting_start = posting_offset
                            write_postings(child, occurrences + start, &postings[posting_offset])
                            posting_offset += child.word_count
                        child_count += 1
                    start = end
        return result[:child_count].copy()
