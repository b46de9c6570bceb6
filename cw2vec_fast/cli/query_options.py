"""Options of the commands that read a vector file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from cw2vec_fast.cli.layout_options import add_layout_options
from cw2vec_fast.cli.options import add_encoding_options, make_output_option

if TYPE_CHECKING:
    from cw2vec_fast.embeddings.vectors import Vectors

vector_encoding_option = click.option(
    "--vector-encoding",
    metavar="CODEC",
    help="Encoding of the words in FILE, if --encoding applies to another input.",
)
top_k_option = click.option(
    "-k", type=click.IntRange(min=1), default=10, help="Number of results per query."
)
exact_option = click.option(
    "--exact",
    is_flag=True,
    help="Do not resolve an out-of-vocabulary word as a variant or typo of a vocabulary word.",
)
correct_typos_option = click.option(
    "--correct-typos",
    is_flag=True,
    help="Correct every likely typo. By default, only nearly certain typos are corrected.",
)
quiet_option = click.option(
    "--quiet", "-q", is_flag=True, help="Do not report how out-of-vocabulary words were resolved."
)
limit_option = click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help="Read only the first N words of each vector file.",
)
min_count_option = click.option(
    "--min-count",
    type=click.IntRange(min=1),
    metavar="N",
    help="Omit results that occur fewer than N times in the corpus. Requires a model.",
)
candidates_option = click.option(
    "--candidates",
    "candidates_path",
    metavar="LIST",
    help="Limit the results to the words in the file LIST, such as the output of `cw2vec vocab`.",
)
weights_option = click.option(
    "--weights",
    type=click.Choice(["balanced", "counts", "none"]),
    help="Word weighting for --sentences. counts gives frequent words lower weights; balanced also "
    "keeps negations and adds subwords.  [default: balanced for a model, otherwise none]",
)
pretokenized_option = click.option(
    "--pretokenized",
    is_flag=True,
    help="Split sentences only at white space, instead of segmenting them by FILE's vocabulary.",
)
font_option = click.option(
    "--font", metavar="FILE", help="Font file for the labels.  [default: an installed font]"
)
output_option = make_output_option(
    default="-", help="Output file; - is standard output. A .csv suffix selects CSV."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def add_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option to `command` for each field of `LoadOptions` that controls reading."""
    return limit_option(add_encoding_options(vector_encoding_option(add_layout_options(command))))


def check_sentence_options(sentences: bool, weights: str | None, pretokenized: bool) -> None:
    """Raise `click.UsageError` if `weights` or `pretokenized` is set without `sentences`."""
    if not sentences and (weights or pretokenized):
        flag = "--weights" if weights else "--pretokenized"
        raise click.UsageError(f"{flag} applies only with --sentences")


def add_load_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option to `command` for each field of `LoadOptions`."""
    return exact_option(correct_typos_option(quiet_option(add_file_options(command))))


@dataclass(frozen=True)
class LoadOptions:
    """How to read a vector file and the query text. Each field is the option of the same name."""

    encoding: str
    vector_encoding: str | None = None
    limit: int | None = None
    exact: bool = False
    quiet: bool = False
    correct_typos: bool = False
    vector_binary: bool | None = None
    vector_header: bool | None = None
    vector_dim: int | None = None

    def __post_init__(self) -> None:
        if self.exact and self.correct_typos:
            raise click.UsageError("--exact and --correct-typos are mutually exclusive")

    def read_candidates(self, path: str | None) -> set[str] | None:
        """Return the words of the `--candidates` file at `path`, or None if `path` is None."""
        if path is None:
            return None
        if path == "-":
            raise click.UsageError("--candidates must be a file, got - (standard input)")
        from cw2vec_fast.corpus.word_list import read_word_list

        return read_word_list(path, self.encoding)

    def load_vectors(self, path: str, has_text_input: bool = False) -> Vectors:
        """Load a vector file.

        Args:
            path: The file, or "-" for standard input.
            has_text_input: Whether the command also reads text. If so, `encoding` applies to
                that text instead of the vector file.

        Returns:
            The vectors, configured according to `exact` and `correct_typos`.

        Raises:
            Cw2vecError: The encoding is unknown, or the file cannot be read.
        """
        from cw2vec_fast.embeddings.loading import load
        from cw2vec_fast.io.inputs import check_encoding

        check_encoding(self.encoding)
        encoding = self.vector_encoding or ("utf-8" if has_text_input else self.encoding)
        binary, header, dim = self.vector_binary, self.vector_header, self.vector_dim
        vectors = load(path, encoding, self.limit, binary=binary, header=header, dim=dim)
        if self.correct_typos:
            return vectors.with_typo_correction()
        return vectors.exact if self.exact else vectors
