"""`--vectors blend`: combine the trained embeddings, the contexts and the spelling.

docs/models.md lists the steps. At most two matrices of the result's size exist at a time. Under
MPI a matrix is valid only in the rank's own rows, except after `RowPartition.allgather_rows`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.embeddings.cosines import compute_shrunk_mean, normalize_rows
from cw2vec_fast.embeddings.whitening import RIDGE, Float64Array, compute_covariance_power
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, Int64Array, allocate_zeros
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import split_characters
from cw2vec_fast.training.export.context_means import sum_context_vectors
from cw2vec_fast.training.export.derived_words import add_base_predictions, find_derivations
from cw2vec_fast.training.export.shared_characters import add_character_attention
from cw2vec_fast.training.hpc.row_partition import RowPartition

# Computes the rows of a slice of the vocabulary, so that the whole matrix is never in memory.
RowSource = Callable[[slice], Float32Array]
WeightedSource = tuple[float, RowSource]


def postprocess_embeddings(
    sources: Sequence[WeightedSource],
    contexts: RowSource | None,
    uses_spelling: BoolArray,
    corpus: EncodedCorpus,
    window: int,
    pool: ThreadPool,
    communicator: Communicator = SINGLE_PROCESS,
) -> Float32Array:
    """Combine several embeddings of each word into one.

    Args:
        sources: The input-side embeddings, each with its weight.
        contexts: The context vectors, if the model has them.
        uses_spelling: For each word, whether its characters are evidence of its meaning.
        corpus: The training corpus.
        window: The window size of the training run.
        pool: The threads to use.
        communicator: The ranks, which divide the work. All must call this function.

    Returns:
        A vector for each word. The mean squared norm is 1.
    """
    counts = corpus.vocabulary.counts
    partition = RowPartition(len(counts), pool, communicator)
    vectors = _sum_sources(sources, partition)
    if contexts is not None:
        _add_contexts(vectors, _standardize_source(contexts, partition), partition)
    _whiten_rows(vectors, tuning.INITIAL_WHITENING, counts, partition)
    _normalize_in_place(vectors, partition)
    _add_context_means(vectors, corpus, tuning.CONTEXT_WINDOW_FACTOR * window, partition)
    if uses_spelling.any():
        vectors = _add_spelling(vectors, corpus, uses_spelling, partition)
    _whiten_rows(vectors, tuning.FINAL_WHITENING, counts, partition)
    scales = (np.log1p(counts.sum() / counts) ** tuning.RARITY_POWER).astype(np.float32)

    def scale_rows(rows: slice) -> float:
        vectors[rows] = normalize_rows(vectors[rows]) * scales[rows, None]
        return float(np.square(vectors[rows]).sum())

    squared_norm = partition.sum_over_rows(scale_rows)
    scale = (len(counts) / max(squared_norm, 1e-30)) ** 0.5
    partition.map_local_rows(lambda rows: vectors[rows].__imul__(scale))
    partition.allgather_rows(vectors)
    return vectors


def _sum_sources(sources: Sequence[WeightedSource], partition: RowPartition) -> Float32Array:
    vectors = np.zeros((partition.row_count, sources[0][1](slice(0, 1)).shape[1]), np.float32)
    standardized_sources = [
        (np.float32(weight), _standardize_source(source, partition)) for weight, source in sources
    ]

    def add_sources(rows: slice) -> None:
        for weight, source in standardized_sources:
            vectors[rows] += weight * source(rows)

    partition.map_local_rows(add_sources)
    return vectors


def _add_contexts(vectors: Float32Array, contexts: RowSource, partition: RowPartition) -> None:
    """Add `contexts` to `vectors`, but subtract them in negatively correlated directions.

    Those directions encode a word's syntactic role, and would cancel in a plain sum.
    """
    cross_products = _multiply_transposed(vectors, contexts, partition)
    values, directions = partition.broadcast_value(
        np.linalg.eigh(cross_products + cross_products.T)
    )
    input_transform, context_transform = (
        (directions * np.where(values < 0, sign * tuning.OPPOSED_WEIGHT, 1)).astype(np.float32)
        for sign in (1, -1)
    )

    def combine_rows(rows: slice) -> None:
        vectors[rows] = vectors[rows] @ input_transform + contexts(rows) @ context_transform

    partition.map_local_rows(combine_rows)


def _add_context_means(
    vectors: Float32Array, corpus: EncodedCorpus, window: int, partition: RowPartition
) -> None:
    """Add to `vectors` their regression on each word's mean context, and normalize the sums."""
    counts = corpus.vocabulary.counts
    partition.allgather_rows(vectors)
    means = sum_context_vectors(vectors, corpus, window, partition.pool, partition.communicator)
    partition.reduce_rows(means)
    _normalize_in_place(means, partition)
    _center_rows(means, partition)
    _center_rows(vectors, partition)
    weights = counts.clip(0, tuning.COUNT_WEIGHT_CAP).astype(np.float32)[:, None]
    scatter = _multiply_transposed(means, lambda rows: means[rows] * weights[rows], partition)
    cross_products = _multiply_transposed(
        means, lambda rows: vectors[rows] * weights[rows], partition
    )
    inverse = compute_covariance_power(scatter, -1, ridge=RIDGE)
    transform = (inverse @ cross_products).astype(np.float32)
    rarities = (tuning.COUNT_WEIGHT_CAP / counts) ** tuning.CONTEXT_MEAN_RARITY_POWER
    weight = tuning.CONTEXT_MEAN_WEIGHT * _compute_size_factor(corpus)
    factors = (weight * rarities).astype(np.float32)[:, None]

    def add_predictions(rows: slice) -> None:
        vectors[rows] += factors[rows] * normalize_rows(means[rows] @ transform)

    partition.map_local_rows(add_predictions)
    _normalize_in_place(vectors, partition)


def _add_spelling(
    vectors: Float32Array, corpus: EncodedCorpus, uses_spelling: BoolArray, partition: RowPartition
) -> Float32Array:
    """Return the unit `vectors`, each moved toward the similar words that are spelled like it."""
    counts = corpus.vocabulary.counts
    deviations = _compute_cosine_deviations(vectors, partition)
    partition.allgather_rows(vectors)
    median_deviation = float(np.median(deviations))

    def compute_count_weights(prior_count: float) -> Float32Array:
        return np.asarray(np.sqrt(prior_count / (prior_count + counts)), np.float32)

    words = np.where(uses_spelling, np.array(corpus.vocabulary.words, object), "").tolist()
    characters, word_characters = split_characters(words)
    lengths = word_characters.row_sums
    weights = compute_count_weights(tuning.ATTENTION_PRIOR_COUNT) / lengths
    weights *= tuning.ATTENTION_WEIGHT * _compute_size_factor(corpus)
    weights *= (median_deviation / deviations).clip(0, tuning.MAX_SPARSITY) ** tuning.DENSITY_POWER
    weights *= np.where(
        lengths > 1, (2 / lengths) ** tuning.LENGTH_POWER, tuning.SINGLE_CHARACTER_WEIGHT
    )
    # Each rank adds some of the terms to any rows, and the results are then summed.
    pool, communicator = partition.pool, partition.communicator
    result = allocate_zeros(*vectors.shape)
    partition.map_local_rows(lambda rows: np.copyto(result[rows], vectors[rows]))
    character_words = word_characters.pattern.transpose(len(characters))
    thresholds = tuning.ATTENTION_THRESHOLD * deviations
    add_character_attention(
        result, vectors, character_words, thresholds, counts, weights, pool, communicator
    )
    if communicator.rank == 0:
        add_base_predictions(
            result,
            vectors,
            find_derivations({word: index for index, word in enumerate(words) if word}),
            tuning.DERIVATION_THRESHOLD * median_deviation,
            compute_count_weights(tuning.DERIVATION_PRIOR_COUNT),
            pool,
        )
    partition.reduce_rows(result)
    return result


def _compute_size_factor(corpus: EncodedCorpus) -> float:
    """Return the factor of the corrections to the trained vectors, by the size of `corpus`."""
    token_counts, factors = zip(*tuning.SIZE_FACTORS.items(), strict=True)
    return float(np.interp(np.log(corpus.token_count), np.log(token_counts), factors))


def _compute_cosine_deviations(vectors: Float32Array, partition: RowPartition) -> Float32Array:
    """Return the root mean square of each unit vector's cosines with all `vectors`."""
    scatter = _multiply_transposed(vectors, vectors.__getitem__, partition)
    covariance = (scatter / len(vectors)).astype(np.float32)
    variances = np.zeros(len(vectors), np.float32)
    partition.map_local_rows(
        lambda rows: np.vecdot(vectors[rows] @ covariance, vectors[rows], out=variances[rows])
    )
    partition.allgather_rows(variances)
    deviations: Float32Array = np.sqrt(variances.clip(1e-12))
    return deviations


def _whiten_rows(
    vectors: Float32Array, power: float, counts: Int64Array, partition: RowPartition
) -> None:
    """Center `vectors`, and scale each principal direction by its variance to `-power`."""
    _center_rows(vectors, partition)
    weights = (counts**tuning.WHITENING_COUNT_POWER).astype(np.float32)
    scatter = _multiply_transposed(
        vectors, lambda rows: vectors[rows] * weights[rows, None], partition
    )
    variances = np.linalg.eigvalsh(scatter)
    min_variance = variances[-tuning.WHITENED_DIRECTIONS :][0] / max(variances.mean(), 1e-30)
    floor = max(tuning.VARIANCE_FLOOR, min_variance)
    transform = compute_covariance_power(scatter, -power, floor=floor, rotate=True)
    transform = partition.broadcast_value(transform.astype(np.float32, order="C"))

    def transform_rows(rows: slice) -> None:
        vectors[rows] = vectors[rows] @ transform

    partition.map_local_rows(transform_rows)


def _normalize_in_place(vectors: Float32Array, partition: RowPartition) -> None:
    def normalize_slice(rows: slice) -> None:
        vectors[rows] = normalize_rows(vectors[rows])

    partition.map_local_rows(normalize_slice)


def _compute_mean(source: RowSource, partition: RowPartition) -> Float32Array:
    total = partition.sum_over_rows(lambda rows: source(rows).sum(axis=0))
    return compute_shrunk_mean(total, partition.row_count)


def _center_rows(vectors: Float32Array, partition: RowPartition) -> None:
    mean = _compute_mean(vectors.__getitem__, partition)
    partition.map_local_rows(lambda rows: vectors[rows].__isub__(mean))


def _standardize_source(source: RowSource, partition: RowPartition) -> RowSource:
    mean = _compute_mean(source, partition)
    return lambda rows: normalize_rows(source(rows) - mean)


def _multiply_transposed(
    vectors: Float32Array, source: RowSource, partition: RowPartition
) -> Float64Array:
    product = partition.sum_over_rows(lambda rows: vectors[rows].T @ source(rows), np.float64(0))
    return np.asarray(product, np.float64)
