"""Arrays that are read on demand, and loaded files that another program modifies."""

import os
import pickle
import shutil
from contextlib import suppress

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, load, train
from cw2vec_fast.io import file_arrays
from cw2vec_fast.io.file_arrays import FileArray, GuardedFile, copy_array
from cw2vec_fast.io.safetensors_file import read_safetensors, write_safetensors

MATRIX = np.random.default_rng(0).normal(size=(4000, 16)).astype(np.float32)


def open_array(path):
    path.write_bytes(b"abc" + MATRIX.tobytes())
    with path.open("rb") as stream:
        return FileArray(GuardedFile(stream.fileno(), "sample"), 3, MATRIX.shape, np.float32)


@pytest.mark.parametrize(
    "rows",
    [
        *(np.s_[:], np.s_[5:9], np.s_[9:5], np.s_[-3:9999], np.s_[20:2:-3], 7),
        *(np.array([3, -1, 3]), np.array([], np.intp), np.arange(3000), MATRIX[:, 0] > 0),
    ],
)
def test_indexing_matches_numpy(tmp_path, rows):
    array = open_array(tmp_path / "a")
    np.testing.assert_array_equal(array[rows], MATRIX[rows], strict=True)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(array)), MATRIX)
    np.testing.assert_array_equal(array, MATRIX)
    np.testing.assert_array_equal(array[rows], MATRIX[rows], strict=True)


@pytest.mark.parametrize("index", [-4001, 4000])
def test_an_index_out_of_range_is_an_error(tmp_path, index):
    with pytest.raises(IndexError):
        open_array(tmp_path / "a")[np.array([index])]


@pytest.mark.parametrize("order", "CF")
def test_copy_array_fills_any_layout(tmp_path, order):
    target = np.empty((4000, 2, 8), np.float32, order)
    copy_array(open_array(tmp_path / "a"), target)
    np.testing.assert_array_equal(target.reshape(MATRIX.shape), MATRIX)


def test_a_renamed_replaced_or_deleted_file_stays_readable(tmp_path):
    array = open_array(tmp_path / "a")
    (tmp_path / "a").rename(tmp_path / "b")
    np.testing.assert_array_equal(array[:2], MATRIX[:2])
    (tmp_path / "new").write_bytes(b"new")
    (tmp_path / "new").replace(tmp_path / "b")
    np.testing.assert_array_equal(array[:], MATRIX)


@pytest.mark.parametrize("size_change", [0, 1, -1000])
@pytest.mark.parametrize("preserve_mtime", [False, True])
def test_a_modified_file_is_an_error(tmp_path, size_change, preserve_mtime):
    path = tmp_path / "a"
    array, status = open_array(path), path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:  # Timestamps may be coarse.
        path.write_bytes(bytes(status.st_size + size_change))
    if preserve_mtime:
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for rows in (np.s_[:], np.array([0])):
        with pytest.raises(Cw2vecError, match="sample was modified"):
            array[rows]


@pytest.fixture(scope="module")
def models():
    return [train(generate_sentences(100), **{**SMALL_OPTIONS, "seed": seed}) for seed in (1, 2)]


@pytest.mark.parametrize("kind", ["model", "compact", "fasttext"])
@pytest.mark.parametrize("is_truncated", [False, True])
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_loaded_model_returns_its_original_results_or_an_error(
    models, tmp_path, monkeypatch, kind, is_truncated, is_warm
):
    monkeypatch.setattr(file_arrays, "_ROW_READ_COST_BYTES", 0)  # As for a large model.
    path, other_path = tmp_path / "a", tmp_path / "b"
    for model, output in zip(models, (path, other_path), strict=True):
        saved = model.compact() if kind == "compact" else model
        saved.save(output, "fasttext" if kind == "fasttext" else "model")
    os.utime(path, (1, 1))
    queries = [
        lambda vectors: vectors["河水"].tolist(),
        lambda vectors: vectors["河流"].tolist(),
        lambda vectors: vectors.neighbors("河水", 3),
        lambda vectors: vectors.matrix.tolist(),
    ]
    expected = [query(load(path)) for query in queries]
    loaded = load(path)
    if is_warm:
        loaded.neighbors("河水", 3)
    if is_truncated:
        os.truncate(path, 0)
    else:
        shutil.copyfile(other_path, path)
    for query, answer in zip(queries, expected, strict=True):
        with suppress(Cw2vecError):
            assert query(loaded) == answer


def test_a_checkpoint_that_is_truncated_before_it_is_restored_is_an_error(tmp_path):
    write_safetensors(tmp_path / "a", "checkpoint", 3, {}, {"outputs": MATRIX})
    arrays = read_safetensors(tmp_path / "a", "sample", "checkpoint", 3, lazy_keys=".*").arrays
    os.truncate(tmp_path / "a", 100)
    with pytest.raises(Cw2vecError, match="sample was modified"):
        copy_array(arrays["outputs"], np.empty_like(MATRIX))
