"""`cw2vec scan`: find listed terms in running text, as written or disguised."""

from typing import Any

import click

from cw2vec_fast.cli import query_options
from cw2vec_fast.cli.query_output import check_output
from cw2vec_fast.cli.record_options import add_record_options

_HEADER = ("record", "term", "text", "offset", "score")


@click.command()
@click.argument("model")
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
@click.option("--terms", required=True, metavar="FILE", help="The terms to find, one on each line.")
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.5,
    help="Minimum score. Lower values find more disguises, with more false positives.",
)
@query_options.output_option
@add_record_options
@query_options.add_file_options
def command(
    model: str,
    texts: tuple[str, ...],
    terms: str,
    threshold: float,
    output: str,
    fields: tuple[str, ...],
    format: str | None,
    header: bool | None,
    delimiter: str | None,
    **load_arguments: Any,
) -> None:
    """Find listed terms in TEXT, as written or disguised.

    MODEL is a model or a vector file. Each TEXT has a text on each line, or is a record file that
    prepare reads; - is standard input. Each output line contains the record number, counted from 1
    across all files, the term, the matched text, its character offset from 0, and a score. A term
    as it is written scores 1.
    """
    from cw2vec_fast.corpus.word_list import read_word_list
    from cw2vec_fast.io.inputs import check_standard_input, expand_paths
    from cw2vec_fast.io.table_writer import open_table
    from cw2vec_fast.preparation.formats.source import ReadOptions
    from cw2vec_fast.preparation.raw_text import RecordReader
    from cw2vec_fast.text.scanner import TermScanner

    check_standard_input([model, terms, *texts])
    load_options = query_options.LoadOptions(**load_arguments)
    reader = RecordReader(
        ReadOptions(format, fields, header, delimiter, load_options.encoding, per_record=True)
    )
    files = expand_paths(texts)
    check_output(output, model, terms, *map(str, files))
    term_list = read_word_list(terms, load_options.encoding, keep_spaces=True)
    scanner = TermScanner(load_options.load_vectors(model, has_text_input=True), term_list)
    record_count = 0
    with open_table(output, _HEADER) as table:
        for batch in reader.read_text_batches(files, texts):
            matches = scanner.scan_records(batch, threshold, record_count + 1)
            for record_number, term, text, offset, score in matches:
                table.write_rows([(str(record_number), term, text, str(offset), score)])
            table.flush()
            record_count += len(batch)
