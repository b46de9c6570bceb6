"""Repeating or reordering a corpus's lines changes neither of the decisions about it."""

import random
import tempfile
from collections import Counter

import numpy as np
import pytest
from synthetic_corpus import format_corpus

from cw2vec_fast import Cw2vecError
from cw2vec_fast.corpus import sampling, text_blocks, unsegmented
from cw2vec_fast.corpus.encoding import encode_corpus
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.subword_signal import measure_subword_signal

HAN = [chr(code) for code in range(0x4E00, 0x5200)]


@pytest.fixture(autouse=True)
def _reduce_capacities(monkeypatch):
    """Make small corpora span several blocks and exceed the samples' capacities."""
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(sampling, "MIN_SAMPLE_TOKENS", 8000)
    monkeypatch.setattr(unsegmented, "SAMPLE_ROWS", 64)


def encode_lines(lines, thread_count=1, min_count=5):
    data = format_corpus(lines).encode()
    chunks = (data[start : start + 999] for start in range(0, len(data), 999))
    with tempfile.TemporaryFile(buffering=0) as file:
        options = text_blocks.TokenType.WORD, min_count, None, thread_count, Progress(True)
        return encode_corpus([text_blocks.Document("corpus.txt", chunks)], file, *options)


def generate_variants(lines, generator):
    """Yield the lines repeated, reordered, and repeated unevenly."""
    yield lines * 2
    yield lines[::-1]
    repeated = [line for line in lines for _ in range(generator.choice([1, 1, 1, 7]))]
    yield generator.sample(repeated, len(repeated))


def generate_lines(generator, generate_word, line_count):
    topics = [[generate_word(topic) for _ in range(30)] for topic in range(20)]
    weights = 1 / np.arange(1, 31)
    return [
        generator.choices(generator.choice(topics), weights, k=generator.randint(2, 20))
        for _ in range(line_count)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_the_id_decision_is_invariant(seed):
    generator, are_ids = random.Random(seed), seed % 2 == 0

    def generate_word(topic):
        return str(generator.randrange(10**6)) if are_ids else HAN[topic] + generator.choice(HAN)

    def evaluate(lines, thread_count):
        corpus = encode_lines(lines, thread_count)
        with ThreadPool(1) as pool:
            result = measure_subword_signal(corpus, pool)
        return result, corpus.sample_words, [array.tolist() for array in corpus.sample]

    lines = generate_lines(generator, generate_word, generator.choice([600, 1500]))
    expected = evaluate(lines, 1)
    assert expected[0].are_ids == are_ids
    for variant in generate_variants(lines, generator):
        assert evaluate(variant, generator.randint(1, 3)) == expected


def test_the_segmentation_decision_is_invariant(capsys):
    generator, decisions = random.Random(0), Counter()

    def evaluate(lines, thread_count):
        try:
            encode_lines(lines, thread_count, min_count=1)
        except Cw2vecError as error:
            assert "not segmented" in str(error)
            return "rejected"
        return "warned" if capsys.readouterr().err else "accepted"

    for _ in range(20):
        lines = generate_lines(generator, lambda topic: HAN[topic] + generator.choice(HAN), 200)
        run_count, suffix = generator.choice([5, 20, 40, 50, 300]), generator.choice(["", "。"])
        runs = ["".join(generator.choices(HAN, k=12)) + suffix for _ in range(run_count)]
        if generator.random() < 0.3:  # Names, which occur in several distinct lines.
            lines += [generator.sample(runs, 2) for _ in range(3 * run_count)]
        else:
            lines += [[run] for run in runs]
        expected = evaluate(lines, 1)
        decisions[expected] += 1
        for variant in generate_variants(lines, generator):
            assert evaluate(variant, generator.randint(1, 3)) == expected
    assert len(decisions) == 3


@pytest.mark.parametrize("thread_count", [1, 3])
def test_the_words_below_min_count_are_kept(thread_count):
    generator = random.Random(0)
    lines = generate_lines(generator, lambda topic: HAN[topic] + generator.choice(HAN), 500)
    counts = Counter(word for line in lines for word in line)
    actual = encode_lines(lines, thread_count).rare_words.decode().splitlines()
    assert sorted(actual) == sorted(word for word, count in counts.items() if count < 5)
