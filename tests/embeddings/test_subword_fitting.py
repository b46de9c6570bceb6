"""Models that are made from plain vectors."""

import pickle

import numpy as np
import pytest

from cw2vec_fast import Cw2vecError, Model, Vectors, load, train
from cw2vec_fast.config import tuning
from cw2vec_fast.embeddings import ngram_regression
from cw2vec_fast.embeddings.cosines import compute_paired_cosines, normalize_rows
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import CsrPattern, compute_indptr

# Each word's vector is the sum of the vectors of its two characters.
GENERATOR = np.random.default_rng(0)
CHARACTERS = "山水火木金土日月风云雨雪河海石田车门鸟鱼"
PAIRS = GENERATOR.permutation([(a, b) for a in range(20) for b in range(20) if a != b])
ALL_WORDS = [CHARACTERS[a] + CHARACTERS[b] for a, b in PAIRS]
ALL_ROWS = GENERATOR.normal(size=(20, 16)).astype(np.float32)[PAIRS].sum(axis=1)
VECTORS, UNSEEN_WORDS = Vectors(ALL_WORDS[30:], ALL_ROWS[30:]), ALL_WORDS[:30]


def test_the_rows_solve_the_ridge_regression(monkeypatch):
    monkeypatch.setattr(ngram_regression, "_ITERATION_COUNT", 30)
    monkeypatch.setattr(ngram_regression, "compute_variance_correction", lambda *_: np.eye(16))
    lengths, matrix = np.arange(40) % 5, ALL_ROWS[:40]
    ngrams, indices = np.unique(GENERATOR.integers(70, size=lengths.sum()), return_inverse=True)
    design = np.zeros((len(matrix), len(ngrams)))
    np.add.at(design, (np.repeat(np.arange(len(matrix)), lengths), indices), 1)
    design /= np.sqrt(lengths.clip(1))[:, None]
    gram_matrix = design.T @ design + ngram_regression._RIDGE * np.eye(len(ngrams))
    expected = np.linalg.solve(gram_matrix, design.T @ normalize_rows(matrix))
    pattern = CsrPattern(compute_indptr(lengths), indices.astype(np.int32))
    with ThreadPool(2) as pool:
        actual = ngram_regression.fit_ngram_rows(pattern, len(ngrams), matrix, pool)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("max_fit_words", [200, tuning.MAX_FIT_WORDS])
def test_unseen_words_are_composed_from_their_characters(scale, max_fit_words, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_FIT_WORDS", max_fit_words)
    model = Model.from_vectors(vectors := Vectors(VECTORS.words, VECTORS.matrix * scale))
    assert model.matrix.tobytes() == vectors.matrix.tobytes()
    for candidate in (model, model.compact()):
        composed, found = candidate.compose(UNSEEN_WORDS)
        assert found.all() and compute_paired_cosines(composed, ALL_ROWS[:30]).min() > 0.85
        assert np.linalg.norm(composed) / np.linalg.norm(ALL_ROWS[:30]) == pytest.approx(scale, 0.2)
        assert not candidate.lookup(["龘"])[1].any()


def test_a_model_reports_no_settings_or_counts_that_its_source_lacked(tmp_path):
    Model.from_vectors(VECTORS).compact().save(tmp_path / "model.cw2vec")
    loaded = load(tmp_path / "model.cw2vec")
    for model in (loaded, pickle.loads(pickle.dumps(loaded)), loaded.reduce_dimensions(4)):
        assert model.info()["fitted"] and not model.info().keys() & {"settings", "tokens"}
        with pytest.raises(Cw2vecError, match="needs a model's counts"):
            model.neighbors("山水", min_count=2)
    counted = Vectors(VECTORS.words, VECTORS.matrix, counts=np.arange(len(VECTORS), 0, -1))
    Model.from_vectors(counted).save(tmp_path / "model.cw2vec")
    np.testing.assert_array_equal(load(tmp_path / "model.cw2vec").counts, counted.counts)


def test_training_uses_a_fitted_model_as_plain_vectors():
    lines = GENERATOR.choice(ALL_WORDS[:90], (100, 8)).tolist()
    results = [
        train(lines, init=init, epochs=1, min_count=1, threads=1).matrix
        for init in (VECTORS, Model.from_vectors(VECTORS))
    ]
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("words", [["山"], ["山", "山", "New York", "水" * 5000, "</s>", ""]])
def test_degenerate_vectors_give_a_valid_model(words, value, tmp_path):
    vectors = Vectors(words, np.full((len(words), 3), value))
    Model.from_vectors(vectors).compact().save(tmp_path / "model.cw2vec")
    model = load(tmp_path / "model.cw2vec")
    assert model.words == words and np.isfinite(model.lookup(["山水"])[0]).all()
    np.testing.assert_allclose(model.matrix, vectors.matrix, rtol=1e-6)


@pytest.mark.parametrize(
    ("word", "row", "message"),
    [("a\nb", [1], "line end"), ("a", [np.nan], "not finite"), ("a b", [1], "white space")],
)
def test_vectors_that_a_model_cannot_store_are_rejected(word, row, message):
    with pytest.raises(Cw2vecError, match=message):
        Model.from_vectors(Vectors([word], np.array([row])))


def test_export_command_reduces_and_compacts_a_vector_file(cli, tmp_path):
    VECTORS.save(tmp_path / "vectors.bin")
    cli("export", "vectors.bin", "-o", "small.cw2vec", "--compact", "--dim", 12)
    model = load(tmp_path / "small.cw2vec")
    assert compute_paired_cosines(model.matrix, VECTORS.reduce_dimensions(12).matrix).min() > 0.999
    assert model.is_compact and model.lookup(UNSEEN_WORDS)[1].all()
    word = next(word for word in model.words if "车" in word)
    assert model.origins([word.replace("车", "車")])[0].kind == "variant"
