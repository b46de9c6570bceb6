"""Compare each kernel's float16 conversions and row operations with NumPy's."""

from itertools import product

import numpy as np
import pytest

from cw2vec_fast._core import load_kernel

pytestmark = pytest.mark.usefixtures("simd_kernel")
ALL_HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def convert_values(values, dtype):
    result = np.empty((1, len(values)), dtype)
    load_kernel().scale_rows(result, values[None], None)
    return result[0]


def test_every_float16_converts_exactly():
    with np.errstate(invalid="ignore"):
        expected = ALL_HALVES.astype(np.float32)
    np.testing.assert_array_equal(convert_values(ALL_HALVES, np.float32), expected)


def test_float32_rounds_to_the_nearest_float16_with_ties_to_even():
    exact = np.append(ALL_HALVES[:0x7C00].astype(np.float32), np.float32(65536))
    ties = (exact[1:] + exact[:-1]) / 2
    extremes = np.array([1e-30, 1e30, np.inf, np.nan], np.float32)
    values = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), extremes])
    values = np.concatenate([values, -values])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(convert_values(values, np.float16), values.astype(np.float16))


@pytest.mark.parametrize(("target_dtype", "source_dtype"), list(product(["f2", "f4"], repeat=2)))
def test_sparse_product_of_any_width_changes_only_its_columns(target_dtype, source_dtype):
    generator = np.random.default_rng(0)
    is_present = generator.random((5, 11)) < np.linspace(0, 1, 5)[:, None]
    indptr = np.append(0, is_present.sum(axis=1).cumsum())
    indices = is_present.nonzero()[1].astype(np.int32)
    decay_factors, weights, scales = (generator.random(size, np.float32) for size in (5, 11, 5))
    for width in range(1, 70):
        target = generator.normal(size=(5, width + 2)).astype(target_dtype)
        source = generator.normal(size=(11, width)).astype(source_dtype)
        expected = target.astype(float)
        expected[:, 1:-1] *= decay_factors[:, None]
        expected[:, 1:-1] += scales[:, None] * (is_present * weights) @ source
        load_kernel().multiply_csr_dense(
            target[:, 1:-1], decay_factors, indptr, indices, weights, scales, source
        )
        np.testing.assert_allclose(target, expected, rtol=np.finfo(target_dtype).eps, atol=1e-5)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((2, 4)), "source must have dtype float16 or float32, got float64"),
        (np.ones((2, 3), np.float32), "source must be a matrix of 4 columns"),
        (np.ones((2, 4), np.float32, "F"), "source must have contiguous rows"),
    ],
)
def test_invalid_matrix_is_rejected(source, message):
    with pytest.raises(ValueError, match=message):
        load_kernel().scale_rows(np.ones((2, 4), np.float32), source, None)
