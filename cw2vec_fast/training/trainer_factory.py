"""Create the trainer of a model, with a new plan or with the plan of a checkpoint."""

from dataclasses import replace

import numpy as np

from cw2vec_fast.config.model_specs import Architecture
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.subwords.kinds import CharacterTable
from cw2vec_fast.subwords.scripts import detect_scripts
from cw2vec_fast.training.auxiliary_inputs import AuxiliaryInputLoader
from cw2vec_fast.training.configuration import RunConfiguration
from cw2vec_fast.training.glove.plan import GlovePlan
from cw2vec_fast.training.glove.trainer import GloveTrainer
from cw2vec_fast.training.hpc import checkpoint_version_2
from cw2vec_fast.training.hpc.checkpoint import Checkpoint, StoredRun
from cw2vec_fast.training.incremental.vocabulary_match import VocabularyMatch
from cw2vec_fast.training.parameters import Parameters
from cw2vec_fast.training.report import format_settings
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.sgd.loss import Loss, LossTables
from cw2vec_fast.training.sgd.plan import SgdPlan, create_sgd_plan
from cw2vec_fast.training.sgd.trainer import SgdTrainer
from cw2vec_fast.training.subword_signal import SubwordSignalResult, measure_subword_signal
from cw2vec_fast.training.trainer import Trainer

# Any of these options selects the features, so the subword signal is not measured.
_SUBWORD_OPTIONS = {"features", "paper", "min_n", "max_n", "strokes", "stroke_span"}
_SCRIPT_SAMPLE_SIZE = 1000


def create_trainer(
    configuration: RunConfiguration,
    corpus: EncodedCorpus,
    match: VocabularyMatch | None,
    table: CharacterTable,
    auxiliary_loader: AuxiliaryInputLoader,
    checkpoint: Checkpoint,
    context: RunContext,
) -> Trainer:
    """Plan the run, and initialize or restore its parameters.

    Args:
        configuration: The resolved settings.
        corpus: The corpus to train on.
        match: The match of the vocabulary with the pretrained model, if there is one.
        table: The strokes or components of each character.
        auxiliary_loader: The source of the glyphs and the non-compositional words.
        checkpoint: The checkpoint to resume from and to save to.
        context: The run's threads, ranks and progress output.

    Returns:
        The trainer. The settings of its plan have no None that depends on the corpus.

    Raises:
        Cw2vecError: Memory is insufficient, the checkpoint is damaged or has other auxiliary
            inputs, or the ranks have different inputs.
    """
    settings, stored = configuration.settings, checkpoint.stored_run
    if settings.model_spec.architecture == Architecture.GLOVE:
        _verify_and_log_settings(settings, corpus, context)
        with checkpoint.translate_errors():
            stored_plan = GlovePlan.from_dict(settings, stored.plan) if stored else None
        return GloveTrainer(settings, corpus, checkpoint, context, stored_plan)

    context.progress.start_phase("indexing")
    if stored:
        with checkpoint.translate_errors():
            plan, loss_tables = _restore_plan(stored, settings, corpus, table)
    else:
        plan, loss_tables = _create_plan(configuration, corpus, table, context)
    _verify_and_log_settings(plan.settings, corpus, context)
    with context.stop_handler.allow_interrupt():
        words = corpus.vocabulary.words
        auxiliary_inputs = auxiliary_loader.load_inputs(words, context.progress)
        checksums = auxiliary_inputs.checksums
        checkpoint.verify_auxiliary_inputs(checksums)
        context.cluster.require_equal(checksums, "glyphs and non-compositional words")
        parameters = Parameters.initialize_random(
            plan, loss_tables, words, table, auxiliary_inputs, context
        )
    return SgdTrainer(plan, loss_tables, parameters, corpus, checkpoint, context, match)


def needs_subword_signal(configuration: RunConfiguration) -> bool:
    """Return whether the corpus selects the features of `configuration`, which needs its sample."""
    has_default_features = _SUBWORD_OPTIONS.isdisjoint(configuration.explicit_options)
    return has_default_features and configuration.settings.supports_option("features")


def _verify_and_log_settings(
    settings: Settings, corpus: EncodedCorpus, context: RunContext
) -> None:
    context.cluster.require_equal((corpus.checksum, settings), "corpus and settings")
    context.progress.log_info(format_settings(settings))
    context.progress.log_info(
        f"{corpus.input_token_count:,} tokens, {len(corpus.vocabulary):,} words; "
        f"epochs: {settings.epochs}, threads: {context.pool.thread_count}"
    )


def _restore_plan(
    stored: StoredRun, settings: Settings, corpus: EncodedCorpus, table: CharacterTable
) -> tuple[SgdPlan, LossTables]:
    if stored.version == 2:
        settings = checkpoint_version_2.complete_settings(settings, corpus.token_count)
    loss_tables = Loss(settings).build_tables(corpus, table)
    if stored.version == 2:
        return checkpoint_version_2.reconstruct_plan(settings, loss_tables), loss_tables
    return SgdPlan.from_dict(settings, stored.plan), loss_tables


def _create_plan(
    configuration: RunConfiguration,
    corpus: EncodedCorpus,
    table: CharacterTable,
    context: RunContext,
) -> tuple[SgdPlan, LossTables]:
    signal = SubwordSignalResult([], are_ids=False)
    if needs_subword_signal(configuration):
        if context.cluster.rank == 0:  # Only this rank has the sample.
            signal = measure_subword_signal(corpus, context.pool)
        signal = context.cluster.allgather(signal)[0]
    if signal.are_ids:
        context.progress.log_info("subwords do not predict the contexts: using --features word")
    settings = _adapt_settings(configuration, corpus, signal.are_ids)
    loss_tables = Loss(settings).build_tables(corpus, table)
    plan = create_sgd_plan(
        settings, loss_tables, signal.scripts_without_subwords, signal.id_scripts
    )
    if configuration.pretrained:
        plan = configuration.pretrained.update_plan(plan)
    return plan, loss_tables


def _adapt_settings(
    configuration: RunConfiguration, corpus: EncodedCorpus, are_ids: bool
) -> Settings:
    """Return the settings with the defaults that depend on `corpus` and on its words being IDs."""
    settings, words = configuration.settings, corpus.vocabulary.words
    if are_ids:
        settings = replace(settings, features="word")
        if "window_shape" not in configuration.explicit_options:
            # The order of IDs, as in a shopping basket, means little, so distant ones matter too.
            settings = replace(settings, window_shape="linear")
    scripts = detect_scripts(words[:: len(words) // _SCRIPT_SAMPLE_SIZE + 1])
    is_mostly_ideographic = np.mean(scripts == "ideographic") >= 0.5
    if "stroke_span" not in configuration.explicit_options and not is_mostly_ideographic:
        settings = replace(settings, stroke_span="word")  # A single letter has no n-grams.
    return settings.resolve_for_corpus(corpus.token_count)
