"""`cw2vec info`: print the metadata of a vector file."""

from typing import Any

import click

from cw2vec_fast.cli import options, query_options
from cw2vec_fast.cli.layout_options import add_layout_options
from cw2vec_fast.cli.query_output import check_output


@click.command()
@click.argument("file")
@query_options.json_option
@query_options.output_option
@query_options.limit_option
@add_layout_options
@options.add_encoding_options
def command(file: str, as_json: bool, output: str, **load_arguments: Any) -> None:
    """Print a file's format, size and training settings.

    FILE is a model, fastText or word2vec file. Each output line contains a name and a value,
    separated by a tab.
    """
    from cw2vec_fast.config.summary import format_setting
    from cw2vec_fast.io.table_writer import open_table, write_json

    as_json = check_output(output, file, as_json=as_json)
    metadata = query_options.LoadOptions(**load_arguments).load_vectors(file).info()
    if as_json:
        return write_json(output, metadata)
    settings = metadata.pop("settings", {})
    with open_table(output, ("name", "value")) as table:
        entries = [*metadata.items(), *settings.items()]
        table.write_aligned([(name, format_setting(value)) for name, value in entries])
