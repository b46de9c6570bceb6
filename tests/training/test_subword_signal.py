"""The defaults detect words whose subwords do not predict their contexts."""

import random

import numpy as np
import pytest

from cw2vec_fast import UnknownWordError, train

GROUP_COUNT, GROUP_SIZE = 60, 30
HAN = [chr(code) for code in range(0x4E00, 0x5200)]
ID_GENERATORS = {
    "digits": lambda generator, _group: str(generator.randrange(10**5, 10**6)),
    "hex": lambda generator, _group: f"{generator.getrandbits(64):016x}",
    "prefixed": lambda generator, _group: f"商品_{generator.randrange(10**6)}",
    "letters": lambda generator, _group: "".join(
        generator.choices("abcdefghijklmnopqrstuvwxyz", k=6)
    ),
    "han": lambda generator, _group: "".join(generator.choices(HAN, k=3)),
}
FAST_OPTIONS = {"dim": 8, "epochs": 1, "threads": 1}


def generate_compositional_word(generator, group):
    return HAN[group] + "".join(generator.choices(HAN[GROUP_COUNT:], k=2))


def generate_corpus(generate_word):
    generator = random.Random(0)
    groups = [
        [generate_word(generator, group) for _ in range(GROUP_SIZE)] for group in range(GROUP_COUNT)
    ]
    return groups, [generator.choices(generator.choice(groups), k=10) for _ in range(3000)]


def compute_group_purity(model, groups):
    return np.mean(
        [other in group for group in groups for other, _ in model.neighbors(group[0], 10)]
    )


@pytest.mark.parametrize("id_format", ID_GENERATORS)
def test_ids_are_trained_without_subwords(id_format):
    groups, lines = generate_corpus(ID_GENERATORS[id_format])
    model = train(lines, dim=32, threads=1)
    assert model.settings.features == "word"
    assert compute_group_purity(model, groups) >= 0.98
    with pytest.raises(UnknownWordError):
        model[groups[0][0][:-1]]


def test_informative_or_requested_subwords_are_used():
    _, lines = generate_corpus(generate_compositional_word)
    assert "strokes" in train(lines, **FAST_OPTIONS).settings.features
    _, lines = generate_corpus(ID_GENERATORS["digits"])
    model = train(lines, features="characters,word", **FAST_OPTIONS)
    assert model.settings.features == "characters,word"


@pytest.mark.parametrize("is_numbered", [False, True])
def test_duplicate_text_is_no_evidence_of_ids(is_numbered):
    generator = random.Random(0)
    words = ["".join(generator.choices(HAN[:200], k=2)) for _ in range(3000)]
    lines = [generator.choices(words, k=20) for _ in range(500)] * 5
    if is_numbered:
        lines = [[str(index), *line] for index, line in enumerate(lines)]
    assert "strokes" in train(lines, **FAST_OPTIONS).settings.features


def test_ids_among_words_lose_only_their_own_subwords():
    words, text_lines = generate_corpus(generate_compositional_word)
    ids, id_lines = generate_corpus(ID_GENERATORS["digits"])
    model = train(text_lines + id_lines, dim=32, threads=1)
    assert compute_group_purity(model, ids) >= 0.98
    assert model.neighbors(HAN[7] + "龘")[0][0] in words[7]
