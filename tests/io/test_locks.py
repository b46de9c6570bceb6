"""Output locks exclude concurrent writers, and never block a later one."""

import errno
import fcntl
import os

import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, train
from cw2vec_fast.io.locks import lock_outputs


@pytest.mark.parametrize("option", ["output", "save_model", "report", "checkpoint"])
def test_a_locked_output_is_rejected_until_it_is_released(tmp_path, option):
    path = tmp_path / "result"
    with lock_outputs([path, None, "-"], ""):
        for _ in range(2):  # A rejected run must not delete the owner's lock file.
            with pytest.raises(Cw2vecError, match=r"another process is writing .*result.*--mpi"):
                train(generate_sentences(20), **{option: path}, **SMALL_OPTIONS)
    train(generate_sentences(20), **{option: path}, **SMALL_OPTIONS)
    assert list(tmp_path.iterdir()) == [path]


def test_the_lock_file_of_a_killed_process_blocks_nothing(tmp_path):
    (tmp_path / ".result.lock").touch()
    with lock_outputs([tmp_path / "result"], ""):
        assert list(tmp_path.iterdir()) == [tmp_path / ".result.lock"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_writable(tmp_path, monkeypatch, code):
    def reject_lock(*_arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", reject_lock)
    train(generate_sentences(20), tmp_path / "result", **SMALL_OPTIONS)
    assert list(tmp_path.iterdir()) == [tmp_path / "result"]


def test_a_lock_file_that_is_deleted_during_acquisition_is_recreated(tmp_path, monkeypatch):
    def delete_and_lock(*arguments):
        monkeypatch.undo()
        (tmp_path / ".result.lock").unlink()
        fcntl.flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", delete_and_lock)
    paths = [tmp_path / "result"]
    with lock_outputs(paths, ""), pytest.raises(Cw2vecError), lock_outputs(paths, ""):
        pass
