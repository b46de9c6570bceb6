"""Files that earlier releases wrote still open. Never rewrite them: add the next version's.

Release 0.1.0 wrote model version 1 and checkpoint version 2. Release 0.2.0 wrote model version 2,
checkpoint version 3 and the report. The models have reduced stroke tables, to keep them small. The
JSON files contain the results that each release computed from its own files.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, load, train

STORED = Path(__file__).parent / "stored"
MODELS, CHECKPOINTS, MODELS_2, CHECKPOINTS_3, REPORT = (
    json.loads((STORED / f"{name}.json").read_text(encoding="utf-8"))
    for name in ("models-1", "checkpoints-2", "models-2", "checkpoints-3", "report-0.2.0")
)
OPTIONS = {"dim": 8, "min_count": 1, "threads": 1}


@pytest.mark.parametrize("model_name", MODELS)
def test_a_version_1_model_gives_the_same_known_and_oov_vectors(model_name, tmp_path):
    stored = load(STORED / f"{model_name}-1.model")
    stored.save(tmp_path / "copy.cw2vec")
    expected = [row for row in MODELS[model_name].values() if row]
    for model in (stored, load(tmp_path / "copy.cw2vec")):
        matrix, found = model.lookup(list(MODELS[model_name]))
        assert found.tolist() == list(map(bool, MODELS[model_name].values()))
        np.testing.assert_allclose(matrix[found], expected, atol=1e-4)


@pytest.mark.parametrize("run_name", CHECKPOINTS)
def test_a_version_2_checkpoint_resumes_to_the_result_of_its_release(run_name, tmp_path, capsys):
    path = shutil.copy(STORED / f"{run_name}-2.checkpoint", tmp_path)
    options = {**OPTIONS, **CHECKPOINTS[run_name]["options"], "checkpoint": path, "quiet": False}
    for _ in ("resumed", "finished, and now in the current version"):
        model = train(generate_sentences(600), **options)
        assert "resuming from the checkpoint" in capsys.readouterr().err
        np.testing.assert_allclose(model.inputs[0, :2], CHECKPOINTS[run_name]["inputs"], atol=1e-3)


@pytest.mark.parametrize(
    ("run_name", "options"), [("cw2vec", {"window": 2}), ("paper", {"epochs": 4})]
)
def test_a_version_2_checkpoint_with_other_options_is_rejected(run_name, options, tmp_path):
    path = shutil.copy(STORED / f"{run_name}-2.checkpoint", tmp_path)
    with pytest.raises(Cw2vecError, match="was made with"):
        train(generate_sentences(600), checkpoint=path, **OPTIONS, **options)


def assert_vectors_equal(model, expected):
    matrix, found = model.lookup(list(expected))
    assert found.tolist() == [row is not None for row in expected.values()]
    np.testing.assert_allclose(matrix[found], list(filter(None, expected.values())), atol=1e-4)


@pytest.mark.parametrize("name", MODELS_2)
def test_a_version_2_model_gives_the_same_vectors(name, tmp_path):
    stored, expected = load(STORED / f"{name}-2.model.xz"), MODELS_2[name]
    stored.save(tmp_path / "copy.cw2vec")
    for model in (stored, load(tmp_path / "copy.cw2vec")):
        default_kinds = {origin.kind for origin in model.origins(["私有制", "牛内"])}
        assert default_kinds <= {"composed", "none"}
        assert_vectors_equal(model.with_typo_correction(), expected["corrected"])
        assert_vectors_equal(model.exact, expected["exact"])
        origins = model.origins(list(expected["kinds"]), correct_typos=True)
        assert [origin.kind for origin in origins] == list(expected["kinds"].values())
        # `weights="counts"` is the upgrade step that restores the release's default.
        sentence = model.embed_sentences([["河水", "老师", "wifi"]], weights="counts")[0]
        np.testing.assert_allclose(sentence, expected["sentence"], atol=1e-4)


@pytest.mark.parametrize("name", CHECKPOINTS_3)
def test_a_version_3_checkpoint_resumes_to_the_same_state(name, tmp_path, capsys):
    expected = CHECKPOINTS_3[name]
    path = shutil.copy(STORED / f"{name}-3.checkpoint", tmp_path)
    options = {**OPTIONS, **expected["options"], "epochs": 3, "checkpoint": path, "quiet": False}
    if "init" in options:
        options["init"] = STORED / options["init"]
    for _ in ("resumed", "finished"):
        model = train(STORED / f"{expected['corpus']}.xz", **options)
        assert "resuming from the checkpoint" in capsys.readouterr().err
        losses = model.report["epoch_losses"]
        np.testing.assert_allclose(losses, expected["epoch_losses"], atol=1e-3)
        if "inputs" in expected:
            np.testing.assert_allclose(model.inputs[0, :2], expected["inputs"], atol=1e-3)


def test_a_report_has_every_key_of_the_released_report(tmp_path):
    train(STORED / "corpus-3.txt.xz", report=tmp_path / "report.json", epochs=3, **OPTIONS)
    report = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert report.keys() >= REPORT.keys()
    for section, expected in REPORT.items():
        if isinstance(expected, dict):
            assert report[section].keys() >= expected.keys(), section
