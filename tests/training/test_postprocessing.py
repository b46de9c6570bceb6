"""Post-processing of the embeddings (`--vectors blend`), checked against NumPy references."""

from types import SimpleNamespace

import numpy as np
import pytest

from cw2vec_fast.config import tuning
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import split_characters
from cw2vec_fast.training.export import postprocessing, shared_characters
from cw2vec_fast.training.export.context_means import sum_context_vectors
from cw2vec_fast.training.export.derived_words import add_base_predictions, find_derivations
from cw2vec_fast.training.export.postprocessing import postprocess_embeddings
from cw2vec_fast.training.hpc.row_partition import RowPartition
from cw2vec_fast.training.sgd.loss import compute_keep_probabilities


@pytest.fixture
def pool():
    with ThreadPool(1) as pool:
        yield pool


@pytest.fixture
def build_corpus(tmp_path):
    with (tmp_path / "token_ids").open("w+b", buffering=0) as file:

        def build(counts, sentences=((0,),), words=None):
            token_ids = [token_id for first, *rest in sentences for token_id in (~first, *rest)]
            file.seek(0)
            file.write(np.array(token_ids, np.int32).tobytes())
            words = words or [str(index) for index in range(len(counts))]
            vocabulary = Vocabulary(words, np.asarray(counts, np.int64))
            return SimpleNamespace(vocabulary=vocabulary, file=file, token_count=len(token_ids))

        yield build


def generate_matrix(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def run_postprocessing(inputs, corpus, pool, contexts=None, uses_spelling=False):
    return postprocess_embeddings(
        [(1, inputs.__getitem__)],
        None if contexts is None else contexts.__getitem__,
        np.full(len(inputs), uses_spelling),
        corpus,
        2,
        pool,
    )


def test_negatively_correlated_direction_is_preserved(build_corpus, pool):
    inputs = generate_matrix(500, 8)
    contexts = inputs * np.float32([-1, 1, 1, 1, 1, 1, 1, 1])
    vectors = run_postprocessing(inputs, build_corpus(np.ones(500)), pool, contexts)
    recovered = vectors @ np.linalg.lstsq(vectors, inputs, rcond=None)[0]
    for column in range(8):
        assert np.corrcoef(recovered[:, column], inputs[:, column])[0, 1] > 0.9


def test_frequent_words_have_smaller_norms_and_no_dimension_encodes_the_count(build_corpus, pool):
    counts = 10**6 // np.arange(1, 2001)
    vectors = run_postprocessing(generate_matrix(2000, 32), build_corpus(counts), pool)
    norms = np.linalg.norm(vectors, axis=1)
    np.testing.assert_array_less(norms[:100], norms[1:101])
    assert norms[:3].max() < 0.6 * norms[-1000:].min()
    assert abs(np.corrcoef(np.log(counts), vectors.T)[0, 1:]).max() < 0.1


def test_whitening_preserves_the_ratios_of_low_variance_directions(pool, monkeypatch):
    monkeypatch.setattr(tuning, "WHITENED_DIRECTIONS", 4)

    def compute_variances(power):
        vectors = generate_matrix(2000, 8) * np.linspace(2, 0.5, 8, dtype=np.float32)
        postprocessing._whiten_rows(vectors, power, np.ones(2000), RowPartition(2000, pool))
        return vectors.var(axis=0)

    whitened, plain = compute_variances(0.5), compute_variances(0)
    np.testing.assert_allclose(whitened[:4], whitened[0], rtol=1e-3)
    np.testing.assert_allclose(whitened[3:] / whitened[3], plain[3:] / plain[3], rtol=1e-3)


@pytest.mark.usefixtures("simd_kernel")
@pytest.mark.parametrize("dim", [3, 21, 100])
def test_context_sums_match_the_reference(build_corpus, pool, dim):
    generator = np.random.default_rng(0)
    sentences = [generator.integers(30, size=length) for length in generator.integers(1, 20, 100)]
    counts = np.bincount(np.concatenate(sentences))
    vectors = generate_matrix(30, dim)
    weights = compute_keep_probabilities(counts, tuning.CONTEXT_SAMPLE)
    centered = vectors - np.average(vectors, axis=0, weights=counts * weights) * 30 / 31
    expected = np.zeros((30, dim))
    for sentence in sentences:
        for position, neighbor in np.ndindex(len(sentence), len(sentence)):
            if 1 <= (distance := abs(position - neighbor)) <= 9:
                weight = max(distance**-tuning.CONTEXT_DECAY, tuning.MIN_CONTEXT_WEIGHT)
                context = sentence[neighbor]
                expected[sentence[position]] += weight * weights[context] * centered[context]
    sums = sum_context_vectors(vectors, build_corpus(counts, sentences), 9, pool)
    np.testing.assert_allclose(sums, expected, atol=1e-4)


def test_occurrences_of_a_frequent_word_are_sampled(build_corpus, pool, monkeypatch):
    monkeypatch.setattr(tuning, "CONTEXT_SAMPLE", 0)
    corpus = build_corpus([40_000, 40_000], [(0, 1)] * 40_000)
    sums = sum_context_vectors(np.float32([[-1], [1]]), corpus, 1, pool)
    np.testing.assert_allclose(sums[:, 0] / tuning.MAX_CONTEXT_OCCURRENCES, [1, -1], atol=0.15)


def test_character_attention_matches_the_reference(pool, monkeypatch):
    monkeypatch.setattr(shared_characters, "_ROWS_PER_BATCH", 4)
    monkeypatch.setattr(tuning, "MAX_ATTENTION_CANDIDATES", 10)
    generator = np.random.default_rng(0)
    words = ["".join(generator.choice(list("天地人山水火"), 1 + index % 3)) for index in range(60)]
    vectors, counts = normalize_rows(generate_matrix(60, 5)), 10**4 // np.arange(1, 61)
    thresholds, weights = generator.uniform(0.2, 0.6, (2, 60)).astype(np.float32)
    expected = np.zeros((60, 5))
    for index, word in enumerate(words):
        for character in set(word):
            candidates = [other for other in range(60) if character in words[other]][:10]
            others = [other for other in candidates if other != index]
            margins = (
                vectors[others] @ vectors[index] - (thresholds[others] + thresholds[index]) / 2
            )
            reliability = counts[others] / (counts[others] + tuning.CANDIDATE_PRIOR_COUNT)
            attention = np.exp(margins / tuning.ATTENTION_TEMPERATURE)
            attention *= reliability
            size = len(candidates) + tuning.NULL_CANDIDATE_COUNT
            total = attention.sum() + tuning.ATTENTION_NULL_WEIGHT * size**0.5
            expected[index] += weights[index] * attention @ vectors[others] / total
    actual, character_words = np.zeros((60, 5), np.float32), split_characters(words)[1].pattern
    shared_characters.add_character_attention(
        actual, vectors, character_words.transpose(6), thresholds, counts, weights, pool
    )
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_shared_character_joins_only_words_with_similar_contexts(build_corpus, pool):
    words = ["香味", "香气", "香蕉", *(chr(0x4E00 + index) for index in range(997))]
    inputs = generate_matrix(1000, 100)
    inputs[1] += inputs[0]
    corpus = build_corpus(np.full(1000, 2000), words=words)
    corpus.vocabulary.counts[0] = 10
    before, after = (
        normalize_rows(run_postprocessing(inputs, corpus, pool, uses_spelling=uses_spelling))
        for uses_spelling in (False, True)
    )
    assert before[1] @ before[0] < 0.75 < 0.85 < after[1] @ after[0]
    assert after[2] @ after[0] < 0.2


def test_derived_words_are_found_with_their_bases_and_patterns():
    words = "看 想 干净 研究 现代 工业 看法 看看 想想 看一看 看来看去".split()
    words += "干干净净 研究研究 现代化 工业化".split()
    derivations = find_derivations({word: index for index, word in enumerate(words)})
    actual = [
        (words[word_id], words[base_id], pattern_id, is_reduplication)
        for word_id, base_id, pattern_id, is_reduplication in zip(*derivations, strict=True)
    ]
    assert actual == [
        ("看看", "看", 0, True),
        ("想想", "想", 0, True),
        ("看一看", "看", 1, True),
        ("看来看去", "看", 2, True),
        ("干干净净", "干净", 3, True),
        ("研究研究", "研究", 4, True),
        ("现代化", "现代", 5, False),
        ("工业化", "工业", 5, False),
    ]


def test_base_predictions_match_the_reference(pool):
    words = "现代 工业 绿色 东西 看 现代化 工业化 绿色化 东西向 看看".split()
    pairs = [(5, 0, "化"), (6, 1, "化"), (7, 2, "化"), (8, 3, "向"), (9, 4, "reduplication")]
    vectors, weights = normalize_rows(generate_matrix(10, 4)), np.linspace(0.5, 1, 10)
    cosines = {word: vectors[word] @ vectors[base] for word, base, _ in pairs}
    prior_count, gates = tuning.PATTERN_PRIOR_COUNT, {}
    for word, _, pattern in pairs:
        others = [cosines[other] for other, _, name in pairs if name == pattern and other != word]
        mean = np.mean(others + [np.mean(list(cosines.values()))] * prior_count)
        gates[word] = 1 / (1 + np.exp(-(cosines[word] + mean) / 2 / tuning.DERIVATION_TEMPERATURE))
    expected = np.zeros((10, 4))
    for word, base, pattern in pairs:
        members = [(derived, stem) for derived, stem, name in pairs if name == pattern]
        offset = sum(
            gates[derived] * (vectors[derived] - vectors[stem]) for derived, stem in members
        )
        offset /= sum(gates[derived] for derived, _ in members) + prior_count
        weight = tuning.REDUPLICATION_WEIGHT if pattern == "reduplication" else tuning.AFFIX_WEIGHT
        expected[word] = weight * weights[word] * gates[word] * (vectors[base] + offset)
    actual = np.zeros((10, 4), np.float32)
    derivations = find_derivations({word: index for index, word in enumerate(words)})
    add_base_predictions(actual, vectors, derivations, 0, weights, pool)
    np.testing.assert_allclose(actual, expected, atol=1e-5)
