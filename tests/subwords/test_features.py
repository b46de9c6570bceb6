"""Compare merged n-gram rows and their synchronization with one unmerged row per n-gram."""

from collections import Counter
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast.config.settings import Settings
from cw2vec_fast.runtime.arrays import allocate_zeros, pad_to_cache_line
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import (
    add_known_ngrams,
    decompose_words,
    find_ngrams,
    index_features,
    index_ngrams,
)
from cw2vec_fast.subwords.sparse import RaggedRows
from cw2vec_fast.training.sgd.feature_rows import FeatureRows

SYMBOL_SEQUENCES = st.lists(st.text("ab𠀀", max_size=9), min_size=1, max_size=12)
NGRAM_RANGES = st.tuples(st.integers(1, 4), st.integers(1, 6)).map(sorted)


def get_ngrams(text, min_n, max_n):
    lengths = range(min_n, max_n + 1)
    return {
        text[start : start + length]
        for length in lengths
        for start in range(len(text) - length + 1)
    }


def build_inverted_index(texts, min_n, max_n):
    sets = [get_ngrams(text, min_n, max_n) for text in texts]
    return {
        ngram: tuple(word for word, word_ngrams in enumerate(sets) if ngram in word_ngrams)
        for ngram in set().union(*sets)
    }


def convert_to_dense(sparse_matrix, column_count):
    matrix = np.zeros((len(sparse_matrix.pattern.indptr) - 1, column_count))
    words = np.repeat(np.arange(len(matrix)), np.diff(sparse_matrix.pattern.indptr))
    column_weights = (
        1
        if sparse_matrix.column_weights is None
        else sparse_matrix.column_weights[sparse_matrix.pattern.indices]
    )
    np.add.at(
        matrix,
        (words, sparse_matrix.pattern.indices),
        column_weights / sparse_matrix.row_sums[words],
    )
    return matrix


def build_index(texts, ngram_range):
    """Return the index, its weights, and the row for each set of words that shares an n-gram."""
    index = index_ngrams(texts, *ngram_range, len(texts), ThreadPool(1))
    weights = convert_to_dense(index.matrix, len(texts) + index.shared_row_count)
    np.fill_diagonal(weights, index.private_fractions)
    groups = [tuple(np.flatnonzero(column)) for column in weights.T]
    return index, weights, {group: row for row, group in enumerate(groups) if group}


@given(SYMBOL_SEQUENCES, NGRAM_RANGES)
def test_ngrams_share_a_row_exactly_when_the_same_words_contain_them(texts, ngram_range):
    index, weights, rows = build_index(texts, ngram_range)
    groups = Counter(build_inverted_index(texts, *ngram_range).values())
    assert rows.keys() == groups.keys()
    assert index.shared_row_count == sum(len(group) > 1 for group in groups)
    for group, ngram_count in groups.items():
        expected = [ngram_count / len(get_ngrams(texts[word], *ngram_range)) for word in group]
        np.testing.assert_allclose(weights[group, rows[group]], expected, rtol=1e-6)


@given(
    SYMBOL_SEQUENCES, st.lists(st.text("abc𠀀", max_size=9), min_size=1, max_size=5), NGRAM_RANGES
)
def test_an_oov_word_is_the_mean_of_its_known_ngrams(texts, new_texts, ngram_range):
    index, weights, rows = build_index(texts, ngram_range)
    inverted_index = build_inverted_index(texts, *ngram_range)
    expected = np.zeros((len(new_texts), weights.shape[1]))
    for word, text in enumerate(new_texts):
        known = get_ngrams(text, *ngram_range) & inverted_index.keys()
        for ngram in known:
            expected[word, rows[inverted_index[ngram]]] += 1 / len(known)
    actual = convert_to_dense(find_ngrams(new_texts, *ngram_range, index.trie), weights.shape[1])
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


@given(SYMBOL_SEQUENCES, NGRAM_RANGES, st.integers(2, 5))
def test_the_index_does_not_depend_on_the_thread_count(texts, ngram_range, thread_count):
    def get_arrays(index):
        return [*index.matrix.pattern, *index.inverted_index, index.trie.keys, index.trie.rows]

    serial_index = index_ngrams(texts, *ngram_range, len(texts), ThreadPool(1))
    with patch("cw2vec_fast.runtime.threads.ENTRIES_PER_TASK", 3), ThreadPool(thread_count) as pool:
        parallel_index = index_ngrams(texts, *ngram_range, len(texts), pool)
    np.testing.assert_equal(get_arrays(parallel_index), get_arrays(serial_index))


def test_rows_with_colliding_signatures_are_distinguished():
    starts, lengths = np.array([[0, 2, 4, 6, 0], [2, 2, 2, 2, 1]], np.uint32)
    ragged_rows = RaggedRows(np.array([1, 2, 1, 3, 1, 2, 1, 3], np.int32), starts, lengths)
    assert ragged_rows.find_first_duplicates(np.zeros(5, np.uint32), ThreadPool(1)).tolist() == [
        0,
        1,
        0,
        1,
        4,
    ]


@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize(("dim", "thread_count", "decay"), [(1, 1, 0), (23, 2, 0), (100, 1, 0.3)])
@pytest.mark.parametrize("features", [["strokes"], ["strokes", "characters"]])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float16", 0.02)])
def test_synchronization_matches_unmerged_ngrams(
    dim, thread_count, decay, features, dtype, tolerance
):
    generator = np.random.default_rng(0)
    words, weights = 40, {"strokes": 0.7, "characters": 0.4, "word": 0.3}
    saturation = generator.random(words, np.float32) / 2
    indexes, memberships, damping, ngrams = {}, {}, {}, {}
    plan = SimpleNamespace(
        settings=Settings(dim=dim), sync_intervals={}, feature_rate_scales={}, collision_weight=0
    )
    plan.frequent_feature_damping, plan.feature_dtype = 1, dtype
    for name in features:
        texts = ["".join(generator.choice(list("abc"), size % 11)) for size in range(words)]
        first_row = words + sum(index.shared_row_count for index in indexes.values())
        indexes[name] = index_ngrams(texts, 2, 5, first_row, ThreadPool(1))
        groups = build_inverted_index(texts, 2, 5).values()
        memberships[name] = np.array([np.isin(range(words), group) for group in groups])
        is_deferred = name == "strokes" and len(features) > 1
        plan.sync_intervals[name], plan.feature_rate_scales[name] = (
            (3, 4.5) if is_deferred else (1, 1.2)
        )
        update_weights = np.minimum(1, saturation * plan.feature_rate_scales[name])
        min_divisor = np.maximum(1, memberships[name].sum(axis=1) ** 3 / words**2)
        damping[name] = 1 / np.maximum(min_divisor, memberships[name] @ update_weights)[:, None]
        ngrams[name] = np.zeros((len(groups), dim))
    cached = allocate_zeros(words, pad_to_cache_line(dim))
    composition = FeatureRows(cached, weights, indexes, plan, saturation, ThreadPool(1))

    word_rows, deferred = np.zeros((2, words, dim))
    with ThreadPool(thread_count) as pool:
        for slow_decay in (None, None, 3 * decay, None, 2 * decay):
            changes = generator.normal(size=(words, dim))
            cached[:, :dim] += changes
            composition.synchronize(decay, slow_decay, pool)
            word_rows = word_rows * np.exp(-decay) + changes
            deferred += changes
            expected = weights["word"] * word_rows
            for name, membership in memberships.items():
                is_deferred = name == "strokes" and len(features) > 1
                feature_decay, updates = (slow_decay, deferred) if is_deferred else (decay, changes)
                if feature_decay is not None:
                    ngrams[name] *= np.exp(-feature_decay * damping[name])
                    ngrams[name] += damping[name] * (membership @ updates)
                private = membership.sum(axis=1) == 1
                ngrams[name][private] = membership[private] @ word_rows  # Never deferred.
                expected += (
                    weights[name]
                    * membership.T
                    @ ngrams[name]
                    / membership.sum(axis=0).clip(1)[:, None]
                )
            deferred *= slow_decay is None
            np.testing.assert_allclose(cached[:, :dim], expected, atol=tolerance)
            assert not cached[:, dim:].any()


@pytest.mark.usefixtures("simd_kernel")
def test_strokes_within_characters_match_unmerged_ngrams():
    table = {
        "一": "1",
        "木": "1234",
        "林": "12341234",
        "本": "12341",
        "水": "2534",
        "沐": "4411234",
    }
    words = ["木", "林木", "木林", "木木一", "一", "林水", "水本"]
    generator, dim, decay = np.random.default_rng(0), 7, 0.2
    saturation = generator.random(len(words), np.float32)
    ngrams = sorted(set().union(*(get_ngrams(text, 3, 5) for text in table.values())))
    membership = np.array([[ngram in text for ngram in ngrams] for text in table.values()], float)

    def count_characters(words):
        return np.array([[word.count(character) for character in table] for word in words])

    def compose_vectors(words, rows):
        means = membership @ rows / membership.sum(axis=1).clip(1)[:, None]
        return count_characters(words) @ means / [[len(word)] for word in words]

    sequences = decompose_words("strokes", words, table, (3, 5), by_character=True)
    indexes = index_features(len(words), {"strokes": sequences}, ThreadPool(1))
    plan = SimpleNamespace(
        settings=Settings(dim=dim),
        sync_intervals={"strokes": 1},
        feature_rate_scales={"strokes": 1},
        collision_weight=0,
    )
    plan.frequent_feature_damping, plan.feature_dtype = 0, "float32"
    vectors, weights = (
        allocate_zeros(len(words), pad_to_cache_line(dim)),
        {"strokes": 0.7, "word": 0.3},
    )
    features = FeatureRows(vectors, weights, indexes, plan, saturation, ThreadPool(1))
    damping = 1 / np.maximum(1, saturation @ count_characters(words) @ membership)[:, None]
    word_rows, rows = np.zeros((len(words), dim)), np.zeros((len(ngrams), dim))
    for _ in range(3):
        changes = generator.normal(size=word_rows.shape)
        vectors[:, :dim] += changes
        features.synchronize(decay, None, ThreadPool(1))
        word_rows = word_rows * np.exp(-decay) + changes
        rows = rows * np.exp(-decay * damping) + damping * (
            (count_characters(words) @ membership).T @ changes
        )
        expected = 0.3 * word_rows + 0.7 * compose_vectors(words, rows)
        np.testing.assert_allclose(vectors[:, :dim], expected, atol=1e-4)
    oov_words, sums = ["本林", "一一", "水x"], np.zeros((3, dim), np.float32)
    sequences = decompose_words("strokes", oov_words, table, (3, 5), by_character=True)
    known = add_known_ngrams(sums, 1, sequences, indexes["strokes"].trie, features.rows)
    assert known.tolist() == [True, False, True]
    np.testing.assert_allclose(sums, compose_vectors(oov_words, rows), atol=1e-4)
