"""Select the text fields of records from a sample, and check the selection on every record."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, filterfalse

from cw2vec_fast.errors import warn
from cw2vec_fast.preparation.formats.source import Source

# A record's number (0 for a part of a JSON document), its dotted field paths, and their values.
FieldRecord = tuple[int, tuple[str, ...], list[str]]
# A CJK character, other than the unit of a date or time.
CJK = re.compile(r"[\u3040-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff](?<!\d[年月日时時分秒])")
_TWO_WORDS, _LETTER = re.compile(r"[^\W\d] [^\W\d]{2}"), re.compile(r"[^\W\d]")
# A field beside the text is not a label if it has a sentence, unless it is a title or a name.
_MIN_SENTENCE_LENGTH = 10
_SENTENCE = re.compile(r"\w[，。！？]|[^\0-\x7f]{30}")
_TITLE_SUFFIXES = ("title", "headline", "name", "标题", "標題", "名", "称", "稱")
_METADATA = re.compile(
    r"(?i)(.*[._ ])?(id|label|class|cat(egory)?|tags?|sentiment|date|time|url|(user|nick)name|user)"
    "|.*(标签|標籤|类别|類別|分类|分類|编号|序号|日期|时间|時間|用户名?|昵称)"
)


def peek_sample(records: Iterator[FieldRecord]) -> tuple[list[FieldRecord], Iterator[FieldRecord]]:
    """Return the first 1,000 `records` (fewer above 4M characters), and an iterator over all."""
    sample, size = list[FieldRecord](), 0
    while len(sample) < 1000 and size < 1 << 22 and (record := next(records, None)):
        sample.append(record)
        size += sum(map(len, record[2]))
    return sample, chain(sample, records)


def _find_paths(records: list[FieldRecord], *patterns: re.Pattern[str]) -> list[str]:
    """Return the paths that have a value in which one of `patterns` occurs."""
    found: dict[str, None] = {}
    for _, paths, values in records:
        for path, value in zip(paths, values, strict=False):
            if path not in found and not value.isdecimal():
                found.update((path, None) for pattern in patterns if pattern.search(value))
    return list(found)


def detect_field(source: Source, sample: list[FieldRecord]) -> list[str]:
    """Return the text field of `sample` in a list, if any. Raise `Cw2vecError` if ambiguous."""
    prose_paths = _find_paths(sample, CJK, _TWO_WORDS)
    paths = list(filterfalse(_METADATA.fullmatch, prose_paths))
    paths = (
        paths or list(filterfalse(_METADATA.fullmatch, _find_paths(sample, _LETTER))) or prose_paths
    )
    depth = min((path.count(".") for path in paths), default=0)
    for path in paths:
        if path.lower().split(".")[depth:] == ["text"]:
            return [path.rpartition(".")[2]]
    if len(paths) > 1:
        listing = ", ".join(paths)[:300]
        raise source.make_error(f"several fields contain text; select with --field: {listing}")
    return paths or ["text"] * any("text" in record[1] for record in sample)


def _match_paths(key: str, paths: Sequence[str]) -> list[int]:
    """Return the indices of the `paths` that contain `key`, ignoring case if none does exactly."""
    for fold in (str, str.lower):
        if indices := [
            index for index, path in enumerate(paths) if fold(key) in fold(f"^.{path}.")
        ]:
            break
    return indices


def select_text(
    source: Source, records: Iterator[FieldRecord], unit: str, columns: Sequence[str] | None = None
) -> Iterator[str]:
    """Select the text of each record.

    Args:
        source: The file, whose options specify the requested fields.
        records: The records of `source`.
        unit: The term for a record in messages, such as `line`.
        columns: The selected column names if `records` are table rows, otherwise None.

    Yields:
        The values of a record's selected fields, joined by newlines.

    Raises:
        MissingFieldError: No record has a requested field, or any text.
        Cw2vecError: The field was detected, and a record has text in another field.
    """
    sample, records = peek_sample(records)
    is_detected, is_table = not source.options.fields, columns is not None
    fields = columns or source.options.fields or detect_field(source, sample)
    is_default = [name.lower() for name in fields] == ["text"]
    available = dict.fromkeys(path for _, paths, _ in sample for path in paths)
    # A field matches any part of a path, but only its start if the sample has that exact path.
    exact_paths = set(map(str.lower, available))
    keys = {name: "^" * (name.lower() in exact_paths) + f".{name}." for name in fields}
    unmatched_fields, skipped_count, first_skipped = dict.fromkeys(fields or ["text"]), 0, 0

    @lru_cache(64)
    def split_indices(paths: tuple[str, ...]) -> tuple[list[int], list[int]]:
        selected: dict[int, None] = {}
        for name, key in keys.items():
            for index in _match_paths("" if name == "*" else key, paths):
                selected[index] = unmatched_fields.pop(name, None)
        return list(selected), [
            index for index in range(len(paths) * is_detected) if index not in selected
        ]

    # A Chinese field that occurs beside the selected text in the sample is ignored, as a label is.
    # In a table, Chinese metadata in a row without text indicates shifted cells, and is an error.
    records_with_text = [
        record
        for record in sample
        if is_detected
        and any(CJK.search(record[2][index]) for index in split_indices(record[1])[0])
    ]
    ignored_paths = set(_find_paths(records_with_text, CJK))
    source.summary.add_fields(fields, sorted(ignored_paths))
    previous_paths = None
    for record_number, paths, values in records:
        if paths is not previous_paths:
            selected, unselected = split_indices(previous_paths := paths)
        text = (
            values[selected[0]]
            if len(selected) == 1
            else "\n".join(values[index] for index in selected)
        )
        for index in unselected:
            if (value := values[index]).isascii():
                continue
            path = paths[index]
            is_sentence = (
                len(value) >= _MIN_SENTENCE_LENGTH
                and not path.lower().endswith(_TITLE_SUFFIXES)
                and _SENTENCE.search(value)
                and value not in text
            )
            if (selected and path in ignored_paths and not is_sentence) or not CJK.search(value):
                continue
            has_text, is_metadata = CJK.search(text), _METADATA.fullmatch(path)
            is_label = (is_metadata and not is_table) or (has_text and (is_metadata or is_default))
            if is_sentence or not is_label:
                reason = f"field {path!r} contains text that would not be read"
                advice = f"select with --field ('*' for all): {', '.join([*fields, path])}"
                location = f"{unit} {record_number}" * (record_number > 0)
                raise source.make_error(f"{reason}; {advice}", location)
            source.summary.add_fields((), [path])
        if not record_number and source.options.per_record and 0 < len(selected) != len(fields):
            reason = "expected records in JSON Lines, an array, or one object whose keys are IDs"
            raise source.make_error(f"{reason}; found the text in {paths[selected[0]]!r}")
        if selected:
            yield text
        elif record_number and not any(
            name.startswith(f"{path}.") for name in fields for path in paths
        ):
            skipped_count, first_skipped = skipped_count + 1, first_skipped or record_number
            if source.options.per_record:
                yield ""
        elif record_number:
            yield ""  # The path ends early, in a null or an empty list.
    if unmatched_fields and available:
        raise source.make_field_error(next(iter(unmatched_fields)), available)
    if skipped_count:
        source.summary.skipped_count += 0 if source.options.per_record else skipped_count
        details = f"{skipped_count:,}, such as {unit} {first_skipped}"
        warn(f"{source.name}: records without {', '.join(fields)}: {details}")
