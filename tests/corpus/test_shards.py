"""The encoded corpus does not depend on the number of ranks that divide the input."""

import gzip
import pickle
import random
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, BrokenBarrierError

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic_corpus import format_corpus, generate_sentences

from cw2vec_fast import Cw2vecError
from cw2vec_fast._core.checksums import combine_crc32
from cw2vec_fast.corpus import distribution, sampling, shards, text_blocks, unsegmented
from cw2vec_fast.corpus.encoding import encode_corpus
from cw2vec_fast.corpus.text_blocks import TokenType, open_source
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.runtime.communicator import Communicator
from cw2vec_fast.runtime.progress import Progress

HAN = [chr(code) for code in range(0x4E00, 0x4E40)]
TEXT = format_corpus(generate_sentences(300))


@pytest.fixture(autouse=True)
def _reduce_capacities(monkeypatch):
    monkeypatch.setattr(shards, "RANGE_BYTES", 700)
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 700)
    monkeypatch.setattr(sampling, "MIN_SAMPLE_TOKENS", 400)
    monkeypatch.setattr(unsegmented, "SAMPLE_ROWS", 32)
    monkeypatch.setattr(distribution, "TOKENS_PER_ROUND", 500)


class ThreadCommunicator(Communicator):
    """A rank that is a thread. Messages are pickled, as with MPI."""

    def __init__(self, rank, messages, barrier):
        self.rank, self.rank_count = rank, barrier.parties
        self._messages, self._barrier = messages, barrier

    def allgather(self, value):
        return self.alltoall([value] * self.rank_count)

    def alltoall(self, values):
        self._messages[self.rank] = list(map(pickle.dumps, values))
        self._barrier.wait()
        received = [pickle.loads(message[self.rank]) for message in self._messages]
        self._barrier.wait()
        return received


def run_ranks(rank_count, function):
    """Return the result of `function` on each rank, or raise the first rank's error."""
    messages, barrier = [None] * rank_count, Barrier(rank_count, timeout=60)

    def run_rank(rank):
        try:
            return function(ThreadCommunicator(rank, messages, barrier))
        except BrokenBarrierError:
            return None
        except BaseException:
            barrier.abort()
            raise

    with ThreadPoolExecutor(rank_count) as executor:
        return list(executor.map(run_rank, range(rank_count)))


class RecordingProgress(Progress):
    def __init__(self):
        super().__init__(quiet=True)
        self.warnings = []

    def log_warning(self, message):
        self.warnings.append(message)


def encode_source(source, communicator, token_type=TokenType.WORD, vocabulary=None, owners=None):
    """Return everything that `encode_corpus` computes, and the IDs after their distribution."""
    documents, progress = open_source(source, "utf-8")[1], RecordingProgress()
    with tempfile.TemporaryFile(buffering=0) as file:
        options = token_type, 2, vocabulary, 1 + communicator.rank % 3, progress
        corpus = encode_corpus(documents, file, *options, communicator=communicator)
        distribution.distribute_tokens(corpus, 7, owners, communicator)
        file.seek(0)
        token_ids = np.fromfile(file, np.int32)
    return {
        "words": corpus.vocabulary.words,
        "counts": corpus.vocabulary.counts.tolist(),
        "token_ids": token_ids.tolist(),
        "checksum": corpus.checksum,
        "totals": (corpus.token_count, corpus.input_token_count, corpus.line_end_count),
        "rare_words": sorted(corpus.rare_words.splitlines()),
        "warnings": progress.warnings,
        "sample": (corpus.sample_words, [array.tolist() for array in corpus.sample]),
        "shard": corpus.shard,
    }


def omit_keys(result, *keys):
    return {key: value for key, value in result.items() if key not in keys}


def write_random_files(directory, generator):
    words = ["".join(generator.choices(HAN, k=generator.randint(1, 4))) for _ in range(900)]
    weights, paths = 1 / np.arange(1, 901), []
    for index in range(generator.randint(1, 4)):
        end = generator.choice(["\n", "\r\n", "\r", " ", "\n\n", "\u3000"])
        lines = [
            " ".join(generator.choices(words, weights, k=generator.randint(1, 9)))
            for _ in range(generator.choice([0, 3, 200]) if index else 150)
        ]
        data = end.join(lines).encode()
        is_compressed = generator.random() < 0.3
        paths.append(directory / f"{index}.txt")
        paths[-1].write_bytes(gzip.compress(data) if is_compressed else data)
    return paths, words


@pytest.mark.parametrize("seed", range(15))
def test_all_ranks_get_the_corpus_of_one_process(tmp_path, monkeypatch, seed):
    generator, token_type = random.Random(seed), TokenType(max(0, seed % 5 - 2))
    paths, words = write_random_files(tmp_path, generator)
    vocabulary = None
    if seed % 5 == 1:
        vocabulary = Vocabulary([*dict.fromkeys(words[5:50]), "absent"], np.ones(46, np.int64))

    def encode_files(communicator):
        return omit_keys(encode_source(paths, communicator, token_type, vocabulary), "shard")

    expected = encode_files(Communicator())
    first, *others = run_ranks(generator.randint(2, 6), encode_files)
    assert first == expected
    assert all(omit_keys(other, "sample") == omit_keys(expected, "sample") for other in others)
    counts, token_ids = np.array(expected["counts"]), np.array(expected["token_ids"], np.int32)
    data = "\n".join(expected["words"]).encode() + counts.tobytes() + token_ids.tobytes()
    assert expected["checksum"] == zlib.crc32(data)
    monkeypatch.setattr(shards, "RANGE_BYTES", 1 << 30)  # Every file is now a stream.
    assert omit_keys(encode_files(Communicator()), "sample") == omit_keys(expected, "sample")


def test_a_rank_reads_its_shard_and_receives_only_its_ranges(tmp_path):
    (path := tmp_path / "corpus.txt").write_text(TEXT)
    expected = np.array(encode_source(path, Communicator())["token_ids"])
    owners = np.arange(len(expected) // 7 + 1) % 3
    results = run_ranks(3, lambda ranks: encode_source(path, ranks, owners=owners))
    for rank, result in enumerate(results):
        assert len(result["shard"]) == pytest.approx(len(expected) / 3, rel=0.2)
        is_present = owners[np.arange(len(expected)) // 7] == rank
        is_present[result["shard"]] = True
        assert result["token_ids"] == np.where(is_present, expected, 0).tolist()


def test_every_rank_reads_its_own_token_lists():
    results = run_ranks(2, lambda ranks: encode_source([[f"a{ranks.rank}"] * 2], ranks))
    assert [result["words"] for result in results] == [["a0"], ["a1"]]


def generate_runs(count):
    generator = random.Random(0)
    return ["".join(generator.choices(HAN, k=15)) for _ in range(count)]


SUSPICIOUS_TEXTS = {
    "not segmented": "\n".join([TEXT, *generate_runs(200), TEXT]).encode(),
    "such as line": "\n".join([TEXT, *generate_runs(20), TEXT]).encode(),
    f"byte {len(TEXT.encode())} ": TEXT.encode() + b"\xff " + TEXT.encode(),
    "replacement characters": ("a b\n" * 999 + "\ufffd\ufffd \ufffd\n" * 99).encode(),
    "lower --min-count to 1": " ".join(map(str, range(999))).encode(),
    # Names, whose two occurrences are on different ranks.
    "[]": "\n".join(
        [*generate_runs(99), TEXT, *(f"{run} 的" for run in generate_runs(99))]
    ).encode(),
}


@pytest.mark.parametrize("message", SUSPICIOUS_TEXTS)
def test_errors_and_warnings_do_not_depend_on_the_ranks(tmp_path, message):
    (path := tmp_path / "corpus.txt").write_bytes(SUSPICIOUS_TEXTS[message])

    def get_message(rank_count):
        try:
            return str(
                run_ranks(rank_count, lambda ranks: encode_source(path, ranks))[0]["warnings"]
            )
        except Cw2vecError as error:
            return str(error)

    assert message in (expected := get_message(1))
    assert get_message(2) == get_message(5) == expected


@pytest.mark.parametrize("other_text", [TEXT + "a", TEXT[::-1]], ids=["size", "content"])
def test_ranks_with_different_files_are_rejected(tmp_path, other_text):
    (tmp_path / "0").write_text(TEXT)
    (tmp_path / "1").write_text(other_text)
    with pytest.raises(Cw2vecError, match="do not all have the same corpus"):
        run_ranks(2, lambda ranks: encode_source(tmp_path / str(ranks.rank), ranks))


@given(st.binary(), st.binary(), st.integers(0, 999))
def test_a_combined_crc_equals_that_of_the_concatenation(first, second, repeat_count):
    second *= repeat_count
    combined = combine_crc32(zlib.crc32(first), zlib.crc32(second), len(second))
    assert combined == zlib.crc32(first + second)
