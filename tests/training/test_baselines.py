"""CWE, JWE and GWE compared with reference implementations of their definitions."""

import random
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from helpers import SMALL_FLAGS, SMALL_OPTIONS
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.decomposition import PCA
from synthetic_corpus import TOPICS, generate_sentences
from trainer_builder import build_trainer

from cw2vec_fast import Cw2vecError, Vectors, load, train
from cw2vec_fast._core import load_kernel
from cw2vec_fast.config.tuning import GLYPH_NORM
from cw2vec_fast.corpus.word_list import read_word_list
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.character_tables.components import load_components
from cw2vec_fast.training.glyphs import render_glyphs
from cw2vec_fast.training.hpc.checkpoint import Checkpoint

WORDS = ["水", "水火", "火水", "山水水水田", "沙发", "沙田", "a水"]
CHARACTERS = sorted(set("".join(WORDS)))
DIM = SMALL_OPTIONS["dim"]


def write_glyphs(path, characters, seed=0):
    features = np.random.default_rng(seed).normal(size=(len(characters), 40)).astype(np.float32)
    Vectors(list(characters), features).save(path)
    return features


def write_list(path, *words):
    path.write_text("\n".join(words), encoding="utf-8")
    return path


def build_mean_matrix(features):
    """Return the matrix that maps the feature rows to the mean row of each word."""
    names = sorted({feature for row in features for feature in row})
    return np.array([[row.count(name) / max(1, len(row)) for name in names] for row in features])


def list_positional_characters(word):
    positions = ["begin", *["middle"] * (len(word) - 2), "end"] if len(word) > 1 else ["alone"]
    return list(zip(word, positions, strict=True))


@pytest.mark.parametrize("model", ["cwe", "gwe"])
def test_word_vector_combines_word_row_positional_characters_and_glyphs(model, tmp_path):
    options = {"non_compositional": write_list(tmp_path / "list", "沙发"), "dim": 3}
    glyph_characters = [character for character in CHARACTERS if character != "火"]
    glyphs = dict.fromkeys(CHARACTERS, np.zeros(3))
    if model == "gwe":
        options["glyphs"] = tmp_path / "glyphs.bin"
        scores = PCA(3).fit_transform(write_glyphs(options["glyphs"], glyph_characters))
        scores *= GLYPH_NORM / np.linalg.norm(scores, axis=1).mean()
        glyphs |= dict(zip(glyph_characters, scores, strict=True))
    with (
        ThreadPool(1) as pool,
        build_trainer([WORDS], model=model, **options) as (trainer, _),
    ):
        rows = trainer.parameters.features[0]
        for damping in rows.damping.values():
            damping[:] = 1
        rows.synchronize(1e9, None, pool)
        rows.synchronize(1e9, None, pool)  # Only the glyphs remain after this decay.
        frozen_vectors = rows.vectors.copy()
        updates = np.random.default_rng(0).normal(size=frozen_vectors.shape)
        rows.vectors += updates
        rows.synchronize(0, None, pool)
    compositional_words = [word * (word != "沙发") for word in WORDS]
    expected = np.array(
        [sum(map(glyphs.get, w), np.zeros(3)) / 2 / max(1, len(w)) for w in compositional_words]
    )
    np.testing.assert_allclose(
        abs(frozen_vectors), abs(expected), atol=5e-3
    )  # PCA signs are arbitrary.
    means = build_mean_matrix(
        [list_positional_characters(word) if word else [] for word in compositional_words]
    )
    lengths = np.array([[len(word)] for word in compositional_words])
    # Each row receives the word's full update, once per occurrence in the word.
    expected = updates * np.where(lengths, 0.5, 1) + means @ (means * lengths).T @ updates / 2
    np.testing.assert_allclose(rows.vectors - frozen_vectors, expected, atol=5e-3)


@pytest.mark.usefixtures("simd_kernel")
def test_jwe_predicts_from_the_means_of_words_characters_and_components():
    line, table, learning_rate = ["森林", "水", "哈哈哈镜"], load_components(), 1e-4
    features = [[[word], list(word), list("".join(map(table.get, word)))] for word in line]
    with build_trainer([line], model="jwe", dim=DIM, window=1, sample=0) as (trainer, _):
        arguments = replace(
            trainer.kernel_arguments,
            learning_rate=learning_rate,
            negative_weights=0 * trainer.kernel_arguments.negative_weights,
            repeat_limit=1e9,
        )
        generator, rows = np.random.default_rng(0), [{}, {}, {}]
        for index, kinds in enumerate(features):
            for kind, names in enumerate(kinds):
                feature_rows = [
                    rows[kind].setdefault(name, generator.normal(size=DIM)) for name in names
                ]
                arguments.inputs[kind, index, :DIM] = np.mean(feature_rows, axis=0)
        arguments.outputs[:] = 0
        load_kernel().train_chunks(arguments, np.zeros(2, np.int64), 1)
    context_means = [
        np.mean([rows[n][x] for x in features[0][n] + features[2][n]], axis=0) for n in range(3)
    ]
    np.testing.assert_allclose(
        arguments.outputs[1, :DIM] / learning_rate, expit(0) * sum(context_means), atol=2e-3
    )


@pytest.mark.usefixtures("installed_font")
def test_gwe_increases_the_similarity_of_characters_with_equal_glyphs():
    # The test font has equal glyphs for code points 64 apart. Such pairs are in different topics.
    topics = [[chr(0x4E00 + 64 * topic + shape) for shape in range(0, 64, 7)] for topic in range(2)]
    gains = []
    for model in ("cwe", "gwe"):
        trained = train(generate_sentences(300, topics), model=model, **SMALL_OPTIONS)
        first, second = (trained.embed(topic) for topic in topics)
        cosines = np.corrcoef(first, second)[: len(first), len(first) :]
        gains.append(np.diag(cosines).mean() - cosines.mean())
    assert gains[1] > gains[0] + 0.1


def test_bitmap_distance_increases_with_glyph_difference(font):
    bitmaps = render_glyphs([chr(0x4E00 + index) for index in (0, 64, 1, 63)], str(font))
    same, one_bar, six_bars = pdist(bitmaps)[:3]
    assert 0 == same < one_bar < six_bars


def test_missing_glyphs_are_logged_and_saved_model_needs_no_font(cli, tmp_path, font):
    write_list(tmp_path / "corpus", *[" ".join(WORDS)] * 50)
    (copy := tmp_path / "font.ttf").write_bytes(font.read_bytes())
    flags = ["--model", "gwe", "--font", copy, *SMALL_FLAGS]
    log = cli("train", "corpus", "-o", "m.cw2vec", *flags).stderr
    assert f"lacks 1 of the {len(CHARACTERS)} characters" in log
    expected = train(tmp_path / "corpus", model="gwe", font=copy, **SMALL_OPTIONS)
    copy.unlink()
    # As one-character words, 山 has only a glyph feature, and "a" has no feature.
    matrix, found = load(tmp_path / "m.cw2vec").lookup(["山", "a"])
    assert found.tolist() == [True, False]
    np.testing.assert_array_equal(matrix, expected.lookup(["山", "a"])[0])


def test_resuming_requires_the_same_auxiliary_inputs(corpus, tmp_path):
    for seed in range(2):
        write_glyphs(tmp_path / f"{seed}.bin", sorted(set("".join(TOPICS[0]))), seed)
    options = {"model": "gwe", "glyphs": tmp_path / "0.bin", **SMALL_OPTIONS}
    options["non_compositional"] = write_list(tmp_path / "list", "沙滩")
    uninterrupted, save = train(corpus, **options), Checkpoint.save
    options["checkpoint"] = tmp_path / "saved"

    def save_and_stop(*args):
        save(*args)
        raise InterruptedError

    with (
        patch.multiple(Checkpoint, save=save_and_stop, is_due=lambda _: True),
        pytest.raises(InterruptedError),
    ):
        train(corpus, **options)
    for other in ({"glyphs": tmp_path / "1.bin"}, {"non_compositional": None}):
        with pytest.raises(Cw2vecError, match="was made with another --"):
            train(corpus, **{**options, **other})
    np.testing.assert_array_equal(train(corpus, **options).matrix, uninterrupted.matrix)


def test_invalid_auxiliary_input_error_states_the_cause(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    write_glyphs(latin := tmp_path / "latin.txt", "abc")
    for options, message in (
        ({}, "fonts-noto-cjk"),
        ({"font": corpus}, "cannot read the font"),
        ({"glyphs": latin}, "none of the corpus's characters"),
        ({"glyphs": latin, "font": corpus}, "--font does not apply to --glyphs"),
        ({"glyphs": latin, "model": "cwe"}, "--glyphs does not apply"),
        ({"non_compositional": corpus}, "lists every word"),
        ({"non_compositional": write_list(tmp_path / "comment", "# words")}, "contains no words"),
        ({"non_compositional": latin, "model": "jwe"}, "--non-compositional does not apply"),
        ({"glyphs": latin, "output": latin}, "latin.txt"),
    ):
        with pytest.raises(Cw2vecError, match=message):
            train(corpus, **{"model": "gwe", **SMALL_OPTIONS, **options})


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{word}"),
        ("# loan words", '"{word}",,'),
        ("", "{word} {index} n"),
        ("", "{index}\t{word}"),
        ("词语", "{word}"),
        (",word,origin", "{index},{word},English"),
        ("外来词表\n序号;词语;类别", "{index};{word};音译"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_word_list_is_independent_of_file_layout(tmp_path, header, row, seed):
    generator = random.Random(seed)
    words = generator.sample([word for topic in TOPICS for word in topic], 9)
    lines = [header, *(row.format(word=word, index=n) for n, word in enumerate(words)), ""]
    text = generator.choice(["\n", "\r\n", "\n\n"]).join(lines)
    (tmp_path / "list").write_bytes(text.encode(generator.choice(["utf-8", "utf-8-sig"])))
    assert read_word_list(tmp_path / "list", "utf-8") == set(words)


def test_word_list_accepts_several_words_per_line(tmp_path):
    path = write_list(tmp_path / "list", "沙发 咖啡，巧克力、吉他", "iPhone", "711", "单词")
    assert read_word_list(path, "utf-8") == set("沙发 咖啡 巧克力 吉他 iPhone 711 单词".split())
