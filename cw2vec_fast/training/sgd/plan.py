"""The hyperparameters and the schedule that SGD derives from its settings and corpus."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from cw2vec_fast._core.constants import BATCH_SIZE
from cw2vec_fast.config import tuning
from cw2vec_fast.config.model_specs import Architecture
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.runtime.arrays import pad_to_cache_line
from cw2vec_fast.subwords.kinds import get_feature_kinds
from cw2vec_fast.training.plan import TrainingPlan
from cw2vec_fast.training.sgd.loss import LossTables, count_concatenated_rows
from cw2vec_fast.training.sgd.window import count_pairs_per_position, get_total_window_weight

_MIN_TOKENS_PER_CHUNK = 256


@dataclass(frozen=True)
class SgdPlan(TrainingPlan):
    """No value depends on the number of threads or ranks, which may change when a run resumes.

    A sync interval is the range of chunks between two synchronizations of the feature rows.

    Attributes:
        ngram_lengths: The minimum and the maximum n-gram length of each feature.
        sync_intervals: For each feature, the number of sync intervals between updates of its rows.
        feature_rate_scales: For each feature, how far one update of its rows moves a word,
            relative to a feature that has the reference weight and is updated in every interval.
        collision_weight: The weight of the word-specific embedding of words with identical
            features, in a model without the feature "word".
        scripts_without_subwords: The scripts whose words use only word-specific embeddings.
        learning_rate: The initial learning rate.
        curvature: See `tuning.CURVATURE`.
        weight_decay: The weight decay per epoch, at a learning rate of 1.
        repeat_limit: See `KernelArguments`.
        context_position_count: How many of the `2 * window + BATCH_SIZE` positions around a
            minibatch are used as its contexts.
        shared_negative_count: The number of negative samples that a minibatch shares.
        new_negatives_per_batch: How many of those are not reused from an earlier minibatch.
        tokens_per_chunk: The number of tokens in a chunk, the unit of work of a thread.
        chunks_per_epoch: The number of chunks in the corpus.
        epochs: The number of epochs.
        syncs_per_epoch: The number of sync intervals in an epoch.
        frequent_feature_damping: The damping of feature rows that occur in most words.
        id_scripts: The scripts whose words are IDs, and so are never corrected to another word.
        pretrained_l2_strength: The L2 regularization toward the pretrained vectors, in the same
            unit as `weight_decay`.
        proposal_exponent: See `LossTables.build_negative_sampler`.
        gradient_limit: See `KernelArguments`. None disables clipping.
        feature_dtype: The dtype in which feature rows are stored. Arithmetic is always float32.
    """

    STORED_KEYS: ClassVar[Mapping[str, str]] = {
        "feature_weights": "feature_weights",
        "ngram_lengths": "ngram_lengths",
        "sync_intervals": "periods",
        "feature_rate_scales": "paces",
        "collision_weight": "twin_weight",
        "scripts_without_subwords": "unspelled",
        "learning_rate": "rate",
        "curvature": "curvature",
        "weight_decay": "decay",
        "repeat_limit": "repeat_limit",
        "context_position_count": "window_places",
        "shared_negative_count": "pool",
        "new_negatives_per_batch": "fresh_negatives",
        "tokens_per_chunk": "chunk_tokens",
        "chunks_per_epoch": "chunks",
        "epochs": "epochs",
        "syncs_per_epoch": "rounds_an_epoch",
        "frequent_feature_damping": "common_damping",
        "id_scripts": "id_scripts",
        "pretrained_l2_strength": "anchor_pull",
        "proposal_exponent": "proposal_exponent",
        "gradient_limit": "gradient_limit",
        "feature_dtype": "feature_dtype",
    }

    ngram_lengths: dict[str, tuple[int, int]]
    sync_intervals: dict[str, int]
    feature_rate_scales: dict[str, float]
    collision_weight: float
    scripts_without_subwords: list[str]
    learning_rate: float
    curvature: float
    weight_decay: float
    repeat_limit: float
    context_position_count: int
    shared_negative_count: int
    new_negatives_per_batch: int
    tokens_per_chunk: int
    chunks_per_epoch: int
    epochs: int
    syncs_per_epoch: int
    frequent_feature_damping: float = 0
    id_scripts: Sequence[str] = ()
    pretrained_l2_strength: float = 0
    proposal_exponent: float = 0
    gradient_limit: float | None = None
    feature_dtype: str = "float32"

    @property
    def sync_boundaries(self) -> list[int]:
        """The first chunk of each sync interval, followed by the total number of chunks."""
        sync_count = self.epochs * self.syncs_per_epoch
        chunk_count = self.epochs * self.chunks_per_epoch
        return sorted({chunk_count * index // sync_count for index in range(sync_count + 1)})


def create_sgd_plan(
    settings: Settings,
    loss_tables: LossTables,
    scripts_without_subwords: list[str],
    id_scripts: Sequence[str] = (),
) -> SgdPlan:
    """Derive the plan of a new run.

    Args:
        settings: The result of `Settings.resolve_for_corpus`.
        loss_tables: The tables of the loss for the corpus.
        scripts_without_subwords: The scripts whose words use only word-specific embeddings.
        id_scripts: The scripts whose words are IDs.

    Returns:
        The plan, without regularization toward pretrained vectors.
    """
    assert settings.epochs and settings.lr
    pair_count, collision = count_pairs_per_position(settings), loss_tables.collision_probability
    weights = {
        name: weight
        for matrix_weights in settings.feature_weights
        for name, weight in matrix_weights.items()
        if name != "word"
    }
    expensive_features = [name for name in weights if get_feature_kinds()[name].is_expensive]
    intervals = dict.fromkeys(weights, 1)
    if len(expensive_features) < len(weights) and settings.stroke_span == "word":
        intervals |= dict.fromkeys(expensive_features, tuning.EXPENSIVE_SYNC_INTERVAL)
    negative_count = _count_shared_negatives(settings)
    batches_per_negative = tuning.BATCHES_PER_NEGATIVE[settings.model_spec.architecture]
    # A step sums the gradients of its pairs. If they often share a row, the step must be smaller.
    updates_per_row = BATCH_SIZE * pair_count * (1 + settings.negative) * collision
    weight_decay = settings.weight_decay * pair_count / tuning.REFERENCE_PAIRS
    weight_decay *= min(1, math.sqrt(loss_tables.expected_counts.sum() / tuning.FULL_DECAY_TOKENS))
    product_count = count_products_per_token(settings, loss_tables, negative_count)
    max_chunk_size = max(_MIN_TOKENS_PER_CHUNK, tuning.PRODUCTS_PER_CHUNK // product_count)
    tokens_per_chunk = min(tuning.TOKENS_PER_CHUNK, max_chunk_size)
    uses_importance_sampling = _uses_importance_sampling(settings)
    return SgdPlan(
        settings,
        settings.feature_weights,
        ngram_lengths={name: settings.get_ngram_lengths(name) for name in weights},
        sync_intervals=intervals,
        feature_rate_scales={
            name: max(1, weight / tuning.REFERENCE_FEATURE_WEIGHT) * intervals[name]
            for name, weight in weights.items()
        },
        collision_weight=tuning.COLLISION_WEIGHT if settings.supports_option("features") else 0,
        scripts_without_subwords=scripts_without_subwords,
        learning_rate=settings.lr * min(1, 1 / math.sqrt(updates_per_row)),
        curvature=tuning.CURVATURE,
        weight_decay=weight_decay,
        repeat_limit=1 + 2 * get_total_window_weight(settings) * collision,
        context_position_count=_count_context_positions(settings),
        shared_negative_count=negative_count,
        new_negatives_per_batch=math.ceil(negative_count / batches_per_negative),
        tokens_per_chunk=tokens_per_chunk,
        chunks_per_epoch=-(-loss_tables.token_count // tokens_per_chunk),
        epochs=settings.epochs,
        syncs_per_epoch=_count_syncs_per_epoch(loss_tables.expected_counts.mean(), settings),
        frequent_feature_damping=tuning.FREQUENT_FEATURE_DAMPING,
        id_scripts=id_scripts,
        proposal_exponent=tuning.PROPOSAL_EXPONENT if uses_importance_sampling else 0,
        gradient_limit=tuning.GRADIENT_LIMIT if uses_importance_sampling else None,
        feature_dtype="float16",
    )


def count_products_per_token(
    settings: Settings, loss_tables: LossTables, shared_negative_count: int
) -> int:
    """Estimate the multiplications per token for `settings`, `loss_tables` and
    `shared_negative_count` negatives per minibatch.
    """
    positive_count = 2 * count_pairs_per_position(settings) * (loss_tables.max_path_length + 1)
    row_count = shared_negative_count * loss_tables.head_count + positive_count
    width = pad_to_cache_line(count_concatenated_rows(settings) * settings.dim)
    return width * row_count * len(settings.feature_weights)


def _count_shared_negatives(settings: Settings) -> int:
    if not settings.loss_spec.samples_negatives:
        return 0
    fraction = tuning.HARMONIC_NEGATIVE_FRACTION
    if settings.window_shape == "linear":
        fraction = tuning.SHARED_NEGATIVE_FRACTIONS[settings.model_spec.architecture]
    count = math.ceil(settings.negative * max(1.5, fraction * count_pairs_per_position(settings)))
    count += count % 2
    if _uses_importance_sampling(settings):
        return math.ceil(count * tuning.IMPORTANCE_SAMPLED_FRACTION)
    return count


def _uses_importance_sampling(settings: Settings) -> bool:
    is_flat = settings.negative_exponent <= tuning.MAX_IMPORTANCE_SAMPLED_EXPONENT
    return is_flat and settings.window_shape == "harmonic"


def _count_context_positions(settings: Settings) -> int:
    if settings.model_spec.architecture != Architecture.SKIP_GRAM:
        return BATCH_SIZE + 2 * settings.window
    if settings.window_shape == "linear":
        return BATCH_SIZE + settings.window + 1
    distant_count = math.ceil((settings.window - 1) / tuning.DISTANT_POSITIONS_PER_SAMPLE)
    return BATCH_SIZE + 2 + 2 * distant_count


def _count_syncs_per_epoch(steps_per_word: float, settings: Settings) -> int:
    assert settings.epochs
    min_count, max_count = tuning.SYNCS_PER_EPOCH
    required_count = tuning.MIN_SYNCS[settings.window_shape] / settings.epochs
    required_count = min(required_count, steps_per_word / tuning.MIN_STEPS_PER_SYNC)
    count_within_step_limit = min(max_count, steps_per_word / tuning.MAX_STEPS_PER_SYNC)
    return math.ceil(max(min_count, required_count, count_within_step_limit))
