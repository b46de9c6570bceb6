"""Build the model that contains the pretrained words and the corpus's words."""

import numpy as np
from threadpoolctl import threadpool_limits

from cw2vec_fast.config import tuning
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.embeddings.model_data import ModelData, create_untrained_matrices
from cw2vec_fast.runtime.arrays import CACHE_LINE_FLOATS, Float32Array, IndexArray
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.training.export.model_builder import create_typo_parameters
from cw2vec_fast.training.incremental.feature_fitting import fit_encoder, interpolate_with_subwords
from cw2vec_fast.training.incremental.interpolation import interpolate_embeddings
from cw2vec_fast.training.incremental.pretrained import PretrainedModel
from cw2vec_fast.training.incremental.vocabulary_match import VocabularyMatch
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.sgd.plan import SgdPlan


def extend_model(
    match: VocabularyMatch, trained: Model, plan: SgdPlan, table: PackedTable, context: RunContext
) -> Model:
    """Update the pretrained vectors, and add the new words.

    Args:
        match: The pretrained model and its words in the corpus. If it owns its matrix, the result
            reuses that buffer, and the pretrained model must not be used afterward.
        trained: The model of the corpus alone.
        plan: The plan of the run.
        table: The character table to store in the model.
        context: The threads and the memory budget.

    Returns:
        The model of both vocabularies. Tied words have the same vector. The words are sorted by
        count, except that frozen words keep their indices.

    Raises:
        Cw2vecError: Fitting the feature rows would exceed the memory limit.
    """
    with threadpool_limits(1):
        vectors = interpolate_embeddings(match, trained)
    corpus_vocabulary, token_ids = match.corpus_vocabulary, match.token_ids
    pretrained_count = len(match.pretrained.words)
    rows = match.exact_rows.copy()
    added_indices = np.flatnonzero(rows < 0)
    added_words = [corpus_vocabulary.words[index] for index in added_indices.tolist()]
    words = match.pretrained.words + added_words
    rows[added_indices] = np.arange(pretrained_count, len(words))
    counts = np.pad(match.pretrained_counts, (0, len(added_words)))
    counts[rows] += corpus_vocabulary.counts

    matrix = _resize_matrix(match.pretrained, len(words))
    matrix[match.rows[match.shared_ids]] = vectors[match.shared_ids]
    matrix[pretrained_count:] = vectors[token_ids[added_indices]]
    tied_rows = np.flatnonzero(match.canonical_rows != np.arange(pretrained_count))
    matrix[tied_rows] = matrix[match.canonical_rows[tied_rows]]

    order = np.arange(len(words))  # The added words are already sorted by count.
    if not match.pretrained.is_frozen:
        order = np.argsort(-counts, kind="stable")
        _permute_rows(matrix, order, context.pool)
    vocabulary = Vocabulary(np.array(words, object)[order].tolist(), counts[order])
    corpus_rows = np.flatnonzero(np.isin(order, rows))
    new_rows = np.flatnonzero(np.isin(order, rows[match.rows[token_ids] < 0]))
    confidence, new_counts = np.ones(len(words), np.float32), vocabulary.counts[new_rows]
    confidence[new_rows] = new_counts / (new_counts + tuning.SUBWORD_PRIOR_COUNT)
    encoder = fit_encoder(plan, vocabulary.words, matrix, confidence, corpus_rows, table, context)
    if len(new_rows) and encoder.rows:
        new_words = [vocabulary.words[row] for row in new_rows.tolist()]
        with threadpool_limits(1):
            matrix[new_rows] = interpolate_with_subwords(
                encoder, plan, new_words, matrix[new_rows], confidence[new_rows]
            )
    # The trained matrices are omitted: they lack the pretrained words, and are in another space.
    inputs, outputs = create_untrained_matrices(matrix, encoder)
    typo_parameters = create_typo_parameters(encoder, plan.id_scripts)
    return Model(ModelData(vocabulary, matrix, inputs, outputs, encoder, typo_parameters))


def _resize_matrix(pretrained: PretrainedModel, row_count: int) -> Float32Array:
    """Extend the matrix to `row_count` rows, in place if possible, as a copy may exceed memory."""
    matrix = pretrained.matrix
    if not pretrained.owns_matrix:
        resized = np.empty((row_count, matrix.shape[1]), np.float32)
        resized[: len(matrix)] = matrix
        return resized
    matrix.flags.writeable = True  # The matrix of a loaded model is read-only.
    matrix.resize((row_count, matrix.shape[1]), refcheck=False)
    return matrix


def _permute_rows(matrix: Float32Array, order: IndexArray, pool: ThreadPool) -> None:
    """Permute one cache line of columns at a time, as a second matrix may exceed memory."""
    buffer = np.empty((len(matrix), CACHE_LINE_FLOATS), np.float32)
    for start in range(0, matrix.shape[1], CACHE_LINE_FLOATS):
        columns = matrix[:, start : start + CACHE_LINE_FLOATS]
        source = buffer[:, : columns.shape[1]]
        source[:] = columns

        def copy_rows(
            rows: slice, columns: Float32Array = columns, source: Float32Array = source
        ) -> None:
            columns[rows] = source[order[rows]]

        pool.map_row_slices(copy_rows, len(matrix))
