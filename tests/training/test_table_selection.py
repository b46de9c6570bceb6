"""New runs use the current character table, and stored runs the one that they started with."""

import shutil
from pathlib import Path

import pytest
from synthetic_corpus import generate_sentences

from cw2vec_fast import Cw2vecError, load, train
from cw2vec_fast.subwords.character_tables.bundled import read_table, read_unicode_15_table
from cw2vec_fast.training import table_selection

STORED = Path(__file__).parents[1] / "stored"
OPTIONS = {"dim": 8, "min_count": 1, "threads": 1, "epochs": 3}
LINES = [[*line, "𬀩𬇙"] for line in generate_sentences(100)]


@pytest.mark.parametrize(
    ("model", "table_name", "options"),
    [("cw2vec", "strokes", {}), ("jwe", "components", {"loss": "ns+hs"})],
)
def test_stored_checkpoint_resumes_with_its_own_table(model, table_name, options, tmp_path):
    path = shutil.copy(STORED / f"{model}-3.checkpoint", tmp_path)
    resumed = train(STORED / "corpus-3.txt.xz", model=model, checkpoint=path, **OPTIONS, **options)
    assert resumed.character_table == read_unicode_15_table(table_name)
    assert train(LINES, model=model, **OPTIONS).character_table == read_table(table_name)


def test_init_keeps_the_table_of_a_stored_model():
    stored = load(STORED / "whole-2.model.xz")
    incremental = train(STORED / "corpus-3-new.txt.xz", init=stored, **OPTIONS)
    assert incremental.character_table == stored.character_table == read_unicode_15_table("strokes")


def test_user_strokes_over_the_earlier_table_still_resume_and_continue(tmp_path, monkeypatch):
    strokes = tmp_path / "strokes.txt"
    strokes.write_text("𬀩 25111152\n", encoding="utf-8")
    options = {**OPTIONS, "strokes": strokes}
    with monkeypatch.context() as patch:
        patch.setattr(table_selection, "read_table", read_unicode_15_table)
        earlier = train(LINES, checkpoint=tmp_path / "checkpoint", **options)
    expected = read_unicode_15_table("strokes") | {"𬀩": "25111152"}
    assert train(LINES, checkpoint=tmp_path / "checkpoint", **options).character_table == expected
    assert train(LINES, init=earlier, **options).character_table == expected
    strokes.write_text("𬀩 123\n", encoding="utf-8")
    with pytest.raises(Cw2vecError, match="another stroke table"):
        train(LINES, checkpoint=tmp_path / "checkpoint", **options)
