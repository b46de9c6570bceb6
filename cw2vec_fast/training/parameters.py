"""The trainable matrices of a model, and their initialization for SGD."""

import math
from dataclasses import dataclass

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast.config.model_specs import WORD
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.runtime.arrays import (
    Float32Array,
    FloatArray,
    allocate_zeros,
    pad_to_cache_line,
    release_pages,
)
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.index import (
    NgramIndex,
    SymbolSequences,
    count_rows,
    decompose_words,
    index_features,
)
from cw2vec_fast.subwords.kinds import CharacterTable
from cw2vec_fast.subwords.scripts import detect_scripts
from cw2vec_fast.training.auxiliary_inputs import AuxiliaryInputs
from cw2vec_fast.training.hpc.memory import AllocationSize
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.sgd.feature_rows import FeatureRows
from cw2vec_fast.training.sgd.loss import LossTables, count_concatenated_rows
from cw2vec_fast.training.sgd.plan import SgdPlan


@dataclass(frozen=True)
class Parameters:
    """The arrays that training updates. Rows are padded to whole cache lines.

    Attributes:
        inputs: The input embeddings, as [matrix, word, column].
        outputs: The output embeddings, as [row, column].
        features: By matrix index, the feature rows of each input matrix that has subword features
            or weight decay.
    """

    inputs: Float32Array
    outputs: Float32Array
    features: dict[int, FeatureRows]

    @classmethod
    def initialize_random(
        cls,
        plan: SgdPlan,
        loss_tables: LossTables,
        words: list[str],
        table: CharacterTable,
        auxiliary_inputs: AuxiliaryInputs,
        context: RunContext,
    ) -> Parameters:
        """Allocate the parameters, and initialize them from the seed.

        Args:
            plan: The plan of the run.
            loss_tables: The tables that define the output rows.
            words: The vocabulary.
            table: The strokes or components of each character.
            auxiliary_inputs: The non-compositional words and the glyph features.
            context: The threads and the memory budget.

        Returns:
            The parameters before the first step.

        Raises:
            Cw2vecError: The run would exceed the memory limit.
        """
        settings, weights, pool = plan.settings, plan.feature_weights, context.pool
        output_width = pad_to_cache_line(count_concatenated_rows(settings) * settings.dim)
        shapes = (
            (len(weights), len(words), pad_to_cache_line(settings.dim)),
            (sum(map(len, loss_tables.row_frequencies)), output_width),
        )
        float_count = sum(map(math.prod, shapes))
        indexes = build_feature_indexes(plan, words, table, auxiliary_inputs, float_count, context)
        inputs, outputs = (allocate_zeros(*shape) for shape in shapes)
        # Context vectors are random too, so that a word that is never predicted has a distinct one.
        context_vectors = [outputs[: len(words)]] if settings.has_context_vectors else []
        _fill_uniform([*inputs, *context_vectors], settings, pool)
        steps_per_sync = loss_tables.expected_counts / plan.syncs_per_epoch
        steps_per_sync *= settings.loss_spec.term_count
        learning_rate = plan.learning_rate * context.cluster.rate_factor
        saturation = (plan.curvature * learning_rate * steps_per_sync).astype(np.float32)
        features = {
            index: FeatureRows(
                inputs[index], weights[index], indexes[index], plan, saturation, pool
            )
            for index in indexes
        }
        if scripts := plan.scripts_without_subwords:
            features[0].disable_subwords(np.isin(detect_scripts(words), scripts))
        if auxiliary_inputs.non_compositional.any():
            features[0].disable_subwords(auxiliary_inputs.non_compositional)
        if glyphs := auxiliary_inputs.glyphs:
            characters = _decompose_feature("glyphs", plan, words, table, auxiliary_inputs).texts
            glyph_rows = [glyphs[character] for character in characters if character]
            features[0].set_frozen_rows("glyphs", glyph_rows, pool)
        return cls(inputs, outputs, features)

    def get_state_arrays(self) -> dict[str, Float32Array]:
        """Return every array that training updates. The keys are stored, so they never change."""
        arrays = {f"inputs.{index}": matrix for index, matrix in enumerate(self.inputs)}
        arrays["outputs"] = self.outputs
        for index, features in self.features.items():
            arrays[f"rows.{index}"] = features.rows
            for name, updates in features.deferred_updates.items():
                arrays[f"deferred.{index}.{name}"] = updates
        return arrays


def convert_to_float16(matrix: Float32Array, pool: ThreadPool) -> FloatArray:
    """Return `matrix`, from `allocate_zeros`, as float16. Runs on `pool`.

    The converted rows are freed at once, so `matrix` cannot be used afterward. A strided matrix,
    such as GloVe's, cannot be freed, and is returned unchanged.
    """
    if not matrix.flags.c_contiguous:
        return matrix
    source = matrix.reshape(-1, matrix.shape[-1])
    result = allocate_zeros(*source.shape, dtype=np.float16)

    def convert_rows(rows: slice) -> None:
        load_kernel().scale_rows(result[rows], source[rows], None)
        release_pages(source[rows])

    pool.map_row_slices(convert_rows, len(source))
    return result.reshape(matrix.shape)


def read_float32_rows(matrix: FloatArray, rows: slice) -> Float32Array:
    """Return a float32 copy of `rows` of `matrix`. NumPy's conversion is several times slower."""
    result = np.empty(matrix[rows].shape, np.float32)
    load_kernel().scale_rows(result, matrix[rows], None)
    return result


def build_feature_indexes(
    plan: SgdPlan,
    words: list[str],
    table: CharacterTable,
    auxiliary_inputs: AuxiliaryInputs,
    trained_float_count: int,
    context: RunContext,
) -> dict[int, dict[str, NgramIndex]]:
    """Map each word to its feature rows.

    Args:
        plan: The plan of the run.
        words: The vocabulary.
        table: The strokes or components of each character.
        auxiliary_inputs: The non-compositional words and the glyph features.
        trained_float_count: The size of the input and output matrices, for the memory estimate.
        context: The threads and the memory budget.

    Returns:
        The index of each feature, by matrix index and feature name. An input matrix that has
        neither subword features nor weight decay is omitted.

    Raises:
        Cw2vecError: The run would exceed the memory limit.
    """
    sequences = {
        matrix_index: {
            name: _decompose_feature(name, plan, words, table, auxiliary_inputs)
            for name in weights
            if name != "word"
        }
        for matrix_index, weights in enumerate(plan.feature_weights)
        if weights != WORD or plan.weight_decay
    }
    # Each word has a float32 row for deferred updates or, after those are released, for the export.
    # Strokes that span a word also need a row for their mean.
    has_word_buffers = "strokes" in plan.sync_intervals and plan.settings.stroke_span == "word"
    item_size = np.dtype(plan.feature_dtype).itemsize
    row_count = (len(sequences) + 4 // item_size + has_word_buffers) * len(words)
    size = AllocationSize(trained_float_count, row_count, plan.settings.dim, item_size)
    budget, pool = context.cluster.memory_budget, context.pool
    all_sequences = [sequence for by_name in sequences.values() for sequence in by_name.values()]
    budget.check_indexing_memory(size, all_sequences, pool)
    indexes = {
        matrix_index: index_features(len(words), by_name, pool)
        for matrix_index, by_name in sequences.items()
    }
    budget.check_training_memory(size, sum(count_rows(0, by_name) for by_name in indexes.values()))
    return indexes


def _decompose_feature(
    name: str,
    plan: SgdPlan,
    words: list[str],
    table: CharacterTable,
    auxiliary_inputs: AuxiliaryInputs,
) -> SymbolSequences:
    """Return the symbols of `words` for the feature `name`. Non-compositional words have none."""
    if auxiliary_inputs.non_compositional.any():
        words = np.where(auxiliary_inputs.non_compositional, "", np.array(words, object)).tolist()
    by_character = plan.settings.is_by_character(name)
    sequences = decompose_words(name, words, table, plan.ngram_lengths[name], by_character)
    if name == "glyphs":
        texts = [text if text in auxiliary_inputs.glyphs else "" for text in sequences.texts]
        return sequences._replace(texts=texts)
    return sequences


def _fill_uniform(matrices: list[Float32Array], settings: Settings, pool: ThreadPool) -> None:
    """Fill `matrices` with values in [-0.5 / dim, 0.5 / dim), and their padding with zeros.

    Each task advances the generator to its own offset, so the thread count has no effect.
    """
    row_count, stride = matrices[0].shape
    scales = (np.arange(stride) < settings.dim) * np.float32(1 / settings.dim)

    def fill_rows(rows: slice) -> None:
        for index, matrix in enumerate(matrices):
            bit_generator = np.random.PCG64(settings.seed)
            # Each 64-bit draw produces two floats.
            bit_generator.advance((index * row_count + rows.start) * stride // 2)
            np.random.Generator(bit_generator).random(out=matrix[rows], dtype=np.float32)
            matrix[rows] -= 0.5
            matrix[rows] *= scales

    pool.map_row_slices(fill_rows, row_count)
