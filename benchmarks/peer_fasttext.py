"""Read or write a fastText model with fastText or gensim, as a baseline process."""

import sys

from measure import make_parser


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("peer", choices=["fasttext", "gensim"])
    parser.add_argument("action", choices=["embed", "neighbors", "save"])
    parser.add_argument("model")
    parser.add_argument("-o", "--output")
    arguments = parser.parse_args()
    if arguments.peer == "fasttext":
        import fasttext

        model = fasttext.load_model(arguments.model)
        get_vector, find_neighbors, save_model = (
            model.get_word_vector,
            model.get_nearest_neighbors,
            model.save_model,
        )
    else:
        from gensim.models import fasttext

        if arguments.action == "save":
            model = fasttext.load_facebook_model(arguments.model)
            return fasttext.save_facebook_model(model, arguments.output)
        model = fasttext.load_facebook_vectors(arguments.model)
        get_vector, find_neighbors = model.get_vector, model.most_similar
    if arguments.action == "save":
        return save_model(arguments.output)
    for word in sys.stdin.read().split():
        if arguments.action == "neighbors":
            print(find_neighbors(word))
        else:
            values = get_vector(word).tolist()
            print(word + " %f" * len(values) % tuple(values))


if __name__ == "__main__":
    main()
