# The vocabulary trie and the character tables, which the term scanner also reads.

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

cdef enum:
    ROOT = 0
    NO_NODE = -1
    NO_WORD = -1

# Character classes. A word can start at any IDEOGRAPH, but not inside a run of LETTER and DIGIT.
cdef enum:
    SPACE
    SYMBOL
    IDEOGRAPH
    LETTER
    DIGIT


# A trie node is a slot of an open-addressing table whose key is (parent, label).
cdef struct Node:
    int32_t parent
    uint32_t label  # 0 in an empty slot, else 2 * (code point + 1), plus 1 if there are children.
    int32_t word_id
    float log_probability


cdef class Segmenter:
    cdef list words
    cdef Node[::1] nodes
    cdef int hash_shift
    cdef int32_t[::1] next_homograph
    cdef uint32_t[::1] normalized_codes
    cdef bint whitespace_only
    cdef readonly double oov_log_probability

    cdef int insert_word(self, int32_t word_id, float log_probability, bint as_phrase) except -1
    cdef int32_t select_homograph(
        self, int32_t word_id, str text, Py_ssize_t start, Py_ssize_t end
    )
    cdef bint contains_span(self, const uint32_t *codes, Py_ssize_t length) noexcept

    cdef inline uint32_t normalize_code(self, uint32_t code) noexcept:
        return self.normalized_codes[code] or code


cdef struct Position:
    double score  # The log probability of the best segmentation of the text before this position.
    int32_t token_start  # The last token of that segmentation.
    int32_t word_id
    int32_t token_end  # Set by backtracking, at the start of each token.
    uint8_t character_class
    uint8_t is_boundary  # Whether a token may start here.


@cython.final
cdef class Lattice:
    cdef Segmenter segmenter
    cdef uint32_t[::1] codes
    cdef uint8_t[::1] position_bytes
    cdef Position *positions
    cdef Py_ssize_t length, capacity

    cdef int load_text(self, str text) except -1
    cdef void join_alphanumeric_runs(self) noexcept
    cdef Py_ssize_t count_digits(self, Py_ssize_t start) noexcept
    cdef void join_whole_fields(self) noexcept
    cdef Py_ssize_t find_field_end(self, Py_ssize_t index) noexcept
    cdef bint contains_symbol(self, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef void join_span(self, Py_ssize_t start, Py_ssize_t end) noexcept
    cdef void relax_edge(
        self, Py_ssize_t start, Py_ssize_t end, int32_t word_id, double log_probability
    ) noexcept
    cdef void find_best_path(self) noexcept


cdef inline Py_ssize_t find_slot(
    const Node *nodes, int hash_shift, int32_t parent, uint32_t code
) noexcept nogil:
    """Return the slot of the child of `parent` for `code`, or the empty slot where it belongs."""
    cdef uint64_t slot = ((<uint64_t>parent << 21 | code) * 0x9E3779B97F4A7C15ULL) >> hash_shift
    while nodes[slot].label and (
        nodes[slot].label >> 1 != code + 1 or nodes[slot].parent != parent
    ):
        slot = (slot + 1) & (<uint64_t>-1 >> hash_shift)
    return slot


cdef inline int32_t find_child(Segmenter segmenter, int32_t parent, uint32_t code) noexcept:
    """Return the child of node `parent` for the normalized `code`, or NO_NODE."""
    cdef const Node *nodes = &segmenter.nodes[0]
    if not nodes[parent].label & 1:
        return NO_NODE
    cdef Py_ssize_t slot = find_slot(nodes, segmenter.hash_shift, parent, code)
    return slot if nodes[slot].label else NO_NODE


cdef uint8_t classify_character(uint32_t code) noexcept
