"""`per_record` writes exactly one line for each record."""

import json
import random

import pytest

import cw2vec_fast
from cw2vec_fast.errors import Cw2vecError, Cw2vecWarning


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "你好。再见！\n\n？！\n<p>谢谢</p>\n"),
        ("a.txt", "你好/l 。/w 再见/v\n\n？/w\n谢谢/v\n"),
        ("a.csv", 'id,text\n1,"你好\n再见"\n2,\n3,NULL\n4,谢谢\n'),
        ("a.jsonl", '{"text":["你好","再见"]}\n{"text":null}\n{"text":""}\n{"text":"谢谢"}\n'),
        ("a.json", '[{"text":"你好。再见"},{"text":[]},{"text":"！"},{"text":"谢谢"}]'),
    ],
)
def test_empty_records_keep_their_lines(prepare_content, name, content):
    assert prepare_content(content, name, per_record=True) == "你好 再见\n\n\n谢谢\n"


@pytest.mark.parametrize(
    "template", ["[{},{},{},{}]", "{}\n{}\n{}\n{}\n", '{{"a":{},"b":{},"3":{},"4":{}}}']
)
def test_records_without_the_field_keep_their_lines(prepare_content, template):
    content = template.format('{"text":"你好"}', '{"id":2}', "{}", '{"text":"谢谢"}')
    with pytest.warns(Cw2vecWarning, match="records without text: 2"):
        assert prepare_content(content, "a.json", per_record=True) == "你好\n\n\n谢谢\n"


def test_an_array_inside_a_member_keyed_by_id_is_not_a_record(prepare_content):
    content = '{"a":{"text":"你好","tags":["x","y"]},"b":{"tags":["x"],"text":"谢谢"}}'
    assert prepare_content(content, "a.json", per_record=True) == "你好\n谢谢\n"


def test_records_that_cannot_be_numbered_are_rejected(prepare_content):
    content = '{"data":{"a":{"text":"你好"},"b":{"text":"谢谢"}}}'
    with pytest.raises(Cw2vecError, match=r"expected records in .* 'data\.a\.text'"):
        prepare_content(content, "a.json", per_record=True)


@pytest.mark.parametrize("name", ["a.txt", "a.json"])
def test_a_long_record_is_one_line(prepare_content, monkeypatch, name):
    monkeypatch.setattr("cw2vec_fast.preparation.formats.json._PART_CHARACTERS", 100)
    text = "你好。" * 30_000
    content = f"{text}\n谢谢" if name == "a.txt" else json.dumps([[text, "。"], ["谢谢"]])
    lines = prepare_content(content, name, per_record=True).splitlines()
    assert [len(line.split()) for line in lines] == [30_000, 1]


def test_only_the_line_ends_differ_from_the_default(prepare_content):
    generator, alphabet = random.Random(0), "你好。！ \n\r\x85\u2028\u2029<p>"
    texts = ["".join(generator.choices(alphabet, k=generator.randrange(8))) for _ in range(500)]
    content = "".join(f"{json.dumps({'text': text})}\n" for text in texts)
    output = prepare_content(content, "a.jsonl", fields="text", per_record=True)
    assert len(output.splitlines()) == len(texts)
    assert output.split() == prepare_content(content, "a.jsonl", fields="text").split()


@pytest.mark.parametrize(("name", "value"), [("script", "pinyin"), ("threads", 0)])
def test_invalid_arguments_are_rejected(name, value):
    with pytest.raises(Cw2vecError, match=f"{name} must be .*{value}"):
        cw2vec_fast.prepare("-", **{name: value})
