"""Train with gensim or fastText, as a whole process that takes the options of `cw2vec train`."""

import argparse
from pathlib import Path


def train_gensim(options: argparse.Namespace) -> None:
    """Train gensim's Word2Vec with `options`, and write its vectors."""
    from gensim.models import Word2Vec

    model = Word2Vec(
        corpus_file=options.corpus,  # gensim's fastest path.
        vector_size=options.dim,
        window=options.window,
        negative=options.negative if "ns" in options.loss else 0,
        hs="hs" in options.loss,
        sg=options.model == "skipgram",
        epochs=options.epochs,
        min_count=options.min_count,
        sample=options.sample,
        alpha=0.025 if options.model == "skipgram" else 0.05,  # As in word2vec.c.
        workers=options.threads,
        seed=options.seed,
    )
    model.wv.save_word2vec_format(options.output, binary=options.output.endswith(".bin"))


def train_fasttext(options: argparse.Namespace) -> None:
    """Train fastText with `options`, and write its vectors."""
    import fasttext

    model = fasttext.train_unsupervised(
        options.corpus,
        model=options.model,
        loss=options.loss,
        dim=options.dim,
        ws=options.window,
        neg=options.negative,
        epoch=options.epochs,
        minCount=options.min_count,
        t=options.sample,
        minn=1,
        maxn=3,
        thread=options.threads,
        verbose=0,
    )
    words = [word for word in model.words if word != "</s>"]
    if options.oov_words:
        words = list(dict.fromkeys(words + options.oov_words.read_text(encoding="utf-8").split()))
    with Path(options.output).open("wb") as output:
        output.write(f"{len(words)} {options.dim}\n".encode())
        for word in words:
            output.write(word.encode() + b" " + model[word].tobytes() + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["gensim", "fasttext"])
    parser.add_argument("corpus")
    parser.add_argument("-o", "--output", required=True, help="always binary for fastText")
    parser.add_argument("--model", choices=["skipgram", "cbow"], default="skipgram")
    parser.add_argument("--loss", choices=["ns", "hs", "ns+hs"], default="ns")
    parser.add_argument("--sample", type=float, default=1e-4)
    parser.add_argument("--oov-words", type=Path, help="a file of words for fastText to compose")
    integer_defaults = {
        "dim": 100,
        "window": 5,
        "negative": 5,
        "epochs": 5,
        "min-count": 5,
        "threads": 2,
    }
    for name, default in {**integer_defaults, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    (train_gensim if options.peer == "gensim" else train_fasttext)(options)


if __name__ == "__main__":
    main()
