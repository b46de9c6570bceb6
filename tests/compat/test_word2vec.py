"""word2vec.c's command line and files."""

from collections import Counter

import numpy as np
import pytest
from synthetic_corpus import TOPICS, compute_topic_purity, generate_sentences, write_corpus

from cw2vec_fast import load, train


@pytest.fixture
def run_word2vec(cli, tmp_path):
    write_corpus(tmp_path / "corpus.txt", generate_sentences(1500))
    return lambda flags, **options: cli("word2vec", *flags.split(), **options)


BASE_FLAGS = "-train corpus.txt -size 12 -threads 1"


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {"model": "cbow", "lr": 0.05}),
        ("-cbow 0", {"model": "skipgram", "lr": 0.025}),
        ("-hs 1 -alpha 0.03 -iter 2", {"model": "cbow", "loss": "ns+hs", "lr": 0.03, "epochs": 2}),
        (
            "-hs 1 -negative 0 -window 3 -window 9",
            {"model": "cbow", "loss": "hs", "lr": 0.05, "window": 3, "negative_exponent": None},
        ),
        ("-window 200 -iter 1.0", {"model": "cbow", "lr": 0.05, "window": 200, "epochs": 1}),
        ("-model cw2vec -negative 7", {"negative": 7, "negative_exponent": None}),
    ],
)
def test_flags_match_the_equivalent_train_call(run_word2vec, tmp_path, flags, options):
    run_word2vec(f"{BASE_FLAGS} -output out.txt -binary 1 {flags}")
    defaults = {"dim": 12, "threads": 1, "epochs": 5, "sample": 1e-3, "negative_exponent": 0.75}
    expected = train(tmp_path / "corpus.txt", **{**defaults, **options})
    written = load(tmp_path / "out.txt")
    assert written.words == ["</s>", *expected.words]
    np.testing.assert_array_equal(written.matrix[1:], expected.matrix)


def test_the_suffix_does_not_select_the_format(run_word2vec, tmp_path):
    assert run_word2vec(f"{BASE_FLAGS} -output out.bin -sample 0 -debug 0").stderr == ""
    header, first = (tmp_path / "out.bin").read_text("utf-8").splitlines()[:2]
    assert header == "33 12"
    assert first.startswith("</s> ") and first.endswith(" ") and len(first.split()) == 13
    assert compute_topic_purity(load(tmp_path / "out.bin")) > 0.9


def test_vocabulary_files(run_word2vec, tmp_path):
    counts = Counter((tmp_path / "corpus.txt").read_text("utf-8").split()).most_common()
    expected = "".join(f"{word} {count}\n" for word, count in [("</s>", 1500), *counts])
    assert run_word2vec("-train corpus.txt -save-vocab -").stdout == expected
    counted = run_word2vec(f"{BASE_FLAGS} -output - -save-vocab vocab.txt").stdout
    assert (tmp_path / "vocab.txt").read_text("utf-8") == expected
    assert run_word2vec(f"{BASE_FLAGS} -output - -read-vocab vocab.txt").stdout == counted


def test_classes_follow_the_topics(run_word2vec):
    lines = run_word2vec(f"{BASE_FLAGS} -output - -sample 0 -classes 8").stdout.splitlines()
    classes = dict(map(str.split, lines))
    assert next(iter(classes)) == "</s>" and len(classes) == 33
    assert set(classes.values()) <= set("01234567")
    topic_classes = [{classes[word] for word in topic} for topic in TOPICS]
    assert sum(map(len, topic_classes)) == len(set().union(*topic_classes))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-train corpus.txt", "-output"),
        ("-output out", "-train"),
        ("-train corpus.txt -output out -dim 5", "-d"),
        ("-train corpus.txt -output out -negative 0", "would train nothing"),
        ("-train corpus.txt -output out -size 0", " -size must be"),
        ("-train corpus.txt -output out -size 1e2", "'-size'"),
        ("-train corpus.txt -output out -iter 0", " -iter must be"),
        ("-train corpus.txt -output out -alpha 5000 -debug 0", " -alpha 5000"),
        ("-train corpus.txt -output out -min-count 9999", " -min-count"),
        ("-train corpus.txt -output corpus.txt", "one of the inputs"),
    ],
)
def test_errors_use_the_flags_of_word2vec(run_word2vec, tmp_path, flags, message):
    assert message in run_word2vec(flags, fails=True).stderr
    assert not (tmp_path / "out").exists()


def test_lines_are_counted_once_when_the_text_ends_at_a_block_boundary(cli, tmp_path):
    (tmp_path / "long.txt").write_text("a b\n" * 100_000)
    cli("word2vec", "-train", "long.txt", "-save-vocab", "words.txt")
    assert (tmp_path / "words.txt").read_text().startswith("</s> 100000\n")
