import numpy as np
from scipy.linalg import orthogonal_procrustes

from cw2vec_fast.embeddings.alignment import fit_rotation

GENERATOR = np.random.default_rng(0)
SOURCE, NOISE = GENERATOR.normal(size=(2, 5000, 9)).astype(np.float32)
TARGET = SOURCE @ GENERATOR.normal(size=(9, 9)).astype(np.float32) + 9 * NOISE


def test_the_rotation_agrees_with_scipy():
    expected, _ = orthogonal_procrustes(SOURCE, TARGET)
    np.testing.assert_allclose(fit_rotation(SOURCE, TARGET), expected, atol=1e-4)


def test_an_integer_weight_equals_repeating_the_pair():
    generator = np.random.default_rng(1)
    first, second = generator.integers(len(SOURCE), size=(2, 3000))
    repeat_counts = generator.integers(4, size=3000)
    expected, _ = orthogonal_procrustes(
        SOURCE[first.repeat(repeat_counts)], TARGET[second.repeat(repeat_counts)]
    )
    actual = fit_rotation(SOURCE, TARGET, repeat_counts.astype(np.float32), (first, second))
    np.testing.assert_allclose(actual, expected, atol=1e-4)
