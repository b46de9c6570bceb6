"""Handle bytes that are invalid in a file's encoding: raise an error, or replace and count them.

The mode is a context variable, so it applies to every reader that a command uses.
"""

import codecs
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cw2vec_fast.errors import Cw2vecError, warn
from cw2vec_fast.io.signatures import SIGNATURES, detect_format

# This error handler inserts a lone surrogate, because valid text may contain U+FFFD.
MARKER_HANDLER, ERROR_MARKER = "cw2vec-mark", "\udfff"
codecs.register_error(MARKER_HANDLER, lambda error: (ERROR_MARKER, error.end))

_MAX_REPORTED_FILES = 5
_PREPARE_FORMATS = ("zip", "tar", "parquet")
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
_MIXED_ADVICE = "; if the inputs differ in encoding, prepare the files of each encoding separately"
_SUPERSETS = {
    "big5": "cp950 or big5hkscs",
    "cp950": "big5hkscs",
    "big5hkscs": "cp950",
    "gb2312": "gb18030",
    "gbk": "gb18030",
}

_replacement_counts: ContextVar[Counter[str] | None] = ContextVar("replaced", default=None)


@contextmanager
def set_decode_error_mode(errors: str) -> Iterator[None]:
    """Set the decode error mode for the `with` block.

    Args:
        errors: `replace` makes readers replace invalid bytes. `strict` keeps the current mode.

    Raises:
        Cw2vecError: `errors` has another value.
    """
    if errors not in ("strict", "replace"):
        raise Cw2vecError(f"--encoding-errors must be strict or replace, not {errors!r}")
    if errors == "strict":
        yield
        return
    counts: Counter[str] = Counter()
    token = _replacement_counts.set(counts)
    try:
        yield
    finally:
        _replacement_counts.reset(token)
    if len(counts) > _MAX_REPORTED_FILES:
        warn(f"invalid bytes replaced: {counts.total():,} in all, in {len(counts):,} files")


def is_replace_mode() -> bool:
    """Return whether readers currently replace invalid bytes."""
    return _replacement_counts.get() is not None


def replace_markers(text: str) -> tuple[str, int]:
    """Return `text` with U+FFFD for each `ERROR_MARKER` and NUL, and the replacement count."""
    count = text.count(ERROR_MARKER) + text.count("\0")
    return text.replace(ERROR_MARKER, "\ufffd").replace("\0", "\ufffd") if count else text, count


def report_replacements(name: str, count: int, encoding: str) -> None:
    """Record and warn of `count` replacements in the file `name`, which was read as `encoding`."""
    counts = _replacement_counts.get()
    if count and counts is not None:
        counts[name] += count
        if len(counts) <= _MAX_REPORTED_FILES:
            warn(f"{name}: invalid bytes replaced: {count:,} (it was read as {encoding})")


def check_file_format(name: str, head: bytes, encoding: str, option: str) -> None:
    """Reject a file whose invalid bytes are explained by a binary signature or a byte order mark.

    Args:
        name: The file's name in messages.
        head: The file's first bytes.
        encoding: The codec in use.
        option: The option that specifies `encoding`.

    Raises:
        Cw2vecError: The file is binary, or has the byte order mark of another encoding.
    """
    if file_format := detect_format(head):
        advice = (
            "; for a corpus, run cw2vec prepare on it" if file_format in _PREPARE_FORMATS else ""
        )
        raise Cw2vecError(
            f"{name} is {SIGNATURES[file_format].description}, not plain text{advice}"
        )
    bom_codec = next(
        (codec for codec, boms in _BYTE_ORDER_MARKS.items() if head.startswith(boms)), ""
    )
    if not codecs.lookup(encoding).name.startswith(bom_codec):
        raise Cw2vecError(
            f"{name}: byte 0 is not {encoding} text, but the byte order mark of {bom_codec}; "
            f"specify {option} {bom_codec}" + _MIXED_ADVICE * (option == "--encoding")
        )


def format_advice(encoding: str, option: str, is_wrong_encoding: bool, detected: str = "") -> str:
    """Return advice for bytes that are invalid in `encoding`, which `option` specifies.

    `replace` is suggested only if not `is_wrong_encoding`. `detected` is the right codec, if known.
    """
    codec = codecs.lookup(encoding).name
    *common, last = (other for other in ("utf-8", "gb18030", "big5", "utf-16") if other != codec)
    candidates = detected or _SUPERSETS.get(codec) or f"{', '.join(common)} or {last}"
    advice = f"specify the file's encoding (such as {candidates}) with {option}"
    if not is_wrong_encoding:
        return f"{advice}, or skip invalid bytes with --encoding-errors replace"
    return advice + _MIXED_ADVICE * (option == "--encoding")
