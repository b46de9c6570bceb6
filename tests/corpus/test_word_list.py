import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast.corpus.word_list import read_word_list
from cw2vec_fast.errors import Cw2vecError


@pytest.fixture(scope="module")
def parse_list(tmp_path_factory):
    path = tmp_path_factory.mktemp("word_list") / "list"

    def parse_text(text, **options):
        path.write_bytes(text.encode("utf-8-sig"))
        return read_word_list(path, "utf-8", **options)

    return parse_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("iPhone 15\nQQ  群\n赌博 贷款", {"iPhone 15", "QQ 群", "赌博", "贷款"}),
        ("casino 15\n赌博 3", {"casino", "赌博"}),
    ],
)
def test_keep_spaces_keeps_latin_entries_without_their_counts(parse_list, text, expected):
    assert parse_list(text, keep_spaces=True) == expected


@given(
    st.lists(st.text("的和了ab", min_size=1), min_size=1),
    st.sampled_from(["\n", "\r\n", "\n\n", ",", ", ", "，", "、", ";", "\t", " ", "\u3000"]),
    st.booleans(),
)
def test_any_separator_gives_the_same_words(parse_list, words, separator, keep_phrases):
    assert parse_list(separator.join(words), keep_phrases=keep_phrases) == set(words)
    assert parse_list(json.dumps(words, indent=1), keep_phrases=keep_phrases) == set(words)


@pytest.mark.parametrize("separator", ["\n", " "])
def test_punctuation_marks_are_words(parse_list, separator):
    words = ["[", '"', "]", ",", "#", "、", "，", ";", "……", "的"]
    assert parse_list(separator.join(words)) == set(words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("New York\n的 和\n", "New_York 的 和"),
        ("the of and\n", "the of and"),
        ("about\nword\n的\n", "about word 的"),
        ("的\t500\n和\t400\n7\n", "的 和 7"),
        ('"的",,\n",",,\n,,\n', "的 ,"),
        ("Stop list,\n,\nword,note\n的,\n和,连词\n", "的 和"),
    ],
)
def test_stop_word_lists(parse_list, text, expected):
    assert parse_list(text, keep_phrases=True) == set(expected.split())


@pytest.mark.parametrize(
    "text", ['{"words": ["的"]}', '[{"word": "的"}]', '["的", 1]', '["的", "和"', "['的', '和']"]
)
def test_other_json_is_rejected(parse_list, text):
    with pytest.raises(Cw2vecError, match="expected one JSON array of strings"):
        parse_list(text)


def test_a_vocabulary_file_gives_its_words_without_the_counts(tmp_path):
    (path := tmp_path / "vocab.txt").write_text("的 90\n词 80\n2019 70\n1,000 6\n", "utf-8")
    assert read_word_list(path, "utf-8") == {"的", "词", "2019", "1,000"}


def test_a_slash_separates_only_chinese_words(parse_list):
    assert parse_list("的/了/和\n/\nand/or") == {"的", "了", "和", "/", "and/or"}
