"""Variants and typos, through the public API. test_typo_policy.py covers the thresholds."""

import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from hypothesis import given
from hypothesis import strategies as st
from synthetic_corpus import TOPICS, generate_sentences

from cw2vec_fast import Cw2vecError, load, train
from cw2vec_fast.embeddings.oov import typo_parameters
from cw2vec_fast.evaluation import evaluate, read_set
from cw2vec_fast.io.safetensors_file import read_safetensors, write_safetensors

STORED = Path(__file__).parents[2] / "stored"
EXTRA_WORDS = "已经 未来 应该 头发 皇后 里面 三百 GDP apple Apple 京A123".split()
TEXT = [*generate_sentences(300, [*TOPICS, EXTRA_WORDS]), ["罕见"]]
ORIGINS = {
    "老师": ("known", "老师"),
    "老師": ("variant", "老师"),
    "頭髮": ("variant", "头发"),
    "裡面": ("variant", "里面"),
    "ＧＤＰ": ("variant", "GDP"),
    "gdp": ("variant", "GDP"),
    "Ａpple": ("variant", "Apple"),
    "ａpple": ("variant", "apple"),
    "己经": ("slip", "已经"),
    "末来": ("slip", "未来"),
    "己經": ("slip", "已经"),
    "因该": ("slip", "应该"),
    "轮般": ("slip", "轮船"),
    "河岸": ("composed", None),
    "二百": ("composed", None),
    "GDQ": ("composed", None),
    "京A124": ("composed", None),
    "凉A123": ("composed", None),
    "☃ ☃": ("none", None),
    "": ("none", None),
}


@pytest.fixture(scope="module")
def model():
    return train(TEXT, **SMALL_OPTIONS).with_typo_correction()


@pytest.fixture(scope="module")
def model_path(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("oov") / "m.cw2vec")
    return path


def test_each_word_has_its_origin(model):
    assert dict(zip(ORIGINS, model.origins(list(ORIGINS)), strict=True)) == ORIGINS


def test_a_variant_equals_its_vocabulary_word_and_a_typo_is_near_it(model):
    for word, (kind, vocabulary_word) in ORIGINS.items():
        if kind in ("known", "variant"):
            np.testing.assert_array_equal(model[word], model.matrix[model.index[vocabulary_word]])
    # The words of a synthetic topic are interchangeable, so their order is random.
    for typo, intended in (("己经", "已经"), ("末来", "未来")):
        assert intended in dict(model.neighbors(typo, 2))
        assert model.similarity(typo, intended) > model.exact.similarity(typo, intended)


def test_a_traditional_model_resolves_simplified_words():
    model = train(
        generate_sentences(100, ["頭髮 發展 皇后 後來 已經 裡面".split()]), **SMALL_OPTIONS
    )
    queries = "头发 发展 皇後 后来 己经 裏面".split()
    resolved_words = [word for _, word in model.origins(queries, correct_typos=True)]
    assert resolved_words == "頭髮 發展 皇后 後來 已經 裡面".split()
    np.testing.assert_array_equal(model["经头"], model["經頭"])


def test_a_sentence_is_the_same_in_either_script(model):
    simplified, traditional = model.embed_sentences(
        [["老师", "罕见", "课室"], ["老師", "罕見", "課室"]]
    )
    np.testing.assert_allclose(simplified, traditional, atol=1e-6)


def test_exact_only_composes(model):
    words = ["老師", "己经", "河岸"]
    np.testing.assert_array_equal(model.exact.embed(words), model.compose(words)[0])
    assert {kind for kind, _ in model.exact.origins(words)} == {"composed"}


def test_an_analogy_excludes_the_words_that_its_variants_resolve_to(model, tmp_path):
    ranking = model.analogy("河水", "老师", "轮船", k=5)
    assert model.analogy("河水", "老師", "輪船", k=5) == ranking
    (path := tmp_path / "set.txt").write_text(f"河水 老師 輪船 {ranking[0][0]}\n", encoding="utf-8")
    result = evaluate([model], read_set("analogy", path), unseen=True)
    assert result.scores[0].values == [100]


def test_strokes_are_evidence_only_in_a_model_that_has_them():
    text = [*generate_sentences(50, [["人口", "河水"]]), ["罕见"]]
    models = (train(text, features=f, **SMALL_OPTIONS) for f in ("strokes,word", "characters,word"))
    kinds = [model.origins(["八口"], correct_typos=True)[0].kind for model in models]
    assert kinds == ["slip", "composed"]


@pytest.mark.parametrize("options", [{"features": "word"}, {"model": "cwe"}])
def test_other_models_do_not_match_variants_or_typos(options):
    origins = train(TEXT, **options, **SMALL_OPTIONS).origins(["老師", "gdp", "己经"])
    assert [word for _, word in origins] == [None] * 3


def test_ids_among_words_keep_their_case():
    generator = random.Random(0)
    ids = [[f"sku{generator.randrange(10**6)}" for _ in range(30)] for _ in range(60)]
    words = [[chr(0x4E00 + g) + chr(0x5000 + 30 * g + n) for n in range(30)] for g in range(60)]
    lines = [generator.choices(generator.choice(ids + words), k=10) for _ in range(6000)] + [
        ["GDP"]
    ]
    model = train(lines, **SMALL_OPTIONS)
    assert [word for _, word in model.origins([ids[0][0].upper(), "gdp"])] == [None, "GDP"]


def test_results_are_unchanged_by_saving_pickling_and_new_tables(model, model_path, monkeypatch):
    expected = model.lookup(list(ORIGINS))[0]
    monkeypatch.setattr(typo_parameters, "_load_tables", None)
    monkeypatch.setattr(typo_parameters, "WEIGHTS", dict.fromkeys(typo_parameters.WEIGHTS, (0, 0)))
    for copy in (load(model_path), pickle.loads(pickle.dumps(load(model_path)))):
        np.testing.assert_allclose(
            copy.lookup(list(ORIGINS), correct_typos=True)[0], expected, atol=1e-6
        )


def test_variants_resolve_only_to_words_within_the_limit(model, model_path):
    limited = load(model_path, limit=len(model) - 1)
    assert [word for _, word in limited.origins(["罕見", "老師"])] == [None, "老师"]


def test_a_version_1_model_only_composes():
    model = load(STORED / "cw2vec-1.model")
    assert model.origins(["老师", "老師"]) == [("known", "老师"), ("composed", None)]


@pytest.mark.parametrize("correct_typos", [False, True])
@given(
    words=st.lists(
        st.text(st.sampled_from("己经老師河ＧİDP1 \n\0\ud800𠀀"), max_size=4), max_size=8
    )
)
def test_a_word_vector_does_not_depend_on_its_batch(model, correct_typos, words):
    batched = model.lookup(words, correct_typos=correct_typos)[0]
    assert np.isfinite(batched).all()
    for word, vector in zip(words, batched, strict=True):
        np.testing.assert_allclose(
            model.lookup([word], correct_typos=correct_typos)[0][0], vector, atol=1e-5
        )


@pytest.mark.parametrize(
    "corrupt_file",
    [
        lambda metadata, arrays: arrays.update({"unseen.traits": arrays["unseen.traits"][:9]}),
        lambda metadata, arrays: arrays.update({"unseen.folds": -arrays["unseen.folds"]}),
        lambda metadata, arrays: arrays.update(counts=arrays["counts"][:3]),
        lambda metadata, arrays: metadata["unseen"]["rare_words"].update(layer_count=1),
        lambda metadata, arrays: metadata["unseen"]["weights"].pop("count"),
        lambda metadata, arrays: metadata["unseen"].update(pull=json.loads("NaN")),
    ],
)
def test_damaged_typo_parameters_are_rejected(model_path, tmp_path, corrupt_file):
    metadata, arrays, version = read_safetensors(model_path, "model", "model", 2)
    corrupt_file(metadata, arrays)
    write_safetensors(tmp_path / "invalid", "model", version, metadata, arrays)
    with pytest.raises(Cw2vecError, match="damaged"):
        load(tmp_path / "invalid")


@pytest.mark.parametrize(
    "command", ["embed", "embed --sentences --pretokenized", "neighbors", "analogy"]
)
def test_commands_report_the_origin_of_each_vector(cli, model_path, command):
    lines = "老師 己经 河岸\n老师 己经 学生\n"
    corrected, quiet, exact = (
        cli(*command.split(), model_path, *flags, stdin=lines)
        for flags in (["--correct-typos"], ["--correct-typos", "-q"], ["--exact"])
    )
    assert corrected.stderr.splitlines() == [
        "cw2vec: '老師' is a variant of '老师'",
        "cw2vec: '己经' is likely a typo for '已经'",
        "cw2vec: '河岸' is composed",
    ]
    assert (quiet.stdout, quiet.stderr) == (corrected.stdout, "")
    assert exact.stderr.count("is composed") == 3
    assert exact.stdout != corrected.stdout
