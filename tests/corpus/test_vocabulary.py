"""`cw2vec vocab`, and `--vocab`, which reads its file."""

import os
from collections import Counter

import numpy as np
import pytest
from helpers import SMALL_FLAGS, SMALL_OPTIONS
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast import Cw2vecError, train
from cw2vec_fast.corpus.vocabulary import Vocabulary, read_vocabulary


@pytest.fixture
def write_vocabulary(tmp_path):
    def write_file(content):
        (tmp_path / "vocab.txt").write_bytes(content.encode(errors="surrogateescape"))
        return tmp_path / "vocab.txt"

    return write_file


def get_entries(vocabulary):
    return list(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))


def test_vocab_lists_counts_in_descending_order(cli, corpus):
    counts = Counter(corpus.read_text("utf-8").split()).most_common()
    min_count = counts[20][1]
    expected = "".join(f"{word} {count}\n" for word, count in counts if count >= min_count)
    assert cli("vocab", corpus, "--min-count", min_count).stdout == expected


def test_vocab_escapes_words_for_a_terminal(cli, tmp_path):
    (tmp_path / "odd.txt").write_text("a\x1b[2J b\n")
    controller_fd, terminal_fd = os.openpty()
    cli("vocab", "odd.txt", "--min-count", 1, "-o", os.ttyname(terminal_fd))
    assert os.read(controller_fd, 100).startswith(rb"a\x1b[2J 1")
    os.close(controller_fd)
    os.close(terminal_fd)
    assert cli("vocab", "odd.txt", "--min-count", 1).stdout == "a\x1b[2J 1\nb 1\n"


@pytest.mark.parametrize("name", ["vocab.csv", "vocab.tsv"])
def test_only_a_table_with_a_header_is_unescaped(tmp_path, name):
    (tmp_path / name).write_text("'=a 3\n\\x1b 2\n")
    assert read_vocabulary(tmp_path / name, 1).words == ["'=a", "\\x1b"]
    (tmp_path / name).write_text("word\tcount\n'=a\t3\n\\x1b\t2\n")
    assert read_vocabulary(tmp_path / name, 1).words == ["=a", "\x1b"]


def test_the_vocabulary_of_the_same_corpus_gives_identical_vectors(cli, corpus):
    cli("vocab", corpus, "--min-count", 1, "-o", "vocab.gz")
    command = ("train", corpus, "-o", "-", *SMALL_FLAGS)
    assert cli(*command, "--vocab", "vocab.gz").stdout == cli(*command).stdout


def test_the_specified_words_and_counts_are_used(corpus, write_vocabulary, capsys):
    vocab = write_vocabulary("河水 70\n湖泊 90\n没有 50\n海洋 2\n")
    model = train(corpus, vocab=vocab, **{**SMALL_OPTIONS, "min_count": 5})
    assert get_entries(model) == [("湖泊", 90), ("河水", 70), ("没有", 50)]
    assert np.isfinite(model.matrix).all()
    assert "not in the corpus" in capsys.readouterr().err


def test_the_vocabulary_of_another_corpus_is_rejected(corpus, write_vocabulary):
    with pytest.raises(Cw2vecError, match="no word of --vocab"):
        train(corpus, vocab=write_vocabulary("other 9\n"), **SMALL_OPTIONS)


WORDS = st.text('a水1,;"#.=', min_size=1, max_size=4)


@given(st.dictionaries(WORDS, st.integers(1, 10**12), min_size=1))
def test_any_vocabulary_round_trips(tmp_path_factory, counts):
    words, frequencies = zip(*Counter({**counts, "的": 1}).most_common(), strict=True)
    vocabulary = Vocabulary(list(words), np.array(frequencies))
    path = tmp_path_factory.getbasetemp() / "vocab.txt"
    vocabulary.save(path)
    assert get_entries(read_vocabulary(path, 1)) == get_entries(vocabulary)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff水 1200\r\n, 3\r\n",
        "\n, 3\n\n水\t1200",
        "</s> 9000\n水\u30001200 \n, 3\n",
        'word,count\n水,1200\n",",3\n,\n',
        'word , count ,\n 水 , 1200.0,\n",", 3,\n',
        '水,1.2E+03,a remark\n",",3,\n',
        "水 1200 n\n, 3 x\n",
        "   1200 水\n      3 ,\n",
        "水 1000 n\n, 3 x\n水 200 v\n",
        "\u3000 5000\n水 1000\n\u3000\u3000水 197\n水\u3000, 3\n",
        f"水 1200\n{'水' * 32}\udce6\udcb0 9\n, 3\n",
        '名称,次数\n水,1200\n",",3\n',
        '水,1200,1\n",",3,2\n',
        'word,count,rank\n水,1200,99\n",",3,100\n',
        "词;词频\n水;1200\n,;3\n",
    ],
)
def test_file_layouts_give_the_same_entries(write_vocabulary, content):
    assert get_entries(read_vocabulary(write_vocabulary(content), 1)) == [("水", 1200), (",", 3)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("      5 17\n     20 3\n", [("3", 20), ("17", 5)]),
        ("20 3\n5 17\n5 18\n", [("3", 20), ("17", 5), ("18", 5)]),
        ("3 20\n17 5\n", [("3", 20), ("17", 5)]),
        ("  3 5\n 17 5\n", [("3", 5), ("17", 5)]),
    ],
)
def test_numeric_words_are_distinguished_from_counts(write_vocabulary, content, expected):
    assert get_entries(read_vocabulary(write_vocabulary(content), 1)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("水 5\n火\n", "line 2: expected a word and its count"),
        ("水 5\n火 many\n", "line 2: expected"),
        ("水,5\n火,6\n土,about 7\n", "line 3: expected"),
        ("水,5\n火,1,200\n", "line 2: expected"),
        ("水,1,200\n火,2,300\n", "line 1: expected"),
        ("水,900,2\n火,1,200,1\n", "line 2: expected"),
        ("水 5\niPhone 6 120\n", "line 2: expected"),
        ("水 -5\n", "line 1: expected"),
        ("水 1.200\n", "line 1: expected"),
        ("水 5\n火 " + "9" * 30, "line 2: expected"),
        ("水 5\n6 火\n土 7\n", "line 2: expected"),
        ("水 5\ncaf\udce9 6\n", "line 2 is not utf-8 text.*--vocab-encoding"),
        ("word,count\n水,NaN\n火,6\n", "line 2: expected"),
        ("水 0\n", "no word has a count"),
        ("", "contains no items"),
    ],
)
def test_an_invalid_row_is_reported_with_its_line_number(write_vocabulary, content, message):
    with pytest.raises(Cw2vecError, match=message):
        read_vocabulary(write_vocabulary(content), 1)
