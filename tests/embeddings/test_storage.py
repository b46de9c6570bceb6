"""The model file."""

import gzip
import json
import pickle
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, load, train
from cw2vec_fast.config.model_specs import MODELS

OOV_WORD = "河流"


@pytest.fixture(scope="module")
def trained():
    return train(generate_sentences(100), **SMALL_OPTIONS)


@pytest.fixture(scope="module")
def path(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("storage") / "model"
    trained.save(path)
    return path


@pytest.fixture
def file_contents(path):
    with safe_open(path, "numpy") as file:
        return load_file(path), file.metadata()


def test_the_safetensors_library_reads_a_model(trained, file_contents):
    arrays, metadata = file_contents
    np.testing.assert_array_equal(arrays["vectors"], trained.matrix)
    np.testing.assert_array_equal(arrays["outputs"], trained.outputs)
    assert arrays["words"].tobytes().decode().split("\n") == trained.words
    assert json.loads(metadata["facts"])["settings"]["dim"] == SMALL_OPTIONS["dim"]


def test_a_model_rewritten_by_the_safetensors_library_loads(trained, file_contents, tmp_path):
    save_file(file_contents[0], tmp_path / "copy", file_contents[1])
    copy = load(tmp_path / "copy")
    np.testing.assert_array_equal(copy.matrix, trained.matrix)
    np.testing.assert_array_equal(copy[OOV_WORD], trained[OOV_WORD])


@pytest.mark.usefixtures("installed_font")
@pytest.mark.parametrize("model_name", MODELS)
def test_a_saved_or_pickled_model_gives_identical_results(model_name, tmp_path):
    model = train(generate_sentences(100), model=model_name, **SMALL_OPTIONS)
    model.save(tmp_path / "m")
    words = [*model.words, OOV_WORD, "湖水", "汐"]
    for copy in (load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.lookup(words)[0], model.lookup(words)[0])
        np.testing.assert_array_equal(copy.inputs, model.inputs)
        np.testing.assert_array_equal(copy.outputs, model.outputs)
        assert copy.inputs.dtype == copy.outputs.dtype == np.float32
    limited = load(tmp_path / "m", limit=3)
    np.testing.assert_array_equal(limited.inputs, model.inputs[:, :3])
    assert ("inputs.0" in load_file(tmp_path / "m")) == (model.settings.vectors != "composed")


def test_saving_copies_no_whole_matrix(tmp_path):
    words = [f"w{index}" for index in range(8000)]
    model = train(
        [words], model="skipgram", vectors="blend", **{**SMALL_OPTIONS, "dim": 300, "epochs": 1}
    )
    model.data.encoder.compose_words(["w"])  # Fits the projection, which is not part of saving.
    tracemalloc.start()
    model.save(tmp_path / "m")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.matrix.nbytes / 4


def test_the_loaded_matrix_is_read_only(path):
    matrix = load(path).matrix
    assert not matrix.flags.owndata and not matrix.flags.writeable


def test_a_model_may_be_compressed_piped_or_saved_over_itself(cli, trained, path, tmp_path):
    trained.save(tmp_path / "model.gz")
    assert gzip.decompress((tmp_path / "model.gz").read_bytes()) == path.read_bytes()
    expected = cli("embed", path, OOV_WORD).stdout
    assert cli("embed", "model.gz", OOV_WORD).stdout == expected
    assert cli("embed", "-", OOV_WORD, stdin=path.read_bytes()).stdout == expected
    load(path).save(path)
    np.testing.assert_array_equal(load(path)[OOV_WORD], trained[OOV_WORD])


@given(st.floats(0, 1, exclude_max=True) | st.floats(0, 0.002))
def test_a_truncated_file_is_an_error(path, fraction):
    data = path.read_bytes()
    path.with_name("truncated").write_bytes(data[: int(fraction * len(data))])
    with pytest.raises(Cw2vecError, match="truncated"):
        load(path.with_name("truncated"))


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"version": "99"}, "newer"),
        ({"format": "pt"}, "not a cw2vec model"),
        ({"facts": "{}"}, "damaged"),
        (None, "not a cw2vec model"),
    ],
)
def test_a_foreign_or_newer_file_is_an_error(cli, file_contents, tmp_path, metadata, message):
    save_file(file_contents[0], tmp_path / "other", metadata and {**file_contents[1], **metadata})
    assert message in cli("neighbors", "other", "河水", fails=True).stderr


@pytest.mark.parametrize(
    "corrupt_array",
    [
        lambda array: array[:-1],
        lambda array: array[:0],
        lambda array: array[None],
        lambda array: array.astype(np.int64 if array.dtype == np.float32 else np.float32),
        lambda array: array + 10**6 if array.dtype in (np.int32, np.int64) else array,
    ],
)
@pytest.mark.parametrize("is_compact", [False, True])
def test_a_damaged_array_never_crashes(trained, file_contents, tmp_path, corrupt_array, is_compact):
    arrays, metadata = file_contents
    if is_compact:
        trained.compact().save(tmp_path / "compact")
        arrays = load_file(tmp_path / "compact")
    for name, array in arrays.items():
        save_file({**arrays, name: corrupt_array(array)}, tmp_path / name, metadata)
        with suppress(Cw2vecError):
            assert load(tmp_path / name)[OOV_WORD].shape == (SMALL_OPTIONS["dim"],)
        with suppress(Cw2vecError):
            assert len(load(tmp_path / name).compact().neighbors(OOV_WORD, 2)) == 2


def test_a_table_with_a_missing_line_is_rejected(path, tmp_path):
    arrays = load_file(path)
    with safe_open(path, "np") as stored:
        metadata = stored.metadata()
    values = arrays["table.values"].tobytes().partition(b"\n")[2]
    save_file(arrays | {"table.values": np.frombuffer(values, np.uint8)}, tmp_path / "m", metadata)
    with pytest.raises(Cw2vecError, match="damaged"):
        load(tmp_path / "m")


@pytest.mark.parametrize("key", ["vectors", "counts", "projection", "strokes.rows"])
def test_a_damage_error_reports_the_array_and_its_shape(file_contents, tmp_path, key):
    arrays, metadata = file_contents
    save_file(arrays | {key: arrays[key][:2]}, tmp_path / "m", metadata)
    with pytest.raises(Cw2vecError, match=rf"damaged.*shape of {key} must be .*, got \(2,"):
        load(tmp_path / "m")


def test_an_unknown_feature_is_reported(path, tmp_path):
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    metadata["facts"] = metadata["facts"].replace('"strokes": ', '"tones": ')
    save_file(load_file(path), tmp_path / "later", metadata)
    with pytest.raises(Cw2vecError, match="needs the feature 'tones'"):
        load(tmp_path / "later")
