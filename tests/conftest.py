import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from helpers import write_font
from hypothesis import settings
from synthetic_corpus import generate_sentences, write_corpus

from cw2vec_fast._core.probe import get_supported_kernels

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# A shell's background jobs ignore SIGINT, and the tests' subprocesses would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cli(tmp_path):
    """Run the command in `tmp_path`. With `fails=True`, assert a failure with one stderr line."""

    def run_command(*arguments, stdin="", fails=False, **options):
        result = subprocess.run(
            [sys.executable, "-m", "cw2vec_fast", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=tmp_path,
            timeout=120,
            **options,
        )
        result.stdout = result.stdout.decode(errors="surrogateescape")
        result.stderr = result.stderr.decode()
        if fails:
            assert result.returncode > 0
            assert len(result.stderr.splitlines()) == 1, result.stderr
        else:
            assert result.returncode == 0, result.stderr
        return result

    return run_command


@pytest.fixture
def corpus(tmp_path):
    """A small file of sentences about the topics of `synthetic_corpus.TOPICS`."""
    return write_corpus(tmp_path / "corpus.txt", generate_sentences(300))


@pytest.fixture(params=get_supported_kernels())
def simd_kernel(request, monkeypatch):
    monkeypatch.setenv("CW2VEC_KERNEL", request.param)


@pytest.fixture(scope="session")
def font(tmp_path_factory):
    (directory := tmp_path_factory.mktemp("data") / "fonts").mkdir()
    return write_font(directory / "bars.ttf")


@pytest.fixture
def installed_font(font, monkeypatch):
    """Make font discovery find `font`, whichever fonts the machine has."""
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: [str(font)])
    monkeypatch.setenv("XDG_DATA_HOME", str(font.parent.parent))  # For subprocesses.


@pytest.fixture
def start_cli(tmp_path):
    """Start the command in the background. It is killed when the test ends."""
    processes = []

    def start_process(*arguments, launcher=(), **options):
        command = [*launcher, sys.executable, "-m", "cw2vec_fast", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(
            subprocess.Popen(list(map(str, command)), cwd=tmp_path, text=True, **pipes, **options)
        )
        return processes[-1]

    yield start_process
    for process in processes:
        with process, suppress(psutil.NoSuchProcess):
            if process.poll() is None:
                ranks = psutil.Process(process.pid).children(recursive=True)
                process.kill()
                for rank in ranks:
                    rank.kill()
