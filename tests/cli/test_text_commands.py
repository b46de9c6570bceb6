"""`search` and `scan` read records, and write tables as the other commands do."""

import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from cw2vec_fast import Cw2vecError, Vectors
from cw2vec_fast.cli import cw2vec
from cw2vec_fast.errors import Cw2vecWarning

WORDS = "的 怎么 退款 发票 密码 赌博".split()
# In each file, record 2 has no usable text, and record 3 is 怎么退款.
RECORD_FILES = [
    ("faq.txt", "\ufeff密码忘了。怎么找回？\r\n\r\n怎么退款\r\n", []),
    ("faq.log", "发票。" * 30_000 + "\n\n怎么退款", []),
    ("faq.csv", 'id,question\n1,"密码忘了。\n怎么找回？"\n2,\n3,怎么退款\n', []),
    ("faq.txt", "密码|1\n|2\n怎么退款|3\n", ["--delimiter", "|", "--field", "1"]),
    ("faq.jsonl", '{"q":"密码","a":"退款"}\n{"q":null}\n{"q":"怎么退款"}\n', ["--field", "q"]),
]


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Vectors(WORDS, np.eye(len(WORDS))).save("model.txt")
    write_text("terms.txt", "\ufeff退款\r\n赌博\r\nfake id 2\r\nQQ 群\r\n")


def write_text(name, text):
    Path(name).write_bytes(text.encode())


def run_command(name, *arguments, output="out.tsv"):
    """Return the exit status and the output rows of the command `name`."""
    terms = ["--terms", "terms.txt"] if name == "scan" else ["-k", "1"]
    status = cw2vec([name, "model.txt", *arguments, *terms, "-o", output], standalone_mode=False)
    lines = Path(output).read_text(encoding="utf-8-sig").splitlines()
    return status or 0, [line.split("\t") for line in lines]


@pytest.mark.parametrize(("name", "content", "options"), RECORD_FILES, ids=lambda value: value[:9])
def test_both_commands_number_records_alike(name, content, options):
    write_text(name, content)
    status, [(query, number, score, text)] = run_command("search", name, "退款", *options)
    assert (status, query, number, text) == (0, "退款", "3", "怎么退款")
    assert re.fullmatch(r"0\.\d{6}", score)
    assert run_command("scan", name, *options) == (0, [["3", "退款", "退款", "2", "1.000000"]])


def test_scan_numbers_records_across_files_and_archives():
    write_text("a.txt", "1\t这里賭博\n2\t加qq群\n")
    with zipfile.ZipFile("b.zip", "w") as archive:
        archive.writestr("b.txt", "a fake\na fake id 2")
    assert [row[:4] for row in run_command("scan", "a.txt", "b.zip")[1]] == [
        ["1", "赌博", "賭博", "4"],
        ["2", "QQ 群", "qq群", "3"],
        ["4", "fake id 2", "fake id 2", "2"],
    ]


def test_a_text_field_that_is_not_read_is_reported():
    write_text("a.csv", "title,text\n这里可以赌博,怎么退款\n")
    with pytest.warns(Cw2vecWarning, match="were not read: title"):
        assert len(run_command("scan", "a.csv")[1]) == 1


def test_text_stays_in_its_cell():
    write_text("faq.jsonl", r'{"text": "=退款\t\n\u001b"}')
    header, [row] = run_command("search", "faq.jsonl", "退款", output="out.csv")[1]
    assert header == ["query,record,score,text"]
    assert row == r"退款,1,1.000000,'=退款\t\n\x1b"


def test_search_answers_the_usable_queries_of_standard_input(monkeypatch, capsys):
    write_text("faq.txt", "退款\n发票\n")
    write_text("queries.txt", "发票\n\n？？\n退款\n")
    with Path("queries.txt").open(encoding="utf-8") as stream:
        monkeypatch.setattr("sys.stdin", stream)
        status, rows = run_command("search", "faq.txt")
    assert (status, [row[:2] for row in rows]) == (1, [["发票", "2"], ["退款", "1"]])
    assert capsys.readouterr().err == "cw2vec: the query '？？' has no letter or digit\n"


def test_scan_reports_a_line_before_its_input_ends(start_cli):
    process = start_cli("scan", "model.txt", "-", "--terms", "terms.txt", stdin=subprocess.PIPE)
    process.stdin.buffer.write("这里可以赌博\n".encode())
    process.stdin.flush()
    assert process.stdout.buffer.readline().decode() == "1\t赌博\t赌博\t4\t1.000000\n"


@pytest.mark.parametrize(
    ("arguments", "empty_file", "message"),
    [
        (["search", "faq.txt", "退款"], "faq.txt", "the collection is empty"),
        (["scan", "faq.txt"], "terms.txt", "terms.txt contains no words"),
        (["search", "-"], "faq.txt", "only one input can come from standard input"),
        (["scan", "out.tsv"], "faq.txt", "out.tsv"),
    ],
)
def test_invalid_input_preserves_the_output(arguments, empty_file, message):
    write_text("faq.txt", "退款\n")
    write_text("out.tsv", "previous")
    write_text(empty_file, "\n")
    with pytest.raises(Cw2vecError, match=message):
        run_command(*arguments)
    assert Path("out.tsv").read_text() == "previous"
