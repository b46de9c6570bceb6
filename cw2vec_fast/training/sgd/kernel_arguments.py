"""Build the arguments of the SGD kernel."""

import math

import numpy as np

from cw2vec_fast._core.constants import BATCH_SIZE, NEGATIVE_BUFFER_COUNT
from cw2vec_fast._core.kernel_arguments import KernelArguments
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.subwords.kinds import get_feature_kinds
from cw2vec_fast.training.parameters import Parameters
from cw2vec_fast.training.sgd.loss import LossTables, count_concatenated_rows
from cw2vec_fast.training.sgd.plan import SgdPlan
from cw2vec_fast.training.sgd.replicas import Replicas, compute_node_curvature
from cw2vec_fast.training.sgd.window import build_window_patterns


def build_kernel_arguments(
    plan: SgdPlan,
    loss_tables: LossTables,
    parameters: Parameters,
    corpus: EncodedCorpus,
    thread_count: int,
    chunks_per_merge: int,
    learning_rate: float,
) -> tuple[KernelArguments, list[Replicas]]:
    """Collect everything that the kernel reads or updates.

    Args:
        plan: The plan of the run.
        loss_tables: The tables of the loss.
        parameters: The matrices to train.
        corpus: The training corpus.
        thread_count: The number of training threads.
        chunks_per_merge: The number of chunks that a thread trains between replica merges.
        learning_rate: The initial learning rate.

    Returns:
        The arguments, and the replicated rows of each of their `matrices`.
    """
    settings, expected_counts = plan.settings, loss_tables.expected_counts
    epoch_fraction = chunks_per_merge / plan.chunks_per_epoch
    contexts, components, nodes = loss_tables.row_frequencies
    width = parameters.outputs.shape[1]
    replicas = [
        *(
            Replicas(epoch_fraction * expected_counts, matrix.shape[1], thread_count)
            for matrix in parameters.inputs
        ),
        Replicas(epoch_fraction * contexts, width, thread_count),
        Replicas(epoch_fraction * components, width, thread_count),
        Replicas(epoch_fraction * nodes, width, thread_count, compute_node_curvature(settings)),
    ]
    batches_per_chunk = expected_counts.sum() / plan.chunks_per_epoch / BATCH_SIZE
    draws_per_chunk = batches_per_chunk + NEGATIVE_BUFFER_COUNT / 2
    patterns, weights = build_window_patterns(settings, plan.context_position_count)
    alias_table, importance_weights = loss_tables.build_negative_sampler(plan.proposal_exponent)
    negative_weight = settings.negative / max(plan.shared_negative_count, 1)
    arguments = KernelArguments(
        architecture=settings.model_spec.architecture,
        inputs=parameters.inputs,
        outputs=parameters.outputs,
        feature_counts=_count_features(parameters),
        dim=settings.dim,
        concatenated_row_count=count_concatenated_rows(settings),
        window=settings.window,
        window_patterns=patterns,
        window_weights=weights,
        repeat_limit=plan.repeat_limit,
        head_count=loss_tables.head_count,
        head_rows=loss_tables.head_rows,
        shared_negative_count=plan.shared_negative_count,
        new_negatives_per_batch=plan.new_negatives_per_batch,
        negative_weights=importance_weights * np.float32(negative_weight),
        path_indptr=loss_tables.path_indptr,
        paths=loss_tables.paths,
        first_component_row=len(contexts),
        first_node_row=len(contexts) + len(components),
        replica_dampings=[matrix_replicas.damping for matrix_replicas in replicas],
        chunks_per_merge=chunks_per_merge,
        negatives_per_chunk=round(draws_per_chunk * plan.new_negatives_per_batch),
        keep_thresholds=loss_tables.keep_thresholds,
        alias_table=alias_table,
        file_descriptor=corpus.file.fileno(),
        token_count=corpus.token_count,
        tokens_per_chunk=plan.tokens_per_chunk,
        chunks_per_epoch=plan.chunks_per_epoch,
        chunk_stride=_compute_coprime_stride(plan.chunks_per_epoch),
        epochs=plan.epochs,
        learning_rate=learning_rate,
        gradient_limit=plan.gradient_limit or math.inf,
        seed=settings.seed,
    )
    return arguments, replicas


def _count_features(parameters: Parameters) -> Float32Array:
    """Return each word's weight in the CBOW mean as [matrix, word], or no rows if all are 1."""
    counts = np.ones(parameters.inputs.shape[:2], np.float32)
    for matrix_index, features in parameters.features.items():
        name, *other_names = features.weights
        if not other_names and name != "word" and get_feature_kinds()[name].counts_repeats:
            index = features.indexes[name]
            counts[matrix_index] = (index.units or index).matrix.row_sums
    return counts if (counts != 1).any() else counts[:0]


def _compute_coprime_stride(chunk_count: int) -> int:
    """Return a stride that visits each of `chunk_count` chunks once per epoch.

    It is near the golden section, so consecutive chunks are spread evenly over the corpus.
    """
    stride = round(chunk_count * (math.sqrt(5) - 1) / 2)
    while math.gcd(stride, chunk_count) != 1:
        stride += 1
    return stride
