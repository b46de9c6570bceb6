"""A failed run prints one error line, preserves existing output and leaves no temporary files."""

import json
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import pytest
from helpers import MODELS_AND_LOSSES, SMALL_FLAGS, SMALL_OPTIONS, wait_for_log_line
from synthetic_corpus import generate_sentences, write_corpus

from cw2vec_fast import Cw2vecError, train

LONG_RUN_FLAGS = ("--epochs", 10_000, "--dim", 300, "--window", 50, "--sample", 0, "--threads", 2)


@pytest.fixture(autouse=True)
def check_files_unchanged(tmp_path, corpus, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "out.txt").write_text("existing")
    original_corpus = corpus.read_bytes()
    yield
    assert (tmp_path / "out.txt").read_text() == "existing"
    assert corpus.read_bytes() == original_corpus
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.txt", "out.txt"]


@pytest.fixture
def get_train_error(cli):
    def run_training(*arguments, **options):
        result = cli("train", "-q", "-o", "out.txt", *arguments, fails=True, **options)
        assert result.stdout == ""
        return result.stderr

    return run_training


def make_limit_setter(resource_id, size):
    return partial(resource.setrlimit, resource_id, (size, size))


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ("corpus.txt absent.txt", "", "cannot read absent.txt"),
        ("-", "", "the corpus is empty"),
        ("-", " \n\n", "the corpus is empty"),
        ("-", "a b c\n", "lower --min-count"),
        ("-", "a\nb\n" * 9, "nothing to learn"),
        ("- --vocab -", "", "only one input"),
        ("corpus.txt --sample 1e-30", "", "--sample"),
        ("corpus.txt --lr 5000", "", "diverged at --lr 5000"),
    ],
)
def test_invalid_corpus_or_divergence_is_reported(get_train_error, arguments, stdin, message):
    assert message in get_train_error(*arguments.split(), stdin=stdin)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dim 0", "--dim"),
        ("--dim many", "--dim"),
        ("--lr nan", "--lr"),
        ("--sample -1", "--sample"),
        ("--threads 0", "--threads"),
        ("--min-n 5 --max-n 4", "--min-n 5 is above"),
        ("--features strokes,sounds", "--features"),
        ("--model bert", "--model"),
        ("--encoding rot13", "--encoding"),
        ("--checkpoint-every 5", "needs --checkpoint"),
        ("--checkpoint -", "regular file"),
        ("--vocab absent.txt", "cannot read absent.txt"),
        ("--strokes absent.txt", "cannot read absent.txt"),
        ("--dimension 5", "--dimension"),
        ("-o absent/out.txt", "cannot write absent/out.txt"),
        ("-o .", "directory"),
        ("--save-model absent/model", "cannot write absent/model"),
        ("--report out.txt", "another output"),
        ("-o - --save-model -", "only one output"),
    ],
)
def test_options_are_validated_before_the_corpus_is_read(get_train_error, arguments, message):
    assert message in get_train_error("-", *arguments.split(), stdin=b"\xff would fail to decode")


@pytest.mark.parametrize("option", ["-o", "--save-model", "--report", "--checkpoint"])
def test_output_that_is_also_an_input_is_rejected(get_train_error, corpus, option):
    assert "one of the inputs" in get_train_error("corpus.txt", option, corpus)


@pytest.mark.parametrize(("model", "loss"), MODELS_AND_LOSSES)
@pytest.mark.parametrize("learning_rate", [50, 1e9])
@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("installed_font")
def test_diverged_model_is_not_exported(corpus, tmp_path, model, loss, learning_rate):
    with pytest.raises(Cw2vecError, match="diverged"):
        train(
            corpus, tmp_path / "out.txt", model=model, loss=loss, lr=learning_rate, **SMALL_OPTIONS
        )


@pytest.mark.parametrize(("size", "message"), [(1000, "TMPDIR"), (20_000, "cannot write out.txt")])
def test_full_disk_is_reported(get_train_error, size, message):
    set_limit = make_limit_setter(resource.RLIMIT_FSIZE, size)
    assert message in get_train_error(
        "corpus.txt", *SMALL_FLAGS, "--dim", 200, preexec_fn=set_limit
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_write_error_on_standard_output_is_reported(get_train_error):
    def redirect_stdout():
        os.dup2(os.open("/dev/full", os.O_WRONLY), 1)

    assert "No space left" in get_train_error(
        "corpus.txt", *SMALL_FLAGS, "-o", "-", preexec_fn=redirect_stdout
    )


def test_run_above_the_memory_limit_is_rejected(get_train_error, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    words = " ".join(map(str, range(100_000)))
    message = get_train_error("-", "--min-count", 1, "--dim", 4000, stdin=words)
    assert "may use 1,049 MB" in message and "--min-count" in message and "--dim" in message


@pytest.mark.skipif(sys.platform != "linux", reason="measures resident memory")
def test_memory_estimate_is_accurate_and_suggested_dim_fits(get_train_error, monkeypatch):
    characters = [chr(0x4E00 + 7 * index) for index in range(150)]
    words = " ".join(map("".join, product(characters, repeat=2)))
    arguments = ("-", "--min-count", 1, "--epochs", 1, "--threads", 1)

    def get_estimate(megabytes, dim):
        monkeypatch.setenv("SLURM_MEM_PER_NODE", str(megabytes))
        message = get_train_error(*arguments, "--dim", dim, stdin=words)
        return int(re.search(r"about (\d+) MB", message)[1]) * 1e6, message

    # At 50 MB the n-gram index alone exceeds the limit, so no --dim is suggested.
    (estimate_100, _), (estimate_300, message) = get_estimate(50, 100), get_estimate(50, 300)
    assert "--dim" not in message and estimate_300 > 1.5 * estimate_100
    indexed_estimate, message = get_estimate(150, 300)
    assert estimate_300 == pytest.approx(indexed_estimate, rel=0.2)
    dim = int(message.split("--dim")[1])
    estimate = get_estimate(50, dim)[0]
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "150")
    # A child process inherits its parent's peak RSS, so start it from a small shell process.
    command = shlex.join(map(str, [sys.executable, "-m", "cw2vec_fast", "train", *arguments]))
    command += f" --dim {dim} -o /dev/null --report -; true"
    report = subprocess.check_output(command, shell=True, input=words.encode())
    peak = json.loads(report)["peak_memory_bytes"]
    assert peak < 150 << 20 and estimate == pytest.approx(peak, rel=0.2)


@pytest.mark.parametrize("command", ["train", "vocab"])
def test_closed_pipe_exits_without_a_message(start_cli, command):
    process = start_cli(command, "corpus.txt", "-q", "-o", "-")
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 128 + signal.SIGPIPE


@pytest.mark.parametrize(
    ("signal_number", "message"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")]
)
def test_signal_stops_training(start_cli, tmp_path_factory, signal_number, message):
    corpus = write_corpus(
        tmp_path_factory.mktemp("large") / "corpus.txt", generate_sentences(20_000)
    )
    process = start_cli("train", corpus, "-o", "out.txt", *LONG_RUN_FLAGS)
    wait_for_log_line(process, "epochs:")
    process.send_signal(signal_number)
    assert process.wait(30) == 128 + signal_number
    assert process.stderr.read() == f"cw2vec: {message}\n"


def test_sigint_during_an_import_exits_with_status_130(cli, tmp_path_factory):
    module_directory = tmp_path_factory.mktemp("modules")
    # Named tuples and dataclasses use `exec`, which records a KeyboardInterrupt as unhandled.
    (module_directory / "xopen.py").write_text(
        "exec('import signal; signal.raise_signal(signal.SIGINT)')"
    )
    path = os.pathsep.join([str(module_directory), *sys.path])
    result = cli("vocab", "corpus.txt", fails=True, env={**os.environ, "PYTHONPATH": path})
    assert (result.returncode, result.stderr) == (130, "cw2vec: interrupted\n")
