"""Compact models and their quantized matrices."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, load, train
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.quantization import Int8Matrix
from cw2vec_fast.embeddings.queries.search import ExactSearchIndex
from cw2vec_fast.runtime.matrices import Int4Matrix

STORED = Path(__file__).parents[1] / "stored"
QUERIES = ["河水", "河流", "老师们", "学生课本", "飛機", "饺仔", "汐", "gdp", "龘"]
SHAPES = st.tuples(st.integers(1, 200), st.integers(1, 9))


def generate_scaled_rows(shape):
    generator = np.random.default_rng(0)
    scales = 10.0 ** generator.integers(-9, 9, (shape[0], 1)) * (np.arange(shape[0]) != 1)[:, None]
    return (generator.normal(size=shape) * scales).astype(np.float32)


@pytest.fixture(scope="module")
def full_model():
    return train(generate_sentences(600), **{**SMALL_OPTIONS, "dim": 41, "epochs": 10})


@pytest.fixture(scope="module")
def path(full_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("compact") / "small.cw2vec"
    full_model.compact().save(path)
    return path


@given(SHAPES)
def test_quantization_error_is_at_most_half_the_scale(shape):
    matrix = generate_scaled_rows(shape)
    row_maxima = np.abs(matrix).max(axis=1, keepdims=True)
    quantized, errors = Int8Matrix.quantize(matrix)
    assert (np.abs(np.asarray(quantized) - matrix) <= row_maxima / 253).all()
    assert (np.linalg.norm(quantized[:] - matrix, axis=1) <= errors + 1e-6 * row_maxima[:, 0]).all()
    rows = np.arange(len(matrix))[::-2]
    np.testing.assert_array_equal(quantized[rows], quantized[:][rows])
    int4_matrix = Int4Matrix.quantize(
        matrix[rows], 3 * np.roll(np.eye(shape[1], dtype="f"), 1, axis=0)
    )
    assert (np.abs(int4_matrix[:] - matrix[rows]) <= row_maxima[rows] / 15).all()


@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize(
    ("shape", "row_count"), [((3, 1), 3), ((200, 7), 130), ((3000, 100), 3000)]
)
def test_int8_search_is_exact_for_the_dequantized_values(shape, row_count):
    quantized = Int8Matrix.quantize(generate_scaled_rows(shape))[0].get_first_rows(row_count)
    search, unit_vectors = ExactSearchIndex(quantized), normalize_rows(quantized[:])
    for queries in (unit_vectors[:1], unit_vectors[-1:], unit_vectors[2:9]):
        for k in (1, 10):
            scores, rows = search.find_nearest(queries, k)
            cosines = queries @ unit_vectors.T
            np.testing.assert_allclose(scores, -np.sort(-cosines)[:, :k], atol=1e-6)
            np.testing.assert_allclose(scores, np.take_along_axis(cosines, rows, 1), atol=1e-6)


def test_compact_results_approximate_the_full_model(full_model, path):
    compact_model = load(path)
    assert compact_model.origins(QUERIES) == full_model.origins(QUERIES)
    actual, found = compact_model.lookup(QUERIES)
    cosines = np.vecdot(normalize_rows(actual), normalize_rows(full_model.lookup(QUERIES)[0]))
    assert cosines[found].min() > 0.95
    for weights, min_cosine in (("counts", 0.999), ("balanced", 0.99)):
        actual, expected = (
            normalize_rows(model.embed_sentences(generate_sentences(5), weights))
            for model in (compact_model, full_model)
        )
        assert np.vecdot(actual, expected).min() > min_cosine
    assert compact_model.neighbors("河水", 1)[0][1] == pytest.approx(
        full_model.neighbors("河水")[0][1], abs=0.01
    )


def test_saved_and_pickled_copies_give_equal_results(full_model, path, tmp_path):
    compact_model = load(path)
    compact_model.compact().save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    for copy in (full_model.compact(), pickle.loads(pickle.dumps(compact_model))):
        np.testing.assert_array_equal(copy.lookup(QUERIES)[0], compact_model.lookup(QUERIES)[0])
    np.testing.assert_array_equal(load(path, limit=5).matrix, compact_model.matrix[:5])


def test_the_file_layout_matches_the_documentation(path):
    arrays, compact_model = load_file(path), load(path)
    word, column = np.indices(compact_model.matrix.shape)
    codes = arrays["vectors"][word // 64, column // 2, 2 * (word % 64) + column % 2]
    np.testing.assert_array_equal(codes * arrays["vectors.steps"][:, None], compact_model.matrix)
    referenced_rows = np.concatenate([arrays["strokes.rows"], arrays["characters.rows"]])
    assert set(referenced_rows) - {-1} == set(range(len(arrays["rows.0"])))
    with pytest.raises(Cw2vecError, match="has no outputs"):
        _ = compact_model.outputs


def test_queries_do_not_dequantize_the_matrix(path):
    compact_model = load(path)
    compact_model.lookup(QUERIES)
    compact_model.neighbors("河流")
    list(compact_model.search([["河水"], ["河水", "老师", "米饭"]], method="mul"))
    assert "matrix" not in vars(compact_model)


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.model")), ids=lambda path: path.stem)
def test_each_kind_of_stored_model_keeps_the_words_it_could_compose(stored):
    full_model = load(stored)
    assert (
        full_model.compact().lookup(QUERIES)[1].tolist() == full_model.lookup(QUERIES)[1].tolist()
    )


def test_export_command_writes_a_compact_model(cli, full_model, path, tmp_path):
    full_model.save(tmp_path / "m.cw2vec")
    cli("export", "m.cw2vec", "-o", "small", "--compact")
    assert (tmp_path / "small").read_bytes() == path.read_bytes()
    for arguments, message in (
        (["m.cw2vec", "-o", "small.bin"], "writes a model"),
        (["m.cw2vec", "-o", "small.onnx"], "writes a model"),
        (["m.cw2vec", "-o", "small", "--format", "text"], "requires --format model"),
    ):
        assert message in cli("export", *arguments, "--compact", fails=True).stderr
    assert (tmp_path / "small").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("epochs", [1, 2, 10])
def test_oov_vectors_are_preserved_in_an_undertrained_model(epochs, tmp_path):
    generator = np.random.default_rng(0)
    characters = [chr(0x4E00 + 13 * index) for index in range(300)]
    words = ["".join(pair) for pair in generator.choice(characters, (2100, 2))]
    lines = [[words[n % 2000] for n in line] for line in generator.zipf(1.2, (800, 20))]
    model = train(lines, dim=20, epochs=epochs, min_count=1, threads=1, features="characters,word")
    model.compact().save(tmp_path / "small.cw2vec")
    unit_vectors = [
        normalize_rows(m.lookup(words[2000:])[0]) for m in (model, load(tmp_path / "small.cw2vec"))
    ]
    assert np.median(np.sum(unit_vectors[0] * unit_vectors[1], axis=1)) > 0.95
