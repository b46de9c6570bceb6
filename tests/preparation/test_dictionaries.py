import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast import phrases
from cw2vec_fast.errors import Cw2vecError, Cw2vecWarning
from cw2vec_fast.preparation.dictionaries import read_stopwords, read_user_dictionary

TEXT = "他买了防晒袖套和遮阳面罩"


@pytest.fixture
def write_word_list(tmp_path):
    def write_text_file(text, name="words.dict", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_text_file


@given(
    st.dictionaries(
        st.from_regex("[云计算A·]{1,4}( [a-d]{3}牌)?", fullmatch=True),
        st.none() | st.integers(0, 10**9),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([" ", "\t", " \t ", ",", ";"]),
    st.sampled_from(["", "nz"]),
)
def test_any_user_dictionary_round_trips(input_path, words, separator, tag):
    rows = [(word, "" if count is None else str(count), tag) for word, count in words.items()]
    lines = map(separator.join, [("word", "frequency", "tag"), *rows])
    input_path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_user_dictionary(input_path, "utf-8") == words


@given(st.lists(st.text("的了和a。", min_size=1), min_size=1), st.sampled_from(["\r\n", ",", "\t"]))
def test_any_stop_words_round_trip(input_path, words, separator):
    input_path.write_bytes(separator.join(words).encode("utf-8-sig"))
    assert set(words) <= set(read_stopwords(input_path, "utf-8"))


def test_quoted_cells_and_index_columns_are_parsed(write_word_list):
    path = write_word_list('"word","freq"\n"袖套","1,500"\n7,面罩\n笔画,5.0E+01\n')
    assert read_user_dictionary(path, "utf-8") == {"袖套": None, "面罩": None, "笔画": 50}


def test_phrases_and_tags_are_distinguished(write_word_list):
    path = write_word_list("deep learning\nBlue Sky牌 20\neasy_run 3 eng\n袖套 nz\nNew York ns\n")
    expected = {"deep learning": None, "Blue Sky牌": 20, "easy_run": 3, "袖套": None}
    assert read_user_dictionary(path, "utf-8") == expected | {"New York": None}


@pytest.mark.parametrize("line", ["云计算\t125s", "云计算 -5", "云计算\t14?"])
def test_invalid_line_is_reported_and_skipped(write_word_list, line):
    with pytest.warns(Cw2vecWarning, match=r"words\.dict: line 2 "):
        assert read_user_dictionary(write_word_list(f"笔画\n{line}\n"), "utf-8") == {"笔画": None}


def test_dictionaries_are_merged_and_apply_to_one_call(prepare_content, write_word_list):
    paths = [write_word_list("防晒袖套", "a.dict"), write_word_list("遮阳面罩", "b.dict")]
    default_output = prepare_content(TEXT)
    assert (
        prepare_content(TEXT, encoding="gbk", user_dictionaries=paths)
        == "他 买 了 防晒袖套 和 遮阳面罩\n"
    )
    assert prepare_content(TEXT) == default_output != "他 买 了 防晒袖套 和 遮阳面罩\n"


def test_a_phrase_is_one_word(prepare_content, write_word_list):
    words = [write_word_list("deep learning\nBlue Sky牌 20\nNASA股\n很漂亮\n")]
    result = prepare_content("deep learning和Blue Sky牌，NASA股很漂亮", user_dictionaries=words)
    assert result == "deep_learning 和 Blue_Sky牌 NASA股 很漂亮\n"


def test_word_lists_use_dict_encoding(prepare_content, write_word_list):
    words = [write_word_list("防晒袖套", encoding="gbk")]
    with pytest.raises(Cw2vecError, match="--dict-encoding"):
        prepare_content(TEXT, encoding="gbk", user_dictionaries=words)
    assert "防晒袖套" in prepare_content(TEXT, user_dictionaries=words, dict_encoding="gbk").split()


@pytest.mark.parametrize(
    ("script", "expected"), [("simplified", "学习\n"), ("traditional", "學習\n")]
)
def test_stop_words_are_removed_in_either_script(
    prepare_content, write_word_list, script, expected
):
    stopwords = [write_word_list("我們\n这里\n在\n")]
    assert prepare_content("我们在这里学习。在这里", stopwords=stopwords, script=script) == expected


@pytest.mark.parametrize("name", ["terms.txt", "terms.csv"])
def test_saved_phrases_give_new_text_the_same_words(prepare_content, tmp_path, name):
    pairs = [["New", "York"], ["维生素", "C"], ["3.5%", "增长"], ["区块", "链"]]
    phrase_counts = phrases(pairs * 20, threshold=1, save_dict=tmp_path / name)
    raw = "New York。维生素C。维生素 C。3.5%增长。区块链"
    words = prepare_content(raw, user_dictionaries=[tmp_path / name]).split()
    assert words == ["New_York", "维生素_C", "维生素_C", "3.5%_增长", "区块链"]
    assert set(words) == set(phrase_counts)


@pytest.mark.parametrize(
    "content",
    [
        *(
            separator.join(["防晒袖套", "遮阳面罩", "笔画向量"])
            for separator in "，、 ,;；|/\t\u3000"
        ),
        "防晒袖套，遮阳面罩",
        "防晒袖套、遮阳面罩\n笔画向量",
        "防晒袖套 iPhone 遮阳面罩 笔画向量 云计算",
        '["防晒袖套", "遮阳面罩"]',
        '[\n "防晒袖套",\n "遮阳面罩"\n]',
    ],
)
def test_line_may_list_several_words(write_word_list, content):
    assert {"防晒袖套", "遮阳面罩"} <= set(read_user_dictionary(write_word_list(content), "utf-8"))


@pytest.mark.parametrize("content", ['{"防晒袖套": 5}', "['防晒袖套']", "袖套,服装\n面罩,服装"])
def test_unsupported_dictionary_is_rejected(write_word_list, content):
    with pytest.raises(Cw2vecError, match="optional frequency"):
        read_user_dictionary(write_word_list(content), "utf-8")


def test_proverb_keeps_its_comma(prepare_content, write_word_list):
    words = [write_word_list("一不做，二不休 20\n笔画向量\n")]
    assert prepare_content("他一不做，二不休", user_dictionaries=words) == "他 一不做，二不休\n"


def test_stop_words_may_be_a_json_array(prepare_content, write_word_list):
    stopwords = [write_word_list('["的","和"]', "stop.json")]
    assert prepare_content("春天的花和秋天的月", stopwords=stopwords) == "春天 花 秋天 月\n"


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        ("3号线", "坐13号线转3号线", "坐 13 号线 转 3号线"),
        ("5_分钟", "要25分钟或5分钟", "要 25 分钟 或 5_分钟"),
        ("1_月", "11月和1月份和1月", "11 月 和 1 月份 和 1_月"),
        ("50_元", "150元，3.50元，50 元", "150 元 3.50 元 50_元"),
        ("500元", "1,500元，2.500元，500元", "1,500 元 2.500 元 500元"),
        ("长征5", "长征50和长征5.5和长征5", "长征 50 和 长征 5.5 和 长征5"),
        ("维生素C", "维生素CD和维生素C", "维生素 CD 和 维生素C"),
        ("new", "renewal和new", "renewal 和 new"),
        ("5 G", "2.5 G和5 G", "2.5 G 和 5_G"),
    ],
)
def test_user_word_never_splits_a_number_or_latin_word(
    prepare_content, write_word_list, entry, text, expected
):
    assert prepare_content(text, user_dictionaries=[write_word_list(entry)]) == expected + "\n"


def test_saved_phrases_reproduce_the_joined_corpus(prepare_content, tmp_path):
    generator = random.Random(1)
    units = ["分钟", "元", "月", "月份", "号线", "公里"]
    numbers = ["1", "5", "11", "25", "50", "150", "1.5", "1,150"]
    lines = [f"大约{generator.choice(numbers)}{generator.choice(units)}" for _ in range(500)]
    raw = "\n".join(lines + ["5分钟", "1月", "50元", "1号线"] * 200)
    corpus = [line.split() for line in prepare_content(raw).splitlines()]
    dictionary, joined = tmp_path / "terms.txt", tmp_path / "joined.txt"
    phrase_counts = phrases(corpus, joined, threshold=3, min_count=30, save_dict=dictionary)
    assert {"5_分钟", "50_元"} <= set(phrase_counts)
    assert prepare_content(raw, user_dictionaries=[dictionary]) == joined.read_text(
        encoding="utf-8"
    )
