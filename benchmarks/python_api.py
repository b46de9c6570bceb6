"""Run one operation through cw2vec's Python API, as a process to compare with gensim."""

import json
import sys
from pathlib import Path

from measure import make_parser

import cw2vec_fast


def main() -> None:
    parser = make_parser(__doc__)
    corpus_actions = ["train", "train-lists", "phrases", "word2phrase"]
    file_actions = ["load", "save", "export", "compact", "neighbors"]
    parser.add_argument("action", choices=corpus_actions + file_actions)
    parser.add_argument("input", type=Path, help="a corpus, or a file to load")
    parser.add_argument("-o", "--output")
    parser.add_argument("--init", help="for train: a file to continue from")
    parser.add_argument("--options", type=json.loads, default={}, help="train's keywords, as JSON")
    arguments = parser.parse_args()
    if arguments.action == "train":
        model = cw2vec_fast.train(arguments.input, init=arguments.init, **arguments.options)
        model.save(arguments.output)
    elif arguments.action == "train-lists":
        with arguments.input.open(encoding="utf-8") as lines:
            cw2vec_fast.train(map(str.split, lines), **arguments.options).save(arguments.output)
    elif arguments.action in ("phrases", "word2phrase"):
        getattr(cw2vec_fast, arguments.action)(arguments.input, arguments.output)
    elif arguments.action == "save":
        cw2vec_fast.load(arguments.input).save(arguments.output, "model")
    elif arguments.action == "export":
        cw2vec_fast.load(arguments.input).save(arguments.output)
    elif arguments.action == "compact":
        cw2vec_fast.load(arguments.input).compact().save(arguments.output)
    else:
        vectors = cw2vec_fast.load(arguments.input)
        if arguments.action == "load":
            print(vectors[vectors.words[0]])
        else:
            for word in sys.stdin.read().split():
                print(vectors.neighbors(word))


if __name__ == "__main__":
    main()
