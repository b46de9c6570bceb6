"""Training on Zipf-distributed text is stable with many threads and frequently shared rows."""

import random
from functools import cache

import numpy as np
import pytest

from cw2vec_fast import train
from cw2vec_fast.config import tuning

VOCAB_SIZE, TOPIC_COUNT, TOKENS_PER_LINE = 20_000, 50, 20


@pytest.fixture(scope="module")
def zipf_corpus(tmp_path_factory):
    """Write Zipf-distributed words. All but the most frequent belong to their line's topic."""
    generator = np.random.default_rng(0)
    words = np.array(
        [
            "".join(map(chr, pair))
            for pair in generator.integers(3000, size=(VOCAB_SIZE, 2)) + 0x4E00
        ]
    )
    ranks = (VOCAB_SIZE ** generator.random((50_000, TOKENS_PER_LINE))).astype(int)
    topic_ranks = ranks // TOPIC_COUNT * TOPIC_COUNT + generator.integers(
        TOPIC_COUNT, size=(len(ranks), 1)
    )
    lines = words[np.where(ranks < TOPIC_COUNT, ranks, topic_ranks)].tolist()
    path = tmp_path_factory.mktemp("zipf_corpus") / "corpus.txt"
    path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    return path


def compute_final_loss(corpus, **options):
    if options.get("model") == "cw2vec":  # By default, random subwords would be disabled.
        options["features"] = "strokes,characters,word"
    return train(corpus, **{"dim": 32, "epochs": 2, **options}).report["epoch_losses"][-1]


@pytest.mark.parametrize("model", ["cw2vec", "skipgram", "cbow", "cwe", "jwe"])
def test_multithreaded_loss_matches_single_threaded_loss(zipf_corpus, model):
    single_thread_loss = compute_final_loss(zipf_corpus, model=model, threads=1)
    for threads in (2, 16):
        assert (
            compute_final_loss(zipf_corpus, model=model, threads=threads)
            < single_thread_loss * 1.02
        )


@pytest.mark.parametrize("loss", ["ns", "hs", "ns+hs"])
@pytest.mark.parametrize("model", ["cw2vec", "cbow", "jwe"])
def test_long_merge_intervals_are_stable(zipf_corpus, model, loss, monkeypatch):
    monkeypatch.setattr(tuning, "MIN_MERGES", 1)
    assert compute_final_loss(zipf_corpus, model=model, loss=loss, threads=12) < (
        0.5 if loss == "ns" else 0.7
    )


@pytest.mark.parametrize(("loss", "limit"), [("ns", 0.45), ("ns+hs", 0.62)])
def test_stroke_only_features_are_stable(zipf_corpus, loss, limit):
    assert compute_final_loss(zipf_corpus, paper=True, loss=loss, epochs=1, threads=1) < limit


@cache
def compute_max_norm(corpus, model, window, repeated_tokens=()):
    """Train with a long line of `repeated_tokens`, if there are any, after every 200th line."""
    lines = []
    for index, line in enumerate(corpus.read_text("utf-8").splitlines()[:10_000]):
        lines.append(line.split())
        if repeated_tokens and index % 200 == 0:
            lines.append(repeated_tokens * 300)
    trained = train(lines, model=model, window=window, dim=32, epochs=3, threads=1)
    return np.linalg.norm(trained.inputs[0], axis=1).max()


@pytest.mark.parametrize("repeated_tokens", [("哈哈",), ("哈哈", "转发")])
@pytest.mark.parametrize(
    ("model", "window"), [("skipgram", 12), ("skipgram", 60), ("cw2vec", 20), ("cbow", 30)]
)
def test_repeated_tokens_do_not_inflate_vector_norms(zipf_corpus, model, window, repeated_tokens):
    clean_max_norm = compute_max_norm(zipf_corpus, model, window)
    repetitive_max_norm = compute_max_norm(zipf_corpus, model, window, repeated_tokens)
    assert repetitive_max_norm < 2 * clean_max_norm


@pytest.mark.parametrize("word_format", ["item{:04}", "w{}", "编号{}"])
@pytest.mark.parametrize("count", [40, 100])
def test_loss_decreases_when_words_share_most_features(word_format, count):
    words, generator = [word_format.format(index) for index in range(count)], random.Random(1)
    lines = [generator.choices(words[line % 4 :: 4], k=8) for line in range(200)]
    model = train(lines, dim=20, epochs=5, min_count=1, threads=1)
    losses = model.report["epoch_losses"]
    # An epoch's loss is sampled from about three minibatches, so it need not fall monotonically.
    assert losses[-1] < losses[0]
    assert max(losses) < 1.4 * losses[0]
