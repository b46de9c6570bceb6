"""Escape words so that terminals and spreadsheets treat them as plain text."""

import os
import re
import stat
from collections.abc import Callable
from functools import partial
from typing import IO, Any

SPREADSHEET_SUFFIXES = (".csv", ".tsv")

# Control characters, line separators, and the marks that reorder the text after them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ESCAPE_SEQUENCE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4})")
_BLANK = re.compile(r"[\s\ufeff]*")
# A leading quote starts a field that includes later rows. A signed number is not a formula.
# In East Asian locales, full-width signs may start a formula too.
_FORMULA = re.compile(r'\s*(?:"|[=@＝＠].|[-+－＋](?!\d+(?:\.\d+)?%?$).)')


def _escape_match(match: re.Match[str]) -> str:
    return "".join(
        "\\x20" if character == " " else ascii(character)[1:-1] for character in match[0]
    )


escape_for_terminal: Callable[[str], str] = partial(_CONTROL.sub, _escape_match)
# Escapes only the field and line separators.
escape_for_pipe: Callable[[str], str] = partial(re.compile("[\t\r\n]").sub, _escape_match)


def escape_for_table(word: str) -> str:
    """Return `word` as a cell that is neither blank (TensorBoard drops those) nor a formula."""
    if blank := _BLANK.fullmatch(word):
        return _escape_match(blank) or "(empty)"
    cell = escape_for_terminal(word)
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_cell(cell: str) -> str:
    """Return the non-blank word that `escape_for_table` converted to `cell`."""
    if cell.startswith("'") and _FORMULA.match(cell, 1):
        cell = cell[1:]
    return _ESCAPE_SEQUENCE.sub(_unescape_control, cell)


def _unescape_control(match: re.Match[str]) -> str:
    character = chr(int(match[0][2:], 16))
    return character if escape_for_terminal(character) == match[0] else match[0]


def select_escape_function(stream: IO[Any]) -> Callable[[str], str]:
    """Return the escape function for `stream`. A regular file may be opened in a spreadsheet."""
    if stream.isatty():
        return escape_for_terminal
    return escape_for_table if stat.S_ISREG(os.fstat(stream.fileno()).st_mode) else escape_for_pipe
