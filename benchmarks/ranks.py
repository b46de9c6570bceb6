"""Compare MPI ranks of one thread with one process.

    python benchmarks/ranks.py [--threads N]... [--ranks N]... -- CORPUS [OPTIONS OF cw2vec train]

Each run prints a line of JSON. `cpu_seconds` is summed over the ranks. `work_seconds` excludes the
CPU time in which a rank polled MPI without transferring data, so it is valid even with more ranks
than cores. `seconds` is valid only on an idle machine with a core for each rank.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

# The parts of a rank's work. Each excludes the idle polls, and the parts that it calls.
TIMED_METHODS = {
    "merging": ("merge_hot_rows", "merge_all_rows"),
    "features": ("synchronize_features",),
}


def measure_rank(directory: Path, train_arguments: list[str]) -> None:
    """Run `cw2vec train` with `train_arguments`, and write this rank's times to `directory`."""
    from cw2vec_fast.cli import main as run_cli
    from cw2vec_fast.runtime.progress import Progress
    from cw2vec_fast.training.hpc import cluster
    from cw2vec_fast.training.sgd.synchronizer import MpiSynchronizer, Synchronizer

    seconds: Counter[str] = Counter()
    phase = "starting"

    class TimedRequest:
        """Measures the polls of `request` that transfer data."""

        def __init__(self, request: Any) -> None:
            self.request, self.transfer_seconds = request, 0.0

        def Test(self) -> bool:
            start = time.thread_time()
            is_complete = self.request.Test()
            if (duration := time.thread_time() - start) > cluster.IDLE_POLL_SECONDS or is_complete:
                self.transfer_seconds += duration
            return is_complete

    def wait_for_request(self, request, original=cluster.MpiCluster.wait_for_request):
        timed_request, start = TimedRequest(request), time.thread_time()
        original(self, timed_request)
        seconds["waiting"] += time.thread_time() - start - timed_request.transfer_seconds

    def get_unassigned_seconds() -> float:
        return time.process_time() - seconds.total()

    def start_phase(self, name, *arguments, original=Progress.start_phase, **options):
        nonlocal phase
        seconds[phase] += get_unassigned_seconds()
        phase = name
        original(self, name, *arguments, **options)

    def time_method(owner: type, name: str, part: str) -> None:
        original = getattr(owner, name)

        def call_method(*arguments, **options):
            start, assigned = time.thread_time(), seconds.total()
            original(*arguments, **options)
            seconds[part] += time.thread_time() - start - (seconds.total() - assigned)

        setattr(owner, name, call_method)

    cluster.MpiCluster.wait_for_request, Progress.start_phase = wait_for_request, start_phase
    for part, names in TIMED_METHODS.items():
        for name in names:
            time_method(Synchronizer, name, part)
            time_method(MpiSynchronizer, name, part)
    sys.argv = ["cw2vec", "train", *train_arguments]
    try:
        run_cli()
    finally:
        seconds[phase] += get_unassigned_seconds()
        with tempfile.NamedTemporaryFile("w", suffix=".times", dir=directory, delete=False) as file:
            json.dump(seconds, file)


def measure_run(
    rank_count: int, thread_count: int, train_arguments: list[str], output_directory: Path | None
) -> dict[str, Any]:
    """Train with `train_arguments`, keep the vectors in `output_directory`, and return figures."""
    with tempfile.TemporaryDirectory() as name:
        directory, report_path = Path(name), Path(name, "report.json")
        output = (output_directory or directory) / f"ranks{rank_count}-threads{thread_count}.bin"
        command = [sys.executable, __file__, f"--as-rank={directory}", "--", *train_arguments]
        command += ["-q", f"--threads={thread_count}", f"-o{output}", f"--report={report_path}"]
        if rank_count > 1:
            command = ["mpiexec", "-n", str(rank_count), *command, "--mpi"]
        start = time.monotonic()
        subprocess.run(command, check=True)
        wall_seconds = time.monotonic() - start
        parts: Counter[str] = Counter()
        for path in directory.glob("*.times"):
            parts.update(json.loads(path.read_text()))
        report = json.loads(report_path.read_text())
    return {
        "ranks": rank_count,
        "threads": thread_count,
        "seconds": round(wall_seconds, 1),
        "cpu_seconds": round(parts.total(), 1),
        "work_seconds": round(parts.total() - parts["waiting"], 1),
        "parts": {part: round(seconds, 1) for part, seconds in parts.items()},
        "merged_megabytes": round(report["merged_bytes"] / 1e6),
        "peak_megabytes": round(report["peak_memory_bytes"] / 1e6),
        "words": report["counts"]["words"],
        "sync_intervals": report["counts"]["rounds"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--threads", type=int, action="append", default=[])
    parser.add_argument("--ranks", type=int, action="append", default=[])
    parser.add_argument("--output-directory", type=Path, help="where to keep the vectors")
    parser.add_argument("--as-rank", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("train_arguments", nargs="+")
    options = parser.parse_args()
    if options.as_rank:
        measure_rank(options.as_rank, options.train_arguments)
        return
    layouts = [*((1, count) for count in options.threads), *((count, 1) for count in options.ranks)]
    for rank_count, thread_count in layouts:
        result = measure_run(
            rank_count, thread_count, options.train_arguments, options.output_directory
        )
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
