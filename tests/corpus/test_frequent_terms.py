import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from cw2vec_fast import phrases, word2phrase
from cw2vec_fast.corpus import text_blocks

# As in AFQMC, 在 哪里 has a higher NPMI than 借 呗. 吗 ？ includes punctuation.
LINE_COUNTS = {
    "花 呗": 400,
    "蚂蚁 借 呗": 150,
    "借 呗": 50,
    "在 哪里": 60,
    "在": 40,
    "哪里": 40,
    "吗 ？": 100,
    "区块 链": 10,
    "其他": 3000,
}
LINES = [line.split() for line, count in LINE_COUNTS.items() for _ in range(count)]
TERM_COUNTS = {"花呗": 400, "借呗": 200, "区块链": 10}


def test_frequent_terms_are_joined_by_default():
    assert phrases(LINES) == TERM_COUNTS


def test_word2phrase_joins_no_frequent_term():
    assert word2phrase(LINES) == {"区块_链": 10}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", list(TERM_COUNTS)),
        ("--threshold 100", ["区块链"]),
        ("--no-frequent-terms", ["区块链"]),
        ("--threshold 1000 --frequent-terms", list(TERM_COUNTS)[:2]),
        ("--min-count 400", []),
    ],
)
def test_an_explicit_threshold_selects_only_the_released_score(cli, tmp_path, options, expected):
    (tmp_path / "in.txt").write_text("\n".join(map(" ".join, LINES)), encoding="utf-8")
    cli("phrases", "in.txt", "--save-dict", "terms.txt", *options.split())
    assert (tmp_path / "terms.txt").read_text(encoding="utf-8").split() == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_terms_match_a_reference_implementation(monkeypatch, seed):
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 500)
    generator, lines = np.random.default_rng(seed), []
    for index in range(40):
        first, second = f"a{index}", f"b{index}"
        lines += [[first, second]] * generator.integers(1, 80)
        lines += [[word] for word in (first, second) for _ in range(3 ** generator.integers(7))]
    words = Counter(word for line in lines for word in line)
    expected = {}
    for (first, second), count in Counter(p for line in lines for p in pairwise(line)).items():
        if count - 5 > 0.8 * min(words[first], words[second]):
            joint = (count - 5) / words.total()
            independent = words[first] * words[second] / words.total() ** 2
            if math.log(independent) / math.log(joint) - 1 > 0.5:
                expected[f"{first}_{second}"] = count
    assert phrases(lines, threshold=1e9, frequent_terms=True, threads=2) == expected != {}
