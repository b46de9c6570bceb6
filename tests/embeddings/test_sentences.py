"""Raw sentences as input, and the weights of sentence means."""

import pickle

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, Vectors, train
from cw2vec_fast.embeddings import sentence_weights
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.evaluation import evaluate, read_set

RAW_PAIR = ["怎么修改我的登录密码？", "忘记密码了怎么办"]
SEGMENTED_PAIR = ["怎么 修改 我 的 登录 密码", "忘记 密码 了 怎么办"]
WORD_LISTS = [text.split() for text in SEGMENTED_PAIR]


@pytest.fixture(scope="module")
def model():
    corpus = [["不", "可以", *sentence] for sentence in generate_sentences(300)]
    return train([*corpus, *WORD_LISTS * 3, ["退款", "花呗", "GDP"]], **SMALL_OPTIONS)


@pytest.fixture(scope="module")
def plain(model):
    return Vectors(model.words, model.matrix)


@pytest.mark.parametrize("name", ["model", "plain"])
def test_raw_segmented_and_listed_sentences_are_equal(name, request):
    vectors = request.getfixturevalue(name)
    assert list(map(vectors.tokenize, RAW_PAIR)) == WORD_LISTS
    expected = vectors.embed_sentences(WORD_LISTS)
    for sentences in (RAW_PAIR, iter(SEGMENTED_PAIR), [RAW_PAIR[0], WORD_LISTS[1]]):
        np.testing.assert_allclose(vectors.embed_sentences(sentences), expected, atol=1e-6)
    assert vectors.similarity(*RAW_PAIR) == pytest.approx(np.vecdot(*normalize_rows(expected)))
    assert vectors.tokenize("花呗密碼gdp") == ["花呗", "密码", "GDP"]
    exact = pickle.loads(pickle.dumps(vectors.exact))
    assert exact.tokenize("花呗密碼gdp") == ["花呗", "密", "碼", "gdp"]


def test_user_terms_and_phrases_are_found_in_raw_text():
    corpus = [["蚂蚁借呗", "的", "额度"], ["机器_学习", "的", "额度"], ["蚂蚁", "机器", "学习"]]
    model = train(corpus * 20, **SMALL_OPTIONS)
    assert model.tokenize("蚂蚁借呗的机器学习") == ["蚂蚁借呗", "的", "机器_学习"]


def test_ids_are_split_only_at_white_space():
    vectors = Vectors(["sku", "12", "A1"], np.eye(3))
    assert vectors.tokenize("sku-12 a1\t12") == ["sku-12", "a1", "12"]


def test_each_pair_is_words_or_sentences_independently(model):
    def compute_cosine(first, second):
        return np.vecdot(*normalize_rows(np.array([first, second])))

    words = ["退款密码", "密码"]
    expected = [compute_cosine(*model.embed(words)), model.similarity(*WORD_LISTS)]
    assert list(model.similarities([words, RAW_PAIR])) == pytest.approx(expected, abs=1e-6)
    assert model.similarity(*words, sentences=True) == model.similarity(["退款", "密码"], ["密码"])
    as_words = compute_cosine(*model.embed(RAW_PAIR))
    assert model.similarity(*RAW_PAIR, sentences=False) == pytest.approx(as_words, abs=1e-6)


@pytest.mark.parametrize("cached_row_count", [3, 1000])
def test_balanced_mean_matches_the_reference(model, cached_row_count, monkeypatch):
    monkeypatch.setattr(sentence_weights, "_MAX_CACHED_ROWS", cached_row_count)
    model, words = Model(model.data), ["不", "可以", "退款", "河水", "河水", "河水水"]
    rows, weights = model.embed(words), np.ones(len(words))
    rows[0] *= np.linalg.norm(model.matrix, axis=1).mean() / np.linalg.norm(rows[0])
    for index, word in enumerate(words[1:-1], 1):
        weights[index] = 1.5e-3 / (1.5e-3 + model.counts[model.index[word]] / model.counts.sum())
        stored, composed = normalize_rows(np.array([rows[index], model.compose([word])[0][0]]))
        direction = stored + 2 * composed * (stored @ composed > 0.2)
        rows[index] = direction * np.linalg.norm(rows[index]) / np.linalg.norm(direction)
    for _ in ("computed", "cached"):
        actual = model.embed_sentences([words])[0]
        np.testing.assert_allclose(actual, np.average(rows, axis=0, weights=weights), atol=1e-5)


def test_default_weights_keep_negation(model):
    pair = ["可以 退款", "不 可以 退款"]
    assert model.similarity(*pair) < 0.95 < 0.99 < model.similarity(*pair, "counts")


def test_long_and_empty_sentences(plain):
    means, found = plain.lookup_sentences(["退款" * 300_000, "", "？", []])
    np.testing.assert_allclose(means[0], plain["退款"], rtol=1e-6)
    assert found.tolist() == [True, False, False, False]
    assert plain.lookup_sentences([])[0].shape == (0, plain.dim)
    with pytest.raises(Cw2vecError, match="expected a list of sentences"):
        plain.lookup_sentences("退款")


@pytest.mark.parametrize("flags", [[], ["--pretokenized"]])
def test_commands_segment_unless_pretokenized(cli, model, tmp_path, flags):
    model.save(path := tmp_path / "model.cw2vec")
    sentences = [[text] for text in RAW_PAIR] if flags else WORD_LISTS
    arguments = [path, "--sentences", "-q", *flags, *RAW_PAIR]
    printed = cli("embed", *arguments).stdout.splitlines()
    np.testing.assert_allclose(np.loadtxt(printed), model.embed_sentences(sentences), atol=0.01)
    cosine = float(cli("similarity", *arguments).stdout.split()[-1])
    assert cosine == pytest.approx(model.similarity(*sentences), abs=0.01)


def test_evaluate_segments_sentences_for_each_file(model, plain, tmp_path):
    sentences, test_sets = [words[:4] for words in generate_sentences(40)], []
    for separator in ("", " "):
        texts = [separator.join(words) for words in sentences]
        rows = (f"{texts[index]}\t{texts[index + 20]}\t{index % 7}\n" for index in range(20))
        (tmp_path / "set").write_text("".join(rows), encoding="utf-8")
        test_sets.append(read_set("sentences", tmp_path / "set"))
    raw, segmented = test_sets
    for weights in (None, "counts"):
        expected = evaluate([model, plain], segmented, weights=weights, pretokenized=True)
        assert evaluate([model, plain], raw, weights=weights) == expected
    assert evaluate([plain], raw, pretokenized=True).covered == [0]
