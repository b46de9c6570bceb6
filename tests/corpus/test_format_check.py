"""Files that are not plain segmented text are rejected, and plain text never is."""

import json
import random
import shlex

import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import format_corpus, generate_sentences, write_corpus

from cw2vec_fast import Cw2vecError, train
from cw2vec_fast.corpus.format_check import read_corpus_file

LINES = generate_sentences(40)


def format_lines(format_line):
    return "".join(format_line(words) + "\n" for words in LINES)


def format_tokens(template):
    return format_lines(
        lambda words: "".join(template.format(word, index) for index, word in enumerate(words, 1))
    )


STRUCTURED_FILES = {
    "escaped.jsonl": format_lines(lambda words: json.dumps({"text": " ".join(words)})),
    "tokens.txt": format_lines(lambda words: json.dumps({"tokens": words}, ensure_ascii=False)),
    "python-lists.txt": format_lines(repr),
    "json-lists.txt": format_lines(json.dumps),
    "indented.json": json.dumps([{"text": " ".join(words)} for words in LINES], indent=1),
    "entities.txt": format_tokens("{} O\n"),
    "parts-of-speech.txt": format_tokens("{}\tNN\n"),
    "treebank.txt": format_tokens("{1}\t{0}\t{0}\tNOUN\t_\t_\t0\troot\t_\t_\n"),
    "table.csv": "label,text\n" + format_lines(lambda words: "1," + " ".join(words)),
    "page.html": "<!DOCTYPE html>\n" + format_lines(lambda words: f"<p>{' '.join(words)}</p>"),
}


@pytest.mark.parametrize("name", STRUCTURED_FILES)
def test_the_error_names_a_prepare_command_that_works(cli, tmp_path, name):
    path = tmp_path / name
    path.write_text("\ufeff" + STRUCTURED_FILES[name], "utf-16-le", newline="\r\n")
    with pytest.raises(Cw2vecError, match="run: cw2vec prepare") as error:
        train(path, encoding="utf-16", **SMALL_OPTIONS)
    cli(*shlex.split(str(error.value).partition("run: cw2vec ")[2]))
    prepared = (tmp_path / "segmented.txt").read_text("utf-8")
    assert "".join(prepared.split()) == "".join(format_corpus(LINES).split())


def generate_id_lines(width):
    generator = random.Random(1)
    return [[str(generator.randrange(100, 160)) for _ in range(width)] for _ in range(200)]


@pytest.mark.parametrize(
    "lines",
    [
        generate_id_lines(2),
        [["200", "3"], *generate_id_lines(4)],
        [[f"-{code}.5" for code in line] for line in generate_id_lines(4)],
        [[name, str(item)] for item, name in enumerate("alice bob carol dave erin".split(), 101)],
        [[f"用户{index}", "BMS"[index % 3]] for index in range(50)],
        [["[", "'", words[0], "'", ",", "'", words[1], "'", "]"] for words in LINES],
        [['{"a":', "1}"], *LINES],
    ],
)
def test_plain_tokens_are_accepted(tmp_path, lines):
    path = write_corpus(tmp_path / "corpus.txt", lines)
    assert b"".join(read_corpus_file(path, "utf-8")) == path.read_bytes()


def test_vector_files_and_models_are_rejected(tmp_path):
    model = train(LINES, model="skipgram", **SMALL_OPTIONS)
    model.save(tmp_path / "model.cw2vec")
    for name in ("vectors.txt", "vectors.bin", "vectors.xz", "vectors.npy"):
        model.save_vectors(tmp_path / name)
    for name in ("model.cw2vec", "vectors.txt", "vectors.bin", "vectors.xz", "vectors.npy"):
        with pytest.raises(Cw2vecError, match=f"{name} is .*, not text to learn from"):
            train(tmp_path / name, **SMALL_OPTIONS)
