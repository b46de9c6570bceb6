import bz2
import gzip
import lzma

import numpy as np
import pytest
from helpers import import_gensim
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cw2vec_fast.embeddings.formats import read_vectors, write_vectors
from cw2vec_fast.embeddings.loading import load
from cw2vec_fast.errors import Cw2vecError

WORDS = ["</s>", "中国", "𠮷", "2008", "a\u3000b", "水污染"]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32)

FINITE_FLOATS = st.floats(width=32, allow_nan=False, allow_infinity=False)
MATRICES = arrays(
    np.float32,
    st.tuples(st.integers(1, 4), st.integers(2, 6)),
    elements=FINITE_FLOATS | st.floats(-9, 9, width=32),
)


def encode_word2vec(
    words=WORDS, matrix=MATRIX, binary=False, header=True, end=None, encoding="utf-8"
):
    """Encode a file as word2vec.c does, independently of `write_vectors`."""
    data = b"%d %d\n" % matrix.shape if header else b""
    for word, row in zip(words, matrix, strict=True):
        numbers = row.tobytes() if binary else b" ".join(b"%f" % value for value in row)
        data += (word if isinstance(word, bytes) else word.encode(encoding)) + b" " + numbers
        data += (b"\n" if binary else b" \n") if end is None else end
    return data


def read_bytes(data, encoding="utf-8"):
    return read_vectors([data], "sample", encoding)


def assert_matches_sample(words, matrix):
    assert words == WORDS
    np.testing.assert_allclose(matrix, MATRIX, atol=1e-6, rtol=0)


@given(MATRICES, st.booleans())
def test_files_are_byte_for_byte_those_of_word2vec(tmp_path_factory, matrix, binary):
    path = tmp_path_factory.mktemp("out") / ("a.bin" if binary else "a.txt")
    write_vectors(path, WORDS[: len(matrix)], matrix)
    assert path.read_bytes() == encode_word2vec(WORDS[: len(matrix)], matrix, binary)


def test_text_rounds_ties_and_edges_as_printf_does(tmp_path):
    edges = [-0.0, -1e-9, 0.9999996, 9.9999999, 99.5, 998.99994, 999, -3.4e38, 1e-45]
    matrix = np.array([[*edges, *(np.arange(1, 400, 2) / 128)]], np.float32)
    write_vectors(tmp_path / "a", ["词"], matrix)
    assert (tmp_path / "a").read_bytes() == encode_word2vec(["词"], matrix)


@given(MATRICES, st.sampled_from(["{!r}", "{:.9g}", "{:+.18e}", "{:.3f}", "{:.12f}", "{:.0f}."]))
def test_numbers_parse_as_python_parses_them(matrix, number_format):
    cells = [[number_format.format(value) for value in row] for row in matrix.tolist()]
    text = "".join(f"词 {' '.join(row)}\n" for row in cells)
    expected = np.array([[float(cell) for cell in row] for row in cells], np.float32)
    np.testing.assert_array_max_ulp(read_bytes(text.encode())[1], expected, 1)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("binary", "end"),
    [
        (True, b"\n"),
        (True, b""),
        *((False, end) for end in (b" \n", b"\n", b"\r\n", b"\r", b"\n\n")),
    ],
)
def test_every_layout_is_detected(binary, header, end):
    assert_matches_sample(*read_bytes(encode_word2vec(binary=binary, header=header, end=end)))


@pytest.mark.parametrize(
    "transform",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b" ", b"\t"),
        lambda data: b"\n" + data.replace(b" ", b"  "),
        lambda data: data.rstrip(),
    ],
)
def test_text_variants_give_the_same_vectors(transform):
    assert_matches_sample(*read_bytes(transform(encode_word2vec())))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("name", ["large.txt", "large.bin"])
def test_rows_may_span_chunks(tmp_path, name, header):
    matrix = np.random.default_rng(1).normal(size=(12000, 33)).astype(np.float32)
    words = [f"词{index}" for index in range(len(matrix))]
    write_vectors(tmp_path / name, words, matrix)
    data = (tmp_path / name).read_bytes()
    data = data if header else data.partition(b"\n")[2]
    result = read_vectors(
        (data[offset : offset + 997] for offset in range(0, len(data), 997)), name
    )
    assert result[0] == words
    np.testing.assert_allclose(result[1], matrix, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("binary", "end"), [(True, b"\n"), (True, b""), (False, b" \n"), (False, b"\n")]
)
def test_every_truncation_is_an_error(binary, end):
    data = encode_word2vec(binary=binary, end=end)
    complete_length = len(data) - len(end)
    for length in range(complete_length):
        with pytest.raises(Cw2vecError):
            read_bytes(data[:length])
    assert_matches_sample(*read_bytes(data[:complete_length]))


@pytest.mark.parametrize("binary", [True, False])
def test_without_a_header_truncation_inside_a_later_row_is_an_error(binary):
    data = encode_word2vec(binary=binary, header=False, end=b"\n")
    ends = [len(encode_word2vec(WORDS[:n], MATRIX[:n], binary, False, b"\n")) for n in range(1, 7)]
    for length in set(range(ends[0], len(data))) - {*ends, *(end - 1 for end in ends)}:
        with pytest.raises(Cw2vecError):
            read_bytes(data[:length])


@pytest.mark.filterwarnings("ignore::cw2vec_fast.errors.Cw2vecWarning")
@given(st.booleans(), st.booleans(), st.integers(0, 400), st.binary(max_size=8), st.integers(0, 8))
def test_corruption_gives_finite_vectors_or_a_one_line_error(
    binary, header, offset, inserted, deleted_count
):
    data = encode_word2vec(binary=binary, header=header)
    try:
        words, matrix = read_bytes(data[:offset] + inserted + data[offset + deleted_count :])
    except Cw2vecError as error:
        assert "\n" not in str(error)
    else:
        assert len(words) == len(matrix) > 0
        assert np.isfinite(matrix).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("这 不是 向量\n", "neither a model nor"),
        ("猫,0.1,0.2\n", "separated by spaces"),
        ("0 5\n", "no vectors"),
        ("1 0\n猫\n", "0 dimensions"),
        ("1 70000\n", "limits are 1 and 65,536"),
        ("999999999999 300\n", "memory"),
        ("2 2\n猫 0.1 0.2 0.3\n狗 0.4 0.5 0.6\n", "expected 2 numbers"),
        ("猫 0.1 0.2\n狗 0.3 0.4\n鱼 0.123456 0.5鸟 0.7 0.8\n", "expected 2 numbers"),
        ("猫 0.1 0.2\n狗\n鱼 0.5 0.6\n", "found 0"),
        ("3 2\n猫 1 2\n狗 3 4\n", "contains 2 vectors"),
        ("2 2\n猫 1 2\n狗 3\n", r"vector 2 \('狗'\): expected 2 numbers"),
        ("2 2\n猫 1 2 3\n狗 3 4\n", "found 3"),
        ("2 2\n猫 0,5 2\n狗 3 4\n", "'0,5' is not a number"),
        ("2 2\n猫 1 2\n狗 nan 4\n", "vector 2 .* NaN"),
        ("2 2\n猫 1 2\n狗 1e99 4\n", "too large"),
        ("2 2\n猫 1 2\n狗 0.250000 0.1", "end it with a newline"),
    ],
)
def test_invalid_files_report_the_cause(text, message):
    with pytest.raises(Cw2vecError, match=message):
        read_bytes(text.encode())


def test_an_unbounded_row_is_rejected():
    unbounded_chunks = (b"1" * 65536 if index else b"2 2\na 1 2\nb " for index in range(10**9))
    with pytest.raises(Cw2vecError, match="limit"):
        read_vectors(unbounded_chunks, "sample")


@pytest.mark.parametrize("binary", [True, False])
def test_a_word_truncated_inside_a_character_loads(binary):
    words, _ = read_bytes(encode_word2vec(["猫", ("长" * 40).encode()[:98]], MATRIX[:2], binary))
    assert words == ["猫", "长" * 32 + "\ufffd"]


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (encode_word2vec(encoding="gb18030"), "gb18030"),
        (encode_word2vec(encoding="gb18030", binary=True), "gb18030"),
        (encode_word2vec().decode().encode("utf-16"), "utf-16"),
    ],
)
def test_other_encodings_must_be_specified(data, encoding):
    with pytest.raises(Cw2vecError, match="--encoding"):
        read_bytes(data)
    assert_matches_sample(*read_bytes(data, encoding))


def test_replacement_does_not_accept_a_wrong_encoding(tmp_path):
    words = [f"水污染{index}" for index in range(100)]
    (tmp_path / "a").write_bytes(encode_word2vec(words, np.ones((100, 2)), encoding="gb18030"))
    with pytest.raises(Cw2vecError, match="--encoding"):
        load(tmp_path / "a", encoding_errors="replace")


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compression_and_its_truncation_are_detected(tmp_path, module):
    compressed = module.compress(encode_word2vec(binary=True))
    (tmp_path / "a").write_bytes(compressed)
    vectors = load(tmp_path / "a")
    assert_matches_sample(vectors.words, vectors.matrix)
    (tmp_path / "a").write_bytes(compressed[:-3])
    with pytest.raises(Cw2vecError, match="cannot read"):
        load(tmp_path / "a")


@pytest.mark.parametrize("name", ["a.txt", "a.bin", "a.bin.gz"])
def test_files_round_trip_through_gensim(tmp_path, name):
    path = str(tmp_path / name)
    write_vectors(path, WORDS, np.asfortranarray(MATRIX))
    keyed_vectors = import_gensim().KeyedVectors.load_word2vec_format(path, binary=".bin" in name)
    assert_matches_sample(keyed_vectors.index_to_key, keyed_vectors.vectors)
    keyed_vectors.save_word2vec_format(path, binary=".bin" in name)
    np.testing.assert_array_equal(load(path).matrix, keyed_vectors.vectors)


@pytest.mark.parametrize(("words", "value"), [(["a"], np.nan), (["a", "b"], 1)])
def test_an_invalid_matrix_is_rejected_and_preserves_the_existing_file(tmp_path, words, value):
    (tmp_path / "a").write_text("older")
    with pytest.raises(Cw2vecError):
        write_vectors(tmp_path / "a", words, np.full((1, 2), value, np.float32))
    assert (tmp_path / "a").read_text() == "older"


def test_export_between_pipes(cli):
    compressed = gzip.compress(encode_word2vec(binary=True))
    result = cli("export", "-", "-o", "-", "--top", 2, stdin=compressed)
    assert result.stdout.encode() == encode_word2vec(WORDS[:2], MATRIX[:2])


def test_export_to_numpy_and_the_projector(cli, tmp_path):
    (tmp_path / "in").write_bytes(encode_word2vec(binary=True))
    cli("export", "in", "-o", "out.npy")
    cli("export", "in", "-o", "out.tsv", "--format", "projector")
    tensor = [line.split("\t") for line in (tmp_path / "out.tsv").read_text().splitlines()]
    for suffix, matrix in (("txt", np.load(tmp_path / "out.npy")), ("tsv", tensor)):
        words = (tmp_path / f"out.words.{suffix}").read_text("utf-8").splitlines()
        assert_matches_sample(words, np.array(matrix, float))


def test_export_does_not_overwrite_its_input(cli, tmp_path):
    (tmp_path / "a.words.txt").write_bytes(encode_word2vec())
    assert "inputs" in cli("export", "a.words.txt", "-o", "a.npy", fails=True).stderr
    result = cli("export", "a.words.txt", "-o", "-", "--format", "numpy", fails=True)
    assert "two files" in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [encode_word2vec()]
