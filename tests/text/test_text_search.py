"""Text search: its score against a plain reference, its ranking rules, and the command."""

import math
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import cw2vec_fast
from cw2vec_fast._core.text_search import InvertedIndex, ScoreAccumulator
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.text import search
from cw2vec_fast.text.search import TextIndex
from cw2vec_fast.text.search_features import is_negated

# The words of a group have similar vectors.
WORD_GROUPS = [
    "的", "吗", "到", "不", "能 可以", "不能 无法", "退款 退货", "电脑 计算机", "北京 上海",
    "100 200", "发票", "密码", "机票", "，",
]  # fmt: skip
READINGS = {"一": "yi", "衣": "yi", "山": "shan", "水": "shui", "火": "huo", "木": "mu", "目": "mu"}


@pytest.fixture(scope="module")
def vectors():
    pairs = [(word, row) for row, group in enumerate(WORD_GROUPS) for word in group.split()]
    words, rows = map(list, zip(*pairs, strict=True))
    noise = np.random.default_rng(0).normal(0, 0.04, (len(words), len(WORD_GROUPS)))
    return Vectors(words, np.eye(len(WORD_GROUPS))[rows] + noise)


def compute_reference_scores(vectors, texts, query):
    """Score segmented `texts`, whose characters are keys of `READINGS`, from the definition."""

    def extract_views(text):
        syllables = [READINGS[character] for character in text.replace(" ", "")]
        return text.replace(" ", ""), syllables, text.split(), list(pairwise([*syllables, None]))

    def compute_idf(view, feature):
        frequency = sum(feature in views[view] for views in collection)
        return 1 + math.log((1 + len(texts)) / (1 + frequency))

    def compute_coverage(view, source, target):
        if view == 2:
            best = [max(max(0, vectors.similarity(a, b)) ** 2 for b in target) for a in source]
            return np.average(best, weights=[compute_idf(view, word) ** 2 for word in source])
        shared = (Counter(source) & Counter(target)).elements()
        total = sum(compute_idf(view, feature) for feature in source)
        return sum(compute_idf(view, feature) for feature in shared) / total

    def compute_f_measure(view, views):
        recall = compute_coverage(view, query_views[view], views[view])
        precision = compute_coverage(view, views[view], query_views[view])
        alpha = search.RECALL_WEIGHT
        return recall and 1 / (alpha / recall + (1 - alpha) / precision)

    def compute_tfidf(syllables):
        counts = {syllable: syllables.count(syllable) for syllable in READINGS.values()}
        row = [n and (1 + math.log(n)) * compute_idf(1, s) for s, n in counts.items()]
        return np.array(row) / np.linalg.norm(row)

    collection, query_views = list(map(extract_views, texts)), extract_views(query)
    return [
        search.TERM_WEIGHT * compute_f_measure(0, views)
        + search.SYLLABLE_WEIGHT * compute_tfidf(views[1]) @ compute_tfidf(query_views[1])
        + search.WORD_WEIGHT * compute_f_measure(2, views)
        + search.BIGRAM_WEIGHT * compute_f_measure(3, views)
        for views in collection
    ]


@pytest.mark.parametrize("seed", range(4))
def test_scores_match_the_reference(seed, monkeypatch):
    monkeypatch.setattr(search, "_QUERY_WORDS_PER_BLOCK", 2)
    monkeypatch.setattr(search, "_WORDS_PER_TILE", 3)
    generator, words = random.Random(seed), ["一", "山水", "木", "衣山", "水水", "火", "目火"]
    vectors = Vectors(words, np.random.default_rng(seed).normal(size=(len(words), 3)))
    texts = [" ".join(generator.choices(words[:5], k=generator.randint(1, 5))) for _ in range(10)]
    index = TextIndex(vectors, texts)
    for _ in range(3):
        query = " ".join(generator.choices(words, k=4))
        expected = compute_reference_scores(vectors, texts, query)
        results = index.search(query, len(texts))
        assert results[0].score == pytest.approx(max(expected), abs=1e-5)
        for record_number, score, _ in results:
            assert score == pytest.approx(expected[record_number - 1], abs=1e-5)


@pytest.mark.parametrize(
    ("query", "other", "expected"),
    [
        ("不能退款吗", "可以退款", "不可以退款"),
        ("不能退款吗", "可以退款", "无法退款"),
        ("不能退款吗", "能退款吗", "不可以退款"),
        ("能退款吗", "不可以退款", "可以退款"),
        ("能不能退款", "不可以退款", "可以退款"),
        ("电脑", "发票", "计算机"),
        ("北京的机票", "上海的机票", "到北京的机票吗"),
        ("北京到上海", "上海到北京吗", "北京到上海吗"),
        ("退款100", "退款200", "能退款100"),
        ("退款1.5", "退款5.1", "能退款1.5"),
        ("退款1,000", "退款1", "退款1000"),
        ("退宽", "退货", "退款"),
        ("發票", "机票", "发票"),
        ("ＶＩＰ", "piv", "vip"),
    ],
)
def test_ranking_rules(vectors, query, other, expected):
    assert TextIndex(vectors, [other, expected, "密码"]).search(query)[0].text == expected


@pytest.mark.parametrize("text", ["不能退", "还没到", "未收到", "无法登录", "i can't pay"])
def test_negations(text):
    assert is_negated(text)


@pytest.mark.parametrize("text", ["能不能退", "有没有货", "到了没有?", "不错", "无线", "note"])
def test_questions_and_fixed_words_are_not_negations(text):
    assert not is_negated(text)


@pytest.mark.parametrize(
    ("query", "expected"), [("电脑", "计算机"), ("密马", "密码"), ("发票 7", "发票 7")]
)
@pytest.mark.parametrize("max_posting_count", [1, 5000])
def test_candidates_include_synonyms_homophones_and_exact_matches(
    vectors, monkeypatch, query, expected, max_posting_count
):
    monkeypatch.setattr(search, "MAX_POSTING_COUNT", max_posting_count)
    texts = [f"{word} {number}" for number in range(300) for word in ("发票", "密")]
    index = TextIndex(vectors, [*texts, "计算机", "密码"])
    assert index.search(query, 1)[0].text == expected


def test_a_text_receives_one_match_in_each_row():
    index = InvertedIndex(np.array([0, 2, 3, 3]), np.array([0, 1, 1], np.int32), 2)
    accumulator = ScoreAccumulator(3)
    for _ in range(2):
        accumulator.add_matches(index, np.array([[0, 1], [0, 1]]), np.float32([[8, 4], [2, 0]]))
        texts, scores = accumulator.pop_scores(np.float32([0, 1, 2]), 1)
        assert (texts.tolist(), scores.tolist()) == ([0, 1], [10, 2])


def test_empty_texts_keep_their_numbers_and_ties_keep_their_order(vectors):
    results = TextIndex(vectors, iter(["", "退款", "？？？", "退款，", ""])).search("退款", 10**12)
    assert [result.record_number for result in results] == [2, 4]
    assert [result.score for result in results] == pytest.approx([1, 1])


def test_empty_texts_do_not_change_scores(vectors):
    texts = ["可以退款", "退货"]
    expected = TextIndex(vectors, texts).search("不能退款")
    assert TextIndex(vectors, [*texts, "", " ", "？"]).search("不能退款") == expected


def test_an_unrelated_query_has_no_results(vectors):
    assert TextIndex(vectors, ["退款"]).search("xyz") == []


def test_batches_and_threads_do_not_change_results(vectors, monkeypatch):
    generator = random.Random(0)
    texts = ["".join(generator.choices(vectors.words[:-1], k=4)) for _ in range(300)]
    index, queries = TextIndex(vectors, texts), texts[:20]
    expected = [[result.text for result in index.search(query, 3)] for query in queries]
    monkeypatch.setattr(search, "_MIN_THREADED_TEXT_COUNT", 1)
    monkeypatch.setattr(search, "_QUERIES_PER_TASK", 2)
    monkeypatch.setattr(search, "_QUERIES_PER_BATCH", 7)
    error, *answers = index.search_many(["？", *queries], 3)
    assert isinstance(error, Cw2vecError)
    assert [[result.text for result in results] for results in answers] == expected


def test_full_and_compact_models(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("怎么 退款\n能 开 发票 吗\n密码 忘 了\n" * 50, encoding="utf-8")
    model = cw2vec_fast.train([corpus], dim=16, epochs=1, threads=1, quiet=True)
    for vectors in (model, model.compact()):
        index = TextIndex(vectors, ["密码忘了", "怎么退款", "能开发票吗"])
        assert index.search("如何開發漂")[0].record_number == 3


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "the collection is empty"),
        (["", "，？"], "the collection is empty"),
        ("退款", "got one string"),
        (["退款", None], "text 2 must be a string, got NoneType"),
        (["退款", "长" * 11], "text 2 has 11 characters; the limit is 10"),
        (["退款"] * 4, "limit of 3 texts"),
        (["长" * 10] * 3, "or 25 characters"),
    ],
)
def test_invalid_collections(vectors, monkeypatch, texts, message):
    monkeypatch.setattr(search, "MAX_TEXT_LENGTH", 10)
    monkeypatch.setattr(search, "MAX_TEXT_COUNT", 3)
    monkeypatch.setattr(search, "MAX_COLLECTION_LENGTH", 25)
    with pytest.raises(Cw2vecError, match=message):
        TextIndex(vectors, texts)


@pytest.mark.parametrize(
    ("query", "k", "message"),
    [
        ("", 1, "has no letter or digit"),
        ("，？", 1, "the query '，？' has no letter or digit"),
        (None, 1, "a query must be a string"),
        pytest.param("长" * 10_001, 1, "the limit is 10,000", id="long"),
        ("退款", 0, "k must be a positive integer, got 0"),
        ("退款", 1.5, "k must be a positive integer, got 1.5"),
    ],
)
def test_invalid_queries(vectors, query, k, message):
    with pytest.raises(Cw2vecError, match=message):
        TextIndex(vectors, ["退款"]).search(query, k)
