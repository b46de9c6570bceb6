"""Time `export --dim 100` and `export --compact` against gensim scripts, as whole processes.

The inputs are binary word2vec files with the first words of VECTORS, which should have 300
dimensions. If it has too few words, compounds of two random words are added.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import (
    CW2VEC,
    build_script_command,
    compare_commands,
    make_parser,
    parse_existing_file,
    parse_positive_count,
    print_header,
)


def write_input(source: Path, word_count: int, output: Path) -> None:
    """Write `word_count` words, made from the vector file `source`, to `output`."""
    import numpy as np

    from cw2vec_fast import Vectors, load

    vectors, generator = load(source, limit=word_count), np.random.default_rng(0)
    pairs = {word: (row, row) for row, word in enumerate(vectors.words)}
    while len(pairs) < word_count:
        shape = word_count - len(pairs), 2
        for first, second in generator.integers(len(vectors), size=shape).tolist():
            pairs.setdefault(vectors.words[first] + vectors.words[second], (first, second))
    first_rows, second_rows = np.array(list(pairs.values())).T
    Vectors(list(pairs), vectors.matrix[first_rows] + vectors.matrix[second_rows]).save(output)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("vectors", type=parse_existing_file)
    parser.add_argument("--words", type=parse_positive_count, nargs="+", default=[10**5, 10**6])
    parser.add_argument("--repeats", type=parse_positive_count, default=1)
    arguments = parser.parse_args()
    print_header("Command", "Seconds", "Peer seconds", "Speedup", "MB", "Peer MB")
    for word_count in arguments.words:
        with tempfile.TemporaryDirectory() as directory_name:
            directory = Path(directory_name)
            source = directory / "input.bin"
            with ProcessPoolExecutor(1) as executor:  # Keeps this process's peak memory low.
                executor.submit(write_input, arguments.vectors, word_count, source).result()
            for action, flags in {
                "dim": ("--dim", "100", "-o", directory / "reduced.bin"),
                "compact": ("--compact", "-o", directory / "compact.cw2vec"),
            }.items():
                compare_commands(
                    f"export --{action}, {word_count:,} words",
                    (*CW2VEC, "export", source, *flags),
                    (*build_script_command("peer_export"), action, source, directory / action),
                    arguments.repeats,
                )


if __name__ == "__main__":
    main()
