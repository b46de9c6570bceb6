import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast.corpus.vocabulary import read_vocabulary
from cw2vec_fast.errors import Cw2vecError, Cw2vecWarning
from cw2vec_fast.evaluation import read_set
from cw2vec_fast.io.csv_rows import detect_delimiter, read_rows
from cw2vec_fast.subwords.character_tables.strokes import read_user_strokes

TITLES = ["Annual report{0}\n{0}\n", "2024年统计\n\n", "Annual report\n来源：新闻\n\n"]


@pytest.fixture
def write_table(tmp_path):
    def write_file(text):
        (tmp_path / "table.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return tmp_path / "table.csv"

    return write_file


def enumerate_lines(text):
    return list(enumerate(text.removesuffix("\n").split("\n"), 1))


def read_counts(path):
    vocabulary = read_vocabulary(path, 1)
    return dict(zip(vocabulary.words, vocabulary.counts, strict=True))


@given(st.lists(st.text('春",;\n', min_size=1), min_size=1), st.sampled_from(",;\t"), st.booleans())
def test_rows_round_trip_with_their_first_line_numbers(texts, delimiter, strict):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    expected = []
    for text in texts:
        expected.append((stream.getvalue().count("\n") + 1, ["1", text]))
        writer.writerow([1, text])
    assert list(read_rows(enumerate_lines(stream.getvalue()), "a", delimiter, strict)) == expected


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [('1\t"春\n2\t夏\n3\t秋"', "\t"), ('1," 春\n2,夏 "', ","), ('1,"春"天\n2,"夏\n3,秋', ",")],
)
def test_an_invalid_quote_is_literal_unless_strict(text, delimiter):
    lines = enumerate_lines(text)
    expected = [(line_number, line.split(delimiter)) for line_number, line in lines]
    assert list(read_rows(lines, "a", delimiter, strict=False)) == expected


def test_strict_mode_reports_the_line_of_an_unclosed_quote():
    with pytest.raises(Cw2vecError, match="a, line 2: bad CSV"):
        list(read_rows(enumerate_lines('1,春\n2,"夏\n3,秋'), "a", ",", strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Title\n1;春,夏\n2;秋\n3;冬", ";"),
        ("1\t春,夏\n2\t秋,冬", "\t"),
        ("sep=|\n1,2|春", "|"),
        ("春\n" * 20 + "夏,秋", None),
    ],
)
def test_delimiter_detection(text, expected):
    assert detect_delimiter(enumerate_lines(text)) == expected


@pytest.mark.parametrize("delimiter", ",;\t ")
@pytest.mark.parametrize("title", TITLES)
def test_titles_above_a_vocabulary_or_stroke_table_are_skipped(write_table, title, delimiter):
    for header in ("word{0}count\n", "名称{0}个数\n"):
        path = write_table((title + header + "我们{0}50\n喜欢{0}40\n").format(delimiter))
        assert read_counts(path) == {"我们": 50, "喜欢": 40}
    for header in ("字{0}笔顺\n", ""):
        path = write_table((title + header + "大{0}134\n人{0}34\n").format(delimiter))
        assert read_user_strokes(path, "utf-8") == {"大": "134", "人": "34"}


def test_a_padded_title_is_not_a_word_pair(write_table):
    path = write_table("Annual report\t\n\t\n" + "己经\t已经\n" * 3 + "在见 再见\n")
    assert read_set("typos", path).words == ["己经", "已经", "在见", "再见"]


def test_a_title_that_may_be_an_item_is_reported(write_table):
    with pytest.warns(Cw2vecWarning, match="line 1: .*'火'; skipped as a title"):
        assert read_counts(write_table("火\n水 5\n")) == {"水": 5}


@pytest.mark.filterwarnings("ignore:.*skipped as a title")
@pytest.mark.parametrize("preamble", ["火,NaN", "word,count\n火,many", "word,count\n火"])
def test_a_first_row_without_a_count_is_not_a_header(write_table, preamble):
    with pytest.raises(Cw2vecError, match="expected a word and its count, found '火"):
        read_counts(write_table(f"{preamble}\n水,5\n"))


@pytest.mark.parametrize("preamble", ["水,many", "水 many", "水;很多\n", "2024年统计\n水,many"])
def test_an_unrecognized_vocabulary_header_is_rejected(write_table, preamble):
    delimiter = preamble.partition("水")[2][0]
    content = f"{preamble}\n火{delimiter}5\n"
    with pytest.raises(Cw2vecError, match=r"found '水.*start it with #"):
        read_counts(write_table(content))
    assert read_counts(write_table("#" + content.replace("\n水", "\n#水"))) == {"火": 5}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("header", ["token,word_count", "Frequency,Word", "词语,出现次数,词性"])
def test_a_header_with_a_count_label_is_skipped_silently(write_table, header):
    assert read_counts(write_table(f"{header}\n火,5\n")) == {"火": 5}


def test_a_malformed_first_stroke_entry_is_not_a_title(write_table):
    with pytest.raises(Cw2vecError, match="line 1: expected one character"):
        read_user_strokes(write_table("大人 13434\n大 134\n"), "utf-8")


@pytest.mark.parametrize(
    ("task", "row", "last_row"),
    [
        ("similarity", "猫,狗,5\n", "山;水;2"),
        ("typos", "己经,已经\n", "在见 再见"),
        ("entities", "1 江 B-PER\n", "北京 ns B-LOC"),
    ],
)
def test_the_format_of_the_first_rows_is_checked_on_all_rows(write_table, task, row, last_row):
    with pytest.raises(Cw2vecError, match="line 301: expected"):
        read_set(task, write_table(row * 300 + last_row))


@pytest.mark.parametrize(
    ("last_row", "expected"),
    [("Total,12", {}), ("合计,12", {}), ("total,2", {"total": 2}), ("其他,12", {"其他": 12})],
)
def test_a_total_row_is_not_a_word(write_table, last_row, expected):
    path = write_table(f"word,count\n春天,7\n合计,5\n{last_row}\n")
    assert read_counts(path) == {"春天": 7, "合计": 5} | expected


@pytest.mark.parametrize("row", ["#REF!,251", "#N/A,#N/A"])
def test_a_formula_error_is_not_a_comment(write_table, row):
    with pytest.raises(Cw2vecError, match="line 3"):
        read_user_strokes(write_table(f"# 笔顺\n大,134\n{row}\n"), "utf-8")
