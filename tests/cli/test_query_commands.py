"""Input parsing, output tables and error messages of the query commands."""

import csv
import json
import os
import tracemalloc

import numpy as np
import pytest

from cw2vec_fast import Vectors, load, train
from cw2vec_fast.cli.query_input import split_list

WORDS = [*(f"词{index}" for index in range(200)), "=1+1", 'a,"b', "＠甲", "1,000", ","]
MATRIX, OTHER_MATRIX = np.random.default_rng(0).normal(size=(2, len(WORDS), 12)).astype(np.float32)
VECTORS = Vectors(WORDS, MATRIX)
AXIS_COMMAND = "axis v.bin --positive 词0,词1 --negative 词2"


@pytest.fixture(autouse=True)
def write_vector_files(tmp_path):
    VECTORS.save(tmp_path / "v.bin")
    Vectors(WORDS, OTHER_MATRIX).save(tmp_path / "other.bin")


@pytest.fixture
def run_query(cli):
    def run_command(command, **options):
        return [line.split("\t") for line in cli(*command.split(), **options).stdout.splitlines()]

    return run_command


def assert_rows(actual, expected):
    for cells, values in zip(actual, expected, strict=True):
        pairs = zip(cells, values, strict=True)
        parsed = [float(cell) if isinstance(value, float) else cell for cell, value in pairs]
        assert parsed == pytest.approx(list(values), abs=1e-5)


def test_together_averages_the_arguments_or_each_input_line(run_query):
    ranking = VECTORS.neighbors(WORDS[:2], negative=WORDS[2:5], min_cosine=0.6)
    assert 0 < len(ranking) < 10
    command = "neighbors v.bin --together --negative 词2，词3 --negative 词4 --min-cosine 0.6"
    expected = [("词0 词1", *pair) for pair in ranking]
    assert_rows(run_query(f"{command} 词0 词1"), expected)
    assert_rows(run_query(command, stdin="词0 词1\n\n词0\t词1\n"), expected * 2)


@pytest.mark.parametrize("word_list", ["词0,词1", "词0、 词1；", '"词0","词1",\r\n,,'])
def test_word_lists_accept_commas_and_quotes(run_query, word_list):
    for command in ("neighbors v.bin --together", f"{AXIS_COMMAND} --words -"):
        assert run_query(command, stdin=word_list) == run_query(command, stdin="词0 词1")


def test_comma_separated_list_is_not_composed_as_one_word(run_query, corpus, tmp_path):
    a, b, c = train(corpus, tmp_path / "m.cw2vec", dim=8, epochs=1).words[:3]
    for command in (
        "neighbors m.cw2vec --together",
        f"axis m.cw2vec --positive {a} --negative {b}",
        "compare m.cw2vec m.cw2vec",
    ):
        assert run_query(f"{command} {c},{c}{c}") == run_query(f"{command} {c} {c}{c}")


def test_split_list_preserves_vocabulary_words():
    vectors = Vectors(["New York", "1,000", "甲"], MATRIX[:3])
    assert split_list('"New York",甲', vectors) == ["New York", "甲"]
    assert split_list("1,000 甲，无", vectors) == ["1,000", "甲", "无"]


def test_multiword_padded_and_empty_arguments(cli):
    assert "add --sentences" in cli("similarity", "v.bin", "词0 词1", "词2", fails=True).stderr
    assert cli("similarity", "v.bin", " 词0", "词1 ").stdout.startswith("词0\t词1\t")
    assert "a word is empty" in cli("compare", "v.bin", "other.bin", "", fails=True).stderr


def test_all_neighbors_csv_escapes_formulas(run_query, tmp_path):
    assert run_query("neighbors v.bin --all -k 2 -o all.csv") == []
    text = (tmp_path / "all.csv").read_bytes().decode()
    assert text.startswith("\ufeffquery,neighbor,cosine\r\n")
    escaped = {word: f"'{word}" if word[0] in "=＠" else word for word in WORDS}
    expected = [
        (escaped[query], escaped[word], cosine)
        for query, ranking in VECTORS.all_neighbors(2)
        for word, cosine in ranking
    ]
    assert_rows(list(csv.reader(text.splitlines()[1:])), expected)


def test_similarity_accepts_common_pair_formats(run_query):
    expected = [("词0", "词1", VECTORS.similarity("词0", "词1"))]
    assert_rows(run_query("similarity v.bin 词0 词1"), expected)
    lines = [
        "\ufeff词0 词1",
        "词0\t词1\t7.5",
        "",
        '"词0", "词1"',
        ",,",
        ",",
        "词0;词1;7,5",
        "词0，词1",
        '"词0"\t"词1"',
        ", 词1",
        "1,000 1,000",
    ]
    actual = run_query("similarity v.bin", stdin="\r\n".join(lines))
    rows_with_commas = [
        (a, b, VECTORS.similarity(a, b)) for a, b in ((",", "词1"), ("1,000", "1,000"))
    ]
    assert_rows(actual, expected * 6 + rows_with_commas)


def test_sentences_are_separated_by_a_tab(run_query):
    actual = run_query(
        "similarity v.bin --sentences", stdin="词0 无 词1\t词2\n词0 词1 词2\n", fails=True
    )
    assert_rows(actual, [("词0 无 词1", "词2", VECTORS.similarity(WORDS[:2], ["词2"]))])


def test_axis_scores_extremes_listed_words_or_all_words(run_query):
    assert_rows(run_query(f"{AXIS_COMMAND} -k 3"), VECTORS.axis(WORDS[:2], "词2", k=3))
    scores = VECTORS.axis(WORDS[:2], "词2", WORDS)
    assert_rows(run_query(f"{AXIS_COMMAND} 词9 无 词0", fails=True), [scores[9], scores[0]])
    assert_rows(run_query(f"{AXIS_COMMAND} --words -", stdin="\n".join(WORDS)), scores)
    assert_rows(run_query(f"{AXIS_COMMAND} --all"), sorted(scores, key=lambda pair: -pair[1]))


def test_axis_plot_renders_words_literally(cli, tmp_path):
    Vectors(["good", "bad", "$x^$", "fine"], MATRIX[:4]).save(tmp_path / "latin.bin")
    result = cli("axis", "latin.bin", "--positive", "good", "--negative", "bad", "--plot", "a.svg")
    assert len(result.stdout.splitlines()) == 2
    assert all(
        f"<!-- {word} -->" in (tmp_path / "a.svg").read_text() for word in ("bad", "$x^$", "fine")
    )


def test_compare_lists_changes_and_writes_the_aligned_file(run_query, tmp_path):
    other = Vectors(WORDS, OTHER_MATRIX)
    changes = VECTORS.compare(other, k=3, neighbors=2)
    expected = [(*change[:3], *map(" ".join, change[3:])) for change in changes]
    command = "compare v.bin other.bin --neighbors 2"
    assert_rows(run_query(f"{command} -k 3 --aligned b.bin"), expected)
    assert_rows(run_query(f"{command} 无 {changes[1].word}", fails=True), expected[1:2])
    np.testing.assert_allclose(
        load(tmp_path / "b.bin").matrix, other.aligned_to(VECTORS).matrix, atol=1e-5
    )


def test_info_describes_plain_files_and_models(cli, run_query, corpus, tmp_path):
    assert run_query("info v.bin") == [["format", "binary"], ["words", "205"], ["dimensions", "12"]]
    assert run_query("info -", stdin="甲 1 2\n")[0] == ["format", "text"]
    model = train(corpus, tmp_path / "m.cw2vec", model="cbow", dim=8, epochs=1)
    metadata = json.loads(cli("info", "m.cw2vec", "--json").stdout)
    assert metadata == load(tmp_path / "m.cw2vec").info()
    assert (metadata["format"], metadata["tokens"]) == ("model", model.counts.sum())
    assert metadata["format_version"] >= 1 and metadata["settings"]["model"] == "cbow"
    assert ["epochs", "1"] in run_query("info m.cw2vec")


def test_commands_report_the_origin_of_oov_vectors(cli, corpus, tmp_path):
    train(corpus, tmp_path / "m.cw2vec", dim=8, epochs=1)
    for command in (
        "similarity m.cw2vec 河水水 河水",
        "axis m.cw2vec --positive 河水水 --negative 河水",
        "neighbors m.cw2vec 河水 --negative 河水水",
    ):
        result = cli(*command.split(), "--exact")
        assert result.stdout and result.stderr == "cw2vec: '河水水' is composed\n"


def test_terminal_output_has_aligned_columns(cli):
    controller_fd, terminal_fd = os.openpty()
    cli("info", "v.bin", "-o", f"/dev/fd/{terminal_fd}", pass_fds=[terminal_fd])
    assert os.read(controller_fd, 999).splitlines()[1:] == [b"words       205", b"dimensions  12"]
    os.close(controller_fd), os.close(terminal_fd)


@pytest.mark.parametrize(
    "command",
    [
        "neighbors v.bin 词9",
        "analogy v.bin 词0 词1 词9",
        "similarity v.bin 词0 词9",
        f"{AXIS_COMMAND} 词9",
        "embed v.bin 词9",
        "plot v.bin 词9 -o map.png",
    ],
)
def test_limit_excludes_later_words(cli, command):
    assert "no vector for '词9'" in cli(*command.split(), "--limit", 9, fails=True).stderr


def test_limit_applies_to_compare_info_and_export(run_query):
    assert len(run_query("compare v.bin other.bin -k 99 --limit 30")) == 30
    assert ["words", "9"] in run_query("info v.bin --limit 9")
    assert run_query("export v.bin -o - --limit 9")[0] == ["9 12"]


@pytest.mark.parametrize("name", ["big.bin", "big.txt"])
def test_limit_bounds_peak_memory(tmp_path, name):
    Vectors([*map(str, range(40_000))], np.ones((40_000, 100))).save(tmp_path / name)
    tracemalloc.start()
    assert len(load(tmp_path / name, limit=10)) == 10
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8e6


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("neighbors v.bin 词0 无 --together", "no vector for '无'"),
        ("neighbors v.bin 词0 词1 --negative 无", "no vector for '无'"),
        ("neighbors v.bin 词0 --negative 词0", "cancel out"),
        ("neighbors v.bin 词0 --all", "--all cannot be combined with WORD"),
        ("neighbors v.bin --all --min-count 2", "needs a model's counts"),
        ("similarity v.bin 词0", "expected A and B"),
        ("analogy v.bin 词0 词1 无", "no vector for '无'"),
        ("axis v.bin --positive 词0 --negative ，", "negative side of the axis is empty"),
        ("axis v.bin --negative 词0", "positive side of the axis is empty"),
        ("axis v.bin --positive 词0,无 --negative 词1", "no vector for '无'"),
        (f"{AXIS_COMMAND} --plot a.gif", "must end in .png"),
        ("compare v.bin", "Missing argument 'B'"),
        ("compare v.bin disjoint.bin", "share no words"),
        ("compare v.bin dim5.bin", "of 12 and of 5 dimensions"),
        ("compare v.bin other.bin --aligned other.bin", "one of the inputs"),
        ("info v.bin --json", "does not write CSV"),
        ("info v.bin -o a.xlsx", "cannot write a table as .xlsx"),
    ],
)
def test_invalid_query_prints_one_line_and_preserves_existing_output(
    cli, tmp_path, command, message
):
    Vectors(["甲"], MATRIX[:1]).save(tmp_path / "disjoint.bin")
    Vectors(WORDS, MATRIX[:, :5]).save(tmp_path / "dim5.bin")
    (tmp_path / "old.csv").write_text("old")
    name, *arguments = command.split()
    assert message in cli(name, "-o", "old.csv", *arguments, fails=True).stderr
    assert (tmp_path / "old.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("command", "header", "rows"),
    [
        ("similarity v.bin", "\ufeffword1,word2,score\r\n", "词5,词6,3\r\n"),
        ("similarity v.bin", "\n词语一\t词语二\t相似度\n", "词5\t词6\t3\n"),
        ("similarity v.bin --sentences", "sentence1\tsentence2\n", "词5 词7\t词6\n"),
        (f"{AXIS_COMMAND} --words -", "Word\n", "词5\n词6\n"),
    ],
)
def test_header_row_is_skipped(run_query, command, header, rows):
    assert run_query(command, stdin=header + rows) == run_query(command, stdin=rows) != []


def test_candidates_limit_neighbors_and_axis(run_query, tmp_path):
    candidates = WORDS[1:60:3]
    lines = [f"{word} 7\n" for word in [*candidates, "未知"]]
    (tmp_path / "vocab.txt").write_text("".join(lines), encoding="utf-8")
    ranking = [pair for pair in VECTORS.neighbors("词0", len(WORDS)) if pair[0] in candidates]
    actual = run_query("neighbors v.bin 词0 -k 5 --candidates vocab.txt")
    assert_rows(actual, [("词0", *pair) for pair in ranking[:5]])
    scores = sorted(VECTORS.axis(WORDS[:2], WORDS[2], candidates[1:]), key=lambda pair: -pair[1])
    assert_rows(run_query(f"{AXIS_COMMAND} -k 3 --candidates vocab.txt"), scores[:3] + scores[-3:])
