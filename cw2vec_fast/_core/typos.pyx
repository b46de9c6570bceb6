"""Score the known words one character away from an unseen word, and mix in their vectors.

embeddings/oov/typos.py defines the model, and builds every index, which is not checked here.
"""

import numpy as np

cimport cython
from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from cw2vec_fast._core.character_similarity cimport compare_characters, compute_overlap, count_bits

# A less probable candidate has a negligible effect on a vector.
cdef float MIN_PROBABILITY = 0.005
cdef Py_ssize_t MIN_CACHED_RANGE = 16

READING_SHIFTS = (0, 5, 10, 15, 21, 27)
# The bits of the result of `compare_characters`, from the lowest.
SIMILARITY_FEATURES = (
    "reading", "fuzzy_syllable", "syllable_group", "initial", "final", "primary_syllable",
    "radical", "main_component", "other_component", "containment", "numerals",
)


def encode_stroke_trigrams(const uint8_t[::1] lines, uint64_t[:, ::1] bitsets):
    """Fill a row for each line of stroke digits: 4 words of bits, and how many of them are set.

    A bit is a trigram in base 6, where 0 marks each end of the character.
    """
    cdef Py_ssize_t index, word, row = 0
    cdef unsigned trigram = 0
    for index in range(lines.shape[0]):
        if row == bitsets.shape[0]:
            break
        trigram = trigram % 36 * 6 + (0 if lines[index] == b"\n" else lines[index] % 6)
        if trigram // 6 % 6:
            bitsets[row, trigram >> 6] |= (<uint64_t>1) << (trigram & 63)
        if lines[index] == b"\n":
            for word in range(4):
                bitsets[row, 4] += count_bits(bitsets[row, word])
            row += 1


cdef inline float compute_norm(const float* row, Py_ssize_t dim) noexcept:
    """Return the Euclidean norm, which is kept positive for use as a divisor."""
    cdef Py_ssize_t column
    cdef float squared_norm = 1e-24
    for column in range(dim):
        squared_norm += row[column] * row[column]
    return sqrtf(squared_norm)


cdef inline void add_scaled(float* target, const float* row, float scale, Py_ssize_t dim) noexcept:
    cdef Py_ssize_t column
    for column in range(dim):
        target[column] += scale * row[column]


cdef class CandidateScorer:
    """Computes the probability that an out-of-vocabulary word is a typo of each candidate.

    `candidates`, sorted by pattern, has rows of a word and its character at the wildcard.
    Characters are rows of `character_features` and `trigrams`. Factors multiply the odds, and have
    a phonetic and a visual column. `lock` guards the caches.
    """

    cdef const int32_t[:, ::1] candidates, character_features
    cdef const uint64_t[:, ::1] trigrams
    cdef const float[:, ::1] matrix, word_factors, similarity_factors, overlap_factors
    cdef int32_t first_code
    # The rows' norms and the sums of long candidate ranges, computed on first use.
    cdef cython.pymutex lock
    cdef float[::1] norms
    cdef float[:, ::1] sums
    cdef uint8_t[::1] is_summed

    def __init__(
        self, candidates, matrix, character_features, trigrams, first_code,
        word_factors, similarity_factors, overlap_factors,
    ):
        self.candidates, self.matrix = candidates, matrix
        self.character_features, self.trigrams = character_features, trigrams
        self.first_code, self.word_factors = first_code, word_factors
        self.similarity_factors, self.overlap_factors = similarity_factors, overlap_factors
        self.norms = np.zeros(len(matrix), np.float32)
        self.sums = np.zeros((len(candidates) // MIN_CACHED_RANGE, matrix.shape[1]), np.float32)
        self.is_summed = np.zeros(len(candidates) // MIN_CACHED_RANGE, np.uint8)

    def score_candidates(
        self,
        const int64_t[:, ::1] patterns,
        const int64_t[::1] offsets,
        const float[:, ::1] pattern_factors,
    ):
        """Return every candidate's probability, and each query's best row and its probability.

        A row of `patterns` is the typed character and a range of `candidates`. The patterns of
        query q are `offsets[q]` to `offsets[q + 1]`.
        """
        cdef Py_ssize_t query, pattern, candidate, start, index = 0
        cdef Py_ssize_t query_count = offsets.shape[0] - 1
        cdef float total_odds, odds, best_odds
        cdef float[::1] probabilities = np.zeros(np.diff(patterns[:, 1:]).sum(), np.float32)
        cdef int64_t[::1] best_rows = np.full(query_count, -1, np.int64)
        cdef float[::1] best_probabilities = np.zeros(query_count, np.float32)
        for query in range(query_count):
            start, total_odds, best_odds = index, 1, 0
            for pattern in range(offsets[query], offsets[query + 1]):
                for candidate in range(patterns[pattern, 1], patterns[pattern, 2]):
                    odds = probabilities[index] = self.compute_odds(
                        patterns[pattern, 0], candidate, &pattern_factors[pattern, 0]
                    )
                    total_odds += odds
                    index += 1
                    if odds > best_odds:
                        best_rows[query], best_odds = self.candidates[candidate, 0], odds
            for candidate in range(start, index):
                probabilities[candidate] /= total_odds
            if best_odds / total_odds > MIN_PROBABILITY:
                best_probabilities[query] = best_odds / total_odds
            else:
                best_rows[query] = -1
        return np.asarray(probabilities), np.asarray(best_rows), np.asarray(best_probabilities)

    cdef inline float compute_odds(
        self, int32_t typed, Py_ssize_t candidate, const float* pattern_factors
    ) noexcept:
        cdef int32_t word = self.candidates[candidate, 0], intended = self.candidates[candidate, 1]
        cdef int cause, mask = compare_characters(
            &self.character_features[typed, 0], &self.character_features[intended, 0],
            self.first_code + typed, self.first_code + intended,
        )
        cdef int overlap = compute_overlap(&self.trigrams[typed, 0], &self.trigrams[intended, 0])
        cdef float odds = 0
        for cause in range(2):
            odds += (
                pattern_factors[cause]
                * self.word_factors[word, cause]
                * self.similarity_factors[mask, cause]
                * self.overlap_factors[overlap, cause]
            )
        return odds

    def adjust_vectors(
        self,
        const int64_t[:, ::1] patterns,
        const int64_t[::1] offsets,
        const float[::1] probabilities,
        float correction_weight,
        const float[::1] correction_scales,
        const float[::1] neighbor_weights,
        float[:, ::1] vectors,
    ):
        """Move the direction and norm of each query's row of `vectors` toward its candidates."""
        cdef Py_ssize_t query, pattern, candidate, start, stop, first_index, index = 0
        cdef Py_ssize_t dim = vectors.shape[1]
        cdef int32_t word
        cdef float initial_norm, norm, weight
        cdef float* vector
        with self.lock:
            for query in range(vectors.shape[0]):
                vector, first_index = &vectors[query, 0], index
                norm = initial_norm = compute_norm(vector, dim)
                for pattern in range(offsets[query], offsets[query + 1]):
                    start, stop = patterns[pattern, 1], patterns[pattern, 2]
                    self.add_mean(vector, start, stop, neighbor_weights[query] * initial_norm)
                    for candidate in range(start, stop):
                        if probabilities[index] > MIN_PROBABILITY:
                            word = self.candidates[candidate, 0]
                            weight = correction_scales[query] * probabilities[index]
                            self.add_unit_row(
                                vector, word, correction_weight * weight * initial_norm
                            )
                            norm += weight * (self.norms[word] - initial_norm)
                        index += 1
                if index > first_index:
                    add_scaled(vector, vector, norm / compute_norm(vector, dim) - 1, dim)

    cdef inline void add_unit_row(self, float* target, int32_t word, float scale) noexcept:
        cdef Py_ssize_t dim = self.matrix.shape[1]
        if self.norms[word] == 0:
            self.norms[word] = compute_norm(&self.matrix[word, 0], dim)
        add_scaled(target, &self.matrix[word, 0], scale / self.norms[word], dim)

    cdef void add_mean(
        self, float* target, Py_ssize_t start, Py_ssize_t stop, float scale
    ) noexcept:
        # Ranges do not overlap, so no two cached ones start in the same slot.
        cdef Py_ssize_t candidate, slot = start // MIN_CACHED_RANGE
        if stop - start < MIN_CACHED_RANGE:
            for candidate in range(start, stop):
                self.add_unit_row(target, self.candidates[candidate, 0], scale / (stop - start))
            return
        if not self.is_summed[slot]:
            self.is_summed[slot] = True
            for candidate in range(start, stop):
                self.add_unit_row(&self.sums[slot, 0], self.candidates[candidate, 0], 1)
        add_scaled(target, &self.sums[slot, 0], scale / (stop - start), self.matrix.shape[1])
