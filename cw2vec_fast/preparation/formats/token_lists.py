"""Read segmented text with one list of tokens on each line, in JSON or Python syntax."""

import ast
import json
import re
from collections.abc import Iterator

from cw2vec_fast.io.inputs import enumerate_lines
from cw2vec_fast.preparation.formats.fields import FieldRecord, select_text
from cw2vec_fast.preparation.formats.json import flatten_record
from cw2vec_fast.preparation.formats.source import DeferredRecord, Source

_TOKEN_KEYS = ("tokens", "words")
_MAX_MEAN_TOKEN_LENGTH = 3
_UNSEGMENTED_RUN = re.compile("[一-鿿，。]{20}")


def read_records(source: Source) -> Iterator[DeferredRecord]:
    """Yield the tokens of each line of `source`: a list, or a field that is a list or a string.

    Raises:
        Cw2vecError: A line is not a list or an object, or a detected file has unsegmented text.
    """
    for text in select_text(source, _read_lines(source), "line"):
        if not source.options.format and (sentence := _UNSEGMENTED_RUN.search(text)):
            raise source.make_error(f"expected tokens, found the sentence {sentence[0]!r}")
        yield DeferredRecord(str, text.replace("\n", " "), segmented=True)


def is_token_list(head: str) -> bool:
    """Return whether `head` starts with lines that are lists of short strings."""
    if not re.match(r"\s*[\[{].*[\]}][ \t]*\n", head):
        return False
    try:
        lists = [_parse_line(line) for line in head.split("\n")[:-1][:20] if line.strip()]
    except ValueError:
        return False
    lengths: list[int] = []
    for tokens in lists:
        if not isinstance(tokens, list):
            return False
        lengths += [len(token) if isinstance(token, str) else 1 << 20 for token in tokens]
    is_json_array = len(lists) == 1 and head.lstrip().startswith('["')
    return not is_json_array and 0 < sum(lengths) <= _MAX_MEAN_TOKEN_LENGTH * len(lengths)


def _read_lines(source: Source) -> Iterator[FieldRecord]:
    for line_number, line in enumerate_lines(source.read_chunks(), source.name):
        if line.strip():
            try:
                value = _parse_line(line, unwrap=not source.options.fields)
                record = {"text": value} if isinstance(value, list) else value
                yield flatten_record(line_number, record, source.options.fields)
            except ValueError, RecursionError:
                reason = f"expected a list of tokens or an object, found {line[:40]!r}"
                raise source.make_error(reason, f"line {line_number}") from None


def _parse_line(line: str, unwrap: bool = True) -> object:
    """Parse a JSON or Python literal. `unwrap` replaces an object by its list of tokens."""
    try:
        try:
            value = json.loads(line)
        except ValueError:
            value = ast.literal_eval(line.strip())
    except (SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError(line) from error
    if unwrap and isinstance(value, dict) and "text" not in value:
        return next((value[key] for key in _TOKEN_KEYS if isinstance(value.get(key), list)), value)
    return value
