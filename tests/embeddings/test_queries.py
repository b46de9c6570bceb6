import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import PrefixOovVectors, convert_to_gensim

from cw2vec_fast._core import get_kernel_name
from cw2vec_fast.embeddings.queries import quantized_index
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError

WORDS = [f"词{index}" for index in range(400)]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 12)).astype(np.float32)
MATRIX.flags.writeable = False
VECTORS = Vectors(WORDS, MATRIX)


@pytest.fixture
def vector_path(tmp_path):
    VECTORS.save(tmp_path / "v.bin")
    return tmp_path / "v.bin"


def assert_same_ranking(actual, expected):
    assert [word for word, _ in actual] == [word for word, _ in expected]
    np.testing.assert_allclose([s for _, s in actual], [s for _, s in expected], rtol=1e-4)


def build_expected_rows(query, ranking):
    return [[query, word, pytest.approx(score, abs=1e-5)] for word, score in ranking]


def parse_rows(output):
    rows = [line.split("\t") for line in output.splitlines()]
    return [[query, word, float(score)] for query, word, score in rows]


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_queries_agree_with_gensim():
    keyed_vectors = convert_to_gensim(VECTORS)
    for a, b, c in np.random.default_rng(1).choice(WORDS, (20, 3), replace=False).tolist():
        assert_same_ranking(VECTORS.neighbors(a), keyed_vectors.most_similar(a))
        assert_same_ranking(VECTORS.analogy(a, b, c), keyed_vectors.most_similar([b, c], [a]))
        assert_same_ranking(
            VECTORS.analogy(a, b, c, method="mul"), keyed_vectors.most_similar_cosmul([b, c], [a])
        )


@pytest.mark.parametrize("method", ["add", "mul"])
def test_an_invalid_query_does_not_stop_its_batch(method):
    first, unknown, short, last = VECTORS.search([["词1"], ["无"], WORDS[:2], WORDS[:3]], 5, method)
    assert_same_ranking(first, VECTORS.neighbors("词1", 5))
    assert isinstance(unknown, KeyError)
    assert "one word or three" in str(short)
    assert_same_ranking(last, VECTORS.analogy(*WORDS[:3], 5, method))


def test_vectors_act_as_a_container_and_do_not_copy_the_matrix():
    assert np.shares_memory(VECTORS.matrix, MATRIX)
    assert (len(VECTORS), VECTORS.dim, list(VECTORS)) == (400, 12, WORDS)
    assert "词7" in VECTORS
    np.testing.assert_array_equal(VECTORS["词7"], MATRIX[7])
    assert len(VECTORS.neighbors("词7", 10**9)) == 399
    assert Vectors(["同", "同"], MATRIX[:2]).index == {"同": 0}


def test_a_word_with_no_vector_is_reported():
    for run_query in (
        VECTORS.__getitem__,
        VECTORS.neighbors,
        lambda word: VECTORS.embed(["词1", word]),
    ):
        with pytest.raises(KeyError) as error_info:
            run_query("无")
        assert isinstance(error_info.value, Cw2vecError)
        assert str(error_info.value).startswith("no vector for '无'")
    with pytest.raises(Cw2vecError, match="list of words"):
        VECTORS.embed("词1")


def test_zero_and_extreme_vectors_give_no_nan():
    matrix = np.array([[0, 0], [1e30, 0], [1e-30, 1e-30]], np.float32)
    vectors = Vectors(["零", "大", "小"], matrix)
    assert_same_ranking(vectors.neighbors("大"), [("小", 0.5**0.5), ("零", 0)])
    with pytest.raises(Cw2vecError, match="is zero"):
        vectors.neighbors("零")


def test_every_query_uses_the_injected_resolver():
    model = PrefixOovVectors(WORDS, MATRIX)
    assert "新词3" not in model
    assert_same_ranking(model.neighbors("新词3", 1), [("词3", 1)])
    means = model.embed_sentences([["词1", "无", "新词2", "词1"]])
    np.testing.assert_allclose(means[0], MATRIX[[1, 2, 1]].mean(axis=0), atol=1e-6)
    with pytest.raises(KeyError, match="no known feature"):
        model["无"]
    with pytest.raises(KeyError, match="sentence 2"):
        model.embed_sentences([["词1"], ["无"]])


def test_neighbors_command_continues_after_an_unknown_word(cli, vector_path):
    expected = [line for w in WORDS[:2] for line in build_expected_rows(w, VECTORS.neighbors(w, 3))]
    assert parse_rows(cli("neighbors", vector_path, "词0", "词1", "-k", 3).stdout) == expected
    piped = cli("neighbors", vector_path, "-k", 3, stdin="\ufeff词0\r\n\r\n无\r\n词1", fails=True)
    assert parse_rows(piped.stdout) == expected
    assert "'无'" in piped.stderr


def test_words_are_read_under_an_ascii_locale(cli, vector_path):
    ascii_environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cli("embed", vector_path, "词0", env=ascii_environment).stdout.startswith("词0 ")


def test_analogy_command(cli, vector_path):
    expected = build_expected_rows("词0 词1 词2", VECTORS.analogy(*WORDS[:3], method="mul"))
    assert parse_rows(cli("analogy", vector_path, *WORDS[:3], "--method", "mul").stdout) == expected
    piped = cli("analogy", vector_path, "--method", "mul", stdin="词0\n词0\t词1 词2\n", fails=True)
    assert parse_rows(piped.stdout) == expected
    assert "three words" in cli("analogy", vector_path, "词0", fails=True).stderr


def test_each_line_is_answered_before_the_next_arrives(vector_path):
    command = [sys.executable, "-m", "cw2vec_fast", "neighbors", vector_path, "-k", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        try:
            for word in WORDS[:2]:
                process.stdin.write(f"{word}\n".encode())
                process.stdin.flush()
                assert process.stdout.readline().decode().startswith(f"{word}\t")
        finally:
            watchdog.cancel()


def test_embed_prints_the_exported_rows(cli, vector_path):
    exported = cli("export", vector_path, "-o", "-").stdout.partition("\n")[2]
    result = cli("embed", vector_path, stdin="\n".join(["无", *WORDS]), fails=True)
    assert result.stdout == exported


def test_sentence_vectors_stay_on_their_lines(cli, vector_path):
    result = cli("embed", vector_path, "--sentences", stdin="词1 无 词2\n\n无\n词3\n", fails=True)
    mean, blank, unknown, single = (np.array(n.split(), float) for n in result.stdout.splitlines())
    np.testing.assert_allclose([mean, single], [MATRIX[1:3].mean(axis=0), MATRIX[3]], atol=1e-6)
    assert len(blank) == len(unknown) == 0
    assert "line 3" in result.stderr


def test_encoding_applies_to_piped_queries_and_otherwise_to_the_file(cli, tmp_path):
    (tmp_path / "gb").write_bytes("狗 1 2\n".encode("gb18030"))
    (tmp_path / "utf").write_bytes("狗 1 2\n".encode())
    expected = "狗 1.000000 2.000000 \n"
    query = "狗\n".encode("gb18030")
    assert "--encoding" in cli("embed", "utf", stdin=query, fails=True).stderr
    assert cli("embed", "utf", "--encoding", "gb18030", stdin=query).stdout == expected
    assert cli("embed", "gb", "狗", "--encoding", "gb18030").stdout == expected
    assert cli("embed", "gb", "--vector-encoding", "gb18030", stdin="狗").stdout == expected


@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize(("vocab_size", "dim"), [(3, 1), (70, 2), (2500, 7), (5000, 100)])
@pytest.mark.parametrize("noise_scale", [1, 0.02])
def test_search_with_the_quantized_index_is_exact(monkeypatch, vocab_size, dim, noise_scale):
    monkeypatch.setattr(quantized_index, "MIN_QUERY_COUNT", 0)
    monkeypatch.setattr(quantized_index, "MIN_VALUE_COUNT", 0)
    generator = np.random.default_rng(0)
    # With a small noise_scale, the differences between rows are below int8 precision.
    matrix = generator.normal(size=dim) + noise_scale * generator.normal(size=(vocab_size, dim))
    matrix *= 10.0 ** generator.integers(-9, 9, (vocab_size, 1))
    matrix[0] *= -1  # Negative cosines rank below the zero padding of the last tile.
    vectors = Vectors([*map(str, range(vocab_size))], matrix)
    unit_vectors = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    for row in (0, 1, vocab_size - 1):
        cosines = unit_vectors @ unit_vectors[row]
        for k in (1, 10, 200):
            neighbors, scores = zip(*vectors.neighbors(str(row), k), strict=True)
            np.testing.assert_allclose(
                scores, np.sort(np.delete(cosines, row))[::-1][:k], atol=1e-6
            )
            np.testing.assert_allclose(scores, cosines[[*map(int, neighbors)]], atol=1e-6)
    assert ("_quantized_index" in vars(vectors.search_index)) == (get_kernel_name() != "portable")


def test_the_matrix_is_read_only_after_its_norms_are_cached():
    vectors = Vectors(WORDS, MATRIX.copy())
    vectors.matrix[1] = 2 * vectors.matrix[0]
    assert vectors.neighbors(WORDS[0], 1) == [(WORDS[1], pytest.approx(1))]
    with pytest.raises(ValueError, match="read-only"):
        vectors.matrix[1] *= 2
