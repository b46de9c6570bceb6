"""`--init` preserves the pretrained vector space, and learns from the updated corpus."""

import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from synthetic_corpus import (
    TOPICS,
    compute_topic_purity,
    generate_sentences,
    get_topic_index,
    write_corpus,
)

from cw2vec_fast import Cw2vecError, Vectors, load, train
from cw2vec_fast.config.model_specs import MODELS
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.training.incremental.interpolation import (
    align_rows,
    compute_update_fractions,
    match_covariance,
)

STORED = Path(__file__).parents[1] / "stored"
OPTIONS = {"min_count": 1, "threads": 1}
NEW_WORDS = ["瀑布", "讲义", "烧饼", "码头"]
ABSENT_WORDS = [topic[-1] for topic in TOPICS]
ALL_TOPICS = [[*topic, word] for topic, word in zip(TOPICS, NEW_WORDS, strict=True)]
NEW_TOPICS = [[word for word in topic if word not in ABSENT_WORDS] for topic in ALL_TOPICS]
PRETRAINING_LINES, NEW_LINES = generate_sentences(3000), generate_sentences(600, NEW_TOPICS, seed=1)


@pytest.fixture(scope="module")
def pretrained():
    return train(PRETRAINING_LINES, dim=12, epochs=5, **OPTIONS)


def compute_cosines(first, second):
    return np.sum(normalize_rows(first.matrix) * normalize_rows(second.embed(first.words)), axis=1)


def generate_unreadable_corpus():
    yield PRETRAINING_LINES[0]  # The first item is read to distinguish token lists from paths.
    pytest.fail("the corpus was read")


@pytest.mark.parametrize("name", ["a.cw2vec", "a.bin", "a.txt.gz", "a.fasttext", "compact"])
def test_every_format_preserves_pretrained_words_and_adds_new_words(pretrained, tmp_path, name):
    path = tmp_path / name
    vectors = Vectors(pretrained.words, pretrained.matrix) if name.endswith(".gz") else pretrained
    (pretrained.compact() if name == "compact" else vectors).save(path)
    initial = load(path)
    train(NEW_LINES, tmp_path / "result.cw2vec", init=path, **OPTIONS)
    updated = load(tmp_path / "result.cw2vec")
    assert sorted(updated.words) == sorted([*initial.words, *NEW_WORDS])
    assert updated.embed(ABSENT_WORDS).tobytes() == initial.embed(ABSENT_WORDS).tobytes()
    assert compute_cosines(pretrained, updated).min() > 0.9
    assert compute_topic_purity(updated, ALL_TOPICS) == 1
    assert (np.diff(updated.counts) <= 0).all()
    assert get_topic_index(updated.neighbors("河流", 1)[0][0], ALL_TOPICS) == 0


@pytest.mark.parametrize("name", ["a.cw2vec", "a.bin"])
def test_freeze_keeps_the_value_and_the_index_of_every_row(pretrained, tmp_path, name):
    pretrained.save(tmp_path / name)
    variant = "飛機"
    lines = [[word.replace("飞机", variant) for word in line] for line in NEW_LINES]
    train(lines, tmp_path / "result.cw2vec", init=tmp_path / name, freeze=True, **OPTIONS)
    updated, old_count = load(tmp_path / "result.cw2vec"), len(pretrained)
    assert updated.words[:old_count] == pretrained.words
    assert updated.matrix[:old_count].tobytes() == pretrained.matrix.tobytes()
    assert set(updated.words[old_count:]) == {*NEW_WORDS, variant}
    assert updated[variant].tobytes() == pretrained["飞机"].tobytes()
    for word, topic in zip(NEW_WORDS, TOPICS, strict=True):
        assert updated.neighbors(word, 1)[0][0] in [*topic, variant]


def test_freeze_needs_init():
    with pytest.raises(Cw2vecError, match="--freeze needs --init"):
        train(generate_unreadable_corpus(), freeze=True)


@pytest.mark.parametrize(
    "options", [*({"model": name} for name in MODELS), {"paper": True}, {"loss": "hs"}], ids=str
)
@pytest.mark.usefixtures("installed_font")
def test_every_model_supports_incremental_training(options, tmp_path):
    initial = train(PRETRAINING_LINES[:1000], dim=12, **OPTIONS, **options)
    train(NEW_LINES, tmp_path / "result.cw2vec", init=initial, **OPTIONS)
    updated = load(tmp_path / "result.cw2vec")
    assert updated.settings.model == initial.settings.model.replace("glove", "cw2vec")
    assert updated.settings.features == initial.settings.features
    assert len(updated) > len(initial)
    assert compute_cosines(initial, updated).mean() > 0.9


@pytest.mark.parametrize("options", [{"model": "cbow", "loss": "hs"}, {"paper": True}], ids=str)
def test_plain_vectors_initialize_any_model(pretrained, options):
    updated = train(
        NEW_LINES, init=Vectors(pretrained.words, pretrained.matrix), **OPTIONS, **options
    )
    assert (
        compute_cosines(pretrained, updated).mean() > 0.9
        and compute_topic_purity(updated, ALL_TOPICS) > 0.9
    )


@pytest.mark.parametrize("path", sorted(STORED.glob("*-1.model")), ids=lambda path: path.name)
def test_version_1_model_initializes_training(path):
    initial, updated = load(path), train(NEW_LINES, init=path, **OPTIONS)
    assert updated.settings.model == initial.settings.model and len(updated) > len(initial)
    # The threshold is low because the stored models were trained on no more text than NEW_LINES.
    assert compute_cosines(initial, updated).mean() > 0.7


def test_fasttext_file_initializes_training():
    initial = load(path := STORED / "skipgram.fasttext")
    updated = train(NEW_LINES, init=path, **OPTIONS)
    assert updated.dim == initial.dim and {*initial.words, *NEW_WORDS} <= {*updated.words}


def test_word_with_changed_usage_moves(pretrained):
    lines = [[{"面条": "河水", "河水": "海洋"}.get(w, w) for w in line] for line in NEW_LINES]
    updated = train(lines, init=pretrained, **OPTIONS)
    assert get_topic_index(updated.neighbors("河水", 1)[0][0], ALL_TOPICS) == get_topic_index(
        "面条"
    )
    assert pretrained.words[compute_cosines(pretrained, updated).argmin()] == "河水"


def test_new_word_depends_on_subwords_if_rare_and_on_contexts_if_frequent(pretrained):
    food_lines = [
        line
        for line in NEW_LINES
        if get_topic_index(line[0], ALL_TOPICS) == get_topic_index("面条")
    ]
    for lines, expected_neighbor in ((food_lines[:1], "河水"), (food_lines * 3, "面条")):
        updated = train(
            NEW_LINES + [[*line, "河湖海"] for line in lines], init=pretrained, **OPTIONS
        )
        assert get_topic_index(updated.neighbors("河湖海", 1)[0][0], ALL_TOPICS) == get_topic_index(
            expected_neighbor
        )


def test_repeated_runs_preserve_the_space_and_sum_the_counts(pretrained):
    updated = pretrained
    for seed in range(8):
        updated = train(generate_sentences(200, NEW_TOPICS, seed), init=updated, **OPTIONS)
    assert (
        compute_cosines(pretrained, updated).min() > 0.9
        and compute_topic_purity(updated, ALL_TOPICS) == 1
    )
    assert updated.counts.sum() == pretrained.counts.sum() + 8 * 200 * 8


def test_result_resolves_typos_and_variants_of_words_absent_from_the_corpus(pretrained):
    updated = train(NEW_LINES, init=Vectors(pretrained.words, pretrained.matrix), **OPTIONS)
    for model in (updated, updated.compact()):
        assert model.origins(["饅頭", "碼頭"]) == [("variant", "馒头"), ("variant", "码头")]
        for vectors in (model, pretrained):
            assert vectors.origins(["慢头"], correct_typos=True) == [("slip", "馒头")]


def test_vectors_passed_as_init_are_not_modified(pretrained):
    vectors = Vectors(list(pretrained.words), pretrained.matrix.copy())
    train(NEW_LINES, init=vectors, **OPTIONS)
    assert (
        vectors.words == pretrained.words
        and vectors.matrix.tobytes() == pretrained.matrix.tobytes()
    )


def test_unusual_words_and_zero_vectors_are_preserved(pretrained, tmp_path):
    unusual_words = ["a\u3000b", "x" * 300, "", "</s>", "zero", pretrained.words[0]]
    extra = (
        np.random.default_rng(0)
        .normal(size=(len(unusual_words), pretrained.dim))
        .astype(np.float32)
    )
    extra[unusual_words.index("zero")] = 0
    initial = Vectors(pretrained.words + unusual_words, np.vstack([pretrained.matrix, extra]))
    lines = [
        [*line, "zero"] if get_topic_index(line[0], ALL_TOPICS) else line for line in NEW_LINES
    ]
    train(lines, tmp_path / "result.cw2vec", init=initial, **OPTIONS)
    updated = load(tmp_path / "result.cw2vec")
    assert updated.embed(unusual_words[:3]).tobytes() == extra[:3].tobytes()
    assert updated["zero"].any() and compute_cosines(pretrained, updated).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 13}, "--dim 13 conflicts .* --dim 12"),
        ({"model": "cbow"}, "--model cbow conflicts"),
        ({"features": "word"}, "--features word conflicts"),
        ({"max_n": 5}, "--max-n 5 conflicts"),
        ({"paper": True}, "--paper conflicts"),
        ({"limit": 5}, "--limit needs an --init file"),
        ({"init": None, "limit": 5}, "--limit needs an --init file"),
        ({"init": Vectors(["a"], [[1]]), "model": "glove"}, "not apply to --model glove"),
        ({"init": Vectors(["a"], [[np.nan]])}, "not finite"),
        ({"init": Vectors(["a\nb"], [[1]])}, "line end"),
        ({"init": Vectors(["a"], np.ones((1, 5000)))}, "at most 4,096"),
    ],
)
def test_conflict_is_rejected_before_the_corpus_is_read(pretrained, options, message):
    with pytest.raises(Cw2vecError, match=message):
        train(generate_unreadable_corpus(), **{"init": pretrained, **options})


def test_different_stroke_table_is_rejected(pretrained, tmp_path):
    (tmp_path / "table").write_text("河 123\n", encoding="utf-8")
    with pytest.raises(Cw2vecError, match="--strokes conflicts"):
        train(generate_unreadable_corpus(), init=pretrained, strokes=tmp_path / "table")


@pytest.mark.parametrize("name", ["a.cw2vec", "a.bin", "a.txt", "a.fasttext"])
def test_truncated_file_gives_a_one_line_error(pretrained, cli, corpus, tmp_path, name):
    pretrained.save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert name in cli("train", corpus, "--init", name, "-o", "out", fails=True).stderr
    assert not (tmp_path / "out").exists()


def test_invalid_or_unrelated_file_gives_a_one_line_error(cli, corpus, tmp_path):
    Vectors(["one", "two"], np.eye(2)).save(tmp_path / "english.txt")
    shutil.copy(corpus, tmp_path / "text")
    for name, message in (("text", "neither a model nor"), ("english.txt", "same language")):
        assert message in cli("train", corpus, "--init", name, "-o", "out", fails=True).stderr


@pytest.mark.parametrize("option", ["-o", "--save-model", "--checkpoint", "--report"])
def test_init_file_is_rejected_as_an_output(pretrained, cli, corpus, tmp_path, option):
    pretrained.save(path := tmp_path / "pretrained.cw2vec")
    before = path.read_bytes()
    cli("train", corpus, "--init", path, "-o", "out", option, "./pretrained.cw2vec", fails=True)
    assert path.read_bytes() == before


def test_command_accepts_an_encoding_a_pipe_and_a_limit(pretrained, cli, tmp_path):
    pretrained.save(tmp_path / "pretrained.txt")
    data = (tmp_path / "pretrained.txt").read_text(encoding="utf-8").encode("gb18030")
    corpus = write_corpus(tmp_path / "corpus.txt", NEW_LINES)
    command = (
        "train",
        corpus,
        "--init",
        "-",
        "--limit",
        20,
        "-o",
        "result.bin",
        "--report",
        "report",
    )
    assert "--vector-encoding" in cli(*command, stdin=data, fails=True).stderr
    assert "20 words" in cli(*command, "--vector-encoding", "gb18030", stdin=data).stderr
    assert {*load(tmp_path / "result.bin")} == {*pretrained.words[:20]}.union(*NEW_TOPICS)
    assert json.loads((tmp_path / "report").read_text())["inputs"]["init"] == "-"


def test_limit_bounds_peak_memory(pretrained, tmp_path):
    words = pretrained.words + [f"w{index}" for index in range(30_000)]
    matrix = np.random.default_rng(0).standard_normal((len(words), 300), np.float32)
    Vectors(words, matrix).save(tmp_path / "large.bin")
    tracemalloc.start()
    try:
        updated = train(
            NEW_LINES, init=tmp_path / "large.bin", limit=100, model="skipgram", **OPTIONS
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(updated) == 100 + len(NEW_WORDS) and peak < matrix.nbytes / 2


def test_alignment_inverts_rotation_and_scaling():
    generator = np.random.default_rng(0)
    pretrained = normalize_rows(generator.standard_normal((2000, 10), np.float32))
    rotation = np.linalg.qr(generator.normal(size=(10, 10)))[0]
    rows = (pretrained * np.linspace(1, 2, 10) @ rotation).astype(np.float32)
    aligned = align_rows(rows, np.arange(1000), pretrained[:1000], np.ones(1000, np.float32))
    assert np.sum(aligned * pretrained, axis=1).min() > 0.99


def test_update_fraction_follows_counts_unless_distance_exceeds_noise():
    distances, prior_counts, counts = np.full(200, 0.1), np.full(200, 900), np.full(200, 100)
    distances[0] = 1.5
    fractions = compute_update_fractions(distances, prior_counts, counts)
    assert fractions[0] > 0.8 and 0.1 <= fractions[1:].min() <= fractions[1:].max() < 0.2


def test_covariance_matching_inverts_anisotropic_scaling():
    pretrained = normalize_rows(np.random.default_rng(0).standard_normal((2000, 20), np.float32))
    shrunk = normalize_rows(pretrained * np.linspace(0.4, 1, 20, dtype=np.float32))
    restored = match_covariance(shrunk, pretrained, np.ones(len(pretrained), np.float32))
    assert (
        np.sum(restored * pretrained, axis=1).min()
        > 0.99
        > np.sum(shrunk * pretrained, axis=1).mean()
    )
