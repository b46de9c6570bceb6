"""The tokenizer's rules, and its segmentation against an exhaustive reference."""

import math
import random
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from cw2vec_fast.embeddings import tokenizer as tokenizer_module
from cw2vec_fast.embeddings.tokenizer import OOV_COUNT, Tokenizer
from cw2vec_fast.errors import Cw2vecError

COUNTS = {
    "的": 9000, "我": 5000, "研究": 900, "生命": 500, "研究生": 200, "命": 50, "起源": 80,
    "花": 300, "花呗": 20, "说话": 100, "后": 400, "後": 3, "deep": 9, "learning": 9,
    "deep_learning": 8, "维生素": 40, "维生素_C": 9, "机器_学习": 9, "A股": 30, "股票": 30,
    "apple": 20, "Apple": 10, "C++": 5, "我的": 1, "！": 70,
}  # fmt: skip
NORMALIZATION_MAP = np.array([list(map(ord, pair)) for pair in ("說说", "話话", "後后")], np.int32)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("研究生命的起源", "研究 生命 的 起源"),
        ("研究生 命\t的\u3000起源", "研究生 命 的 起源"),
        ("我的", "我的"),
        ("我的花呗", "我 的 花呗"),
        ("研究deep learning的", "研究 deep_learning 的"),
        ("Deep Learning deep_learning", "deep_learning deep_learning"),
        ("deep learnings", "deep learnings"),
        ("维生素c的机器学习维生素_C", "维生素_C 的 机器_学习 维生素_C"),
        ("维生素 C", "维生素 C"),
        ("說話後的后", "说话 後 的 后"),
        ("Apple的ＡＰＰＬＥ", "Apple 的 apple"),
        ("NASA股票的Ａ股", "NASA 股票 的 A股"),
        ("pineapple的1,000.5%的don't,user_id,1,2", "pineapple 的 1,000.5% 的 don't user_id 1 2"),
        ("cafe\u0301的c++", "cafe\u0301 的 C++"),
        ("我，的。😀!", "我 的 ！"),
        ("我 的 蚂蚁 研究生命的起源", "我 的 蚂蚁 研究 生命 的 起源"),
        ("我的蚂蚁 研究起源", "我 的 蚂 蚁 研究 起源"),
        ("\0\ud800𠮷", "𠮷"),
        (" \n", ""),
        ("", ""),
    ],
)
def test_tokenize(text, expected):
    tokenizer = Tokenizer(list(COUNTS), list(COUNTS.values()), NORMALIZATION_MAP)
    assert tokenizer.tokenize(text) == expected.split()


def test_model_of_ids_splits_only_at_white_space():
    tokenizer = Tokenizer(["a1", "b_2", "研究"], [3, 2, 1], whitespace_only=True)
    text = "A1 a1\tb 2 #x-1 研究研究"
    assert tokenizer.tokenize(text) == text.split()


def test_batch_shares_oov_ids_and_keeps_empty_texts():
    tokenizer = Tokenizer(["我", "的", "我"], [3, 2, 1])
    encoded = tokenizer.encode_texts(iter(["我的cat", "", np.str_("dog的cat")] * 40))
    assert encoded.oov_tokens == ["cat", "dog"]
    assert encoded.token_ids.tolist() == [0, 1, 3, 4, 1, 3] * 40
    assert np.diff(encoded.indptr).tolist() == [3, 0, 3] * 40


def test_empty_vocabulary():
    assert Tokenizer([], []).tokenize("我的 cat") == ["我", "的", "cat"]


def test_invalid_input_is_rejected(monkeypatch):
    with pytest.raises(Cw2vecError, match=r"counts must have shape \(1,\), got \(2,\)"):
        Tokenizer(["我"], [1, 2])
    monkeypatch.setattr(tokenizer_module, "MAX_TEXT_LENGTH", 3)
    with pytest.raises(Cw2vecError, match="text 2 has 4 characters; the limit is 3"):
        Tokenizer(["我"], [1]).encode_texts(["我我我", "我我我我"])


@pytest.mark.parametrize("seed", range(10))
def test_segmentation_is_the_most_probable(seed):
    rng = random.Random(seed)

    def generate_text(min_length, max_length):
        return "".join(rng.choices("甲乙丙丁戊", k=rng.randint(min_length, max_length)))

    counts = {generate_text(1, 4): rng.randint(1, 1000) for _ in range(60)}

    def score_token(token):
        return math.log(counts.get(token, OOV_COUNT) / sum(counts.values()))

    @cache
    def compute_best_score(text):
        prefixes = (text[:end] for end in range(1, len(text) + 1))
        tokens = [prefix for prefix in prefixes if prefix in counts or len(prefix) == 1]
        return max((score_token(t) + compute_best_score(text[len(t) :]) for t in tokens), default=0)

    texts = [generate_text(5, 30) for _ in range(50)]
    encoded = Tokenizer(list(counts), list(counts.values())).encode_texts(texts)
    token_texts = [*counts, *encoded.oov_tokens]
    for text, (start, end) in zip(texts, pairwise(encoded.indptr), strict=True):
        tokens = [token_texts[token_id] for token_id in encoded.token_ids[start:end]]
        assert "".join(tokens) == text
        assert sum(map(score_token, tokens)) == pytest.approx(compute_best_score(text), abs=1e-4)
