"""The int8 records of MPI updates, against NumPy."""

import numpy as np
import pytest

from cw2vec_fast.embeddings.quantization import load_int8_kernel

pytestmark = pytest.mark.usefixtures("simd_kernel")


def encode_records(updates, min_magnitude=0):
    records = np.empty((len(updates), 4 + updates.shape[1]), np.uint8)
    is_changed = np.empty(len(updates), np.uint8)
    snapshot = np.zeros_like(updates)
    load_int8_kernel().encode_updates(updates, snapshot, records, is_changed, min_magnitude)
    return records, is_changed.tolist()


def decode_records(records):
    return records[:, :4].copy().view(np.float32) * records[:, 4:].view(np.int8)


@pytest.mark.parametrize("width", [1, 7, 32, 100, 301])
def test_the_rounding_error_is_at_most_half_a_step(width):
    generator = np.random.default_rng(width)
    updates = generator.standard_normal((20, width)) * np.logspace(-12, 6, 20)[:, None]
    records, is_changed = encode_records(updates.astype(np.float32))
    assert all(is_changed)
    errors = abs(decode_records(records) - updates).max(axis=1)
    assert (errors <= abs(updates).max(axis=1) / 253).all()


def test_small_updates_are_omitted_and_non_finite_ones_propagate():
    updates = np.float32([[0, 0], [0.01, -0.09], [0, -0.1], [np.nan, 0], [1, -np.inf]])
    records, is_changed = encode_records(updates, min_magnitude=0.1)
    assert is_changed == [0, 0, 1, 1, 1] and not records[:2].any()
    assert not np.isfinite(records[3:, :4].copy().view(np.float32)).any()
    assert encode_records(np.float32([[0], [1e-40]]))[1] == [0, 0]


@pytest.mark.parametrize("width", [3, 100, 140_000])
def test_combined_updates_match_the_formula(width):
    generator = np.random.default_rng(width)
    updates = np.sign(generator.standard_normal((9, width)) + 0.5).astype(np.float32)
    indices = np.int64([[0, 1, -1, -1], [2, 3, 4, -1], [5, -1, -1, -1]])
    combined = np.empty((4, 4 + width), np.uint8)
    load_int8_kernel().combine_updates(encode_records(updates)[0], indices, combined)
    selected = updates[indices] * (indices >= 0)[..., None]
    sums = selected.sum(axis=0)
    scales = np.minimum(1, (selected**2).sum(axis=(0, 2)) / (sums**2).sum(axis=1).clip(1e-9))
    np.testing.assert_allclose(decode_records(combined), sums * scales[:, None], atol=0.03)
