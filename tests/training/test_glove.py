"""GloVe's counts and updates compared with NumPy, and its export, checkpoints and options."""

import math
import signal
from itertools import chain

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import TOPICS, compute_topic_purity, generate_sentences
from trainer_builder import build_trainer

from cw2vec_fast import Cw2vecError, StoppedError, load, train
from cw2vec_fast._core import load_kernel
from cw2vec_fast._core.cooccurrence import PAIR_DTYPE
from cw2vec_fast.config import tuning
from cw2vec_fast.config.settings import make_settings
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.glove import plan, tiles, trainer
from cw2vec_fast.training.glove.parameters import initialize_parameters

GLOVE_OPTIONS = {**SMALL_OPTIONS, "model": "glove"}
LINES = generate_sentences(600)


def generate_zipf_lines(seed):
    """Return Zipf-distributed tokens, in lines both shorter and longer than a window."""
    generator = np.random.default_rng(seed)
    return [
        [f"w{n % 150}" for n in generator.zipf(1.3, generator.integers(30))] for _ in range(150)
    ]


def count_pairs(lines, index, window):
    counts = np.zeros((len(index), len(index)))
    for line in lines:
        words = np.array([index[word] for word in line if word in index], int)
        for distance in range(1, window + 1):
            np.add.at(counts, (words[:-distance], words[distance:]), 1 / distance)
    return counts + counts.T


def compute_weights(counts, x_max):
    return np.minimum(1, (counts / x_max) ** 0.75)


@pytest.mark.parametrize(("seed", "window"), [*enumerate([1, 3, 10, 100])])
@pytest.mark.parametrize("spills", [False, True])
def test_tiles_contain_each_pair_once_with_its_count(monkeypatch, seed, window, spills):
    # Small buffers make windows cross read boundaries, and force many partial counts.
    monkeypatch.setattr(tiles, "TOKENS_PER_READ", 97)
    monkeypatch.setattr(tiles, "WINDOW_BUFFER_BYTES", 1000)
    monkeypatch.setattr(tuning, "CONTEXT_BLOCK_BYTES", 3000)
    if spills:
        monkeypatch.setattr(trainer, "PAIR_MEMORY_FRACTION", 0)
    lines = generate_zipf_lines(seed)
    options = GLOVE_OPTIONS | {"window": window, "min_count": 2, "threads": 2}
    with build_trainer(lines, **options) as (glove_trainer, token_ids):
        words_and_ids = zip(chain(*lines), chain(*token_ids), strict=True)
        word_index = {word: token_id for word, token_id in words_and_ids if token_id >= 0}
        expected = count_pairs(lines, word_index, window)
        actual, blocks = (
            np.zeros_like(expected),
            (glove_trainer.plan.word_block_count, glove_trainer.plan.context_block_count),
        )
        for row, column in np.ndindex(blocks):
            tile = glove_trainer.tiles.read_tile(row, column)
            index = (tile["word"] * blocks[0] + row, tile["context"] * blocks[1] + column)
            np.add.at(actual, index, np.exp(tile["value"]))
    np.testing.assert_allclose(actual, expected, rtol=1e-5)
    pair_count = np.count_nonzero(expected)
    assert blocks[1] > 1 and glove_trainer.counts == {
        "pairs": pair_count,
        "pairs_spilled": pair_count * spills,
    }


@pytest.mark.parametrize("dim", [1, 14, 15, 100])
@pytest.mark.parametrize("context_count", [1, 4])
def test_update_equals_adagrad_on_the_numerical_gradient(simd_kernel, dim, context_count):
    generator, learning_rate, x_max = np.random.default_rng(dim), 0.05, 10
    with ThreadPool(1) as pool:
        rows = initialize_parameters(make_settings(model="glove", dim=dim), 4, pool).rows
    # The trainable columns of the word and of its contexts: the vector, then the bias.
    trainable_columns = [np.r_[:dim, dim], np.r_[:dim, dim + 1]]
    locations = [
        (0, 0, trainable_columns[0]),
        *((1, context, trainable_columns[1]) for context in range(context_count)),
    ]
    for matrix, row, columns in locations:
        rows[matrix, row, 0, columns] = generator.normal(0, 0.5, dim + 1)
        rows[matrix, row, 1, columns] += generator.random(dim + 1)
    values, squares = (np.array([rows[s, r, n, c] for s, r, c in locations], float) for n in (0, 1))
    counts = np.array([3.0, 0.1, 500, 10])[:context_count]

    def compute_losses(rows):
        errors = rows[1:, :-1] @ rows[0, :-1] + rows[0, -1] + rows[1:, -1] - np.log(counts)
        return compute_weights(counts, x_max) * errors**2 / 2

    steps = np.zeros((*values.shape, context_count))
    for index in np.ndindex(values.shape):
        perturbation = np.zeros_like(values)
        perturbation[index] = 1e-4
        steps[index] = (
            learning_rate
            * (compute_losses(values + perturbation) - compute_losses(values - perturbation))
            / 2e-4
        )
    squares += np.square(steps).sum(axis=2)
    expected_updates = -steps.sum(axis=2) / np.sqrt(squares)

    pairs = np.array([(0, n, math.log(count)) for n, count in enumerate(counts)], PAIR_DTYPE)
    loss, baseline_loss = load_kernel().train_pairs(
        pairs, *rows, dim + 2, learning_rate, math.log(x_max)
    )
    assert (loss, baseline_loss) == pytest.approx(
        (compute_losses(values).sum(), compute_losses(0 * values).sum()), rel=1e-3
    )
    after = [np.array([rows[s, r, n, c] for s, r, c in locations]) for n in (0, 1)]
    np.testing.assert_allclose(after[0] - values, expected_updates, rtol=2e-3, atol=3e-5)
    np.testing.assert_allclose(after[1], squares, rtol=1e-4)
    assert (rows[0, :, 0, dim + 1] == 1).all() and (rows[1, :, 0, dim] == 1).all()
    assert not rows[:, :, 0, dim + 2 :].any()


def test_epoch_loss_includes_every_pair_with_its_weight(simd_kernel, monkeypatch):
    """The tiles exceed the kernel's weight buffer, and the parameters stay constant."""
    monkeypatch.setattr(tuning, "WORD_BLOCKS", 2)
    monkeypatch.setattr(tuning, "CONTEXT_BLOCK_BYTES", 8000)
    monkeypatch.setattr(trainer, "TILES_PER_THREAD", 1)
    # With the default initial sums of squares, a tiny learning rate also keeps the biases constant.
    default_settings = make_settings(model="glove", dim=SMALL_OPTIONS["dim"])
    monkeypatch.setattr(
        trainer,
        "initialize_parameters",
        lambda _, *rest: initialize_parameters(default_settings, *rest),
    )
    lines = generate_zipf_lines(0)
    model = train(lines, **GLOVE_OPTIONS | {"lr": 1e-9, "x_max": 4, "threads": 2})
    counts = count_pairs(lines, model.index, 10)
    is_observed = counts > 0
    errors = (model.inputs[0] @ model.outputs[:, 0].T)[is_observed] - np.log(counts[is_observed])
    expected = np.mean(compute_weights(counts[is_observed], 4) * errors**2 / 2)
    assert model.report["epoch_losses"] == pytest.approx([expected] * 2, rel=1e-4)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("vectors", [None, "blend"])
def test_learns_the_synthetic_topics(monkeypatch, threads, vectors):
    monkeypatch.setattr(tuning, "MIN_TILE_PAIRS", 8)
    # Pairs that never occur are not in the loss, so topics must co-occur to be separated.
    lines = generate_sentences(3000) + generate_sentences(
        600, [[word for topic in TOPICS for word in topic]]
    )
    model = train(lines, **GLOVE_OPTIONS | {"epochs": 30, "threads": threads, "vectors": vectors})
    assert compute_topic_purity(model) > 0.9
    assert model.report["epoch_losses"][-1] < model.report["epoch_losses"][0] / 4


def test_exports_the_sum_and_round_trips_through_a_model_file(tmp_path):
    model = train(LINES, save_model=tmp_path / "model", model="glove", dim=12)
    loaded = load(tmp_path / "model")
    assert loaded.settings == model.settings
    assert (loaded.settings.window, loaded.settings.epochs, loaded.settings.x_max) == (10, 15, 10)
    np.testing.assert_array_equal(loaded.matrix, model.matrix)
    # The file stores the inputs and the outputs as float16.
    np.testing.assert_allclose(loaded.matrix, loaded.inputs[0] + loaded.outputs[:, 0], atol=1e-3)


def test_resumed_run_is_byte_identical(tmp_path, monkeypatch):
    uninterrupted = train(LINES, **GLOVE_OPTIONS)
    batch_results, train_batch = [], trainer.GloveTrainer._train_batch

    def train_batch_and_signal(*arguments):
        batch_results.append(train_batch(*arguments))
        if len(batch_results) in (5, tuning.WORD_BLOCKS):
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patched:
        patched.setattr(trainer.GloveTrainer, "_train_batch", train_batch_and_signal)
        for _ in range(2):
            with pytest.raises(StoppedError, match="SIGTERM"):
                train(LINES, checkpoint=tmp_path / "saved", **GLOVE_OPTIONS)
    # Different tuning constants and less memory must not change the result.
    monkeypatch.setattr(tuning, "WORD_BLOCKS", 4)
    monkeypatch.setattr(trainer, "PAIR_MEMORY_FRACTION", 0)
    for _ in range(2):
        resumed = train(LINES, checkpoint=tmp_path / "saved", **GLOVE_OPTIONS)
        assert resumed.matrix.tobytes() == uninterrupted.matrix.tobytes()
        assert resumed.report["epoch_losses"] == uninterrupted.report["epoch_losses"]
    assert train(LINES, seed=2, **GLOVE_OPTIONS).matrix.tobytes() != uninterrupted.matrix.tobytes()
    with pytest.raises(Cw2vecError, match="another corpus"):
        train(LINES[1:], checkpoint=tmp_path / "saved", **GLOVE_OPTIONS)


@pytest.mark.parametrize("lines", [[["水", "水"]], [["水", "火"]], [["a", "b", "c"]] * 500])
def test_minimal_vocabularies_train(lines):
    model = train(lines, **GLOVE_OPTIONS)
    assert np.isfinite(model.matrix).all() and model.matrix.any(axis=1).all()


@pytest.mark.parametrize("learning_rate", [50, 1e9])
@pytest.mark.filterwarnings("error")
def test_divergence_raises_an_error(learning_rate):
    with pytest.raises(Cw2vecError, match="diverged"):
        train(generate_zipf_lines(0), lr=learning_rate, model="glove")


def test_block_count_grows_with_vocabulary_size_and_memory_pressure():
    settings = make_settings(model="glove")
    assert (
        plan.create_glove_plan(settings, 10**7, 10**9, 2**40).word_block_count
        * plan.MAX_ROWS_PER_BLOCK
        >= 10**7
    )
    blocks = plan.create_glove_plan(settings, 10**6, 10**10, 2**30).word_block_count
    assert (
        plan.estimate_counting_bytes(10**10, blocks)
        <= 2**30
        < plan.estimate_counting_bytes(10**10, blocks // 2)
    )


@pytest.mark.parametrize(
    "option",
    [
        {"loss": "hs"},
        {"negative": 5},
        {"negative_exponent": 1},
        {"sample": 0},
        {"weight_decay": 1},
        {"features": "word"},
        {"model": "cbow", "x_max": 100},
    ],
    ids=str,
)
def test_unsupported_option_is_rejected(option):
    with pytest.raises(Cw2vecError, match="does not apply to --model"):
        train(LINES, **{"model": "glove", **option})


def test_mpi_is_rejected(cli, corpus):
    arguments = ("train", corpus, "-o", "out.txt", "--model", "glove", "--mpi")
    assert "--mpi does not apply to --model glove" in cli(*arguments, fails=True).stderr
