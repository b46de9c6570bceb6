"""`cw2vec phrases`: join collocations into single tokens."""

from typing import Any

import click

from cw2vec_fast.cli import options


@click.command()
@options.corpus_argument
@options.make_output_option(default="-", help="Output corpus; - is standard output.")
@click.option(
    "--min-count", default=5, metavar="N", help="Join only pairs that occur more than N times."
)
@click.option(
    "--threshold",
    type=float,
    metavar="R",
    help="Score threshold. A higher value joins fewer pairs.  [default: 100]",
)
@click.option(
    "--frequent-terms/--no-frequent-terms",
    default=None,
    help="Also join terms whose words are too frequent to reach the threshold.  "
    "[default: on, unless --threshold is specified]",
)
@click.option(
    "--save-dict", metavar="FILE", help="Write the phrases to FILE, for prepare --user-dict."
)
@options.add_encoding_options
@options.threads_option
@options.quiet_option
def command(**arguments: Any) -> None:
    """Join frequent word pairs into single tokens.

    Each CORPUS is segmented text, as for train. Han words are joined without a separator,
    and other words with _. Run the command again on its output to form longer phrases.
    """
    from cw2vec_fast.corpus.phrases import phrases

    phrases(**arguments)
