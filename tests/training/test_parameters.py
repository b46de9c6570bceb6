"""The importance sampler of negatives, and the conversion of trained matrices to float16."""

import numpy as np
import pytest
from trainer_builder import build_trainer

from cw2vec_fast.runtime.arrays import allocate_zeros
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.parameters import convert_to_float16, read_float32_rows


def test_weighted_proposal_equals_the_noise_distribution():
    counts = np.array([900, 100, 30, 4, 1])
    lines = [[word] * count for word, count in zip("甲乙丙丁戊", counts, strict=True)]
    with build_trainer(lines, dim=4, sample=0, features="strokes") as (trainer, _):
        arguments = trainer.kernel_arguments
    thresholds, aliases = arguments.alias_table.T
    acceptance = thresholds / 2**32
    proposal = (acceptance + np.bincount(aliases, 1 - acceptance, len(counts))) / len(counts)
    np.testing.assert_allclose(proposal, counts**0.7 / sum(counts**0.7), rtol=1e-5)
    weights = proposal * arguments.negative_weights * arguments.shared_negative_count
    np.testing.assert_allclose(weights, 5 * counts**0.4 / sum(counts**0.4), rtol=1e-5)


@pytest.mark.parametrize("shape", [(0, 16), (1, 1, 16), (5000, 48), (3, 2049, 16), (4100, 7)])
def test_conversion_to_float16_frees_no_row_before_it_is_converted(shape):
    matrix = allocate_zeros(*shape)
    matrix[:] = np.random.default_rng(0).normal(size=shape)
    expected = matrix.astype(np.float16)
    with ThreadPool(2) as pool:
        actual = convert_to_float16(matrix, pool)
    np.testing.assert_array_equal(actual, expected, strict=True)
    rows = actual.reshape(-1, shape[-1])
    np.testing.assert_array_equal(read_float32_rows(rows, slice(1, 9)), rows[1:9])
