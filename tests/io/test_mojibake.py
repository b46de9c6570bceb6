import pytest

from cw2vec_fast import train
from cw2vec_fast.corpus.vocabulary import read_vocabulary
from cw2vec_fast.errors import Cw2vecError, Cw2vecWarning
from cw2vec_fast.io import decode_errors
from cw2vec_fast.io.inputs import decode_chunks, transcode_to_utf8

TEXT = "今天 天气 很好 我们 出去 散步\n"
MOJIBAKE = TEXT.encode("gbk").decode(errors="replace")


@pytest.mark.parametrize("errors", ["strict", "replace"])
@pytest.mark.parametrize("template", ["{}", "id=1234567890 " * 20 + "{}"], ids=["text", "ascii"])
@pytest.mark.parametrize(
    ("actual", "specified"),
    [("gbk", "utf-8"), ("big5hkscs", "utf-8"), ("utf-8", "gb18030"), ("utf-8", "latin-1")],
)
def test_a_file_in_another_encoding_is_never_replaced(actual, specified, template, errors):
    data = template.format(TEXT).encode(actual, "ignore")
    message = "b.txt: .*prepare the files of each encoding separately$"
    with (
        pytest.raises(Cw2vecError, match=message) as caught,
        decode_errors.set_decode_error_mode(errors),
    ):
        list(decode_chunks([data], "b.txt", specified))
    assert "--encoding-errors" not in str(caught.value)


def test_a_vocabulary_in_another_encoding_is_not_advised_to_be_replaced(tmp_path):
    (tmp_path / "vocab").write_bytes(TEXT.replace(" ", " 5\n").strip().encode("gbk") + b" 5")
    with pytest.raises(Cw2vecError, match=r"with --vocab-encoding$"):
        read_vocabulary(tmp_path / "vocab", 1)


@pytest.mark.parametrize("data", ["café ".encode("latin-1") * 8, TEXT.encode() * 9 + b"\xff" * 8])
def test_sparse_invalid_bytes_are_replaced(data):
    with (
        pytest.warns(Cw2vecWarning, match="replaced: 8 "),
        decode_errors.set_decode_error_mode("replace"),
    ):
        assert "".join(decode_chunks([data], "a.txt", is_corpus=True)) == data.decode(
            errors="replace"
        )


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
@pytest.mark.parametrize("text", [MOJIBAKE, "锟斤拷锟斤拷 的 锟斤拷\n"], ids=["fffd", "gbk"])
def test_a_corpus_of_replacement_characters_is_rejected(tmp_path, text, encoding):
    (tmp_path / "lost.txt").write_bytes(text.encode(encoding) * 10)
    with pytest.raises(Cw2vecError, match=r"lost\.txt: most of its non-ASCII characters"):
        train(tmp_path / "lost.txt", encoding=encoding)


@pytest.mark.parametrize("step", [1, -1])
def test_the_whole_file_decides_whatever_the_order_of_its_chunks(step):
    valid, lost = TEXT.encode() * 100, MOJIBAKE.encode() * 100
    chunks = [lost, valid, valid, valid][::step]
    assert list(transcode_to_utf8(iter(chunks), "a.txt", "utf-8")) == chunks
    with pytest.raises(Cw2vecError, match="replacement characters"):
        list(transcode_to_utf8(iter([valid, lost, lost, lost, lost][::step]), "a.txt", "utf-8"))


def test_prepare_rejects_a_file_of_replacement_characters(cli, tmp_path):
    (tmp_path / "lost.txt").write_bytes(MOJIBAKE.encode())
    assert "lost.txt: most of its non-ASCII" in cli("prepare", "lost.txt", fails=True).stderr
