"""Measure the CPU time of a training run that more threads cannot divide.

    python benchmarks/serial_time.py news.txt --epochs 1 -- --min-count 10

The run has two threads on one CPU, so its CPU time is that of a one-thread run. Serial time is the
time outside the tasks of a thread pool, plus the time in which a task holds the GIL. The first is
timed, and the second is sampled. With --epochs, the training phase is scaled to the default number
of epochs, so the totals are estimates. The script needs Linux, Cython and a C compiler.
"""

import json
import operator
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from measure import make_parser, parse_existing_file, parse_positive_count, print_header, print_row

SAMPLE_SECONDS = 0.002


def run_instrumented(directory: Path, arguments: list[str]) -> None:
    """Run `cw2vec` with `arguments`, and write the totals at each phase's start to `directory`."""
    sys.path.append(str(directory))
    import gil_sampler

    from cw2vec_fast.cli import main
    from cw2vec_fast.runtime.progress import Progress
    from cw2vec_fast.runtime.threads import ThreadPool

    task_seconds, marks = [], [("start-up", 0, 0, 0, 0)]

    def time_task(function):
        def run_task(*arguments):
            was_in_task, start = gil_sampler.swap_task_flag(1), time.thread_time()
            try:
                return function(*arguments)
            finally:
                task_seconds.append(0 if was_in_task else time.thread_time() - start)
                gil_sampler.swap_task_flag(was_in_task)

        return run_task

    def instrument_method(name: str) -> None:
        method = getattr(ThreadPool, name)

        def call_method(pool, function, *arguments):
            has_one_task = name == "map_tasks" and len(arguments[0]) == 1
            is_serial = pool.thread_count == 1 or has_one_task
            return method(pool, function if is_serial else time_task(function), *arguments)

        setattr(ThreadPool, name, call_method)

    def mark_phase(name: str) -> None:
        marks.append(
            (name, time.process_time(), sum(task_seconds), *gil_sampler.get_sample_counts())
        )

    def start_phase(progress, name, *arguments, method=Progress.start_phase, **options) -> None:
        mark_phase(name)
        method(progress, name, *arguments, **options)

    for name in ("map_tasks", "map_lazily", "submit"):
        instrument_method(name)
    Progress.start_phase, sys.argv[1:] = start_phase, arguments
    gil_sampler.install_handler()
    signal.setitimer(signal.ITIMER_PROF, SAMPLE_SECONDS, SAMPLE_SECONDS)
    main()
    signal.setitimer(signal.ITIMER_PROF, 0)
    mark_phase("exit")
    (directory / "marks.json").write_text(json.dumps(marks))


def get_children_seconds() -> float:
    """Return the CPU time of the finished child processes."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_phases(directory: Path, arguments: list[str]) -> dict[str, tuple[float, float, float]]:
    """Return each phase's CPU seconds: in total, outside tasks, and in tasks with the GIL."""
    source = shutil.copy(Path(__file__).with_name("gil_sampler.pyx"), directory)
    build_command = [sys.executable, "-m", "Cython.Build.Cythonize", "-i", "-q", source]
    subprocess.run(build_command, cwd=directory, check=True, stdout=subprocess.DEVNULL)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    start = get_children_seconds()
    subprocess.run([sys.executable, __file__, "--child", directory, *arguments], check=True)
    marks = json.loads((directory / "marks.json").read_text())
    marks.append(["", get_children_seconds() - start, *marks[-1][2:]])
    phases = {}
    for (name, *before), (_, *after) in pairwise(marks):
        seconds, task_seconds, free_count, gil_count = map(operator.sub, after, before, strict=True)
        gil_seconds = task_seconds * gil_count / max(1, free_count + gil_count)
        phases[name] = seconds, seconds - task_seconds, gil_seconds
    return phases


def main() -> None:
    """Print the serial time of each phase, and its fraction of the run."""
    from cw2vec_fast.config.settings import make_settings

    parser = make_parser(__doc__)
    parser.add_argument("corpus", type=parse_existing_file)
    parser.add_argument("--epochs", type=parse_positive_count, help="train only this many epochs")
    parser.add_argument("--suffix", default=".bin", help="the output's suffix (default: .bin)")
    parser.add_argument("options", nargs="*", help="options of cw2vec train, after --")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        command = ["train", arguments.corpus, "--threads", "2", "-q", *arguments.options]
        command += ["-o", directory / f"output{arguments.suffix}"]
        command += ["--report", directory / "report.json"]
        command += ["--epochs", str(arguments.epochs)] if arguments.epochs else []
        phases = measure_phases(directory, command)
        report = json.loads((directory / "report.json").read_text())
    if arguments.epochs:
        settings = make_settings(model=report["settings"]["model"])
        epochs = settings.resolve_for_corpus(report["counts"]["tokens_in_vocabulary"]).epochs
        scale = epochs / arguments.epochs
        phases = {
            f"training, estimated for {epochs} epochs" if name == "training" else name: [
                value * (scale if name == "training" else 1) for value in values
            ]
            for name, values in phases.items()
        }
    phases["total"] = list(map(sum, zip(*phases.values(), strict=True)))
    print_header("Phase", "CPU seconds", "Outside tasks", "In tasks, with the GIL", "Serial")
    for name, (seconds, outside_seconds, gil_seconds) in phases.items():
        fraction = (outside_seconds + gil_seconds) / phases["total"][0]
        cells = (f"{value:.2f}" for value in (seconds, outside_seconds, gil_seconds))
        print_row(name, *cells, f"{fraction:.2%}")
    print(f"\nPeak memory: {report['peak_memory_bytes'] / 1e6:,.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        run_instrumented(Path(sys.argv[2]), sys.argv[3:])
    else:
        main()
