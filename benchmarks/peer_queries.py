"""Run a query with gensim, as the baseline process for the equivalent cw2vec command."""

import argparse
import sys

import numpy as np
from gensim.models import KeyedVectors


def is_binary(path: str) -> bool:
    """Return whether `path` is a binary word2vec file, by its suffix."""
    return path.endswith(".bin")


def print_neighbors(vectors: KeyedVectors, query: str) -> None:
    """Print the neighbors of `query`, or of each word on standard input if it is `-`."""
    for word in sys.stdin.read().split() if query == "-" else [query]:
        for neighbor, cosine in vectors.most_similar(word):
            print(f"{word}\t{neighbor}\t{cosine:.6f}")


def print_combined_neighbors(vectors: KeyedVectors, positive: str, negative: str) -> None:
    """Print the neighbors of `positive` minus `negative`, two comma-separated word lists."""
    for word, cosine in vectors.most_similar(positive.split(","), negative.split(",")):
        print(f"{word}\t{cosine:.6f}")


def print_all_neighbors(vectors: KeyedVectors) -> None:
    """Print the neighbors of every word of `vectors`."""
    for word in vectors.index_to_key:
        for neighbor, cosine in vectors.most_similar(word):
            print(f"{word}\t{neighbor}\t{cosine:.6f}")


def print_word_similarities(vectors: KeyedVectors) -> None:
    """Print the cosine of the two words on each line of standard input."""
    for first, second in map(str.split, sys.stdin):
        print(f"{first}\t{second}\t{vectors.similarity(first, second):.6f}")


def print_sentence_similarities(vectors: KeyedVectors) -> None:
    """Print the cosine of the two tab-separated sentences on each line of standard input."""
    for line in sys.stdin:
        first, second = line.rstrip("\n").split("\t")
        print(f"{first}\t{second}\t{vectors.n_similarity(first.split(), second.split()):.6f}")


def print_axis_extremes(vectors: KeyedVectors, positive: str, negative: str) -> None:
    """Print the words at both ends of the axis from `negative` to `positive`."""
    print_combined_neighbors(vectors, positive, negative)
    print_combined_neighbors(vectors, negative, positive)


def print_changed_words(vectors: KeyedVectors, other: str) -> None:
    """Align the file `other` to `vectors`, and print the 20 words with the lowest cosines."""
    from scipy.linalg import orthogonal_procrustes

    files = vectors, KeyedVectors.load_word2vec_format(other, binary=is_binary(other))
    common_words = [word for word in vectors.index_to_key if word in files[1].key_to_index]
    first, second = (
        file.get_normed_vectors()[[file.key_to_index[word] for word in common_words]]
        for file in files
    )
    cosines = np.einsum("ij,ij->i", first, second @ orthogonal_procrustes(second, first)[0])
    for index in np.argsort(cosines)[:20]:
        neighbor_lists = (
            " ".join(dict(file.most_similar(common_words[index], topn=5))) for file in files
        )
        print(common_words[index], cosines[index], *neighbor_lists, sep="\t")


def print_shape(vectors: KeyedVectors) -> None:
    """Print the vocabulary size and dimension of `vectors`."""
    print(len(vectors), vectors.vector_size)


def evaluate_synonyms(vectors: KeyedVectors) -> None:
    """Print the percentage of words with a synonym as a neighbor. Each input line is a group."""
    groups = list(map(str.split, sys.stdin))
    hits = [
        not set(group).isdisjoint(dict(vectors.most_similar(w))) for group in groups for w in group
    ]
    print(f"{100 * np.mean(hits):.2f}")


def evaluate_analogies(vectors: KeyedVectors, questions: str) -> None:
    """Print the accuracy on the analogy file `questions`."""
    # Search the whole vocabulary, as cw2vec does. gensim is fastest without case folding.
    score, _ = vectors.evaluate_word_analogies(
        questions, restrict_vocab=len(vectors), case_insensitive=False
    )
    print(f"3CosAdd {100 * score:.1f}")


def evaluate_restricted_analogies(vectors: KeyedVectors, questions: str) -> None:
    """Print the accuracy on `questions` over the first 30,000 words, as compute-accuracy does."""
    score, _ = vectors.evaluate_word_analogies(questions, restrict_vocab=30_000)
    print(f"3CosAdd {100 * score:.1f}")


def answer_analogies(vectors: KeyedVectors) -> None:
    """Print the answers to the analogy on each line of standard input."""
    for a, b, c in map(str.split, sys.stdin):
        for word, score in vectors.most_similar([b, c], [a]):
            print(f"{a} {b} {c}\t{word}\t{score:.6f}")


def export_vectors(vectors: KeyedVectors, output: str) -> None:
    """Write `vectors` to the word2vec file `output`."""
    vectors.save_word2vec_format(output, binary=is_binary(output))


def print_embeddings(vectors: KeyedVectors) -> None:
    """Print the vector of each known word on standard input."""
    row_format = "%s" + " %f" * vectors.vector_size + " \n"
    for word in sys.stdin.read().split():
        if word in vectors:
            sys.stdout.write(row_format % (word, *vectors[word].tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, help="read only the file's first words")
    commands = parser.add_subparsers(required=True)
    for command_name, action, names in (
        ("neighbors", print_neighbors, ["query"]),
        ("together", print_combined_neighbors, ["positive", "negative"]),
        ("every", print_all_neighbors, []),
        ("similarity", print_word_similarities, []),
        ("sentences", print_sentence_similarities, []),
        ("axis", print_axis_extremes, ["positive", "negative"]),
        ("compare", print_changed_words, ["other"]),
        ("info", print_shape, []),
        ("synonyms", evaluate_synonyms, []),
        ("analogies", evaluate_analogies, ["questions"]),
        ("accuracy", evaluate_restricted_analogies, ["questions"]),
        ("analogy", answer_analogies, []),
        ("export", export_vectors, ["output"]),
        ("embed", print_embeddings, []),
    ):
        command = commands.add_parser(command_name)
        for name in ["file", *names]:
            command.add_argument(name)
        command.set_defaults(action=action)
    arguments = vars(parser.parse_args())
    action, file, limit = map(arguments.pop, ("action", "file", "limit"))
    action(
        KeyedVectors.load_word2vec_format(file, binary=is_binary(file), limit=limit), **arguments
    )


if __name__ == "__main__":
    main()
