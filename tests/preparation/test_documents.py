"""Test the readers of HTML, XML, wiki dumps, Markdown, subtitles, tagged text and CoNLL."""

import html
import random

import pytest

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.preparation.formats.conll import is_conll

TIMING = "00:00:01,000 --> 00:00:03,500"
DIALOGUE = "Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,"
ASS_HEADER = "[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\n\n[Events]\n"


def make_page(*revisions, namespace=0, extra=""):
    body = "".join(f"<revision><text>{html.escape(text)}</text></revision>" for text in revisions)
    return f"<page><title/><ns>{namespace}</ns>{extra}{body}</page>"


def make_dump(*pages):
    return f"<mediawiki><siteinfo><sitename>维基</sitename></siteinfo>{''.join(pages)}</mediawiki>"


def make_treebank_row(token_id, word):
    return f"{token_id}\t{word}\t{word}\tNOUN\t_\t_\t0\troot\t_\tSpaceAfter=No\n"


def extract_han(text):
    return "".join(character for character in text if "一" <= character <= "鿿")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<style>p {}</style><p>春<b>天</b><script>f('秋')</script><p>冬天", "春天\n冬天\n"),
        ("<p><ruby>汉<rt>han<rb>字<rt>zi</ruby>很美</p>", "汉字 很 美\n"),
        ("<p><ruby>汉<rp>(<rt>han<rp>)</rp>字<rt>zi</ruby>很美</p>", "汉字 很 美\n"),
        ("<p><ruby>汉字<rt>注音</rt></ruby>很美</p>", "汉字 很 美\n"),
        ("<p><ruby>汉字<rt>hanzi很美<p>春天", "汉字 很 美\n春天\n"),
        ('<svg><title>图标</title><path d="m"></svg><p>春天<svg><path><p>冬天', "春天\n冬天\n"),
        ("<p>春天<script>f()<p>冬天</p><script><p>秋天</p>", "春天 f\n冬天\n秋天\n"),
        ("<p>春天</p><!-- <p>冬天</p>", "春天\n冬天\n"),
        ("<p>春天</p><iframe src=a><p>冬天</p>", "春天\n冬天\n"),
        ("<p>春天</p><noscript><p>冬天</p>", "春天\n冬天\n"),
        ("<noscript><p>请启用脚本</p></noscript><p>春天", "春天\n"),
        pytest.param(f"<body><noscript>{'<p>春天' * 60}</body></html>", "春天\n" * 60, id="long"),
        ("<p>春天</p><script>var a = '秋", "春天\n"),
        ("<html><body>春天</body></html><html><body>冬天</body></html>", "春天\n冬天\n"),
    ],
)
def test_html_yields_its_visible_text(prepare_content, content, expected):
    assert prepare_content(content, "a.html").split() == expected.split()


@pytest.mark.parametrize(
    ("content", "fields", "expected"),
    [
        ("<p><b>春</b>天</p><i><q>秋天</q><a>冬天</a><label>甲</label></i>", [], "春天 秋天 冬天"),
        ('<name>秋天</name><row Id="1" Body="&lt;p&gt;春天&lt;/p&gt;"/>', [], "秋天 春天"),
        ('<row Body="&#26149;&#22825;" Kind="a"/>', [], "春天"),
        ('<row Body="春天" By="甲"/><row Body="spring"/>', ["row.Body"], "春天 spring"),
        ('<text by="甲">春天</text>', ["text"], "春天"),
        ("<a><b>春天</b><by>甲</by></a>", ["a.b"], "春天"),
        ('<s><w pos="名词">春天</w></s>', [], "春天"),
        ("<script>春天</script><style>秋天</style><rt>冬天</rt>", [], "春天 秋天 冬天"),
        ("<script>var a = f('秋');</script><style>p {}</style><p>春天</p>", [], "春天"),
        ("<p><ruby>春<rt>chun</rt></ruby><ruby>天<rt>tian</rt></ruby></p>", [], "春天"),
        ("<date>2020年5月</date><label>请输入用户名</label>", [], "请 输入 用户名"),
    ],
)
def test_xml_yields_element_and_attribute_text(prepare_content, content, fields, expected):
    assert prepare_content(f"<r>{content}</r>", "a.xml", fields=fields).split() == expected.split()


def test_xml_expands_no_entity(prepare_content, tmp_path):
    (tmp_path / "other.txt").write_text("other")
    entities = f'<!ENTITY a SYSTEM "{tmp_path}/other.txt"><!ENTITY bb "inner">'
    assert (
        prepare_content(f"<!DOCTYPE r [{entities}]><r>春天&a;&bb;来了</r>", "a.xml")
        == "春天 来 了\n"
    )


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("{{框|甲}}[[季节|春天]]来了<ref>出处</ref>[[File:a.jpg|thumb|图]]", "春天 来 了"),
        ("== 历史 ==\n{|\n|表格\n|}\n[http://a.b 河水][[Category:季节]]<!-- 注 -->", "历史 河水"),
        ("由{{未知|甲}}于<math>x</math>是", "由 于 是"),
        ("由{{link-en|公司|Firm}}于{{tsl|en|Rain||雨季}}建成", "由 公司 于 雨季 建成"),
        ("全长{{convert|120|m}}，在{{lang|zh|北京}}", "全长 120 m 在 北京"),
        ("-{H|zh-cn:鼠标;\nzh-tw:滑鼠;}-春天", "春天"),
        ("; -{zh-cn:鼠标;zh-tw:滑鼠}-", "鼠标"),
        ("-{zh-tw:滑鼠;zh-my:鼠标}-，-{春天=>zh-tw:春季;}-", "鼠标 春天"),
        ("__無目錄__ __notoc__ __EXPECTED_UNCONNECTED_PAGE__春天", "春天"),
        ("<includeonly>秋天</includeonly><hiero>A1</hiero><ce>H2O</ce>春天", "春天"),
        (
            "[[:Category:春天]][[en:Spring]][[simple:Spring]][[CAT:甲]] [[doi:1/x|论文]]",
            "春天 论文",
        ),
    ],
)
def test_wikitext_yields_its_displayed_text(prepare_content, wikitext, expected):
    assert (
        prepare_content(make_dump(make_page(wikitext)), "part.xml-p1p9").split() == expected.split()
    )


def test_dump_yields_the_latest_revision_of_articles(prepare_content):
    revision = "<revision><timestamp>{}</timestamp><text>{}</text></revision>"
    content = make_dump(
        make_page("#未知 [[目标]]", extra='<redirect title="目标"/>'),
        make_page("#重新導向 [[目标]]"),
        make_page("讨论", namespace=1),
        make_page("秋天", "春天"),
        make_page("秋天", ""),
        make_page(extra=revision.format("2021", "冬天") + revision.format("2020", "秋天")),
    )
    assert prepare_content(content, "a.xml") == "春天\n冬天\n"


@pytest.mark.parametrize(
    "content",
    [
        "---\ntitle: 秋天\ntags:\n  - 甲\n---\n[春天](a.md)\n\n```\n秋天\n```\n冬天[^1]",
        "```sh\necho $$\n```\n\n春天\n\n$$\nx=1\n$$\n\n冬天",
        "`$$`春天`$$`\n\n$$\\text{甲}$$冬天",
        "$$春天\n\n冬天$$",
        "春天\n\n```\nf()\n\n冬天",
        "[春天]: 冬天",
        "---\n春天: 。\n\n冬天\n\n---\n",
    ],
)
def test_markdown_yields_its_prose(prepare_content, content):
    assert prepare_content(content, "a.md").split() == ["春天", "冬天"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.srt",
            f"1\n{TIMING}\n从00:10:00,000到00:20:00,000都有\n",
            "从 00 10 00,000 到 00 20 00,000 都 有",
        ),
        (
            "a.srt",
            f"1\n{TIMING}\n{{\\an8}}<i>春天</i>\n2\n{TIMING}\n{{冬天}}\n\n42\n",
            "春天 冬天 42",
        ),
        ("a.srt", f"1\n{TIMING}\na <b 并且 c> d\n", "a b 并且 c d"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n<ruby>汉<rt>han</rt>字<rt>zi</ruby>", "汉字"),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE 注\n\n甲\n100:00:01.000 --> 100:00:02.000 line:0\n<v 乙>春天",
            "春天",
        ),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n3 < 五 > 2\n\n冬天\n", "3 五 2 冬天"),
        ("a.ass", f"{ASS_HEADER}{DIALOGUE}{{\\p1}}m 0 0{{\\p0}}春天\\N冬天\n", "春天 冬天"),
    ],
)
def test_subtitles_yield_their_speech(prepare_content, name, content, expected):
    assert prepare_content(content, name).split() == expected.split()


@pytest.mark.parametrize(
    "text",
    [
        "20200101-01-001-001/m  [春/t 天来/v]nt  了/u  。/w",
        "春_NT 天来_VV 了_AS 。_PU",
        "春(Nd)\u3000天來(VA)\u3000了(Di)\u3000。(PERIODCATEGORY)",
    ],
)
def test_tagged_text_keeps_its_segmentation(prepare_content, text):
    assert prepare_content(text) == "春 天来 了\n"


def test_long_words_in_a_tagged_file_have_their_tags_removed(prepare_content):
    content = "春/t 天/n 来/v 了/u\n" * 9 + "北京师范大学/n\n华东理工大学/nt 南京航空航天大学/nt\n"
    assert prepare_content(content).endswith("了\n北京师范大学\n华东理工大学 南京航空航天大学\n")


def test_each_record_is_classified_as_tagged_or_raw(prepare_content):
    tagged, raw = "春/t 天来/v 了/u\n" * 500, "苹果每斤五元/kg\n" * 500
    tagged_output, raw_output = prepare_content(tagged), prepare_content(raw)
    assert prepare_content(tagged + raw) == tagged_output + raw_output
    assert prepare_content(raw + tagged) == raw_output + tagged_output


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "# sent_id = 1\n# text = 小猫晒太阳\n"
            + "".join(
                map(
                    make_treebank_row,
                    [1, "2-3", 2, 3, 3.1],
                    "小猫 晒太阳 晒 太阳 空".split(),
                    strict=True,
                )
            ),
            "小猫 晒 太阳\n",
        ),
        ("我\tO\n在\tO\n杭\tB-LOC\n州\tI-LOC\n\n# O\n他\tO\n", "我 在 杭州\n他\n"),
        ("-DOCSTART- O\n\n春 O\n天来 O\n\n北京 S-地名\n了 O\n", "春 天来\n北京 了\n"),
        ("杭0\tB-LOC\n州1\tI-LOC\n的0\tO\n", "杭州 的\n"),
        ("用 O\nA B\nI I\n  O\n5 O\n杭 B\n州 I\n", "用 AI 5 杭州\n"),
        ("春天 NN\n来 VV\n\n秋天 NN\n去 VV\n", "春天 来\n秋天 去\n"),
    ],
)
def test_conll_is_detected(prepare_content, content, expected):
    assert prepare_content(content) == expected
    assert prepare_content("\ufeff" + content.replace("\n", "\r\n"), "a.conll") == expected


@pytest.mark.parametrize(
    "head",
    [
        "春天 来了\n秋天 去了\n\n冬天 来了\n夏天 去了\n",
        "球队昨晚赢下关键比赛\tB\n两市股指午后小幅回升\tO\n新款手机下月正式发售\tO\n",
        "维生素 B\n维生素 E\n维生素 B\n",
        "云计算 500 n\n区块链 20 n\n大数据 20 n\n",
    ],
)
def test_other_text_is_not_detected_as_conll(head):
    assert not is_conll(head)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", "<a>" * 300, "200 levels"),
        ("a.xml", "<a>\n<b>春天</a>", "line 2: invalid XML"),
        ("a.xml", "<a>\n<b>春天", "truncated"),
        ("a.srt", f"1\n{TIMING}\n春天\n\n2\n00:00:0", "line 6: .*time is damaged"),
        ("a.ass", f"{ASS_HEADER}Dialogue: 0,0:00:01.00,0:00:02.00,春天\n", "expected 10 fields"),
        ("a.txt", "春天 O\n\n" * 3000 + "秋天 来了\n", "line 6001: .*--format text"),
        ("a.txt", "春天 O\n\n" * 3000 + "#话题#来了\n", "line 6001: .*--format text"),
    ],
    ids=range(7),
)
def test_error_reports_the_cause(prepare_content, name, content, cause):
    with pytest.raises(Cw2vecError, match=cause):
        prepare_content(content, name)


# The header, record serializer and footer of each format.
SERIALIZERS = {
    "a.txt": ("", "{}\n".format, ""),
    "a.csv": ("id,text\n", lambda text: '1,"{}"\n'.format(text.replace('"', '""')), ""),
    "a.html": ("<html>", lambda text: f"<p>{html.escape(text)}</p>", ""),
    "elements.xml": ("<r>", lambda text: f"<script>{html.escape(text)}</script>", "</r>"),
    "attributes.xml": ("<r>", lambda text: f'<row Body="{html.escape(text)}"/>', "</r>"),
    "dump.xml": ("<mediawiki>", make_page, "</mediawiki>"),
    "wiki_00": ("", '<doc id="1" url="u" title="t">\n{}\n</doc>\n'.format, ""),
    "a.md": ("", "文{}\n\n".format, ""),
    "a.srt": ("", f"1\n{TIMING}\n{{}}\n\n".format, ""),
    "a.vtt": ("WEBVTT\n\n", "00:01.000 --> 00:02.000\n{}\n\n".format, ""),
    "a.ass": (ASS_HEADER, f"{DIALOGUE}{{}}\n".format, ""),
    "tagged.txt": ("", lambda text: "".join(f"{word}/n " for word in text.split()) + "\n", ""),
    "a.bio": ("", lambda text: "".join(f"{word} O\n" for word in text.split()) + "\n", ""),
    "a.conllu": (
        "",
        lambda text: "".join(make_treebank_row(1, word) for word in text.split()) + "\n",
        "",
    ),
}
DELIMITERS = [
    *"<script> </script> <style> </style> <!-- --> <![CDATA[ ]]> <rt> <ruby> <svg> <ref>".split(),
    *"</ref> <iframe> <textarea> <noscript> $$ ``` {{ }} {| |} [[ ]] -{H| }- { } # NOTE".split(),
    *['<a b="', '">', "00:10:00,000 00:20:00,000", "<!DOCTYPE a [", "]>", "&", "x=1;"],
]


@pytest.mark.parametrize("name", SERIALIZERS)
def test_record_text_is_independent_of_other_records(prepare_content, name):
    generator = random.Random(name)
    records, expected = [], []
    for _ in range(2000):
        text = "".join(generator.choices("山水花草日月天地人口手足大小上下", k=6))
        if generator.random() < 0.1:
            text = " ".join(["春天", *generator.choices(DELIMITERS, k=2), "秋天"])
        else:
            expected.append(text)
            text = f"{text[:2]} {text[2:4]} {text[4:]}"
        records.append(text)
    header, serialize_record, footer = SERIALIZERS[name]
    output = prepare_content(header + "".join(map(serialize_record, records)) + footer, name)
    actual = [extract_han(line).removeprefix("文") for line in output.splitlines()]
    assert [text for text in actual if len(text) == 6] == expected
