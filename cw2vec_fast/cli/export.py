"""`cw2vec export`: convert a vector file to another format."""

import click

from cw2vec_fast.cli import options
from cw2vec_fast.cli.layout_options import add_layout_options


@click.command()
@click.argument("file")
@options.make_output_option(required=True, metavar="OUT", help="Output file; - is standard output.")
@click.option(
    "--format",
    type=click.Choice(["text", "binary", "numpy", "projector", "fasttext", "model"]),
    help="Output format.  [default: binary for .bin, numpy for .npy, fasttext for .fasttext, "
    "model for .cw2vec, otherwise text]",
)
@click.option(
    "--top", "--limit", type=click.IntRange(min=1), metavar="N", help="Keep the first N words."
)
@click.option(
    "--dim", type=click.IntRange(min=1), metavar="N", help="Reduce to N dimensions, by PCA."
)
@click.option(
    "--compact", is_flag=True, help="Write a quantized model, which supports only queries."
)
@add_layout_options
@options.add_encoding_options
def command(
    file: str,
    output: str,
    format: str | None,
    top: int | None,
    dim: int | None,
    compact: bool,
    encoding: str,
    vector_binary: bool | None,
    vector_header: bool | None,
    vector_dim: int | None,
) -> None:
    """Convert a model or vector file to another format.

    For numpy and projector, the words are written to a second file: vectors.words.txt for
    vectors.npy, and vectors.words.tsv for vectors.tsv. If a vector file is written as a model,
    subword rows are fitted to it, so that it composes unseen words.
    """
    from cw2vec_fast.embeddings.formats import list_output_paths, select_format
    from cw2vec_fast.embeddings.formats.names import UNSUPPORTED_SUFFIXES, VECTOR_SUFFIXES
    from cw2vec_fast.embeddings.loading import load
    from cw2vec_fast.errors import Cw2vecError
    from cw2vec_fast.io.inputs import get_content_suffix
    from cw2vec_fast.io.outputs import check_outputs

    if compact and (format or "model") != "model":
        raise Cw2vecError(f"--compact requires --format model, got --format {format}")
    if (
        compact
        and not format
        and get_content_suffix(output) in (*VECTOR_SUFFIXES, *UNSUPPORTED_SUFFIXES)
    ):
        raise Cw2vecError(f"--compact writes a model; --output must end in .cw2vec, got {output}")
    format = select_format(output, "model" if compact else format)
    check_outputs(list_output_paths(output, format), [file])
    vectors = load(file, encoding, top, binary=vector_binary, header=vector_header, dim=vector_dim)
    if dim is not None:
        vectors = vectors.reduce_dimensions(dim)
    if format == "model":
        from cw2vec_fast.embeddings.model import Model

        model = Model.from_vectors(vectors)
        vectors = model.compact() if compact else model
    vectors.save(output, format)
