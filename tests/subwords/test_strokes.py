import os
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.subwords.character_tables.decomposition import (
    STROKE_SYMBOLS,
    decompose_strokes,
    format_strokes,
    list_distinct_ngrams,
)
from cw2vec_fast.subwords.character_tables.strokes import load_strokes

BUNDLED = load_strokes()


@pytest.fixture(scope="module")
def load_table(tmp_path_factory):
    path = tmp_path_factory.mktemp("strokes") / "table.txt"

    def write_and_load(text):
        path.write_bytes(text.encode())
        return load_strokes(path)

    return write_and_load


def test_bundled_table_covers_the_basic_block_and_extension_a():
    assert all(chr(code) in BUNDLED for code in [*range(0x3400, 0x4DB6), *range(0x4E00, 0x9FA6)])
    assert set("".join(BUNDLED.values())) == set("12345")


def test_bundled_table_is_in_mainland_order():
    expected = {"大": "134", "火": "4334", "方": "4153", "花": "1223235", "必": "45434", "〇": "5"}
    assert {character: BUNDLED[character] for character in expected} == expected


@pytest.mark.parametrize(
    ("form", "canonical"), [("\uf900", "\u8c48"), ("\u2f08", "人"), ("\u2ea1", "氵")]
)
def test_variant_forms_have_the_strokes_of_the_canonical_form(form, canonical):
    assert BUNDLED[form] == BUNDLED[canonical]


@pytest.mark.parametrize(
    "text",
    [
        "大 12345\n",
        "大 一丨ノ丶フ\n",
        "大 ㇀㇚㇒㇏𠃋\n",
        "大 一〡㇒㇔ㄣ",
        "大 １２３４５",
        "\ufeff字,笔画\r\n\r\n,\r\n大,12345\r\n",
        '"character";"strokes"\r"大";"12345"\r',
        "# a comment\n 大\u3000一 丨 丿 丶 乛 \n",
        "大:横,竖钩,撇,点,横撇/横钩\n",
        "大：橫、豎、撇、捺、豎彎鉤\n",
        '"序号","字","画数","笔顺"\n1,"大",5,"12345"\n',
        '字,拼音,笔顺,笔画\n大,dà,"横,竖,撇,捺,折",5\n',
        "７ 大 5 12345\nU+5927 大 12345 5\n",
        "character stroke order\n大 1 2 3 4 5\n",
        "My stroke table\n大 1 2 3 4 5\n",
        "sep=;\n大;12345\n",
        "大:1,2,3,4,5\n大\t12345\n",
    ],
)
def test_user_table_overrides_the_bundled_table(load_table, text):
    assert load_table(text) == BUNDLED | {"大": "12345"}


@pytest.mark.parametrize(
    "line", ["大", "大 136", "大人 13434", "大 134 5", "134 大", "人 43", "大 横撇捺"]
)
def test_an_invalid_line_is_reported_with_its_number(load_table, line):
    with pytest.raises(Cw2vecError, match=r"table\.txt, line 3: "):
        load_table(f"人 34\n\n{line}\n")


def test_empty_table_is_rejected(load_table):
    with pytest.raises(Cw2vecError, match="no items"):
        load_table("\n")


@given(
    st.dictionaries(
        st.characters(categories=["Lo"]), st.text("12345", min_size=1), min_size=1, max_size=8
    ),
    st.sampled_from([" ", "\t", ",", "; "]),
    st.sampled_from(["12345", "一丨ノ丶フ", "㇐㇑㇓㇝㇕"]),
)
def test_any_table_round_trips(load_table, table, separator, alphabet):
    translation = str.maketrans("12345", alphabet)
    rows = [character + separator + table[character].translate(translation) for character in table]
    assert table.items() <= load_table("\n".join(rows)).items()


def test_decomposition_depends_on_the_script():
    words = ["大人", "A股", "한국", "がく", "😀"]
    jamo = unicodedata.normalize("NFD", "한국")
    formatted = [format_strokes(sequence) for sequence in decompose_strokes(words, BUNDLED)]
    assert formatted == ["13434", "A35113554", jamo, "がく", "😀"]
    assert decompose_strokes([], BUNDLED) == []


def test_a_digit_is_not_a_stroke():
    assert decompose_strokes(["一", "1"], BUNDLED) == [STROKE_SYMBOLS[0], "1"]


@given(st.lists(st.text("大人𠀀한あA1😀", min_size=1)))
def test_a_word_is_decomposed_character_by_character(words):
    assert decompose_strokes(words, BUNDLED) == [
        "".join(decompose_strokes(list(word), BUNDLED)) for word in words
    ]


def test_ngrams_are_distinct_and_bounded():
    assert list_distinct_ngrams("11112", 2, 3) == ["11", "12", "111", "112"]
    assert list_distinct_ngrams("34", 3, 12) == []


def test_command_shows_strokes_and_ngrams(cli):
    assert cli("strokes", "大人", "卡OK").stdout == "大人\t13434\n卡OK\t21124OK\n"
    assert cli("strokes", "--ngrams", "大人").stdout == "大人\t134 343 434 1343 3434 13434\n"


def test_command_works_in_an_ascii_locale(cli):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cli("strokes", "大", env=environment).stdout == "大\t134\n"


def test_command_reads_words_and_table_in_another_encoding(cli, tmp_path):
    (tmp_path / "table.txt").write_bytes("大 フフ\n".encode("gb18030"))
    assert "--encoding" in cli("strokes", "大", "--strokes", "table.txt", fails=True).stderr
    words = "大人 人\n".encode("gb18030")
    result = cli("strokes", "--strokes", "table.txt", "--encoding", "gb18030", stdin=words)
    assert result.stdout == "大人\t5534\n人\t34\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--ngrams --min-n 5 --max-n 4", "is above"),
        ("--min-n 2", "only with --ngrams"),
        ("--stroke-span character", "only with --ngrams"),
        ("--ngrams --components", "cannot be combined"),
    ],
)
def test_command_rejects_contradictory_options(cli, options, cause):
    assert cause in cli("strokes", "大", *options.split(), fails=True).stderr
