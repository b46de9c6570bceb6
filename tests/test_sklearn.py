"""`TextVectorizer` follows the conventions of scikit-learn."""

import pickle

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from synthetic_corpus import generate_sentences, get_topic_index

from cw2vec_fast import Cw2vecError, prepare, train
from cw2vec_fast.sklearn import TextVectorizer

TOKEN_LISTS = generate_sentences(200)
RAW_TEXTS = ["，".join(tokens[:4]) + "。" + "".join(tokens[4:]) for tokens in TOKEN_LISTS]
LABELS = [get_topic_index(tokens[0]) for tokens in TOKEN_LISTS]


@pytest.fixture(scope="module")
def model():
    return train(TOKEN_LISTS, **SMALL_OPTIONS)


@pytest.mark.parametrize("weights", [None, "none"])
def test_texts_and_token_lists_give_the_sentence_vectors(model, weights):
    vectorizer = TextVectorizer(model, weights=weights)
    expected = model.embed_sentences(TOKEN_LISTS, weights)
    token_arrays = [np.array(tokens) for tokens in TOKEN_LISTS]
    for texts in (TOKEN_LISTS, token_arrays, RAW_TEXTS, np.array(RAW_TEXTS), iter(RAW_TEXTS)):
        np.testing.assert_allclose(vectorizer.fit_transform(texts), expected, atol=1e-6)
    assert vectorizer.get_feature_names_out()[[0, -1]].tolist() == [
        "textvectorizer0",
        "textvectorizer11",
    ]


def test_a_text_without_words_gives_a_zero_row(model):
    vectorizer = TextVectorizer(model).fit([])
    matrix = vectorizer.transform(["", "河水", [], "？！"])
    assert matrix.any(axis=1).tolist() == [False, True, False, False]
    assert vectorizer.transform([]).shape == (0, 12)


def test_fit_trains_on_token_lists_as_train_does(model):
    vectorizer = TextVectorizer(**SMALL_OPTIONS)
    matrix = vectorizer.fit_transform(iter(TOKEN_LISTS))
    np.testing.assert_array_equal(matrix, model.embed_sentences(TOKEN_LISTS))


def test_fit_trains_on_raw_texts_as_prepare_and_train_do(tmp_path):
    texts = [*RAW_TEXTS, "這個學生<br>很喜歡iPhone！"]
    (tmp_path / "raw.txt").write_text("\n".join(texts), encoding="utf-8")
    prepare(tmp_path / "raw.txt", tmp_path / "corpus.txt", threads=1)
    expected = train(tmp_path / "corpus.txt", model="cbow", **SMALL_OPTIONS)
    vectors = TextVectorizer(train_options={"model": "cbow"}, **SMALL_OPTIONS).fit(texts).vectors_
    assert (vectors.words, vectors.matrix.tobytes()) == (expected.words, expected.matrix.tobytes())


@pytest.mark.parametrize("name", ["model.cw2vec", "vectors.bin"])
def test_a_fitted_pickle_does_not_need_the_model_file(model, tmp_path, name):
    model.save(path := tmp_path / name)
    vectorizer = TextVectorizer(path).fit(RAW_TEXTS)
    expected, data = vectorizer.transform(RAW_TEXTS), pickle.dumps(vectorizer)
    path.unlink()
    np.testing.assert_array_equal(pickle.loads(data).transform(RAW_TEXTS), expected)


def test_a_clone_is_unfitted_and_shares_only_the_model(model):
    copy = clone(make_pipeline(TextVectorizer(model, weights="none").fit([])))[0]
    assert copy.model is model and copy.weights == "none"
    with pytest.raises(NotFittedError):
        copy.transform(RAW_TEXTS)
    options = {"model": "cbow"}
    copy = clone(TextVectorizer(train_options=options))
    assert copy.train_options == options and copy.train_options is not options


@pytest.mark.parametrize("trains", [False, True])
def test_a_grid_search_classifies_the_topics(model, trains):
    vectorizer = TextVectorizer(epochs=10, threads=1) if trains else TextVectorizer(model)
    name, values = ("dim", [8, 16]) if trains else ("weights", ["none", "counts"])
    pipeline = make_pipeline(vectorizer, LogisticRegression(alpha=1e-4))
    search = GridSearchCV(pipeline, {f"textvectorizer__{name}": values}, cv=2, error_score="raise")
    assert search.fit(RAW_TEXTS[:150], LABELS[:150]).score(RAW_TEXTS[150:], LABELS[150:]) > 0.9
    best = search.best_estimator_[0]
    assert best.vectors_.dim == (best.dim if trains else model.dim)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
    ],
)
def test_the_parameter_checks_of_scikit_learn_pass(check):
    check("TextVectorizer", TextVectorizer())


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("河水", "got the string '河水'"),
        (np.array([["河水"], ["老师"]]), r"single column of texts, got shape \(2, 1\)"),
        (["河水", float("nan")], r"X\[1\] must be a string or a list of strings, got nan"),
        ([["河水", None]], r"X\[0\] must be"),
        ([b"bytes"], r"X\[0\] must be"),
    ],
)
def test_invalid_texts_are_rejected(model, texts, message):
    for method in (TextVectorizer().fit, TextVectorizer(model).fit([]).transform):
        with pytest.raises(Cw2vecError, match=message):
            method(texts)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "model.cw2vec", "dim": 8}, "require model=None, got dim"),
        ({"model": 3}, "model must be a path, Vectors or None"),
        ({"dim": 8, "train_options": {"dim": 9}}, "dim is set both"),
        ({"train_options": {"vector_size": 9}}, "use dim"),
    ],
)
def test_invalid_parameters_are_rejected(parameters, message):
    with pytest.raises(Cw2vecError, match=message):
        TextVectorizer(**parameters).fit(TOKEN_LISTS)
