"""The tokens of a corpus do not depend on its encoding, compression, line ends or chunking."""

import io
import random
import re
import tempfile
from collections import Counter
from itertools import accumulate, cycle, pairwise, takewhile
from unittest.mock import patch

import numpy as np
import pytest
from helpers import SMALL_FLAGS, SMALL_OPTIONS
from hypothesis import example, given, settings
from hypothesis import strategies as st
from synthetic_corpus import format_corpus, generate_sentences, write_corpus
from xopen import xopen

from cw2vec_fast import Cw2vecError, train
from cw2vec_fast.corpus import format_check, shards, text_blocks
from cw2vec_fast.corpus.counting import TokenCounts
from cw2vec_fast.corpus.encoding import encode_corpus
from cw2vec_fast.corpus.text_blocks import MAX_TOKEN_CHARACTERS, TokenType
from cw2vec_fast.corpus.unsegmented import SegmentationCheck
from cw2vec_fast.io import inputs
from cw2vec_fast.runtime.progress import Progress

LINES = generate_sentences(60)
CLEAN = format_corpus(LINES)
UNSEGMENTED = "北京是中国的首都，也是一座古老的城市。\n" * 30


def train_and_summarize(source, **options):
    trained = train(source, model="skipgram", **SMALL_OPTIONS, **options)
    return trained.words, trained.counts.tolist(), trained.matrix.tobytes()


@pytest.fixture(scope="module")
def expected_result():
    return train_and_summarize(LINES)


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="saved.txt"):
        with xopen(tmp_path / name, "wb", threads=0) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_content


VARIANTS = {
    "clean": CLEAN,
    "BOM": "\ufeff" + CLEAN,
    "BOMs of joined files": CLEAN.replace("\n", "\n\ufeff"),
    "no last newline": CLEAN.rstrip(),
    **{ascii(end): CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n \n\n", "\u2028")},
    **{
        ascii(separator): CLEAN.replace(" ", separator)
        for separator in ("\t", "  ", *"\u3000\xa0\u2003\u202f")
    },
    "word2vec.c's line ends": CLEAN.replace("\n", " </s> "),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_whitespace_and_bom_variants_give_the_same_model(write_file, expected_result, variant):
    assert train_and_summarize(write_file(VARIANTS[variant])) == expected_result


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
def test_every_encoding_gives_the_same_model(write_file, expected_result, encoding):
    assert (
        train_and_summarize(write_file(CLEAN.encode(encoding)), encoding=encoding)
        == expected_result
    )


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
def test_an_encoding_is_never_guessed(write_file, encoding):
    with pytest.raises(Cw2vecError, match=r"saved\.txt: .*byte \d+.*--encoding"):
        train_and_summarize(write_file(CLEAN.encode(encoding)))


def test_the_reported_offset_of_an_invalid_byte_is_exact(write_file, monkeypatch):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 100)
    with pytest.raises(Cw2vecError, match=f"byte {len(CLEAN.encode())} "):
        train_and_summarize(write_file(CLEAN.encode() + b"\xff a b"))


@pytest.mark.parametrize("compression", inputs.COMPRESSIONS)
def test_compressed_files_are_read_completely_or_rejected(write_file, expected_result, compression):
    path = write_file(CLEAN, f"corpus.{compression}")
    assert train_and_summarize(path) == expected_result
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(Cw2vecError, match=r"cannot read .*corpus"):
        train_and_summarize(path)


SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\x04\0\0\0size"


@pytest.mark.parametrize("compression", inputs.COMPRESSIONS)
def test_every_stream_is_read_and_corruption_is_rejected(write_file, tmp_path, compression):
    first, second = (
        write_file(part, f"a.{compression}").read_bytes() for part in ("a b\n", "c d\n")
    )
    separator = {"xz": bytes(1 << 17), "zst": SKIPPABLE_FRAME}.get(compression, b"")
    first = SKIPPABLE_FRAME * (compression == "zst") + first

    def read_data(data, name="nameless"):
        (tmp_path / name).write_bytes(data)
        return "".join(inputs.read_text(tmp_path / name))

    assert read_data(first + separator + second + separator) == "a b\nc d\n"
    truncated = [first + second[:end] for end in range(1, len(second))]
    damaged = [first + byte + second[1:] for byte in (b"\0", b"x")]
    for data in [*truncated, *damaged, first + b"x", first + separator + b"trailing garbage" * 9]:
        with pytest.raises(Cw2vecError, match=r"cannot read .*nameless"):
            read_data(data)
    with pytest.raises(Cw2vecError, match="empty"):
        read_data(b"", f"empty.{compression}")


def test_padded_streams_are_read_from_a_pipe(cli, write_file):
    stream = write_file("a b\n", "a.xz").read_bytes() + bytes(4)
    assert cli("vocab", "-", "--min-count", 1, stdin=stream * 2).stdout == "a 2\nb 2\n"


def test_tokens_never_span_files(write_file, expected_result, tmp_path):
    (tmp_path / "b").mkdir()
    parts = [
        write_file(format_corpus(LINES[start : start + 20]).rstrip(), name)
        for start, name in ((0, "a.txt"), (20, "b/a.gz"), (40, "c"))
    ]
    write_file(b"\0\1", ".DS_Store")
    assert train_and_summarize([*parts, write_file("", "empty")]) == expected_result
    assert train_and_summarize(tmp_path) == expected_result


def test_standard_input_and_pipes_give_the_same_model_as_a_file(cli, write_file):
    arguments = ("-o", "-", "--model", "skipgram", *SMALL_FLAGS)
    compressed = write_file(CLEAN, "corpus.gz")
    expected = cli("train", compressed, *arguments).stdout
    assert cli("train", "-", *arguments, stdin=CLEAN).stdout == expected
    assert cli("train", "/dev/stdin", *arguments, stdin=compressed.read_bytes()).stdout == expected


def test_a_token_above_the_length_limit_is_skipped_with_a_warning(
    write_file, expected_result, capsys
):
    longest_token = "x" * MAX_TOKEN_CHARACTERS
    assert (
        train_and_summarize(write_file(f"{longest_token}é {'y' * 3_000_000} {CLEAN}"))
        == expected_result
    )
    assert f"2 tokens longer than the limit of {MAX_TOKEN_CHARACTERS}" in capsys.readouterr().err
    assert longest_token in train_and_summarize(write_file(f"{longest_token} {CLEAN}"))[0]


def test_unsegmented_text_is_rejected_with_the_command_to_run(cli, corpus, write_file):
    write_file(UNSEGMENTED, "raw text.txt")
    error = cli("train", corpus, "raw text.txt", "-o", "out", fails=True).stderr
    assert "cw2vec prepare 'raw text.txt'" in error
    assert "cw2vec prepare -" in cli("vocab", "-", stdin=UNSEGMENTED[:20], fails=True).stderr


def generate_runs(count, length):
    generator = random.Random(length)
    return ["".join(generator.choices("天地玄黄宇宙洪荒日月盈昃", k=length)) for _ in range(count)]


@pytest.mark.parametrize("thread_count", [1, 3])
@pytest.mark.parametrize("line", ["{}", "{}。", "{0}山 {0}水 你好"])
def test_an_unsegmented_line_range_is_reported(write_file, monkeypatch, capsys, line, thread_count):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 999)
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 999)
    monkeypatch.setattr(shards, "RANGE_BYTES", 999)
    monkeypatch.setattr(format_check, "HEAD_BYTES", 999)

    def count_tokens(segmented_count, unsegmented_count):
        raw_lines = [[line.format(phrase)] for phrase in generate_runs(unsegmented_count, 15)]
        path = write_file(
            format_corpus(
                [*generate_sentences(segmented_count), *raw_lines, *generate_sentences(7)]
            )
        )
        TokenCounts(
            text_blocks.open_source(path, "utf-8")[1], TokenType.WORD, thread_count, Progress(True)
        ).select_vocabulary(1)
        return capsys.readouterr().err

    with pytest.raises(Cw2vecError, match=r"saved.* 43 of 100 lines \(43%\), such as line 51;"):
        count_tokens(50, 43)
    assert "20 of 1,000 lines (2%), such as line 974;" in count_tokens(973, 20)
    assert not count_tokens(50, 3)


def test_long_tokens_that_recur_or_are_listed_are_words(write_file, capsys):
    names = [f"{name}有限公司" for name in generate_runs(100, 8)]
    common = [names[start : start + 2] for start in range(40)] * 3
    assert set(train_and_summarize([*common, names[40:]])[0]) == set(names)
    vocab = write_file("".join(f"{name} 9\n" for name in names))
    assert train_and_summarize([names], vocab=vocab)[0] == names
    assert not capsys.readouterr().err


def test_a_short_file_of_long_words_is_accepted(corpus, write_file):
    assert "中华人民共和国" in train_and_summarize([corpus, write_file("中华人民共和国 宪法\n")])[0]


def test_an_invalid_byte_outside_any_bigram_is_rejected(write_file):
    with pytest.raises(Cw2vecError, match="byte 10 "):
        train(
            write_file("中文字\n".encode() + b"\xff\n"),
            model="charcbow",
            bigrams=True,
            **SMALL_OPTIONS,
        )


def test_a_carriage_return_in_an_api_token_does_not_end_its_sentence(expected_result):
    assert (
        train_and_summarize([[f"{word}\r" for word in line] for line in LINES]) == expected_result
    )


def test_a_corpus_on_one_line_is_read_completely(tmp_path):
    words = [word for line in generate_sentences(20_000) for word in line]
    trained = train(write_corpus(tmp_path / "line", [words]), model="cbow", **SMALL_OPTIONS)
    assert dict(zip(trained.words, trained.counts, strict=True)) == Counter(words)


def encode_chunks(data, chunk_sizes, file, token_type, min_count=1, thread_count=1):
    """Encode `data` in chunks of `chunk_sizes`, with one block for each chunk."""
    split_offsets = takewhile(len(data).__gt__, accumulate(cycle(chunk_sizes)))
    chunks = (data[start:stop] for start, stop in pairwise([0, *split_offsets, len(data)]))
    with patch.object(text_blocks, "BLOCK_BYTES", 1):
        documents = [text_blocks.Document("text", chunks)]
        return encode_corpus(
            documents, file, token_type, min_count, None, thread_count, Progress(True)
        )


def round_trip_lines(content, chunk_sizes, *options):
    with tempfile.TemporaryFile(buffering=0) as file:
        corpus = encode_chunks(content.encode(), chunk_sizes, file, *options)
        file.seek(0)
        token_ids = np.fromfile(file, np.int32)
    words = corpus.vocabulary.words
    lines = np.split(token_ids, np.flatnonzero(token_ids < 0))[1:]
    return corpus, [[words[max(token_id, ~token_id)] for token_id in line] for line in lines]


CHUNK_SIZES = st.lists(st.integers(1, 12), min_size=1, max_size=5)


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*"ab水𠀀é。， \u3000\xa0\ufeff\r\n\u2028", " </s> ", "水水水"])),
    CHUNK_SIZES,
    st.sampled_from(TokenType),
    st.integers(1, 2),
    st.integers(1, 3),
)
def test_tokens_do_not_depend_on_block_boundaries(
    parts, chunk_sizes, token_type, min_count, thread_count
):
    content = "a b a b a 水 水 水 水 水 水\n" * 9 + "".join(parts) + "\n"
    ends = "\r\n|[\r\n\u2028]" + "|</s>" * (token_type == TokenType.WORD)
    lines = [line.split() for line in re.split(ends, content.replace("\ufeff", " "))]
    if token_type != TokenType.WORD:
        lines = [re.findall(f"(?=(.{{{token_type.value}}}))", "".join(line)) for line in lines]
    counts = Counter(token for line in lines for token in line)
    expected_lines = [[token for token in line if counts[token] >= min_count] for line in lines]
    corpus, encoded = round_trip_lines(content, chunk_sizes, token_type, min_count, thread_count)
    assert token_type != TokenType.WORD or corpus.line_end_count == len(lines) - 1
    assert encoded == [line for line in expected_lines if line]
    entries = list(zip(corpus.vocabulary.words, corpus.vocabulary.counts, strict=True))
    assert entries == [pair for pair in counts.most_common() if pair[1] >= min_count]


@given(st.sampled_from("x水𠀀"), st.integers(200, 2000), st.integers(1, 3000))
def test_a_long_token_is_skipped_once_for_any_block_boundary(character, length, size):
    start = "水 " * 2001
    with patch.object(SegmentationCheck, "evaluate_corpus", return_value=None):
        corpus, lines = round_trip_lines(f"{start}{character * length} b\n", [size], TokenType.WORD)
    is_within_limit = length <= MAX_TOKEN_CHARACTERS
    assert lines == [[*start.split(), *[character * length] * is_within_limit, "b"]]
    assert corpus.overlong_count == (not is_within_limit)


INVALID_BYTES = [b"\xff", b"\x80", b"\xe6\xb0", b"\xc0\xa0", b"\xe3\x80", b"\xed\xa0\x80", b"\xf0"]


@settings(max_examples=200)
@given(
    st.sampled_from(INVALID_BYTES), st.integers(0, 2000), CHUNK_SIZES, st.sampled_from(TokenType)
)
@example(b"\x80", 7, [1], TokenType.CHARACTER)  # Directly after a four-byte character.
def test_invalid_bytes_are_rejected_with_their_offset(
    invalid_bytes, position, chunk_sizes, token_type
):
    content = "a 水 é\u3000𠀀 b\n" * 9 + "x" * 1500 + " a b"
    position = position % 90 if position % 2 else position
    before = content[:position].encode()
    data = before + invalid_bytes + content[position:].encode()
    expected_error = pytest.raises(Cw2vecError, match=f"text: byte {len(before)} ")
    with tempfile.TemporaryFile(buffering=0) as file, expected_error:
        encode_chunks(data, [size * size for size in chunk_sizes], file, token_type)


@given(st.text("a水𠀀 \r\n"), st.sampled_from(["utf-8", "utf-16", "gb18030"]), st.integers(1, 5))
def test_lines_do_not_depend_on_the_chunk_size(tmp_path_factory, content, encoding, chunk):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(content.encode(encoding))
    expected = [line.removesuffix("\n") for line in io.StringIO(content, newline=None)]
    with patch.object(inputs, "CHUNK_BYTES", chunk):
        assert list(inputs.read_lines(path, encoding)) == list(enumerate(expected, 1))


def test_an_overlong_line_is_rejected_with_its_line_number(monkeypatch):
    monkeypatch.setattr(inputs, "MAX_LINE_CHARACTERS", 5)
    with pytest.raises(Cw2vecError, match="name, line 3: longer than"):
        list(inputs.split_lines(["a\nb\nccc", "ccc"], "name"))
