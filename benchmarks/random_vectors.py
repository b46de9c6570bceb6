"""Write random vectors for the words 词0, 词1 and so on, for timing queries."""

from pathlib import Path

import numpy as np
from measure import make_parser, parse_positive_count

from cw2vec_fast import Vectors


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("words", type=parse_positive_count)
    parser.add_argument("seed", type=int)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    # Two files list their words in different orders, as two trained files do.
    words = [f"词{index}" for index in generator.permutation(arguments.words).tolist()]
    Vectors(words, generator.standard_normal((len(words), 100), np.float32)).save(arguments.output)


if __name__ == "__main__":
    main()
