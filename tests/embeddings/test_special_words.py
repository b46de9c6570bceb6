"""Words with whitespace, digits or control characters: reading, queries, display and export."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from helpers import import_gensim

from cw2vec_fast import Vectors, load
from cw2vec_fast.embeddings.formats import read_vectors
from cw2vec_fast.errors import Cw2vecWarning
from cw2vec_fast.io.display import escape_for_table

SPECIAL_WORDS = [
    "",
    " ",
    "  ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "\u3000",
    "\xa0",
    "Blue Sky",
    "a b c",
    "纽 约",
]
SPECIAL_WORDS += [
    "好\n",
    " a",
    "a ",
    "a\tb",
    "2008",
    "3.5",
    "nan",
    "1e5",
    "iPhone 6",
    "Web 2.0",
    "\x1b[0m",
]
PLAIN_WORDS = ["春天", "秋天", "大海"]
SMALL_MATRIX = np.array([[1, 0, 0], [0.9, 0.1, 0], [0, 1, 0], [0.1, 0.2, 0.3]], np.float32)


def write_with_gensim(path, words, matrix, binary=False, header=True):
    keyed_vectors = import_gensim().KeyedVectors(matrix.shape[1])
    keyed_vectors.add_vectors(words, matrix)
    for rank, word in enumerate(words):
        keyed_vectors.set_vecattr(word, "count", len(words) - rank)
    keyed_vectors.save_word2vec_format(str(path), binary=binary, write_header=header)
    return path


def generate_rows(count, dimension):
    return np.random.default_rng(count).normal(size=(count, dimension)).astype(np.float32)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("matrix", [SMALL_MATRIX, generate_rows(4, 5), generate_rows(4, 50)])
def test_each_special_word_loads_from_any_row(tmp_path, matrix, binary, header):
    for word in SPECIAL_WORDS:
        for row in range(4):
            words = [*PLAIN_WORDS[:row], word, *PLAIN_WORDS[row:]]
            is_ambiguous = word == "Web 2.0" and not binary and not header
            path = write_with_gensim(tmp_path / "v", words, matrix, binary, header)
            loaded = load(path, dim=matrix.shape[1] if is_ambiguous else None)
            assert loaded.words == words
            np.testing.assert_array_equal(loaded.matrix, matrix)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dimension", [8, 30])
def test_special_words_may_span_chunks(tmp_path, binary, dimension):
    words = [
        f"词{n}" if n % 3 else f"词{n}{SPECIAL_WORDS[n % len(SPECIAL_WORDS)]}组"
        for n in range(30000)
    ] + SPECIAL_WORDS
    matrix = generate_rows(len(words), dimension)
    data = write_with_gensim(tmp_path / "v", words, matrix, binary).read_bytes()
    result = read_vectors((data[offset : offset + 997] for offset in range(0, len(data), 997)), "v")
    assert result[0] == words
    np.testing.assert_array_equal(result[1], matrix)


@pytest.mark.parametrize("binary", [True, False])
def test_rows_beyond_the_header_load_with_a_warning(tmp_path, binary):
    data = write_with_gensim(tmp_path / "v", PLAIN_WORDS, SMALL_MATRIX[:3], binary).read_bytes()
    with pytest.warns(Cw2vecWarning, match="contains 3 vectors"):
        assert read_vectors([b"2" + data[1:]], "v")[0] == PLAIN_WORDS


def test_a_last_line_with_no_newline_loads_with_a_warning(cli):
    result = cli("embed", "-", "狗", stdin="猫 1.0 0.25\n狗 0.5 0.375")
    assert result.stdout == "狗 0.500000 0.375000 \n"
    assert result.stderr.startswith("cw2vec: warning:") and result.stderr.count("\n") == 1


def test_top_reads_only_its_rows(cli):
    text = "99999999999 2\n猫 1 2\n狗 3 4\n鱼 broken"
    assert cli("export", "-", "-o", "-", "--top", 2, stdin=text).stdout.split()[:3] == [*"22猫"]


@pytest.mark.parametrize("name", ["out.txt", "out.bin"])
def test_gensim_reads_an_export_of_special_words(tmp_path, name):
    words = [*SPECIAL_WORDS, "Blue_Sky", "_"]
    matrix = generate_rows(len(words), 4)
    with pytest.warns(Cw2vecWarning, match="renamed"):
        Vectors(words, matrix).save(tmp_path / name)
    keyed_vectors = import_gensim().KeyedVectors.load_word2vec_format(
        str(tmp_path / name), binary="bin" in name
    )
    assert keyed_vectors.index_to_key == load(tmp_path / name).words
    assert keyed_vectors.index_to_key[-2:] == words[-2:] and "a_b_c" in keyed_vectors
    np.testing.assert_allclose(keyed_vectors.vectors, matrix, atol=1e-6)


def test_projector_labels_stay_with_their_rows(tmp_path):
    Vectors(SPECIAL_WORDS, generate_rows(len(SPECIAL_WORDS), 2)).save(
        tmp_path / "v.tsv", "projector"
    )
    labels = (tmp_path / "v.words.tsv").read_text("utf-8").splitlines()
    assert len(labels) == len(SPECIAL_WORDS) and all(x.strip() and "\t" not in x for x in labels)


def test_only_formulas_are_quoted():
    formulas, literals = ["=1+1", "+A1", "-2+3", "@SUM(1)", '"', " =1"], ["-", "=", "-3.5", "a=b"]
    assert (
        list(map(escape_for_table, formulas + literals)) == [f"'{f}" for f in formulas] + literals
    )


def test_queries_find_the_exact_word(cli, tmp_path):
    words = ["春天", "春天\u3000", "Blue Sky", " "]
    write_with_gensim(tmp_path / "v", words, SMALL_MATRIX)
    rows = [f"{w} {x:f} {y:f} {z:f} \n" for w, (x, y, z) in zip(words, SMALL_MATRIX, strict=True)]
    assert cli("embed", "v", *words).stdout == "".join(rows)
    piped = cli("embed", "v", stdin="春天 春天\u3000\nBlue Sky\n")
    assert piped.stdout == "".join(rows[:3])
    assert cli("analogy", "v", *words[:3]).stdout.split("\t")[1] == " "


def test_duplicates_of_a_query_word_are_excluded():
    vectors = Vectors([*PLAIN_WORDS, *["春天"] * 5], SMALL_MATRIX[[0, 1, 2, 0, 0, 0, 0, 0]])
    assert [word for word, _ in vectors.neighbors("春天", 1)] == ["秋天"]
    assert [word for word, _ in vectors.analogy("秋天", "春天", "秋天", 1)] == ["大海"]


def test_words_are_escaped_in_files_and_terminals_but_not_in_pipes(cli, tmp_path):
    write_with_gensim(tmp_path / "v", ["春天", "=1+1", "\x1b[2J"], SMALL_MATRIX[:3])

    def run_cli(stream, *arguments):
        command = [sys.executable, "-m", "cw2vec_fast", *arguments]
        subprocess.run(command, stdout=stream, stderr=stream, cwd=tmp_path, timeout=60)

    assert cli("neighbors", "v", "春天").stdout.split()[1::3] == ["=1+1", "\x1b[2J"]
    with (tmp_path / "table").open("w") as table:
        run_cli(table, "neighbors", "v", "春天")
    assert (tmp_path / "table").read_text("utf-8").split()[1::3] == ["'=1+1", "\\x1b[2J"]

    controller, terminal = pty.openpty()
    run_cli(terminal, "neighbors", "v", "春天")
    run_cli(terminal, "export", "v", "-o", "-")
    run_cli(terminal, "embed", "\x1b[2J", "春天")
    os.close(terminal)
    output = b""
    with suppress(OSError):
        while chunk := os.read(controller, 4096):
            output += chunk
    os.close(controller)
    assert b"\x1b" not in output and output.count(b"\\x1b[2J") == 3


@pytest.mark.parametrize("scale", [1e-14, 1, 1e6])
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_float_bytes_are_never_parsed_as_part_of_a_word(tmp_path, dimension, scale):
    vectors = Vectors(list(map(str, range(30000))), generate_rows(30000, dimension) * scale)
    vectors.save(tmp_path / "v.bin")
    assert load(tmp_path / "v.bin").words == vectors.words
