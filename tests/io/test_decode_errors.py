import io
import pickle
import random
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cw2vec_fast
from cw2vec_fast.cli import COMMANDS, cw2vec
from cw2vec_fast.errors import Cw2vecError, Cw2vecWarning
from cw2vec_fast.io import decode_errors
from cw2vec_fast.io.inputs import decode_chunks

INVALID_CORPUS = "春天 来 了\n".encode() * 5 + b"\xff " + "解冻\0\n".encode()


def build_tar_archive():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return stream.getvalue()


@given(st.text("春a\ufffd\n"), st.integers(0, 99), st.sampled_from(["utf-8", "gb18030"]))
def test_invalid_bytes_are_replaced_and_counted_for_any_chunking(text, seed, encoding):
    data = b"a" + text.encode(encoding) + b"\xff" + b"end " * 2 + b"\0"
    split_offset = random.Random(seed).randrange(1, len(data))
    with (
        pytest.warns(Cw2vecWarning, match="replaced: 2 "),
        decode_errors.set_decode_error_mode("replace"),
    ):
        result = "".join(
            decode_chunks([data[:split_offset], data[split_offset:]], "a.txt", encoding)
        )
    assert result == f"a{text}\ufffdend end \ufffd"


@pytest.mark.parametrize("errors", ["strict", "replace"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps({"a": 1}), "a Python pickle"),
        (build_tar_archive(), "a tar archive.*cw2vec prepare"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3", "a PDF"),
        (b'\x10\0\0\0\0\0\0\0{"a"', "a model"),
        (b"1 2\nword \0\0\x80?\0\0\0\0\n", "a binary vector file"),
        ("春天".encode("utf-16"), "specify --encoding utf-16"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_file_that_is_not_text_is_rejected_with_its_format(data, cause, errors):
    with pytest.raises(Cw2vecError, match=cause), decode_errors.set_decode_error_mode(errors):
        list(decode_chunks([data], "a"))


@pytest.mark.parametrize(
    ("text", "actual", "specified", "advice"),
    [("碁", "cp950", "big5", "cp950 or big5hkscs"), ("镕", "gbk", "gb2312", "gb18030")],
)
def test_a_superset_encoding_is_suggested(text, actual, specified, advice):
    with pytest.raises(Cw2vecError, match=rf"such as {advice}\).*--encoding-errors replace"):
        list(decode_chunks([text.encode(actual)], "a", specified))


def test_every_command_with_encoding_has_encoding_errors():
    for name in COMMANDS:
        options = {
            flag for parameter in cw2vec.get_command(None, name).params for flag in parameter.opts
        }
        assert "--encoding-errors" in options or options.isdisjoint(["--encoding", "-encoding"])


@pytest.mark.parametrize("command", [["prepare"], ["vocab", "--min-count", 1, "-o", "-"]])
def test_invalid_bytes_fail_a_command_except_in_replace_mode(cli, command):
    strict_result = cli(*command, "-", "-q", stdin=INVALID_CORPUS, fails=True)
    assert "--encoding-errors replace" in strict_result.stderr
    result = cli(*command, "-", "-q", "--encoding-errors", "replace", stdin=INVALID_CORPUS)
    assert "解冻" in result.stdout
    assert "replaced: 2 " in result.stderr


def test_encoding_errors_applies_to_one_api_call(tmp_path):
    corpus, vectors = tmp_path / "corpus.txt", tmp_path / "vectors.txt"
    corpus.write_bytes(INVALID_CORPUS)
    vectors.write_bytes(b"2 2\na\xffb 1 0\nc 0 1\n")
    with pytest.warns(Cw2vecWarning, match="replaced: 2 "):
        model = cw2vec_fast.train(corpus, model="skipgram", dim=8, encoding_errors="replace")
    assert model.words == ["春天", "来", "了"]
    with pytest.warns(Cw2vecWarning, match="replaced: 1 "):
        assert cw2vec_fast.load(vectors, encoding_errors="replace").words == ["a\ufffdb", "c"]
    with pytest.raises(Cw2vecError, match="vector 1 is not utf-8"):
        cw2vec_fast.load(vectors)
