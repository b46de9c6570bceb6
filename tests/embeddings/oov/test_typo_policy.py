"""When a typo candidate replaces a word: the default, `correct_typos` and the rare-word filter."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import TOPICS, generate_sentences

from cw2vec_fast import load, train
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.embeddings.oov.rare_words import RareWordFilter
from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.runtime.threads import ThreadPool

OPTIONS = {**SMALL_OPTIONS, "min_count": 3}
TOPIC = "已经 未来 应该 公有制 买主 抗议 互联网 赌博".split()
CORPUS = [*generate_sentences(900, [*TOPICS, TOPIC]), *[["罕见"]] * 3, *[["公有制", "已经"]] * 600]
RARE_WORDS = ["卖主", "己经", "私有制", "帳蓬"]
NORMALIZATION_MAP = TypoParameters.create_default([], True).load_tables().normalization_map


@pytest.fixture(scope="module")
def model():
    return train([*CORPUS, RARE_WORDS], **OPTIONS)


@pytest.fixture(scope="module")
def model_path(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("typos") / "m.cw2vec")
    return path


def set_probability(model, word, probability, rare_word_filter):
    """Return a copy of `model` whose prior gives the only candidate of `word` that probability."""
    current = model.origins([word])[0].probability
    shift = np.log(probability / (1 - probability) * (1 - current) / current)
    parameters = model.data.typo_parameters
    weights = parameters.weights | {"prior": np.add(parameters.weights["prior"], shift)}
    parameters = replace(parameters, weights=weights, corpus_filter=rare_word_filter)
    return Model(replace(model.data, typo_parameters=parameters))


def add_words(rare_word_filter, words, normalization_map):
    with ThreadPool(2) as pool:
        packed_words = "\n".join([*words, ""]).encode()
        return rare_word_filter.add_words(packed_words, normalization_map, pool)


def create_filter(words, is_complete=True):
    return add_words(RareWordFilter(is_complete=is_complete), words, NORMALIZATION_MAP)


@pytest.mark.parametrize(
    ("rare_word_filter", "expected_kinds"),
    [
        (create_filter([]), ["composed", "composed", "slip", "slip"]),
        (create_filter(["私有制"]), ["composed", "composed", "composed", "slip"]),
        (RareWordFilter(), ["composed", "composed", "composed", "slip"]),
    ],
    ids=["absent from the corpus", "in the corpus", "model without a filter"],
)
def test_default_replaces_only_nearly_certain_typos(model, rare_word_filter, expected_kinds):
    for probability, expected in zip((0.55, 0.93, 0.965, 0.987), expected_kinds, strict=True):
        adjusted = set_probability(model, "私有制", probability, rare_word_filter)
        (origin,) = adjusted.origins(["私有制"])
        assert origin == (expected, "公有制" if expected == "slip" else None)
        assert origin.candidate == "公有制"
        assert origin.probability == pytest.approx(probability, abs=1e-3)
        corrected = adjusted.with_typo_correction()
        assert corrected.origins(["私有制"]) == [("slip", "公有制")]
        assert np.allclose(adjusted["私有制"], corrected["私有制"]) == (expected == "slip")


def test_a_rare_word_is_replaced_only_by_a_much_more_frequent_word(model):
    origins = model.origins(["卖主", "己经"])
    assert all(origin.probability > 0.98 for origin in origins)
    assert origins == [("composed", None), ("slip", "已经")]


@pytest.mark.parametrize(("rare_words", "min_cosine"), [(["抗疫"], 0.995), ([], 0.88)])
def test_a_suggested_word_keeps_its_composed_direction(model, rare_words, min_cosine):
    adjusted = set_probability(model, "抗疫", 0.93, create_filter(rare_words))
    # The composed vector is orthogonal to the candidate, where the partial correction is largest.
    candidate, composed = model["抗议"], np.roll(model["抗议"], 1)
    composed -= candidate * (composed @ candidate) / (candidate @ candidate)
    cosines = []
    for correct_typos in (False, True):
        result = adjusted.oov_resolver._resolve_typos(
            ["抗疫"], composed[None].copy(), correct_typos
        )
        vector = result.vectors[0]
        cosines.append(vector @ composed / np.linalg.norm(vector) / np.linalg.norm(composed))
    assert cosines[0] > min_cosine
    assert cosines[1] < 0.4


def test_every_way_to_request_correction_agrees(model, model_path):
    words, corrected = ["卖主", "抗疫", "老师"], model.with_typo_correction()
    expected = corrected.embed(words)
    assert not np.allclose(model.embed(words), expected)
    for actual in (
        model.embed(words, correct_typos=True),
        model.lookup(words, correct_typos=True)[0],
        load(model_path, correct_typos=True).embed(words),
        pickle.loads(pickle.dumps(corrected)).embed(words),
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-6)
    np.testing.assert_array_equal(corrected.embed(words, correct_typos=False), model.embed(words))
    assert corrected.compact().origins(words) == model.origins(words, correct_typos=True)


def test_an_origin_is_a_pair_that_keeps_its_candidate_when_pickled(model):
    origin, known = model.origins(["卖主", "买主"])
    kind, word = restored = pickle.loads(pickle.dumps(origin))
    assert (kind, word, restored.candidate) == ("composed", None, "买主")
    assert 0 < restored.probability == origin.probability < 1
    assert (known.candidate, known.probability) == (None, 0)


def test_commands_suggest_a_likely_candidate(cli, model_path):
    assert cli("neighbors", model_path, "卖主").stderr == (
        "cw2vec: '卖主' is composed; if it is a typo for '买主', add --correct-typos\n"
    )
    corrected = cli("neighbors", model_path, "卖主", "--correct-typos")
    assert corrected.stderr == "cw2vec: '卖主' is likely a typo for '买主'\n"


def test_exact_excludes_correct_typos(cli, model_path):
    result = cli("embed", model_path, "卖主", "--exact", "--correct-typos", fails=True)
    assert "mutually exclusive" in result.stderr


def test_the_filter_survives_every_conversion(model, model_path, tmp_path):
    model.compact().save(tmp_path / "compact.cw2vec")
    copies = [load(model_path), load(tmp_path / "compact.cw2vec"), load(model_path, limit=10)]
    for copy in (model, pickle.loads(pickle.dumps(model)), *copies):
        assert copy.rare_word_filter.is_complete
        found = copy.rare_word_filter.contains_words(["卖主", "私有制", "帐蓬", "抗疫"])
        assert found.tolist() == [True, True, True, False]


def test_words_beyond_a_limit_are_rare_words(model, model_path, tmp_path):
    limited = load(model_path, limit=10)
    limited.save(tmp_path / "limited.cw2vec")
    truncated = [word for word in model.words[10:] if len(word) > 1]
    for copy in (limited, load(tmp_path / "limited.cw2vec")):
        assert copy.rare_word_filter.contains_words(truncated).all()


def test_incremental_training_extends_the_filter(model, model_path, tmp_path):
    model.save(tmp_path / "vectors.bin")
    for init, is_model in ((model_path, True), (tmp_path / "vectors.bin", False)):
        continued = train([*CORPUS, ["抗疫"]], init=init, **OPTIONS).rare_word_filter
        assert continued.contains_words(["卖主", "抗疫"]).tolist() == [is_model, True]
        assert continued.is_complete == is_model


def test_the_filter_is_small_order_independent_and_has_no_false_negatives(monkeypatch):
    generator, characters = random.Random(0), list(map(chr, range(0x4E00, 0x5200)))
    sampled = ("".join(generator.choices(characters, k=2 + index % 3)) for index in range(20000))
    words = list(dict.fromkeys(sampled))
    members, others = words[::2], words[1::2]
    identity_map = np.zeros((0, 2), np.int32)
    rare_word_filter = add_words(RareWordFilter(), members, identity_map)
    assert rare_word_filter.contains_words(members).all()
    assert rare_word_filter.contains_words(others).mean() < 0.015
    (layer,) = rare_word_filter.layers
    assert layer.nbytes <= 1.25 * len(members)
    monkeypatch.setattr("cw2vec_fast.embeddings.oov.rare_words.BATCH_BYTES", 999)
    reordered = add_words(RareWordFilter(), members[99:] + members[:99], identity_map)
    np.testing.assert_array_equal(reordered.layers[0], layer)
    assert add_words(rare_word_filter, members, identity_map) is rare_word_filter


def test_the_filter_bits_follow_the_documented_hash():
    state = sum((ord(c) + 1) * 0x9E3779B97F4A7C15**n for n, c in enumerate("私有制", 1)) % 2**64
    expected = 0
    for _ in range(7):
        state = (state ^ state >> 32) * 0xBF58476D1CE4E5B9 % 2**64
        expected |= 1 << (state >> 16) % 512
    assert create_filter(["私有制"]).layers[0].tobytes() == expected.to_bytes(64, "little")
