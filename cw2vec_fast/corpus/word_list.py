"""Read a list of words, such as stop words or non-compositional words."""

import json
import re

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.csv_rows import detect_delimiter, read_rows
from cw2vec_fast.io.inputs import Line, PathLike, get_display_name, read_table_lines
from cw2vec_fast.io.tables import ANY_DELIMITER, find_columns

_WORD_COLUMN = "(stop[ _]?)?words?|terms?|tokens?|(停用)?[词詞][语語汇彙条條]?|单词|單詞"
_HEADER_SEARCH_LINES = 6
# A lone bracket or quote is a stop word, so JSON is recognized by a whole first string.
_JSON_START = re.compile(r"""([\[{]\s*)+("[^\n]+?"|'\w[^\n]*?')\s*[,:\]]""")
_IGNORED_LINE = re.compile(r'"?#.*\w|sep=.$|[\t,;]{2,}$|$')
_WORD_AND_COUNT = re.compile(r"(\S+) \d+")
_SLASH = re.compile(r"(?<=[^\W\0-\x7f])/(?=[^\W\0-\x7f])")  # Between Chinese words.
_LATIN_LETTER = re.compile("[A-Za-z]")
_CELL = re.compile(r' *"((?:[^"]|"")+)"(?![^\t,;])|([^\t,;|，；、]+)')


def read_word_list(
    path: PathLike,
    encoding: str,
    option: str = "--encoding",
    keep_phrases: bool = False,
    keep_spaces: bool = False,
) -> set[str]:
    """Read words from lines, a JSON array of strings, or a table with a column headed `word`.

    Tabs, commas, semicolons, `|`, `、` and spaces separate the words of a line. A punctuation mark
    that is alone on its line, or between spaces, is a word.

    Args:
        path: The file.
        encoding: The file's codec.
        option: The option that specifies `encoding`, for error messages.
        keep_phrases: Read an ASCII entry such as `New York` as the word `New_York`, unless it is
            the file's only entry.
        keep_spaces: Keep an entry with a Latin letter, such as `iPhone 15`, whole.

    Returns:
        The distinct words.

    Raises:
        Cw2vecError: The file cannot be decoded, contains no word, or is JSON of another shape.
    """
    name = get_display_name(path)
    lines = list(read_table_lines(path, encoding, option))
    content = "\n".join(text for _, text in lines).strip()
    if _JSON_START.match(content):
        entries = _parse_json(content, name)
    else:
        lines = [line for line in lines if not _IGNORED_LINE.match(line[1].strip())]
        entries = _read_word_column(lines, name, keep_spaces)
    words = set()
    for entry in entries:
        if keep_spaces and _LATIN_LETTER.search(entry):
            words.add(" ".join(entry.split()))
            continue
        is_phrase = keep_phrases and len(entries) > 1 and entry.isascii()
        words.update(["_".join(entry.split())] if is_phrase else entry.split())
    if not (words := words - {""}):
        raise Cw2vecError(f"{name} contains no words")
    return words


def _parse_json(content: str, name: str) -> list[str]:
    expected = 'expected one JSON array of strings, such as ["的", "和"], or a word on each line'
    try:
        value = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Cw2vecError(f"{name}: invalid JSON ({error}); {expected}") from None
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise Cw2vecError(f"{name}: {expected}")
    return value


def _read_word_column(lines: list[Line], name: str, keep_spaces: bool) -> list[str]:
    """Return the column that a header names, or every entry of `lines` if there is no header."""
    # In the output of `cw2vec vocab`, a word may be a number or contain a separator.
    pairs = [_WORD_AND_COUNT.fullmatch(text.strip()) for _, text in lines]
    first_tokens = [pair[1] for pair in pairs if pair]
    if len(first_tokens) == len(lines) > 1 and not all(map(str.isascii, first_tokens)):
        return first_tokens
    for index, (_, text) in enumerate(lines[:-1][:_HEADER_SEARCH_LINES]):
        if not find_columns(ANY_DELIMITER.findall(text), _WORD_COLUMN):
            continue
        delimiter = detect_delimiter([lines[index]], "\t,;|，；")
        if delimiter:
            rows = list(read_rows(lines[index:], name, delimiter, strict=False))
        else:
            rows = [(line_number, text.split()) for line_number, text in lines[index:]]
        header = [cell.strip(' "') for cell in rows[0][1]]
        if len(header) == 1 and index == 0:
            return _split_lines(lines[1:], keep_spaces)
        columns = find_columns(header, _WORD_COLUMN)
        # Otherwise the line lists words, such as 单词, that only resemble a header.
        if len(header) > 1 and columns and all(len(cells) > columns[0] for _, cells in rows):
            if delimiter:
                return [cells[columns[0]].strip() for _, cells in rows[1:]]
            # pandas prints no heading above its index column.
            return [cells[columns[0] + (len(cells) > len(header))] for _, cells in rows[1:]]
    return _split_lines(lines, keep_spaces)


def _split_lines(lines: list[Line], keep_spaces: bool) -> list[str]:
    # A number after Latin words is a count only if most lines have one.
    numbered_count = sum(any(map(str.isdecimal, text.split())) for _, text in lines)
    keep_numbers = keep_spaces and numbered_count <= max(1, len(lines) // 2)
    return [entry for _, text in lines for entry in _split_line(text, keep_numbers)]


def _split_line(text: str, keep_numbers: bool) -> list[str]:
    """Return the entries of `text`, without the numbers and tags beside a word: `沙发 500 n`."""
    text = _SLASH.sub("、", text.strip())
    entries = [
        quoted.replace('""', '"') or plain.strip() for quoted, plain in _CELL.findall(text)
    ] or [text]
    if keep_numbers and len(entries) == 1 and text.isascii() and _LATIN_LETTER.match(text):
        return entries
    tokens = " ".join(entries).split()
    words = [token for token in tokens if not token.isdecimal()]
    if len(words) < len(tokens) <= 4:
        words = [word for word in words if not word.isascii()] or words
        if len(words) == 1:
            return words
    if text.count(" ") > 1 and not any(map(str.isalnum, tokens)):
        return text.split()
    return entries + [token for token in text.split() if len(token) == 1 and token in ",;|，；、"]
