"""`cw2vec compare`: measure how words' vectors differ between two files."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from cw2vec_fast.cli import query_options
from cw2vec_fast.cli.oov_reporter import OovReporter
from cw2vec_fast.cli.query_input import flatten_batch, split_arguments, split_list
from cw2vec_fast.cli.query_output import QueryResult, check_output, write_results
from cw2vec_fast.errors import Cw2vecError

if TYPE_CHECKING:
    from cw2vec_fast.embeddings.queries.change import Change

_HEADER = ("word", "score", "cosine", "neighbors in A", "neighbors in B")


@click.command()
@click.argument("first_path", metavar="A")
@click.argument("second_path", metavar="B")
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("-k", type=click.IntRange(min=1), default=20, help="Number of words to list.")
@click.option(
    "--neighbors",
    "neighbor_count",
    type=click.IntRange(min=1),
    default=5,
    help="Number of neighbors to show from each file.",
)
@query_options.min_count_option
@click.option(
    "--aligned",
    "aligned_path",
    metavar="OUT",
    help="Also write B's vectors, rotated into A's space.",
)
@query_options.output_option
@query_options.add_load_options
def command(
    first_path: str,
    second_path: str,
    words: tuple[str, ...],
    k: int,
    neighbor_count: int,
    min_count: int | None,
    aligned_path: str | None,
    output: str,
    **load_arguments: Any,
) -> None:
    """List the words whose vectors changed most from A to B.

    A and B are model, fastText or word2vec files, which are aligned on their shared words. If WORD
    is specified, only its change is reported. Each output line contains a word, its change score,
    the cosine of its two vectors, and its neighbors in A and in B, separated by tabs. Random
    variation rarely produces a score much above 1.
    """
    from cw2vec_fast.embeddings.formats import list_output_paths, select_format, write_vectors
    from cw2vec_fast.embeddings.queries.change import Alignment
    from cw2vec_fast.embeddings.queries.rankings import ResultFilter
    from cw2vec_fast.io.inputs import check_standard_input
    from cw2vec_fast.io.outputs import check_outputs

    input_paths = first_path, second_path
    check_standard_input(input_paths)
    check_output(output, *input_paths)
    if aligned_path is not None:
        if select_format(aligned_path, None) == "model":
            raise click.UsageError(
                f"--aligned must be a vector file (.bin, .txt or .npy), got {aligned_path}"
            )
        check_outputs([output, *list_output_paths(aligned_path)], input_paths)
    load_options = query_options.LoadOptions(**load_arguments)
    result_filter = ResultFilter(k, min_count=min_count)
    first, second = map(load_options.load_vectors, input_paths)
    alignment = Alignment(first, second)
    changes: Iterable[Change | Cw2vecError]
    if words:
        batch = split_arguments(words, first, split_list)
        for vectors in (first, second):
            OovReporter(vectors, load_options.quiet).report_lines(batch)
        changes = alignment.compute_changes(flatten_batch(batch), result_filter, neighbor_count)
    else:
        changes = alignment.find_most_changed(result_filter, neighbor_count)
    if aligned_path is not None:
        write_vectors(aligned_path, second.words, second.matrix @ alignment.rotation)
    write_results(output, _HEADER, [map(_format_change, changes)])


def _format_change(change: Change | Cw2vecError) -> QueryResult:
    if isinstance(change, Cw2vecError):
        return change
    return [(*change[:3], " ".join(change.first_neighbors), " ".join(change.second_neighbors))]
