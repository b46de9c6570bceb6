"""A linear tagger over a window of word vectors, fast enough to run for every file and seed."""

from collections.abc import Callable

import numpy as np

from cw2vec_fast.embeddings.whitening import compute_covariance_power
from cw2vec_fast.runtime.arrays import BoolArray, Float32Array, IndexArray

WINDOW_RADIUS = 2  # The number of context words on each side.
_STEP_COUNT, _BATCH_SIZE = 3000, 512
_LEARNING_RATE, _BETA_1, _BETA_2 = 0.02, 0.9, 0.999  # Adam's hyperparameters.
# Prevents whitening from amplifying directions with almost no variance.
_WHITENING_RIDGE = 0.01


def build_windows(tokens: IndexArray, sentence_indices: IndexArray, padding: int) -> IndexArray:
    """Return the window of word indices that is centered on each token.

    Args:
        tokens: Each token's word index.
        sentence_indices: Each token's sentence index, in ascending order.
        padding: The word index to use for positions outside the sentence.

    Returns:
        One row of `2 * WINDOW_RADIUS + 1` word indices per token.
    """
    positions = np.arange(len(tokens)) + 2 * WINDOW_RADIUS * sentence_indices + WINDOW_RADIUS
    padded_tokens = np.full(positions[-1] + WINDOW_RADIUS + 1, padding)
    padded_tokens[positions] = tokens
    return padded_tokens.take(positions[:, None] + np.arange(-WINDOW_RADIUS, WINDOW_RADIUS + 1))


def build_features(vectors: Float32Array, has_vector: BoolArray) -> Float32Array:
    """Whiten `vectors`, so that training does not depend on their scale or their basis.

    Returns:
        One row per word, and a final zero row for padding. Rows where `has_vector` is false are
        zero. An extra column contains `has_vector`, to distinguish them from the mean vector.
    """
    centered = vectors[has_vector] - vectors[has_vector].mean(axis=0, dtype=np.float64)
    transform = compute_covariance_power(
        centered.T @ centered / len(centered), -0.5, ridge=_WHITENING_RIDGE
    )
    features = np.zeros((len(vectors) + 1, vectors.shape[1] + 1), np.float32)
    features[:-1][has_vector, :-1] = centered @ transform
    features[:-1, -1] = has_vector
    return features


def train_tagger(
    features: Float32Array, windows: IndexArray, tags: IndexArray, tag_count: int, seed: int
) -> Callable[[IndexArray], Float32Array]:
    """Fit softmax regression with Adam and a linearly decaying learning rate.

    scikit-learn's Adam has no learning rate decay, which lowers F1 by one point, and full-batch
    L-BFGS takes five times as long.

    Args:
        features: One row per word, from `build_features`.
        windows: One window per training token, from `build_windows`.
        tags: Each training token's tag.
        tag_count: The number of distinct tags.
        seed: The seed for minibatch sampling.

    Returns:
        A function that maps windows to logits, indexed by [token, tag].
    """
    rng = np.random.default_rng(seed)
    parameters = np.zeros((windows.shape[1] * features.shape[1] + 1, tag_count), np.float32)
    weights, bias = parameters[:-1], parameters[-1]
    counts = np.bincount(tags, minlength=tag_count) + 1
    bias[:] = np.log(counts / counts.sum())
    first_moment, second_moment = np.zeros_like(parameters), np.zeros_like(parameters)
    batch_size = min(_BATCH_SIZE, len(tags))
    for step in range(1, _STEP_COUNT + 1):
        batch_indices = rng.integers(len(tags), size=batch_size)
        inputs = features.take(windows[batch_indices], axis=0).reshape(batch_size, -1)
        # Transposed to [tag, token], because reductions over a few long rows are faster.
        logits = (inputs @ weights + bias).T.copy()
        probabilities = np.exp(np.maximum(logits - logits.max(axis=0), -30))  # No denormals.
        errors = probabilities / probabilities.sum(axis=0)
        errors[tags[batch_indices], np.arange(batch_size)] -= 1
        gradient = np.vstack([(errors @ inputs).T, errors.sum(axis=1)]) / batch_size
        first_moment += (1 - _BETA_1) * (gradient - first_moment)
        second_moment += (1 - _BETA_2) * (gradient * gradient - second_moment)
        learning_rate = _LEARNING_RATE * (1 - step / _STEP_COUNT)
        step_size = learning_rate * (1 - _BETA_2**step) ** 0.5 / (1 - _BETA_1**step)
        parameters -= step_size * first_moment / (np.sqrt(second_moment) + 1e-8)

    def compute_logits(windows: IndexArray) -> Float32Array:
        position_logits = features @ weights.reshape(windows.shape[1], -1, tag_count)
        scores: Float32Array = bias + sum(
            map(np.ndarray.__getitem__, position_logits, windows.T, strict=True)
        )
        return scores

    return compute_logits


def decode_tags(scores: Float32Array, is_sentence_start: BoolArray) -> IndexArray:
    """Find the highest-scoring valid tag sequences with the Viterbi algorithm.

    A continuation tag is valid only after a tag of the same entity type. All sentences are
    processed together, one position per iteration.

    Args:
        scores: The logits, indexed by [token, tag]. `EntitySet` defines the tag numbering.
        is_sentence_start: Whether each token is the first of its sentence.

    Returns:
        Each token's tag.
    """
    start_indices = np.flatnonzero(is_sentence_start)
    lengths = np.diff(start_indices, append=len(scores))
    order = np.argsort(-lengths)
    start_indices, lengths = start_indices[order], lengths[order]
    active_counts = np.searchsorted(-lengths, -np.arange(lengths[0]))
    continuation_tags = np.arange(2, scores.shape[1], 2)
    path_scores = scores.astype(np.float64)
    path_scores[np.ix_(start_indices, continuation_tags)] = -np.inf
    backpointers = np.zeros(scores.shape, np.uint8)
    for position in range(1, len(active_counts)):
        token_indices = start_indices[: active_counts[position]] + position
        previous_scores = path_scores[token_indices - 1]
        previous_tags = previous_scores.argmax(axis=1)[:, None].repeat(scores.shape[1], axis=1)
        previous_tags[:, continuation_tags] = continuation_tags - (
            previous_scores[:, continuation_tags - 1] >= previous_scores[:, continuation_tags]
        )
        path_scores[token_indices] += np.take_along_axis(previous_scores, previous_tags, axis=1)
        backpointers[token_indices] = previous_tags
    tags: IndexArray = path_scores.argmax(axis=1)  # Final only for each sentence's last token.
    for position in range(len(active_counts) - 1, 0, -1):
        token_indices = start_indices[: active_counts[position]] + position
        tags[token_indices - 1] = backpointers[token_indices, tags[token_indices]]
    return tags
