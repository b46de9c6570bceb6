"""Compare training with the published losses, which have no minibatches or shared negatives."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from helpers import MODELS_AND_LOSSES, SMALL_OPTIONS
from scipy.special import expit, log_expit
from synthetic_corpus import TOPICS, generate_sentences
from trainer_builder import build_trainer

from cw2vec_fast import train
from cw2vec_fast._core import load_kernel
from cw2vec_fast._core.probe import get_supported_kernels

WINDOW, NEGATIVE_COUNT, DIM = 4, 4, 3
# A lower learning rate loses updates to float32 rounding. A higher one, or more corpus copies,
# moves the parameters far enough within one run to change the gradient.
LEARNING_RATE = 2e-5
CORPUS_COPY_COUNT, SEED_COUNT = 10, 100
LINES = [line[: 2 + index] for index, line in enumerate(generate_sentences(6, [TOPICS[0]]))]


def generate_examples(model, lines):
    """Yield (weight, target word, input words), in expectation over the random window radius.

    For charcbow, the input words are in position order, with None outside the sentence.
    """
    # The probability that a random radius in [1, WINDOW] is at least the distance.
    distance_weights = np.arange(WINDOW, 0, -1) / WINDOW
    if model == "cw2vec":  # The harmonic window divides by the distance, and keeps the total.
        distance_weights /= np.arange(1, WINDOW + 1)
        distance_weights *= (WINDOW + 1) / 2 / distance_weights.sum()
    for line in lines:
        if model in ("cw2vec", "skipgram", "charskipgram"):
            for (index, center), (context_index, context) in permutations(enumerate(line), 2):
                if (distance := abs(index - context_index)) <= WINDOW:
                    yield distance_weights[distance - 1], context, [center]
            continue
        padded = [None] * WINDOW + line + [None] * WINDOW
        for index, center in enumerate(line, WINDOW):
            radii = [WINDOW] if model == "charcbow" else range(1, WINDOW + 1)
            for radius in radii:
                context = padded[index - radius : index] + padded[index + 1 : index + 1 + radius]
                yield 1 / len(radii), center, context


def build_projections(model, input_words, arguments):
    """Return the linear maps from the inputs to hidden vectors, for the forward and backward pass.

    Both are [hidden vector, concatenated slot, matrix, word]. They differ only for CBOW models:
    as in word2vec.c, each context word receives the undivided gradient of the mean.
    """
    matrix_count, vocab_size, _ = arguments.inputs.shape
    one_hot = np.array([np.arange(vocab_size) == word for word in input_words], float)
    identity = np.eye(matrix_count)
    if model == "charcbow":
        slots = np.einsum("pw,km->pkmw", one_hot, identity).reshape(1, -1, matrix_count, vocab_size)
        return slots, slots
    # JWE predicts once from each matrix, and averages over all characters or components.
    backward = np.einsum("w,hm->hmw", one_hot.sum(axis=0), identity)[:, None]
    forward = backward * (arguments.feature_counts if len(arguments.feature_counts) else 1)
    return forward / forward.sum(axis=(2, 3), keepdims=True), backward


def get_paths(arguments):
    return np.split(arguments.paths, arguments.path_indptr[1:-1])


def count_labels(model, loss, lines, arguments):
    """Return [label, target word, output row]: the expected number of logistic loss terms."""
    vocab_size = arguments.inputs.shape[1]
    counts = np.zeros((2, vocab_size, len(arguments.outputs)))
    if loss in ("ns", "ns+hs"):  # Mikolov et al. (2013), in expectation over the negatives.
        noise = np.bincount(np.concatenate(lines)) ** 0.75
        heads = [np.arange(vocab_size)]
        if model == "charskipgram":  # It also predicts both components of the target.
            heads += [arguments.first_component_row + arguments.head_rows[head] for head in (0, 1)]
        for rows in heads:
            counts[1, np.arange(vocab_size), rows] += 1
            counts[0] += NEGATIVE_COUNT * np.bincount(rows, noise / noise.sum(), counts.shape[2])
    if loss in ("hs", "ns+hs"):  # One binary decision per node on the target's path.
        for word, path in enumerate(get_paths(arguments)):
            np.add.at(counts, (path % 2, word, arguments.first_node_row + path // 2), 1)
    return counts


def compute_numerical_gradient(compute_loss, matrix):
    gradient = np.zeros_like(matrix)
    for index in np.ndindex(matrix.shape):
        delta = np.zeros_like(matrix)
        delta[index] = 1e-5
        gradient[index] = (compute_loss(matrix + delta) - compute_loss(matrix - delta)) / 2e-5
    return gradient


def compute_expected_updates(model, loss, lines, arguments, inputs, outputs):
    """Return the negative gradients of the published loss for `inputs` and `outputs`."""
    weights, targets, input_words = zip(*generate_examples(model, lines), strict=True)
    projections = [build_projections(model, words, arguments) for words in input_words]
    forward, backward = np.stack(projections, axis=1)
    label_counts = count_labels(model, loss, lines, arguments)[:, targets]
    negatives, positives = (label_counts * np.array(weights)[:, None])[:, :, None]

    def project_inputs(projection, values):
        return np.tensordot(projection, values).reshape(*projection.shape[:2], -1)

    def compute_loss(hidden, rows, row_slice=slice(None)):
        scores = hidden @ rows.T
        return -np.sum(
            positives[..., row_slice] * log_expit(scores)
            + negatives[..., row_slice] * log_expit(-scores)
        )

    hidden = project_inputs(forward, inputs)
    input_gradient = compute_numerical_gradient(
        lambda values: compute_loss(hidden + project_inputs(backward, values - inputs), outputs),
        inputs,
    )
    # The loss is a sum over output rows, so each row's gradient needs only that row's terms.
    output_gradient = [
        compute_numerical_gradient(
            lambda row, index=index: compute_loss(hidden, row, slice(index, index + 1)),
            outputs[index : index + 1],
        )
        for index in range(len(outputs))
    ]
    return -input_gradient, -np.concatenate(output_gradient)


def sample_updates(arguments, inputs, outputs):
    """Return the kernel's updates of both, per seed, corpus copy and unit of learning rate."""
    views = arguments.inputs[..., :DIM], arguments.outputs[:, : outputs.shape[1]]
    samples = [], []
    for seed in np.random.default_rng(1).integers(2**62, size=SEED_COUNT).tolist():
        views[0][:], views[1][:] = inputs, outputs
        load_kernel().train_chunks(replace(arguments, seed=seed), np.zeros(2, np.int64), 1)
        for updates, view, initial in zip(samples, views, (inputs, outputs), strict=True):
            updates.append((view - initial) / (LEARNING_RATE * CORPUS_COPY_COUNT))
    return samples


@pytest.mark.usefixtures("installed_font")
@pytest.mark.parametrize(("model", "loss"), MODELS_AND_LOSSES)
def test_mean_update_is_the_negative_gradient_of_the_published_loss(model, loss, monkeypatch):
    options = {"model": model, "loss": loss, "dim": DIM, "window": WINDOW, "sample": 0}
    if loss != "hs":
        options |= {"negative": NEGATIVE_COUNT, "negative_exponent": 0.75}
    with build_trainer(LINES * CORPUS_COPY_COUNT, **options) as (trainer, token_ids):
        arguments = replace(
            trainer.kernel_arguments,
            learning_rate=LEARNING_RATE,
            repeat_limit=1e9,
            tokens_per_chunk=trainer.kernel_arguments.token_count,
            chunks_per_epoch=1,
        )
        generator = np.random.default_rng(0)
        output_shape = len(arguments.outputs), arguments.concatenated_row_count * DIM
        parameters = [
            generator.normal(0, 0.5, shape).astype(np.float32).astype(float)
            for shape in ((*arguments.inputs.shape[:2], DIM), output_shape)
        ]
        lines = token_ids[: len(LINES)]
        expected_updates = compute_expected_updates(model, loss, lines, arguments, *parameters)
        for kernel_name in get_supported_kernels():
            monkeypatch.setenv("CW2VEC_KERNEL", kernel_name)
            samples = sample_updates(arguments, *parameters)
            for updates, expected in zip(samples, expected_updates, strict=True):
                standard_error = np.std(updates, axis=0) / SEED_COUNT**0.5
                scale = abs(expected).max()
                assert standard_error.max() < 0.05 * scale, kernel_name
                error = abs(np.mean(updates, axis=0) - expected)
                assert (error < 4 * standard_error + 0.01 * scale).all(), kernel_name


def test_component_paths_define_one_distribution_that_matches_the_sampled_heads():
    """A path is the character's path in one tree, then each component's path in a second tree."""
    with build_trainer(LINES, model="charskipgram", loss="ns+hs", sample=0) as (trainer, _):
        arguments = trainer.kernel_arguments
    component_root = np.bincount(arguments.paths // 2).argmax()  # It is twice on every path.
    character_paths, component_paths = [], {}
    for path, rows in zip(get_paths(arguments), arguments.head_rows.T, strict=True):
        character_path, *segments = np.split(path, np.flatnonzero(path // 2 == component_root))
        character_paths.append(character_path)
        for row, segment in zip(rows, segments, strict=True):
            np.testing.assert_array_equal(component_paths.setdefault(row, segment), segment)
    scores = np.random.default_rng(0).normal(size=arguments.paths.max() // 2 + 1)
    branch_probabilities = expit(np.column_stack([-scores, scores]).ravel())
    for paths in (character_paths, component_paths.values()):
        assert sum(branch_probabilities[path].prod() for path in paths) == pytest.approx(1)


@pytest.mark.parametrize("epochs", [2, 7])
def test_weight_decay_matches_its_closed_form(epochs, tmp_path):
    """With learning rate η and no gradient, dv/dt = -λη(1 - t/T) v, so v(T) = v(0) exp(-ληT/2)."""
    lines = generate_sentences(40_000)
    words = [*(word for topic in TOPICS for word in topic), "缺席"]
    vocabulary = tmp_path / "vocabulary.txt"
    vocabulary.write_text("".join(f"{word} 10000\n" for word in words), encoding="utf-8")
    options = {**SMALL_OPTIONS, "model": "skipgram", "epochs": epochs, "sample": 0}
    with build_trainer(lines, vocab=vocabulary, weight_decay=30, **options) as (trainer, _):
        initial = trainer.kernel_arguments.inputs[0, -1, : SMALL_OPTIONS["dim"]].copy()
        learning_rate = trainer.kernel_arguments.learning_rate
    model = train(lines, vocab=vocabulary, weight_decay=30, **options)
    assert model.words[-1] == "缺席"
    # The initial values count as the first sync interval's update, so they decay only after it.
    remaining_fraction = 1 - trainer.plan.sync_boundaries[1] / trainer.plan.sync_boundaries[-1]
    expected = initial * np.exp(-30 * learning_rate * epochs / 2 * remaining_fraction**2)
    # Each synchronization rounds the row to float16.
    np.testing.assert_allclose(model.inputs[0, -1], expected, rtol=1e-2)
