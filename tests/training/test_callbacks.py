"""`train` reports each epoch to its callback."""

import signal

import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, EpochResult, StoppedError, train

LINES = generate_sentences(1000)
OPTIONS = {**SMALL_OPTIONS, "epochs": 4}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("model", ["cw2vec", "cbow", "glove"])
def test_each_epoch_is_reported_once_with_the_loss_of_the_report(model, threads):
    results = []
    trained = train(LINES, model=model, callback=results.append, **{**OPTIONS, "threads": threads})
    losses = trained.report["epoch_losses"]
    assert results == [EpochResult(epoch, 4, loss) for epoch, loss in enumerate(losses, 1)]
    assert [result.progress for result in results] == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("model", ["cw2vec", "glove"])
def test_a_resumed_run_reports_the_remaining_epochs(tmp_path, model):
    epochs = []

    def stop_after_second_epoch(result):
        epochs.append(result.epoch)
        if result.epoch == 2:
            signal.raise_signal(signal.SIGUSR1)

    options = {**OPTIONS, "model": model, "callback": stop_after_second_epoch}
    with pytest.raises(StoppedError):
        train(LINES, checkpoint=tmp_path / "state", **options)
    assert 4 not in epochs
    resumed = train(LINES, checkpoint=tmp_path / "state", **options)
    assert epochs == [1, 2, 3, 4]
    assert resumed.matrix.tobytes() == train(LINES, model=model, **OPTIONS).matrix.tobytes()


@pytest.mark.parametrize("model", ["cw2vec", "glove"])
def test_an_exception_stops_the_run_and_writes_no_output(tmp_path, model):
    with pytest.raises(ZeroDivisionError):
        train(LINES, tmp_path / "out.bin", model=model, callback=lambda _: 1 / 0, **OPTIONS)
    assert list(tmp_path.iterdir()) == []


def test_a_callback_that_is_not_callable_is_rejected_before_reading():
    with pytest.raises(Cw2vecError, match="callback must be callable, got a value of type list"):
        train([["never", "read"], None], callback=[print])
