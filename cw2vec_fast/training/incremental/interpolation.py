"""Map the trained vectors to the pretrained space, and interpolate the two for each word."""

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.embeddings.whitening import Float64Array, compute_covariance_power
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray
from cw2vec_fast.training.incremental.vocabulary_match import VocabularyMatch

_TARGET_RIDGE, _SOURCE_RIDGE, _COVARIANCE_RIDGE = 1e-6, 0.1, 0.01
# Directions with a lower canonical correlation are nearly unrelated, and are scaled down.
_MIN_CORRELATION = 0.02


def interpolate_embeddings(match: VocabularyMatch, trained: Model) -> Float32Array:
    """Return a vector for each word of `trained`. The words in `match` keep their norms."""
    norms = np.linalg.norm(match.shared_vectors, axis=1)
    is_nonzero = norms > 0
    shared_ids, norms = match.shared_ids[is_nonzero], norms[is_nonzero]
    targets = match.shared_vectors[is_nonzero] / norms[:, None]
    corpus_counts = trained.data.vocabulary.counts
    prior_counts, counts = match.prior_counts[shared_ids], corpus_counts[shared_ids]
    weights = (1 / (1 / prior_counts + 1 / counts + 1 / tuning.COUNT_WEIGHT_CAP)).astype(np.float32)

    sources = [(1.0, trained.matrix)]
    if trained.data.encoder.settings.has_context_vectors:
        pair = (trained.inputs[0], trained.outputs[: len(trained), 0])
        concatenated = np.hstack([normalize_rows(rows - rows.mean(axis=0)) for rows in pair])
        sources.append((tuning.TRAINED_PAIR_WEIGHT, concatenated))
    vectors = normalize_rows(
        np.sum(
            [weight * align_rows(rows, shared_ids, targets, weights) for weight, rows in sources],
            axis=0,
        )
    )
    if not match.pretrained.is_frozen:
        squared_distances = np.square(vectors[shared_ids] - targets).sum(axis=1)
        fractions = compute_update_fractions(squared_distances, prior_counts, counts)[:, None]
        vectors[shared_ids] = match_covariance(
            normalize_rows(targets + fractions * (vectors[shared_ids] - targets)), targets, weights
        )
    # A new word gets the typical norm of pretrained words with its count.
    clipped_counts = corpus_counts.clip(prior_counts.min(), prior_counts.max())
    all_norms = _fit_log_quadratic(prior_counts, norms, clipped_counts)
    all_norms[shared_ids] = norms
    vectors *= all_norms[:, None]
    if match.pretrained.is_frozen:
        vectors[match.shared_ids] = match.shared_vectors
    return vectors


def align_rows(
    rows: Float32Array, shared_ids: IndexArray, targets: Float32Array, weights: Float32Array
) -> Float32Array:
    """Map `rows` to the space of `targets`, and match the mean and the covariance of `targets`.

    This solves the orthogonal Procrustes problem between the two whitened sets. Least squares
    would shrink the poorly predicted directions, and repeated runs would eliminate them.

    Args:
        rows: The vectors to map.
        shared_ids: The index in `rows` that corresponds to each row of `targets`.
        targets: The pretrained vectors.
        weights: The weight of each row of `targets` in the fit.

    Returns:
        The mapped rows, normalized.
    """
    weights = weights / weights.sum()
    rows = normalize_rows(rows)
    rows -= weights @ rows[shared_ids]
    mean, sqrt_weights = weights @ targets, np.sqrt(weights)[:, None]
    source, target = rows[shared_ids] * sqrt_weights, (targets - mean) * sqrt_weights
    whitening = compute_covariance_power(_compute_scatter(source), -0.5, ridge=_SOURCE_RIDGE)
    coloring = compute_covariance_power(_compute_scatter(target), 0.5, ridge=_TARGET_RIDGE)
    cross_covariance = np.asarray(source.T @ target, np.float64)
    cross_correlation = whitening @ cross_covariance @ np.linalg.pinv(coloring)
    left, correlations, right = np.linalg.svd(cross_correlation, full_matrices=False)
    rotation = left * (correlations / _MIN_CORRELATION).clip(0, 1) @ right
    return normalize_rows(rows @ (whitening @ rotation @ coloring).astype(np.float32) + mean)


def match_covariance(
    rows: Float32Array, targets: Float32Array, weights: Float32Array
) -> Float32Array:
    """Give `rows` the mean and the covariance of `targets`, with the minimum displacement.

    Interpolation reduces the variance in the directions where two sets of vectors differ, so
    without this step each run would reduce the effective rank. For the covariances S of `rows`
    and T of `targets`, the linear map is S^-½ (S^½ T S^½)^½ S^-½.

    Args:
        rows: The vectors to map.
        targets: The pretrained vectors of the same words.
        weights: The weight of each word.

    Returns:
        The mapped rows, normalized.
    """
    weights = weights / weights.sum()
    mean, sqrt_weights = weights @ targets, np.sqrt(weights)[:, None]
    rows = rows - weights @ rows
    source = _compute_scatter(rows * sqrt_weights)
    target = _compute_scatter((targets - mean) * sqrt_weights)
    # The ridge makes the map the identity in directions that a small vocabulary does not span.
    ridge = np.eye(len(source)) * (_COVARIANCE_RIDGE * np.trace(target) / len(target) + 1e-12)
    root, inverse_root = (compute_covariance_power(source + ridge, power) for power in (0.5, -0.5))
    middle = compute_covariance_power(root @ (target + ridge) @ root, 0.5)
    transform = inverse_root @ middle @ inverse_root
    return normalize_rows(rows @ transform.astype(np.float32) + mean)


def compute_update_fractions(
    squared_distances: Float32Array, prior_counts: IndexArray, counts: IndexArray
) -> Float32Array:
    """Compute the interpolation weight of each trained vector.

    If a word's usage is unchanged, the weight is the new corpus's fraction of its total count. The
    part of its distance that exceeds the typical noise for its count is a change of meaning. That
    part is applied in full, regardless of the pretrained count.

    Args:
        squared_distances: The squared distance between each trained and pretrained vector.
        prior_counts: The count of each word in the pretrained model.
        counts: The count of each word in the corpus.

    Returns:
        A weight in [0, 1] for each word.
    """
    squared_distances = squared_distances.clip(1e-6)
    effective_counts = 1 / (1 / prior_counts + 1 / counts)
    noise = tuning.DRIFT_MARGIN * _fit_log_quadratic(effective_counts, squared_distances)
    noise_fractions = (noise / squared_distances).clip(0, 1)
    fractions: Float32Array = 1 - noise_fractions * prior_counts / (prior_counts + counts)
    return fractions.astype(np.float32)


def _compute_scatter(rows: Float32Array) -> Float64Array:
    return np.asarray(rows.T @ rows, np.float64)


def _fit_log_quadratic(
    counts: np.ndarray, values: Float32Array, query_counts: np.ndarray | None = None
) -> Float32Array:
    """Fit log `values` as a quadratic in log `counts`. Predict at `query_counts` or `counts`."""
    coefficients = np.linalg.lstsq(np.vander(np.log(counts), 3), np.log(values), rcond=None)[0]
    log_queries = np.log(counts if query_counts is None else query_counts)
    predictions = np.exp(np.polyval(coefficients, log_queries))
    return np.asarray(predictions.clip(values.min(), values.max()), np.float32)
