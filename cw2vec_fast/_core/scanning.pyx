"""Search a trie of terms from every position of a text, and score each match in its context.

text/scanner.py defines the model, and builds every index, which is not checked here.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from cw2vec_fast._core.character_similarity cimport compare_characters, compute_overlap
from cw2vec_fast._core.segmentation cimport (
    DIGIT, IDEOGRAPH, LETTER, NO_NODE, NO_WORD, ROOT, SPACE, SYMBOL,
    Lattice, Node, Position, Segmenter, find_child,
)

cdef enum:
    CODE_POINT_COUNT = 0x110000
    # The most symbols between two characters of a term. An emoji can have several code points.
    MAX_GAP_LENGTH = 8
    # The number of tokens on each side of a match that form its context.
    CONTEXT_SIZE = 8
    # A substitution cost is a byte in units of 1 / COST_SCALE.
    COST_SCALE = 16
    EXCLUDED = 255
    # Independent partial sums, which let the compiler vectorize a dot product.
    LANE_COUNT = 8

COST_UNITS, EXCLUDED_COST = COST_SCALE, EXCLUDED

# A partial match is abandoned when its score is this far below the threshold.
cdef float BEAM_WIDTH = 1.0
# The context is not evaluated for a match whose score is this far below the threshold.
cdef float MAX_CONTEXT_SCORE = 3.0
# Pinyin and characters of the same syllable cost at most this, and few look-alikes do.
cdef float MAX_HOMOPHONE_COST = 2.8
# A context word of this probability has half the weight of a rare word.
cdef float HALF_WEIGHT_PROBABILITY = 1e-3


cdef struct ScoreWeights:
    float bias
    float surprisal
    float term_log_probability
    float term_length
    float single_characters
    float additional_homophones
    float term_fit
    float written_fit
    float space_cost
    float punctuation_cost


cdef struct Cost:
    float substitutions
    float gap  # Only the costliest gap counts, because a disguise repeats its separator.
    int homophone_count


cdef inline Cost add_substitution(Cost cost, float added_cost) noexcept:
    cost.substitutions += added_cost
    cost.homophone_count += 0 < added_cost <= MAX_HOMOPHONE_COST
    return cost


@cython.final
cdef class Trie:
    """A trie in breadth-first order, with each node's children sorted by code point."""

    cdef const int32_t[::1] child_offsets, codes, key_ids
    cdef int32_t[::1] root_children

    def __init__(self, list keys):
        """Index the sorted, distinct, nonempty `keys`."""
        prefixes = sorted({key[:end] for key in keys for end in range(1, len(key) + 1)})
        prefixes = ["", *sorted(prefixes, key=len)]
        nodes = {prefix: node for node, prefix in enumerate(prefixes)}
        parents = np.array([nodes[prefix[:len(prefix) - 1]] for prefix in prefixes[1:]], np.int32)
        codes = np.array([0] + [ord(prefix[len(prefix) - 1]) for prefix in prefixes[1:]], np.int32)
        key_ids = np.full(len(nodes), NO_WORD, np.int32)
        key_ids[[nodes[key] for key in keys]] = np.arange(len(keys))
        self.codes, self.key_ids = codes, key_ids
        self.child_offsets = (parents.searchsorted(np.arange(len(nodes) + 1)) + 1).astype(np.int32)
        self.root_children = np.zeros(CODE_POINT_COUNT, np.int32)
        for node in range(1, self.child_offsets[1]):
            self.root_children[self.codes[node]] = node

    cdef inline int32_t get_child(self, int32_t node, int32_t code) noexcept:
        """Return the child of `node` for `code`, or 0."""
        if node == ROOT:
            return self.root_children[code]
        cdef int32_t middle, low = self.child_offsets[node], high = self.child_offsets[node + 1]
        while low < high:
            middle = (low + high) >> 1
            if self.codes[middle] < code:
                low = middle + 1
            else:
                high = middle
        return low if low < self.child_offsets[node + 1] and self.codes[low] == code else 0


@cython.final
cdef class SubstitutionCache:
    """The cost of reading a written Han character as each Han character of the terms.

    A written character's row is computed on first use, so the alphabets bound the memory.
    """

    cdef const int32_t[:, ::1] features
    cdef const uint64_t[:, ::1] trigrams
    cdef const uint8_t[:, ::1] cost_table
    cdef int32_t first_code
    # Column 0 is for the term characters that are not Han.
    cdef const int32_t[::1] column_codes, node_columns
    cdef uint8_t[:, ::1] costs
    # The columns that each row does not exclude, as `cost << 24 | column`, ascending.
    cdef uint32_t[::1] edges
    cdef int32_t[:, ::1] edge_ranges
    cdef Py_ssize_t edge_count
    # Each column's node at depth 1 (or 0), and its nodes at depth 2 with their parents' columns.
    cdef const int32_t[::1] first_nodes, second_offsets, second_nodes, second_parent_columns

    def __init__(self, Trie terms, features, trigrams, first_code, cost_table):
        self.features, self.trigrams = features, trigrams
        self.first_code, self.cost_table = first_code, cost_table
        codes, offsets = np.asarray(terms.codes), np.asarray(terms.child_offsets)
        is_han = (codes >= first_code) & (codes < first_code + len(features))
        column_codes, node_columns = np.unique(codes * is_han, return_inverse=True)
        node_columns = node_columns.astype(np.int32)
        self.column_codes, self.node_columns = column_codes, node_columns
        self.costs = np.zeros((len(features), len(column_codes)), np.uint8)
        self.edge_ranges = np.full((len(features), 2), -1, np.int32)
        self.edges = np.empty(len(column_codes), np.uint32)
        self.first_nodes = np.asarray(terms.root_children)[column_codes]
        nodes = np.arange(offsets[1], offsets[offsets[1]], dtype=np.int32)
        nodes = nodes[node_columns[nodes].argsort(kind="stable")]
        self.second_nodes = nodes
        self.second_parent_columns = node_columns[offsets.searchsorted(nodes, "right") - 1]
        self.second_offsets = (
            node_columns[nodes].searchsorted(np.arange(len(column_codes) + 1)).astype(np.int32)
        )

    cdef inline Py_ssize_t get_row(self, uint32_t code) noexcept:
        """Return the row of `code`, or -1 if it is not Han."""
        cdef Py_ssize_t row = <Py_ssize_t>code - self.first_code
        return row if 0 <= row < self.features.shape[0] else -1

    cdef int fill_row(self, Py_ssize_t row) except -1:
        cdef Py_ssize_t column, other, start = self.edge_count
        cdef uint32_t cost
        if start + self.costs.shape[1] > self.edges.shape[0]:
            self.edges = np.resize(self.edges, 2 * self.edges.shape[0])
        self.costs[row, 0] = EXCLUDED
        for column in range(1, self.costs.shape[1]):
            other = self.column_codes[column] - self.first_code
            cost = self.costs[row, column] = 0 if other == row else self.cost_table[
                compare_characters(
                    &self.features[row, 0], &self.features[other, 0],
                    self.first_code + row, self.first_code + other,
                ),
                compute_overlap(&self.trigrams[row, 0], &self.trigrams[other, 0]),
            ]
            if cost != EXCLUDED:
                self.edges[self.edge_count] = cost << 24 | column
                self.edge_count += 1
        self.edges.base[start:self.edge_count].sort()
        self.edge_ranges[row, 0], self.edge_ranges[row, 1] = start, self.edge_count
        return 0


cdef inline int quantize_budget(float budget) noexcept:
    """Return the highest byte cost within `budget`. The same character, at 0, is always within."""
    return <int>min(max(COST_SCALE * budget, 0), EXCLUDED - 1)


cdef inline float compute_dot(const float *a, const float *b, Py_ssize_t dim) noexcept:
    cdef float[LANE_COUNT] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef float total = 0
    cdef Py_ssize_t block, lane, column
    for block in range(dim // LANE_COUNT):
        for lane in range(LANE_COUNT):
            sums[lane] += a[block * LANE_COUNT + lane] * b[block * LANE_COUNT + lane]
    for column in range(dim - dim % LANE_COUNT, dim):
        total += a[column] * b[column]
    for lane in range(LANE_COUNT):
        total += sums[lane]
    return total


@cython.final
cdef class ContextScorer:
    """The weighted cosine of a vector with the tokens around a span of the best segmentation."""

    cdef const float[:, ::1] matrix
    cdef const float[::1] inverse_norms, word_weights, mean_unit_vector
    cdef float[::1] context
    cdef float baseline, written_fit
    cdef bint has_only_single_characters

    def __init__(self, matrix, inverse_norms, mean_unit_vector, log_probabilities):
        self.matrix, self.inverse_norms = matrix, inverse_norms
        self.mean_unit_vector = mean_unit_vector
        self.word_weights = np.float32(1) / (
            1 + np.exp(log_probabilities) / np.float32(HALF_WEIGHT_PROBABILITY)
        )
        self.context = np.zeros(matrix.shape[1], np.float32)

    cdef void load_span(self, Lattice lattice, Py_ssize_t start, Py_ssize_t end) noexcept:
        """Compute the context of the tokens from `start` to `end`, and their own fit with it."""
        cdef const Position *positions = lattice.positions
        cdef Py_ssize_t column, offset, word_count, dim = self.matrix.shape[1]
        cdef int32_t word_id
        cdef float squared_weights = 0.5  # Shrinks the fit with a short context toward 0.
        cdef float scale
        for column in range(dim):
            self.context[column] = 0
        offset, word_count = start, 0
        while offset > max(0, start - 8 * CONTEXT_SIZE) and word_count < CONTEXT_SIZE:
            word_id, offset = positions[offset].word_id, positions[offset].token_start
            if word_id != NO_WORD:
                squared_weights += self.add_word(word_id, word_count)
                word_count += 1
        offset, word_count = end, 0
        while offset < min(lattice.length, end + 8 * CONTEXT_SIZE) and word_count < CONTEXT_SIZE:
            offset = positions[offset].token_end
            if positions[offset].word_id != NO_WORD:
                squared_weights += self.add_word(positions[offset].word_id, word_count)
                word_count += 1
        scale = 1 / sqrtf(squared_weights)
        for column in range(dim):
            self.context[column] *= scale
        self.baseline = compute_dot(&self.context[0], &self.mean_unit_vector[0], dim)

        offset, word_count, self.written_fit, self.has_only_single_characters = start, 0, 0, True
        while offset < end:
            self.has_only_single_characters &= positions[offset].token_end == offset + 1
            offset = positions[offset].token_end
            word_id = positions[offset].word_id
            if word_id != NO_WORD:
                self.written_fit += self.compute_fit(
                    &self.matrix[word_id, 0], self.inverse_norms[word_id]
                )
                word_count += 1
        self.written_fit /= max(word_count, 1)

    cdef inline float add_word(self, int32_t word_id, Py_ssize_t distance) noexcept:
        """Add a word to the context, and return the square of its weight."""
        cdef float weight = self.word_weights[word_id] / (1 + 0.5 * distance)
        cdef float scale = weight * self.inverse_norms[word_id]
        cdef float *context = &self.context[0]
        cdef const float *row = &self.matrix[word_id, 0]
        cdef Py_ssize_t column
        for column in range(self.matrix.shape[1]):
            context[column] += scale * row[column]
        return weight * weight

    cdef inline float compute_fit(self, const float *vector, float inverse_norm) noexcept:
        """Return how much closer `vector` is to the context than the average word is."""
        if inverse_norm == 0:
            return 0
        return (
            inverse_norm * compute_dot(vector, &self.context[0], self.matrix.shape[1])
            - self.baseline
        )


@cython.final
cdef class TermMatcher:
    """Finds the matches in one text at a time. `lock` guards its buffers and caches."""

    cdef cython.pymutex lock
    cdef Lattice lattice
    cdef Trie terms, aliases
    cdef SubstitutionCache substitutions
    cdef ContextScorer context_scorer
    cdef const int32_t[::1] alias_offsets, alias_codes, term_lengths
    cdef const float[::1] alias_costs, term_log_probabilities, term_inverse_norms
    cdef const float[:, ::1] term_vectors
    cdef ScoreWeights weights
    cdef str punctuation
    cdef float threshold
    # The log probability of the best segmentation of the text after each position.
    cdef double[::1] suffix_scores
    # The bounds of the token of the best segmentation that contains each character.
    cdef int32_t[:, ::1] token_bounds
    cdef Py_ssize_t start, context_start, context_end
    cdef list matches

    def __init__(
        self, Segmenter segmenter, Trie terms, term_lengths, term_log_probabilities, term_vectors,
        term_inverse_norms, Trie aliases, alias_offsets, alias_codes, alias_costs,
        SubstitutionCache substitutions, ContextScorer context_scorer, weights, punctuation,
    ):
        self.lattice, self.terms, self.term_lengths = Lattice(segmenter), terms, term_lengths
        self.term_log_probabilities = term_log_probabilities
        self.term_vectors, self.term_inverse_norms = term_vectors, term_inverse_norms
        self.aliases, self.alias_offsets = aliases, alias_offsets
        self.alias_codes, self.alias_costs = alias_codes, alias_costs
        self.substitutions, self.context_scorer = substitutions, context_scorer
        self.weights, self.punctuation = weights, punctuation
        self.suffix_scores = np.empty(0)

    def find_matches(self, str text not None, float threshold):
        """Return (start, end, term ID, log odds) of each match in `text` of at least `threshold`.

        A term as it is written has infinite log odds. Matches can overlap and repeat.
        """
        cdef Py_ssize_t start
        with self.lock:
            self.load_text(text)
            self.threshold, self.matches, self.context_start = threshold, [], -1
            for start in range(self.lattice.length):
                if self.lattice.positions[start].is_boundary:
                    self.start = start
                    self.extend_match(ROOT, start, Cost(0, 0, 0), 0)
            return self.matches

    cdef int load_text(self, str text) except -1:
        cdef Lattice lattice = self.lattice
        cdef Py_ssize_t index, row, start = 0
        cdef uint8_t character_class
        lattice.load_text(text)
        cdef Position *positions = lattice.positions
        if self.suffix_scores.shape[0] < lattice.capacity:
            self.suffix_scores = np.empty(lattice.capacity)
            self.token_bounds = np.empty((lattice.capacity, 2), np.int32)
        for index in range(lattice.length):
            # A term can end between a letter and a digit, as qq does in qq12345.
            character_class = positions[index].character_class
            if character_class == LETTER or character_class == DIGIT:
                positions[index + 1].is_boundary = (
                    positions[index + 1].character_class != character_class
                )
            row = self.substitutions.get_row(lattice.codes[index])
            if row >= 0 and self.substitutions.edge_ranges[row, 0] < 0:
                self.substitutions.fill_row(row)
        lattice.find_best_path()
        for index in range(lattice.length):
            if index == positions[start].token_end:
                start = index
            self.token_bounds[index, 0] = start
            self.token_bounds[index, 1] = positions[start].token_end
        self.compute_suffix_scores()
        return 0

    cdef void compute_suffix_scores(self) noexcept:
        cdef Lattice lattice = self.lattice
        cdef const Node *nodes = &lattice.segmenter.nodes[0]
        cdef Py_ssize_t start, end, next_start = lattice.length
        cdef int32_t node
        cdef double score
        self.suffix_scores[lattice.length] = 0
        for start in range(lattice.length - 1, -1, -1):
            score = -INFINITY
            if lattice.positions[start].is_boundary:
                score, node = self.suffix_scores[next_start], ROOT
                if lattice.positions[start].character_class != SPACE:
                    score += lattice.segmenter.oov_log_probability
                for end in range(start + 1, lattice.length + 1):
                    node = find_child(lattice.segmenter, node, lattice.codes[end - 1])
                    if node == NO_NODE:
                        break
                    if nodes[node].word_id != NO_WORD:
                        score = max(score, nodes[node].log_probability + self.suffix_scores[end])
                next_start = start
            self.suffix_scores[start] = score

    cdef inline float score_surprisal(self, Py_ssize_t end, float gap_surprisal) noexcept:
        """Return the weighted gain in the text's log probability if the span cost nothing."""
        return self.weights.surprisal * (
            self.lattice.positions[self.start].score + self.suffix_scores[end]
            - self.suffix_scores[0] - gap_surprisal
        )

    cdef inline float compute_budget(self, Py_ssize_t end, float gap_surprisal) noexcept:
        """Return the highest cost that a partial match up to `end` may have."""
        if not self.lattice.positions[end].is_boundary:
            return INFINITY
        return max(0, self.score_surprisal(end, gap_surprisal) + BEAM_WIDTH - self.threshold)

    cdef int extend_match(
        self, int32_t node, Py_ssize_t offset, Cost cost, float gap_surprisal
    ) except -1:
        """Match each child of `node` with the text at `offset`."""
        cdef const uint32_t *codes = &self.lattice.codes[0]
        cdef Py_ssize_t row = self.substitutions.get_row(codes[offset])
        cdef int32_t child
        cdef float budget
        if row >= 0 and node != ROOT:
            budget = self.compute_budget(offset + 1, gap_surprisal) - cost.substitutions - cost.gap
            self.match_han_character(
                node, offset, row, quantize_budget(budget), cost, gap_surprisal
            )
        else:
            child = self.terms.get_child(node, codes[offset])
            if child:
                self.visit_node(child, offset + 1, cost, 0, gap_surprisal)
            if row >= 0:
                self.substitute_first_character(offset, row)
        self.match_aliases(node, offset, cost, gap_surprisal)
        return 0

    cdef inline int match_han_character(
        self, int32_t node, Py_ssize_t offset, Py_ssize_t row, int budget,
        Cost cost, float gap_surprisal,
    ) except -1:
        """Visit the children of `node` that the character of `row` stands for within `budget`."""
        cdef const uint8_t *costs = &self.substitutions.costs[row, 0]
        cdef const int32_t *columns = &self.substitutions.node_columns[0]
        cdef int32_t child
        cdef int edge_cost
        for child in range(self.terms.child_offsets[node], self.terms.child_offsets[node + 1]):
            edge_cost = costs[columns[child]]
            if edge_cost <= budget:
                self.visit_node(
                    child, offset + 1, cost, <float>edge_cost / COST_SCALE, gap_surprisal
                )
        return 0

    cdef int substitute_first_character(self, Py_ssize_t offset, Py_ssize_t row) except -1:
        """Start a match with each character that the one of `row`, at `offset`, can stand for."""
        cdef SubstitutionCache cache = self.substitutions
        cdef Py_ssize_t index, next_row = cache.get_row(self.lattice.codes[offset + 1])
        cdef int edge_cost, budget = EXCLUDED, max_cost = EXCLUDED
        cdef int32_t node
        cdef Cost cost
        cdef bint is_plain_pair = next_row >= 0 and not self.starts_alias(offset + 1)
        if next_row >= 0:
            # One character is too little evidence, so the budget is that of the first two.
            max_cost = budget = quantize_budget(self.compute_budget(offset + 2, 0))
        if is_plain_pair:
            # One of two costs is at most half the budget, and few substitutions are that cheap.
            max_cost = budget // 2
            self.match_pair_backward(offset, row, next_row, budget)
        for index in range(cache.edge_ranges[row, 0], cache.edge_ranges[row, 1]):
            edge_cost = cache.edges[index] >> 24
            node = cache.first_nodes[cache.edges[index] & 0xFFFFFF]
            if edge_cost > max_cost:
                break
            if not node or not edge_cost:
                continue
            cost = add_substitution(Cost(0, 0, 0), <float>edge_cost / COST_SCALE)
            if is_plain_pair:
                self.match_han_character(node, offset + 1, next_row, budget - edge_cost, cost, 0)
            else:
                self.continue_match(node, offset + 1, cost, 0)
        return 0

    cdef int match_pair_backward(
        self, Py_ssize_t offset, Py_ssize_t row, Py_ssize_t next_row, int budget
    ) except -1:
        """Visit the nodes at depth 2 whose first character costs more than half of `budget`."""
        cdef SubstitutionCache cache = self.substitutions
        cdef const uint8_t *first_costs = &cache.costs[row, 0]
        cdef Py_ssize_t index, entry, column
        cdef int first_cost, second_cost
        for index in range(cache.edge_ranges[next_row, 0], cache.edge_ranges[next_row, 1]):
            second_cost, column = cache.edges[index] >> 24, cache.edges[index] & 0xFFFFFF
            if second_cost > budget // 2:
                break
            for entry in range(cache.second_offsets[column], cache.second_offsets[column + 1]):
                first_cost = first_costs[cache.second_parent_columns[entry]]
                if first_cost + second_cost <= budget and first_cost > budget // 2:
                    self.visit_node(
                        cache.second_nodes[entry], offset + 2,
                        add_substitution(Cost(0, 0, 0), <float>first_cost / COST_SCALE),
                        <float>second_cost / COST_SCALE, 0,
                    )
        return 0

    cdef bint starts_alias(self, Py_ssize_t offset) noexcept:
        cdef int32_t node = self.aliases.get_child(ROOT, self.lattice.codes[offset])
        while node and self.aliases.key_ids[node] == NO_WORD:
            offset += 1
            node = self.aliases.get_child(node, self.lattice.codes[offset])
        return node != 0

    cdef int match_aliases(
        self, int32_t node, Py_ssize_t offset, Cost cost, float gap_surprisal
    ) except -1:
        """Visit the children of `node` that an alias at `offset` stands for."""
        cdef Py_ssize_t index, end
        cdef int32_t child, alias_id, alias_node = ROOT
        cdef const Position *positions = self.lattice.positions
        for end in range(offset + 1, self.lattice.length + 1):
            alias_node = self.aliases.get_child(alias_node, self.lattice.codes[end - 1])
            if not alias_node:
                break
            alias_id = self.aliases.key_ids[alias_node]
            # One letter is an alias only if it is not part of a Latin word.
            if alias_id != NO_WORD and (
                end > offset + 1 or positions[offset].is_boundary and positions[end].is_boundary
            ):
                for index in range(self.alias_offsets[alias_id], self.alias_offsets[alias_id + 1]):
                    child = self.terms.get_child(node, self.alias_codes[index])
                    if child:
                        self.visit_node(child, end, cost, self.alias_costs[index], gap_surprisal)
        return 0

    cdef int visit_node(
        self, int32_t node, Py_ssize_t end, Cost cost, float added_cost, float gap_surprisal
    ) except -1:
        """Report the term of `node`, whose prefix matches the text up to `end`, and continue."""
        cost = add_substitution(cost, added_cost)
        if node >= self.terms.child_offsets[1] and (
            cost.substitutions + cost.gap > self.compute_budget(end, gap_surprisal)
        ):
            return 0
        if self.terms.key_ids[node] != NO_WORD and self.lattice.positions[end].is_boundary:
            self.report_match(self.terms.key_ids[node], end, cost, gap_surprisal)
        return self.continue_match(node, end, cost, gap_surprisal)

    cdef inline int continue_match(
        self, int32_t node, Py_ssize_t offset, Cost cost, float gap_surprisal
    ) except -1:
        """Match the children of `node` at `offset`, and after each symbol inserted there."""
        cdef Py_ssize_t index
        cdef uint8_t character_class
        if self.terms.child_offsets[node] == self.terms.child_offsets[node + 1]:
            return 0
        for index in range(offset, min(offset + MAX_GAP_LENGTH + 1, self.lattice.length)):
            character_class = self.lattice.positions[index].character_class
            # Matching a term's own symbols after a gap would take exponential time on ****...
            if index == offset or character_class >= IDEOGRAPH:
                self.extend_match(node, index, cost, gap_surprisal)
            if character_class == SPACE:
                cost.gap = max(cost.gap, self.weights.space_cost)
            elif character_class != SYMBOL:
                break
            elif <Py_UCS4>self.lattice.codes[index] in self.punctuation:
                cost.gap = max(cost.gap, self.weights.punctuation_cost)
            gap_surprisal += self.suffix_scores[index + 1] - self.suffix_scores[index]
        return 0

    cdef int report_match(
        self, int32_t term_id, Py_ssize_t end, Cost cost, float gap_surprisal
    ) except -1:
        cdef ContextScorer scorer = self.context_scorer
        cdef Py_ssize_t length = self.term_lengths[term_id]
        cdef Py_ssize_t context_start = self.token_bounds[self.start, 0]
        cdef Py_ssize_t context_end = self.token_bounds[end - 1, 1]
        cdef float homophone_score, score = INFINITY
        if cost.substitutions or end - self.start != length:
            score = (
                self.weights.bias
                + self.score_surprisal(end, gap_surprisal)
                + self.weights.term_log_probability * self.term_log_probabilities[term_id]
                + self.weights.term_length * min(length, 4)
                - cost.substitutions
                - cost.gap
            )
            homophone_score = self.weights.additional_homophones * max(cost.homophone_count - 1, 0)
            if score + homophone_score + MAX_CONTEXT_SCORE < self.threshold:
                return 0
            if context_start != self.context_start or context_end != self.context_end:
                self.context_start, self.context_end = context_start, context_end
                scorer.load_span(self.lattice, context_start, context_end)
            score += (
                scorer.has_only_single_characters
                * (self.weights.single_characters + homophone_score)
                + self.weights.written_fit * scorer.written_fit
                + self.weights.term_fit * scorer.compute_fit(
                    &self.term_vectors[term_id, 0], self.term_inverse_norms[term_id]
                )
            )
        if score >= self.threshold:
            self.matches.append((self.start, end, term_id, score))
        return 0
