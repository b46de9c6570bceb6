"""Fit feature rows to the final vectors, so that pretrained words also inform subword vectors."""

import numpy as np

from cw2vec_fast._core.tokens import MAX_TOKEN_CHARACTERS
from cw2vec_fast.config import tuning
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray, allocate_zeros
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.subwords.scripts import detect_scripts
from cw2vec_fast.training.auxiliary_inputs import AuxiliaryInputs
from cw2vec_fast.training.export.model_builder import build_encoder
from cw2vec_fast.training.parameters import build_feature_indexes
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.sgd.feature_rows import FeatureRows
from cw2vec_fast.training.sgd.plan import SgdPlan


def fit_encoder(
    plan: SgdPlan,
    all_words: list[str],
    matrix: Float32Array,
    confidence: Float32Array,
    corpus_rows: IndexArray,
    table: PackedTable,
    context: RunContext,
) -> SubwordEncoder:
    """Fit feature rows to the most frequent words and to the words of the corpus.

    Args:
        plan: The plan of the run.
        all_words: The vocabulary, with the frequent words first.
        matrix: The final vectors of `all_words`.
        confidence: The weight of each of `all_words` in the fit, in [0, 1].
        corpus_rows: The indices in `all_words` of the words of the corpus.
        table: The character table.
        context: The threads and the memory budget.

    Returns:
        The encoder of out-of-vocabulary words.

    Raises:
        Cw2vecError: The feature rows would exceed the memory limit.
    """
    settings, pool = plan.settings, context.pool
    reads_characters = settings.model_spec.reads_characters
    max_length = 1 + settings.bigrams if reads_characters else MAX_TOKEN_CHARACTERS
    frequent_rows = np.arange(min(len(matrix), tuning.MAX_FIT_WORDS))
    rows = [
        row
        for row in np.union1d(frequent_rows, corpus_rows).tolist()
        if len(word := all_words[row]) <= max_length and word.split() == [word]
    ]
    words, confidence = [all_words[row] for row in rows], confidence[rows]
    targets = normalize_rows(matrix[rows])
    targets -= targets.mean(axis=0)
    # Glyph rows are omitted: they are frozen in the trained space, which differs from this one.
    no_inputs = AuxiliaryInputs(np.zeros(len(words), np.bool_), {}, {})
    all_indexes = build_feature_indexes(
        plan, words, table.unpack(), no_inputs, targets.size, context
    )
    features = {}
    for matrix_index, indexes in all_indexes.items():
        if indexes:
            weights, composed = plan.feature_weights[matrix_index], allocate_zeros(*targets.shape)
            features[matrix_index] = FeatureRows(composed, weights, indexes, plan, confidence, pool)
            _fit_rows(features[matrix_index], targets, tuning.FIT_STEP * confidence[:, None], pool)
    confident_rows = np.array(rows, np.intp)[confidence == 1]
    confident_words = [all_words[row] for row in confident_rows.tolist()]
    return build_encoder(plan, features, table, confident_words, matrix[confident_rows])


def _fit_rows(
    features: FeatureRows, targets: Float32Array, step_sizes: Float32Array, pool: ThreadPool
) -> None:
    """Minimize the squared error to `targets`, synchronizing `features` after each step."""

    def apply_step(rows: slice) -> None:
        features.vectors[rows] += step_sizes[rows] * (targets[rows] - features.vectors[rows])

    for _ in range(tuning.FIT_ITERATIONS):
        pool.map_row_slices(apply_step, len(targets))
        features.synchronize(0, 0, pool)
    features.release_training_buffers()


def interpolate_with_subwords(
    encoder: SubwordEncoder,
    plan: SgdPlan,
    words: list[str],
    vectors: Float32Array,
    confidence: Float32Array,
) -> Float32Array:
    """Move new words toward their subword vectors, which are more reliable than a few occurrences.

    Args:
        encoder: Composes the subword vectors.
        plan: The plan of the run.
        words: The words that the pretrained model lacks.
        vectors: Their trained vectors.
        confidence: The weight of each trained vector, in [0, 1].

    Returns:
        The interpolated vectors, with the norms of `vectors`.
    """
    composed, has_subwords = encoder.compose_words(words)
    has_subwords &= ~np.isin(detect_scripts(words), plan.scripts_without_subwords)
    weights = ((1 - confidence) * has_subwords)[:, None]
    result = (1 - weights) * normalize_rows(vectors) + weights * normalize_rows(composed)
    result = normalize_rows(result)
    result *= np.linalg.norm(vectors, axis=1, keepdims=True)
    return result
