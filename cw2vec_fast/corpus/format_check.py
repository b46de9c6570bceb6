"""Reject corpus files whose format is not plain text with whitespace between the tokens."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import chain

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import (
    BYTE_ORDER_MARK,
    PathLike,
    get_content_suffix,
    get_display_name,
    read_bytes,
    transcode_to_utf8,
)
from cw2vec_fast.io.signatures import SIGNATURES, detect_format

# Contains a complete row of the widest vectors.
HEAD_BYTES = 1 << 17
_SAMPLE_LINES = 200
_MIN_LINE_FRACTION = 0.8
_PREPARABLE_SIGNATURES = ("tar", "zip", "parquet")

_VECTOR_HEADER = re.compile(
    r"\d+ (?P<dim>\d+) ?\r?\n[^ \n]* (?P<values>(?>-?\d+\.\d+(?:e[-+]?\d+)? ?)+)\r?\n", re.ASCII
)
_MARKUP = re.compile(r"\s*<(\?xml\s|!DOCTYPE\s|html[\s>]|mediawiki\s)", re.IGNORECASE)
_JSON = re.compile(r'\s*(\[\s*)*(\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*",)')
_JSON_RECORD = re.compile(r"""\s*\{\s*(["'])[^"']*\1\s*:.*\},?\s*$""")
# A Python or JSON list of strings, also in a cell. Segmented text has a space before a comma.
_TOKEN_LIST = re.compile(r"""[\[(]u?(["'])\1?[^\s"']+\1\1?(, ?u?["']|\])""")
_CONLL_U_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){9}$")
_ENTITY_TAG_ROW = re.compile(r"\S+([ \t]+\S+){0,3}[ \t]+(O|[BIMESLU]([-_][A-Za-z][\w.-]*)?)\s*$")
_POS_TAG_ROW = re.compile(r"(\d+[ \t]+)?\S*[^\0-\x7f]\S*([ \t]+[A-Za-z]{1,5}\d?)+\s*$")
_CSV_ROW = re.compile(r"\S[,;]\S")


def read_corpus_file(path: PathLike, encoding: str) -> Iterator[bytes]:
    """Yield the content of `path`, converted from `encoding` to UTF-8.

    Raises:
        Cw2vecError: The file has a binary signature, a word2vec header, or a structured format.
    """
    head, chunks = _peek_head(read_bytes(path))
    if key := detect_format(head):
        raise _make_error(
            path, SIGNATURES[key].description, "" if key in _PREPARABLE_SIGNATURES else None
        )
    head, chunks = _peek_head(transcode_to_utf8(chunks, path, encoding))
    _check_text_format(path, head.decode(errors="ignore").removeprefix(BYTE_ORDER_MARK), encoding)
    yield from chunks


def _peek_head(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first `HEAD_BYTES` of `chunks`, and an iterator over all of their bytes."""
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        if len(buffer) >= HEAD_BYTES:
            break
    # An empty chunk would signal the end of the file to a decoder.
    return bytes(buffer[:HEAD_BYTES]), chain(filter(None, [bytes(buffer)]), chunks)


def _check_text_format(path: PathLike, head: str, encoding: str) -> None:
    header = _VECTOR_HEADER.match(head)
    if header and str(len(header["values"].split())) == header["dim"]:
        raise _make_error(path, "a vector file", None)
    if detected := _detect_structured_format(head, get_content_suffix(path)):
        description, options = detected
        raise _make_error(
            path, description, options + f" --encoding {encoding}" * (encoding != "utf-8")
        )


def _detect_structured_format(head: str, suffix: str) -> tuple[str, str] | None:
    """Return the description of the format of `head`, and the options that `prepare` needs."""
    all_lines = head.splitlines()[:_SAMPLE_LINES]
    lines = [
        line for line in all_lines if line.strip() and not line.startswith(("# ", "-DOCSTART-"))
    ]

    def match_lines(pattern: re.Pattern[str], anchored: bool = True) -> bool:
        matches = map(pattern.match if anchored else pattern.search, lines)
        return sum(map(bool, matches)) >= max(1, _MIN_LINE_FRACTION * len(lines))

    if _MARKUP.match(head):
        return "HTML or XML", ""
    if suffix == ".csv" and match_lines(_CSV_ROW, anchored=False):
        return "a CSV table", ""
    if match_lines(_JSON_RECORD):
        return "JSON Lines", ""
    if match_lines(_TOKEN_LIST, anchored=False):
        return "a file of quoted token lists", " --format tokens"
    if _JSON.match(head) and (suffix == ".json" or len(lines) == 1 or lines[0].strip() in "[{"):
        return "JSON", " --format json"
    # Pairs of a user and an item have no blank lines between sentences, and no O tags.
    has_sentences = any(not line.strip() for line in all_lines[1:-1])
    has_tags = has_sentences or any(line.split()[-1] == "O" for line in lines)
    if (
        (match_lines(_CONLL_U_ROW) and "\t_" in head)
        or (has_tags and match_lines(_ENTITY_TAG_ROW))
        or (has_sentences and match_lines(_POS_TAG_ROW))
    ):
        return "a CoNLL file with one token on each line", " --format conll"
    return None


def _make_error(path: PathLike, description: str, prepare_options: str | None) -> Cw2vecError:
    """Return the error for a format. `prepare_options` is None if `prepare` cannot read it."""
    name = get_display_name(path)
    if prepare_options is None:
        return Cw2vecError(
            f"{name} is {description}, not text to learn from; keep it out of the corpus"
        )
    command = f"cw2vec prepare {shlex.quote(os.fspath(path))}{prepare_options} -o segmented.txt"
    return Cw2vecError(f"{name} is {description}, not plain segmented text; run: {command}")
