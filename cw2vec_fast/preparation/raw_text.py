"""Read the records of files and archives. Text, CSV and JSON Lines need no optional library."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import batched, repeat
from pathlib import Path

from cw2vec_fast.errors import Cw2vecError, warn
from cw2vec_fast.io.inputs import (
    PathLike,
    check_encoding,
    get_content_suffix,
    get_display_name,
    open_input,
    read_text,
    split_lines,
)
from cw2vec_fast.preparation import formats
from cw2vec_fast.preparation.formats import archives
from cw2vec_fast.preparation.formats.source import ReadOptions, Record, Source, get_record_text
from cw2vec_fast.preparation.summary import ReadSummary

# Files that a browser saves with a page, and that Windows and Office create in a directory.
_ASSET = re.compile(
    r"(\.(css|js|png|jpe?g|gif|webp|svg|ico|woff2?)|/(thumbs\.db|desktop\.ini|~\$[^/]+))\Z",
    re.IGNORECASE,
)
_RECORDS_PER_BATCH = 64


class RecordReader:
    """Reads records with `options`, and counts files, fields and skipped records in `summary`.

    Raises:
        Cw2vecError: The format, delimiter or encoding of `options` is invalid.
    """

    def __init__(self, options: ReadOptions) -> None:
        check_encoding(options.encoding)
        if options.format not in (None, *formats.FORMATS):
            raise Cw2vecError(
                f"--format {options.format}: choose from {', '.join(formats.FORMATS)}"
            )
        delimiter = "\t" if options.delimiter in ("tab", r"\t") else options.delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise Cw2vecError(
                f"--delimiter {delimiter!r}: expected 'tab', or one character other than a quote"
            )
        self.summary = ReadSummary()
        self._options = options._replace(delimiter=delimiter)
        self._asset_names: list[str] = []

    def read_records(
        self, files: Sequence[PathLike], required: Collection[PathLike] = ()
    ) -> Iterator[tuple[str, Record]]:
        """Yield every record of `files` in order, including empty ones, with its file's name.

        Images, styles and scripts are skipped with a warning, unless they are in `required`.
        """
        for path in self._select_files(files, required):
            yield from self._read_file(path)

    def read_text_batches(
        self, files: Sequence[PathLike], required: Collection[PathLike] = ()
    ) -> Iterator[list[str]]:
        """Yield the texts of `files` in batches. `required` is as in `read_records`.

        Unless its suffix or an option specifies a format, a file's lines are read whole and are
        yielded as soon as they arrive. Detection would drop columns, and wait for a sample.
        """
        options = self._options
        is_table = options.fields or options.delimiter or options.header is not None
        for path in self._select_files(files, required):
            suffix = get_content_suffix(path)
            has_format = is_table or suffix in formats.SUFFIX_FORMATS or options.format
            if suffix in archives.SUFFIXES or (has_format and options.format != "text"):
                texts = (get_record_text(record) for _, record in self._read_file(path))
                yield from map(list, batched(texts, _RECORDS_PER_BATCH, strict=False))
            else:
                yield from split_lines(read_text(path, options.encoding), path)
        if unread := ", ".join(self.summary.unread_fields):
            warn(f"fields that contain text were not read: {unread}; select them with --field")

    def _read_file(self, path: PathLike) -> Iterator[tuple[str, Record]]:
        name = get_display_name(path)
        with open_input(path) as stream:
            size = Path(path).stat().st_size if Path(path).is_file() else None
            source = Source(name, stream, self._options, self.summary)
            yield from self._read_source(source, archives.ExtractionLimit(name, size), 1)

    def _select_files(
        self, files: Sequence[PathLike], required: Collection[PathLike]
    ) -> Iterator[PathLike]:
        for path in files:
            if path in required or not self._skip_asset(get_display_name(path)):
                yield path
        if self._asset_names:
            count, first = len(self._asset_names), self._asset_names[0]
            warn(f"skipped images, styles, scripts and system files: {count:,}, such as {first}")

    def _skip_asset(self, name: str) -> bool:
        if is_asset := bool(_ASSET.search(name)):
            self._asset_names.append(name)
        return is_asset

    def _read_source(
        self, source: Source, limit: archives.ExtractionLimit, depth: int
    ) -> Iterator[tuple[str, Record]]:
        suffix = get_content_suffix(source.name)
        is_workbook = "excel" in (self._options.format, formats.SUFFIX_FORMATS.get(suffix))
        if (is_workbook and suffix not in archives.SUFFIXES) or not archives.is_archive(source):
            yield from zip(repeat(source.name), formats.read_source(source))
            self.summary.file_counts[source.format] += 1
            return
        source.check_limit(depth, archives.MAX_DEPTH, "nested archives")
        for member in archives.open_members(source, limit):
            if not self._skip_asset(member.name):
                with member.translate_parse_errors("part of an archive"):
                    yield from self._read_source(member, limit, depth + 1)
