"""The synonym, typo, sentence and axis tasks, case-insensitive matching, and the summary table."""

import csv
import json

import numpy as np
import pytest
from helpers import PrefixOovVectors
from scipy.stats import spearmanr

from cw2vec_fast import Vectors, train
from cw2vec_fast.evaluation import evaluate, read_set

# Every pair of 20 characters, so that many words share a character.
WORDS = [chr(0x4E00 + first) + chr(0x4E00 + second) for first in range(20) for second in range(20)]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
UNIT_VECTORS = MATRIX / np.linalg.norm(MATRIX, axis=1, keepdims=True)
PLAIN_VECTORS, MODEL = Vectors(WORDS, MATRIX), PrefixOovVectors(WORDS, MATRIX)


@pytest.fixture
def evaluate_rows(tmp_path):
    def write_and_evaluate(task, rows, files, **options):
        path = tmp_path / task
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), "utf-8")
        result = evaluate(files, read_set(task, path), **options)
        return {score.metric: score.values for score in result.scores}, result

    return write_and_evaluate


def find_neighbors(word):
    """Return the ten nearest neighbors of `word`, ignoring a 新 prefix, by a full sort."""
    order = np.argsort(-UNIT_VECTORS @ UNIT_VECTORS[WORDS.index(word.removeprefix("新"))])
    return [WORDS[row] for row in order if WORDS[row] != word][:10]


def approximate_percentage(hits):
    return pytest.approx(100 * np.mean(list(hits)))


def test_synonyms_agree_with_a_full_sort(evaluate_rows):
    rng = np.random.default_rng(1)
    groups = [rng.choice(WORDS, 12, replace=False).tolist() for _ in range(30)]
    groups = [[*group, f"新{rng.choice(WORDS)}"] for group in groups] + [["无", WORDS[0]]]
    synonyms = {}
    for group in groups:
        for word in group:
            synonyms.setdefault(word, set()).update({*group} & {*WORDS} - {word})
    known_queries = [word for word, others in synonyms.items() if others and word in WORDS]
    known_hits, disjoint_hits = [], []
    for word in known_queries:
        neighbors = set(find_neighbors(word))
        known_hits.append(bool(synonyms[word] & neighbors))
        if disjoint_synonyms := {other for other in synonyms[word] if not {*other} & {*word}}:
            disjoint_hits.append(bool(disjoint_synonyms & neighbors))
    oov_hits = [
        word != "无" and bool(synonyms[word] & {*find_neighbors(word)})
        for word in {*synonyms} - {*WORDS}
    ]
    actual, result = evaluate_rows("synonyms", groups, [PLAIN_VECTORS, MODEL])
    assert result.shared == len(known_queries)
    assert actual == {
        "known": [approximate_percentage(known_hits)] * 2,
        "apart": [approximate_percentage(disjoint_hits)] * 2,
        "unseen": [None, approximate_percentage(oov_hits)],
    }


def test_typos_are_scored_if_the_typo_is_oov_and_the_correction_is_known(evaluate_rows):
    last_hit, first_miss = find_neighbors(WORDS[0])[8:]  # Ranks 10 and 11, counting WORDS[0].
    pairs = [(f"新{WORDS[0]}", last_hit), (f"新{WORDS[0]}", first_miss), ("无", WORDS[0])]
    actual, result = evaluate_rows(
        "typos", [*pairs, WORDS[:2], ("新", "无")], [PLAIN_VECTORS, MODEL]
    )
    assert (actual, result.shared) == ({"found": [None, pytest.approx(100 / 3)]}, 3)


def test_only_the_typo_task_enables_typo_correction(evaluate_rows):
    class CorrectableVectors(Vectors):
        def with_typo_correction(self):
            return MODEL

    files, rows = [CorrectableVectors(WORDS, MATRIX)], [(f"新{WORDS[0]}", WORDS[0])]
    assert evaluate_rows("typos", rows, files)[0] == {"found": [100]}
    assert evaluate_rows("synonyms", rows, files)[0]["unseen"] == [None]


@pytest.mark.parametrize("options", [{"model": "glove"}, {"model": "cbow"}, {"features": "word"}])
def test_model_without_subword_features_has_no_typo_score(evaluate_rows, corpus, options):
    model = train(corpus, dim=8, epochs=1, **options)
    typos = [("新" + model.words[0], model.words[0])]
    assert evaluate_rows("typos", typos, [model])[0] == {"found": [None]}


def test_sentences_agree_with_scipy(evaluate_rows):
    rng = np.random.default_rng(2)
    rows, ratings = rng.integers(len(WORDS), size=(50, 2, 4)), rng.integers(6, size=50)
    texts = [
        [" ".join(["无", *(WORDS[row] for row in sentence)]) for sentence in pair] for pair in rows
    ]
    means = MATRIX[rows].sum(axis=2)
    means /= np.linalg.norm(means, axis=2, keepdims=True)
    expected = spearmanr([*ratings, 3], [*(means[:, 0] * means[:, 1]).sum(axis=1), 0])[0]
    rated_pairs = [(*pair, rating) for pair, rating in zip(texts, ratings, strict=True)]
    actual, result = evaluate_rows(
        "sentences", [*rated_pairs, ("无", WORDS[0], 3)], [PLAIN_VECTORS]
    )
    assert (actual, result.covered) == ({"spearman": [pytest.approx(100 * expected)]}, [50])


def test_axes_agree_with_numpy(evaluate_rows):
    projections = (UNIT_VECTORS[:5] - UNIT_VECTORS[5:10]) @ UNIT_VECTORS.T
    expected = abs(np.corrcoef(np.log1p(np.arange(len(WORDS))), projections)[0, 1:]).mean()
    actual, _ = evaluate_rows("axes", zip(WORDS[:5], WORDS[5:10], strict=True), [PLAIN_VECTORS])
    assert actual == {"frequency": [pytest.approx(100 * expected, rel=1e-4)]}


@pytest.mark.parametrize("task", ["synonyms", "typos", "axes"])
def test_uncovered_set_gives_no_score(evaluate_rows, task):
    actual, _ = evaluate_rows(task, [("无", "没")], [PLAIN_VECTORS, MODEL])
    assert all(values == [None, None] for values in actual.values())


def test_analogy_with_limit_and_ignore_case_matches_word2vec(cli, tmp_path):
    rng = np.random.default_rng(3)
    words = [f"{rng.choice(['ab', 'Ab', 'AB'])}{rng.integers(120)}" for _ in WORDS]
    Vectors(words, MATRIX).save(tmp_path / "v.bin")
    uppercase_words = [word.upper() for word in words[:300]]
    questions, is_correct = [], []
    for _ in range(400):
        query_rows = [uppercase_words.index(word) for word in rng.choice(uppercase_words, 3)]
        scores = UNIT_VECTORS[:300] @ ([-1, 1, 1] @ UNIT_VECTORS[query_rows])
        scores[query_rows] = -9
        best, second = np.argsort(-scores)[:2]
        answer = uppercase_words[rng.choice([best, second])]
        questions.append(" ".join([*(uppercase_words[row] for row in query_rows), answer]).lower())
        is_correct.append(answer == uppercase_words[best])
    options = ("--analogy", "-", "--limit", 300, "--ignore-case", "--json")
    report = cli("evaluate", "v.bin", *options, stdin="\n".join(questions)).stdout
    [result] = json.loads(report)["results"]
    assert (result["shared"], result["scores"][0]["values"]) == (
        400,
        [approximate_percentage(is_correct)],
    )


def test_synonyms_can_ignore_case(evaluate_rows):
    files = [Vectors(["GDP", "Gnp", "gdp"], MATRIX[:3])]
    groups = [("gdp", "GNP"), ("Gdp", "gnp")]
    assert evaluate_rows("synonyms", groups, files)[0]["known"] == [None]
    assert evaluate_rows("synonyms", groups, files, ignore_case=True)[0]["known"] == [100]


def test_summary_has_one_row_per_file_with_differing_settings(cli, corpus, tmp_path):
    for name, window in (("a.cw2vec", 2), ("=b.cw2vec", 3), ("c.bin", 4)):
        model = train(corpus, tmp_path / name, model="cbow", dim=8, epochs=1, window=window)
    pairs = "".join(
        f"{model.words[0]} {word} {rating}\n" for rating, word in enumerate(model.words[1:9])
    )
    (tmp_path / "配对.txt").write_text(pairs, "utf-8")
    command = ("evaluate", "a.cw2vec", "=b.cw2vec", "c.bin", "--similarity", "配对.txt", "-o")
    assert cli(*command, "summary.csv").stdout == cli(*command, "summary.json").stdout == ""
    rows = list(csv.reader((tmp_path / "summary.csv").read_text("utf-8-sig").splitlines()))
    report = json.loads((tmp_path / "summary.json").read_bytes())
    assert report["settings"] == [{"window": 2}, {"window": 3}, {}]
    assert list(zip(*rows, strict=True)) == [
        ("file", "a.cw2vec", "'=b.cw2vec", "c.bin"),
        ("window", "2", "3", "-"),
        ("配对", *(f"{value:.2f}" for value in report["results"][0]["scores"][0]["values"])),
    ]
