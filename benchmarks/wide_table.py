"""Print cw2vec's speed relative to the fastest installable peer, varying one setting at a time.

Every measurement is a whole process. Training rows vary a base configuration: the first
--base-tokens of the corpus, 100 dimensions, window 5 and 5 negatives. The other commands use the
whole corpus or its whole vocabulary. A command that several rows share is measured once.
"""

import argparse
import csv
import html
import json
import random
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from measure import (
    CHARACTER_MODELS,
    CW2VEC,
    PEER_MODELS,
    Command,
    Measurement,
    Options,
    build_script_command,
    count_tokens,
    format_flags,
    make_parser,
    parse_existing_file,
    parse_positive_count,
    print_header,
    print_row,
    run_command,
    split_characters,
    summarize_measurements,
    write_corpus_prefix,
)

from cw2vec_fast import __version__
from cw2vec_fast._core import get_kernel_name
from cw2vec_fast._core.probe import get_supported_kernels

COLUMNS = ["Row", "Work", "Peer", "Speed", "Seconds", "Peer seconds", "MB", "Peer MB", "Version"]
QUERY_COUNT = 1000
PYTHON_API, PEER_QUERY, PEER_MODEL = (
    build_script_command("python_api"),
    build_script_command("peer_queries"),
    build_script_command("peer_model"),
)
PEER_FASTTEXT = build_script_command("peer_fasttext")
PREPARE_PEERS = {
    "text": "jieba and OpenCC",
    "csv": "pandas, then those",
    "json": "pandas, then those",
    "html": "BeautifulSoup, then those",
}


@dataclass(frozen=True)
class Row:
    """A cw2vec command and the peer's command for the same workload."""

    name: str
    workload: str
    cw2vec_command: Command
    peer_command: Command
    peer: str = "gensim"
    stdin: Path | None = None
    kernel: str | None = None


class Benchmark:
    """Creates each input file on first use, and caches the measurements."""

    def __init__(self, arguments: argparse.Namespace, directory: Path) -> None:
        self.arguments, self.directory = arguments, directory
        self.scratch_directory = directory / "scratch"
        self.output = ("-o", self.scratch_directory / "vectors.bin")
        self.file_writers: dict[object, Callable[[Path], object]] = {}
        self.measurements: dict[str, Measurement] = {}
        cache_path = arguments.peer_times
        self.peer_measurements = (
            json.loads(cache_path.read_text()) if cache_path and cache_path.exists() else {}
        )
        self.token_count = count_tokens(arguments.corpus)
        self.base_tokens = min(arguments.base_tokens, self.token_count)
        self.base_corpus = self.register_resized_corpus(self.base_tokens)[0]
        self.settings = {name: vars(arguments)[name] for name in ("epochs", "min_count", "threads")}
        self.settings["sample"] = 1e-4

    def register_file(self, name: str, write_file: Callable[[Path], object]) -> Path:
        """Return the path of the input `name`, which `write_file` creates on first use."""
        path = self.directory / f"{self.arguments.corpus.stem}-{name}"
        self.file_writers[path] = write_file
        return path

    def ensure_file(self, path: Path) -> Path:
        """Create `path` if it is registered and not yet written, and return it."""
        if path in self.file_writers:
            self.file_writers.pop(path)(path)
        return path

    def register_resized_corpus(self, token_count: int) -> tuple[Path, int]:
        """Return a corpus of `token_count` tokens, and how often it repeats the source."""
        repeat_count = -(-token_count // self.token_count)
        write_prefix = partial(
            write_corpus_prefix,
            self.arguments.corpus,
            token_count=token_count // repeat_count,
            repeat_count=repeat_count,
        )
        return self.register_file(f"{token_count}.txt", write_prefix), repeat_count

    def register_converted_corpus(self, name: str, format_line: Callable[[list[str]], str]) -> Path:
        """Return the corpus `name`: the base corpus with `format_line` applied to each line."""

        def write_corpus(path: Path) -> None:
            with self.ensure_file(self.base_corpus).open("rb") as lines, path.open("wb") as output:
                output.writelines(
                    f"{format_line(line.decode().split())}\n".encode() for line in lines
                )

        return self.register_file(f"{self.base_tokens}-{name}.txt", write_corpus)

    def register_character_corpus(self, length: int) -> Path:
        """Return the base corpus split into character n-grams of size `length`."""
        return self.register_converted_corpus(
            f"characters{length}", lambda words: " ".join(split_characters(words, length))
        )

    def build_training_row(
        self,
        name: str,
        corpus: Path | None = None,
        token_count: int | None = None,
        kernel: str | None = None,
        extra_flags: Command = (),
        **changes: object,
    ) -> Row:
        """Build a training row. `changes` apply to both trainers, `extra_flags` only to cw2vec."""
        options: Options = {"model": "cw2vec", **self.settings, **changes}
        model = str(options["model"])
        corpus = text = corpus or self.base_corpus
        peer = f"gensim {PEER_MODELS[model]}" + " †" * (model in ("cwe", "gwe", "jwe"))
        if model in CHARACTER_MODELS:
            options = {**options, "dim": 50, "window": 2}
            text = self.register_character_corpus(2 if "--bigrams" in extra_flags else 1)
            peer += ", split text" + " †" * (model == "charcbow")  # gensim cannot concatenate.
        workload = f"{token_count or self.base_tokens:,} tokens × {options['epochs']}"
        if "min_count" in changes:
            workload += f", min-count {changes['min_count']}"
        cw2vec_command = (
            *CW2VEC,
            "train",
            corpus,
            "-q",
            *self.output,
            *format_flags(options),
            *extra_flags,
        )
        options = dict(sorted({**options, "model": PEER_MODELS[model]}.items()))
        peer_command = (
            *build_script_command("peer_train"),
            "gensim",
            text,
            *self.output,
            *format_flags(options),
        )
        return Row(name, workload, cw2vec_command, peer_command, peer, kernel=kernel)

    def measure_row(self, row: Row, is_peer: bool) -> Measurement:
        """Measure the peer's command of `row` if `is_peer`, and otherwise cw2vec's."""
        command, kernel = (row.peer_command, None) if is_peer else (row.cw2vec_command, row.kernel)
        key = " ".join(map(str, (*command, row.stdin, kernel))).replace(str(self.directory), "")
        # Only peer measurements are stored on disk, so that a new table measures cw2vec again.
        is_cached = command[: len(CW2VEC)] != CW2VEC and is_peer
        measurements = self.peer_measurements if is_cached else self.measurements
        if key not in measurements:
            for path in (*command, row.stdin):
                if isinstance(path, Path):
                    self.ensure_file(path)
            samples = []
            for _ in range(self.arguments.peer_runs if is_cached else self.arguments.runs):
                # Use an empty directory, because an existing checkpoint would be resumed.
                self.scratch_directory.mkdir()
                samples.append(run_command(command, row.stdin, kernel))
                shutil.rmtree(self.scratch_directory)
            measurements[key] = summarize_measurements(samples)
            if is_cached and self.arguments.peer_times:
                self.arguments.peer_times.write_text(json.dumps(measurements, indent=1))
        return Measurement(*measurements[key])


def generate_training_rows(benchmark: Benchmark) -> Iterator[Row]:
    """Generate the base row, and a row for each changed training setting."""
    yield (base := benchmark.build_training_row("base"))
    for option, values in (("dim", (50, 101, 200, 300)), ("negative", (15,)), ("window", (2, 10))):
        for value in values:
            change: dict[str, Any] = {option: value}
            yield benchmark.build_training_row(f"{option}/{value}", **change)
    for model in PEER_MODELS:
        for loss in (None, "hs", "ns+hs"):
            if (model, loss) != ("cw2vec", None):
                yield benchmark.build_training_row(
                    f"model/{model}/{loss or 'ns'}", model=model, loss=loss
                )
        if model in CHARACTER_MODELS:
            yield benchmark.build_training_row(
                f"model/{model}/bigrams", extra_flags=("--bigrams",), model=model
            )
    yield benchmark.build_training_row("model/cw2vec/paper", extra_flags=("--paper",))
    for kernel in get_supported_kernels():
        forced_kernel = None if kernel == get_kernel_name() else kernel
        for model in ("cw2vec", "skipgram", "cbow"):
            yield benchmark.build_training_row(
                f"kernel/{kernel}/{model}", kernel=forced_kernel, model=model
            )
    for corpus in benchmark.arguments.other:
        yield benchmark.build_training_row(f"corpus/{corpus.stem}", corpus, count_tokens(corpus))

    checkpoint_flags = (
        "--checkpoint",
        benchmark.scratch_directory / "checkpoint",
        "--checkpoint-every",
        "1",
    )
    yield (
        checkpoints := benchmark.build_training_row(
            "checkpoint/every-second", extra_flags=checkpoint_flags
        )
    )
    yield Row(
        "checkpoint/overhead",
        base.workload,
        checkpoints.cw2vec_command,
        base.cw2vec_command,
        "our base row †",
    )
    for action in ("train", "train-lists"):
        cw2vec_command = (
            *PYTHON_API,
            action,
            benchmark.base_corpus,
            *benchmark.output,
            "--options",
            json.dumps(benchmark.settings),
        )
        yield Row(f"python/{action}", base.workload, cw2vec_command, base.peer_command, base.peer)


def generate_glove_rows(benchmark: Benchmark) -> Iterator[Row]:
    """Compare GloVe at its defaults with gensim's skip-gram, because gensim has no GloVe."""
    options = {
        "model": "glove",
        **{key: benchmark.settings[key] for key in ("min_count", "threads")},
    }
    full_corpus = benchmark.register_resized_corpus(benchmark.token_count)[0], benchmark.token_count
    for name, (corpus, token_count) in (
        ("base", (benchmark.base_corpus, benchmark.base_tokens)),
        ("whole", full_corpus),
    ):
        peer, workload = (
            benchmark.build_training_row(name, corpus, token_count),
            f"{token_count:,} tokens × 15",
        )
        cw2vec_command = (*CW2VEC, "train", corpus, "-q", *benchmark.output, *format_flags(options))
        yield Row(f"glove/{name}", workload, cw2vec_command, peer.peer_command, f"{peer.peer} †")
        cw2vec_command = (
            *PYTHON_API,
            "train",
            corpus,
            *benchmark.output,
            "--options",
            json.dumps(options),
        )
        yield Row(
            f"glove/python/{name}", workload, cw2vec_command, peer.peer_command, f"{peer.peer} †"
        )


def generate_phrase_rows(benchmark: Benchmark) -> Iterator[Row]:
    """Generate the rows for `phrases` and `word2phrase`."""
    corpus, text, workload = (
        benchmark.base_corpus,
        benchmark.scratch_directory / "output.txt",
        f"{benchmark.base_tokens:,} tokens",
    )
    peer_command: Command = (*build_script_command("peer_phrases"), corpus, "-o", text)
    yield Row(
        "phrases/command", workload, (*CW2VEC, "phrases", corpus, "-q", "-o", text), peer_command
    )
    yield Row(
        "phrases/python", workload, (*PYTHON_API, "phrases", corpus, "-o", text), peer_command
    )
    extra_flags, peer = ("-train", corpus, "-output", text, "-debug", "0"), "gensim †"
    if program := benchmark.arguments.word2phrase:
        peer_command, peer = (program.resolve(), *extra_flags), "word2phrase.c"
    yield Row(
        "word2phrase/command", workload, (*CW2VEC, "word2phrase", *extra_flags), peer_command, peer
    )
    yield Row(
        "word2phrase/python",
        workload,
        (*PYTHON_API, "word2phrase", corpus, "-o", text),
        peer_command,
        peer,
    )


def generate_size_rows(benchmark: Benchmark) -> Iterator[Row]:
    """Generate a training row for each corpus size in --sizes."""
    arguments = benchmark.arguments
    for token_count in arguments.sizes:
        corpus, repeat_count = benchmark.register_resized_corpus(token_count)
        yield benchmark.build_training_row(
            f"size/{token_count / 1e6:g}M",
            corpus,
            token_count,
            epochs=arguments.large_epochs
            if token_count > benchmark.base_tokens
            else arguments.epochs,
            min_count=arguments.min_count * repeat_count,  # Repeating must not grow the vocabulary.
        )


def write_records(benchmark: Benchmark, raw: Path, path: Path) -> None:
    """Save each line of raw text as a record or a paragraph, in the format of `path`'s suffix."""
    with (
        benchmark.ensure_file(raw).open(encoding="utf-8") as lines,
        path.open("w", encoding="utf-8") as file,
    ):
        rows = (
            {"id": index, "label": index % 2, "text": line.strip()}
            for index, line in enumerate(lines)
        )
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, ["id", "label", "text"])
            writer.writeheader()
            writer.writerows(rows)
        elif path.suffix == ".json":
            for row in rows:
                file.write(("," if row["id"] else "[") + json.dumps(row, ensure_ascii=False) + "\n")
            file.write("]")
        else:
            for row in rows:
                file.write(f'<div id="r{row["id"]}"><p>{html.escape(row["text"])}</p></div>\n')


def generate_raw_text_rows(
    raw: Path, workload: str, model: Path, binary: Path, words: Path
) -> Iterator[Row]:
    """Generate the rows of the commands that read `raw`. `words` are their queries or terms."""
    command = (*CW2VEC, "embed", model, "--sentences", "-q")
    peer_command = (*build_script_command("peer_sentences"), binary)
    yield Row("text/embed", workload, command, peer_command, "jieba and gensim", raw)
    command = (*CW2VEC, "search", model, raw)
    peer_command = (*build_script_command("peer_search"), raw)
    yield Row("text/search", workload, command, peer_command, "scikit-learn", words)
    command = (*CW2VEC, "scan", model, raw, "--terms", words)
    peer_command = (*build_script_command("peer_scan"), raw, words)
    yield Row("text/scan", workload, command, peer_command, "pypinyin")


def generate_command_rows(benchmark: Benchmark) -> Iterator[Row]:
    """Generate the rows for preparation, queries, export and incremental training."""
    arguments, output = benchmark.arguments, benchmark.output
    count_arguments = (arguments.corpus, "--min-count", str(arguments.min_count))
    quiet = ("-q", "--threads", str(arguments.threads))
    text = benchmark.scratch_directory / "output.txt"

    def train_model(name: str, path: Path) -> None:
        extra_flags = ("--epochs=1", "--model", name, "--save-model", path)
        run_command((*CW2VEC, "train", *count_arguments, *quiet, *extra_flags, "-o", "-"))

    def export_model(path: Path) -> None:
        run_command((*CW2VEC, "export", benchmark.ensure_file(model), "-o", path))

    def write_random_queries(
        line_count: int, words_per_line: int, heading: str, path: Path
    ) -> None:
        # The time of a query does not depend on its words.
        with benchmark.ensure_file(counts).open(encoding="utf-8") as rows:
            words = [row.split()[0] for row in rows]
        generator = random.Random(1)
        queries = (
            " ".join(generator.sample(words, words_per_line)) + "\n" for _ in range(line_count)
        )
        path.write_text(heading + "".join(queries), encoding="utf-8")

    model = benchmark.register_file("ours.model", partial(train_model, "cw2vec"))
    skipgram = benchmark.register_file("skipgram.model", partial(train_model, "skipgram"))
    peer_model = benchmark.register_file(
        "gensim.model",
        lambda path: run_command((*PEER_MODEL, "create", *count_arguments, "-o", path)),
    )
    counts = benchmark.register_file(
        "counts.txt",
        lambda path: run_command((*CW2VEC, "vocab", *count_arguments, "-q", "-o", path)),
    )
    binary, text_vectors = (
        benchmark.register_file("vectors.bin", export_model),
        benchmark.register_file("vectors.txt", export_model),
    )
    single_query, query_batch, large_query_batch = (
        benchmark.register_file(
            f"words{line_count}.txt", partial(write_random_queries, line_count, 1, "")
        )
        for line_count in (1, QUERY_COUNT, 100 * QUERY_COUNT)
    )
    questions = benchmark.register_file(
        "questions.txt", partial(write_random_queries, 2 * QUERY_COUNT, 4, ": random\n")
    )

    cw2vec_command = (*CW2VEC, "vocab", *count_arguments, *quiet, "-o", text)
    yield Row(
        "vocab",
        f"{benchmark.token_count:,} tokens",
        cw2vec_command,
        (*PEER_MODEL, "vocab", *count_arguments, "-o", text),
    )
    raw = arguments.raw or benchmark.register_converted_corpus("raw", "".join)
    workload = raw.name if arguments.raw else f"{benchmark.base_tokens:,} tokens, joined"
    for name, peer in PREPARE_PEERS.items():
        file = (
            raw
            if name == "text"
            else benchmark.register_file(f"raw.{name}", partial(write_records, benchmark, raw))
        )
        cw2vec_command = (*CW2VEC, "prepare", file, *quiet, "-o", text)
        yield Row(
            f"prepare/{name}",
            workload,
            cw2vec_command,
            (*build_script_command("peer_prepare"), file, text),
            peer,
        )
    yield from generate_raw_text_rows(raw, workload, model, binary, query_batch)
    cw2vec_command, peer_command = (*CW2VEC, "embed", binary), (*PEER_QUERY, "embed", binary)
    yield Row(
        "embed",
        f"{100 * QUERY_COUNT:,} words",
        cw2vec_command,
        peer_command,
        stdin=large_query_batch,
    )
    for name, workload, file, words in (
        ("neighbors/binary", "1 word", binary, single_query),
        ("neighbors/text", "1 word", text_vectors, single_query),
        ("neighbors/many", f"{QUERY_COUNT:,} words", binary, query_batch),
    ):
        peer_command = (*PEER_QUERY, "neighbors", file, "-")
        yield Row(name, workload, (*CW2VEC, "neighbors", file), peer_command, stdin=words)
    cw2vec_command, peer_command = (
        (*CW2VEC, "neighbors", binary, "--all"),
        (*PEER_QUERY, "every", binary),
    )
    yield Row("neighbors/all", "every word", cw2vec_command, peer_command)
    cw2vec_command, peer_command = (
        (*PYTHON_API, "neighbors", binary),
        (*PEER_QUERY, "neighbors", binary, "-"),
    )
    yield Row(
        "python/neighbors",
        f"{QUERY_COUNT:,} calls",
        cw2vec_command,
        peer_command,
        stdin=query_batch,
    )
    cw2vec_command = (*CW2VEC, "evaluate", binary, "--analogy", questions)
    peer_command = (*PEER_QUERY, "analogies", binary, questions)
    yield Row("evaluate", f"{2 * QUERY_COUNT:,} analogies", cw2vec_command, peer_command)
    cw2vec_command, peer_command = (
        (*cw2vec_command, "--limit", "30000", "--ignore-case"),
        (*PEER_QUERY, "accuracy", binary, questions),
    )
    yield Row(
        "compute-accuracy",
        f"{2 * QUERY_COUNT:,} analogies, 30,000 words",
        cw2vec_command,
        peer_command,
    )
    for name, workload, file, target in (
        ("export/text", "from binary", binary, text),
        ("export/binary", "from text", text_vectors, output[1]),
    ):
        cw2vec_command = (*CW2VEC, "export", file, "-o", target)
        yield Row(name, workload, cw2vec_command, (*PEER_QUERY, "export", file, target))
    for action, workload in (
        ("load", "a model, and 1 look-up"),
        ("save", "a model, after loading it"),
    ):
        peer_command = (*PEER_MODEL, action, peer_model, *output)
        yield Row(
            f"{action}/skipgram", workload, (*PYTHON_API, action, skipgram, *output), peer_command
        )
        # A cw2vec model also stores feature rows, so it is larger than gensim's.
        yield Row(
            f"{action}/cw2vec",
            workload,
            (*PYTHON_API, action, model, *output),
            peer_command,
            "gensim †",
        )

    # The quality of the pretrained model does not affect either trainer's time.
    small = arguments.other[0] if arguments.other else benchmark.register_resized_corpus(10**6)[0]
    workload = f"{small.name if arguments.other else '1,000,000 tokens'} × {arguments.epochs}"
    options, keywords = (
        format_flags(benchmark.settings),
        ("--options", json.dumps(benchmark.settings)),
    )
    for kind, file, peer_file in (("model", model, peer_model), ("binary", binary, binary)):
        peer_command = (
            *build_script_command("peer_continue"),
            small,
            "--init",
            peer_file,
            *output,
            *options,
        )
        cw2vec_command = (*CW2VEC, "train", small, "--init", file, "-q", *output, *options)
        yield Row(f"continue/{kind}", workload, cw2vec_command, peer_command)
        cw2vec_command = (*PYTHON_API, "train", small, "--init", file, *output, *keywords)
        yield Row(f"continue/python/{kind}", workload, cw2vec_command, peer_command)

    fasttext = benchmark.register_file("model.fasttext", export_model)
    compact = benchmark.register_file(
        "compact.cw2vec",
        lambda path: run_command(
            (*CW2VEC, "export", benchmark.ensure_file(model), "-o", path, "--compact")
        ),
    )
    for kind, file in (("fasttext", fasttext), ("compact", compact)):
        for name, workload, cw2vec_command, action, words in (
            (
                "embed",
                f"{100 * QUERY_COUNT:,} words",
                (*CW2VEC, "embed"),
                "embed",
                large_query_batch,
            ),
            ("neighbors", "1 word", (*CW2VEC, "neighbors"), "neighbors", single_query),
            (
                "python/neighbors",
                f"{QUERY_COUNT:,} calls",
                (*PYTHON_API, "neighbors"),
                "neighbors",
                query_batch,
            ),
        ):
            peer_command = (*PEER_FASTTEXT, "fasttext", action, fasttext)
            yield Row(
                f"{kind}/{name}", workload, (*cw2vec_command, file), peer_command, "fastText", words
            )
        # No peer fits buckets or quantizes word vectors, so the peer only copies a model.
        peer_command = (*PEER_FASTTEXT, "gensim", "save", fasttext, *output)
        target, is_compact = ("-o", benchmark.scratch_directory / file.name), kind == "compact"
        for name, cw2vec_command in (
            ("export", (*CW2VEC, "export", model, *target, *["--compact"] * is_compact)),
            ("python/export", (*PYTHON_API, "compact" if is_compact else "export", model, *target)),
        ):
            yield Row(f"{kind}/{name}", "from a model", cw2vec_command, peer_command, "gensim †")


def generate_query_rows(benchmark: Benchmark, word_count: int) -> Iterator[Row]:
    """Generate rows for the query commands on a file of `word_count` random vectors."""

    def write_vectors(seed: int, path: Path) -> None:
        run_command((*build_script_command("random_vectors"), str(word_count), str(seed), path))

    def register_queries(line_count: int, layout: str) -> Path:
        def write_queries(path: Path) -> None:
            generator, words_per_line = random.Random(1), layout.count("{}")
            rows = (
                layout.format(*generator.sample(range(word_count), words_per_line))
                for _ in range(line_count)
            )
            path.write_text("\n".join(rows) + "\n", encoding="utf-8")

        return benchmark.register_file(
            f"random{word_count}-{line_count}-{len(layout)}.txt", write_queries
        )

    file, other = (
        benchmark.register_file(f"random{word_count}-{seed}.bin", partial(write_vectors, seed))
        for seed in (1, 2)
    )
    pole_words, sentence = ("词1,词2", "词3,词4"), " ".join(["词{}"] * 10)
    pole_flags, combined_query = (
        ("--positive", pole_words[0], "--negative", pole_words[1]),
        ("词1", "词2", "--together"),
    )
    pairs, texts = (
        register_queries(10 * QUERY_COUNT, "词{} 词{}"),
        register_queries(QUERY_COUNT, f"{sentence}\t{sentence}"),
    )
    rows: list[tuple[str, str, Command, Command, Path | None]] = [
        ("together", "4 seeds", ("neighbors", *combined_query, *pole_flags[2:]), pole_words, None),
        ("similarity", f"{10 * QUERY_COUNT:,} pairs", ("similarity",), (), pairs),
        ("sentences", f"{QUERY_COUNT:,} pairs", ("similarity", "--sentences"), (), texts),
        ("analogy", "100 questions", ("analogy",), (), register_queries(100, "词{} 词{} 词{}")),
        ("axis", "both ends", ("axis", *pole_flags), pole_words, None),
        ("compare", "20 words", ("compare", other), (other,), None),
        ("info", "binary", ("info",), (), None),
        (
            "synonyms",
            "200 words",
            ("evaluate", "--synonyms", "-"),
            (),
            register_queries(100, "词{} 词{}"),
        ),
    ]
    if word_count <= 10 * QUERY_COUNT:  # gensim takes hours for a million.
        rows.append(("every", "every word", ("neighbors", "--all"), (), None))
    for name, workload, (command, *extra_flags), peer_command, stdin in rows:
        cw2vec_command, peer_command = (
            (*CW2VEC, command, file, *extra_flags),
            (*PEER_QUERY, name, file, *peer_command),
        )
        yield Row(
            f"questions/{word_count}/{name}", workload, cw2vec_command, peer_command, stdin=stdin
        )
    limit = ("--limit", str(word_count // 10))
    cw2vec_command, peer_command = (
        (*CW2VEC, "info", file, *limit),
        (*PEER_QUERY, *limit, "info", file),
    )
    yield Row(
        f"questions/{word_count}/limit", "info on the first tenth", cw2vec_command, peer_command
    )


def parse_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__)
    add_argument = parser.add_argument
    add_argument("corpus", type=parse_existing_file, help="plain segmented text")
    add_argument("--other", type=parse_existing_file, nargs="+", default=[], help="further corpora")
    add_argument(
        "--raw", type=parse_existing_file, help="text for prepare [the base, without its spaces]"
    )
    add_argument(
        "--word2phrase", type=parse_existing_file, help="word2phrase.c's program [use gensim]"
    )
    add_argument(
        "--sizes", type=parse_positive_count, nargs="+", default=[10**6, 20 * 10**6, 200 * 10**6]
    )
    for name, default, help_text in (
        ("base-tokens", "2M", "the base corpus"),
        ("epochs", "5", "of all rows but the large sizes"),
        ("large-epochs", "1", "of the sizes above the base"),
        ("min-count", "10", "multiplied when the corpus is repeated"),
        ("threads", "2", "for cw2vec and the peer"),
        ("runs", "1", "of each cw2vec command; the median is reported"),
        ("peer-runs", "1", "of each peer command"),
    ):
        add_argument(
            f"--{name}",
            type=parse_positive_count,
            default=default,
            metavar="N",
            help=f"{help_text} [{default}]",
        )
    add_argument(
        "--only", nargs="+", default=["*"], metavar="ROW", help="rows, groups or shell patterns"
    )
    add_argument("--skip", nargs="+", default=[], metavar="ROW", help="as --only, but to exclude")
    add_argument("--list", action="store_true", help="list the rows without measuring")
    add_argument("--peer-times", type=Path, metavar="FILE", help="cache file for the peers' times")
    add_argument("--csv", type=Path, metavar="FILE", help="update the measured rows in this table")
    return parser.parse_args()


def matches_any(row: Row, patterns: list[str]) -> bool:
    """Return whether one of the glob `patterns` matches the name or a group of `row`."""
    return any(fnmatchcase(row.name + "/", pattern + "/*") for pattern in patterns)


def print_table(benchmark: Benchmark, rows: list[Row]) -> None:
    """Measure `rows`, and print them as a Markdown table."""
    arguments = benchmark.arguments
    print(
        f"Base: cw2vec on {benchmark.base_tokens:,} tokens of {arguments.corpus.name}, with the "
        f"{get_kernel_name()} kernel and `--dim 100 --window 5 --negative 5",
        *format_flags(benchmark.settings),
        end="`.\n",
    )
    print("Character models: `--dim 50 --window 2`. × gives the epochs. † is not a direct peer.")
    print(f"Median of {arguments.runs} of our runs and {arguments.peer_runs} of the peer's.")
    if benchmark.peer_measurements:
        print("Peer times from an earlier table are reused.")
    print_header(*COLUMNS)
    for row in rows:
        cw2vec_result, peer_result = (
            benchmark.measure_row(row, is_peer=False),
            benchmark.measure_row(row, is_peer=True),
        )
        seconds = (f"{measurement.seconds:.2f}" for measurement in (cw2vec_result, peer_result))
        memory = (f"{measurement.megabytes:.0f}" for measurement in (cw2vec_result, peer_result))
        speed = f"{peer_result.seconds / cw2vec_result.seconds:.2f}"
        cells = [row.name, row.workload, row.peer, speed, *seconds, *memory, __version__]
        print_row(*cells)
        if arguments.csv:
            update_csv(arguments.csv, cells)


def update_csv(path: Path, cells: list[str]) -> None:
    """Store the row `cells` in the table at `path`, in place of an earlier row of that name."""
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    rows = {row[0]: row for row in [COLUMNS, *csv.reader(lines), cells]}
    # Excel needs the byte order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows.values())


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(arguments, Path(directory))
        groups = (
            generate_training_rows,
            generate_glove_rows,
            generate_command_rows,
            generate_phrase_rows,
            generate_size_rows,
        )
        rows = [row for group in groups for row in group(benchmark)]
        rows += [row for words in (10**4, 10**6) for row in generate_query_rows(benchmark, words)]
        for pattern in arguments.only + arguments.skip:
            if not any(matches_any(row, [pattern]) for row in rows):
                raise SystemExit(f"no row matches {pattern}; --list prints the names")
        rows = [row for row in rows if matches_any(row, arguments.only)]
        rows = [row for row in rows if not matches_any(row, arguments.skip)]
        if arguments.list:
            print(*(row.name for row in rows), sep="\n")
        else:
            print_table(benchmark, rows)


if __name__ == "__main__":
    main()
