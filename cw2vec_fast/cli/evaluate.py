"""`cw2vec evaluate`: score vector files on test sets."""

from collections.abc import Callable
from typing import Any

import click

from cw2vec_fast.cli import options, print_error, query_options
from cw2vec_fast.cli.layout_options import add_layout_options
from cw2vec_fast.cli.query_output import check_output

_ROW_FORMATS = {
    "similarity": "two words and a score",
    "analogy": "four words",
    "synonyms": "a group of synonyms",
    "typos": "a mistyped word and the intended word",
    "sentences": "two sentences and a score",
    "axes": "two antonyms",
    "classes": "a word and its semantic classes",
    "names": "a personal name",
    "classify": "a label and a text",
    "entities": "a word and its BIO tag",
}


def _add_task_options(command: Callable[..., None]) -> Callable[..., None]:
    for task, row_format in reversed(_ROW_FORMATS.items()):
        help_text = f"Test set with {row_format} per row."
        command = click.option(f"--{task}", multiple=True, metavar="SET", help=help_text)(command)
    return command


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@_add_task_options
@click.option(
    "--class-queries", metavar="LIST", help="Query only these words of --classes, one per row."
)
@click.option(
    "--unseen", is_flag=True, help="Let models compute vectors for out-of-vocabulary words."
)
@query_options.exact_option
@query_options.correct_typos_option
@click.option("--ignore-case", is_flag=True, help="Match words case-insensitively.")
@query_options.weights_option
@query_options.pretokenized_option
@query_options.limit_option
@click.option("--seed", type=click.IntRange(0), default=1, help="Seed of the first random split.")
@click.option(
    "--runs", type=click.IntRange(1, 1000), default=1, help="Number of random splits to average."
)
@click.option(
    "--details", is_flag=True, help="Print one column per file, with coverage and section scores."
)
@query_options.json_option
@query_options.output_option
@options.add_encoding_options
@query_options.vector_encoding_option
@add_layout_options
def command(
    files: tuple[str, ...],
    class_queries: str | None,
    unseen: bool,
    ignore_case: bool,
    weights: str | None,
    pretokenized: bool,
    seed: int,
    runs: int,
    details: bool,
    as_json: bool,
    output: str,
    **arguments: Any,
) -> None:
    """Score vector files on test sets.

    Each FILE is a model, fastText or word2vec file, and has one row in the output. Each SET option
    can be repeated. Files are compared on the items that all of them cover. --classify and
    --entities use a random train/test split.
    """
    from cw2vec_fast.evaluation import evaluate, read_set, report
    from cw2vec_fast.evaluation.spelling import SemanticClassSet
    from cw2vec_fast.io.inputs import check_standard_input
    from cw2vec_fast.io.table_writer import open_table, write_json

    # Click passes the options in command-line order, which becomes the order of the results.
    tasks = [name for name in arguments if name in _ROW_FORMATS]
    task_paths = [(task, path) for task in tasks for path in arguments.pop(task)]
    if not task_paths:
        task_options = ", ".join(f"--{task}" for task in _ROW_FORMATS)
        raise click.UsageError(f"specify a test set with one of {task_options}")
    if class_queries and "classes" not in dict(task_paths):
        raise click.UsageError("--class-queries applies only with --classes")
    input_paths = [*files, *(path for _, path in task_paths), *filter(None, [class_queries])]
    check_standard_input(input_paths)
    as_json = check_output(output, *input_paths, as_json=as_json)
    load_options = query_options.LoadOptions(**arguments)
    test_sets = [read_set(task, path, load_options.encoding) for task, path in task_paths]
    if class_queries:
        queries = read_set("names", class_queries, load_options.encoding).words
        test_sets = [
            test_set.select_queries(queries) if isinstance(test_set, SemanticClassSet) else test_set
            for test_set in test_sets
        ]
    vectors = [load_options.load_vectors(file, has_text_input=True) for file in files]
    results = [
        evaluate(
            vectors,
            test_set,
            unseen,
            seed,
            runs,
            ignore_case,
            weights=weights,
            pretokenized=pretokenized,
        )
        for test_set in test_sets
    ]
    settings = report.find_differing_settings(vectors)
    if as_json:
        return write_json(output, report.build_json_report(files, settings, results))
    with open_table(output) as table:
        if details:
            table.write_aligned(report.build_detailed_table(files, results))
        else:
            table.write_aligned(report.build_summary_table(files, settings, results))
    if not details:
        for result in results:
            print_error(report.describe_coverage(result))
