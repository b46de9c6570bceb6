"""Each character's strokes, as the five classes "1" to "5" in writing order."""

import re
import unicodedata

from cw2vec_fast.io.inputs import PathLike, get_display_name, read_table_lines
from cw2vec_fast.io.tables import DELIMITERS, Schema, Table, find_columns
from cw2vec_fast.subwords.character_tables.bundled import read_table

# Unicode's stroke shapes are all turning strokes, except those listed under another class.
_SHAPES = {
    "5": "5フ乛乙乚ㄣ𠃋𠃌𠃍𠃊" + "".join(map(chr, range(0x31C0, 0x31E4))),
    "1": "1一㇐㇀",
    "2": "2丨〡㇑㇚亅",
    "3": "3ノ丿㇒㇓",
    "4": "4丶㇔㇏㇝乀",
}
STROKE_CLASSES = {shape: digit for digit, shapes in _SHAPES.items() for shape in shapes}

_NAMES = {
    "1": "横 提",
    "2": "竖 竖钩",
    "3": "撇",
    "4": "捺 点",
    "5": "折 横折 横撇 横钩 横折钩 横折提 横折弯 横折折 横斜钩 横折弯钩 横撇弯钩 横折折撇 "
    "横折折折 横折折折钩 竖提 竖折 竖弯 竖弯钩 竖折撇 竖折折 竖折折钩 撇点 撇折 斜钩 弯钩 卧钩",
}
_CLASS_BY_NAME = STROKE_CLASSES | {
    name: digit for digit, names in _NAMES.items() for name in names.split()
}
_TO_SIMPLIFIED = str.maketrans("橫豎點鉤鈎彎臥", "横竖点钩钩弯卧")
_CELL = re.compile(f"[^{DELIMITERS}\"':：、\\s]+")
_CHARACTER = re.compile(r"[^\d!-~]")
_HEADING = re.compile("(?i)stroke|[笔筆][画畫划劃顺順]")
# In order of priority: beside a stroke order column, the second pattern heads the stroke count.
_STROKE_COLUMNS = (r"[笔筆].?[顺順].*|.*(order|seq).*", r"strokes?|[笔筆][画畫划劃]")


def load_strokes(path: PathLike | None = None, encoding: str = "utf-8") -> dict[str, str]:
    """Return the bundled table, updated with the user's table at `path`, which is in `encoding`."""
    strokes = read_table("strokes")
    if path is not None:
        strokes.update(read_user_strokes(path, encoding))
    return strokes


def read_user_strokes(path: PathLike, encoding: str) -> dict[str, str]:
    """Read a user's stroke table.

    Args:
        path: The file.
        encoding: The file's codec.

    Returns:
        The stroke classes of each character in the file.

    Raises:
        Cw2vecError: A row is not a character and its strokes, or contradicts an earlier row.
    """
    table = Table(get_display_name(path), read_table_lines(path, encoding))
    expected = "one character and its strokes, such as '大 134', '大 一ノ丶' or '大 横,撇,捺'"
    schema = Schema(expected, _is_entry, _is_header, [_CELL], mixed_whitespace=False)
    strokes: dict[str, str] = {}
    for line_number, cells in table.read_items(schema):
        if not cells:
            continue
        character, digits = _parse_entry(cells, table.header)
        if len(character) != 1 or not digits:
            raise table.make_row_error(schema, line_number, " ".join(cells))
        if strokes.setdefault(character, digits) != digits:
            problem = f"{character} is {strokes[character]} on an earlier line"
            raise table.make_error(line_number, problem)
    return strokes


def _is_entry(cells: list[str]) -> bool:
    return any(len(cell) == 1 for cell in cells) and not _HEADING.search(" ".join(cells))


def _is_header(text: str) -> bool:
    """Return whether `text` names the strokes, or contains none and so cannot be an entry."""
    cells = _CELL.findall(text)
    return bool(_HEADING.search(text)) or not any(_parse_strokes([cell]) for cell in cells)


def _parse_entry(cells: list[str], header: list[str]) -> tuple[str, str]:
    """Return the character and its strokes, which are empty if `cells` contains none."""
    # A row number or a code point may come first.
    start = next((index for index, cell in enumerate(cells) if _CHARACTER.fullmatch(cell)), 0)
    character, *values = cells[start:]
    if len(header) > 2 and find_columns(header, "[汉漢]?字符?|char.*|hanzi"):
        header = re.sub("(?i)(strokes?) (?=order|seq|count)", r"\1", " ".join(header)).split()
        for pattern in _STROKE_COLUMNS:
            for column in find_columns(header, pattern):
                stop = len(cells) - len(header) + column + 1
                return character, _parse_strokes(cells[column:stop])
    if digits := _parse_strokes(values):
        return character, digits
    # Without a header, an extra column must equal the stroke count.
    for stroke_count, names in (values[:1], values[1:]), (values[-1:], values[:-1]):
        if stroke_count == [str(len(digits := _parse_strokes(names)))]:
            return character, digits
    return character, ""


def _parse_strokes(cells: list[str]) -> str:
    """Return the classes of one stroke per cell, or of one cell of strokes; empty if invalid."""
    cells = [unicodedata.normalize("NFKC", cell).translate(_TO_SIMPLIFIED) for cell in cells]
    # Some tables give a stroke two names, as in 横撇/横钩.
    names = [re.sub("/[横竖撇斜弯卧].*", "", cell) for cell in cells]
    if len(names) == 1 and set(names[0]) <= STROKE_CLASSES.keys():
        names = list(names[0])
    if not set(names) <= _CLASS_BY_NAME.keys():
        return ""
    return "".join(_CLASS_BY_NAME[name] for name in names)
