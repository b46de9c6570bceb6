"""The compiled candidate scoring, against a reference implementation that uses sets."""

import math
import random
import re

import numpy as np
import pytest

from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.embeddings.oov.typos import TypoCorrector
from cw2vec_fast.subwords.character_tables.bundled import read_table

STROKES, COMPONENTS, READINGS = map(read_table, ("strokes", "components", "readings"))
CHARACTERS = "己已未末人入二三青清请情晴轻亲因应音在再坐做长常张脏男蓝绿路的得地行形航儿嗯"
FUZZY_INITIALS = {"zh": "z", "ch": "c", "sh": "s", "n": "l", "r": "l", "f": "h"}
GROUPS = [{*"zcsjqx"}, {*"bp"}, {*"dt"}, {*"gk"}, {"", "y", "w"}]


def compare_readings(one, other):
    (i, f), (j, g) = (re.match("([zcs]h|[^aeiouv]?)([a-z]*)", r).groups() for r in (one, other))
    final = f.replace("ng", "n").replace("v", "u") == g.replace("ng", "n").replace("v", "u")
    fuzzy = {FUZZY_INITIALS.get(i, i), FUZZY_INITIALS.get(j, j)}
    return {
        "reading": one == other,
        "initial": i == j,
        "final": final,
        "fuzzy_syllable": final and len(fuzzy) == 1,
        "syllable_group": final and (len(fuzzy) == 1 or any(fuzzy <= group for group in GROUPS)),
    }


def compare_characters(a, b):
    readings_a, readings_b = READINGS[a].split(","), READINGS[b].split(",")
    found = {
        name: 1
        for x in readings_a
        for y in readings_b
        for name, same in compare_readings(x, y).items()
        if same
    }
    x, y = COMPONENTS[a], COMPONENTS[b]
    s, t = ({f"0{STROKES[c]}0"[i : i + 3] for i in range(len(STROKES[c]))} for c in (a, b))
    return found | {
        "primary_syllable": readings_a[0][:-1] == readings_b[0][:-1],
        "radical": x[0] == y[0],
        "main_component": len(x) > 1 and x[1:2] == y[1:2],
        "other_component": bool({*x[1:]} & {*y} or {*x} & {*y[1:]}),
        "containment": a in y or b in x,
        "numerals": {a, b} <= {*"二三"},
        "strokes": 200 * len(s & t) // (len(s) + len(t)) / 100,
    }


def compute_reference(word, vector, scales, words, counts, matrix, parameters):
    norms, initial_norm = np.linalg.norm(matrix, axis=1), np.linalg.norm(vector)
    units, frequencies = matrix / norms[:, None], counts / counts.min()
    odds, direction = np.zeros(len(words)), vector / initial_norm
    for position, typed in enumerate(word):
        pattern = f"{word[:position]}.{word[position + 1 :]}"
        rows = [row for row, known in enumerate(words) if re.fullmatch(pattern, known)]
        occurrences = np.array([known.count(typed) for known in words])
        for row in rows:
            features = compare_characters(typed, words[row][position]) | {
                "prior": 1,
                "frequency": math.log(frequencies[row]),
                "candidate_count": math.log(len(rows)),
                "is_long": len(word) > 2,
                "typed_word_count": math.log1p(occurrences.sum()),
                "typed_frequency": math.log1p(occurrences @ frequencies),
            }
            odds[row] = np.exp(
                sum(v * np.array(parameters.weights[n]) for n, v in features.items())
            ).sum()
            direction = direction + scales[1] * parameters.neighbor_weight * units[row] / len(rows)
    probabilities = odds / (1 + odds.sum())
    probabilities[probabilities <= 0.005] = 0
    direction = direction + scales[0] * parameters.correction_weight * probabilities @ units
    expected_norm = initial_norm + scales[0] * probabilities @ (norms - initial_norm)
    return direction / np.linalg.norm(direction) * expected_norm, probabilities


@pytest.mark.parametrize("has_strokes", [True, False])
def test_vectors_and_probabilities_match_the_reference(has_strokes):
    sampler, generator = random.Random(0), np.random.default_rng(0)
    sampled = ("".join(sampler.choices(CHARACTERS, k=sampler.choice([2, 3]))) for _ in range(2200))
    distinct = list(dict.fromkeys(sampled))
    words, queries = distinct[:-80], distinct[-80:] + [word[:2] + word for word in distinct[:3]]
    counts = generator.integers(3, 300, len(words))
    matrix, vectors = (generator.normal(size=(len(w), 7)).astype("f4") for w in (words, queries))
    parameters = TypoParameters.create_default([], has_strokes)
    scales = generator.random((len(queries), 2), np.float32)
    scales[::2] = 1
    results = [
        compute_reference(*query, words, counts, matrix, parameters)
        for query in zip(queries, vectors, scales, strict=True)
    ]
    expected, probabilities = zip(*results, strict=True)
    corrector = TypoCorrector(words, counts, matrix, STROKES if has_strokes else {}, parameters)
    candidates = corrector.score_candidates(queries)
    corrector.adjust_vectors(vectors, candidates, *scales.T.copy())
    np.testing.assert_allclose(vectors, expected, atol=1e-4)
    np.testing.assert_allclose(
        candidates.best_probabilities, np.max(probabilities, axis=1), atol=1e-5
    )
    assert candidates.best_rows.tolist() == [
        row.argmax() if row.any() else -1 for row in probabilities
    ]
