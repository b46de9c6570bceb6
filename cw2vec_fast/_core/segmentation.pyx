"""Viterbi segmentation under a unigram model. embeddings/tokenizer.py states the rules."""

import unicodedata

import numpy as np

from cw2vec_fast.errors import Cw2vecError

cimport cython
from cpython.unicode cimport (
    Py_UNICODE_ISALNUM, Py_UNICODE_ISDECIMAL, Py_UNICODE_ISSPACE, Py_UNICODE_TOLOWER,
)
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

cdef enum:
    CODE_POINT_COUNT = 0x110000
    FIRST_CJK_CODE = 0x2E80
    # In segmented text, a longer run of ideographs is more often unsegmented than a word.
    MAX_OOV_WORD_LENGTH = 4

# The class and the lowercase form of each character before the CJK blocks.
cdef uint8_t[FIRST_CJK_CODE] character_classes
cdef uint32_t[::1] lowercase_codes = np.zeros(FIRST_CJK_CODE, np.uint32)


cdef void fill_character_tables():
    cdef Py_UCS4 character
    cdef uint32_t code
    for code in range(FIRST_CJK_CODE):
        character = <Py_UCS4>code
        lowercase_codes[code] = Py_UNICODE_TOLOWER(character)
        if Py_UNICODE_ISSPACE(character):
            character_classes[code] = SPACE
            lowercase_codes[code] = ord(" ")
        elif Py_UNICODE_ISDECIMAL(character):
            character_classes[code] = DIGIT
        elif code < 0x2000 and (
            Py_UNICODE_ISALNUM(character) or unicodedata.category(character).startswith("M")
        ):
            character_classes[code] = LETTER
        else:
            character_classes[code] = IDEOGRAPH if Py_UNICODE_ISALNUM(character) else SYMBOL


fill_character_tables()


cdef uint8_t classify_character(uint32_t code) noexcept:
    if 0x3400 <= code < 0xA000:
        return IDEOGRAPH
    if code < FIRST_CJK_CODE:
        return character_classes[code]
    if 0xAC00 <= code < 0xD7A4:  # Hangul is written with spaces between words.
        return LETTER
    if Py_UNICODE_ISSPACE(<Py_UCS4>code):
        return SPACE
    return IDEOGRAPH if Py_UNICODE_ISALNUM(<Py_UCS4>code) else SYMBOL


@cython.final
cdef class Lattice:
    """The buffers for one text at a time."""

    def __init__(self, Segmenter segmenter):
        self.segmenter = segmenter

    cdef int load_text(self, str text) except -1:
        cdef Py_ssize_t index
        self.length = len(text)
        if self.length >= self.capacity:
            self.capacity = max(2 * self.capacity, self.length + 1)
            self.codes = np.empty(self.capacity, np.uint32)
            self.position_bytes = np.empty(self.capacity * sizeof(Position), np.uint8)
            self.positions = <Position *>&self.position_bytes[0]
        for index in range(self.length + 1):
            self.codes[index] = (
                self.segmenter.normalize_code(<Py_UCS4>text[index])
                if index < self.length else ord(" ")
            )
            self.positions[index].character_class = classify_character(self.codes[index])
            self.positions[index].is_boundary = True
            self.positions[index].score = -INFINITY
        return 0

    cdef void join_alphanumeric_runs(self) noexcept:
        """Remove the boundaries inside Latin words and numbers: don't, user_id, 1,000.5%."""
        cdef Position *positions = self.positions
        cdef Py_ssize_t index
        cdef uint8_t previous, following
        cdef uint32_t code
        for index in range(1, self.length):
            previous = positions[index - 1].character_class
            if previous < LETTER:
                continue
            code, following = self.codes[index], positions[index + 1].character_class
            if positions[index].character_class >= LETTER or (
                code == ord("%") and previous == DIGIT
            ):
                positions[index].is_boundary = False
            elif following >= LETTER and (
                code == ord("_")
                or (code == ord("'") and previous == following == LETTER)
                or (code == ord(".") and previous == following == DIGIT)
                or (code == ord(",") and previous == DIGIT and self.count_digits(index + 1) == 3)
            ):
                positions[index].is_boundary = positions[index + 1].is_boundary = False

    cdef Py_ssize_t count_digits(self, Py_ssize_t start) noexcept:
        cdef Py_ssize_t end = start
        while self.positions[end].character_class == DIGIT:
            end += 1
        return end - start

    cdef void join_whole_fields(self) noexcept:
        """Remove the boundaries inside each whitespace-delimited field that is one token."""
        cdef Py_ssize_t start = 0, end, known_count = 0, field_count = 0
        while start < self.length:
            end = self.find_field_end(start)
            if end > start:
                field_count += 1
                if self.segmenter.whitespace_only or self.segmenter.contains_span(
                    &self.codes[start], end - start
                ):
                    known_count += 1
                    self.join_span(start, end)
            start = end + 1
        if known_count == field_count or 2 * known_count < field_count:
            return
        # The text is segmented already, so its short out-of-vocabulary fields are words.
        start = 0
        while start < self.length:
            end = self.find_field_end(start)
            if end - start <= MAX_OOV_WORD_LENGTH and not self.contains_symbol(start, end):
                self.join_span(start, end)
            start = end + 1

    cdef Py_ssize_t find_field_end(self, Py_ssize_t index) noexcept:
        while self.positions[index].character_class != SPACE:
            index += 1
        return index

    cdef bint contains_symbol(self, Py_ssize_t start, Py_ssize_t end) noexcept:
        cdef Py_ssize_t index
        for index in range(start, end):
            if self.positions[index].character_class == SYMBOL:
                return True
        return False

    cdef void join_span(self, Py_ssize_t start, Py_ssize_t end) noexcept:
        cdef Py_ssize_t index
        for index in range(start + 1, end):
            self.positions[index].is_boundary = False

    cdef void relax_edge(
        self, Py_ssize_t start, Py_ssize_t end, int32_t word_id, double log_probability
    ) noexcept:
        cdef Position *target = &self.positions[end]
        cdef double score = self.positions[start].score + log_probability
        if score > target.score:
            target.score, target.token_start, target.word_id = score, start, word_id

    cdef void find_best_path(self) noexcept:
        """Set `token_end` at the start of each token of the most probable segmentation."""
        cdef Position *positions = self.positions
        cdef const Node *nodes = &self.segmenter.nodes[0]
        cdef Py_ssize_t start = 0, end, next_start
        cdef int32_t node
        positions[0].score = 0
        while start < self.length:
            next_start = start + 1
            while not positions[next_start].is_boundary:
                next_start += 1
            if positions[start].character_class == SPACE:
                self.relax_edge(start, next_start, NO_WORD, 0)
            else:
                node = ROOT
                for end in range(start + 1, self.length + 1):
                    node = find_child(self.segmenter, node, self.codes[end - 1])
                    if node == NO_NODE:
                        break
                    if nodes[node].word_id != NO_WORD and positions[end].is_boundary:
                        self.relax_edge(
                            start, end, nodes[node].word_id, nodes[node].log_probability
                        )
                self.relax_edge(start, next_start, NO_WORD, self.segmenter.oov_log_probability)
            start = next_start
        end = self.length
        while end:
            positions[positions[end].token_start].token_end = end
            end = positions[end].token_start


cdef class Segmenter:
    """A trie of normalized words. Words with one normalized form, homographs, share a node."""

    def __init__(
        self,
        list words not None,
        const float[::1] log_probabilities not None,
        double oov_log_probability,
        const int32_t[:, :] normalization_map not None,
        bint whitespace_only,
        bint ignore_case,
    ):
        cdef Py_ssize_t index, max_node_count = 1
        cdef str word
        cdef list phrase_ids = []
        if log_probabilities.shape[0] != len(words):
            raise ValueError(
                f"log_probabilities must have {len(words)} items, got {log_probabilities.shape[0]}"
            )
        self.words, self.whitespace_only = words.copy(), whitespace_only
        self.oov_log_probability = oov_log_probability
        self.normalized_codes = build_code_table(normalization_map, whitespace_only, ignore_case)
        for index in range(len(words)):
            word = words[index]
            max_node_count += len(word)
            if not whitespace_only and "_" in word:
                max_node_count += len(word)
                phrase_ids.append(index)
        bit_count = int(max_node_count + max_node_count // 4 + 1).bit_length()
        if bit_count > 31:
            raise ValueError(f"words must have under 2**30 characters, got {max_node_count}")
        self.hash_shift = 64 - bit_count
        self.nodes = np.zeros(1 << bit_count, "i4,u4,i4,f4")
        # The root's label marks its slot as used, and its parent matches no lookup.
        self.nodes[ROOT] = Node(NO_NODE, 2, NO_WORD, 0)
        self.next_homograph = np.full(len(words), NO_WORD, np.int32)
        for index in range(len(words)):
            self.insert_word(index, log_probabilities[index], False)
        for index in phrase_ids:
            self.insert_word(index, log_probabilities[index], True)

    cdef int insert_word(self, int32_t word_id, float log_probability, bint as_phrase) except -1:
        """Insert a word or, with `as_phrase`, its form in raw text: new york, 维生素c."""
        cdef str word = self.words[word_id]
        cdef Node *nodes = &self.nodes[0]
        cdef Py_ssize_t index, parent, node = ROOT, length = len(word)
        cdef uint32_t code
        cdef int32_t first_id
        for index in range(length):
            code = self.normalize_code(<Py_UCS4>word[index])
            if code == ord(" "):
                return 0
            if as_phrase and code == ord("_") and 0 < index < length - 1:
                if min(
                    classify_character(self.normalize_code(<Py_UCS4>word[index - 1])),
                    classify_character(self.normalize_code(<Py_UCS4>word[index + 1])),
                ) < LETTER:
                    continue
                code = ord(" ")
            parent, node = node, find_slot(nodes, self.hash_shift, node, code)
            if not nodes[node].label:
                nodes[parent].label |= 1
                nodes[node] = Node(parent, 2 * (code + 1), NO_WORD, 0)
        first_id = nodes[node].word_id
        if first_id == NO_WORD:
            nodes[node].word_id, nodes[node].log_probability = word_id, log_probability
        elif not as_phrase:
            nodes[node].log_probability = max(nodes[node].log_probability, log_probability)
            self.next_homograph[word_id] = self.next_homograph[first_id]
            self.next_homograph[first_id] = word_id
        return 0

    cdef int32_t select_homograph(
        self, int32_t word_id, str text, Py_ssize_t start, Py_ssize_t end
    ):
        """Return the first homograph of `word_id` that equals `text[start:end]`, else `word_id`."""
        cdef int32_t selected_id = word_id, other_id = self.next_homograph[word_id]
        cdef str token = text[start:end]
        if token != self.words[word_id]:
            while other_id != NO_WORD:  # In descending order, so the last match is the first row.
                if token == self.words[other_id]:
                    selected_id = other_id
                other_id = self.next_homograph[other_id]
        return selected_id

    cdef bint contains_span(self, const uint32_t *codes, Py_ssize_t length) noexcept:
        cdef Py_ssize_t index
        cdef int32_t node = ROOT
        for index in range(length):
            node = find_child(self, node, codes[index])
            if node == NO_NODE:
                return False
        return self.nodes[node].word_id != NO_WORD

    def normalize_text(self, str text not None):
        """Return `text` as the trie compares it. The length does not change."""
        return "".join([chr(self.normalize_code(character)) for character in text])

    def encode_texts(self, texts, Py_ssize_t max_text_length):
        """Return the CSR `indptr` and token IDs of `texts`, and the distinct OOV tokens."""
        cdef Lattice lattice = Lattice(self)
        cdef dict oov_ids = {}
        cdef str text
        cdef Py_ssize_t start, end, text_count = 0, token_count = 0
        cdef int32_t token_id
        cdef uint8_t character_class
        cdef int64_t[::1] indptr = np.zeros(16, np.int64)
        cdef int32_t[::1] token_ids = np.empty(64, np.int32)
        for item in texts:
            text = str.__str__(item)  # Accepts subclasses, such as NumPy's strings.
            if len(text) > max_text_length:
                raise Cw2vecError(
                    f"text {text_count + 1:,} has {len(text):,} characters; "
                    f"the limit is {max_text_length:,}"
                )
            if token_count + len(text) > token_ids.shape[0]:
                token_ids = grow_array(token_ids, token_count, token_count + len(text))
            lattice.load_text(text)
            lattice.join_alphanumeric_runs()
            lattice.join_whole_fields()
            lattice.find_best_path()
            end = 0
            while end < lattice.length:
                start, end = end, lattice.positions[end].token_end
                token_id = lattice.positions[end].word_id
                if token_id == NO_WORD:
                    character_class = lattice.positions[start].character_class
                    if character_class == SPACE or (
                        character_class == SYMBOL and not self.whitespace_only
                    ):
                        continue
                    token_id = oov_ids.setdefault(text[start:end], len(self.words) + len(oov_ids))
                elif self.next_homograph[token_id] != NO_WORD:
                    token_id = self.select_homograph(token_id, text, start, end)
                token_ids[token_count] = token_id
                token_count += 1
            text_count += 1
            if text_count == indptr.shape[0]:
                indptr = grow_array(indptr, text_count, text_count + 1)
            indptr[text_count] = token_count
        return np.asarray(indptr)[:text_count + 1], np.asarray(token_ids)[:token_count], [*oov_ids]


cdef grow_array(buffer, Py_ssize_t used_count, Py_ssize_t min_count):
    """Return a larger array that starts with the first `used_count` items of `buffer`."""
    array = np.asarray(buffer)
    larger = np.empty(max(min_count, 2 * len(array)), array.dtype)
    larger[:used_count] = array[:used_count]
    return larger


cdef build_code_table(
    const int32_t[:, :] normalization_map, bint whitespace_only, bint ignore_case
):
    """Return the normalized form of each code point, with 0 for one that does not change."""
    table = np.zeros(CODE_POINT_COUNT, np.uint32)
    if whitespace_only:
        return table
    table[:FIRST_CJK_CODE] = lowercase_codes
    if ignore_case:
        table[0xFF01:0xFF5F] = lowercase_codes[0x21:0x7F]  # Full-width ASCII.
    else:
        table[table != ord(" ")] = 0
    table[0x3000], table[ord("’")] = ord(" "), ord("'")
    sources, targets = np.asarray(normalization_map).T
    table[sources] = np.where(table[targets], table[targets], targets)
    return table
