import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast._core.ranking import push_top_k, push_top_k_transposed
from cw2vec_fast.embeddings.queries import search
from cw2vec_fast.embeddings.queries.search import ExactSearchIndex, TopK


@given(st.integers(0, 99), st.integers(1, 99), st.integers(1, 9), st.integers(1, 70), st.booleans())
def test_top_k_equals_a_stable_sort_for_any_tile_order(seed, width, k, tile_size, by_column):
    generator = np.random.default_rng(seed)
    scores = generator.choice(np.array([-np.inf, np.nan, -1, 0, 0.5, 1], np.float32), (40, width))
    top_k = TopK.create_empty(len(scores), k)
    for start in generator.permutation(range(0, width, tile_size)):
        tile_scores = scores[:, start : start + tile_size]
        push, tile_scores = (
            (push_top_k_transposed, tile_scores.T) if by_column else (push_top_k, tile_scores)
        )
        push(tile_scores.copy(), start, *top_k)
    for row, indices in zip(scores, top_k.sort_results(None).rows.tolist(), strict=True):
        expected = sorted(np.flatnonzero(row > -np.inf), key=lambda index: -row[index])
        assert indices == [*expected, *[-1] * k][:k]


@pytest.mark.parametrize("candidate_rows", [None, np.arange(3, 700, 2)])
@pytest.mark.parametrize("max_results", [search.MAX_RESULT_COUNT, 2000])
@pytest.mark.parametrize("min_parallel_products", [0, 1 << 60])
def test_all_nearest_rows_match_numpy(
    monkeypatch, candidate_rows, max_results, min_parallel_products
):
    monkeypatch.setattr(search, "BLOCK_SIZE", 36)
    monkeypatch.setattr(search, "MAX_RESULT_COUNT", max_results)
    monkeypatch.setattr(search, "_MIN_PARALLEL_PRODUCTS", min_parallel_products)
    matrix = np.random.default_rng(0).normal(size=(700, 9))
    rows = np.arange(700) if candidate_rows is None else candidate_rows
    unit_vectors = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    cosines = unit_vectors[rows] @ unit_vectors.T
    batches = list(ExactSearchIndex(matrix.astype(np.float32)).iter_all_nearest(6, candidate_rows))
    scores, nearest_rows = map(np.concatenate, zip(*batches, strict=True))
    np.testing.assert_allclose(scores, -np.sort(-cosines[:, rows])[:, :6], atol=1e-6)
    np.testing.assert_allclose(scores, np.take_along_axis(cosines, nearest_rows, axis=1), atol=1e-6)
