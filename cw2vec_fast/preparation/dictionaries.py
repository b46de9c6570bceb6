"""Read user dictionaries, in jieba's format, and lists of stop words."""

import json
import re
from itertools import dropwhile

from cw2vec_fast.corpus.word_list import read_word_list
from cw2vec_fast.errors import Cw2vecError, warn
from cw2vec_fast.io.inputs import PathLike, get_display_name, read_table_lines
from cw2vec_fast.preparation.jieba_tokenizer import HAN

MAX_WORD_CHARACTERS = 200

# A proverb may contain a full-width comma, so it ends a cell only before a frequency or a tag.
_CELL_SEPARATOR = re.compile(r"[\t,;]|[，；|](?=\s*[0-9a-z]|\s*$)")
# Chinese has no spaces inside a phrase, so a space between Han characters separates two words.
_WORD_SEPARATOR = re.compile(
    rf"\s*[、，；|]\s*|(?<=[{HAN}])\s*/\s*(?=[{HAN}])|(?<=[{HAN}])\s+(?=[{HAN}])"
)
_FREQUENCY = re.compile(r"\d{1,12}(\.0+)?|\d(\.\d+)?[eE]\+?0?\d")
_TAG = re.compile(r"[A-Za-z_]+\d?")
# After a Latin word, only these are tags. Other words continue a phrase, as in "deep learning".
_NOUN_TAG = re.compile("n[rstzx]?|nrt|nrfg|eng|[vx]|vn|ORG|PER|LOC")
_COMMENT = re.compile(r"#(\s|$)")
_HEADER = re.compile(r'sep=.$|\S+[\s,;"]+(freq|count|[词詞][频頻性])', re.IGNORECASE)
_INVALID_FREQUENCY = re.compile(r"(^|[^\0-\x7f] )[-+]?[\d.]+$")
_JSON_START = re.compile(r"""[\[{]\s*($|["'\[{])""")
_EXPECTED_LINE = "a word with an optional frequency and tag, as in '云计算 500 n'"


def read_stopwords(path: PathLike, encoding: str) -> set[str]:
    """Read the word list `path` in `encoding`. A phrase is spelled as in the output: `of_the`."""
    return read_word_list(path, encoding, "--dict-encoding", keep_phrases=True)


def read_user_dictionary(path: PathLike, encoding: str) -> dict[str, int | None]:
    """Read a user dictionary, and warn about invalid lines.

    Args:
        path: A file of jieba's entries or of word lists, or a JSON array of strings.
        encoding: The file's codec.

    Returns:
        The frequency of each word, or None where the file gives none.

    Raises:
        Cw2vecError: The file cannot be decoded, or has no valid entry.
    """
    name = get_display_name(path)
    lines = [
        (line_number, line.strip())
        for line_number, line in read_table_lines(path, encoding, "--dict-encoding")
        if line.strip().strip('\t,;" ') and not _COMMENT.match(line.strip())
    ]
    if lines and _JSON_START.match(lines[0][1]):
        return _parse_json("\n".join(line for _, line in lines), name)
    words: dict[str, int | None] = {}
    invalid_count, reason = 0, ""
    for line_number, line in lines:
        if not words and _HEADER.match(line):
            continue
        if entries := _parse_line(line, is_only_line=len(lines) == 1):
            words |= entries
        else:
            invalid_count += 1
            reason = reason or f"line {line_number} ({line[:40]!r}) is not {_EXPECTED_LINE}"
    if not words:
        raise Cw2vecError(f"{name}: {reason or 'the dictionary has no words'}")
    if invalid_count:
        warn(f"{name}: {reason}; lines skipped: {invalid_count:,}")
    return words


def _parse_json(text: str, name: str) -> dict[str, int | None]:
    try:
        words = json.loads(text)
    except ValueError, RecursionError:
        words = None
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        raise Cw2vecError(
            f"{name}: expected one JSON array of strings, or on each line {_EXPECTED_LINE}"
        )
    return dict.fromkeys(" ".join(word.split()) for word in words)


def _parse_line(line: str, is_only_line: bool) -> dict[str, int | None]:
    """Return the entries of `line`, or an empty dictionary if it is invalid."""
    cells = [cell for raw in _CELL_SEPARATOR.split(line) if (cell := raw.strip().strip('"'))]
    if len(cells) == 1:
        cells = _split_at_spaces(cells[0])
    elif not "".join(cells).isascii():  # A row number or a tag may come first.
        cells = list(dropwhile(lambda cell: cell.isdecimal() or _NOUN_TAG.fullmatch(cell), cells))
    entry, *attributes = cells or [""]
    attributes = " ".join(attributes).split()
    frequencies = [round(float(cell)) for cell in attributes if _FREQUENCY.fullmatch(cell)]
    unknown = [
        cell for cell in attributes if not (_FREQUENCY.fullmatch(cell) or _TAG.fullmatch(cell))
    ]
    entry = " ".join(entry.split())
    if unknown and is_only_line and not frequencies and not any(map(str.isascii, unknown)):
        words = [word for cell in cells for word in _WORD_SEPARATOR.split(cell)]
    elif unknown or (not attributes and _INVALID_FREQUENCY.search(entry)):
        return {}
    else:
        words = [word for word in _WORD_SEPARATOR.split(entry) if word]
        if len(words) > 2 and len(entry.split()) > 1 and entry.count(" ") >= len(words):
            words = " ".join(words).split()  # A space-separated list that has Latin words.
        elif attributes and "，" in entry:  # A proverb with its frequency.
            words = [entry]
        elif len(words) == 2 and "，" in entry and not is_only_line:  # A proverb, or two words.
            words.append(entry)
    if not all(0 < len(word) <= MAX_WORD_CHARACTERS for word in words):
        return {}
    # With several numbers, as in "1,500", the frequency is ambiguous and is ignored.
    return dict.fromkeys(words, frequencies[0] if len(frequencies) == 1 else None)


def _split_at_spaces(line: str) -> list[str]:
    """Separate a trailing frequency and tag, in either order, from the phrase of `line`."""
    parts = line.split()
    end = len(parts)
    if end > 2 and _FREQUENCY.fullmatch(parts[-2]) and _is_tag(parts[-1], follows_ascii=False):
        end -= 2
    else:
        end -= end > 1 and bool(_FREQUENCY.fullmatch(parts[-1]))
        end -= end > 1 and _is_tag(parts[end - 1], parts[end - 2][-1].isascii())
    return [" ".join(parts[:end]), *parts[end:]]


def _is_tag(cell: str, follows_ascii: bool) -> bool:
    if follows_ascii:
        return bool(_NOUN_TAG.fullmatch(cell))
    return bool(_TAG.fullmatch(cell)) and (cell.islower() or cell.isupper() or len(cell) == 2)
