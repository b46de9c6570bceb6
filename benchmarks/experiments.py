"""The experiments of the cw2vec and radical papers, on any corpus and test sets.

Word models get the same dimensions, window, negatives, subsampling and epochs, and use their
default learning rates. The rows of a table are scored on the items that all of them cover.
Trained vectors are cached under --results; vector_cache.py describes the file names.
"""

import argparse
import copy
import functools
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from measure import (
    CHARACTER_MODELS,
    make_parser,
    parse_existing_file,
    parse_positive_count,
    print_header,
    print_row,
    split_characters,
)
from vector_cache import (
    ABLATIONS,
    CONCATENATING_MODELS,
    DEFAULT_SETTING_MODELS,
    EXAMPLE_WORDS,
    FIXED_SETTING_MODELS,
    WORD_MODELS,
    VectorCache,
)

from cw2vec_fast import Cw2vecError, Model, UnknownWordError, Vectors
from cw2vec_fast.embeddings.sentences import encode_sentences
from cw2vec_fast.evaluation import ItemSet, Score, evaluate, read_set
from cw2vec_fast.evaluation.classification import ClassificationSet
from cw2vec_fast.subwords.character_tables.components import load_components

PAPER_TASKS = ("similarity", "analogy", "classify", "entities")
APPLICATION_TASKS = ("synonyms", "typos", "sentences")
TITLE_CHARACTERS = 15
Arguments = argparse.Namespace
Experiment = Callable[[Arguments, VectorCache], None]
VectorLoader = Callable[..., Vectors]
read_set_cached = functools.cache(read_set)


def read_optional_sets(arguments: Arguments, task_names: Sequence[str]) -> list[ItemSet]:
    """Read the test sets that `arguments` specifies for `task_names`."""
    return [read_set_cached(task, path) for task in task_names for path in vars(arguments)[task]]


def read_required_sets(arguments: Arguments, task_names: Sequence[str]) -> list[ItemSet]:
    """Read the test sets for `task_names`, and exit if `arguments` specifies none."""
    sets = read_optional_sets(arguments, task_names)
    if not sets:
        sys.exit(f"specify at least one test set, with --{' or --'.join(task_names)}")
    return sets


def convert_to_characters(
    documents: ItemSet, length: int, max_characters: int | None = None
) -> ItemSet:
    """Split the first `max_characters` characters of `documents` into n-grams of size `length`."""
    assert isinstance(documents, ClassificationSet)
    converted, words = copy.copy(documents), documents.words
    texts = (
        "".join(map(words.__getitem__, text.tolist()))[:max_characters]
        for text in documents.documents
    )
    converted.words, converted.documents = encode_sentences(
        split_characters(text, length) for text in texts
    )
    return converted


def get_short_name(test_set: ItemSet) -> str:
    """Return the file name of `test_set` without its suffixes."""
    return Path(test_set.name).name.partition(".")[0]


def format_score(score: Score, index: int) -> str:
    """Format the value of `score` for the file at `index`, with its standard deviation."""
    if (value := score.values[index]) is None:
        return "n/a"
    return f"{value:.1f}" + (f" ± {score.spreads[index]:.1f}" if score.spreads else "")


def format_runs(values: Sequence[float], sign: str = "") -> str:
    """Format the mean and standard deviation of `values`. `sign` is a format sign option."""
    deviation = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):{sign}.1f}{deviation}"


def print_scores(files: dict[str, Vectors], sets: list[ItemSet], runs: int) -> dict[str, Score]:
    """Print a row for each file and a column for each score; return the columns."""
    columns, coverage = {}, []
    for test_set in sets:
        result = evaluate(list(files.values()), test_set, runs=runs)
        for score in result.scores:
            if score.section is None:
                columns[f"{get_short_name(test_set)} {score.metric}"] = score
        coverage.append(
            f"{get_short_name(test_set)} {result.shared:,} of {result.total:,} {result.unit}"
        )
    print_header("Model", *columns)
    for index, name in enumerate(files):
        print_row(name, *(format_score(score, index) for score in columns.values()))
    print(f"\nCovered by all: {'; '.join(coverage)}.")
    return columns


def run_all_experiments(arguments: Arguments, cache: VectorCache) -> None:
    """Run every experiment for which test sets are specified."""
    experiments = [run_tasks, run_neighbors]
    experiments += [run_ablation, run_corpus_sizes, run_dimensions] * bool(
        arguments.similarity or arguments.analogy
    )
    experiments += [run_components] * bool(arguments.classify)
    for experiment in experiments:
        print(f"\n## {EXPERIMENT_NAMES[experiment].capitalize()}")
        experiment(arguments, cache)


def run_tasks(arguments: Arguments, cache: VectorCache) -> None:
    """Score every word model on the four tasks."""
    sets = read_required_sets(arguments, PAPER_TASKS)
    files = {name: cache.load_full_model(name) for name in arguments.models}
    print_scores(files, sets, arguments.runs)
    if application_sets := read_optional_sets(arguments, APPLICATION_TASKS):
        print_scores(files, application_sets, 1)


def run_ablation(arguments: Arguments, cache: VectorCache) -> None:
    """Score the default model with one part changed at a time."""
    sets = read_required_sets(arguments, PAPER_TASKS[:2] + APPLICATION_TASKS)
    files = {}
    baseline, no_strokes, *_ = ABLATIONS
    for name in (baseline, *arguments.changes):
        files[name] = cache.load_full_model(name, arguments.corpus_percent)
        # The effect of strokes is close to the variation between runs, so use several seeds.
        for seed in range(2, arguments.seeds + 1) if name in (baseline, no_strokes) else ():
            files[f"{name}, seed {seed}"] = cache.load_full_model(
                name, arguments.corpus_percent, seed
            )
    print_scores(files, sets, 1)
    if typos := read_optional_sets(arguments, ["typos"]):
        print_scores({f"{name}, exact": vectors.exact for name, vectors in files.items()}, typos, 1)


def run_dimensions(arguments: Arguments, cache: VectorCache) -> None:
    """Plot similarity and analogy against the dimension."""
    plot_curves(
        arguments, cache, "dim", "dimensions", "Dimensions", corpus_percent=arguments.corpus_percent
    )


def run_corpus_sizes(arguments: Arguments, cache: VectorCache) -> None:
    """Plot similarity and analogy against the percentage of the corpus used, from its start."""
    plot_curves(arguments, cache, "corpus_percent", "shares", "Share of the corpus (%)")


def plot_curves(
    arguments: Arguments,
    cache: VectorCache,
    option: str,
    values_option: str,
    label: str,
    **fixed_options: Any,
) -> None:
    """Print and plot the scores against `option`, for the values in `values_option`."""
    from matplotlib.figure import Figure

    sets, option_values = (
        read_required_sets(arguments, PAPER_TASKS[:2]),
        sorted(set(vars(arguments)[values_option])),
    )
    models = [
        name for name in dict.fromkeys(arguments.models) if name not in DEFAULT_SETTING_MODELS
    ]
    if not models:
        return
    files = {
        f"{name}, {option} {value}": cache.load(name, **{option: value}, **fixed_options)
        for name, value in product(models, option_values)
    }
    columns = print_scores(files, sets, 1)
    panels = {title: score for title, score in columns.items() if score.metric != "3CosMul"}
    column_count = min(len(panels), 2 if len(panels) == 4 else 3)
    row_count = -(-len(panels) // column_count)
    figure = Figure(figsize=(4 * column_count + 1.6, 3.2 * row_count), layout="constrained")
    for panel, (title, score) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(
            row_count, column_count, panel, title=title, xlabel=label, xticks=option_values
        )
        axes.grid(alpha=0.3)
        scores = [float("nan") if value is None else value for value in score.values]
        for index, name in enumerate(models):
            # Each model has the same color and marker in every plot.
            style = list(WORD_MODELS).index(name)
            line = scores[index * len(option_values) : (index + 1) * len(option_values)]
            axes.plot(option_values, line, f"C{style}-{'os^vDPX*<>dph'[style]}", label=name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    path = (arguments.plots or cache.directory) / f"{values_option}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"wrote {path}", file=sys.stderr)


def find_neighbor_words(vectors: Vectors, word: str, count: int) -> list[str]:
    """Return the `count` nearest neighbors of `word` in `vectors`, without their cosines."""
    return [neighbor for neighbor, _ in vectors.neighbors(word, count)]


def run_neighbors(arguments: Arguments, cache: VectorCache) -> None:
    """List the nearest neighbors of some words under each model."""
    files = {name: cache.load_full_model(name) for name in arguments.models}
    for word in arguments.words:
        is_unseen = any(word not in vectors.index for vectors in files.values())
        print_header("Model", f"Nearest to {word}" + " (unseen)" * is_unseen)
        for name, vectors in files.items():
            try:
                print_row(name, " ".join(find_neighbor_words(vectors, word, arguments.k)))
            except UnknownWordError:
                print_row(name, "no vector")


def run_components(arguments: Arguments, cache: VectorCache) -> None:
    """Compare --components 2 with 0, on topics and on the neighbors of rare characters."""
    seeds = range(1, arguments.seeds + 1)
    load = functools.partial(cache.load, corpus_percent=arguments.corpus_percent)
    for documents in read_required_sets(arguments, ["classify"]):
        titles = f"First {TITLE_CHARACTERS} characters"
        print_header(f"{get_short_name(documents)} accuracy", titles, "Gain", "Whole text", "Gain")
        for length, unit in enumerate(("", "-bigrams"), 1):
            sets = [
                convert_to_characters(documents, length, first)
                for first in (TITLE_CHARACTERS, None)
            ]
            for name in (model + unit for model in CHARACTER_MODELS):
                print_gains(
                    [load_export_variants(load, name, seed) for seed in seeds], sets, arguments.runs
                )
    print(
        f"\nGains are relative to the model's first row: the mean ± standard deviation over "
        f"{arguments.runs} splits for each of {len(seeds)} seeds."
    )
    print_rare_characters(arguments, load, seeds)


def load_export_variants(load: VectorLoader, name: str, seed: int) -> dict[str, Vectors]:
    """Load the model `name` without components, and each export variant with components."""
    files = {
        f"{name}, no components": load(f"{name}-plain", seed=seed),
        name: load(name, seed=seed),
    }
    if name in CONCATENATING_MODELS:
        model = load(name, seed=seed, suffix=".model")
        assert isinstance(model, Model)
        files[f"{name}, components added"] = Vectors(model.words, model.inputs.sum(axis=0))
        files[f"{name}, components appended"] = Vectors(model.words, np.hstack(model.inputs))
        # Appending also gives the classifier more dimensions.
        appended_dim = model.dim * len(model.inputs)
        files[f"{name}, no components, {appended_dim} dimensions"] = load(
            f"{name}-plain", appended_dim, seed=seed
        )
    return files


def print_gains(files_by_seed: list[dict[str, Vectors]], sets: list[ItemSet], runs: int) -> None:
    """Print each variant's accuracy on `sets`, and its gain over the first variant."""
    columns = []
    for documents in sets:
        splits = enumerate(list(files.values()) for files in files_by_seed for _ in range(runs))
        scores = np.array(
            [evaluate(files, documents, seed=seed).scores[0].values for seed, files in splits],
            float,
        )
        gains = (scores[:, 1:] - scores[:, :1]).T.tolist()
        columns.append([f"{mean:.1f}" for mean in scores.mean(axis=0)])
        columns.append(["", *(format_runs(gain, "+") for gain in gains)])
    for row in zip(files_by_seed[0], *columns, strict=True):
        print_row(*row)


def print_rare_characters(arguments: Arguments, load: VectorLoader, seeds: range) -> None:
    """Print how often the neighbors of rare characters share their radical."""
    radicals = {character: parts[0] for character, parts in load_components().items()}
    vocabulary = load(CHARACTER_MODELS[0]).words
    rare_characters = [character for character in vocabulary if character in radicals][
        -arguments.rare :
    ]
    examples = arguments.characters or rare_characters[:: -(-len(rare_characters) // 4)]

    def compute_radical_match_rate(vectors: Vectors) -> float:
        return 100 * statistics.mean(
            radicals.get(neighbor) == radicals[character]
            for character in rare_characters
            for neighbor in find_neighbor_words(vectors, character, arguments.k)
        )

    print_header("Model", "Same radical (%)", *examples)
    for model, (name_suffix, count) in product(CHARACTER_MODELS, (("", 2), ("-plain", 0))):
        files = [load(model + name_suffix, seed=seed) for seed in seeds]
        neighbor_lists = (
            "".join(find_neighbor_words(files[0], character, arguments.k)) for character in examples
        )
        match_rate = format_runs([compute_radical_match_rate(vectors) for vectors in files])
        print_row(f"{model}, {count} components", match_rate, *neighbor_lists)
    radical_counts = Counter(map(radicals.get, vocabulary))
    chance_rate = statistics.mean(
        radical_counts[radicals[character]] - 1 for character in rare_characters
    ) / (len(vocabulary) - 1)
    print(
        f"\nThe rate is over the {arguments.k} nearest neighbors of each of the "
        f"{len(rare_characters)} rarest characters; chance gives {chance_rate:.1%}."
    )


def parse_percentage(text: str) -> int:
    """Parse `text` as an integer from 1 to 100, or raise `argparse.ArgumentTypeError`."""
    if not 1 <= int(text) <= 100:
        raise argparse.ArgumentTypeError(f"expected a percentage from 1 to 100, got {text}")
    return int(text)


EXPERIMENT_NAMES: dict[Experiment, str] = {
    run_all_experiments: "everything",
    run_tasks: "tasks",
    run_neighbors: "neighbors",
    run_dimensions: "dimensions",
    run_corpus_sizes: "shares",
    run_components: "components",
    run_ablation: "ablation",
}


def parse_arguments() -> Arguments:
    parser = make_parser(__doc__)
    commands = parser.add_subparsers(required=True, metavar="EXPERIMENT")
    for experiment, name in EXPERIMENT_NAMES.items():
        help_text = experiment.__doc__
        command = commands.add_parser(name, help=help_text, description=help_text)
        command.set_defaults(experiment=experiment)
        add_options(command, experiment)
    return parser.parse_args()


def add_options(command: argparse.ArgumentParser, experiment: Experiment) -> None:
    """Add the options that `experiment` uses to its parser, `command`."""

    def add_option(
        experiments: Sequence[Experiment], name: str, help_text: str, **options: Any
    ) -> None:
        if experiment in experiments or experiment is run_all_experiments:
            default_text = f" [{options['default']}]" if options.get("default") else ""
            command.add_argument(
                name, help=help_text + default_text, **{"type": parse_positive_count, **options}
            )

    any_experiment, plot_experiments = [experiment], [run_dimensions, run_corpus_sizes]
    add_option(any_experiment, "corpus", "plain segmented text", type=parse_existing_file)
    add_option(
        any_experiment,
        "--results",
        "the cache directory for vectors",
        type=Path,
        default=Path("results"),
    )
    add_option(any_experiment, "--min-count", "exclude rarer words", default=10)
    add_option(
        any_experiment, "--epochs", "of all models except the ablation and *-defaults", default=5
    )
    add_option(any_experiment, "--threads", "for each training", default=2)
    add_option(
        any_experiment, "--font", "for gwe, instead of an installed one", type=parse_existing_file
    )
    for task in PAPER_TASKS + APPLICATION_TASKS:
        experiments: list[Experiment] = [run_tasks]
        experiments += plot_experiments * (task in PAPER_TASKS[:2]) + [run_ablation] * (
            task not in PAPER_TASKS[2:]
        )
        experiments += [run_components] * (task == "classify")
        options = {"type": parse_existing_file, "action": "append", "default": [], "metavar": "SET"}
        add_option(experiments, f"--{task}", "a test set; may be repeated", **options)
    models = [*FIXED_SETTING_MODELS, *DEFAULT_SETTING_MODELS]
    options = {"type": str, "nargs": "+", "choices": list(WORD_MODELS), "default": models}
    add_option(
        [run_tasks, *plot_experiments, run_neighbors],
        "--models",
        "the table rows to include",
        **options,
    )
    changes = list(ABLATIONS)[1:]
    add_option(
        [run_ablation],
        "--changes",
        "the table rows to include",
        **options | {"choices": changes, "default": changes},
    )
    add_option(
        [run_tasks, run_components], "--runs", "splits for --classify and --entities", default=3
    )
    add_option([run_dimensions], "--dimensions", "to plot", nargs="+", default=[25, 50, 100, 200])
    add_option(
        [run_corpus_sizes],
        "--shares",
        "to plot",
        type=parse_percentage,
        nargs="+",
        default=[20, 50, 100],
    )
    add_option(plot_experiments, "--plots", "output directory [the cache directory]", type=Path)
    add_option(
        [run_neighbors], "--words", "the query words", type=str, nargs="+", default=EXAMPLE_WORDS
    )
    add_option([run_neighbors, run_components], "-k", "the number of neighbors", default=6)
    add_option(
        [run_components, run_ablation], "--seeds", "training runs for small effects", default=2
    )
    help_text = "percentage of the corpus, for the ablation, dimensions and components"
    add_option(
        [run_ablation, run_dimensions, run_components],
        "--share",
        help_text,
        dest="corpus_percent",
        type=parse_percentage,
        default=100,
    )
    add_option([run_components], "--rare", "the number of rarest characters to score", default=500)
    add_option(
        [run_components], "--characters", "to show instead of four rare ones", type=str, nargs="+"
    )


def main() -> None:
    arguments = parse_arguments()
    try:
        arguments.experiment(arguments, VectorCache(arguments))
    except Cw2vecError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
