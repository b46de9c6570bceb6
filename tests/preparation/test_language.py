import pytest

from cw2vec_fast.errors import Cw2vecError

JAPANESE = "東京の図書館で経済と機械の勉強をしました。\n"
CHINESE = "球队在昨晚的比赛中获胜。\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", JAPANESE),
        ("a.txt", "第一章\n「今日は雨が降っています」\n" + JAPANESE * 3),
        ("a.txt", CHINESE * 100 + JAPANESE * 3000),
        ("a.csv", f"id,text\n1,{JAPANESE}"),
        ("a.md", f"# 見出し\n\n{JAPANESE}"),
    ],
    ids=range(5),
)
def test_japanese_file_is_rejected(prepare_content, name, content):
    with pytest.raises(Cw2vecError, match=f"{name}: .* Japanese.* are for Chinese"):
        prepare_content(content, name)


@pytest.mark.parametrize(
    "content",
    [
        f"他说：“{JAPANESE.strip()}”",
        "老師念了「私は学生です」一句。",
        "日语的ありがとうございます是谢谢的意思。",
        "这句話を聞く是听人说话的意思",
        "優の良品和鮮の每日",
        CHINESE * 5 + JAPANESE,
        CHINESE * 6000 + JAPANESE * 10,
    ],
    ids=range(7),
)
def test_chinese_may_quote_japanese(prepare_content, content):
    assert prepare_content(content).strip()
