"""Training on real MPI."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from helpers import SMALL_FLAGS, SMALL_OPTIONS, wait_for_log_line
from synthetic_corpus import TOPICS, compute_topic_purity, generate_sentences, write_corpus

from cw2vec_fast import load, train
from cw2vec_fast.training.sgd.synchronizer import split_columns

MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
TRAIN_ARGUMENTS = ("train", "corpus.txt", "-o", "out.bin", *SMALL_FLAGS, "--sample", 0)

pytestmark = pytest.mark.skipif(MPIEXEC is None, reason="needs mpiexec")


@pytest.fixture(autouse=True)
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus.txt", generate_sentences(6000))


def wait_for_exit(process):
    log = process.communicate(timeout=60)[1]
    return process.returncode, log


@pytest.mark.parametrize(
    ("rank_count", "options"), [(2, ""), (3, ""), (2, "--model cbow --loss hs"), (1, "")]
)
def test_ranks_learn_together(start_cli, tmp_path, rank_count, options):
    arguments = (*TRAIN_ARGUMENTS, "--mpi", "--report", "report.json", *options.split())
    status, log = wait_for_exit(start_cli(*arguments, launcher=(MPIEXEC, "-n", rank_count)))
    assert status == 0, log
    assert log.count("epochs:") == 1
    assert json.loads((tmp_path / "report.json").read_text())["ranks"] == rank_count
    assert compute_topic_purity(load(tmp_path / "out.bin")) > 0.9


def test_ranks_train_incrementally_together(start_cli, tmp_path):
    pretrained = train(
        generate_sentences(1000, [topic[1:] for topic in TOPICS]),
        tmp_path / "old.bin",
        **SMALL_OPTIONS,
    )
    arguments = (*TRAIN_ARGUMENTS, "--mpi", "--init", "old.bin")
    status, log = wait_for_exit(start_cli(*arguments, launcher=(MPIEXEC, "-n", 2)))
    assert status == 0, log
    updated = load(tmp_path / "out.bin")
    assert len(updated) == len(pretrained) + len(TOPICS) and compute_topic_purity(updated) > 0.9
    assert all(pretrained.neighbors(updated[word], 1)[0][1] > 0.9 for word in pretrained)


def test_three_ranks_pass_the_checks_of_mpi_programs(tmp_path):
    program = Path(__file__).with_name("mpi_programs.py")
    output = subprocess.check_output(
        [MPIEXEC, "-n", "3", sys.executable, program],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(program.parents[1]), *sys.path])},
        timeout=120,
    )
    assert output.split() == [b"passed"] * 3


@pytest.mark.parametrize("dim", [1, 12, 16, 40, 100, 300])
@pytest.mark.parametrize("rank_count", [2, 3, 8, 32])
def test_each_column_belongs_to_one_rank(dim, rank_count):
    parts = [range(dim)[columns] for columns in split_columns(dim, rank_count)]
    assert len(parts) == rank_count
    assert [column for part in parts for column in part] == list(range(dim))
    assert max(map(len, parts)) <= dim / rank_count + 16


@pytest.mark.parametrize(
    "command",
    [
        (*TRAIN_ARGUMENTS, "--epochs", 10_000),
        "word2vec -train corpus.txt -output out.bin -iter 10000".split(),
    ],
)
def test_tasks_that_would_write_one_file_are_rejected(start_cli, command):
    process = start_cli(*command, launcher=(MPIEXEC, "-n", 2))
    wait_for_log_line(process, "another process is writing out.bin")


def test_tasks_with_their_own_outputs_run_and_another_launch_may_swap_them(start_cli, tmp_path):
    for name in ("$PMI_RANK", "$((1 - PMI_RANK))"):
        launcher = (MPIEXEC, "-n", 2, "sh", "-c", f'exec "$@" -o {name}.bin', "sh")
        status, log = wait_for_exit(start_cli(*TRAIN_ARGUMENTS, launcher=launcher))
        assert status == 0, log
    assert sorted(path.name for path in tmp_path.glob("*.bin")) == ["0.bin", "1.bin"]


@pytest.mark.parametrize(
    "step", ["pipeline.encode_corpus", "trainer_factory.SgdTrainer", "SgdTrainer.export_model"]
)
@pytest.mark.parametrize("signaled_ranks", ["1", "01"])
def test_a_signal_outside_training_stops_all_ranks_with_the_same_status(
    tmp_path, step, signaled_ranks
):
    program = f"""
import os, signal
from cw2vec_fast import StoppedError
from cw2vec_fast.training import pipeline, trainer_factory
from cw2vec_fast.training.sgd.trainer import SgdTrainer

def signal_and_run(*arguments, step={step}, **keywords):
    if os.environ["PMI_RANK"] in "{signaled_ranks}":
        signal.raise_signal(signal.SIGUSR1)
    return step(*arguments, **keywords)

{step} = signal_and_run
try:
    pipeline.train("corpus.txt", mpi=True, checkpoint="checkpoint", **{SMALL_OPTIONS})
except StoppedError as error:
    os.write(1, b"%d " % error.exit_status)
"""
    command = [MPIEXEC, "-n", "2", sys.executable, "-c", program]
    assert subprocess.check_output(command, cwd=tmp_path, timeout=60) == b"75 75 "


@pytest.mark.parametrize(
    ("extra_flags", "message"),
    [
        ("--vocab absent.txt", "cannot read absent.txt"),
        ("--dim 0", "--dim must be"),
        ("--dim 13", "same corpus and settings"),
    ],
)
def test_a_failure_of_one_rank_aborts_the_job(start_cli, tmp_path, extra_flags, message):
    first = (MPIEXEC, "-n", 1, sys.executable, "-m", "cw2vec_fast", *TRAIN_ARGUMENTS, "--mpi")
    status, log = wait_for_exit(
        start_cli(*TRAIN_ARGUMENTS, "--mpi", *extra_flags.split(), launcher=(*first, ":", "-n", 1))
    )
    assert status and message in log and "Traceback" not in log
    assert not (tmp_path / "out.bin").exists()


def test_a_signal_to_one_rank_saves_and_another_rank_count_resumes(start_cli, tmp_path):
    arguments = (
        *TRAIN_ARGUMENTS,
        "--mpi",
        "--epochs",
        20,
        "--dim",
        300,
        "--checkpoint",
        "checkpoint",
    )
    launcher = (MPIEXEC, "-n", 2, "sh", "-c", 'echo $$ >> ranks; exec "$@"', "sh")
    process = start_cli(*arguments, launcher=launcher)
    wait_for_log_line(process, "training:")
    os.kill(int((tmp_path / "ranks").read_text().split()[-1]), signal.SIGUSR1)
    status, log = wait_for_exit(process)
    assert status == 75, log
    assert not (tmp_path / "out.bin").exists()
    status, log = wait_for_exit(start_cli(*arguments, launcher=(MPIEXEC, "-n", 3)))
    assert status == 0 and "resuming" in log, log
    assert compute_topic_purity(load(tmp_path / "out.bin")) > 0.9
