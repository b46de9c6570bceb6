"""Pickles that release 0.2.0 wrote. Each contains an object and that release's results for it."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
INFO_KEYS = ["format", "words", "dimensions"]


@pytest.mark.parametrize("kind", ["model", "compact", "vectors", "fasttext"])
def test_a_released_pickle_gives_the_released_results(kind):
    with lzma.open(STORED_DIRECTORY / f"{kind}-0.2.0.pickle.xz") as file:
        loaded, expected = pickle.load(file)
    for vectors in (loaded, pickle.loads(pickle.dumps(loaded))):
        assert vectors.words == expected["words"]
        np.testing.assert_allclose(vectors.matrix, expected["matrix"], atol=1e-6)
        assert [word for word, _ in vectors.neighbors(vectors.words[1])] == expected["neighbors"]
        for key in INFO_KEYS:
            assert vectors.info()[key] == expected["info"][key]
