"""Select a file's reader by `--format`, then by its suffix, then by its first characters."""

import re
from collections.abc import Iterator
from pkgutil import resolve_name

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import get_content_suffix
from cw2vec_fast.io.signatures import detect_format
from cw2vec_fast.preparation.formats import conll, tagged, token_lists
from cw2vec_fast.preparation.formats.source import Record, Source

# Each format's reader, as `module:function`, and its file name suffixes. A reader is imported on
# first use, because compiling the patterns of all readers would slow every start.
FORMATS: dict[str, tuple[str, str]] = {
    "text": ("source:Source.read_lines", ""),
    "csv": ("rows:read_csv", ".csv"),
    "tsv": ("rows:read_csv", ".tsv .tab"),
    "excel": ("excel:read_records", ".xlsx .xlsm .xlsb .xls .ods"),
    "parquet": ("parquet:read_records", ".parquet .pq"),
    "json": ("json:read_records", ".json"),
    "jsonl": ("json:read_records", ".jsonl .ndjson"),
    "html": ("html:read_records", ".html .htm .xhtml .shtml"),
    "xml": ("xml:read_records", ".xml .rss .atom .ttml"),
    "markdown": ("markdown:read_records", ".md .markdown"),
    "subtitles": ("subtitles:read_records", ".srt .vtt .ass .ssa"),
    "wiki": ("wiki:read_extracted", ""),
    "tagged": ("tagged:read_records", ""),
    "conll": ("conll:read_records", ".conllu .conll .conllx .bio .bmes"),
    "tokens": ("token_lists:read_records", ""),
}
SUFFIX_FORMATS = {suffix: name for name in FORMATS for suffix in FORMATS[name][1].split()}
_START_PATTERNS = {
    "json": r'\s*((\[\s*)?\{\s*"|\[\s*"[^"\n]*"\s*,\s*")',
    "subtitles": r"\s*(WEBVTT\b|\[Script Info\]|\d+\n[\d:,.]+ --> )",
    "html": r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b",
    "xml": r"(?i)\s*<(\?xml|mediawiki\b|doc>\s*<)",
}
# The pattern of a table row in a text file, by delimiter. Unless the delimiter is a tab, the row
# must start or end with a label.
_ROW_PATTERNS = {"\t": r".\t"} | {
    delimiter: rf"^(\d+|__label__\S+)[{delimiter}]|[{delimiter}](-?\d[\d.]*|__label__\S+)$"
    + (rf"|[^\0-\x7f][{delimiter}][A-Za-z_]+$" if delimiter != " " else "")
    for delimiter in ",;| "
}


def read_source(source: Source) -> Iterator[Record]:
    """Yield the records of `source` and set its `format`. Raise `Cw2vecError` if it is invalid."""
    declared_format = source.options.format or SUFFIX_FORMATS.get(get_content_suffix(source.name))
    source.format = source.options.format or _detect_format(source, declared_format)
    try:
        records = resolve_name(f"{__name__}.{FORMATS[source.format][0]}")(source)
        yield from records if source.options.format else tagged.detect_tags(source, records)
    except Cw2vecError as error:
        if declared_format or source.format in ("text", "tagged", "parquet"):
            raise
        raise Cw2vecError(f"{error} (detected as {source.format}; see --format)") from error


def _detect_format(source: Source, declared_format: str | None) -> str:
    if declared_format in ("excel", "parquet") or detect_format(source.first_bytes, "parquet"):
        return declared_format or "parquet"
    head, options = source.peek_text(), source.options
    if declared_format in (None, "xml") and re.match(r'\s*<doc [^>\n]*\btitle="', head):
        return "wiki"
    if declared_format in (None, "tsv") and not options.fields and conll.is_conll(head):
        return "conll"
    if (
        declared_format in (None, "json", "jsonl")
        and not options.fields
        and token_lists.is_token_list(head)
    ):
        return "tokens"
    if name := declared_format or next(
        (name for name, pattern in _START_PATTERNS.items() if re.match(pattern, head)), None
    ):
        return name
    if options.fields or options.delimiter or options.header is not None:
        return "csv"
    lines = [line.strip() for line in head.split("\n") if line.strip()]
    for delimiter, pattern in _ROW_PATTERNS.items():
        if sum(bool(re.search(pattern, line)) for line in lines) >= max(2, 0.9 * (len(lines) - 1)):
            source.options = options._replace(delimiter=delimiter)
            return "tsv" if delimiter == "\t" else "csv"
    return "text"
