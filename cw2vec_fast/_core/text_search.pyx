"""The loops of text search. text/search.py defines the score, and validates the inputs.

A collection is a CSR matrix: text `i` has the features `feature_ids[indptr[i] : indptr[i + 1]]`.
"""

import numpy as np

cimport cython
from libc.math cimport log, sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t


def gather_rows(const int64_t[::1] indptr, const int32_t[::1] values, const int32_t[::1] rows):
    """Return the `indptr` and the values of the CSR matrix that consists of `rows`."""
    cdef Py_ssize_t index, position, size = 0
    cdef int64_t[::1] new_indptr = np.zeros(rows.shape[0] + 1, np.int64)
    for index in range(rows.shape[0]):
        new_indptr[index + 1] = new_indptr[index] + indptr[rows[index] + 1] - indptr[rows[index]]
    cdef int32_t[::1] new_values = np.empty(new_indptr[rows.shape[0]], np.int32)
    with nogil:
        for index in range(rows.shape[0]):
            for position in range(indptr[rows[index]], indptr[rows[index] + 1]):
                new_values[size] = values[position]
                size += 1
    return np.asarray(new_indptr), np.asarray(new_values)


def hash_bigrams(
    const int64_t[::1] indptr, const int32_t[::1] feature_ids, const uint32_t[::1] checksums,
    int bit_count,
):
    """Return a hash of `bit_count` bits of each feature with the next, or with its text's end."""
    cdef Py_ssize_t text, position
    cdef uint32_t checksum, next_checksum, mixed
    cdef int32_t[::1] hashes = np.empty(feature_ids.shape[0], np.int32)
    with nogil:
        for text in range(indptr.shape[0] - 1):
            next_checksum = 0
            for position in range(indptr[text + 1] - 1, indptr[text] - 1, -1):
                checksum = checksums[feature_ids[position]]
                # Multiplicative hashing, whose high bits depend on every input bit.
                mixed = (checksum * 0x85EBCA6BU + next_checksum) * 0x9E3779B1U
                hashes[position], next_checksum = mixed >> (32 - bit_count), checksum
    return np.asarray(hashes)


def compute_row_maxima(
    const int64_t[::1] indptr, const int32_t[::1] rows, const float[:, ::1] matrix
):
    """Return the maximum of 0 and `matrix[rows[indptr[i] : indptr[i + 1]]]` in each column."""
    cdef Py_ssize_t index, position, column
    cdef float[:, ::1] maxima = np.zeros((indptr.shape[0] - 1, matrix.shape[1]), np.float32)
    with nogil:
        for index in range(maxima.shape[0]):
            for position in range(indptr[index], indptr[index + 1]):
                for column in range(matrix.shape[1]):
                    maxima[index, column] = max(
                        maxima[index, column], matrix[rows[position], column]
                    )
    return np.asarray(maxima)


cdef inline double dampen_count(int32_t count) noexcept nogil:
    """Return the sublinear term frequency."""
    return count if count < 2 else 1 + log(count)


@cython.final
cdef class InvertedIndex:
    """The texts that contain each feature, and the smoothed IDF of the features.

    The ID `feature_count` represents every feature that only a query contains. Without
    `has_postings`, the index only compares texts, and matches none.
    """

    cdef readonly object indptr, feature_ids, text_frequencies, idf, total_weights
    cdef const int64_t[::1] text_starts
    cdef const int32_t[::1] text_features
    cdef const float[::1] weights
    cdef int64_t[::1] posting_starts
    cdef int32_t[::1] postings
    cdef float[::1] totals, norms

    def __init__(self, indptr, feature_ids, Py_ssize_t feature_count, bint has_postings=True):
        self.text_starts = self.indptr = indptr
        self.text_features = self.feature_ids = feature_ids
        cdef Py_ssize_t text, position, text_count = len(indptr) - 1
        cdef int32_t feature
        cdef int32_t[::1] last_texts = np.full(feature_count + 1, -1, np.int32)
        cdef int32_t[::1] frequencies = np.zeros(feature_count + 1, np.int32)
        self.text_frequencies = np.asarray(frequencies)
        with nogil:
            for text in range(text_count):
                for position in range(self.text_starts[text], self.text_starts[text + 1]):
                    feature = self.text_features[position]
                    frequencies[feature] += last_texts[feature] != text
                    last_texts[feature] = text
        non_empty_count = int(np.count_nonzero(np.diff(indptr)))
        self.weights = self.idf = 1 + np.log(
            (1 + non_empty_count) / np.add(frequencies, 1, dtype=np.float32)
        )
        self.posting_starts = np.cumulative_sum(
            self.text_frequencies * has_postings, dtype=np.int64, include_initial=True
        )
        self.postings = np.empty(self.posting_starts[feature_count + 1], np.int32)
        self.totals = self.total_weights = np.empty(text_count, np.float32)
        self.norms = np.empty(text_count, np.float32)
        cdef int64_t[::1] cursors = self.posting_starts.copy()
        cdef int32_t[::1] counts = np.zeros(feature_count + 1, np.int32)
        with nogil:
            for text in range(text_count):
                self.insert_text(text, &cursors[0], &counts[0])

    cdef void insert_text(self, Py_ssize_t text, int64_t *cursors, int32_t *counts) noexcept nogil:
        """Append `text` to its posting lists. `counts` is zero before and after the call."""
        cdef Py_ssize_t position, start = self.text_starts[text], end = self.text_starts[text + 1]
        cdef int32_t feature
        cdef double total = 0, squared_norm = 0, value
        for position in range(start, end):
            counts[self.text_features[position]] += 1
        for position in range(start, end):
            feature = self.text_features[position]
            if counts[feature]:
                if self.postings.shape[0]:
                    self.postings[cursors[feature]] = text
                    cursors[feature] += 1
                total += self.weights[feature] * counts[feature]
                value = self.weights[feature] * dampen_count(counts[feature])
                squared_norm += value * value
                counts[feature] = 0
        self.totals[text], self.norms[text] = total, sqrt(squared_norm)

    def compare_texts(
        self, const int64_t[::1] features, const int64_t[::1] counts, const int32_t[::1] texts
    ):
        """Compare `texts` with a query that has the sorted `features`, `counts` times each.

        Return the IDF weight of each multiset intersection, and each TF-IDF cosine.
        """
        cdef Py_ssize_t index, position, low, high, middle, size = features.shape[0]
        cdef int32_t text, feature
        cdef double weight, overlap, product, query_norm = 0
        cdef int32_t[::1] text_counts = np.zeros(size, np.int32)
        cdef float[:, ::1] results = np.zeros((2, texts.shape[0]), np.float32)
        with nogil:
            for position in range(size):
                weight = self.weights[features[position]] * dampen_count(counts[position])
                query_norm += weight * weight
            for index in range(texts.shape[0] if size else 0):
                text = texts[index]
                for position in range(self.text_starts[text], self.text_starts[text + 1]):
                    feature, low, high = self.text_features[position], 0, size - 1
                    while low < high:
                        middle = (low + high) >> 1
                        if features[middle] < feature:
                            low = middle + 1
                        else:
                            high = middle
                    text_counts[low] += features[low] == feature
                overlap = product = 0
                for position in range(size):
                    if text_counts[position]:
                        weight = self.weights[features[position]]
                        overlap += weight * min(text_counts[position], counts[position])
                        product += (
                            weight * weight
                            * dampen_count(text_counts[position]) * dampen_count(counts[position])
                        )
                        text_counts[position] = 0
                if overlap:
                    results[0, index] = overlap
                    results[1, index] = product / (sqrt(query_norm) * self.norms[text])
        return tuple(np.asarray(results))


cdef struct Entry:
    float score
    int32_t last_row  # The last row that matched the text, counted from 1, or 0.


@cython.final
cdef class ScoreAccumulator:
    """Sums one query's scores, in time proportional to the postings that it reads."""

    cdef Entry[::1] entries
    cdef int32_t[::1] matched_texts
    cdef int32_t matched_count, row_count

    def __init__(self, Py_ssize_t text_count):
        self.entries = np.zeros(text_count, "f4,i4")
        self.matched_texts = np.empty(text_count + 1, np.int32)

    def add_matches(
        self,
        InvertedIndex index not None,
        const int64_t[:, ::1] features,
        const float[:, ::1] weights,
    ):
        """For each row, add the weight of its first feature in a text to the text's score.

        A feature with a weight of 0 is skipped.
        """
        cdef Py_ssize_t row, column, position
        cdef int64_t feature
        cdef int32_t text, matched_count = self.matched_count, row_number = self.row_count
        cdef float weight
        cdef Entry *entry
        with nogil:
            for row in range(features.shape[0]):
                row_number += 1
                for column in range(features.shape[1]):
                    feature, weight = features[row, column], weights[row, column]
                    if weight == 0:
                        continue
                    for position in range(
                        index.posting_starts[feature], index.posting_starts[feature + 1]
                    ):
                        text = index.postings[position]
                        entry = &self.entries[text]
                        self.matched_texts[matched_count] = text
                        matched_count += entry.last_row == 0
                        entry.score += weight * (entry.last_row != row_number)
                        entry.last_row = row_number
        self.matched_count, self.row_count = matched_count, row_number

    def pop_scores(self, const float[::1] divisors, float offset):
        """Return the matched texts and their `score / (divisors[text] + offset)`, and reset."""
        cdef Py_ssize_t index
        cdef int32_t text
        cdef float[::1] scores = np.empty(self.matched_count, np.float32)
        with nogil:
            for index in range(scores.shape[0]):
                text = self.matched_texts[index]
                scores[index] = self.entries[text].score / (divisors[text] + offset)
                self.entries[text] = Entry(0, 0)
        self.matched_count = self.row_count = 0
        return np.asarray(self.matched_texts)[:scores.shape[0]].copy(), np.asarray(scores)
