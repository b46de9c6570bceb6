"""Disguised terms are found and ordinary text is rejected, by a model with synthetic counts."""

import math
import random
from itertools import count, islice

import numpy as np
import pytest

from cw2vec_fast.embeddings.tokenizer import OOV_COUNT
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.subwords.character_tables.bundled import read_table
from cw2vec_fast.text import scanner as scanner_module
from cw2vec_fast.text.disguises import CharacterSplitter
from cw2vec_fast.text.scanner import SCORE_WEIGHTS, TermScanner

FREQUENT_WORDS = "这里 可以 目睹 博物馆 古代 款式 出售 抵押 代办 大 家 很 里 大家".split()
COUNTS = (
    {"的": 20_000_000}
    | dict.fromkeys(FREQUENT_WORDS, 20_000)
    | dict.fromkeys("赌博 贷款 毒品 信用卡 威信 聊天 名望 微信".split(), 500)
    | dict.fromkeys("代 款 博 毒 者 用 卡 无".split(), 500)
)
TERMS = ["赌博", "贷款", "毒品", "信用卡", "大家", "六合彩", "QQ", "fake id", "18+", "枪"]


def build_scanner(terms, matrix=None):
    matrix = np.zeros((len(COUNTS), 11)) if matrix is None else matrix
    return TermScanner(Vectors(list(COUNTS), matrix, counts=np.array([*COUNTS.values()])), terms)


@pytest.fixture(scope="module")
def scanner():
    return build_scanner(TERMS)


@pytest.mark.parametrize(
    ("prefix", "disguise", "term"),
    [
        ("这里可以", "睹博", "赌博"),
        ("这里可以", "堵搏", "赌博"),
        ("这里可以", "赌*博", "赌博"),
        ("这里可以", "睹😀\u200b搏", "赌博"),
        ("这里可以", "赌 博", "赌博"),
        ("这里可以", "贝者博", "赌博"),
        ("这里可以", "du博", "赌博"),
        ("这里可以", "赌B", "赌博"),
        ("这里可以", "DU3 BO2", "赌博"),
        ("这里可以", "dǔbó", "赌博"),
        ("无抵押", "代款", "贷款"),
        ("出售", "毒晶", "毒品"),
        ("出售", "木仓", "枪"),
        ("代办", "亻言用卡", "信用卡"),
        ("代办", "信,用,卡", "信用卡"),
        ("𠮷", "六和采", "六合彩"),
        ("", "f.a.k.e id", "fake id"),
    ],
)
def test_disguised_term_is_found(scanner, prefix, disguise, term):
    [match] = scanner.scan_records(["", f"{prefix}{disguise}的"])
    assert match[:4] == (2, term, disguise, len(prefix))
    assert 0.5 <= match.score < 1


@pytest.mark.parametrize(
    "text",
    [*"目睹博物馆 古代款式 很大,家里 aqq qqa redu博 赌by db 抢 赌 \ud800".split(), ""],
)
def test_ordinary_text_is_rejected(scanner, text):
    assert list(scanner.scan_records([text])) == []


def test_written_terms_score_one_at_any_threshold(scanner):
    matches = scanner.scan_records(["賭博睹博ｑｑ123 Fake ID 18+赌博"], threshold=1)
    assert [(match.term, match.offset, match.score) for match in matches] == [
        ("赌博", 0, 1), ("QQ", 4, 1), ("fake id", 10, 1), ("18+", 18, 1), ("赌博", 21, 1),
    ]  # fmt: skip


def test_listed_spelling_is_not_a_disguise_of_another_term():
    matches = build_scanner(["赌博", "賭博", "睹博"]).scan_records(["赌博", "睹博"])
    assert sorted(match[:2] for match in matches) == [(1, "賭博"), (1, "赌博"), (2, "睹博")]


def test_score_matches_reference():
    matrix = np.random.default_rng(0).normal(0.2, 1, (len(COUNTS), 11))
    [match] = build_scanner(["赌博"], matrix).scan_records(["这里可以赌*博出售"], 0.01)
    unit_vectors = dict(zip(COUNTS, matrix / np.linalg.norm(matrix, axis=1)[:, None], strict=True))
    total_count = sum(COUNTS.values())
    distances = {"可以": 0, "这里": 1, "出售": 0}
    weights = np.array(
        [1 / (1 + COUNTS[word] / total_count / 1e-3) / (1 + d / 2) for word, d in distances.items()]
    )
    context = weights @ [unit_vectors[word] for word in distances]
    context /= math.sqrt(weights @ weights + 0.5)
    mean_unit_vector = np.mean(list(unit_vectors.values()), axis=0)
    features = {
        "bias": 1,
        "surprisal": -math.log(OOV_COUNT * COUNTS["博"] / total_count**2),
        "term_log_probability": scanner_module._MIN_TERM_LOG_PROBABILITY,
        "term_length": 2,
        "single_characters": 1,
        "term_fit": context @ (unit_vectors["赌博"] - mean_unit_vector),
        "written_fit": context @ (unit_vectors["博"] - mean_unit_vector),
    }
    expected = sum(SCORE_WEIGHTS[name] * value for name, value in features.items())
    assert math.log(match.score / (1 - match.score)) == pytest.approx(expected, abs=1e-3)


def test_a_second_homophone_adds_its_weight(monkeypatch):
    def compute_log_odds():
        scores = np.array([m.score for m in build_scanner(["赌博"]).scan_records(["堵博", "堵搏"])])
        return np.log(scores / (1 - scores))

    log_odds, weight = compute_log_odds(), SCORE_WEIGHTS["additional_homophones"]
    monkeypatch.setitem(SCORE_WEIGHTS, "additional_homophones", 0)
    assert log_odds - compute_log_odds() == pytest.approx([0, weight], abs=1e-3)


def test_context_decides_between_a_real_word_and_a_term():
    matrix = np.zeros((len(COUNTS), 2))
    for word, column in {"聊天": 0, "微信": 0, "名望": 1, "威信": 1}.items():
        matrix[list(COUNTS).index(word), column] = 1
    matches = build_scanner(["微信"], matrix).scan_records(["威信名望", "威信聊天"])
    assert [match.record_number for match in matches] == [2]


def test_matches_do_not_depend_on_other_terms_or_records():
    rng = random.Random(0)
    alphabet = "赌睹堵博搏代贷货款毒品晶信"
    terms = {"".join(rng.choices(alphabet, k=rng.randint(2, 3))) for _ in range(6)}
    texts = ["".join(rng.choices(alphabet + "*du", k=rng.randint(0, 60))) for _ in range(60)]
    matches = set(build_scanner(terms).scan_records(texts))
    literal_matches = {(m.record_number, m.offset, m.text) for m in matches if m.score == 1}
    expected = {
        match
        for term in terms
        for term_scanner in [build_scanner([term])]
        for number, text in reversed(list(enumerate(texts, 1)))
        for match in term_scanner.scan_records([text], start=number)
        if match.score == 1 or (number, match.offset, match.text) not in literal_matches
    }
    assert len(matches) > 50
    assert matches == expected


def test_term_of_symbols_is_not_matched_across_gaps():
    matches = build_scanner(["*" * 30 + "赌"]).scan_records(["*" * 200, "*" * 30 + "赌"])
    assert [match[::3] for match in matches] == [(2, 0)]


def test_records_are_read_lazily(scanner):
    matches = scanner.scan_records(f"{number}赌博" for number in count())
    assert [match.record_number for match in islice(matches, 3)] == [1, 2, 3]


def test_split_forms():
    splitter = CharacterSplitter(read_table("strokes"))
    for character, parts in {"信": "亻言", "轮": "车仑", "品": "口口口", "达": "辶大"}.items():
        assert parts in splitter.split_character(character)
    assert splitter.split_character("口") == splitter.split_character("a") == set()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (["", " "], "expected 1 to 200,000 terms, got 0"),
        (map(str, range(200_001)), "got 200,001"),
        (["赌" * 101], "has 101 characters; the limit is 100"),
        ("赌博", "terms must be a list"),
        (["赌博", None], "each term must be a string, got None"),
    ],
)
def test_invalid_terms_are_rejected(terms, message):
    with pytest.raises(Cw2vecError, match=message):
        build_scanner(terms)


def test_invalid_scan_arguments_are_rejected(scanner, monkeypatch):
    monkeypatch.setattr(scanner_module, "MAX_RECORD_LENGTH", 3)
    for arguments, message in [
        ((["赌博"], 0), "threshold must be above 0"),
        ((["赌博"], math.nan), "got nan"),
        (("赌博",), "records must be a list"),
        ((["", math.nan],), "record 2 must be a string, got nan"),
        ((["", "这里可以"],), "record 2 has 4 characters; the limit is 3"),
    ]:
        with pytest.raises(Cw2vecError, match=message):
            list(scanner.scan_records(*arguments))
