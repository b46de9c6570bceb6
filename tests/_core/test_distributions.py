"""Test the alias table, the Huffman paths and the subsampling probabilities."""

import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast._core.distributions import build_alias_table, build_huffman_paths
from cw2vec_fast.training.sgd.loss import compute_keep_probabilities

COUNTS = st.lists(st.integers(1, 9) | st.integers(1, 10**9), min_size=1, max_size=60)


@given(COUNTS)
def test_alias_table_samples_in_proportion_to_the_weights(counts):
    weights = np.array(counts, float)
    thresholds, aliases = build_alias_table(weights).T
    acceptance = thresholds / 2**32
    probabilities = (acceptance + np.bincount(aliases, 1 - acceptance, len(counts))) / len(counts)
    np.testing.assert_allclose(probabilities, weights / weights.sum(), atol=1e-8)


def split_paths(counts):
    indptr, paths = build_huffman_paths(np.array(counts, float))
    return np.split(paths, indptr[1:-1])


@given(COUNTS)
def test_huffman_paths_have_minimal_weighted_length(counts):
    heap, cost = sorted(counts), 0
    while len(heap) > 1:
        merged_count = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged_count)
        cost += merged_count
    assert np.dot(counts, [len(path) for path in split_paths(counts)]) == cost


@given(COUNTS)
def test_hierarchical_softmax_sums_to_one(counts):
    probabilities = np.random.default_rng(0).random(len(counts) - 1)
    branches = np.column_stack([1 - probabilities, probabilities]).ravel()
    assert sum(branches[path].prod() for path in split_paths(counts)) == pytest.approx(1)


def test_subsampling_matches_word2vec():
    counts = np.array([9000, 900, 99, 1])
    expected = [min(1, (np.sqrt(count / 10) + 1) * 10 / count) for count in counts]
    np.testing.assert_allclose(compute_keep_probabilities(counts, 1e-3), expected)
    assert (compute_keep_probabilities(counts, 0) == 1).all()
