"""A stopped run resumes as if it had never stopped."""

import signal
from contextlib import nullcontext

import pytest
from helpers import SMALL_FLAGS, SMALL_OPTIONS, wait_for_log_line
from synthetic_corpus import compute_topic_purity, generate_sentences, write_corpus

from cw2vec_fast import Cw2vecError, StoppedError, train
from cw2vec_fast.config import tuning
from cw2vec_fast.config.options import OPTIONS
from cw2vec_fast.training.hpc.checkpoint import Checkpoint
from cw2vec_fast.training.sgd.trainer import SgdTrainer

LINES = generate_sentences(3000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint"


@pytest.fixture
def train_and_interrupt(monkeypatch, path):
    """Return a function that trains until `save_count` checkpoints are written, one per chunk."""

    def train_and_stop(save_count, **options):
        save, saves = Checkpoint.save, []

        def save_and_stop(*arguments):
            saves.append(save(*arguments))
            if len(saves) == save_count:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Checkpoint, "save", save_and_stop)
            patch.setattr(
                "cw2vec_fast.training.hpc.checkpoint.validate_option", lambda _name, value: value
            )
            train(LINES, checkpoint=path, checkpoint_every=0, **{**SMALL_OPTIONS, **options})

    return train_and_stop


@pytest.mark.parametrize(
    "options",
    [{}, {"paper": True}, {"model": "jwe", "loss": "ns+hs"}, {"model": "charcbow"}],
    ids=str,
)
def test_resuming_gives_the_bytes_of_an_uninterrupted_run(train_and_interrupt, path, options):
    train_and_interrupt(1, **options)
    train_and_interrupt(2, **options)
    resumed, uninterrupted = (
        train(LINES, checkpoint=target, **SMALL_OPTIONS, **options) for target in (path, None)
    )
    assert resumed.matrix.tobytes() == uninterrupted.matrix.tobytes()
    assert resumed.report["epoch_losses"] == pytest.approx(uninterrupted.report["epoch_losses"])


def test_an_incremental_run_resumes_only_with_the_same_init(train_and_interrupt, path):
    pretrained, other = (
        train(generate_sentences(300), seed=seed, **SMALL_OPTIONS) for seed in (1, 2)
    )
    train_and_interrupt(2, init=pretrained)
    for init in (other, None):
        with pytest.raises(Cw2vecError, match=r"was made with .*--init"):
            train(LINES, init=init, checkpoint=path, **SMALL_OPTIONS)
    resumed, uninterrupted = (
        train(LINES, init=pretrained, checkpoint=target, **SMALL_OPTIONS) for target in (path, None)
    )
    assert resumed.matrix.tobytes() == uninterrupted.matrix.tobytes()


@pytest.mark.parametrize("was_frozen", [False, True])
def test_a_frozen_run_resumes_from_any_checkpoint_of_its_init(
    train_and_interrupt, path, was_frozen
):
    pretrained = train([line[:1] * 2 for line in LINES[:15]], **SMALL_OPTIONS)
    train_and_interrupt(2, init=pretrained, freeze=was_frozen)
    resumed, uninterrupted = (
        train(LINES, init=pretrained, freeze=True, checkpoint=target, **SMALL_OPTIONS)
        for target in (path, None)
    )
    assert len(resumed) > len(pretrained)
    assert resumed.matrix.tobytes() == uninterrupted.matrix.tobytes()
    assert resumed.matrix.tobytes().startswith(pretrained.matrix.tobytes())


def test_a_run_without_init_cannot_resume_with_init(train_and_interrupt, path):
    train_and_interrupt(1)
    with pytest.raises(Cw2vecError, match="was made without --init"):
        train(
            LINES,
            init=train(generate_sentences(300), **SMALL_OPTIONS),
            checkpoint=path,
            **SMALL_OPTIONS,
        )


@pytest.fixture(scope="module")
def uninterrupted_bytes(tmp_path_factory):
    output = tmp_path_factory.mktemp("uninterrupted") / "vectors.bin"
    train(LINES, output, **{**SMALL_OPTIONS, "epochs": 300, "sample": 0})
    return output.read_bytes()


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGUSR1, signal.SIGINT])
def test_a_signal_saves_and_the_same_command_resumes(
    start_cli, cli, tmp_path, path, stop_signal, uninterrupted_bytes
):
    corpus = write_corpus(tmp_path / "corpus.txt", LINES)
    command = ("train", corpus, *SMALL_FLAGS, "--epochs", 300, "--sample", 0)
    process = start_cli(*command, "-o", "resumed.bin", "--checkpoint", path)
    wait_for_log_line(process, "training:")
    process.send_signal(stop_signal)
    assert process.wait(60) == StoppedError.exit_status == 75
    assert f"stopped by {stop_signal.name}" in process.stderr.read()
    assert not (tmp_path / "resumed.bin").exists()
    assert "resuming" in cli(*command, "-o", "resumed.bin", "--checkpoint", path).stderr
    assert (tmp_path / "resumed.bin").read_bytes() == uninterrupted_bytes


@pytest.mark.parametrize("stop_signal", [signal.SIGUSR2, signal.SIGXCPU, signal.SIGHUP])
@pytest.mark.parametrize("ignored", [False, True])
def test_other_stop_signals_save_unless_they_are_ignored(path, monkeypatch, stop_signal, ignored):
    monkeypatch.setattr(SgdTrainer, "_begin_interval", lambda *_: signal.raise_signal(stop_signal))
    previous_handler = signal.signal(stop_signal, signal.SIG_IGN if ignored else lambda *_: None)
    try:
        with nullcontext() if ignored else pytest.raises(StoppedError, match=stop_signal.name):
            train(LINES, checkpoint=path, **SMALL_OPTIONS)
    finally:
        signal.signal(stop_signal, previous_handler)
    assert path.exists()


def test_a_signal_does_not_wait_for_the_end_of_the_corpus(path):
    def iter_lines():
        yield from LINES
        signal.raise_signal(signal.SIGUSR1)
        pytest.fail("reading continued after the signal")

    with pytest.raises(StoppedError, match="SIGUSR1"):
        train(iter_lines(), checkpoint=path, **SMALL_OPTIONS)


def test_another_thread_count_resumes(train_and_interrupt, path, capsys):
    train_and_interrupt(2, epochs=10)
    resumed = train(
        LINES, checkpoint=path, quiet=False, **{**SMALL_OPTIONS, "epochs": 10, "threads": 3}
    )
    assert "resuming" in capsys.readouterr().err
    assert compute_topic_purity(resumed) > 0.9


def test_new_defaults_do_not_change_a_resumed_run(train_and_interrupt, path, monkeypatch):
    uninterrupted = train(LINES, **SMALL_OPTIONS)
    train_and_interrupt(1)
    monkeypatch.setitem(OPTIONS["window"].model_defaults, "cw2vec", 9)
    for name, value in {"FULL_DECAY_TOKENS": 3, "TOKENS_PER_CHUNK": 999, "CURVATURE": 0.5}.items():
        monkeypatch.setattr(tuning, name, value)
    assert train(LINES, **SMALL_OPTIONS).matrix.tobytes() != uninterrupted.matrix.tobytes()
    assert (
        train(LINES, checkpoint=path, **SMALL_OPTIONS).matrix.tobytes()
        == uninterrupted.matrix.tobytes()
    )


def test_a_finished_checkpoint_can_be_exported_with_other_vectors(path):
    train(LINES, checkpoint=path, **SMALL_OPTIONS)
    resumed, uninterrupted = (
        train(LINES, checkpoint=target, vectors="context", **SMALL_OPTIONS)
        for target in (path, None)
    )
    assert resumed.matrix.tobytes() == uninterrupted.matrix.tobytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"corpus": LINES[::-1]}, "another corpus"),
        ({"dim": 13}, "--dim 12"),
        ({"paper": True}, "--weight-decay|--features"),
        ({"seed": 5}, "--seed"),
        ({"model": "cbow"}, "--model cw2vec"),
        ({"strokes": "strokes.txt"}, "another stroke table"),
    ],
)
def test_the_checkpoint_of_another_run_is_rejected(
    train_and_interrupt, path, monkeypatch, change, message
):
    monkeypatch.chdir(path.parent)
    (path.parent / "strokes.txt").write_text("河 1212\n", encoding="utf-8")
    train_and_interrupt(1)
    original_bytes = path.read_bytes()
    with pytest.raises(Cw2vecError, match=message):
        train(**{"corpus": LINES, "checkpoint": path, **SMALL_OPTIONS, **change})
    assert path.read_bytes() == original_bytes


def test_an_invalid_checkpoint_is_rejected_and_not_modified(train_and_interrupt, path):
    train_and_interrupt(1)
    truncated = path.read_bytes()[:-1]
    train(LINES, save_model=path, **SMALL_OPTIONS)
    for content in (truncated, path.read_bytes(), b"", b"some notes of mine"):
        path.write_bytes(content)
        with pytest.raises(Cw2vecError, match=r"truncated|not a cw2vec checkpoint"):
            train(LINES, checkpoint=path, **SMALL_OPTIONS)
        assert path.read_bytes() == content


def test_a_failed_save_does_not_stop_the_run(path, monkeypatch, capsys):
    def raise_disk_full(*_arguments):
        raise Cw2vecError("No space left on device")

    monkeypatch.setattr(Checkpoint, "save", raise_disk_full)
    assert len(train(LINES, checkpoint=path, **SMALL_OPTIONS)) == 32
    assert "No space left" in capsys.readouterr().err


def test_the_next_writer_removes_a_stale_temporary_file(path):
    path.with_name(".checkpoint.0123abcd.partial").write_bytes(b"half")
    train(LINES, checkpoint=path, **SMALL_OPTIONS)
    assert list(path.parent.iterdir()) == [path]
