"""Train incrementally with gensim, from its own saved model or from a word2vec .bin file."""

from gensim.models import KeyedVectors, Word2Vec
from measure import make_parser


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--init", help="the pretrained file; without it, train a new model")
    parser.add_argument("-o", "--output", required=True, help="binary word2vec file")
    parser.add_argument("--save-model")
    parser.add_argument("--sample", type=float, default=1e-4)
    for name, default in {"epochs": 5, "min-count": 5, "threads": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.init is None:
        model = Word2Vec(sg=1)
    elif options.init.endswith(".bin"):
        pretrained = KeyedVectors.load_word2vec_format(options.init, binary=True)
        model = Word2Vec(sg=1, vector_size=pretrained.vector_size, min_count=1, sorted_vocab=0)
        model.build_vocab_from_freq(dict.fromkeys(pretrained.index_to_key, 1))
        model.wv.vectors = pretrained.vectors
    else:
        model = Word2Vec.load(options.init)
        model.sg = 1
    model.min_count, model.sample, model.workers = (
        options.min_count,
        options.sample,
        options.threads,
    )
    model.build_vocab(corpus_file=options.corpus, update=options.init is not None)
    model.train(
        corpus_file=options.corpus, total_words=model.corpus_total_words, epochs=options.epochs
    )
    model.wv.save_word2vec_format(options.output, binary=True)
    if options.save_model:
        model.save(options.save_model)


if __name__ == "__main__":
    main()
