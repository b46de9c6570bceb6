"""Column detection and segmentation in classification test sets."""

import numpy as np
import pytest

from cw2vec_fast import Vectors
from cw2vec_fast.errors import Cw2vecWarning
from cw2vec_fast.evaluation import read_set

TEXTS = [
    "春天 的 花园 很 美丽",
    "大海 的 风浪 很 可怕",
    "秋天 的 果园 很 热闹",
    "冬天 的 山路 很 可怕",
]
WORDS = " ".join(TEXTS).split()
# Only the first file has 很美丽, so segmentation must not use it.
FILES = [Vectors(words, np.ones((len(words), 2))) for words in (["很美丽", *WORDS], WORDS)]


@pytest.fixture
def read_documents(tmp_path):
    def write_and_read(prefix, row_template, is_unsegmented):
        texts = [text.replace(" ", "") if is_unsegmented else text for text in TEXTS]
        rows = (
            row_template.format(text=text, label=index % 2, id=index + 7)
            for index, text in enumerate(texts)
        )
        (tmp_path / "set").write_bytes((prefix + "".join(rows)).encode())
        test_set = read_set("classify", tmp_path / "set").segment_texts(FILES)
        words, indptr, indices = test_set.documents
        documents = [" ".join(np.take(words, row)) for row in np.split(indices, indptr[1:-1])]
        return documents, test_set.classes.tolist()

    return write_and_read


@pytest.mark.parametrize("is_unsegmented", [False, True])
@pytest.mark.parametrize(
    ("prefix", "row_template"),
    [
        ("label,text\n", "{label},{text}\n"),
        ("", "{text}\t{label}\n"),
        ("", "{label}\t{text}\n"),
        ("", "__label__{label} {text}\n"),
        ("意见;好坏\n", "{text};类{label}\n"),
        ("", "{id},{text},2024-01-0{id} 10:00,{label}\n"),
        ("label,text\n0,\n", "{label},{text}\n"),
        ('id,label,text\n1,0,""\n', "{id},{label},{text}\n"),
        ("", "{text}\t{label}\n\t1\n"),
        ("label,review\r\n", '{label},"{text}\r\n"\r\n'),
    ],
)
def test_column_order_unsegmented_text_and_empty_texts_are_handled(
    read_documents, prefix, row_template, is_unsegmented
):
    assert read_documents(prefix, row_template, is_unsegmented) == (TEXTS, [0, 1, 0, 1])


def test_ambiguous_label_column_warns(read_documents):
    with pytest.warns(Cw2vecWarning, match="columns 1, 2 could each be the labels"):
        read_documents("", "{label},类{label},{text}\n", is_unsegmented=True)
