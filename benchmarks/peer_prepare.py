"""A typical preprocessing script, as a baseline for `prepare`.

It reads plain text, the column `text` of CSV or JSON with pandas, or HTML with BeautifulSoup. Then
it converts with OpenCC, and segments with Python's jieba.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import jieba
import opencc


def read_texts(path: Path) -> Iterator[str]:
    """Yield the text of each record in `path`, whose suffix selects the parser."""
    if path.suffix in (".csv", ".json"):
        import pandas

        table = pandas.read_csv(path) if path.suffix == ".csv" else pandas.read_json(path)
        yield from table["text"].dropna()
    elif path.suffix == ".html":
        from bs4 import BeautifulSoup

        yield from BeautifulSoup(path.read_text(encoding="utf-8"), "lxml").stripped_strings
    else:
        with path.open(encoding="utf-8") as lines:
            yield from lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    jieba.setLogLevel("WARNING")
    converter = opencc.OpenCC("t2s")
    has_letter = re.compile(r"[^\W_]").search
    with arguments.output.open("w", encoding="utf-8") as output:
        for text in read_texts(arguments.input):
            for sentence in re.split("[。！？!?]", converter.convert(text)):
                if words := [word for word in jieba.cut(sentence) if has_letter(word)]:
                    output.write(" ".join(words) + "\n")


if __name__ == "__main__":
    main()
