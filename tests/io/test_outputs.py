"""Atomic outputs, and runs with failing outputs or unusual inputs."""

import os

import numpy as np
import pytest
from helpers import SMALL_FLAGS, SMALL_OPTIONS
from synthetic_corpus import format_corpus, generate_sentences, write_corpus

from cw2vec_fast import Cw2vecError, load, train
from cw2vec_fast.io.outputs import open_atomic_output


def test_the_model_and_report_are_written_if_the_vector_output_fails(cli, corpus, tmp_path):
    extra = ("--save-model", "model", "--report", "report.json", "-q")
    result = cli(
        "train", corpus, "-o", "-", *SMALL_FLAGS, *extra, fails=True, preexec_fn=lambda: os.close(1)
    )
    assert "standard output" in result.stderr
    assert len(load(tmp_path / "model")) == 32
    assert (tmp_path / "report.json").exists()


def test_a_closed_stderr_does_not_stop_a_run(cli, corpus, tmp_path):
    cli("train", corpus, "-o", "out.txt", *SMALL_FLAGS, preexec_fn=lambda: os.close(2))
    assert len(load(tmp_path / "out.txt")) == 32


def test_a_symbolic_link_loop_is_rejected(cli, corpus, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert "cannot write loop" in cli("train", corpus, "-o", "loop", fails=True).stderr


@pytest.mark.parametrize("written", [b"", b"first" * 9999], ids=["empty", "nonempty"])
def test_the_last_concurrent_writer_to_finish_determines_the_content(tmp_path, written):
    with open_atomic_output(tmp_path / "out") as first:
        first.write(written)
        with open_atomic_output(tmp_path / "out") as second:
            second.write(b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [written]


@pytest.mark.parametrize("written", [b"", b"half"])
def test_the_temporary_file_of_a_killed_writer_is_removed(tmp_path, written):
    temporary_path = tmp_path / ".out.0123abcd.partial"
    temporary_path.write_bytes(written)
    os.utime(temporary_path, (0, 0))
    with open_atomic_output(tmp_path / "out"):
        assert not temporary_path.exists()


def test_a_checkpoint_inside_the_corpus_directory_is_rejected(tmp_path):
    write_corpus(tmp_path / "corpus.txt", generate_sentences(50))
    with pytest.raises(Cw2vecError, match="part of"):
        train(tmp_path, checkpoint=tmp_path / "checkpoint", **SMALL_OPTIONS)


def test_the_vocabulary_encoding_is_independent_of_the_corpus_encoding(cli, tmp_path):
    (tmp_path / "gb.txt").write_text(format_corpus(generate_sentences(50)), encoding="gb18030")
    cli("vocab", "gb.txt", "--encoding", "gb18030", "-o", "words.txt", "--min-count", 1)
    options = {"vocab": tmp_path / "words.txt", "encoding": "gb18030", **SMALL_OPTIONS}
    assert len(train(tmp_path / "gb.txt", **options)) == 32
    options["vocab"].write_text("河水 9\n湖泊 9\n", encoding="gb18030")
    with pytest.raises(Cw2vecError, match="--vocab-encoding"):
        train(tmp_path / "gb.txt", **options)
    assert len(train(tmp_path / "gb.txt", vocab_encoding="gb18030", **options)) == 2


def test_only_the_proportions_of_a_fixed_vocabulary_matter(tmp_path):
    lines = generate_sentences(300)
    expected_model = train(lines, **SMALL_OPTIONS)
    pairs = zip(expected_model.words, expected_model.counts, strict=True)
    scaled = "".join(f"{word} {1024 * count}\n" for word, count in pairs)
    (tmp_path / "words.txt").write_text(scaled, encoding="utf-8")
    actual_model = train(lines, vocab=tmp_path / "words.txt", **SMALL_OPTIONS)
    np.testing.assert_allclose(actual_model.inputs, expected_model.inputs, atol=1e-4)


def test_a_run_that_trains_no_pair_is_rejected():
    with pytest.raises(Cw2vecError, match="--sample"):
        train(generate_sentences(300), model="skipgram", sample=1e-7, **SMALL_OPTIONS)


@pytest.mark.parametrize("features", ["strokes", "characters", "strokes,characters"])
def test_words_with_equal_sets_of_ngrams_get_distinct_vectors(features):
    lines = [["哈哈哈哈", "河水"], ["哈哈哈哈哈", "老师"], *generate_sentences(20)] * 10
    model = train(lines, features=features, vectors="composed", **SMALL_OPTIONS)
    assert not np.array_equal(model["哈哈哈哈"], model["哈哈哈哈哈"])
