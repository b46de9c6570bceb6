import random

import pytest

from cw2vec_fast.preparation.segmenter import Segmenter


@pytest.fixture(scope="module")
def segment_simplified():
    return Segmenter("simplified", False, {}).segment


@pytest.fixture(scope="module")
def segment_traditional():
    return Segmenter("traditional", False, {}).segment


def extract_letters(text):
    return "".join(filter(str.isalnum, text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("她看著窗外，等著朋友，心裡很著急。", "她看着窗外等着朋友心里很着急"),
        ("這位著名作家的著作很顯著。", "这位著名作家的著作很显著"),
        ("衞生署説裏面的綫路沒問題。", "卫生署说里面的线路没问题"),
        ("王乾說乾淨的衣服已經乾了。", "王乾说干净的衣服已经干了"),
        ("效果显著。\n我們看著他。\n萧乾写了这本书。", "效果显著我们看着他萧乾写了这本书"),
        ("你为什麽来", "你为什么来"),
    ],
)
def test_traditional_and_mixed_text_is_simplified(segment_simplified, text, expected):
    assert extract_letters(segment_simplified(text)) == expected


@pytest.mark.parametrize("text", ["王乾去了乾安县", "於梨华说宫商角徵羽", "鲁迅著的书效果显著"])
def test_simplified_text_is_unchanged(segment_simplified, text):
    assert extract_letters(segment_simplified(text)) == text


@pytest.mark.parametrize("text", ["范先生才吃完飯里長不想干預這群人", "皇后在台北看着那條綫"])
def test_traditional_text_is_unchanged(segment_traditional, text):
    assert extract_letters(segment_traditional(text)) == text


def test_both_scripts_get_one_traditional_spelling(segment_traditional):
    assert (
        segment_traditional("为了你\n為了你\n范先生说这里\n")
        == "為了 你\n為了 你\n范先生 說 這裡\n"
    )


@pytest.mark.parametrize(
    "words",
    [
        "NASA 股票",
        "USB 超高速",
        "VISA 股价",
        "3D 版本",
        "大 SUV",
        "A股 上涨",
        "SIM卡 坏 了",
        "二○○八年 开会 二〇二三年 开会",
        "一九九〇 年代",
        "一六○○年 到 一九八O年",
        "统一 二〇〇八年",
        "二〇〇八 至 二零一零年",
        "王乾 去 了 乾安县",
        "心里 很 着急",
    ],
)
def test_boundaries_that_jieba_misses_are_added(segment_simplified, words):
    assert segment_simplified(words.replace(" ", "")) == words + "\n"


@pytest.mark.parametrize(
    "text",
    [
        '<span style="color: red">春天</span>&amp;nbsp;来了',
        "&#26149;天 https://example.com/a?b=1 来了",
        "[春天](docs/spring.md)来了<!-- 注释 -->",
        "\x1b[31m春天\x1b[0m来了<script>if (a<b) go()</script>",
        "-{zh-tw:春季;zh-cn:春天}-来了",
        "-{春季=>zh-cn:春天;}-来了-{N|zh-tw}-",
        "-{zh-cn:-{春}-天;zh-tw:春季}-来了",
        "<ruby>春<rp>(</rp><rt>chun</rt><rp>)</rp>天</ruby>来了",
        '<msg><emoji fromusername="wxid_a" len="2048" /></msg>春天来了',
        '<?xml version="1.0"?>\n<msg>\n<des><![CDATA[春天来了]]></des>\n<type>5</type>\n</msg>',
        "<style>\np { color: red }\n</style>春天来了<!--\n注释\n-->",
        "<P Class=CNCC>春天来了<SYNC Start=1000>",
    ],
)
def test_leftover_markup_is_removed(segment_simplified, text):
    assert segment_simplified(text) == "春天 来 了\n"


def test_text_that_resembles_markup_is_kept(segment_simplified):
    assert segment_simplified("a<b 并且 c>d AT&T <Book>") == "a b 并且 c d AT&T Book\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("⼯⼈⽤⼿机查看⽂件。", "工人用手机查看文件。"),
        ("⻓江两岸的⼈⺠⽣活⽔平提⾼了。", "长江两岸的人民生活水平提高了。"),
        ("⻢⻋⻔⻥⻦⻰⻳⻘⻄⻅", "马车门鱼鸟龙龟青西见"),
        ("ﬁle和葛\U000e0100城", "file和葛城"),
    ],
)
def test_radicals_and_ligatures_are_normalized(segment_simplified, text, expected):
    assert segment_simplified(text) == segment_simplified(expected)


def test_prose_between_script_tags_is_kept(segment_simplified):
    output = segment_simplified("请问<script>标签放在哪里，忘了写</script>怎么办")
    assert extract_letters(output) == "请问标签放在哪里忘了写怎么办"


@pytest.mark.parametrize("seed", range(3))
def test_records_are_cleaned_independently(seed):
    generator = random.Random(seed)
    fragments = [
        *"<script> </script> <style> </style> <!-- --> <![CDATA[ ]]> <rt> </rt> -{H| }-".split(),
        *[
            "<a",
            'b="',
            '">',
            "<msg>",
            "</msg>",
            "x=1;",
            "&lt;script&gt;",
            "](",
            ".a)",
            "春天",
            "\n",
        ],
    ]
    records = ["".join(generator.choices(fragments, k=3)) for _ in range(2000)]
    segmenter = Segmenter("simplified", False, {})
    assert segmenter.segment_records(records) == "".join(map(segmenter.segment, records))
