"""Neighbor, similarity, axis and change queries, through the Python API."""

import numpy as np
import pytest
from helpers import PrefixOovVectors, convert_to_gensim
from scipy.linalg import orthogonal_procrustes

from cw2vec_fast import Cw2vecError, UnknownWordError, Vectors, train
from cw2vec_fast.errors import Cw2vecWarning

WORDS = [f"词{index}" for index in range(600)]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 12)).astype(np.float32)
VECTORS = Vectors(WORDS, MATRIX)


def approximate_ranking(ranking):
    return [(word, pytest.approx(score, abs=1e-5)) for word, score in ranking]


def normalize_rows(matrix):
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


@pytest.mark.parametrize(("positive", "negative"), [(1, 1), (2, 0), (5, 2), (0, 2)])
def test_several_words_rank_as_in_gensim(positive, negative):
    positive_words, negative_words = WORDS[:positive], WORDS[9 : 9 + negative]
    actual = VECTORS.neighbors(positive_words, 20, negative=negative_words)
    assert actual == approximate_ranking(
        convert_to_gensim(VECTORS).most_similar(positive_words, negative_words, topn=20)
    )


def test_a_vector_ranks_as_in_gensim():
    expected = approximate_ranking(convert_to_gensim(VECTORS).similar_by_vector(3 * MATRIX[5]))
    assert VECTORS.neighbors(3 * MATRIX[5]) == VECTORS.neighbors(MATRIX[5].tolist()) == expected
    with_negative = VECTORS.neighbors(MATRIX[5], negative="词6")
    assert with_negative == approximate_ranking(
        convert_to_gensim(VECTORS).most_similar([normalize_rows(MATRIX)[5]], ["词6"])
    )


@pytest.mark.parametrize(
    "query", [[], [1.0], [np.nan] * 12, np.zeros(12), MATRIX, ["词1", 2], None]
)
def test_a_query_that_is_neither_words_nor_a_vector_is_rejected(query):
    with pytest.raises(Cw2vecError):
        VECTORS.neighbors(query)


@pytest.mark.parametrize("value", [None, float("nan"), np.ones(3)])
def test_every_query_rejects_a_non_string_word(value):
    a, b = VECTORS.words[:2]
    for run_query in (
        lambda: VECTORS.neighbors([a, value]),
        lambda: VECTORS.neighbors(a, negative=value),
        lambda: VECTORS.similarity(a, value),
        lambda: VECTORS.axis(a, b, [a, value]),
        lambda: VECTORS.compare(VECTORS, [value]),
    ):
        with pytest.raises(Cw2vecError, match="expected words"):
            run_query()


def test_pairs_may_come_from_an_iterator():
    pairs = list(zip(VECTORS.words[:3], VECTORS.words[3:6], strict=True))
    assert list(VECTORS.similarities(iter(pairs))) == list(VECTORS.similarities(pairs))


def test_all_neighbors_matches_gensim():
    assert list(VECTORS.all_neighbors(4)) == [
        (w, approximate_ranking(convert_to_gensim(VECTORS).most_similar(w, topn=4))) for w in WORDS
    ]


def test_all_neighbors_skips_duplicate_words_and_zero_vectors():
    vectors = Vectors(["甲", "零", "甲", "乙"], np.array([[1, 0], [0, 0], [1, 0], [1, 1]]))
    expected = {
        "甲": approximate_ranking([("乙", 0.5**0.5)]),
        "乙": approximate_ranking([("甲", 0.5**0.5)]),
    }
    assert list(vectors.all_neighbors(1)) == list(expected.items())


def test_result_filters_apply_before_k(corpus):
    model = train(corpus, model="cbow", dim=8, epochs=1)
    word, min_count = model.words[0], int(np.median(model.counts))
    frequent_words = [
        candidate for candidate in model if model.counts[model.index[candidate]] >= min_count
    ]
    full_ranking = model.neighbors(word, len(model))
    expected = approximate_ranking([pair for pair in full_ranking if pair[0] in frequent_words][:5])
    assert model.neighbors(word, 5, min_count=min_count) == expected
    all_rankings = dict(model.all_neighbors(5, min_count=min_count))
    assert (list(all_rankings), all_rankings[word]) == (frequent_words, expected)
    assert model.neighbors(word, min_cosine=full_ranking[2][1]) == full_ranking[:3]
    with pytest.raises(Cw2vecError, match="needs a model's counts"):
        VECTORS.neighbors("词1", min_count=2)


def test_similarities_match_gensim():
    assert VECTORS.similarity("词1", "词2") == pytest.approx(
        convert_to_gensim(VECTORS).similarity("词1", "词2"), abs=1e-6
    )
    expected = pytest.approx(
        convert_to_gensim(VECTORS).n_similarity(WORDS[:3], WORDS[2:7]), abs=1e-6
    )
    assert VECTORS.similarity([*WORDS[:3], "无"], WORDS[2:7]) == expected
    error, cosine = VECTORS.similarities([("没", "无"), ("词1", "词1")])
    assert "'没'" in str(error) and cosine == pytest.approx(1)
    with pytest.raises(UnknownWordError, match="no word of '无'"):
        VECTORS.similarity(["词1"], ["无"])


def test_axis_extremes_match_gensim():
    high, low = (
        convert_to_gensim(VECTORS).most_similar(WORDS[:2], WORDS[2:4]),
        convert_to_gensim(VECTORS).most_similar(WORDS[2:4], WORDS[:2]),
    )
    expected = high + [(word, -score) for word, score in reversed(low)]
    assert VECTORS.axis(WORDS[:2], WORDS[2:4]) == approximate_ranking(expected)
    assert len(VECTORS.axis("词0", "词1", k=10**9)) == len(WORDS) - 2


def test_axis_poles_have_equal_weight():
    direction = normalize_rows(MATRIX)[:3].mean(axis=0) - normalize_rows(MATRIX)[3]
    expected = zip(
        WORDS, normalize_rows(MATRIX) @ direction / np.linalg.norm(direction), strict=True
    )
    assert PrefixOovVectors(WORDS, MATRIX).axis(
        ["词0", "词1", "新词2"], "词3", WORDS
    ) == approximate_ranking(expected)


@pytest.fixture(scope="module")
def vector_pair():
    """Return two sets of vectors that differ by a rotation and by noise that grows with rank.

    Ten frequent words have more noise than their rank predicts, but less than the rarest words.
    """
    random, words = np.random.default_rng(1), [f"词{index}" for index in range(5000)]
    first = random.normal(size=(5000, 30))
    noise = np.linspace(0.2, 1.2, 5000)[:, None]
    noise[50:550:50] = 0.9
    rotation = np.linalg.qr(random.normal(size=(30, 30)))[0]
    second = (first + noise * random.normal(size=first.shape)) @ rotation
    second *= random.uniform(0.1, 9, (5000, 1))
    return Vectors(words, first), Vectors(["新词", *words[1:]], second)


def test_alignment_matches_scipy_on_the_shared_unit_rows(vector_pair):
    first, second = vector_pair
    rotation, _ = orthogonal_procrustes(
        normalize_rows(second.matrix[1:]), normalize_rows(first.matrix[1:])
    )
    aligned = second.aligned_to(first)
    assert aligned.words == second.words
    np.testing.assert_allclose(aligned.matrix, second.matrix @ rotation, atol=1e-3)
    [change] = first.compare(second, "词7", neighbors=3)
    assert change.cosine == pytest.approx(
        normalize_rows(first.matrix)[7] @ normalize_rows(aligned.matrix)[7], abs=1e-5
    )
    assert change[3:] == tuple(list(dict(vectors.neighbors("词7", 3))) for vectors in vector_pair)


def test_change_scores_are_normalized_by_rank(vector_pair):
    first, second = vector_pair
    changes = first.compare(second, k=10)
    assert {change.word for change in changes} == {*first.words[50:550:50]}
    assert first.compare(second, [changes[3].word])[0].score == pytest.approx(changes[3].score)
    assert max(change.score for change in first.compare(first)) < 0.01


def test_untrained_words_are_not_reported_as_changed():
    words, other = ["</s>", *WORDS[1:]], MATRIX.copy()
    other[0], other[1], other[2] = -other[0], 0, other[3]
    assert Vectors(words, MATRIX).compare(Vectors(words, other), k=1)[0].word == "词2"


def test_too_few_shared_words_cause_a_warning():
    with pytest.warns(Cw2vecWarning, match="only 5 words are shared"):
        assert len(VECTORS.compare(Vectors(WORDS[:5], MATRIX[5:10]))) == 5
