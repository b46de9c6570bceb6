"""Read XML through expat. It receives no DTD and no entity, so it fetches and expands none."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache
from html import unescape
from html.entities import html5
from itertools import chain
from xml.parsers import expat

from cw2vec_fast.preparation.formats import wiki
from cw2vec_fast.preparation.formats.html import HIDDEN_TAGS, READING_TAGS
from cw2vec_fast.preparation.formats.source import (
    MAX_NESTING,
    MAX_RECORD_CHARACTERS,
    Record,
    Source,
)
from cw2vec_fast.preparation.jieba_tokenizer import HAN, HAN_CHARACTER
from cw2vec_fast.preparation.markup_removal import ENTITY, INLINE_TAGS, is_source_code

_PROLOG = re.compile(
    r"<\?xml\s[^<>]*>|<!DOCTYPE[^<>\[]*(?:\[\s*(?:(?:<[!?]|%).{0,16000}?)?\]\s*)?>", re.DOTALL
)
_MEDIAWIKI_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<mediawiki\b")
_CONTROL = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_METADATA_NAME = re.compile(
    r"url|link|href|src|class|(doc|gu|.*_)?id|docno|(pub|lastbuild|.*_)?(date|time)|timestamp"
    "|updated|published|language|generator|label",
    re.IGNORECASE,
)
_PROSE = re.compile(f"[{HAN}]{{5}}")  # Longer than the Han part of a date or a label.
# One ASCII token with a digit in it is a number, an identifier or a date.
_IDENTIFIER = re.compile(r"(?=\D*\d)[!-~]+( [\d:]+)?")
_WORD_TAGS = {"w", "c"}  # Annotated corpora use these for words and punctuation marks.
_INLINE_TAGS = INLINE_TAGS - {"label", "time"} | _WORD_TAGS | {"hi"}
_PRESENTATION_ATTRIBUTES = {"style", "face", "alt", "fontFamily"}
_MAX_LISTED_FIELDS = 100


class _ElementCollector:
    """Collects the text of each element and attribute, with its dotted path.

    The text of an inline element is part of its parent's text.
    """

    def __init__(self, source: Source, marked_tags: Container[str]) -> None:
        self._marked_tags = marked_tags  # The end of each is reported as an empty value.
        self.values: list[tuple[str, str]] = []
        self.buffered_size = 0
        self._source = source
        self._paths = [""]
        self._open_tags: list[tuple[str, bool]] = []  # Each name, and whether it is inline.
        self._parts: list[str] = []
        self._reading_depth = 0
        self._follows_element = False
        self._field_names = {name for field in source.options.fields for name in field.split(".")}
        self._inline_tags = _INLINE_TAGS - self._field_names

    def start(self, name: str, attributes: dict[str, str]) -> None:
        name, depth = name.rpartition(":")[2], len(self._open_tags)
        if depth > MAX_NESTING:
            self._source.check_limit(depth, MAX_NESTING, "levels of nesting")
        if (
            self._reading_depth
            or (name in READING_TAGS and self._open_tags[-1][0] == "ruby")
            or (attributes and attributes.get("tts:ruby") in ("text", "delimiter"))
        ):
            self._reading_depth += 1
            self._open_tags.append((name, True))
            return
        is_inline = depth > 1 and name in self._inline_tags
        if not is_inline:
            self._flush_text()
            self._paths.append(f"{self._paths[-1]}.{name}" if depth else "")
        elif self._follows_element and name not in _WORD_TAGS and name != "ruby":
            self._parts.append("\n")  # Such as <q> and <a> in a file of questions.
        self._follows_element = False
        self._open_tags.append((name, is_inline))
        for key, value in attributes.items():
            if self._field_names or not value.isascii() or "&#" in value:
                self._add_attribute(name, key.rpartition(":")[2], value)

    def end(self, _name: str) -> None:
        self._follows_element = not self._reading_depth
        if self._reading_depth:
            self._reading_depth -= 1
        name, is_inline = self._open_tags.pop()
        if not is_inline:
            self._flush_text()
            path = self._paths.pop()
            if name in self._marked_tags:
                self.values.append((path, ""))

    def data(self, text: str) -> None:
        if not self._reading_depth:
            self._parts.append(text)
            self._follows_element &= text.isspace()

    def _add_attribute(self, tag: str, key: str, value: str) -> None:
        value = ENTITY.sub(_resolve_entity, value)
        is_annotation = tag in _WORD_TAGS or key in _PRESENTATION_ATTRIBUTES
        if key in self._field_names or (_PROSE if is_annotation else HAN_CHARACTER).search(value):
            self.values.append((f"{self._paths[-1]}.@{key}", value))

    def _flush_text(self) -> None:
        if self._parts:
            if text := "".join(self._parts).strip():
                text = ENTITY.sub(_resolve_entity, text) if "&" in text else text
                self.values.append((self._paths[-1], text))
            self._parts = []
        self.buffered_size = 0


def _resolve_entity(entity: re.Match[str]) -> str:
    return unescape(entity[0]) if entity[0][1] == "#" else html5.get(entity[0][1:], " ")


def read_records(source: Source) -> Iterator[Record]:
    """Yield the text of each element and attribute of `source`, or each article of a wiki dump."""
    if _MEDIAWIKI_START.match(source.peek_text()):
        return wiki.read_articles(source, _parse_values(source, wiki.MARKED_TAGS))
    return _read_fields(source) if source.options.fields else _read_prose(source)


def _read_prose(source: Source) -> Iterator[str]:
    paths: set[str] = set()
    for path, text in _parse_values(source):
        is_metadata, may_be_code = _classify_path(path)
        if (
            (is_metadata and not _PROSE.search(text))
            or (may_be_code and is_source_code(text))
            or _IDENTIFIER.fullmatch(text)
        ):
            continue
        if path not in paths and len(paths) < _MAX_LISTED_FIELDS:
            paths.add(path)
            source.summary.add_fields([path.rpartition(".")[2].lstrip("@")])
        yield text


@lru_cache(maxsize=1024)
def _classify_path(path: str) -> tuple[bool, bool]:
    """Return whether `path` is metadata, and whether XHTML would hide its content."""
    names = path.split(".")
    return bool(_METADATA_NAME.fullmatch(names[-1].lstrip("@"))), not HIDDEN_TAGS.isdisjoint(names)


def _read_fields(source: Source) -> Iterator[str]:
    fields = source.options.fields
    source.summary.add_fields(fields)
    available: dict[str, None] = {}
    missing = set(fields)
    for path, text in _parse_values(source):
        # An element selects its descendants, but not its attributes.
        is_element = "@" not in path
        path = path.replace("@", "")
        selected = {
            field
            for field in fields
            if path.endswith(f".{field}") or (is_element and f".{field}." in path)
        }
        missing -= selected
        if missing and len(available) < _MAX_LISTED_FIELDS:
            available[path.strip(".")] = None
        if selected:
            yield text
    if missing:
        raise source.make_field_error(min(missing), available)


def _parse_values(source: Source, marked_tags: Container[str] = ()) -> Iterator[tuple[str, str]]:
    collector = _ElementCollector(source, marked_tags)
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = collector.start, collector.end
    parser.CharacterDataHandler = collector.data
    source.peek_text()  # The first chunk then contains the whole prolog.
    # News corpora such as Sogou's have many roots, bare ampersands and control characters.
    for chunk in chain(["<file>"], source.read_chunks(), [None]):
        text = _PROLOG.sub(lambda prolog: "\n" * prolog[0].count("\n"), chunk or "")
        text = _CONTROL.sub(" ", text).replace("&", "&amp;")
        collector.buffered_size += len(text)
        location, unit = f"line {parser.CurrentLineNumber}", "characters in an element"
        source.check_limit(collector.buffered_size, MAX_RECORD_CHARACTERS, unit, location)
        try:
            parser.Parse("</file>" if chunk is None else text, chunk is None)
        except expat.ExpatError as error:
            cause = "the file is truncated" if chunk is None else expat.ErrorString(error.code)
            raise source.make_error(f"invalid XML ({cause})", f"line {error.lineno}") from None
        yield from collector.values
        collector.values.clear()
