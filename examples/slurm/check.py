"""Test the batch scripts in this directory on your Slurm cluster, with small and mostly idle jobs.

    python check.py DIRECTORY [SBATCH OPTIONS]

DIRECTORY is a new directory on a shared file system. The options may specify a partition or an
account. `cw2vec` and its `mpi` extra must be installed, and two nodes must be available. Slurm
delays a requeued job for two minutes by default, so the checks take about five minutes.
"""

import json
import os
import random
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 1200
SBATCH_OPTIONS = ["--cpus-per-task=1", "--mem=1G", "--time=10", "--output=log"]
TRAIN_ARGUMENTS = ["corpus.txt", "--dim=16", "--epochs=2"]
SUBMITTED_JOB_IDS: list[str] = []
# Replaces `cw2vec`, and pauses a job's first attempt in a given phase until a signal arrives.
PAUSING_COMMAND = """#!{python}
import os, signal, sys

def pause_in_phase(phase):
    if phase == {phase!r} and "SLURM_RESTART_COUNT" not in os.environ:
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        print("paused", file=sys.stderr, flush=True)
        os.read(reader, 1)

pause_in_phase("starting")
from cw2vec_fast.cli import main
from cw2vec_fast.runtime.progress import Progress

def start_phase(self, name, *arguments, original=Progress.start_phase, **options):
    original(self, name, *arguments, **options)
    pause_in_phase(name)

Progress.start_phase = start_phase
main()
"""


def run_slurm(*command: str, **options: Any) -> str:
    """Run the Slurm `command`, and return its standard output."""
    return subprocess.check_output(command, text=True, **options).strip()


def wait_until(condition: Callable[[], object]) -> None:
    """Poll `condition` until it is true. Raise `AssertionError` after `TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} seconds"
        time.sleep(2)


class Job:
    """A submitted job, which runs `script` in `directory` and pauses in `phase`."""

    def __init__(self, directory: Path, phase: str, script: str, *options: str) -> None:
        self.directory = directory
        directory.mkdir()
        words = random.Random(1).choices("春夏秋冬江河湖海东南西北", k=20_000)
        (directory / "corpus.txt").write_text(" ".join(words), encoding="utf-8")
        (directory / "cw2vec").write_text(
            PAUSING_COMMAND.format(python=sys.executable, phase=phase)
        )
        (directory / "cw2vec").chmod(0o755)
        environment = {**os.environ, "PATH": f"{directory}:{os.environ['PATH']}"}
        command = ["sbatch", "--parsable", *SBATCH_OPTIONS, *sys.argv[2:], *options]
        if script:
            command += [str(SCRIPT_DIRECTORY / f"{script}.sbatch"), *TRAIN_ARGUMENTS]
        if script == "many-nodes":  # Array tasks could not share a report, because it is locked.
            command.append("--report=report.json")
        self.job_id = run_slurm(*command, cwd=directory, env=environment).split(";")[0]
        SUBMITTED_JOB_IDS.append(self.job_id)

    def read_log(self) -> str:
        """Return the concatenated logs of the job's tasks."""
        return "".join(path.read_text() for path in self.directory.glob("log*"))

    def wait_for_pauses(self, count: int) -> None:
        """Wait until `count` processes have paused. Fail if the job ends first."""
        wait_until(lambda: self.read_log().count("paused") >= count or not self._is_queued())
        assert self.read_log().count("paused") == count, f"expected {count} paused processes"

    def _is_queued(self) -> bool:
        return self.job_id in run_slurm("squeue", "--me", "-h", "-o", "%F").split()

    def wait_for_states(self) -> list[str]:
        """Wait for the job to end, and return each task's final state and restart count."""
        wait_until(lambda: not self._is_queued())
        lines = run_slurm("squeue", "-h", "-t", "all", "-j", self.job_id, "-O", "State,RestartCnt")
        return sorted(" ".join(line.split()) for line in lines.splitlines())

    def has_file(self, name: str) -> bool:
        """Return whether the job's directory contains `name`."""
        return (self.directory / name).exists()


def check_time_limit(directory: Path, script: str, *options: str) -> None:
    """A job that reaches its time limit is requeued, and resumes."""
    job = Job(directory, "training", script, "--time=2", *options)
    assert job.wait_for_states() == ["COMPLETED 1"]
    assert (
        "SIGUSR1" in job.read_log() and "resuming" in job.read_log() and job.has_file("vectors.bin")
    )


def check_cancellation(directory: Path, script: str, rank_count: int) -> None:
    """A canceled job saves a checkpoint, and is not requeued."""
    job = Job(directory, "training", script, f"--nodes={rank_count}")
    job.wait_for_pauses(rank_count)
    run_slurm("scancel", job.job_id)
    assert job.wait_for_states() == ["CANCELLED 0"]
    assert job.has_file("run.checkpoint") and not job.has_file("vectors.bin")


def check_job_array(directory: Path) -> None:
    """A signal requeues only the array task that receives it."""
    job = Job(directory, "training", "one-node", "--array=1-2", "--output=log%a")
    job.wait_for_pauses(2)
    # Signal each task once. The last task has the array's job ID, so signal it when it is alone.
    run_slurm("scancel", "--batch", "--signal=USR1", f"{job.job_id}_1")
    wait_until(lambda: job.has_file("vectors-1.bin"))
    wait_until(lambda: run_slurm("squeue", "-h", "-j", job.job_id, "-o", "%K") == "2")
    run_slurm("scancel", "--batch", "--signal=USR1", f"{job.job_id}_2")
    assert job.wait_for_states() == ["COMPLETED 1", "COMPLETED 1"]
    assert job.has_file("vectors-2.bin")


def check_signal_in_phase(directory: Path, phase: str) -> None:
    """A job that is signaled in `phase` is requeued, and completes."""
    job = Job(directory, phase, "many-nodes", "--nodes=2")
    job.wait_for_pauses(2)
    run_slurm("scancel", "--signal=USR1", job.job_id)
    assert job.wait_for_states() == ["COMPLETED 1"]
    assert "paused" in job.read_log(), "the first attempt's log was overwritten"
    assert json.loads((directory / "report.json").read_text())["ranks"] == 2


def check_concurrent_tasks(directory: Path, command: str, expected_message: str = "") -> None:
    """Two tasks of `command` fail with `expected_message`, or succeed if it is empty."""
    command = f"srun --mpi=none --kill-on-bad-exit sh -c '{command}'"
    job = Job(directory, "", "", "--nodes=2", "--ntasks=2", f"--wrap={command}")
    assert job.wait_for_states() == ["FAILED 0" if expected_message else "COMPLETED 0"]
    assert expected_message in job.read_log()


_SHORT_COMMAND = "cw2vec train corpus.txt --dim=16 -o out"
# Long enough for the second task to start while the first has the lock.
_LONG_COMMAND = "cw2vec train corpus.txt --epochs=10000 --sample=0 -o out"
CHECKS: dict[str, Callable[[Path], None]] = {
    "time-limit": lambda directory: check_time_limit(directory, "one-node", "--signal=B:USR1@50"),
    "time-limit-mpi": lambda directory: check_time_limit(
        directory, "many-nodes", "--signal=USR1@50", "--nodes=2"
    ),
    "cancel": partial(check_cancellation, script="one-node", rank_count=1),
    "cancel-mpi": partial(check_cancellation, script="many-nodes", rank_count=2),
    "array": check_job_array,
    **{
        f"signal-while-{phase}": partial(check_signal_in_phase, phase=phase)
        for phase in ("starting", "reading", "indexing", "exporting", "writing")
    },
    "own-outputs": partial(check_concurrent_tasks, command=f"{_SHORT_COMMAND}$SLURM_PROCID.bin"),
    "one-output": partial(
        check_concurrent_tasks, command=f"{_LONG_COMMAND}.bin", expected_message="add --mpi"
    ),
    "without-pmi": partial(
        check_concurrent_tasks, command=f"{_LONG_COMMAND}.bin --mpi", expected_message="--mpi=pmi2"
    ),
}


def run_check(directory: Path, name: str) -> bool:
    """Run the check `name` under `directory`, print the result, and return whether it passed."""
    try:
        CHECKS[name](directory / name)
    except AssertionError, OSError, subprocess.CalledProcessError:
        print(
            f"FAILED {name}; its log is in {directory / name}\n{traceback.format_exc()}", flush=True
        )
        return False
    print(f"ok {name}", flush=True)
    return True


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    directory = Path(sys.argv[1]).resolve()
    directory.mkdir(parents=True)
    with ThreadPoolExecutor(len(CHECKS)) as pool:
        try:
            sys.exit(not all(list(pool.map(partial(run_check, directory), CHECKS))))
        finally:
            if SUBMITTED_JOB_IDS:
                run_slurm("scancel", "--quiet", *SUBMITTED_JOB_IDS)


if __name__ == "__main__":
    main()
