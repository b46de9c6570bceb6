"""Validate the output path of a query command, and write the results."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from cw2vec_fast.cli import print_error
from cw2vec_fast.errors import Cw2vecError

if TYPE_CHECKING:
    from cw2vec_fast.embeddings.queries.rankings import Ranking

# The output rows of one query, or its error.
QueryResult = Iterable[Sequence[Any]] | Cw2vecError


def check_output(path: str, *input_paths: str | None, as_json: bool | None = None) -> bool:
    """Validate an output path before any input is read.

    Args:
        path: The output file, or "-" for standard output.
        input_paths: The command's inputs, which `path` must not overwrite.
        as_json: The value of --json, or None if the command has no such option.

    Returns:
        Whether to write JSON. A .json suffix implies --json.

    Raises:
        click.UsageError: --json is combined with a .csv suffix.
        Cw2vecError: `path` is an input, cannot be written, or has an unsupported suffix.
    """
    from cw2vec_fast.io.inputs import STANDARD_STREAM, get_content_suffix
    from cw2vec_fast.io.outputs import check_outputs
    from cw2vec_fast.io.table_writer import check_table_suffix

    suffix = get_content_suffix(path)
    if as_json and suffix == ".csv":
        raise click.UsageError(f"--json does not write CSV, but --output is {path}")
    as_json = as_json is not None and (as_json or suffix == ".json")
    if not as_json:
        check_table_suffix(path)
    check_outputs([path], [*input_paths, STANDARD_STREAM])
    return as_json


def format_ranking(query: Sequence[str], ranking: Ranking | Cw2vecError) -> QueryResult:
    """Return a row of `query`, word and score for each entry of `ranking`, or return the error."""
    if isinstance(ranking, Cw2vecError):
        return ranking
    query_text = " ".join(query)
    return [(query_text, word, score) for word, score in ranking]


def write_results(
    path: str, header: Sequence[str], batches: Iterable[Iterable[QueryResult]]
) -> None:
    """Write the results as one table, and print the errors on standard error.

    Args:
        path: The output file, or "-" for standard output.
        header: The column names.
        batches: The results. The output is flushed after each batch.

    Raises:
        click.exceptions.Exit: With status 1, after the last batch, if any query failed.
    """
    from cw2vec_fast.io.table_writer import open_table

    has_errors = has_results = False
    with open_table(path, header) as table:
        for batch in batches:
            for result in batch:
                if isinstance(result, Cw2vecError):
                    table.flush()
                    print_error(result)
                    has_errors = True
                else:
                    table.write_rows(result)
                    has_results = True
            table.flush()
        if has_errors and not has_results:  # Raising here preserves an existing output file.
            raise click.exceptions.Exit(1)
    if has_errors:
        raise click.exceptions.Exit(1)
