"""Checks that test_mpi.py runs on each of three ranks. They share one launch, which is slow."""

import io
import json
import shutil
import sys
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from helpers import SMALL_OPTIONS
from synthetic_corpus import generate_sentences

from cw2vec_fast import train
from cw2vec_fast._core import load_kernel
from cw2vec_fast.config import tuning
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.hpc.cluster import join_cluster
from cw2vec_fast.training.hpc.merging import MatrixMerger
from cw2vec_fast.training.sgd import trainer

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"


def check_known_updates(cluster, pool):
    matrix = np.ones((5, 3), np.float32)
    merger = MatrixMerger(matrix, cluster, pool, block_size=12)
    matrix[0, cluster.rank] += 2
    matrix[1] += [1, 2, 3]
    matrix[2, 0] += (5, -5, 1)[cluster.rank]
    matrix[3, 1] += 4 * (cluster.rank == 2)
    merger.merge_all_rows(factor=0.5)
    # By row: orthogonal updates are summed, identical ones are applied once, opposite ones cancel,
    # the update of a single rank is applied whole, and a row without updates is unchanged.
    expected = [[2, 2, 2], [1, 2, 3], [1, 0, 0], [0, 4, 0], [0, 0, 0]]
    np.testing.assert_allclose(2 * matrix - 1, expected, atol=0.03)
    cluster.require_equal(matrix.tobytes(), "matrix")


def check_updates_during_an_exchange_are_kept(cluster, pool):
    matrix, own_column = np.zeros((3, 3), np.float32), np.eye(3)[cluster.rank]
    merger = MatrixMerger(matrix, cluster, pool, block_size=100)
    matrix[:, cluster.rank] = [1, 0.01, 1]
    merger.start_merge(row_count=2, min_magnitude=0.1)
    matrix[0, cluster.rank] += 2
    merger.exchange_updates()
    merger.finish_merge()
    expected = [1 + 2 * own_column, 0.01 * own_column, own_column]
    np.testing.assert_allclose(matrix, expected, rtol=1e-4)
    merger.merge_all_rows()
    np.testing.assert_allclose(matrix, np.repeat([[3], [0.01], [1]], 3, axis=1), rtol=1e-4)


def check_unchanged_rows_are_not_sent(cluster, pool):
    matrix = np.zeros((30, 96), np.float32)
    merger, sizes = MatrixMerger(matrix, cluster, pool, block_size=10_000), []
    for update in (0, 1):
        matrix += update
        previous_bytes = cluster.merged_bytes
        merger.merge_all_rows()
        sizes.append(cluster.merged_bytes - previous_bytes)
    # The other ranks own 20 rows, each with a flag and a record of 100 bytes. Both get 10 results.
    assert sizes == [20 + 2000, 20 + 2000 + 2000]


def check_divided_work_gives_the_model_of_one_process(cluster, _pool):
    """Rank 0 trains every chunk, so only the feature rows and the export are divided."""

    def train_on_rank_0(arguments, cursor, stop, rank, _rank_count):
        return load_kernel().train_chunks(arguments, cursor, stop, rank, 1)

    kernel = SimpleNamespace(train_chunks=train_on_rank_0)
    sentences = generate_sentences(1500)
    for options in ({"dim": 40, "features": "strokes,characters,word"}, {"dim": 20, "paper": True}):
        options = SMALL_OPTIONS | options
        expected = train(sentences, **options)
        with (
            patch.object(trainer, "load_kernel", lambda: kernel),
            patch.object(tuning, "MPI_RATE_FACTOR", 1),
        ):
            model = train(sentences, mpi=True, **options)
        cluster.require_equal(np.array(model.matrix).tobytes(), "vectors")
        for name, (actual_rows, expected_rows) in {
            "inputs": (model.inputs, expected.inputs),
            "features": (model.data.encoder.rows[0][:], expected.data.encoder.rows[0][:]),
            # The export may flip the sign of a column, which does not change these products.
            "vectors": (model.matrix @ model.matrix.T, expected.matrix @ expected.matrix.T),
        }.items():
            error = np.linalg.norm(actual_rows - expected_rows) / np.linalg.norm(expected_rows)
            assert error < 0.05, (options, name, error)


def check_stored_checkpoints_resume(cluster, _pool):
    stored_runs = json.loads((STORED_DIRECTORY / "checkpoints-3.json").read_text(encoding="utf-8"))
    for name in ("cw2vec", "jwe", "charskipgram"):
        expected = stored_runs[name]
        if cluster.rank == 0:
            shutil.copy(STORED_DIRECTORY / f"{name}-3.checkpoint", name)
        cluster.allreduce_max(0)
        options = SMALL_OPTIONS | expected["options"] | {"dim": 8, "epochs": 3, "checkpoint": name}
        with redirect_stderr(io.StringIO()) as log:
            corpus = STORED_DIRECTORY / f"{expected['corpus']}.xz"
            model = train(corpus, mpi=True, quiet=False, **options)
        assert ("resuming from the checkpoint" in log.getvalue()) == (cluster.rank == 0)
        losses = model.report["epoch_losses"]
        np.testing.assert_allclose(losses, expected["epoch_losses"], atol=0.05)


if __name__ == "__main__":
    with join_cluster(True) as mpi_cluster, ThreadPool(2) as thread_pool:
        for check_name, check in list(globals().items()):
            if check_name.startswith("check_"):
                check(mpi_cluster, thread_pool)
        sys.stdout.write("passed\n")
