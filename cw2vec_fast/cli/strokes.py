"""`cw2vec strokes`: show the subword decomposition of words."""

import sys

import click

from cw2vec_fast.cli import options
from cw2vec_fast.cli.query_input import decode_argument
from cw2vec_fast.config.options import OPTIONS
from cw2vec_fast.config.settings import make_settings
from cw2vec_fast.io.display import select_escape_function


@click.command()
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--ngrams", is_flag=True, help="List the word's distinct stroke n-grams.")
@click.option("--min-n", default=OPTIONS["min_n"].default, help="Minimum n-gram length.")
@click.option("--max-n", default=OPTIONS["max_n"].default, help="Maximum n-gram length.")
@click.option(
    "--stroke-span",
    type=click.Choice(OPTIONS["stroke_span"].choices),
    default="word",
    help="Extract n-grams per word or per character. The default of train is character.",
)
@click.option("--components", is_flag=True, help="List each character's components, radical first.")
@options.strokes_option
@options.add_encoding_options
def command(
    words: tuple[str, ...],
    ngrams: bool,
    min_n: int,
    max_n: int,
    stroke_span: str,
    components: bool,
    strokes: str | None,
    encoding: str,
) -> None:
    """Show the strokes, n-grams or components of words.

    Strokes are 1 horizontal, 2 vertical, 3 left-falling, 4 right-falling or dot, and 5 turning.
    If WORD is omitted or is -, words are read from standard input.
    """
    from cw2vec_fast.io.inputs import STANDARD_STREAM, check_standard_input, read_lines
    from cw2vec_fast.subwords.character_tables.components import load_components
    from cw2vec_fast.subwords.character_tables.decomposition import (
        decompose_strokes,
        format_strokes,
        list_distinct_ngrams,
    )
    from cw2vec_fast.subwords.character_tables.strokes import load_strokes

    get_source = click.get_current_context().get_parameter_source
    sources = map(get_source, ("min_n", "max_n", "stroke_span"))
    if not ngrams and click.core.ParameterSource.COMMANDLINE in sources:
        raise click.UsageError("--min-n, --max-n and --stroke-span apply only with --ngrams")
    make_settings(min_n=min_n, max_n=max_n)  # Validates the values as training does.
    if components and (ngrams or strokes is not None):
        raise click.UsageError("--components cannot be combined with --ngrams or --strokes")
    reads_stdin = words in ((), (STANDARD_STREAM,))
    check_standard_input([strokes, STANDARD_STREAM if reads_stdin else None])

    table = load_components() if components else load_strokes(strokes, encoding)

    def format_features(word: str) -> str:
        if components:
            return " ".join(table.get(character, character) for character in word)
        features = decompose_strokes(
            list(word) if ngrams and stroke_span == "character" else [word], table
        )
        if ngrams:
            features = [
                ngram
                for sequence in features
                for ngram in list_distinct_ngrams(sequence, min_n, max_n)
            ]
        return format_strokes(" ".join(features))

    arguments = map(decode_argument, words)
    lines = (
        (line for _, line in read_lines(STANDARD_STREAM, encoding)) if reads_stdin else arguments
    )
    escape_cell = select_escape_function(sys.stdout)
    for line in lines:
        for word in line.split():
            cells = [cell and escape_cell(cell) for cell in (word, format_features(word))]
            # Without color=True, Click removes ANSI escape sequences from piped output.
            click.echo("\t".join(cells), color=True)
