import gzip
import os
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import cw2vec_fast
from cw2vec_fast._core.phrases import KeyCounter
from cw2vec_fast.corpus import phrase_joiner, text_blocks
from cw2vec_fast.errors import Cw2vecWarning
from cw2vec_fast.preparation.dictionaries import read_user_dictionary

TERMS = ["区块 链", "new york", "维生素 C", "《 红楼梦", "new york times", "new_york", "york_times"]


def generate_lines(seed, count=600):
    """Random words with terms among them, and some empty lines."""
    generator = np.random.default_rng(seed)
    terms = [chr(0x4E00 + index) for index in range(60)] + TERMS
    return [
        " ".join(generator.choice(terms, generator.integers(0, 9))).split() for _ in range(count)
    ]


def format_corpus(lines, indent=""):
    return "".join(indent * bool(line) + " ".join(line) + "\n" for line in lines)


def join_greedily(lines, join_pair):
    for line in lines:
        result, can_join = [], False
        for word in line:
            form = can_join and join_pair(result[-1], word)
            result[len(result) - bool(form) :] = [form or word]
            can_join = not form
        yield result


def compute_expected_phrases(lines, min_count, threshold):
    words = Counter(word for line in lines for word in line)
    pairs = Counter(pair for line in lines for pair in pairwise(line))

    def join_pair(first, second):
        score = (pairs[first, second] - min_count) * words.total() / (words[first] * words[second])
        if score > threshold and "《" not in (first, second):
            return first + ("_" if first.isascii() or second.isascii() else "") + second

    return list(join_greedily(lines, join_pair))


def compute_expected_word2phrase(lines, min_count, threshold):
    """The C program has one table for words and for pairs written as a_b, and ignores line ends."""
    tokens = [word for line in lines for word in line]
    counts = Counter([*tokens, *map("_".join, pairwise(tokens))])

    def join_pair(first, second):
        score = (
            (counts[f"{first}_{second}"] - min_count)
            * len(tokens)
            / (counts[first] * counts[second])
        )
        return (
            min(counts[first], counts[second]) >= min_count
            and score > threshold
            and f"{first}_{second}"
        )

    return list(join_greedily(lines, join_pair))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("join", "expect", "indent"),
    [
        (cw2vec_fast.phrases, compute_expected_phrases, ""),
        (cw2vec_fast.word2phrase, compute_expected_word2phrase, " "),
    ],
)
def test_the_result_matches_the_reference_implementation(
    tmp_path, monkeypatch, seed, join, expect, indent
):
    # With small blocks and little memory, pairs span blocks and are counted in several partitions.
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 50)
    monkeypatch.setattr(phrase_joiner, "get_memory_limit", lambda: 0)
    monkeypatch.setattr(phrase_joiner, "_BYTES_PER_PAIR", 20_000 * seed + 1)
    lines, min_count, threshold = generate_lines(seed), 1 + seed % 3, (0.31, 2.13, 9.7)[seed // 2]
    output = tmp_path / "joined.txt"
    phrase_counts = join(
        lines, output, min_count=min_count, threshold=threshold, threads=1 + seed % 3
    )
    expected = expect(lines, min_count, threshold)
    assert output.read_text() == format_corpus(expected, indent)
    assert sum(phrase_counts.values()) == sum(map(len, lines)) - sum(map(len, expected)) > 0
    assert list(phrase_counts.values()) == sorted(phrase_counts.values(), reverse=True)


def test_command_reads_a_pipe_and_lists_a_user_dictionary(cli, tmp_path):
    lines = generate_lines(0)
    compressed = gzip.compress(("\ufeff" + format_corpus(lines).replace("\n", "\r\n")).encode())
    result = cli("phrases", "-", "--threshold", 9, "--save-dict", "terms.txt", stdin=compressed)
    assert result.stdout == format_corpus(compute_expected_phrases(lines, 5, 9))
    dictionary = read_user_dictionary(tmp_path / "terms.txt", "utf-8")
    assert set(dictionary) == {"区块链", "new_york", "维生素_C"}


def test_a_csv_list_opens_in_excel_and_in_prepare(tmp_path):
    path = tmp_path / "terms.csv"
    phrase_counts = cw2vec_fast.phrases(generate_lines(0), threshold=9, save_dict=path)
    assert path.read_text(encoding="utf-8").startswith("\ufeff")
    assert list(read_user_dictionary(path, "utf-8")) == list(phrase_counts)


@pytest.mark.parametrize("join", [cw2vec_fast.phrases, cw2vec_fast.word2phrase])
def test_the_api_can_replace_invalid_bytes(join, tmp_path):
    (tmp_path / "in.txt").write_bytes(format_corpus(generate_lines(0)).encode() + b"\xff\n")
    with pytest.warns(Cw2vecWarning):
        assert "new_york" in join(tmp_path / "in.txt", threshold=9, encoding_errors="replace")


def test_without_phrases_the_text_is_unchanged(tmp_path):
    lines = [["春天", "来了"], [], ["x" * 200]]
    assert cw2vec_fast.phrases(lines, tmp_path / "same.txt") == {}
    assert (tmp_path / "same.txt").read_text() == format_corpus(lines)


def test_counts_exceed_32_bits():
    generator, counter, expected = np.random.default_rng(0), KeyCounter(), Counter()
    keys = np.arange(1, 7, dtype=np.uint64)
    for counts in ([5, 2**30, 2**31 - 1, 2**31, 2**32, 2**40], *generator.integers(0, 9, (9, 6))):
        counter.add_keys(keys, np.array(counts))
        counter.add_keys(keys)
        expected += Counter(dict(zip(keys.tolist(), np.add(counts, 1).tolist(), strict=True)))
    assert counter.get_counts(keys).tolist() == list(expected.values())
    frequent_keys, counts = counter.select_frequent(2**32)
    assert dict(zip(frequent_keys, counts, strict=True)) == {5: expected[5], 6: expected[6]}


def test_a_word_count_above_32_bits_does_not_wrap(monkeypatch):
    initialize_text = phrase_joiner.EncodedText.__init__

    def inflate_count(text, *arguments):
        initialize_text(text, *arguments)
        text.counts[text.words.index("new")] += 2**32

    assert "new_york" in cw2vec_fast.phrases(generate_lines(0), threshold=9)
    monkeypatch.setattr(phrase_joiner.EncodedText, "__init__", inflate_count)
    phrase_counts = cw2vec_fast.phrases(generate_lines(0), threshold=9)
    assert "区块链" in phrase_counts and "new_york" not in phrase_counts


@pytest.mark.parametrize("join", [cw2vec_fast.phrases, cw2vec_fast.word2phrase])
def test_control_characters_are_escaped_only_on_a_terminal(join, tmp_path):
    lines = [["\x1b[31m红", "=1+1"]]
    reader, terminal = os.openpty()
    join(lines, os.ttyname(terminal))
    assert os.read(reader, 100).decode().strip() == "\\x1b[31m红 =1+1"
    os.close(reader)
    os.close(terminal)
    join(lines, tmp_path / "joined.txt")
    assert (tmp_path / "joined.txt").read_text().lstrip() == format_corpus(lines)


def test_word2phrase_takes_the_c_programs_flags(cli, tmp_path):
    lines = generate_lines(1)
    (tmp_path / "in.txt").write_text(format_corpus(lines))
    flags = "-train in.txt -output out.txt -min-count 3 -threshold 4.5 -debug 0"
    assert cli("word2phrase", *flags.split()).stderr == ""
    assert (tmp_path / "out.txt").read_text() == format_corpus(
        compute_expected_word2phrase(lines, 3, 4.5), " "
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("phrases corpus.txt -o corpus.txt", "one of the inputs"),
        ("phrases corpus.txt -o old.txt --threshold nan", "--threshold must be"),
        ("phrases corpus.txt bad.txt -o old.txt -q", "not utf-8"),
        ("phrases corpus.txt -o old.txt --save-dict terms.xlsx", "as .xlsx"),
        ("word2phrase -train corpus.txt -threshold -1 -size 3", "-size"),
        ("word2phrase -train corpus.txt", "needs -train FILE and -output"),
        ("word2phrase -train corpus.txt -output old.txt -threshold -1", " -threshold must be"),
    ],
)
def test_invalid_input_leaves_files_intact(cli, corpus, tmp_path, arguments, cause):
    (tmp_path / "bad.txt").write_bytes("春天 来了\n".encode("gbk"))
    (tmp_path / "old.txt").write_text("old")
    assert cause in cli(*arguments.split(), fails=True).stderr
    assert (tmp_path / "old.txt").read_text() == "old"
