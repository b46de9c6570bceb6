"""The GloVe training loop. It saves and stops only between batches of tiles."""

import math
from functools import partial

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.runtime.arrays import Int64Array
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.resources import get_memory_limit, get_resident_memory, release_free_memory
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.training.export.model_builder import build_model
from cw2vec_fast.training.glove.parameters import initialize_parameters, restore_order, split_blocks
from cw2vec_fast.training.glove.plan import (
    BIAS_COLUMNS,
    GlovePlan,
    compute_max_pair_count,
    create_glove_plan,
    estimate_counting_bytes,
    get_row_bytes,
)
from cw2vec_fast.training.glove.tiles import TileStore
from cw2vec_fast.training.hpc.memory import AllocationSize
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.trainer import Checkpointer, log_resumption, make_divergence_error

# The number of tiles per thread in a batch. It is enough to balance tiles of different sizes.
TILES_PER_THREAD = 128
# An epoch has diverged if its loss exceeds both this multiple of the loss of all-zero parameters,
# and this loss per pair.
DIVERGENCE_RATIO, MIN_DIVERGENCE_LOSS = 2, 0.1
# The fraction of the otherwise unused memory that stores pairs.
PAIR_MEMORY_FRACTION = 0.8


class GloveTrainer:
    """The `Trainer` of GloVe. The constructor counts the co-occurrences.

    Args:
        settings: The settings of the run.
        corpus: The training corpus.
        checkpointer: Restores the state of an interrupted run, and saves that of this one.
        context: The threads, memory budget, progress log and signal handler.
        stored_plan: The plan of the interrupted run, if there is one.

    Raises:
        Cw2vecError: Memory or temporary disk space is insufficient, or the checkpoint is damaged.
    """

    def __init__(
        self,
        settings: Settings,
        corpus: EncodedCorpus,
        checkpointer: Checkpointer,
        context: RunContext,
        stored_plan: GlovePlan | None = None,
    ) -> None:
        self._checkpointer, self._context = checkpointer, context
        self._train_pairs = load_kernel().train_pairs
        vocab_size, budget, pool = (
            len(corpus.vocabulary),
            context.cluster.memory_budget,
            context.pool,
        )
        # The export allocates one more row per word.
        size = AllocationSize(
            2 * vocab_size * get_row_bytes(settings) // 4, vocab_size, settings.dim
        )
        budget.check_training_memory(size, 0)
        free_bytes = get_memory_limit() - get_resident_memory()
        max_pair_count = compute_max_pair_count(settings, corpus.vocabulary.counts)
        plan = stored_plan or create_glove_plan(settings, vocab_size, max_pair_count, free_bytes)

        bytes_per_thread = estimate_counting_bytes(max_pair_count, plan.word_block_count)
        counting_thread_count = max(1, min(pool.thread_count, free_bytes // bytes_per_thread))
        reserved_bytes = max(
            counting_thread_count * bytes_per_thread, budget.count_matrix_bytes(size, 0)
        )
        capacity_bytes = int(PAIR_MEMORY_FRACTION * (free_bytes - reserved_bytes))
        with context.stop_handler.allow_interrupt():
            self.tiles = TileStore(plan, corpus, counting_thread_count, capacity_bytes, context)
            release_free_memory()
            self.parameters = initialize_parameters(settings, vocab_size, pool)
        self._word_blocks = split_blocks(self.parameters.rows[0], plan.word_block_count)
        self._context_blocks = split_blocks(self.parameters.rows[1], plan.context_block_count)
        self.plan, self.thread_count = plan, min(pool.thread_count, plan.context_block_count)
        self._progress = checkpointer.restore(self.parameters.get_state_arrays())

    @property
    def epoch_losses(self) -> list[float]:
        """The mean loss per pair in each epoch."""
        return [loss / pair_count for loss, _, pair_count in self._progress.epoch_losses]

    @property
    def counts(self) -> dict[str, int]:
        """The number of pairs, in total and in the temporary file, by their report keys."""
        return {"pairs": self.tiles.pair_count, "pairs_spilled": self.tiles.spilled_pair_count}

    def train(self) -> None:
        """Train the remaining tiles. See `Trainer.train`."""
        plan, progress, context = self.plan, self._progress, self._context
        tiles_per_epoch, total_tiles = plan.tiles_per_epoch, plan.tiles_per_epoch * plan.epochs
        log_resumption(progress, total_tiles, context)
        total_pairs = self.tiles.pair_count * plan.epochs
        context.progress.start_phase("training", total_pairs, "pairs", self._count_trained_pairs())
        self._checkpointer.start_timer()
        for epoch in range(progress.completed_chunks // tiles_per_epoch, plan.epochs):
            schedule = plan.build_schedule(epoch)
            if len(progress.epoch_losses) == epoch:
                progress.epoch_losses.append([0.0, 0.0, 0])
            while progress.completed_chunks < (epoch + 1) * tiles_per_epoch:
                tile_index = progress.completed_chunks % tiles_per_epoch
                pass_index, first_block = divmod(tile_index, plan.context_block_count)
                self._train_batch(schedule[pass_index], first_block)
                is_signaled = bool(context.stop_handler.signal_name)
                is_finished = progress.completed_chunks == total_tiles
                if is_signaled or self._checkpointer.is_due() or is_finished:
                    arrays = self.parameters.get_state_arrays()
                    self._checkpointer.save_or_warn(plan, arrays, progress, context)
                context.stop_handler.raise_if_signaled(is_signaled)
        self.tiles.close()
        restore_order(self.parameters.rows[0], self._word_blocks)
        restore_order(self.parameters.rows[1], self._context_blocks)

    def export_model(
        self, corpus: EncodedCorpus, table: PackedTable, communicator: Communicator = SINGLE_PROCESS
    ) -> Model:
        """Return the model of `corpus`, which stores `table`. See `Trainer.export_model`."""
        return build_model(
            self.plan, self.parameters, corpus, table, self._context.pool, (), communicator
        )

    def _train_batch(self, word_blocks: Int64Array, first_block: int) -> None:
        """Train consecutive context blocks from `first_block`, each with its one of `word_blocks`.

        The tiles have disjoint context rows. Word rows are shared without locks, as in Hogwild.
        """
        stop = min(first_block + TILES_PER_THREAD * self.thread_count, len(word_blocks))
        blocks = range(first_block, stop)
        results = self._context.pool.map_tasks(partial(self._train_tile, word_blocks), blocks)
        totals = self._progress.epoch_losses[-1]
        totals[:] = np.sum([totals, *results], axis=0).tolist()
        self._progress.completed_chunks += len(blocks)
        if self._progress.completed_chunks % self.plan.tiles_per_epoch == 0:
            self._check_divergence(*totals)
            self._context.reporter.report_epoch(self.epoch_losses, self.plan.epochs)
        self._context.progress.update(self._count_trained_pairs(), totals[0] / max(1, totals[2]))

    def _train_tile(self, word_blocks: Int64Array, context_block: int) -> tuple[float, float, int]:
        """Return the tile's loss, its loss with all-zero parameters, and its number of pairs."""
        settings, word_block = self.plan.settings, int(word_blocks[context_block])
        pairs = self.tiles.read_tile(word_block, context_block)
        loss, baseline_loss = self._train_pairs(
            pairs,
            self._word_blocks[word_block],
            self._context_blocks[context_block],
            settings.dim + BIAS_COLUMNS,
            settings.lr,
            math.log(settings.x_max),
        )
        return loss, baseline_loss, len(pairs)

    def _check_divergence(self, loss: float, baseline_loss: float, pair_count: float) -> None:
        """Reject a diverged epoch. Later epochs would reduce the loss, but leave noisy vectors."""
        if not loss <= max(DIVERGENCE_RATIO * baseline_loss, MIN_DIVERGENCE_LOSS * pair_count):
            raise make_divergence_error(self.plan)

    def _count_trained_pairs(self) -> int:
        return int(sum(pair_count for *_, pair_count in self._progress.epoch_losses))
