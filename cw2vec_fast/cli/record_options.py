"""Options of the commands that read record files. Each is a field of `ReadOptions`."""

from collections.abc import Callable

import click

_field_option = click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME",
    help="A column, key or dotted path that contains text, or * for all; can be repeated.  "
    "[default: text, or the only text field]",
)
_format_option = click.option(
    "--format",
    metavar="NAME",
    help="Input format: text, csv, tsv, excel, parquet, json, jsonl, html, xml, markdown, "
    "subtitles, wiki, tagged, conll or tokens.  [default: detected]",
)
_header_option = click.option(
    "--header/--no-header",
    default=None,
    help="Whether a table has a header row.  [default: detected; an ambiguous row is data]",
)
_delimiter_option = click.option(
    "--delimiter",
    metavar="CHAR",
    help="The character between the cells of CSV or TSV, or 'tab'.  [default: detected]",
)


def add_record_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the parameters `fields`, `format`, `header` and `delimiter` to `command`."""
    return _field_option(_format_option(_header_option(_delimiter_option(command))))
