import gzip
import json
import lzma
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import islice, repeat

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.preparation import prepare
from cw2vec_fast.preparation.segmenter import Segmenter
from cw2vec_fast.preparation.sentences import split_batches, split_sentences

RAW = "我們在臺灣學習。他说：“天气很好！”\n北京是首都\n"
PREPARED = "我们 在 台湾 学习\n他 说 天气 很 好\n北京 是 首都\n"
RECORDS = "".join(json.dumps({"id": 1, "text": line}) + "\n" for line in RAW.splitlines())


def segment_text(text, script="simplified", keep_punctuation=False):
    return Segmenter(script, keep_punctuation, {}).segment(text)


def test_every_script_is_segmented_at_the_same_offsets():
    assert segment_text("我們学习經濟") == "我们 学习 经济\n"
    assert segment_text("我們学习經濟", "traditional") == "我們 學習 經濟\n"
    assert segment_text("我們学习經濟", "keep") == "我們 学习 經濟\n"


@pytest.mark.parametrize(
    "word", ["iPhone", "3.14", "50%", "1,000", "C++", "café", "don't", "Привет", "한국어", "かな"]
)
def test_words_of_other_scripts_and_numbers_are_not_split(word):
    assert segment_text(f"我们{word} {word}学习") == f"我们 {word} {word} 学习\n"


def test_full_width_letters_and_invisible_characters_are_normalized():
    assert segment_text("ＡＢＣ\u3000学\u200b习\x01３．５％\ud83d") == "ABC 学习 3.5%\n"


def test_both_apostrophes_give_one_word():
    assert segment_text("don’t don't") == "don't don't\n"


def test_punctuation_is_removed_unless_requested():
    text = "他说：“好！”\t你 呢？😀"
    assert segment_text(text) == "他 说 好\n你 呢\n"
    assert segment_text(text, keep_punctuation=True) == "他 说 ： “ 好 ！ ”\n你 呢 ？\n😀\n"


@given(st.text("我們学习𠀀aé1한'.,_。！”， \t\n\u3000"), st.booleans())
def test_no_letter_is_lost_and_spacing_is_regular(text, keep_punctuation):
    result = segment_text(text, "keep", keep_punctuation)
    is_retained = (lambda character: not character.isspace()) if keep_punctuation else str.isalnum
    assert list(filter(is_retained, result)) == list(filter(is_retained, text))
    assert all(line.split(" ") == line.split() for line in result.splitlines())


@given(st.text("字。”， \n", max_size=80), st.integers(1, 9), st.integers(1, 20))
def test_batches_are_bounded_and_independent_of_chunk_size(text, step, size):
    chunks = [text[start : start + step] for start in range(0, len(text), step)]
    result = list(split_batches(chunks, size))
    assert result == list(split_batches([text], size))
    assert "".join(result) == text
    assert all(0 < len(batch) <= size for batch in result)


def test_an_unbounded_line_is_split_between_sentences():
    for batch in islice(split_batches(repeat("他说：“好！”"), 20), 10):
        assert set(split_sentences(batch).splitlines()) == {"他说：“好！”"}


@pytest.mark.parametrize(
    "text",
    [
        RAW,
        "\ufeff" + RAW.replace("\n", "\r\n\r\n"),
        RAW.replace("\n", "\r").strip(),
        f'<doc id="1" url="?curid=1" title="标题">\n{RAW}</doc>\n',
        RECORDS,
        "\ufeff\n" + RECORDS.replace("\n", "\r\n\r\n") + '{"text": null}',
    ],
)
def test_variants_of_a_file_give_the_same_corpus(prepare_content, text):
    assert prepare_content(text) == PREPARED


def test_field_and_encoding_options_are_applied(prepare_content):
    assert (
        prepare_content(RECORDS.replace('"text"', '"正文"'), fields=["正文"], encoding="utf-16")
        == PREPARED
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RECORDS + '{"text": "断', "line 3: invalid JSON"),
        (RECORDS + '{"body": "好"}', "line 3: field 'body' contains text.*--field.*text, body"),
        ("。\n", "no words in"),
    ],
)
def test_invalid_input_is_reported_and_preserves_the_existing_output(
    prepare_content, tmp_path, text, cause
):
    prepare_content(RAW)
    with pytest.raises(Cw2vecError, match=cause):
        prepare_content(text)
    assert (tmp_path / "corpus.txt").read_text(encoding="utf-8") == PREPARED
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.txt", "raw.txt"]


def test_redirecting_the_output_into_an_input_directory_is_rejected(tmp_path):
    (tmp_path / "a.txt").write_text(RAW, encoding="utf-8")
    command = [sys.executable, "-m", "cw2vec_fast", "prepare", tmp_path, "--threads", "1"]
    with (tmp_path / "z.txt").open("wb") as output:
        result = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 1
    assert b"one of the inputs" in result.stderr


def test_the_summary_reports_fields_records_and_non_han_tokens(prepare_content, capsys):
    content = "三月\nid,title,text\n1,标题,你好<!--注释-->世界 qq qq\n2,标题,\n3,标题,𠀀 㐀 10001\n"
    prepare_content(content, "a.csv", quiet=False)
    assert capsys.readouterr().err.splitlines() == [
        "format: csv (1 file); fields: text; not read: title",
        "records: 3 read, 1 skipped",
        "Han characters: 8 read, 6 written",
        "tokens: 7 written, 43% not Chinese, such as qq 10001",
    ]


def test_a_long_line_is_one_record(prepare_content, capsys):
    assert (
        prepare_content("北京。" * 30_000 + "\n\n上海", quiet=False) == "北京\n" * 30_000 + "上海\n"
    )
    assert "records: 3 read" in capsys.readouterr().err


def test_japanese_is_detected_in_each_file(tmp_path):
    (tmp_path / "a.txt").write_text(RAW * 100, encoding="utf-8")
    (tmp_path / "b.txt").write_text("東京の図書館で経済を勉強しました", encoding="utf-8")
    with pytest.raises(Cw2vecError, match=r"b\.txt: .* Japanese"):
        prepare([tmp_path], threads=1)


def test_an_input_is_not_overwritten(prepare_content):
    with pytest.raises(Cw2vecError, match="one of the inputs"):
        prepare_content(RAW, name="corpus.txt")


def test_missing_library_error_specifies_the_extra(prepare_content, monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(Cw2vecError, match=r"pip install .*\[text\]"):
        prepare_content(RAW)


def test_user_dictionary_words_are_not_split(cli, tmp_path):
    text = "马克·吐温喜欢笔画向量"
    assert segment_text(text) == "马克 吐温 喜欢 笔画 向量\n"
    (tmp_path / "words.txt").write_bytes("筆畫向量\n马克·吐温 5 nr\n".encode())
    result = cli("prepare", "-", "--user-dict", "words.txt", "--threads", 2, stdin=text)
    assert result.stdout == "马克·吐温 喜欢 笔画向量\n"


def test_directories_compression_and_standard_input_can_be_combined(cli, tmp_path):
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw/a.gz").write_bytes(gzip.compress(b"first"))
    (tmp_path / "raw/b.xz").write_bytes(lzma.compress(b'{"text": "second"}'))
    result = cli("prepare", "raw", "-", "--quiet", stdin="third")
    assert (result.stdout, result.stderr) == ("first\nsecond\nthird\n", "")


def test_workers_preserve_the_input_order(cli):
    numbers = range(40_000)
    text = "".join(f"学习{number}。" for number in numbers)
    result = cli("prepare", "-", "--threads", 3, stdin=text)
    assert result.stdout.splitlines() == [f"学习 {number}" for number in numbers]


@pytest.fixture
def running_process():
    """Yield a `prepare` process that is blocked on standard input, and its two workers."""
    command = [sys.executable, "-m", "cw2vec_fast", "prepare", "-", "--threads", "2", "--quiet"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            while len(workers := psutil.Process(process.pid).children()) < 2:
                assert process.poll() is None
                time.sleep(0.01)
            yield process, workers
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("send_signal", "signal_number", "message"),
    [(os.killpg, signal.SIGINT, b"interrupted"), (os.kill, signal.SIGTERM, b"terminated")],
)
def test_a_signal_leaves_no_worker_and_no_traceback(
    running_process, send_signal, signal_number, message
):
    process, workers = running_process
    send_signal(process.pid, signal_number)
    assert process.communicate(timeout=30) == (b"", b"cw2vec: " + message + b"\n")
    assert process.returncode == 128 + signal_number
    assert not any(worker.is_running() for worker in workers)


def test_workers_exit_when_the_parent_is_killed(running_process):
    process, _ = running_process
    process.kill()
    # The workers inherit the pipes, so end of file implies that they have exited.
    assert process.communicate(timeout=30) == (b"", b"")


def test_a_killed_worker_is_an_error(running_process):
    process, workers = running_process
    workers[0].kill()
    _, errors = process.communicate(RAW.encode() * 10_000, timeout=30)
    assert process.returncode == 1
    assert errors.startswith(b"cw2vec: a worker process died")


def test_a_closed_pipe_causes_a_silent_exit(running_process):
    process, _ = running_process
    process.stdout.close()
    _, errors = process.communicate(RAW.encode() * 10_000, timeout=30)
    assert (process.returncode, errors) == (128 + signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("<b>他說</b>：ＡI 3.5很好！再见", {}, "他 说 A I 3 5 很 好\n再 见\n"),
        ("他說： 𠮷！", {"keep_punctuation": True, "script": "keep"}, "他 說 ： 𠮷 ！\n"),
        ("你好。再见\n！\n谢谢\n", {"per_record": True}, "你 好 再 见\n\n谢 谢\n"),
        ("你好/l ，/w 再见/v\n谢谢/v 你们/r\n", {}, "你 好 再 见\n谢 谢 你 们\n"),
    ],
)
def test_characters_writes_a_token_for_each_character(prepare_content, content, options, expected):
    assert prepare_content(content, characters=True, **options) == expected


@pytest.mark.parametrize("option", ["stopwords", "user_dictionaries"])
def test_characters_rejects_word_lists(prepare_content, option):
    with pytest.raises(Cw2vecError, match="does not apply to --characters"):
        prepare_content("你好", characters=True, **{option: "words.txt"})
