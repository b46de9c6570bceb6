import bz2
import csv
import gzip
import io
import json
import random
import tarfile
import warnings
import zipfile

import openpyxl
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from cw2vec_fast.errors import Cw2vecError, Cw2vecWarning
from cw2vec_fast.preparation import prepare
from cw2vec_fast.preparation.formats import archives, source
from cw2vec_fast.preparation.raw_text import RecordReader

TEXTS = ["米饭很香，分量也足", '他说"汤是凉的", 不好; 真的', "A&B 的服务 <很好>"]
TOKENS = "米饭 很香 分量 也 足\n他 说 汤 是 凉 的 不好 真的\nA B 的 服务 很 好\n"


def make_rows(texts):
    return [["label", "review"], *([index % 2, text] for index, text in enumerate(texts))]


def make_records(texts):
    return [{"label": label, "review": text} for label, text in make_rows(texts)[1:]]


def write_csv(table, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(table)
    return stream.getvalue().encode()


def add_title_and_blank_rows(texts):
    header, first, *remaining_rows = make_rows(texts)
    return [["三月的评论", ""], ["", ""], header, first, ["", ""], *remaining_rows, []]


def write_workbook(*sheets):
    workbook, stream = openpyxl.Workbook(write_only=True), io.BytesIO()
    for table in sheets:
        sheet = workbook.create_sheet()
        for row in table:
            sheet.append(row)
    workbook.save(stream)
    return stream.getvalue()


def write_parquet(items):
    stream = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(items), stream)
    return stream.getvalue()


def write_zip(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def write_tar(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return gzip.compress(stream.getvalue(), mtime=0)


WRITERS = {
    "a.txt": lambda texts: "\n".join(texts).encode(),
    "a.csv": lambda texts: write_csv(make_rows(texts)),
    "a.tsv": lambda texts: write_csv(make_rows(texts), "\t"),
    "no-header.csv": lambda texts: write_csv(make_rows(texts)[1:]),
    "excel.csv": lambda texts: b"\xef\xbb\xbf" + write_csv(add_title_and_blank_rows(texts), ";"),
    "declared.csv": lambda texts: b"sep=|\r\n" + write_csv(make_rows(texts), "|"),
    "a.xlsx": lambda texts: write_workbook(add_title_and_blank_rows(texts), []),
    "a.parquet": lambda texts: write_parquet(make_records(texts)),
    "a.jsonl": lambda texts: "\r\n".join(map(json.dumps, make_records(texts))).encode("utf-8-sig"),
    "a.json": lambda texts: json.dumps(make_records(texts), indent=1, ensure_ascii=False).encode(),
    "nested.json": lambda texts: json.dumps({"version": 2, "data": make_records(texts)}).encode(),
    "a.zip": lambda texts: write_zip(
        {"a/b.csv": write_csv(make_rows(texts)), "__MACOSX/._b": b"\0"}
    ),
    "a.tgz": lambda texts: write_tar(
        {"./a.zip": write_zip({"b.gz": gzip.compress("\n".join(texts).encode())})}
    ),
}


def read_records(path, content, **options):
    """Save `content` at `path`, and return the text of each record."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    records = RecordReader(source.ReadOptions(**options)).read_records([path])
    return [
        record if isinstance(record, str) else record.convert(record.text) for _, record in records
    ]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_tokens(prepare_content, name):
    assert prepare_content(WRITERS[name](TEXTS), name) == TOKENS


@pytest.mark.parametrize("name", WRITERS)
@given(
    texts=st.lists(
        st.from_regex("春[天 ,;，'\"&<a1]{0,8}。", fullmatch=True), min_size=1, max_size=4
    )
)
def test_any_text_round_trips(input_path, name, texts):
    assert read_records(input_path.with_name(name), WRITERS[name](texts)) == texts


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff"))))
def test_any_cell_or_value_round_trips(input_path, texts):
    texts = [f"春{text}" for text in ["天", *texts]]
    for name in ("a.csv", "a.jsonl", "a.json", "a.parquet"):
        actual = read_records(input_path.with_name(name), WRITERS[name](texts), fields=["review"])
        assert actual == texts


@pytest.mark.parametrize("name", WRITERS)
def test_corrupted_file_yields_records_or_an_error_with_its_name(tmp_path, capfd, name):
    content, generator = WRITERS[name](TEXTS), random.Random(1)
    for _ in range(60):
        offset = generator.randrange(len(content))
        suffix = generator.choice([b"", content[offset + 1 :], content[offset + 9 :]])
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Cw2vecWarning)
                read_records(tmp_path / name, content[:offset] + generator.randbytes(1) + suffix)
        except Cw2vecError as error:
            assert name in str(error)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json", "a.jsonl", "a.zip", "a.tgz"])
def test_a_truncated_file_is_rejected(prepare_content, name):
    with pytest.raises(Cw2vecError, match=name):
        prepare_content(WRITERS[name](TEXTS)[:-20], name)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", 'label,review\n1,"春天\n0,秋天\n', "line 2: (bad|invalid) CSV"),
        ("a.csv", "review,label\n春天,很好,1\n秋天,0\n冬天,0\n", "line 2: 3 cells"),
        ("a.csv", "问题,回答\n春天来了吗？,来了。\n", "--field: 问题, 回答"),
        ("a.json", '[{"title": "春", "lines": ["河水解冻"]}]', "--field: title, lines"),
        ("a.json", "[" * 10_000, "200 levels"),
        ("a.jsonl", '{"text": "春"}\n{"a": ' + "[" * 5000 + "]" * 5000 + "}", "line 2: .* 200 lev"),
        pytest.param("a.jsonl", '{"text": "春"}\n{"a": ' + "[" * 10**6, "line 2: ", id="deep"),
        ("a.json", '[{"n": ' + "9" * 5000 + "}]", "invalid JSON|no field"),
        ("a.docx", write_zip({"[Content_Types].xml": b""}), "an office document"),
        (
            "a.zip",
            write_zip({"a": write_zip({"b": write_zip({"c": write_zip({})})})}),
            "3 nested archives",
        ),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_errors_report_the_cause(prepare_content, name, content, cause):
    with pytest.raises(Cw2vecError, match=cause):
        prepare_content(content, name)


NESTED = [{"id": 1, "data": [{"context": "春天", "questions": ["秋天"]}, {"context": "冬天"}]}]


@pytest.mark.parametrize(
    ("name", "content", "fields", "expected"),
    [
        ("a.json", json.dumps(NESTED), ["data.context", "data.questions"], "春天\n冬天\n秋天\n"),
        ("a.parquet", write_parquet(NESTED), ["data.context"], "春天\n冬天\n"),
        (
            "a.json",
            '{"a1": {"text": "春天", "by": "甲"}, "b2": {"text": "冬天"}}',
            ["text"],
            "春天\n冬天\n",
        ),
        ("a.json", '{"data": [{"title": "秋天", "text": "春天"}]}', [], "春天\n"),
        ("a.json", '{"label": {"0": 1, "1": 0}, "text": {"0": "春天", "1": NaN}}', [], "春天\n"),
        (
            "a.jsonl",
            '{"0": "秋天", "1": "春天"}\n{"0": "秋天", "1": "冬天"}',
            ["1"],
            "春天\n冬天\n",
        ),
        ("a.json", '[{"0": "秋天", "1": "春天"}]', ["1"], "春天\n"),
        ("a.json", '{"0": {"1": "秋天"}, "1": {"0": "春天", "1": "冬天"}}', ["1"], "春天\n冬天\n"),
        ("a.json", '[[1, "春天\\ud83d"], [0, "\\ude00冬天"]]', [], "春天\n冬天\n"),
        ("a.csv", "问,答\n春天,冬天\nNULL,#N/A\n", ["答", "问"], "冬天\n春天\n"),
        ("a.csv", "id,评论,id,评论\n1,春天,2,冬天\n", ["评论"], "春天\n冬天\n"),
        ("a.csv", "Text,text\n春天,冬天\n", ["text"], "冬天\n"),
        ("a.tsv", '体育\t"春天\n财经\t冬天\n', ["2"], "春天\n冬天\n"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_fields_select_the_expected_text(prepare_content, name, content, fields, expected):
    assert prepare_content(content, name, fields=fields) == expected


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.json", "a.jsonl"])
def test_missing_field_error_lists_the_available_fields(prepare_content, name):
    with pytest.raises(Cw2vecError, match=r"no field 'body'.*review"):
        prepare_content(WRITERS[name](TEXTS), name, fields=["body"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", ["--format", "csv"]),
        ("a.xlsx", ["--format", "excel"]),
        ("a.jsonl", []),
        ("a.zip", []),
    ],
)
def test_formats_are_read_from_standard_input(cli, name, options):
    assert cli("prepare", "-", *options, stdin=WRITERS[name](TEXTS)).stdout == TOKENS


def write_arrow_columns(**columns):
    stream = io.BytesIO()
    parquet.write_table(pyarrow.table(columns), stream)
    return stream.getvalue()


def make_shifted_rows(header, texts):
    return [header, *([1, "2020-01-01", text] for text in texts)]


MAP_TYPE = pyarrow.map_(pyarrow.string(), pyarrow.string())
TIME_TYPE = pyarrow.timestamp("ns")
NESTED_TIME_TYPE = pyarrow.struct([("text", pyarrow.string()), ("time", TIME_TYPE)])
EXPECTED = ["春天来了", "冬天,很冷"]
FIRST, SECOND = EXPECTED
QUOTED = f'"{SECOND}"'


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("split.json", json.dumps({"a": [{"text": FIRST}], "b": [{"text": SECOND}]}), {}),
        ("keys.json", json.dumps({"体育": [FIRST], "财经": [SECOND]}), {"fields": ["*"]}),
        ("ids.json", json.dumps({"a": {"text": FIRST}, "b": {"text": SECOND}}), {}),
        (
            "hex-ids.json",
            json.dumps({"3f": {"text": FIRST}, "42": {"text": SECOND}}),
            {"fields": ["text"]},
        ),
        ("pandas.json", json.dumps({"text": {0: FIRST, 1: SECOND}, "label": {0: "好"}}), {}),
        (
            "late.jsonl",
            '{"text": ""}\n' * 1000 + f'{{"text": "{FIRST}"}}\n{{"text": {QUOTED}}}',
            {},
        ),
        ("nan.json", f'[{{"text": "{FIRST}", "v": [NaN, -Infinity]}}, {{"text": {QUOTED}}}]', {}),
        ("unquoted.csv", f"1,{FIRST}\n0,{SECOND}\n", {}),
        ("unquoted.csv", f"1,{FIRST}\n0,{SECOND}\n", {"fields": ["2"]}),
        ("first-row.csv", f"好评,{FIRST}\n差评,{QUOTED}\n", {"fields": ["2"]}),
        (
            "title.csv",
            f"导出时间,2020-01-01\n评分,感想\n1,{FIRST}\n0,{QUOTED}",
            {"fields": ["感想"]},
        ),
        ("title.csv", f"三月的评论\n\n1,{FIRST}\n0,{QUOTED}", {}),
        ("title.csv", f"三月的数据\n评论\n{FIRST}\n{SECOND}", {}),
        ("labels.csv", f"cat,label,review\n书籍,1,{FIRST}\n水果,0,{SECOND}", {}),
        ("header.csv", f"感想\n{FIRST}\n{QUOTED}", {"header": True}),
        ("delimiter.txt", f"1#{FIRST}\n0#{SECOND}", {"delimiter": "#"}),
        ("joined.csv", f"id,text,date\n1,{FIRST},2020\nid,date,text\n2,2020,{QUOTED}", {}),
        ("short-header.csv", f"id,a,b\n1,{FIRST},9,7\n2,{QUOTED},9,7", {"fields": ["a"]}),
        ("label-last.txt", f"{FIRST}\t7\n{SECOND}\t2\n", {}),
        ("word-label.txt", "春天来了;positive\n冬天,很冷;negative\n", {}),
        ("score.txt", f"{FIRST} 0.5\n{SECOND} -0.25\n", {}),
        ("fasttext-last.txt", f"{FIRST} __label__a\n{SECOND} __label__b\n", {}),
        ("case.csv", f"Id,Review\n1,{FIRST}\n2,{QUOTED}", {"fields": ["review"]}),
        ("case.jsonl", f'{{"text": "{FIRST}"}}\n{{"Text": {QUOTED}}}', {"fields": ["text"]}),
        ("unnamed.xlsx", write_workbook([["评论"], [FIRST, 7], [SECOND, 8]]), {}),
        ("label-first.txt", f"__label__a {FIRST}\n__label__b {SECOND}\n", {}),
        (
            "stack.xlsx",
            write_workbook(
                [*make_rows([FIRST]), [], *make_shifted_rows(["id", "日期", "评论"], [SECOND])]
            ),
            {},
        ),
        ("sheets.xlsx", write_workbook(make_rows([FIRST]), [[SECOND]]), {}),
        (
            "offset.xlsx",
            write_workbook([[None, text, "其他"] for text in EXPECTED]),
            {"fields": ["2"]},
        ),
        (
            "binary.parquet",
            write_arrow_columns(a=[text.encode() for text in EXPECTED], b=[b"\xff"] * 2),
            {},
        ),
        ("time.parquet", write_arrow_columns(a=EXPECTED, b=pyarrow.array([1, 1], TIME_TYPE)), {}),
        (
            "struct.parquet",
            write_arrow_columns(
                a=pyarrow.array([(text, 1) for text in EXPECTED], NESTED_TIME_TYPE)
            ),
            {},
        ),
        (
            "map.parquet",
            write_arrow_columns(
                text=pyarrow.array([[("zh", text)] for text in EXPECTED], MAP_TYPE)
            ),
            {"fields": ["text"]},
        ),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_irregular_files_give_every_record(tmp_path, name, content, options):
    assert [text for text in read_records(tmp_path / name, content, **options) if text] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "商品名称,评论\n" + "小米手机,不错\n" * 9, "--field: 商品名称, 评论"),
        ("a.txt", "山\ufffd\ufffd\ufffd\ufffd峿\ufffd\ufffd\n" * 20, r"a\.txt.*U\+FFFD"),
        ("a.txt", "['春', '天']\n" * 30 + repr([FIRST * 5]), "expected tokens.*--format"),
        ("a.json", '{"data": [{"body": "春", "by": {"text": "冬"}}]}', "--field: data.body, "),
        ("a.txt", "体育\t春天来了\n" * 9, "--field: 1, 2 .*--format"),
        ("a.csv", "id,a,b\n" + "1,春天,2\n" * 2000 + "1,2,冬天\n", "line 2002: .*--field.*a, b"),
        ("a.csv", "id,text,date\n1,春天,2020\n2,2020,冬天\n", "line 3: field 'date'"),
        ("a.json", json.dumps({"甲": ["春"] * 1000, "乙": ["冬"]}), "record 1001: .*甲, 乙"),
        ("a.xlsx", write_workbook([["春"], *[[]] * 999, [None] * 16000 + [" "]]), "sparse sheet"),
        ("a.parquet", write_arrow_columns(text=[FIRST.encode(), b"\xff"]), "record 2: a binary"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_ambiguous_files_are_rejected(tmp_path, name, content, cause):
    with pytest.raises(Cw2vecError, match=cause):
        read_records(tmp_path / name, content)


FIRST_TABLE = [["id", "text", "date"], [1, "这家店很好吃", "2020"]]
REVIEW = "送餐的速度太慢了"


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("repeat_count", [1, 1200])
@pytest.mark.parametrize(
    ("first_table", "second_table", "field"),
    [
        (FIRST_TABLE, [["编码", "日子", "感想"], [2, "2021", REVIEW]], "text"),
        (FIRST_TABLE, [["编码", "日子", "感想"], [2, "2021", REVIEW]], "2"),
        (FIRST_TABLE, [["感想", "笔名", "城市"], [REVIEW, "张三", "北京"]], "text"),
        (FIRST_TABLE, [["id", "heading", "opinion"], [2, "今天的外卖", REVIEW]], "text"),
        ([["作者", "评论"], ["张三", REVIEW]], [["opinion", "by"], [REVIEW, "李四"]], "评论"),
        ([["作者", "评论"], ["张三", REVIEW]], [["感想", "作者"], [REVIEW, "李四"]], "评论"),
        ([["作者", "评论"], ["张三", REVIEW]], [[], ["感想", "笔名"], [REVIEW, "李四"]], "评论"),
    ],
)
def test_second_table_with_text_in_another_column_is_rejected(
    tmp_path, name, repeat_count, first_table, second_table, field
):
    table = [first_table[0], *first_table[1:] * repeat_count, *second_table]
    content = write_csv(table) if name == "a.csv" else write_workbook(table)
    with pytest.raises(Cw2vecError, match=f"{len(table) - 1}: .* header of another table"):
        read_records(tmp_path / name, content, fields=[field])


def test_irregular_records_are_not_reported_as_a_second_table(tmp_path):
    generator = random.Random(1)
    rows = [
        [
            generator.choice(["1", "0", "未知", "n/a"]),
            generator.choice(["张三", "anonymous", "", "爱吃火锅的小王"]),
            generator.choice(["好", "ok", "666", REVIEW, REVIEW * 9]),
        ]
        for _ in range(3000)
    ]
    content = write_csv([["label", "author", "review"], *rows])
    for index, field in [(1, "author"), (2, "review")]:
        actual = read_records(tmp_path / "a.csv", content, fields=[field])
        assert actual == [row[index] for row in rows]


def write_ods(row_gap, column_gap):
    cell = '<table:table-cell office:value-type="string"><text:p>春</text:p></table:table-cell>'
    gap = f'<table:table-cell table:number-columns-repeated="{column_gap}"/>'
    padding = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = "".join(
        f'<table:table-row table:number-rows-repeated="{count}">{cells}{padding}</table:table-row>'
        for count, cells in [(1, cell), (row_gap, ""), (1, gap + cell), (1_000_000, "")]
    )
    table = f'<table:table table:name="a">{rows}</table:table>'
    return write_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:spreadsheet>{table}</office:spreadsheet>",
        }
    )


def test_an_ods_sheet_is_measured_without_its_padding(prepare_content):
    assert prepare_content(write_ods(1, 1), "a.ods", fields="*") == "春\n春\n"
    with pytest.raises(Cw2vecError, match="spans 3,002 rows and 3,001 columns but has only 2"):
        prepare_content(write_ods(3000, 3000), "a.ods")


def test_hidden_sheets_are_reported(tmp_path):
    workbook, stream = openpyxl.load_workbook(io.BytesIO(write_workbook([[FIRST]]))), io.BytesIO()
    workbook.create_sheet("备份").sheet_state = "hidden"
    workbook.save(stream)
    with pytest.warns(Cw2vecWarning, match="hidden sheets are skipped: 备份"):
        assert read_records(tmp_path / "a.xlsx", stream.getvalue()) == [FIRST]


@pytest.mark.parametrize("position", [0, 1500])
@pytest.mark.parametrize("field", ["answer", "user", "label"])
def test_a_sentence_beside_the_detected_field_is_rejected(tmp_path, field, position):
    records = [{"text": FIRST, "title": TEXTS[0] * 2, field: "张三"}] * 1501
    records[position] = {"text": FIRST, field: "今天的米饭很香，分量也足。"}
    content = "\n".join(map(json.dumps, records))
    with pytest.raises(Cw2vecError, match=f"line {position + 1}: .*--field.*text, {field}"):
        read_records(tmp_path / "a.jsonl", content)
    assert read_records(tmp_path / "a.jsonl", content, fields=["text"]) == [FIRST] * 1501


def test_no_header_keeps_a_row_of_column_names(tmp_path):
    assert read_records(tmp_path / "a.csv", "评论\n春天\n", header=False) == ["评论", "春天"]


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.xlsx", "a.parquet", "a.json", "a.jsonl"])
def test_empty_records_keep_their_position(tmp_path, name):
    texts = ["春天", "", "冬天"]
    assert read_records(tmp_path / name, WRITERS[name](texts)) == texts


def test_nan_inside_a_string_is_text_at_any_chunk_boundary(tmp_path, monkeypatch):
    texts = ['春, NaN, "a\\", NaN]', "冬\\"] * 200
    content = json.dumps([{"text": text, "v": [float("nan")]} for text in texts])
    monkeypatch.setattr(source, "CHUNK_BYTES", 7)
    monkeypatch.setattr(source, "_HEAD_CHARACTERS", 7)
    assert read_records(tmp_path / "a.json", content) == texts


@pytest.mark.parametrize("format", [None, "tokens"])
@pytest.mark.parametrize(
    "serialize", [repr, json.dumps, lambda tokens: json.dumps({"tokens": tokens})]
)
def test_token_lists_keep_their_tokens(prepare_content, serialize, format):
    content = "".join(
        serialize(tokens) + "\n" for tokens in [["春", "天来", "了"], ["北京", "大学"]]
    )
    assert prepare_content(content, format=format) == "春 天来 了\n北京 大学\n"


@pytest.mark.parametrize("table", [[["n"], *[[1]] * 5], [["Exported on Monday"]]])
def test_a_sheet_without_text_is_skipped(prepare_content, table):
    with pytest.warns(Cw2vecWarning, match="are skipped: Sheet"):
        assert prepare_content(write_workbook(table, make_rows(TEXTS)), "a.xlsx") == TOKENS


def write_object_of_arrays(table):
    arrays = {}
    for _, *cells in table:
        for name, cell in zip("ab", cells, strict=True):
            arrays.setdefault(name, []).extend([cell] if cell else [])
    return json.dumps(arrays)


def convert_to_objects(table):
    return [dict(zip(["id", "a", "b"], row, strict=True)) for row in table]


TABLE_WRITERS = {
    "a.txt": lambda table: "\n".join(a + b for _, a, b in table),
    "a.csv": lambda table: write_csv([["id", "a", "b"], *table]),
    "no-header.csv": write_csv,
    "unquoted.csv": lambda table: "\n".join(f"{row_id},{a}{b}" for row_id, a, b in table),
    "a.tsv": lambda table: "\n".join(f"{row_id}\t{a}\t{b}" for row_id, a, b in table),
    "a.xlsx": lambda table: write_workbook([["id", "a", "b"], *table]),
    "a.parquet": lambda table: write_parquet(convert_to_objects(table)),
    "a.jsonl": lambda table: "\n".join(map(json.dumps, convert_to_objects(table))),
    "a.json": lambda table: json.dumps({"data": convert_to_objects(table)}),
    "arrays.json": write_object_of_arrays,
}
DISTRACTORS = ["好", "评论", "NULL", "7", "a,b;c|d", "<script>", "</script>", "<!--", "-->", 'a"']


@pytest.mark.parametrize("name", TABLE_WRITERS)
def test_a_record_at_any_position_is_written_or_the_run_fails(prepare_content, name):
    generator, success_count = random.Random(name), 0
    for trial, position in enumerate([0, 1, 999, 1000, generator.randrange(2000), 2000]):
        common_text = generator.choice(["春天", "春天,来了", ""]) if trial % 2 else "春天"
        table = [
            [row_id, generator.choice([common_text] * 30 + DISTRACTORS), ""]
            for row_id in range(2001)
        ]
        cells = ["熊猫,竹子", ""]
        table[position][1:] = cells[::-1] if trial % 2 else cells
        try:
            corpus = prepare_content(TABLE_WRITERS[name](table), name)
        except Cw2vecError as error:
            assert "--field" in str(error)
        else:
            assert "熊猫 竹子" in corpus
            success_count += 1
    assert success_count >= 3


def test_archives_and_documents_above_the_size_limits_are_rejected(prepare_content, monkeypatch):
    monkeypatch.setattr(archives, "MIN_LIMIT_BYTES", 1000)
    monkeypatch.setattr(source, "MAX_DOCUMENT_CHARACTERS", 1000)
    text = b" " * 1_000_000
    for content in (
        write_zip({"a": text}),
        write_zip({"a.bz2": bz2.compress(text)}),
        write_tar({"a": text}),
    ):
        with pytest.raises(Cw2vecError, match="unpacks to more than"):
            prepare_content(content)
    with pytest.raises(Cw2vecError, match="limit of 1,000 characters"):
        prepare_content(text, "a.md")


def test_archive_members_are_not_extracted_to_disk_and_images_are_skipped(tmp_path):
    (tmp_path / "a.tgz").write_bytes(write_tar({"../a.txt": "春天".encode(), "a.png": b"\x89PNG"}))
    with pytest.warns(Cw2vecWarning, match=r"a\.png"):
        prepare([tmp_path / "a.tgz"], tmp_path / "out", threads=1)
    assert (tmp_path / "out").read_bytes() == "春天\n".encode()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tgz", "out"]
    assert not (tmp_path.parent / "a.txt").exists()
