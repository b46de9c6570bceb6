"""Measure `train --init`: quality retained, quality gained, and the loss over repeated updates.

SIM is the mean Spearman correlation over --similarity, and ANA the mean 3CosAdd accuracy over
--analogy. The files of a table are restricted to their common words, so that every
file ranks the same candidates.
"""

import argparse
import random
import statistics
from pathlib import Path

from measure import (
    CW2VEC,
    build_script_command,
    make_parser,
    parse_existing_file,
    print_header,
    print_row,
    run_command,
)

from cw2vec_fast import Vectors, load
from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.evaluation import evaluate, read_set

PART_COUNT = 10


class IncrementalBenchmark:
    """Trains the models and prints the tables. Each `measure_*` method prints one table."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.output_directory = arguments, arguments.results
        self.large_corpus, self.small_corpus = arguments.large, arguments.small
        self.options = ("--min-count", str(arguments.min_count), "--threads", "2")
        self.datasets = [
            [read_set(task, path) for path in vars(arguments)[task]]
            for task in ("similarity", "analogy")
        ]

    def train(self, name: str, corpus: Path, *options: str | Path) -> Path:
        """Train on `corpus`, write `name`.bin and `name`.cw2vec, and return the model's path."""
        model = self.output_directory / f"{name}.cw2vec"
        outputs = ("-o", model.with_suffix(".bin"), "--save-model", model)
        run_command((*CW2VEC, "train", corpus, "-q", *outputs, *self.options, *options))
        return model

    def train_gensim(self, name: str, corpus: Path, *options: str | Path) -> Path:
        """Train gensim on `corpus`, unless `name`.bin is cached, and return that path."""
        output = self.output_directory / f"{name}.bin"
        if not output.exists():
            script = build_script_command("peer_continue")
            run_command((*script, corpus, "-o", output, *self.options, *options))
        return output

    @property
    def full_model(self) -> Path:
        """The path of the model of the large corpus, which is trained on first use."""
        model = self.output_directory / "whole.cw2vec"
        return model if model.exists() else self.train("whole", self.large_corpus)

    def print_scores(self, files: dict[str, Path], initial_files: dict[str, Path]) -> None:
        """Print the scores of `files`, and each one's mean cosine with its `initial_files` row."""
        loaded = {name: load(path) for name, path in files.items()}
        words = [
            word
            for word in min(loaded.values(), key=len)
            if all(word in vectors for vectors in loaded.values())
        ]
        print_header(f"On {len(words):,} words", "SIM", "ANA", "Cosine", "Words")
        for name, vectors in loaded.items():
            restricted, cosine = Vectors(words, vectors.embed(words)), ""
            scores = (
                statistics.mean(
                    evaluate([restricted], dataset).scores[0].values[0] or 0 for dataset in datasets
                )
                for datasets in self.datasets
            )
            if name in initial_files:
                initial, found = load(initial_files[name]).lookup(words, unseen=False)
                products = normalize_rows(initial) * normalize_rows(restricted.matrix)
                cosine = f"{products.sum() / found.sum():.3f}"
            print_row(name, *(f"{score:.1f}" for score in scores), cosine, f"{len(vectors):,}")

    def measure_retention(self) -> None:
        """Score the large corpus's model before and after training on the small corpus."""
        files = {"The large corpus": self.full_model}
        for suffix in ("cw2vec", "bin"):
            initial_path = self.full_model.with_suffix(f".{suffix}")
            files[f"Continued from its .{suffix}"] = self.train(
                suffix, self.small_corpus, "--init", initial_path
            )
        self.print_scores(files, dict.fromkeys(files, self.full_model))

    def measure_gain(self) -> None:
        """Compare training on the small corpus from scratch and from pretrained vectors."""
        cw2vec_vectors = self.full_model.with_suffix(".bin")
        model = self.output_directory / "gensim.model"
        gensim_vectors = self.train_gensim("gensim", self.large_corpus, "--save-model", model)
        name = self.small_corpus.stem
        files = {
            "The small corpus alone": self.train("alone", self.small_corpus),
            "Ours, from our .bin": self.train("bin", self.small_corpus, "--init", cw2vec_vectors),
            "gensim, from our .bin": self.train_gensim(
                f"{name}-bin", self.small_corpus, "--init", cw2vec_vectors
            ),
            "Ours, from gensim's .bin": self.train(
                "theirs", self.small_corpus, "--init", gensim_vectors
            ),
            "gensim, from its model": self.train_gensim(
                f"{name}-model", self.small_corpus, "--init", model
            ),
        }
        initial_files = (cw2vec_vectors, cw2vec_vectors, gensim_vectors, gensim_vectors)
        self.print_scores(files, dict(zip([*files][1:], initial_files, strict=True)))

    def measure_sense_change(self) -> None:
        """Replace frequent words of the small corpus with absent ones, and show their neighbors."""
        lines = [
            line.split() for line in self.small_corpus.read_text(encoding="utf-8").splitlines()
        ]
        replacements = dict(pair.split("=")[::-1] for pair in self.arguments.replace)
        corpus = self.output_directory / "senses.txt"
        text = (" ".join(replacements.get(word, word) for word in line) + "\n" for line in lines)
        corpus.write_text("".join(text), encoding="utf-8")
        initial = load(self.full_model)
        updated = load(self.train("senses", corpus, "--init", self.full_model.with_suffix(".bin")))
        print_header("Word", "Used as", "Neighbors before", "Neighbors after")
        for replaced, word in replacements.items():
            neighbor_lists = (
                " ".join(w for w, _ in vectors.neighbors(word, 5)) for vectors in (initial, updated)
            )
            print_row(word, replaced, *neighbor_lists)

    def measure_model_sequence(self, suffix: str = "cw2vec") -> None:
        """Train on the large corpus in parts, each initialized from the previous `suffix` file."""
        lines = self.large_corpus.read_bytes().splitlines(keepends=True)
        random.Random(1).shuffle(lines)
        files, corpus = (
            {"One run on the whole": self.full_model},
            self.output_directory / "part.txt",
        )
        init_flags: tuple[str | Path, ...] = ()
        for part_number in range(1, PART_COUNT + 1):
            corpus.write_bytes(b"".join(lines[part_number - 1 :: PART_COUNT]))
            model = self.train(f"{suffix}-part{part_number}", corpus, *init_flags)
            init_flags = ("--init", model.with_suffix(f".{suffix}"))
            if part_number in (PART_COUNT // 2, PART_COUNT):
                files[f"{part_number} of {PART_COUNT} parts, through .{suffix}"] = model
        self.print_scores(
            files, dict.fromkeys([*files][1:], self.output_directory / f"{suffix}-part1.bin")
        )

    def measure_vector_sequence(self) -> None:
        """Repeat `measure_model_sequence` with plain vector files."""
        self.measure_model_sequence("bin")


TABLES = {
    "kept": IncrementalBenchmark.measure_retention,
    "gained": IncrementalBenchmark.measure_gain,
    "sense": IncrementalBenchmark.measure_sense_change,
    "parts": IncrementalBenchmark.measure_model_sequence,
    "plain_parts": IncrementalBenchmark.measure_vector_sequence,
}


def main() -> None:
    parser = make_parser(__doc__)
    add_argument = parser.add_argument
    add_argument("large", type=parse_existing_file, help="the corpus of the pretrained model")
    add_argument("small", type=parse_existing_file, help="the corpus for incremental training")
    add_argument("--similarity", type=parse_existing_file, nargs="+", required=True)
    add_argument("--analogy", type=parse_existing_file, nargs="+", required=True)
    add_argument("--results", type=Path, required=True, help="cache directory for trained models")
    add_argument("--min-count", type=int, default=10)
    add_argument(
        "--replace", nargs="+", default=["鲸鱼=银行", "钢琴=干部"], metavar="WORD=REPLACED"
    )
    add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    benchmark = IncrementalBenchmark(arguments)
    for table in arguments.only:
        TABLES[table](benchmark)


if __name__ == "__main__":
    main()
