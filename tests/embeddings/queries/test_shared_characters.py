"""Searches that exclude shared characters, against an exhaustive reference."""

from itertools import product

import numpy as np
import pytest

from cw2vec_fast import Cw2vecError, Vectors
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.queries import search

# 一 and 帀 differ by 4096 code points, so they are in one bucket of the hash table.
WORDS = ["".join(letters) for n in (1, 2, 3) for letters in product("一帀甲𠮷a", repeat=n)]
MATRIX = normalize_rows(np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32))
VECTORS = Vectors(WORDS, MATRIX, counts=np.arange(len(WORDS)) % 3 + 1)


def find_expected_words(positive, negative=(), min_count=1):
    target = VECTORS.embed(positive).sum(axis=0) - VECTORS.embed(negative).sum(axis=0)
    rows = [row for row in np.argsort(-MATRIX @ target) if VECTORS.counts[row] >= min_count]
    words = [WORDS[row] for row in rows if set("".join(positive)).isdisjoint(WORDS[row])]
    return [word for word in words if word not in negative][:10]


@pytest.mark.parametrize("min_count", [None, 2])
def test_all_neighbors(min_count, monkeypatch):
    monkeypatch.setattr(search, "BLOCK_SIZE", 16)
    rankings = dict(VECTORS.all_neighbors(min_count=min_count, exclude_shared_characters=True))
    assert len(rankings) == (VECTORS.counts >= (min_count or 1)).sum()
    for word, ranking in rankings.items():
        assert list(dict(ranking)) == find_expected_words([word], min_count=min_count or 1)


def test_several_words_and_vectors():
    assert VECTORS.neighbors(["一帀甲", "𠮷a"], exclude_shared_characters=True) == []
    with pytest.raises(Cw2vecError, match="requires a query of words"):
        VECTORS.neighbors(MATRIX[0], exclude_shared_characters=True)


def test_command_with_together_and_negative(cli, tmp_path):
    VECTORS.save(path := tmp_path / "vectors.bin")
    flags = ["--together", "--negative", "𠮷", "--exclude-shared-characters"]
    lines = cli("neighbors", path, "一", "甲a", *flags).stdout
    printed = [line.split("\t")[1] for line in lines.splitlines()]
    assert printed == find_expected_words(["一", "甲a"], ["𠮷"])
