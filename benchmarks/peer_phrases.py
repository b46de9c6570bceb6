"""Join phrases with gensim, whose score uses the vocabulary size instead of the token count."""

from pathlib import Path

from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence
from measure import make_parser


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    lines = LineSentence(arguments.corpus)
    joiner = Phrases(lines, min_count=5, threshold=100).freeze()
    with arguments.output.open("w", encoding="utf-8") as output:
        output.writelines(" ".join(joiner[line]) + "\n" for line in lines)


if __name__ == "__main__":
    main()
