"""Count words, or create, load or save a model with gensim, as a baseline process."""

from pathlib import Path

from gensim.models import Word2Vec
from measure import make_parser


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("action", choices=["vocab", "create", "load", "save"])
    parser.add_argument("input", help="a corpus for vocab and create, otherwise a model")
    parser.add_argument("-o", "--output")
    parser.add_argument("--min-count", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.action in ("load", "save"):
        model = Word2Vec.load(arguments.input)
    else:
        # Use one dimension, so that the counting time excludes matrix allocation.
        dim = 1 if arguments.action == "vocab" else 100
        model = Word2Vec(vector_size=dim, min_count=arguments.min_count)
        model.build_vocab(corpus_file=arguments.input)
    words = model.wv.index_to_key
    if arguments.action == "load":
        print(model.wv[words[0]])
    elif arguments.action == "vocab":
        lines = (f"{word} {model.wv.get_vecattr(word, 'count')}\n" for word in words)
        Path(arguments.output).write_text("".join(lines), encoding="utf-8")
    else:
        # An untrained model is as large as a trained one, and as slow to load.
        model.save(arguments.output)


if __name__ == "__main__":
    main()
