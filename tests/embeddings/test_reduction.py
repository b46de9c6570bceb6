"""`reduce_dimensions` is PCA, and unseen words follow the known ones."""

from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL_OPTIONS

from cw2vec_fast import Cw2vecError, Vectors, load, train
from cw2vec_fast.embeddings.cosines import compute_paired_cosines, normalize_rows
from cw2vec_fast.embeddings.reduction import compute_principal_axes

STORED = Path(__file__).parents[1] / "stored"
UNSEEN_WORDS = ["河流", "老师们", "学生课本", "飞鱼"]
MATRIX = (np.random.default_rng(0).normal(1, size=(3000, 9)) * np.arange(1, 10)).astype("f")
VECTORS = Vectors([f"词{index}" for index in range(len(MATRIX))], MATRIX)


@pytest.fixture(scope="module")
def model():
    # In the synthetic corpus, all words have nearly parallel features, unlike in any real text.
    corpus = Path(__file__).parents[2] / "examples" / "sample.txt"
    return train(corpus, **{**SMALL_OPTIONS, "dim": 24, "epochs": 60, "min_count": 2})


@pytest.mark.parametrize("row_count", [3000, 5])
def test_the_result_matches_a_singular_value_decomposition(row_count):
    vectors = Vectors(VECTORS.words[:row_count], MATRIX[:row_count])
    reduced = vectors.reduce_dimensions(4)
    unit_vectors = normalize_rows(vectors.matrix).astype(np.float64)
    expected = vectors.matrix @ np.linalg.svd(unit_vectors, full_matrices=False).Vh[:4].T
    expected *= np.sign(np.vecdot(expected, reduced.matrix, axis=0))
    assert reduced.words == vectors.words
    np.testing.assert_allclose(reduced.matrix, expected, atol=1e-3)


def test_the_current_dimension_keeps_the_vectors():
    np.testing.assert_array_equal(VECTORS.reduce_dimensions(9).matrix, MATRIX)


@pytest.mark.parametrize("dim", [0, 10, 2.5, "4"])
def test_an_invalid_dimension_is_rejected(dim):
    with pytest.raises(Cw2vecError, match="from 1 to the current dimension, 9, got"):
        VECTORS.reduce_dimensions(dim)


@pytest.mark.parametrize("name", ["full.cw2vec", "compact.cw2vec", "model.fasttext"])
def test_unseen_words_are_projected_like_known_words(model, tmp_path, name):
    (model.compact() if name.startswith("compact") else model).save(tmp_path / name)
    original = load(tmp_path / name)
    original.reduce_dimensions(8).save(path := tmp_path / f"reduced-{name}")
    reduced, words = load(path), [*model.words, *UNSEEN_WORDS]
    assert (reduced.dim, reduced.file_info) == (8, original.file_info)
    expected = original.embed(words) @ compute_principal_axes(original.matrix, 8)
    assert compute_paired_cosines(reduced.embed(words), expected).min() > 0.95


def test_a_strong_reduction_changes_only_the_length_of_the_composed_term(model):
    axes, reduced = compute_principal_axes(model.matrix, 8), model.reduce_dimensions(8)
    offset = model.data.encoder.projection[-1] @ axes
    expected = model.exact.embed(UNSEEN_WORDS) @ axes - offset
    assert (
        compute_paired_cosines(reduced.exact.embed(UNSEEN_WORDS) - offset, expected).min() > 0.999
    )


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.model")), ids=lambda path: path.stem)
def test_each_kind_of_stored_model_keeps_the_words_it_could_compose(stored, tmp_path):
    (original := load(stored)).reduce_dimensions(3).save(path := tmp_path / "reduced.cw2vec")
    vectors, found = load(path).lookup(UNSEEN_WORDS)
    assert vectors.shape == (len(UNSEEN_WORDS), 3) and np.isfinite(vectors).all()
    assert found.tolist() == original.lookup(UNSEEN_WORDS)[1].tolist()
