"""`cw2vec prepare`: convert raw text to a segmented corpus."""

from typing import Any

import click

from cw2vec_fast.cli import options
from cw2vec_fast.cli.record_options import add_record_options


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.make_output_option(default="-", help="Output corpus; - is standard output.")
@add_record_options
@click.option(
    "--per-record",
    is_flag=True,
    help="Write exactly one line for each record, even an empty one, instead of each sentence.",
)
@click.option(
    "--user-dict",
    "user_dictionaries",
    multiple=True,
    metavar="FILE",
    help="Words that must not be split: 'word [frequency] [tag]' on each line; can be repeated.",
)
@click.option(
    "--stopwords", multiple=True, metavar="FILE", help="Words to remove; can be repeated."
)
@click.option(
    "--dict-encoding",
    default="utf-8",
    show_default=True,
    metavar="CODEC",
    help="Encoding of --user-dict and --stopwords.",
)
@click.option(
    "--script",
    type=click.Choice(["simplified", "traditional", "keep"]),
    default="simplified",
    show_default=True,
    help="The script of the output.",
)
@click.option("--keep-punctuation", is_flag=True, help="Keep punctuation, symbols and emoji.")
@click.option("--characters", is_flag=True, help="Write each character as a token, not each word.")
@options.threads_option
@options.add_encoding_options
@options.quiet_option
def command(**arguments: Any) -> None:
    """Convert raw Chinese text to a segmented corpus.

    Each INPUT is a file, a directory, a zip or tar archive, or - for standard input, and may be
    compressed. It contains plain text, records (CSV, Excel, Parquet, JSON), markup (HTML, XML,
    Markdown, subtitles, a Wikipedia dump) or tagged words. The output has one sentence on each
    line, with a space between words. A summary of what was read goes to standard error.
    """
    from cw2vec_fast.preparation import prepare

    prepare(**arguments)
