"""Compare each kernel's SGD steps with the NumPy reference, and test argument validation."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import MODELS_AND_LOSSES
from reference import ReferenceKernel
from synthetic_corpus import TOPICS
from trainer_builder import build_trainer

from cw2vec_fast import Cw2vecError, train
from cw2vec_fast._core import get_kernel_name, load_kernel

# The kernel processes many output rows in groups. The result differs from a single step by a term
# that is quadratic in the learning rate, so this must be small.
LEARNING_RATE = 2e-4
_generator = random.Random(0)
_words = [word for topic in TOPICS for word in topic]
LINES = [_generator.choices(_words, k=length) for length in (9, 1, 2, 14, 3, 1, 1, 6, 12)]


def compare_with_reference(lines=LINES, tokens_per_chunk=23, **options):
    """Assert that the kernel matches the reference, for the arguments that `options` produce."""
    if options["model"] == "cw2vec":
        options["window_shape"] = "linear"  # test_mathematics.py covers the harmonic window.
    with build_trainer(lines, **{"epochs": 2, "seed": 7, **options}) as (trainer, token_ids):
        chunk_count = -(-trainer.kernel_arguments.token_count // tokens_per_chunk)
        arguments = replace(
            trainer.kernel_arguments,
            learning_rate=LEARNING_RATE,
            tokens_per_chunk=tokens_per_chunk,
            chunks_per_epoch=chunk_count,
            chunk_stride=chunk_count + 1,
        )
        assert_steps_match(arguments, token_ids)


def assert_steps_match(arguments, lines):
    generator = np.random.default_rng(0)
    # Large values make the result sensitive to every sigmoid. The padding stays zero.
    used_columns = arguments.inputs.any(axis=(0, 1))
    arguments.inputs[:] = generator.normal(0, 0.4, arguments.inputs.shape) * used_columns
    arguments.outputs[:] = generator.normal(0, 0.4, arguments.outputs.shape)
    arguments.outputs[:, arguments.concatenated_row_count * arguments.dim :] = 0
    initial = ReferenceKernel(arguments, lines)
    expected = ReferenceKernel(arguments, lines)
    chunk_count = min(arguments.chunks_per_epoch + 1, 6)
    for chunk in range(chunk_count):
        expected.train_chunk(chunk)
    load_kernel().train_chunks(arguments, np.zeros(2, np.int64), chunk_count)
    for name in ("inputs", "outputs"):
        expected_update = getattr(expected, name) - getattr(initial, name)
        actual_update = getattr(arguments, name) - getattr(initial, name)
        scale = np.abs(expected_update).max()
        assert scale > LEARNING_RATE / 10
        np.testing.assert_allclose(actual_update, expected_update, atol=0.01 * scale)


# gwe has the same steps as cwe, and needs libraries that the wheel tests do not install.
@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize(("model", "loss"), [run for run in MODELS_AND_LOSSES if run[0] != "gwe"])
def test_steps_match_the_reference(model, loss):
    compare_with_reference(model=model, loss=loss, dim=20, window=3, sample=0.02)


@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize("model", ["skipgram", "cbow", "charcbow"])
@pytest.mark.parametrize(
    ("dim", "window", "negative"), [(1, 1, 1), (7, 2, 3), (16, 9, 2), (33, 4, 15), (100, 5, 5)]
)
def test_any_shape_matches_the_reference(model, dim, window, negative):
    compare_with_reference(model=model, dim=dim, window=window, negative=negative, sample=0)


@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_deep_huffman_tree_matches_the_reference(model):
    words = [f"w{index}" for index in range(700)]
    lines = [words[start::70] for start in range(70)]
    compare_with_reference(lines, model=model, loss="hs", dim=8, sample=0)


@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize("model", ["skipgram", "cbow", "charcbow"])
def test_repeated_word_matches_the_reference(model):
    compare_with_reference([["哈"] * 20, *LINES], model=model, dim=8, sample=0)


@pytest.mark.usefixtures("simd_kernel")
def test_negatives_match_the_reference_over_many_minibatches():
    compare_with_reference(LINES * 8, tokens_per_chunk=300, model="skipgram", dim=8, sample=0)


@pytest.mark.usefixtures("simd_kernel")
def test_gradient_of_a_negative_is_clipped():
    """With zero outputs, each of the two words gives each negative the gradient -weight / 2."""
    with build_trainer([["甲", "乙"]], model="skipgram", dim=2, window=1, sample=0) as (trainer, _):
        arguments = replace(
            trainer.kernel_arguments,
            learning_rate=0.01,
            gradient_limit=0.02,
            negative_weights=np.full(2, 1000, np.float32),
        )
        arguments.inputs[0, :, :2], arguments.outputs[:] = np.eye(2), 0
        load_kernel().train_chunks(arguments, np.zeros(2, np.int64), 1)
    expected = 0.01 / 2 - 0.02 * arguments.shared_negative_count
    np.testing.assert_allclose(arguments.outputs[:, :2].sum(axis=0), expected, rtol=1e-4)


@pytest.fixture(scope="module")
def valid_arguments():
    with build_trainer(LINES, model="charskipgram", loss="ns+hs", dim=8) as (trainer, _):
        return trainer.kernel_arguments


@pytest.mark.parametrize(
    ("field", "corrupt_value", "message"),
    [
        ("architecture", lambda _: 3, "must be one of (0, 1, 2), got 3"),
        ("tokens_per_chunk", lambda _: 0, "must be at least 1, got 0"),
        ("chunks_per_epoch", lambda _: 0, "must be at least 1, got 0"),
        ("chunks_per_merge", lambda _: 0, "must be at least 1, got 0"),
        ("new_negatives_per_batch", lambda _: 99, "], got 99"),
        ("first_component_row", lambda _: 1, "], got 1"),
        ("first_node_row", lambda _: 10**6, "], got 1000000"),
        ("inputs", lambda array: array.astype(float), "must have dtype float32, got float64"),
        ("outputs", lambda array: array[:, :8], "must have shape"),
        ("outputs", np.asfortranarray, "must be C-contiguous"),
        ("window_patterns", lambda array: array[:0], "must have at least 1 row, got 0"),
        ("window_patterns", lambda array: array + 99, "must be in [0, 7]"),
        ("alias_table", lambda array: np.full_like(array, 999), "], got 999"),
        ("negative_weights", lambda array: array[1:], "must have shape"),
        ("head_rows", lambda array: np.full_like(array, -1), "], got -1"),
        ("path_indptr", lambda array: array + 1, "must be in [0, "),
        ("paths", lambda array: array + 2, "must be in [0, "),
        ("replica_dampings", lambda arrays: arrays[1:], "must have 4 arrays, got 3"),
        ("replica_dampings", lambda _: [np.ones(1)] * 4, "must have dtype float32"),
        ("replica_dampings", lambda _: [np.ones(999, np.float32)] * 4, "], got 999"),
    ],
)
def test_invalid_argument_error_names_the_field(valid_arguments, field, corrupt_value, message):
    with pytest.raises(ValueError, match=f"{field}.*{re.escape(message)}"):
        replace(valid_arguments, **{field: corrupt_value(getattr(valid_arguments, field))})


@pytest.mark.usefixtures("simd_kernel")
def test_version_reports_the_kernel(cli):
    assert f"(kernel: {get_kernel_name()})" in cli("--version").stdout


def test_unsupported_kernel_is_rejected_before_reading_the_corpus(monkeypatch):
    monkeypatch.setenv("CW2VEC_KERNEL", "unknown")
    with pytest.raises(Cw2vecError, match=r"portable.*got 'unknown'"):
        train("missing.txt")
