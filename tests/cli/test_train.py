"""The output files and the log of `cw2vec train`."""

import fcntl
import json
import os
import stat
import struct
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL_FLAGS, import_gensim

from cw2vec_fast import __version__
from cw2vec_fast.cli import COMMANDS

ROOT = Path(__file__).parents[2]


def test_the_sample_trains_with_the_defaults(cli):
    cli("train", ROOT / "examples/sample.txt", "-o", "vectors.bin")
    assert len(cli("neighbors", "vectors.bin", "北京").stdout.splitlines()) == 10


def test_gensim_loads_both_formats_and_they_agree(cli, corpus, tmp_path):
    for output in (["a.bin"], ["a.txt"], ["b.txt", "--format", "binary"]):
        cli("train", corpus, *SMALL_FLAGS, "-o", *output)
    binary = import_gensim().KeyedVectors.load_word2vec_format(tmp_path / "a.bin", binary=True)
    text = import_gensim().KeyedVectors.load_word2vec_format(tmp_path / "a.txt")
    assert binary.index_to_key == text.index_to_key and binary.vectors.shape == (32, 12)
    np.testing.assert_allclose(binary.vectors, text.vectors, atol=1e-6)
    assert (tmp_path / "b.txt").read_bytes() == (tmp_path / "a.bin").read_bytes()


def test_progress_is_a_few_plain_lines_on_stderr(cli, corpus):
    command = ("train", corpus, "-o", "-", *SMALL_FLAGS, "--epochs", 50)
    verbose, quiet = cli(*command), cli(*command, "--quiet")
    assert (verbose.stdout, quiet.stderr) == (quiet.stdout, "")
    assert "\r" not in verbose.stderr and len(verbose.stderr.splitlines()) < 12
    assert all(part in verbose.stderr for part in ("training", "%", "tokens/s", "loss", "left"))


def test_progress_is_a_bar_on_a_terminal(cli, corpus):
    controller_fd, terminal_fd = os.openpty()
    fcntl.ioctl(terminal_fd, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    cli("train", corpus, "-o", "out", *SMALL_FLAGS, preexec_fn=lambda: os.dup2(terminal_fd, 2))
    output = os.read(controller_fd, 1 << 16)
    os.close(controller_fd)
    os.close(terminal_fd)
    assert b"\rtraining" in output


def test_outputs_respect_the_umask(cli, corpus, tmp_path):
    cli("train", corpus, "-o", "out", "--save-model", "model", *SMALL_FLAGS, umask=0o027)
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("out", "model")} == {0o640}


def test_the_report_describes_the_run(cli, corpus):
    flags = (*SMALL_FLAGS, "--epochs", 20, "--sample", 0)
    report = json.loads(cli("train", corpus, "-o", "out", "--report", "-", *flags).stdout)
    assert (report["settings"]["dim"], report["settings"]["model"]) == (12, "cw2vec")
    assert report["versions"]["cw2vec"] == __version__
    assert [report["counts"][key] for key in ("tokens_read", "lines", "words")] == [2400, 300, 32]
    assert {"reading", "training", "writing", "total"} <= report["seconds"].keys()
    assert report["cpu_seconds"].keys() == report["seconds"].keys()
    assert report["cpu_seconds"]["total"] > report["cpu_seconds"]["training"] > 0
    assert report["peak_memory_bytes"] > 1e7
    losses = report["epoch_losses"]
    assert len(losses) == 20 and losses[-1] < losses[0]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_does_not_import_numpy(cli, monkeypatch, command):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = cli(*command.split(), "--help")
    assert result.stdout.startswith("Usage: cw2vec")
    assert "click" in result.stderr and "numpy" not in result.stderr


def test_the_script_runs_from_a_checkout(tmp_path):
    command = [sys.executable, ROOT / "bin/cw2vec", "--version"]
    assert __version__ in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_the_log_and_the_report_list_the_inputs_settings_and_outputs(cli, corpus, tmp_path):
    files = ("-o", "v.bin", "--save-model", "m.cw2vec", "--report", "r.json")
    log = cli("train", corpus.name, *files, "--model", "cbow", "--dim", 7).stderr.splitlines()
    assert log[0].startswith("settings: model=cbow loss=ns dim=7 ")
    assert "None" not in log[0] and "min_n" not in log[0]
    assert [line.split(":")[0] for line in log[-3:]] == [f"wrote {name}" for name in files[1::2]]
    assert log[-3].endswith("7 dimensions, binary format")
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["inputs"].items() >= {"corpus": [corpus.name], "vocab": None}.items()
    assert report["outputs"] == {"vectors": "v.bin", "model": "m.cw2vec", "checkpoint": None}
