"""Read JSON Lines with `json`, and other JSON with ijson's streaming parser."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

from cw2vec_fast.errors import require_extra
from cw2vec_fast.io.inputs import enumerate_lines
from cw2vec_fast.preparation.formats.fields import FieldRecord, select_text
from cw2vec_fast.preparation.formats.source import MAX_NESTING, MAX_RECORD_CHARACTERS, Source

_EventPair = tuple[tuple[str, str], tuple[str, str]]  # Two consecutive events and their values.
_PART_CHARACTERS = 1 << 20
_SAMPLE_EVENTS = 1000
# Without `strict`, a string may contain a literal tab.
_decode_json = json.JSONDecoder(strict=False).decode
_JSON_LINES = re.compile(r"\s*(\{.*\}[ \t]*\n[\s\ufeff]*(\{|\Z)|\[.*\][ \t]*\n\s*\[)")
# Python writes NaN and Infinity, which are not JSON.
_STRING_OR_NAN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity', re.DOTALL)
# Truncating a text inside an emoji leaves half of a surrogate pair.
_LONE_SURROGATE = re.compile(
    r"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|[c-fC-F]\w\w(?<!\\u[dD][89abAB].{8}))"
)


def read_records(source: Source) -> Iterator[str]:
    """Yield the text of each record of `source`: a line, or an item of an outermost array."""
    head = source.peek_text().lstrip()
    if _JSON_LINES.match(head) or (source.format == "jsonl" and re.fullmatch(r"\{.*", head)):
        source.format = "jsonl"
        yield from select_text(source, _read_lines(source), "line")
    elif head:
        yield from select_text(source, _read_document(source), "record")


def format_scalar(value: object) -> str:
    """Format `value` as a CSV cell. Dates, booleans and nulls give an empty string."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return f"{value:.15g}" if math.isfinite(value) else ""
    return str(value) if type(value) is int else ""


def flatten_record(
    record_number: int,
    value: Any,
    fields: Sequence[str],
    to_text: Callable[[Any], str] = format_scalar,
) -> FieldRecord:
    """Group the scalars of a nested value by dotted path. Lists add nothing to a path.

    Args:
        record_number: The one-based position of the record in its file.
        value: Nested dictionaries and lists.
        fields: The requested fields, which may be numeric keys at the top level.
        to_text: Converts a scalar.

    Returns:
        The record number, the paths, and the newline-separated scalars of each path.

    Raises:
        RecursionError: `value` is nested more than `MAX_NESTING` levels deep.
    """
    groups: dict[str, list[str]] = {}
    _collect_scalars(value, groups, "", 0, fields, to_text)
    return _join_groups(record_number, groups)


def _collect_scalars(
    value: Any,
    groups: dict[str, list[str]],
    path: str,
    depth: int,
    fields: Sequence[str],
    to_text: Callable[[Any], str],
) -> None:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        for key, item in value.items():
            item_path = _extend_path(path, str(key), fields)
            if isinstance(item, str):
                groups.setdefault(item_path, []).append(item)
            else:
                _collect_scalars(item, groups, item_path, depth + 1, (), to_text)
    elif isinstance(value, (list, tuple)) and value:
        for item in value:
            is_number = isinstance(item, (int, float))  # In a list, a label or a measurement.
            _collect_scalars(None if is_number else item, groups, path, depth + 1, (), to_text)
    else:
        groups.setdefault(path, []).append(to_text(value))


def _join_groups(record_number: int, groups: dict[str, list[str]]) -> FieldRecord:
    return record_number, tuple(groups), list(map("\n".join, groups.values()))


def _extend_path(path: str, key: str, fields: Sequence[str]) -> str:
    """Append `key` to `path`, unless it is a row index, as pandas writes, and not in `fields`."""
    if key.isdecimal() and key not in fields:
        return path
    return f"{path}.{key}" if path else key


def _read_lines(source: Source) -> Iterator[FieldRecord]:
    fields = source.options.fields
    for record_number, line in enumerate_lines(source.read_chunks(), source.name):
        if line and not line.isspace():
            try:
                yield flatten_record(record_number, _decode_json(line), fields)
            except ValueError as error:
                cause = re.sub(r"line \d+ | \(char \d+\)", "", str(error))
                reason = f"invalid JSON ({cause}); JSON Lines has one whole object on each line"
                raise source.make_error(reason, f"line {record_number}") from None
            except RecursionError:
                location = f"line {record_number}"
                source.check_limit(MAX_NESTING + 1, MAX_NESTING, "levels of nesting", location)


def _is_keyed_by_id(events: list[_EventPair], fields: Sequence[str]) -> bool:
    """Return whether `events` start an object of objects, several of which have all `fields`."""
    key_counts, depth = Counter[str](), 0
    for (previous, key), (event, _) in events:
        if depth < 2 and event in ("start_array", "string", "number"):
            return False
        if depth == 2 and previous == "map_key" and event == "string" and not key.isdecimal():
            key_counts[key.lower()] += 1
        depth += event.startswith("start_") - event.startswith("end_")
    return all(key_counts[name.lower()] > 1 for name in fields)


def _read_document(source: Source) -> Iterator[FieldRecord]:
    """Yield each item of the outermost arrays, and each member of an object keyed by ID."""
    groups: dict[str, list[str]] = {}
    stack: list[str] = []  # The path of each open array and object.
    path, size, record_number, is_complete = "", 0, 1, True
    events = pairwise(chain([("", "")], _read_events(source)))
    sample = list(islice(events, _SAMPLE_EVENTS))
    # The depth of the outermost open array. An object keyed by ID is read as an array.
    array_depth = int(_is_keyed_by_id(sample, source.options.fields or ["text"]))
    for (previous, _), (event, value) in chain(sample, events):
        if event == "map_key":
            if len(stack) == array_depth:  # An ID is not part of a path.
                continue
            is_top_level = len(stack) == array_depth + 1
            path = _extend_path(stack[-1], value, source.options.fields if is_top_level else ())
            if not array_depth and path in groups:  # The next row of a pandas column.
                yield _join_groups(0, groups)
                groups, size = {}, 0
            continue
        if event == "start_map" or event == "start_array":
            stack.append(path)
            if not array_depth and event == "start_array":
                array_depth = len(stack)
            if len(stack) > MAX_NESTING:
                source.check_limit(
                    len(stack), MAX_NESTING, "levels of nesting", f"record {record_number}"
                )
            continue
        if event == "end_map" or event == "end_array":
            path = stack.pop()
            if previous == "start_array":
                groups.setdefault(path, [])
            array_depth = array_depth if len(stack) >= array_depth else 0
        else:
            is_text = event == "string" or (event == "number" and previous == "map_key")
            text = str(value) if is_text else ""
            groups.setdefault(path, []).append(text)
            size += len(text) + 1
        is_item = len(stack) == array_depth
        is_member = not array_depth and len(stack) == 1 and event == "end_map" and len(groups) > 0
        is_part = size > _PART_CHARACTERS
        if is_part and source.options.per_record:
            source.check_limit(size, MAX_RECORD_CHARACTERS, "characters in a record")
            is_part = False
        is_empty_item = source.options.per_record and is_item and array_depth > 0
        if (groups or is_empty_item) and (is_item or is_member or is_part):
            yield _join_groups(
                record_number if array_depth and is_complete and is_item else 0, groups
            )
            groups, size, record_number, is_complete = (
                {},
                0,
                record_number + is_item,
                is_item or is_member,
            )


def _read_standard_json(source: Source) -> Iterator[str]:
    """Yield the text in chunks, replacing what `json` accepts and ijson rejects."""
    pending: list[str] = []
    pending_size, quote = 0, ""  # `quote` is '"' if the next chunk starts inside a string.
    for chunk in chain(source.read_chunks(), [None]):
        # Splitting after a comma keeps each literal and escape sequence in one chunk.
        start, comma, remainder = ("", "", "") if chunk is None else chunk.rpartition(",")
        if chunk is not None and not comma:
            pending.append(chunk)
            pending_size += len(chunk)
            source.check_limit(pending_size, MAX_RECORD_CHARACTERS, "characters in a value")
            continue
        text = "".join([*pending, start, comma]).replace("\t", " ")
        pending, pending_size = [remainder], len(remainder)
        if "NaN" in text or "Infinity" in text:
            text = _STRING_OR_NAN.sub(lambda match: match[1] or "null", quote + text)[len(quote) :]
        unescaped = text.replace("\\\\", "") if '\\\\"' in text else text
        quote = '"' * ((len(quote) + unescaped.count('"') - unescaped.count('\\"')) % 2)
        yield _LONE_SURROGATE.sub(r"\\u0020", text)


def _read_events(source: Source) -> Iterator[tuple[str, str]]:
    with require_extra("text"):
        import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    line_number, value_size = 1, 0
    for text in chain(filter(None, _read_standard_json(source)), [""]):
        location = f"line {line_number} or later"
        try:
            if text:
                parser.send(text.encode())
            else:
                parser.close()
        except ArithmeticError, SystemError:  # ijson raises these for thousands of digits.
            raise source.make_error("invalid JSON (a number is too large)", location) from None
        except (ijson.JSONError, ValueError) as error:
            cause = error.args[0]
            cause = cause.decode(errors="replace") if isinstance(cause, bytes) else str(error)
            reason = " near ".join(part.strip() for part in cause.split("\n")[:2] if part.strip())
            raise source.make_error(f"invalid JSON ({reason})", location) from None
        value_size = 0 if events else value_size + len(text)
        source.check_limit(value_size, MAX_RECORD_CHARACTERS, "characters in a value", location)
        line_number += text.count("\n")
        yield from events
        events.clear()
