"""With `--init`, a variant of a pretrained word is trained as that word."""

from collections import Counter

import numpy as np
import pytest
from synthetic_corpus import generate_sentences

from cw2vec_fast import Vectors, load, train
from cw2vec_fast.io.safetensors_file import read_safetensors, write_safetensors
from cw2vec_fast.training.hpc.checkpoint import KIND, VERSION
from cw2vec_fast.training.incremental import variant_matching
from cw2vec_fast.training.incremental.pretrained import PretrainedModel
from cw2vec_fast.training.incremental.variant_matching import VariantMatcher

OPTIONS = {"min_count": 1, "threads": 1, "epochs": 3}
TOPICS = [
    ["电脑", "网络", "软件", "键盘", "GDP", "Apple"],
    ["馒头", "烧饼", "面条", "饺子", "鸡汤", "米饭"],
    ["码头", "轮船", "海洋", "渔网", "灯塔", "货柜"],
]
VARIANT_TOPICS = [
    ["電腦", "網絡", "軟件", "鍵盤", "ＧＤＰ", "apple"],
    ["饅頭", "燒餅", "麵條", "餃子", "雞湯", "米飯"],
    ["碼頭", "輪船", "海洋", "漁網", "燈塔", "貨櫃"],
]
WORDS = [word for topic in TOPICS for word in topic]
VARIANTS = [word for topic in VARIANT_TOPICS for word in topic]
LINES, VARIANT_LINES = (
    generate_sentences(300, TOPICS, seed=1),
    generate_sentences(300, VARIANT_TOPICS, seed=1),
)


@pytest.fixture(scope="module")
def pretrained():
    return train(generate_sentences(1000, TOPICS), dim=8, **OPTIONS)


def assert_tied(vectors):
    assert {*WORDS, *VARIANTS} == set(vectors.words)
    np.testing.assert_array_equal(vectors.embed(WORDS), vectors.embed(VARIANTS))


@pytest.mark.parametrize("name", ["a.cw2vec", "a.bin", "compact"])
def test_variants_stay_tied_through_two_runs(pretrained, tmp_path, name):
    (pretrained.compact() if name == "compact" else pretrained).save(tmp_path / name)
    train(VARIANT_LINES, tmp_path / "first.bin", init=tmp_path / name, **OPTIONS)
    assert_tied(first := load(tmp_path / "first.bin"))
    assert_tied(second := train(LINES, init=first, **OPTIONS))
    assert (first.embed(WORDS) != second.embed(WORDS)).any(axis=1).all()


def test_traditional_vectors_continue_on_simplified_text(pretrained):
    traditional = Vectors(VARIANTS, pretrained.embed(WORDS))
    assert_tied(train(LINES, init=traditional, model="skipgram", **OPTIONS))


def test_mixed_spellings_train_as_one_spelling(pretrained, monkeypatch):
    monkeypatch.setattr(variant_matching, "_TOKENS_PER_CHUNK", 1000)
    # Unequal counts give both corpora the same word order.
    extra_lines = [[word, WORDS[0]] for index, word in enumerate(WORDS) for _ in range(60 * index)]
    options = {**OPTIONS, "init": Vectors(pretrained.words, pretrained.matrix), "model": "skipgram"}
    mixed_lines = LINES + VARIANT_LINES + extra_lines
    mixed, expected = train(mixed_lines, **options), train(LINES * 2 + extra_lines, **options)
    assert_tied(mixed)
    np.testing.assert_array_equal(mixed.embed(WORDS), expected.embed(WORDS))
    assert mixed.counts.sum() == expected.counts.sum()
    token_counts = Counter(word for line in mixed_lines for word in line)
    assert mixed.counts[mixed.get_indices(["電腦"])] == token_counts["電腦"]


def test_variant_below_min_count_updates_the_known_word(pretrained):
    lines = [[word for word in line if word != "电脑"] for line in LINES] + [["電腦", "网络"]] * 2
    continued = train(lines, init=pretrained, **OPTIONS | {"min_count": 5})
    assert (continued["電腦"] == continued["电脑"]).all()
    assert (continued["电脑"] != pretrained["电脑"]).any()


def test_distinct_words_and_ids_are_not_tied():
    vectors = Vectors(["后", "後", "aB3", "Apple", "apple"], np.eye(5))
    words = ["後", "后", "Ab3", "ａＢ３", "Apple", "apple", "new"]
    assert VariantMatcher(PretrainedModel.from_vectors(vectors)).find_rows(words).tolist() == [
        1,
        0,
        -1,
        2,
        3,
        4,
        -1,
    ]
    id_model = train([["aB", "cD"]] * 50, features="word", dim=8, **OPTIONS)
    assert VariantMatcher(PretrainedModel.from_vectors(id_model)).find_rows(
        ["Ab", "aB"]
    ).tolist() == [-1, 0]


def test_checkpoint_resumes_with_the_ties_that_it_was_made_with(pretrained, tmp_path, monkeypatch):
    lines, options = LINES + VARIANT_LINES, {**OPTIONS, "init": pretrained}
    for _ in ("new", "resumed"):
        assert_tied(train(lines, checkpoint=tmp_path / "tied", **options))

    # An earlier checkpoint is one of a run without ties, and lacks the key.
    path = tmp_path / "untied"
    with monkeypatch.context() as patch:
        patch.setattr(VariantMatcher, "find_rows", lambda _, words: pretrained.get_indices(words))
        expected = train(lines, checkpoint=path, **options)
    metadata, arrays, _ = read_safetensors(path, str(path), KIND, VERSION)
    del metadata["ties_variants"]
    write_safetensors(path, KIND, VERSION, metadata, arrays)
    for _ in ("resumed", "resumed again"):
        resumed = train(lines, checkpoint=path, **options)
        np.testing.assert_allclose(resumed.matrix, expected.matrix, atol=1e-4)
