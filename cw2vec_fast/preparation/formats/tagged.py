"""Read text whose words have part-of-speech tags, as in `的/u`, and remove the tags."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from cw2vec_fast.corpus.tags import TAG_SUFFIX, are_tagged
from cw2vec_fast.preparation.formats.source import DeferredRecord, Record, Source
from cw2vec_fast.preparation.jieba_tokenizer import HAN

_SAMPLE_CHARACTERS = 2000
# People's Daily numbers each paragraph, and annotates some characters with their reading.
_ANNOTATION = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}/m|\{[a-z]+\d\}")
_TAG_SUFFIX = re.compile(TAG_SUFFIX)
_OPENING_BRACKET = re.compile(r"\[(?<!\S.)(?=\S)")
# Prefilters: three consecutive tags, and a Han run that is long or untagged.
_TAG = r"[/_#(][A-Za-z][\w)\]-]{0,24}"
_TAG_SEQUENCE = re.compile(rf"{_TAG}(?:[ \t\u3000]+\S{{1,12}}?{_TAG}){{2}}", re.ASCII)
_UNTAGGED_WORD = rf"[{HAN}](?:(?![{HAN}/_#({{])|[{HAN}]{{5}})"  # Slow to compile, and rarely used.


def read_records(source: Source) -> Iterator[DeferredRecord]:
    """Yield each line of `source` as segmented text, without its tags."""
    return (DeferredRecord(_remove_tags, line, segmented=True) for line in source.read_lines())


def detect_tags(source: Source, records: Iterable[Record]) -> Iterator[Record]:
    """Yield `records`, with the tagged ones as segmented text without tags.

    Each record is classified separately. The first records only decide the ambiguous ones, such
    as a single tagged word, and whether the summary of `source` reports tagged text.
    """
    records, first_records, sample = iter(records), [], ""
    for record in records:
        first_records.append(record)
        if not isinstance(record, str):
            break
        if len(sample := f"{sample}\n{record[:_SAMPLE_CHARACTERS]}") > _SAMPLE_CHARACTERS:
            break
    is_tagged_file = are_tagged(sample.split())
    untagged_word = re.compile(_UNTAGGED_WORD) if is_tagged_file else None
    known_tags = set(_TAG_SUFFIX.findall(sample))
    if is_tagged_file and source.format == "text":
        source.format = "tagged"
    for record in chain(first_records, records):
        if not isinstance(record, str):
            is_tagged = False
        elif untagged_word:
            is_tagged = not untagged_word.search(record) or _has_tags(record, known_tags)
        elif " " in record or "\t" in record or "\u3000" in record:  # Faster than the search.
            is_tagged = bool(_TAG_SEQUENCE.search(record)) and are_tagged(record.split())
        else:
            is_tagged = False
        yield DeferredRecord(_remove_tags, str(record), segmented=True) if is_tagged else record


def _has_tags(record: str, known_tags: set[str]) -> bool:
    """Return whether at least half of the tokens of `record`, in a tagged file, have a tag."""
    tokens, tags = record.split(), _TAG_SUFFIX.findall(record)
    return 2 * len(tags) >= len(tokens) and (len(tags) > 1 or known_tags.issuperset(tags))


def _remove_tags(text: str) -> str:
    if "{" in text or "-" in text:
        text = _ANNOTATION.sub("", text)
    text = _TAG_SUFFIX.sub("", text)
    return _OPENING_BRACKET.sub("", text) if "[" in text else text
