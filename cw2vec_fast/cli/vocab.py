"""`cw2vec vocab`: count a corpus's words."""

import click

from cw2vec_fast.cli import options
from cw2vec_fast.config.options import OPTIONS, validate_option

_HEADER = ("word", "count")


@click.command()
@options.corpus_argument
@options.make_output_option(
    default="-", help="Output file; - is standard output. A .csv or .tsv suffix selects a table."
)
@click.option(
    "--min-count", default=OPTIONS["min_count"].default, help="Omit words with a lower count."
)
@options.add_encoding_options
@options.threads_option
@options.quiet_option
def command(
    corpus: tuple[str, ...],
    output: str,
    min_count: int,
    encoding: str,
    threads: int | None,
    quiet: bool,
) -> None:
    """Count the words of a corpus, for train --vocab.

    Each output line contains a word and its count. The most frequent word comes first.
    """
    from cw2vec_fast.corpus.counting import TokenCounts
    from cw2vec_fast.corpus.text_blocks import TokenType, open_source
    from cw2vec_fast.io.display import SPREADSHEET_SUFFIXES
    from cw2vec_fast.io.inputs import get_content_suffix
    from cw2vec_fast.io.outputs import check_outputs
    from cw2vec_fast.io.table_writer import open_table
    from cw2vec_fast.runtime.progress import Progress
    from cw2vec_fast.runtime.resources import count_usable_cpus

    validate_option("min_count", min_count)
    paths, documents = open_source(corpus, encoding)
    check_outputs([output], paths)
    with Progress(quiet) as progress:
        token_counts = TokenCounts(
            documents, TokenType.WORD, threads or count_usable_cpus(), progress
        )
    vocabulary, _ = token_counts.select_vocabulary(min_count)
    if get_content_suffix(output) not in SPREADSHEET_SUFFIXES:
        return vocabulary.save(output)
    with open_table(output, _HEADER) as table:
        # `open_table` writes the header only to CSV, but `read_vocabulary` requires it in TSV too
        # in order to unescape the words.
        if not table.is_csv:
            table.write_rows([_HEADER])
        table.write_rows(zip(vocabulary.words, map(str, vocabulary.counts.tolist()), strict=True))
