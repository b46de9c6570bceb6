"""The `names` and `classes` tasks, against a NumPy reference."""

from itertools import product

import numpy as np
import pytest

from cw2vec_fast import Cw2vecError, Vectors
from cw2vec_fast.evaluation import evaluate, read_set

WORDS = list(map("".join, product("王李张刘陈杨", "菲明华丽伟芳")))
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 5))
CLASSES = {word: {"Aa", "Bb", "Cc"} - {["Aa", "Bb"][index % 2], ["Aa", "Cc", "Cc"][index % 3]}
           for index, word in enumerate(WORDS[:25])}  # fmt: skip


def list_neighbor_pairs():
    cosines = MATRIX @ MATRIX.T / np.linalg.norm(MATRIX, axis=1)
    rankings = np.argsort(-cosines)[: len(CLASSES), 1:11]
    return [(WORDS[query], WORDS[row]) for query, rows in enumerate(rankings) for row in rows]


def score_text(task, text, tmp_path):
    (tmp_path / "set").write_bytes(text.encode())
    result = evaluate([Vectors(WORDS, MATRIX)], read_set(task, tmp_path / "set"))
    assert (result.total, result.shared) == (len(CLASSES) + 1, len(CLASSES))
    return result.scores[0].values[0]


@pytest.mark.parametrize(("prefix", "line_end"), [("", "\n"), ("\ufeff姓名,n\r\n", ",3\r\n\r\n")])
def test_names(prefix, line_end, tmp_path):
    text = prefix + "".join(word + line_end for word in [*CLASSES, "未知"])
    expected = np.mean([bool(set(a) & set(b)) for a, b in list_neighbor_pairs()])
    assert score_text("names", text, tmp_path) == pytest.approx(100 * expected)


@pytest.mark.parametrize(
    "template", ["{word} {code}\n", "{word},{code}\n", "{code}01A01# {word}\n"]
)
def test_classes(template, tmp_path):
    rows = [(word, code) for word, codes in CLASSES.items() for code in sorted(codes)]
    text = "".join(template.format(word=word, code=code) for word, code in [*rows, ("未知", "Aa")])
    pairs = [(a, b) for a, b in list_neighbor_pairs() if b in CLASSES]
    expected = np.mean([bool(set(a) & set(b)) and not CLASSES[a] & CLASSES[b] for a, b in pairs])
    assert score_text("classes", text, tmp_path) == pytest.approx(100 * expected)


def test_class_queries_select_the_scored_words(cli, tmp_path):
    Vectors(WORDS, MATRIX).save(tmp_path / "vectors.bin")
    text = "".join(f"{word} {' '.join(codes)}\n" for word, codes in CLASSES.items())
    (tmp_path / "set").write_text(text, encoding="utf-8")
    queries = WORDS[1:20:3]
    flags = ["--classes", "set", "--class-queries", "-"]
    printed = cli("evaluate", "vectors.bin", *flags, stdin="\n".join(queries)).stdout
    pairs = [(a, b) for a, b in list_neighbor_pairs() if a in queries and b in CLASSES]
    expected = np.mean([bool(set(a) & set(b)) and not CLASSES[a] & CLASSES[b] for a, b in pairs])
    assert float(printed.split()[-1]) == pytest.approx(100 * expected, abs=0.01)


def test_a_word_without_a_class_is_rejected(tmp_path):
    with pytest.raises(Cw2vecError, match=r"line 2.*'李明' has no class"):
        score_text("classes", "王菲 Aa\n李明\n", tmp_path)
