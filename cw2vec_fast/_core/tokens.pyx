"""Split UTF-8 into tokens and assign token IDs, without the GIL.

Only distinct tokens need validation: an invalid byte is never classified as whitespace, so it is
always part of a token.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy

import numpy as np

from .hashing cimport finalize_hash, update_hash
from .simd cimport prefetch
from .table cimport Slot, Table, hash_to_slot, probe_slot, reserve_slots


cdef enum:
    MAX_TOKEN_LENGTH = 256
    MIN_RUN_IDEOGRAPHS = 6  # Few words have this many ideographs; most unsegmented clauses do.
    MIN_SENTENCE_IDEOGRAPHS = 32  # No word or proper name has this many ideographs.
    BATCH_SIZE = 64  # Tokens whose table slots are fetched together.
    MAX_INLINE_BYTES = 7  # A token of at most this many bytes is stored in its key.
    PADDING = 16
    LINE_END = -1
    # A character's class: its number of bytes, and these flags.
    WIDTH_MASK = 7
    IDEOGRAPH = 8
    SPACE = 16
    NEWLINE = 32

MAX_TOKEN_CHARACTERS = MAX_TOKEN_LENGTH
LINE_BREAKS = "\n\x85\u2028\u2029"
INVISIBLE_SPACES = "\u200b\ufeff"
SENTENCE_END = "</s>"  # word2vec.c's name for a line end.

cdef uint8_t class_by_first_byte[256]
cdef Table wide_spaces = Table(NULL, 0, 0)


cdef void initialize_character_classes():
    cdef uint64_t key
    cdef int code
    cdef Py_UCS4 code_point
    for code in range(256):
        class_by_first_byte[code] = 1 + (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0)
    spaces = INVISIBLE_SPACES
    for code in range(0x10000):
        code_point = code
        if code_point.isspace():
            spaces += chr(code)
    reserve_slots(&wide_spaces, len(spaces))
    for character in spaces:
        data = character.encode()
        key = int.from_bytes(data, "big")
        code = len(data) | SPACE | NEWLINE * (character in LINE_BREAKS + "\r")
        if len(data) == 1:
            class_by_first_byte[key] = code
        else:
            probe_slot(&wide_spaces, key, hash_to_slot(&wide_spaces, key))[0] = Slot(key, code)


initialize_character_classes()


cdef inline int classify_character(const uint8_t *text) noexcept nogil:
    """Return the class of the character at `text`. Three bytes must be readable."""
    if 0xE4 <= text[0] < 0xEA:
        return 3 | IDEOGRAPH
    cdef int character_class = class_by_first_byte[text[0]]
    if text[0] < 0xC0 or text[0] >= 0xF0:
        return character_class + (text[0] == 13 and text[1] == 10)
    cdef uint32_t data = (text[0] << 16 | text[1] << 8 | text[2]) >> 8 * (3 - character_class)
    # The rest of the ideographs from U+3400, and hiragana.
    if 0xE39080 <= data < 0xE40000 or 0xE38181 <= data < 0xE38297:
        return 3 | IDEOGRAPH
    return character_class | probe_slot(&wide_spaces, data, hash_to_slot(&wide_spaces, data)).value


cdef struct Word:
    int64_t count
    int64_t first_position  # Breaks ties between equal counts.
    int64_t start  # The offset of its bytes, which end at the next word's start.


cdef struct Token:
    uint64_t key
    Py_ssize_t start
    Py_ssize_t length  # Zero for a line end.


# The rows of the tables that corpus/unsegmented.py evaluates.
cdef struct Line:
    int64_t content_hash
    int64_t multiplicity
    int64_t byte_count  # The bytes of its tokens, plus one separator for each.


cdef enum LongTokenKind:
    WORD  # In a line that is segmented.
    RUN  # In a line that is mostly long tokens.
    SENTENCE  # As RUN, but too long for a word, or with a full stop.


cdef struct LongToken:
    int64_t occurrence_hash  # The line's hash, with the token's ordinal in the low bits.
    int64_t multiplicity
    int64_t byte_count
    int64_t line_index
    uint64_t key
    int64_t kind


cdef inline void finish_long_tokens(
    LongToken *tokens, Py_ssize_t count, int64_t line_hash, bint is_segmented
) noexcept nogil:
    """Complete the rows of one line's long tokens."""
    cdef Py_ssize_t index
    for index in range(count):
        tokens[index].occurrence_hash = line_hash ^ index
        if is_segmented:
            tokens[index].kind = WORD


cdef bint has_full_stop(const uint8_t *token, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(length - 2):
        if not memcmp(token + index, b"\xe3\x80\x82", 3):
            return True
    return False


cdef inline uint64_t make_key(const uint8_t *token, Py_ssize_t length) noexcept nogil:
    """Return the hash table key of `token`. Eight bytes must be readable, even if it is shorter."""
    cdef uint64_t part, key = length
    cdef Py_ssize_t index
    if length <= MAX_INLINE_BYTES:
        memcpy(&part, token, 8)
        return part & ((1ULL << 8 * length) - 1) | key << 56
    for index in range(0, length, 8):
        memcpy(&part, token + min(index, length - 8), 8)
        key = (key ^ key >> 32 ^ part) * 0xBF58476D1CE4E5B9ULL
    return key | 1ULL << 63


cdef inline bint are_equal(const uint8_t *a, const uint8_t *b, Py_ssize_t length) noexcept nogil:
    """Compare two tokens of at least eight bytes. The compiler inlines a fixed-size `memcmp`."""
    cdef Py_ssize_t index
    for index in range(8, length - 8, 8):
        if memcmp(a + index, b + index, 8):
            return False
    return not memcmp(a, b, 8) and not memcmp(a + length - 8, b + length - 8, 8)


cdef uint64_t SENTENCE_END_KEY = make_key(SENTENCE_END.encode().ljust(8), len(SENTENCE_END))


cdef void *reallocate_memory(void *memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef class Lexicon:
    """Maps distinct tokens to IDs in order of insertion, and counts them. Not thread-safe."""

    cdef Table table
    cdef Word *entries
    cdef uint8_t *characters
    cdef Py_ssize_t entry_capacity, character_capacity
    cdef Py_ssize_t size
    # The `Line` rows and the token IDs of a block. Their worst-case size is mostly untouched, and
    # reuse avoids page faults.
    cdef object line_buffer, id_buffer
    cdef int64_t overlong_count, line_count, nonempty_line_count, long_token_count

    def __cinit__(self):
        self.reset_storage()

    cdef int reset_storage(self) except -1:
        """Allocate the storage of an empty lexicon. `table` must have no slots."""
        self.size = self.entry_capacity = self.character_capacity = 0
        self.line_buffer = self.id_buffer = None
        self.entries = <Word *>reallocate_memory(self.entries, sizeof(Word))
        self.entries[0].start = 0
        self.characters = <uint8_t *>reallocate_memory(self.characters, PADDING)
        return reserve_slots(&self.table, BATCH_SIZE)

    def __dealloc__(self):
        free(self.table.slots)
        free(self.entries)
        free(self.characters)

    cdef inline int32_t intern_token(
        self, uint64_t key, const uint8_t *characters, Py_ssize_t length, int64_t position
    ) except -2 nogil:
        """Return the ID of the token `characters`, and insert it if it is new."""
        cdef Slot *slot = probe_slot(&self.table, key, hash_to_slot(&self.table, key))
        cdef Word *word
        while slot.key:
            if length <= MAX_INLINE_BYTES:
                return slot.value
            word = self.entries + slot.value
            if word[1].start - word.start == length and are_equal(
                self.characters + word.start, characters, length
            ):
                return slot.value
            slot = probe_slot(&self.table, key, slot - self.table.slots + 1)
        self.append_word(characters, length, position)
        slot.key = key
        slot.value = self.size - 1
        reserve_slots(&self.table, self.size)
        return self.size - 1

    cdef int append_word(
        self, const uint8_t *characters, Py_ssize_t length, int64_t position
    ) except -1 nogil:
        cdef int64_t start = self.entries[self.size].start
        if self.size == 0x7FFFFFFE:
            with gil:
                raise MemoryError(f"a lexicon is limited to {self.size} distinct tokens")
        if self.size + 2 > self.entry_capacity:
            self.entry_capacity = 2 * self.size + 1024
            self.entries = <Word *>reallocate_memory(
                self.entries, self.entry_capacity * sizeof(Word)
            )
        if start + length + PADDING > self.character_capacity:
            self.character_capacity = 2 * (start + length) + 1024
            self.characters = <uint8_t *>reallocate_memory(self.characters, self.character_capacity)
        memcpy(self.characters + start, characters, length)
        self.entries[self.size].count = 0
        self.entries[self.size].first_position = position
        self.size += 1
        self.entries[self.size].start = start + length
        return 0

    cdef int encode_batch(
        self, const Token *batch, int count, const uint8_t *text, int32_t *token_ids,
        int64_t position,
    ) except -1 nogil:
        """Look up and count `batch`. Each loop prefetches what the next one reads."""
        cdef int index, unverified_count = 0
        cdef int unverified[BATCH_SIZE]
        cdef const Token *token
        cdef Slot *slot
        for index in range(count):
            token = batch + index
            slot = probe_slot(&self.table, token.key, hash_to_slot(&self.table, token.key))
            token_ids[index] = slot.value
            prefetch(self.entries + slot.value)
            unverified[unverified_count] = index
            unverified_count += (slot.key == 0) | (token.length > MAX_INLINE_BYTES)
        for index in range(unverified_count):
            prefetch(self.characters + self.entries[token_ids[unverified[index]]].start)
        for index in range(unverified_count):
            token = batch + unverified[index]
            token_ids[unverified[index]] = LINE_END if not token.length else self.intern_token(
                token.key, text + token.start, token.length, position + unverified[index]
            )
        for index in range(count):
            if token_ids[index] >= 0:
                self.entries[token_ids[index]].count += 1
        return 0

    def encode_text(self, const uint8_t[::1] data, int token_type, int64_t position):
        """Tokenize text, and count its tokens.

        Args:
            data: UTF-8 text.
            token_type: 0 for words, or else the length of the character n-grams.
            position: The corpus position of the first token.

        Returns:
            The token IDs, with -1 for a line end; the bytes of the new tokens; the number of
            overlong tokens; the number of line ends; and, for words, the tables of `Line` and
            `LongToken`.
        """
        cdef Py_ssize_t length = data.shape[0], count
        cdef Py_ssize_t old_byte_count = self.entries[self.size].start
        cdef uint8_t[::1] text = np.empty(length + PADDING, np.uint8)
        if self.id_buffer is None or len(self.id_buffer) <= length:
            self.id_buffer = np.empty(2 * length + 1, np.int32)
            self.line_buffer = np.empty((length + 2, 3), np.int64)
        cdef int32_t[::1] token_ids = self.id_buffer
        lines = self.line_buffer
        long_tokens = np.empty((length // (3 * MIN_RUN_IDEOGRAPHS) + 2, 6), np.int64)
        cdef int64_t[:, ::1] line_view = lines, long_token_view = long_tokens
        self.overlong_count = self.line_count = self.nonempty_line_count = self.long_token_count = 0
        with nogil:
            text[:length] = data
            text[length:] = 32
            if token_type:
                length = remove_spaces(&text[0], length)
                text[length:] = 32
            count = self.scan_tokens(
                &text[0], length, token_type, &token_ids[0], position,
                <Line *>&line_view[0, 0], <LongToken *>&long_token_view[0, 0],
            )
        new_bytes = self.characters[old_byte_count:self.entries[self.size].start]
        lines = lines[:self.nonempty_line_count].copy()
        long_tokens = long_tokens[:self.long_token_count].copy()
        result = self.id_buffer[:count].copy()
        return result, new_bytes, self.overlong_count, self.line_count, lines, long_tokens

    cdef Py_ssize_t scan_tokens(
        self, const uint8_t *text, Py_ssize_t length, int token_type, int32_t *token_ids,
        int64_t position, Line *lines, LongToken *long_tokens,
    ) except -1 nogil:
        cdef Token batch[BATCH_SIZE]
        cdef Py_ssize_t start, end, character_count, ideograph_count, index = 0, count = 0
        cdef Py_ssize_t long_token_count = 0, line_bytes = 0
        cdef Py_ssize_t word_ideographs = 0, run_ideographs = 0
        cdef bint is_sentence
        cdef int character_class, batch_length = 0
        cdef uint64_t key, line_state = 0
        cdef int64_t line_hash
        while index < length:
            start = end = index
            character_count = ideograph_count = 0
            character_class = classify_character(text + end)
            while not character_class & SPACE and (not token_type or character_count < token_type):
                ideograph_count += character_class & IDEOGRAPH != 0
                character_count += 1
                end += character_class & WIDTH_MASK
                character_class = classify_character(text + end)
            key = make_key(text + start, end - start)
            if token_type or not character_count:
                index += classify_character(text + start) & WIDTH_MASK
            else:
                index = end + (0 if character_class & NEWLINE else character_class & WIDTH_MASK)
                line_state = update_hash(line_state, key)
                line_bytes += end - start + 1
                if ideograph_count < MIN_RUN_IDEOGRAPHS:
                    word_ideographs += ideograph_count
                else:
                    run_ideographs += ideograph_count
                    is_sentence = ideograph_count >= MIN_SENTENCE_IDEOGRAPHS
                    is_sentence = is_sentence or character_count > MAX_TOKEN_LENGTH
                    is_sentence = is_sentence or has_full_stop(text + start, end - start)
                    long_tokens[long_token_count] = LongToken(
                        0, 1, end - start, self.line_count, key, SENTENCE if is_sentence else RUN
                    )
                    long_token_count += 1
            if (not character_count and character_class & NEWLINE) or index >= length:
                if line_bytes:
                    line_hash = finalize_hash(line_state)
                    lines[self.nonempty_line_count] = Line(line_hash, 1, line_bytes)
                    self.nonempty_line_count += 1
                    finish_long_tokens(
                        long_tokens + self.long_token_count,
                        long_token_count - self.long_token_count,
                        line_hash,
                        run_ideographs <= 2 * word_ideographs,
                    )
                    self.long_token_count = long_token_count
                line_state = line_bytes = word_ideographs = run_ideographs = 0
                self.line_count += not character_count and character_class & NEWLINE != 0
            if character_count > MAX_TOKEN_LENGTH:
                self.overlong_count += 1
            elif character_count >= max(token_type, 1) or (
                not character_count and character_class & NEWLINE
            ):
                batch[batch_length] = Token(
                    key, start, 0 if key == SENTENCE_END_KEY else end - start
                )
                prefetch(self.table.slots + hash_to_slot(&self.table, key))
                batch_length += 1
            if batch_length == BATCH_SIZE or index >= length:
                self.encode_batch(batch, batch_length, text, token_ids + count, position + count)
                count += batch_length
                batch_length = 0
        return count

    def extract_words(self):
        """Return the columns of a `WordTable` with a row for each ID, and empty the lexicon."""
        cdef Py_ssize_t index, length, size = self.size
        columns = (
            np.empty(size, np.uint64),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.zeros(size + 1, np.int64),
            np.empty(self.entries[size].start + size, np.uint8),
        )
        cdef uint64_t[::1] keys = columns[0]
        cdef int64_t[::1] counts = columns[1], first_positions = columns[2], indptr = columns[3]
        cdef uint8_t[::1] data = columns[4]
        cdef Word *word
        with nogil:
            free(self.table.slots)
            self.table = Table(NULL, 0, 0)
            for index in range(size):
                word = self.entries + index
                length = word[1].start - word.start
                keys[index] = make_key(self.characters + word.start, length)
                counts[index], first_positions[index] = word.count, word.first_position
                indptr[index + 1] = indptr[index] + length + 1
                memcpy(&data[indptr[index]], self.characters + word.start, length)
                data[indptr[index] + length] = c"\n"
        self.reset_storage()
        return columns


cdef Py_ssize_t remove_spaces(uint8_t *text, Py_ssize_t length) noexcept nogil:
    """Remove whitespace other than line ends from `text` in place, and return the new length."""
    cdef Py_ssize_t index = 0, kept_count = 0, byte
    cdef int character_class
    while index < length:
        character_class = classify_character(text + index)
        for byte in range(character_class & WIDTH_MASK):
            text[kept_count + byte] = text[index + byte]
        kept_count += (
            0 if character_class & (SPACE | NEWLINE) == SPACE else character_class & WIDTH_MASK
        )
        index += character_class & WIDTH_MASK
    return kept_count


def find_character_boundary(const uint8_t[::1] text):
    """Return the offset of a character that starts three to six bytes before the end of `text`."""
    cdef Py_ssize_t index = max(0, text.shape[0] - 3)
    while index > max(0, text.shape[0] - 6) and text[index] & 0xC0 == 0x80:
        index -= 1
    # A fourth consecutive continuation byte is invalid, so a split before it divides no character.
    if index == text.shape[0] - 6 and text[index] & 0xC0 == 0x80:
        return index + 3
    return index


def find_token_boundary(const uint8_t[::1] text):
    """Return the offset after the last space in `text`, or 0 if there is none.

    A space that starts in the last two bytes is ignored, because it may be incomplete.
    """
    cdef Py_ssize_t index
    for index in range(text.shape[0] - 3, -1, -1):
        if classify_character(&text[index]) & SPACE:
            return index + (classify_character(&text[index]) & WIDTH_MASK)
    return 0


def find_last_nonspace(bytes text, Py_ssize_t end):
    """Return the last non-space character of `text` before offset `end`.

    The result is empty if there is none, or if a line end is between it and `end`.
    """
    cdef const uint8_t *data = text
    cdef Py_ssize_t index
    cdef int character_class
    for index in range(end - 1, -1, -1):
        character_class = classify_character(data + index)
        if character_class & NEWLINE:
            break
        if not character_class & SPACE and data[index] & 0xC0 != 0x80:
            return text[index:index + (character_class & WIDTH_MASK)]
    return b""


def remap_token_ids(int32_t[::1] token_ids, const int32_t[::1] id_map):
    """Apply `id_map` to `token_ids` in place, and remove line ends and IDs that map to -1.

    The first ID after a line end is bitwise inverted.

    Returns:
        The number of remaining tokens, and whether a line end follows the last one.
    """
    cdef Py_ssize_t index, kept_count = 0
    cdef int32_t new_id, invert_mask = 0
    with nogil:
        for index in range(token_ids.shape[0]):
            if token_ids[index] == LINE_END:
                invert_mask = -1
                continue
            new_id = id_map[token_ids[index]]
            token_ids[kept_count] = new_id ^ invert_mask
            kept_count += new_id >= 0
            invert_mask &= new_id >> 31
    return kept_count, invert_mask != 0
