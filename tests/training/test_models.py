"""Behavior that every model and loss must have."""

import numpy as np
import pytest
from helpers import MODELS_AND_LOSSES, SMALL_FLAGS, SMALL_OPTIONS
from synthetic_corpus import TOPICS, compute_topic_purity, generate_sentences, get_topic_index

from cw2vec_fast import Cw2vecError, UnknownWordError, load, train
from cw2vec_fast.config.model_specs import MODELS

UNUSUAL_WORDS = "一 人 iPhone 2019 😀 ， 卡拉OK A股 B股 土 士 己 已 𠮷 \U000323af 121 干".split()
CHARACTER_MODELS = [name for name, spec in MODELS.items() if spec.reads_characters]
WORD_MODELS = [name for name in MODELS if name not in CHARACTER_MODELS]

pytestmark = pytest.mark.usefixtures("installed_font")
for_every_model = pytest.mark.parametrize(("model", "loss"), MODELS_AND_LOSSES)


def train_small_model(lines=None, **options):
    return train(
        lines or generate_sentences(1500), **{**SMALL_OPTIONS, "epochs": 5, "sample": 0, **options}
    )


@for_every_model
@pytest.mark.parametrize("threads", [1, 3])
def test_learns_the_synthetic_topics(model, loss, threads):
    # Character models get one-character words. Otherwise, they would learn which characters form
    # a word rather than the topics.
    length = 1 if model in CHARACTER_MODELS else None
    lines = [[word[:length] for word in line] for line in generate_sentences(1500)]
    trained = train_small_model(lines, model=model, loss=loss, threads=threads)
    assert compute_topic_purity(trained) > 0.9


@for_every_model
def test_the_same_seed_gives_the_same_bytes(corpus, model, loss):
    first, second, other = (
        train(corpus, model=model, loss=loss, seed=seed, **SMALL_OPTIONS).matrix.tobytes()
        for seed in (3, 3, 4)
    )
    assert first == second != other


@for_every_model
def test_save_and_load_preserve_the_model(corpus, tmp_path, model, loss):
    trained = train(corpus, save_model=tmp_path / "model", model=model, loss=loss, **SMALL_OPTIONS)
    loaded = load(tmp_path / "model")
    assert (loaded.words, loaded.settings) == (trained.words, trained.settings)
    for name in ("matrix", "counts", "inputs", "outputs"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(trained, name))
    queries = [*trained.words, "河流", "汪", "zebra"]
    for actual, expected in zip(loaded.lookup(queries), trained.lookup(queries), strict=True):
        np.testing.assert_array_equal(actual, expected)
    assert loaded.neighbors(queries[0]) == trained.neighbors(queries[0])
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("model", MODELS)
def test_the_commands_work_on_a_saved_model(cli, corpus, tmp_path, model):
    cli("train", corpus, "-o", "out.txt", "--save-model", "model", "--model", model, *SMALL_FLAGS)
    rows = (tmp_path / "out.txt").read_text("utf-8").splitlines()
    word = rows[1].split()[0]
    assert cli("embed", "model", word).stdout.split() == rows[1].split()
    assert len(cli("neighbors", "model", word, "-k", 4).stdout.splitlines()) == 4
    assert cli("export", "model", "-o", "-").stdout.splitlines() == rows


@pytest.mark.parametrize(
    "options",
    [
        *({"model": model} for model in WORD_MODELS if model != "glove"),
        *({"vectors": vectors} for vectors in ("blend", "context", "composed")),
        *({"paper": True, "vectors": vectors} for vectors in (None, "blend", "composed")),
        *({"features": features} for features in ("strokes", "characters", "word")),
        {"loss": "hs"},
    ],
    ids=str,
)
def test_every_word_gets_a_distinct_trained_vector(options):
    topics = [[*topic, *UNUSUAL_WORDS[index::4]] for index, topic in enumerate(TOPICS)]
    trained = train_small_model(generate_sentences(2500, topics), **options)
    assert set(trained.words) == {word for topic in topics for word in topic}
    assert np.isfinite(trained.matrix).all()
    assert len(np.unique(trained.matrix.round(5), axis=0)) == len(trained)
    topic = {word: index for index, words in enumerate(topics) for word in words}
    assert [
        word for word in UNUSUAL_WORDS if topic[trained.neighbors(word)[0][0]] != topic[word]
    ] == []


@pytest.mark.parametrize(
    "options", [{}, {"paper": True}, {"vectors": "composed"}, {"model": "cwe"}, {"model": "jwe"}]
)
def test_oov_words_are_nearest_to_their_topic(options):
    trained = train_small_model(**options)
    length = np.linalg.norm(trained.matrix, axis=1).mean()
    for word in ("海浪", "教师", "鸡肉", "铁路"):
        assert word not in trained
        assert get_topic_index(trained.neighbors(word)[0][0]) == get_topic_index(word)
        assert length / 3 < np.linalg.norm(trained[word]) < length * 3


def test_oov_kana_and_hangul_are_nearest_to_their_topic():
    topics = [
        "たべる たべた たべます たべない たべて".split(),
        "コンピュータ コンピューター コンピュート コンパイラ コンパイル".split(),
        "학교 학교에 학교는 학생 학생이".split(),
        "먹다 먹고 먹어요 먹었다 먹으면".split(),
    ]
    trained = train_small_model(generate_sentences(1500, topics))
    for topic, word in zip(topics, ("たべたい", "コンパイラー", "학교를", "먹었어"), strict=True):
        assert trained.neighbors(word)[0][0] in topic


@pytest.mark.parametrize("model", MODELS)
def test_a_word_with_no_known_feature_is_reported(corpus, model):
    has_no_subwords = model in ("skipgram", "cbow", "glove", "charskipgram")
    with pytest.raises(
        UnknownWordError, match="no features" if has_no_subwords else "no known feature"
    ):
        train(corpus, model=model, **SMALL_OPTIONS)["Ω"]


@pytest.mark.parametrize("model", CHARACTER_MODELS)
@pytest.mark.parametrize("options", [{}, {"bigrams": True}, {"components": 0}], ids=str)
def test_character_models_ignore_segmentation(model, options):
    lines = generate_sentences(300)
    segmented = train(lines, model=model, **SMALL_OPTIONS, **options)
    raw = train([["".join(line)] for line in lines], model=model, **SMALL_OPTIONS, **options)
    assert {len(word) for word in raw.words} == {2 if "bigrams" in options else 1}
    assert (raw.words, raw.matrix.tobytes()) == (segmented.words, segmented.matrix.tobytes())


def test_a_stroke_table_changes_the_vectors_and_is_saved_with_the_model(corpus, tmp_path):
    table = tmp_path / "strokes.txt"
    table.write_text("河 1212121\nΩ 1212121\n", encoding="utf-8")
    trained = train(corpus, strokes=table, save_model=tmp_path / "model", **SMALL_OPTIONS)
    table.unlink()
    assert not np.array_equal(trained.matrix, train(corpus, **SMALL_OPTIONS).matrix)
    np.testing.assert_array_equal(load(tmp_path / "model")["Ω"], trained["Ω"])


@for_every_model
@pytest.mark.parametrize("lines", [[["水", "水"]], [["水", "火"]], [["a", "b", "c"]] * 500])
def test_the_smallest_vocabularies_train(model, loss, lines):
    trained = train(lines, model=model, loss=loss, **SMALL_OPTIONS)
    assert np.isfinite(trained.matrix).all() and trained.matrix.any(axis=1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "skipgram", "min_n": 2}, "--min-n does not apply to --model skipgram"),
        ({"model": "cbow", "strokes": "table.txt"}, "--strokes does not apply"),
        ({"model": "cwe", "paper": True}, "--paper does not apply"),
        ({"model": "jwe", "components": 0}, "--components does not apply"),
        ({"model": "charcbow", "features": "word"}, "--features does not apply"),
        ({"bigrams": True}, "--bigrams does not apply"),
        ({"loss": "hs", "negative": 5}, "--negative does not apply to --loss hs"),
        ({"loss": "hs", "vectors": "context"}, "no context vectors"),
        ({"model": "charcbow", "vectors": "context"}, "no context vectors"),
        ({"paper": True, "features": "word"}, "does not apply to --paper"),
        ({"features": "word", "max_n": 5}, "--max-n does not apply"),
    ],
)
def test_an_option_that_does_not_apply_is_an_error(options, message):
    with pytest.raises(Cw2vecError, match=message):
        train(generate_sentences(10), **options)


def test_the_paper_preset_samples_negatives_as_word2vec_does(corpus):
    assert train(corpus, paper=True, **SMALL_OPTIONS).settings.negative_exponent == 0.75


def test_charcbow_exports_the_character_specific_embedding(corpus):
    trained = train(corpus, model="charcbow", **SMALL_OPTIONS)
    np.testing.assert_array_equal(trained.matrix, trained.inputs[0])
