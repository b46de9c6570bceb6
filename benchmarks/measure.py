"""Shared benchmark utilities: process timing, corpus truncation and Markdown tables.

A child process inherits its parent's peak memory, so a timing script must use little memory.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = tuple[str | Path, ...]
Options = Mapping[str, object]

CW2VEC: Command = (sys.executable, "-m", "cw2vec_fast")
CHARACTER_MODELS = ("charcbow", "charskipgram")
# The most similar gensim model for each cw2vec model.
PEER_MODELS = {
    "cw2vec": "skipgram",
    "skipgram": "skipgram",
    "cbow": "cbow",
    "cwe": "cbow",
    "gwe": "cbow",
    "jwe": "cbow",
    "charcbow": "cbow",
    "charskipgram": "skipgram",
}
# These variables can force a peer's BLAS to use a slow kernel, so they are unset.
_BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Measurement(NamedTuple):
    """The wall time and peak resident memory of a process."""

    seconds: float
    megabytes: float


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Create a parser that prints `description` verbatim and rejects abbreviated options."""
    return argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def parse_existing_file(text: str) -> Path:
    """Return `text` as a path, or raise `ArgumentTypeError` if it is not a file."""
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text)


def parse_positive_count(text: str) -> int:
    """Parse `text`, such as 3, 200k or 1.5M. Raise `ArgumentTypeError` if it is below 1."""
    scale = {"k": 10**3, "M": 10**6}.get(text[-1:])
    count = round(float(text[:-1]) * scale) if scale else int(text)
    if count < 1:
        raise argparse.ArgumentTypeError(f"expected a count of at least 1, got {text}")
    return count


def build_script_command(name: str) -> Command:
    """Return the command that runs the benchmark script `name`."""
    return (sys.executable, Path(__file__).with_name(f"{name}.py"))


def format_flags(options: Options) -> Command:
    """Convert `options` to arguments. True gives a flag without a value, and None is omitted."""
    arguments = []
    for name, value in options.items():
        if value is not None:
            arguments += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return tuple(arguments)


def run_command(
    command: Command, stdin: Path | None = None, kernel: str | None = None
) -> Measurement:
    """Run and measure a command, discarding its standard output.

    Args:
        command: The program and its arguments.
        stdin: The file to use as standard input, if any.
        kernel: The value of `CW2VEC_KERNEL`, if any.

    Returns:
        The wall time, and the peak resident memory of the command's largest process.

    Raises:
        SystemExit: The command failed.
    """
    environment = {name: value for name, value in os.environ.items() if name not in _BLAS_OVERRIDES}
    if kernel:
        environment["CW2VEC_KERNEL"] = kernel
    with Path(stdin or os.devnull).open("rb") as source:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=source, stdout=subprocess.DEVNULL, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"exit status {process.returncode} from: {shlex.join(map(str, command))}")
    return Measurement(seconds, usage.ru_maxrss * _BYTES_PER_RSS_UNIT / 1e6)


def summarize_measurements(measurements: Sequence[Measurement]) -> Measurement:
    """Return the median time and the maximum memory of `measurements`."""
    seconds, megabytes = zip(*measurements, strict=True)
    return Measurement(statistics.median(seconds), max(megabytes))


def compare_commands(
    name: str, own: Command, peer: Command, repeat_count: int, stdin: Path | None = None
) -> float:
    """Print a row that compares the commands `own` and `peer`, and return the seconds of `own`."""
    pairs = [(run_command(own, stdin), run_command(peer, stdin)) for _ in range(repeat_count)]
    own_result, peer_result = map(summarize_measurements, zip(*pairs, strict=True))
    seconds = [f"{result.seconds:.2f}" for result in (own_result, peer_result)]
    megabytes = [f"{result.megabytes:,.0f}" for result in (own_result, peer_result)]
    print_row(name, *seconds, f"{peer_result.seconds / own_result.seconds:.1f}x", *megabytes)
    return own_result.seconds


def count_tokens(corpus: Path) -> int:
    """Count the whitespace-separated tokens in `corpus`."""
    with corpus.open("rb") as lines:
        return sum(len(line.split()) for line in lines)


def write_corpus_prefix(
    corpus: Path, output_path: Path, token_count: int, repeat_count: int = 1
) -> None:
    """Write the first `token_count` tokens of `corpus`, in whole lines, `repeat_count` times."""
    with output_path.open("wb") as output:
        for _ in range(repeat_count):
            remaining_tokens = token_count
            with corpus.open("rb") as lines:
                while remaining_tokens > 0 and (line := lines.readline()):
                    output.write(line.rstrip() + b"\n")
                    remaining_tokens -= len(line.split())


def split_characters(words: Iterable[str], length: int) -> list[str]:
    """Split `words` into the overlapping character n-grams of `length` characters."""
    text = "".join(words)
    return [text[start : start + length] for start in range(len(text) - length + 1)]


def print_row(*cells: object) -> None:
    """Print `cells` as a row of a Markdown table."""
    print("|", " | ".join(str(cell).replace("|", r"\|") for cell in cells), "|", flush=True)


def print_header(*cells: object) -> None:
    """Start a Markdown table with the column names `cells`."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
