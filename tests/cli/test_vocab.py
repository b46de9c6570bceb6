"""`cw2vec vocab` writes tables that are safe in a spreadsheet and that `--vocab` reads."""

import subprocess
import sys

import pytest

from cw2vec_fast.corpus.vocabulary import read_vocabulary

WORDS = ["\x1b[31m红", "=1+1", '"', ",", "-ing", "'s", "\\x41", "水"]


@pytest.mark.parametrize(("name", "separator"), [("words.csv", ","), ("words.tsv", "\t")])
def test_table_is_escaped_and_round_trips(cli, tmp_path, name, separator):
    cli("vocab", "-", "-o", name, stdin=(" ".join(WORDS) + "\n") * 6)
    lines = (tmp_path / name).read_text("utf-8-sig").splitlines()
    assert {f"\\x1b[31m红{separator}6", f"'=1+1{separator}6"} < set(lines)
    assert read_vocabulary(tmp_path / name, 1).words == WORDS


def test_standard_output_is_rejected_if_it_is_an_input(corpus):
    original = corpus.read_bytes()
    with corpus.open("ab") as output:
        command = [sys.executable, "-m", "cw2vec_fast", "vocab", corpus]
        result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, timeout=120)
    assert result.returncode == 1 and b"it is also one of the inputs" in result.stderr
    assert corpus.read_bytes() == original
