"""Build a `Model` from trained parameters."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from cw2vec_fast.config import tuning
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.embeddings.model_data import ModelData
from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.runtime.arrays import Float32Array, FloatArray
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.matrices import Float16Matrix, Matrix
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.subwords.scripts import detect_scripts
from cw2vec_fast.training.export.postprocessing import WeightedSource, postprocess_embeddings
from cw2vec_fast.training.parameters import Parameters, convert_to_float16, read_float32_rows
from cw2vec_fast.training.plan import TrainingPlan
from cw2vec_fast.training.sgd.feature_rows import FeatureRows
from cw2vec_fast.training.sgd.loss import count_concatenated_rows


def build_model(
    plan: TrainingPlan,
    parameters: Parameters,
    corpus: EncodedCorpus,
    table: PackedTable,
    pool: ThreadPool,
    id_scripts: Sequence[str] = (),
    communicator: Communicator = SINGLE_PROCESS,
) -> Model:
    """Compute the vectors that `--vectors` selects, and combine them with the parameters.

    Args:
        plan: The plan of the run.
        parameters: The trained parameters. They cannot be used afterward.
        corpus: The training corpus.
        table: The character table to store in the model.
        pool: The threads to use.
        id_scripts: The scripts whose words are IDs.
        communicator: The ranks, which divide the post-processing.

    Returns:
        The model of the words of `corpus`, without a rare-word filter.
    """
    settings, vocabulary = plan.settings, corpus.vocabulary
    dim, slot_count = settings.dim, count_concatenated_rows(settings)
    for features in parameters.features.values():
        features.release_training_buffers()
    inputs, outputs = parameters.inputs, parameters.outputs
    if settings.vectors == "blend":
        # The model stores both as float16, and post-processing needs the memory.
        inputs, outputs = convert_to_float16(inputs, pool), convert_to_float16(outputs, pool)
    inputs = inputs[:, :, :dim]
    outputs = outputs[:, : slot_count * dim].reshape(-1, slot_count, dim)
    # Other input matrices have separate loss terms, so they are not aligned with the first.
    composed, contexts = inputs[0], outputs[: len(vocabulary), 0]
    if settings.vectors == "blend":
        vectors = _compute_postprocessed_vectors(
            plan, parameters, composed, contexts, corpus, pool, communicator
        )
    elif settings.vectors == "sum":
        vectors = composed + contexts
    else:
        vectors = np.array(contexts if settings.vectors == "context" else composed)
    encoder = build_encoder(
        plan, parameters.features, table, vocabulary.words, vectors, pool.thread_count
    )
    typo_parameters = create_typo_parameters(encoder, id_scripts)
    stored_inputs: list[Matrix] = list(map(Float16Matrix, inputs))
    if settings.vectors == "composed":
        stored_inputs[0] = vectors
    stored_outputs = Float16Matrix(outputs)
    return Model(
        ModelData(vocabulary, vectors, stored_inputs, stored_outputs, encoder, typo_parameters)
    )


def _compute_postprocessed_vectors(
    plan: TrainingPlan,
    parameters: Parameters,
    composed: FloatArray,
    contexts: FloatArray,
    corpus: EncodedCorpus,
    pool: ThreadPool,
    communicator: Communicator,
) -> Float32Array:
    sources: list[WeightedSource] = [(1, partial(read_float32_rows, composed))]
    words = corpus.vocabulary.words
    uses_spelling = np.zeros(len(words), np.bool_)
    if "characters" in plan.feature_weights[0]:
        features = parameters.features[0]
        # A shared letter or digit is no evidence of a shared meaning.
        uses_spelling = ~features.has_no_subwords & (detect_scripts(words) == "ideographic")
        sources = [
            (tuning.CHARACTERS_WEIGHT, partial(features.compute_feature_mean, "characters")),
            (tuning.COMPOSED_WEIGHT, partial(read_float32_rows, composed)),
        ]
    has_contexts = plan.settings.has_context_vectors
    context_source = partial(read_float32_rows, contexts) if has_contexts else None
    # BLAS threads would compete with `pool`, and make the rounding depend on their number.
    with threadpool_limits(1):
        return postprocess_embeddings(
            sources, context_source, uses_spelling, corpus, plan.settings.window, pool, communicator
        )


def build_encoder(
    plan: TrainingPlan,
    features: dict[int, FeatureRows],
    table: PackedTable,
    words: list[str],
    vectors: Float32Array,
    thread_count: int = 1,
) -> SubwordEncoder:
    """Build the encoder of out-of-vocabulary words.

    Args:
        plan: The plan of the run.
        features: The feature rows, by matrix index.
        table: The character table.
        words: The words on which the projection to the exported space is fitted, on first use.
        vectors: The exported vectors of `words`.
        thread_count: The number of threads that fit the projection.

    Returns:
        The encoder, which has no rows if the model has no subword features.
    """
    subword_features = {index: rows for index, rows in features.items() if rows.indexes}
    return SubwordEncoder(
        plan.settings,
        plan.feature_weights,
        {index: Float16Matrix(feature.rows) for index, feature in subword_features.items()},
        {
            name: index.trie
            for feature in subword_features.values()
            for name, index in feature.indexes.items()
        },
        table,
        load_projection=lambda encoder: encoder.fit_projection(words, vectors, thread_count),
    )


def create_typo_parameters(
    encoder: SubwordEncoder, id_scripts: Sequence[str]
) -> TypoParameters | None:
    """Return the defaults for `id_scripts`, or None unless `encoder` has cw2vec's subwords."""
    if encoder.settings.model == "cw2vec" and encoder.rows:
        return TypoParameters.create_default(id_scripts, "strokes" in encoder.tries)
    return None
