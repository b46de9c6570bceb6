"""Ambiguous layouts, explicit layout options and archives."""

import gzip
import io
import json
import tarfile
import zipfile

import numpy as np
import pytest

from cw2vec_fast import Cw2vecError, Vectors, load
from cw2vec_fast.embeddings.formats import read_vectors

WORDS = ["北京", "上海", "𠮷"]
MATRIX = np.array([[0.5, 0.25, -1.5], [1.5, 0.75, 0.5], [0.25, -0.5, 2.5]], np.float32)
ROWS = "北京 0.5 0.25 -1.5\n上海 1.5 0.75 0.5\n𠮷 0.25 -0.5 2.5\n"
TEXT = ("3 3\n" + ROWS).encode()


def read_text(text, **options):
    return read_vectors([text.encode()], "sample", **options)


def assert_is_sample(words, matrix):
    assert words == WORDS
    np.testing.assert_array_equal(matrix, MATRIX)


@pytest.mark.parametrize("names", ["word 0 1 2", " 0 1 2", "0 1 2", "词 1 2 3", "word V1 V2 V3"])
@pytest.mark.parametrize("separator", " \t")
def test_column_names_are_never_read_as_a_vector(names, separator):
    text = f"{names}\n{ROWS}".replace(" ", separator)
    with pytest.raises(Cw2vecError, match="--vector-header"):
        read_text(text)
    assert_is_sample(*read_text(text, header=True))


def test_the_first_line_may_be_declared_a_vector():
    assert read_text("word 0 1 2\n" + ROWS, header=False)[0] == ["word", *WORDS]
    with pytest.raises(Cw2vecError, match="--no-vector-header"):
        read_text("7 3\n8 0.5\n")
    assert read_text("7 3\n8 0.5\n", header=False)[0] == ["7", "8"]


@pytest.mark.parametrize(
    ("text", "dim", "expected_words"),
    [
        ("iPhone 15 0.1 0.2 0.3\nWindows 10 0.3 0.1 0.2\n", 3, ["iPhone 15", "Windows 10"]),
        ("猫 0.1 0.2 57\n狗 0.3 0.1 12\n", 3, ["猫", "狗"]),
        ("250.01 0.1 0.2\n401.9 0.3 0.4\n", 2, ["250.01", "401.9"]),
        ("0 猫 0.1 0.2\n1 狗 0.3 0.4\n", 2, ["0 猫", "1 狗"]),
        ("猫 0.1 0.2\nWeb 2.0 0.3 0.4\n", 2, ["猫", "Web 2.0"]),
        ("2 2\nWeb 2.0 0.1 0.2\nWeb 3.0 0.3 0.4\n", 2, ["Web 2.0", "Web 3.0"]),
    ],
)
def test_an_ambiguous_column_requires_the_dimension(text, dim, expected_words):
    with pytest.raises(Cw2vecError, match=f"--vector-dim {dim}"):
        read_text(text)
    words, matrix = read_text(text, dim=dim)
    assert (words, matrix.shape) == (expected_words, (2, dim))


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        ("17 0.1 0.2\n4 0.3 0.4\n", ["17", "4"]),
        ("猫 1 2\n狗 3 4\n", ["猫", "狗"]),
        ("猫 1 0.5\n狗 0 0.25\n", ["猫", "狗"]),
        ("iPhone 15 0.1 0.2\nWindows 10 0.3 0.4\n猫 0.5 0.6\n", ["iPhone 15", "Windows 10", "猫"]),
        ("a     0.1 0.2\nabcde 0.3 0.4\n", ["a", "abcde"]),
        ("  1 0.1 0.2\n 20 0.3 0.4\n 35 0.5 0.6\n", ["1", "20", "35"]),
    ],
)
def test_an_unambiguous_file_needs_no_option(text, expected_words):
    words, matrix = read_text(text)
    assert (words, matrix.shape[1]) == (expected_words, 2)


@pytest.mark.parametrize("dim", [1, 2, 30])
def test_a_projector_export_is_never_read_with_a_column_as_words(tmp_path, dim):
    matrix = np.random.default_rng(0).normal(size=(3, dim))
    Vectors(WORDS, matrix).save(tmp_path / "v.tsv", "projector")
    with pytest.raises(Cw2vecError, match="projector export" if dim > 1 else "neither a model"):
        load(tmp_path / "v.tsv")


@pytest.mark.parametrize("seed", range(20))
def test_a_row_of_another_length_is_an_error_at_any_index(seed):
    random = np.random.default_rng(seed)
    lengths = np.full(300, random.integers(2, 6))
    lengths[random.integers(300 if seed % 2 else 3)] += random.choice([-1, 1])
    precision = random.integers(1, 8)
    text = "".join(
        f"词{index} {' '.join(f'{value:.{precision}f}' for value in random.normal(size=length))}\n"
        for index, length in enumerate(lengths)
    )
    with pytest.raises(Cw2vecError, match=r"vector \d+ .* expected \d numbers"):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("2 200000\n春天 0:1.2 5:0.33\n秋天 17:1.25\n", "sparse"),
        ("春天 0:1.2 5:0.33\n秋天 17:1.25\n", "sparse"),
        ("2 2 1 2 1 2166136261 < >\n0 0.1 0.2\n1 0.3 0.4\n", "floret"),
    ],
)
def test_an_unsupported_text_format_is_identified(text, description):
    with pytest.raises(Cw2vecError, match=f"is a {description}"):
        read_text(text)


@pytest.mark.parametrize("value", ["0.5", "0.500000"])
def test_a_short_row_is_identified_in_a_headerless_file(value):
    with pytest.raises(Cw2vecError, match="the row of '狗' ends in 1"):
        read_text(f"猫 {value} 0.25\n狗 NA 0.75\n")


def test_binary_rows_that_look_like_text_can_be_declared():
    words, matrix = read_vectors([b"1 1\na 1234\n"], "sample", binary=True)
    assert (words, matrix.tobytes()) == (["a"], b"1234")
    words, matrix = read_vectors([b"a " + MATRIX[0].tobytes()], "sample", binary=True, dim=3)
    assert (words, matrix.tobytes()) == (["a"], MATRIX[0].tobytes())


def test_the_commands_accept_the_layout_options(cli, tmp_path):
    (tmp_path / "v").write_text("word 0 1\niPhone 15 0.1 0.2\n", "utf-8")
    options = "--vector-text", "--vector-header", "--vector-dim", 2
    assert json.loads(cli("info", "v", "--json", *options).stdout)["words"] == 1
    assert cli("embed", "v", "iPhone 15", *options).stdout == "iPhone 15 0.100000 0.200000 \n"
    assert cli("export", "v", "-o", "-", *options).stdout.startswith("1 2\niPhone_15 ")


def encode_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def encode_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("encode_archive", [encode_tar, encode_zip])
class TestArchives:
    @pytest.mark.parametrize("compress", [bytes, gzip.compress])
    def test_the_only_vector_file_is_read(self, tmp_path, encode_archive, compress):
        members = {"d/README.txt": b"x", "d/._v.txt": b"x", "d/v": compress(TEXT), "LICENSE": b"x"}
        (tmp_path / "a").write_bytes(encode_archive(members))
        vectors = load(tmp_path / "a")
        assert_is_sample(vectors.words, vectors.matrix)
        assert load(tmp_path / "a", limit=2).words == WORDS[:2]

    @pytest.mark.parametrize(
        ("names", "message"), [(["README"], "found none"), (["a", "b"], "found 'a', 'b'")]
    )
    def test_exactly_one_file_is_required(self, tmp_path, encode_archive, names, message):
        (tmp_path / "a").write_bytes(encode_archive(dict.fromkeys(names, TEXT)))
        with pytest.raises(Cw2vecError, match=message):
            load(tmp_path / "a")

    def test_every_truncation_is_an_error(self, tmp_path, encode_archive):
        data = encode_archive({"v": TEXT})
        for length in range(0, len(data), 3):
            (tmp_path / "a").write_bytes(data[:length])
            with pytest.raises(Cw2vecError):
                load(tmp_path / "a")
