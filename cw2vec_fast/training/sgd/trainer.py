"""The SGD training loop. It synchronizes, merges, saves and stops only between chunks."""

import math
from concurrent.futures import wait
from itertools import pairwise

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast._core.kernel_arguments import KernelArguments
from cw2vec_fast.corpus.distribution import distribute_tokens
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.training.export.model_builder import build_model
from cw2vec_fast.training.export.rare_words import attach_rare_words
from cw2vec_fast.training.incremental.extension import extend_model
from cw2vec_fast.training.incremental.regularizer import PretrainedRegularizer
from cw2vec_fast.training.incremental.vocabulary_match import VocabularyMatch
from cw2vec_fast.training.parameters import Parameters
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.sgd.kernel_arguments import build_kernel_arguments
from cw2vec_fast.training.sgd.loss import LossTables
from cw2vec_fast.training.sgd.plan import SgdPlan
from cw2vec_fast.training.sgd.replicas import compute_chunks_per_merge, limit_thread_count
from cw2vec_fast.training.sgd.synchronizer import create_synchronizer
from cw2vec_fast.training.trainer import Checkpointer, log_resumption, make_divergence_error

POLL_SECONDS = 0.1
# The loss per pair of an untrained model.
CHANCE_LOSS = math.log(2)
# A higher loss stops the run immediately.
DIVERGENCE_LOSS = 10 * CHANCE_LOSS
# The limit for the last epoch. The margin above chance exceeds the noise of the sampled loss.
MAX_FINAL_LOSS = 1.1 * CHANCE_LOSS
# The parameters of a converged run are far smaller, and text with six decimals can represent this.
MAX_PARAMETER_MAGNITUDE = 1e4


class SgdTrainer:
    """The `Trainer` of every model except GloVe.

    Args:
        plan: The plan of the run.
        loss_tables: The tables of the loss for `corpus`.
        parameters: The initialized parameters, which are updated in place.
        corpus: The training corpus.
        checkpointer: Restores the state of an interrupted run, and saves that of this one.
        context: The threads, ranks, progress log and signal handler.
        match: The pretrained words of `corpus`, in incremental training.

    Raises:
        Cw2vecError: The checkpoint is damaged, or differs between the ranks.
    """

    def __init__(
        self,
        plan: SgdPlan,
        loss_tables: LossTables,
        parameters: Parameters,
        corpus: EncodedCorpus,
        checkpointer: Checkpointer,
        context: RunContext,
        match: VocabularyMatch | None = None,
    ) -> None:
        self.plan, self.parameters = plan, parameters
        self._checkpointer, self._context, self._match = checkpointer, context, match
        self._boundaries = plan.sync_boundaries
        self._total_chunks = self._boundaries[-1]
        self._latest_loss: float | None = None
        self._train_chunks = load_kernel().train_chunks
        settings, cluster = plan.settings, context.cluster

        self._regularizer = None
        if match and settings.has_context_vectors:
            context_vectors = parameters.outputs[:, : settings.dim]
            counts = corpus.vocabulary.counts
            self._regularizer = PretrainedRegularizer(match, counts, context_vectors)

        chunks_per_rank = self._total_chunks / cluster.rank_count
        self.thread_count = limit_thread_count(context.pool.thread_count, chunks_per_rank)
        self._synchronizer = create_synchronizer(
            plan, loss_tables, parameters, self.thread_count, context
        )
        chunks_per_call = self._synchronizer.chunks_per_step / cluster.rank_count
        self.kernel_arguments, self._replicas = build_kernel_arguments(
            plan,
            loss_tables,
            parameters,
            corpus,
            self.thread_count,
            compute_chunks_per_merge(settings, self.thread_count, chunks_per_rank, chunks_per_call),
            plan.learning_rate * cluster.rate_factor,
        )

        owners = _assign_chunks(self.kernel_arguments, cluster.rank_count)
        with context.allow_interrupt_between_collectives() as communicator:
            distribute_tokens(corpus, plan.tokens_per_chunk, owners, communicator)

        self._progress = checkpointer.restore(parameters.get_state_arrays())
        if self._progress.completed_chunks:
            for features in parameters.features.values():
                features.compose_units(context.pool)
        cluster.require_equal(self._progress.completed_chunks, "checkpoint; share its file system")

    @property
    def epoch_losses(self) -> list[float]:
        """The mean sampled loss per pair in each epoch."""
        return [
            loss / pair_count if pair_count else CHANCE_LOSS
            for loss, pair_count in self._progress.epoch_losses
        ]

    @property
    def counts(self) -> dict[str, int]:
        """The number of feature rows and of sync intervals, by their report keys."""
        row_count = sum(len(features.rows) for features in self.parameters.features.values())
        return {"feature_rows": row_count, "rounds": len(self._boundaries) - 1}

    def train(self) -> None:
        """Run the remaining sync intervals. See `Trainer.train`."""
        arguments, progress = self.kernel_arguments, self._progress
        log_resumption(progress, self._total_chunks, self._context)
        total_tokens = arguments.token_count * arguments.epochs
        completed_tokens = self._count_tokens(progress.completed_chunks)
        self._context.progress.start_phase("training", total_tokens, "tokens", completed_tokens)
        self._synchronizer.start_training(arguments.matrices)
        self._begin_interval()
        self._checkpointer.start_timer()
        for index, (start, stop) in enumerate(pairwise(self._boundaries)):
            if progress.completed_chunks < stop:
                self._train_interval(index, start, stop)
        del self._synchronizer  # Releases the snapshots before the export allocates.
        # The tree of a one-word vocabulary has no nodes, so having no pairs is valid there.
        if arguments.outputs.size and not any(count for _, count in progress.epoch_losses):
            raise Cw2vecError("nothing to learn from: subsampling keeps no pairs; raise --sample")
        has_converged = self.epoch_losses[-1] <= MAX_FINAL_LOSS
        if not (has_converged and all(map(self._is_bounded, arguments.matrices))):
            raise make_divergence_error(self.plan)

    def export_model(
        self, corpus: EncodedCorpus, table: PackedTable, communicator: Communicator = SINGLE_PROCESS
    ) -> Model:
        """Return the model of `corpus`, which stores `table`. See `Trainer.export_model`."""
        plan, context = self.plan, self._context
        model = build_model(
            plan, self.parameters, corpus, table, context.pool, plan.id_scripts, communicator
        )
        if self._match is None:
            return attach_rare_words(model, corpus, context.pool)
        model = extend_model(self._match, model, plan, table, context)
        inherited = self._match.pretrained.rare_word_filter
        return attach_rare_words(model, corpus, context.pool, inherited)

    def _train_interval(self, index: int, start: int, stop: int) -> None:
        """Train the remaining chunks of sync interval `index`, which is [start, stop)."""
        progress, context, synchronizer = self._progress, self._context, self._synchronizer
        totals = np.zeros(2)
        for step, step_stop in enumerate(synchronizer.plan_steps(start, stop), 1):
            while progress.completed_chunks < step_stop:
                is_signaled, is_due = self._train_step(step_stop, totals)
                is_interval_end = progress.completed_chunks == stop
                if not (is_interval_end or is_signaled or is_due):
                    synchronizer.merge_hot_rows(step)
                    continue
                self._record_loss(start, *context.cluster.allreduce_sum(totals))
                totals[:] = 0
                if is_interval_end:
                    self._end_interval(index)
                    self._begin_interval()
                else:
                    synchronizer.merge_all_rows(output_decay=0)
                is_finished = progress.completed_chunks == self._total_chunks
                if is_signaled or is_due or is_finished:
                    synchronizer.gather_features(on_all_ranks=is_finished)
                    arrays = self.parameters.get_state_arrays()
                    self._checkpointer.save_or_warn(self.plan, arrays, progress, context)
                context.stop_handler.raise_if_signaled(is_signaled)

    def _begin_interval(self) -> None:
        for replicas in self._replicas:
            replicas.update_damping(self._get_learning_rate(self._progress.completed_chunks))

    def _end_interval(self, index: int) -> None:
        """Synchronize the feature rows, and apply the regularization of sync interval `index`."""
        plan, synchronizer = self.plan, self._synchronizer
        start, stop = self._boundaries[index : index + 2]
        decay, deferred_decay = self._integrate_strength(plan.weight_decay, start, stop), None
        period = max(plan.sync_intervals.values(), default=1)
        if (index + 1) % period == 0 or stop == self._total_chunks:
            period_start = self._boundaries[index - index % period]
            deferred_decay = self._integrate_strength(plan.weight_decay, period_start, stop)
        synchronizer.merge_all_rows(output_decay=decay)
        synchronizer.synchronize_features(decay, deferred_decay)
        if self._regularizer:
            strength = self._integrate_strength(plan.pretrained_l2_strength, start, stop)
            self._regularizer.apply_penalty(strength, self._context.pool)
            synchronizer.record_outputs()

    def _integrate_strength(self, strength: float, start: int, stop: int) -> float:
        """Integrate `strength` × learning rate over the chunks [start, stop), in epochs."""
        learning_rate = self._get_learning_rate((start + stop) / 2)
        return strength * learning_rate * (stop - start) / self.plan.chunks_per_epoch

    def _get_learning_rate(self, chunk: float) -> float:
        return self.kernel_arguments.learning_rate * (1 - chunk / self._total_chunks)

    def _train_step(self, stop: int, totals: np.ndarray) -> list[int]:
        """Train the chunks before `stop`, and add their loss and number of pairs to `totals`.

        A single process returns early to save or to stop. Ranks always reach `stop`.

        Returns:
            Whether any rank has received a signal, and whether a checkpoint is due on any.
        """
        self._run_threads(stop, totals, can_pause=self._context.cluster.rank_count == 1)
        return self._get_status()

    def _run_threads(self, stop: int, totals: np.ndarray, can_pause: bool) -> None:
        """Train the chunks before `stop`, and add the loss to `totals`.

        With `can_pause`, the threads stop early if there is a signal or a checkpoint is due.
        """
        start, cluster = self._progress.completed_chunks, self._context.cluster
        cursor = np.array([start, 0], np.int64)  # The next chunk, and a flag that stops training.
        arguments = self.kernel_arguments, cursor, stop, cluster.rank, cluster.rank_count
        futures = [
            self._context.pool.submit(self._train_chunks, *arguments)
            for _ in range(min(self.thread_count, stop - start))
        ]
        try:
            while wait(futures, POLL_SECONDS).not_done:
                self._display_progress(min(int(cursor[0]), stop))
                if can_pause and any(self._get_status()):
                    cursor[1] = 1
        finally:
            cursor[1] = 1
            wait(futures)
        for future in futures:
            totals += future.result()
        self._progress.completed_chunks = min(int(cursor[0]), stop)
        self._display_progress(self._progress.completed_chunks)

    def _get_status(self) -> list[int]:
        is_signaled = bool(self._context.stop_handler.signal_name)
        return self._context.cluster.allreduce_max(is_signaled, self._checkpointer.is_due())

    def _record_loss(self, interval_start: int, loss: float, pair_count: float) -> None:
        totals = self._progress.epoch_losses
        if len(totals) == interval_start // self.plan.chunks_per_epoch:
            totals.append([0.0, 0.0])
        totals[-1] = [totals[-1][0] + loss, totals[-1][1] + pair_count]
        if pair_count:
            self._latest_loss = loss / pair_count
            if not self._latest_loss <= DIVERGENCE_LOSS:  # Also true for NaN.
                raise make_divergence_error(self.plan)
        self._display_progress(self._progress.completed_chunks)
        if self._progress.completed_chunks == len(totals) * self.plan.chunks_per_epoch:
            self._context.reporter.report_epoch(self.epoch_losses, self.plan.epochs)

    def _display_progress(self, chunk_count: int) -> None:
        self._context.progress.update(self._count_tokens(chunk_count), self._latest_loss)

    def _count_tokens(self, chunk_count: int) -> int:
        return chunk_count * self.kernel_arguments.token_count // self.plan.chunks_per_epoch

    def _is_bounded(self, matrix: Float32Array) -> bool:
        maxima = self._context.pool.map_row_slices(
            lambda rows: abs(matrix[rows]).max(), len(matrix)
        )
        return all(maximum < MAX_PARAMETER_MAGNITUDE for maximum in maxima)


def _assign_chunks(arguments: KernelArguments, rank_count: int) -> Int64Array:
    """Return the rank whose kernel reads each chunk of the corpus, in corpus order."""
    indices = np.arange(arguments.chunks_per_epoch)
    owners = np.empty_like(indices)
    owners[indices * arguments.chunk_stride % len(indices)] = indices % rank_count
    return owners
