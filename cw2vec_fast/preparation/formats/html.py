"""Read HTML through lxml's event interface."""

import re
from collections.abc import Iterable, Iterator

from cw2vec_fast.errors import require_extra
from cw2vec_fast.preparation.formats.source import Source
from cw2vec_fast.preparation.jieba_tokenizer import HAN_CHARACTER
from cw2vec_fast.preparation.markup_removal import BLOCK_TAGS, INLINE_TAGS
from cw2vec_fast.preparation.sentences import BATCH_CHARACTERS

HIDDEN_TAGS = frozenset({"script", "style", "noscript", "template", "iframe", "svg", "math"})
READING_TAGS = frozenset({"rt", "rp", "rtc"})  # The pronunciation above a character.

_INLINE_TAGS = INLINE_TAGS | READING_TAGS
_FORMATTING_TAGS = INLINE_TAGS - {"ruby", "rb"}
# Such a tag ends an unclosed `svg` or `math` element, as in a browser.
_BREAKOUT_TAGS = BLOCK_TAGS - {"title", "link"}
# A noncharacter that is appended to the input, to detect a comment or script that never ends.
_END_MARKER = "\ufdd0"
# A `noscript` or `template` element with more Han characters is content, or else is unclosed.
_MAX_NOTICE_LENGTH = 100
_BLOCK_TAG = re.compile(r"</?(?:p|div|br|li|td|h[1-6]|body|html)\b", re.IGNORECASE)


class _TextCollector:
    """An lxml parser target that collects the visible text of each block."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self.unclosed: tuple[str, str] | None = None  # The opening markup, and all text after it.
        self._parts: list[str] = []
        self._hidden_tag = ""
        self._hidden_depth = 0
        self._hidden_parts: list[str] = []
        self._in_ruby = self._in_reading = self._has_reading = False

    def start(self, tag: str, _attributes: object) -> None:
        if tag in _FORMATTING_TAGS:
            return
        if self._hidden_tag and self._hidden_tag in ("svg", "math") and tag in _BREAKOUT_TAGS:
            self._hidden_tag = ""
        if self._hidden_tag:
            self._hidden_depth += tag == self._hidden_tag
            if tag not in _INLINE_TAGS:
                self._hidden_parts.append("\n")
        elif tag in HIDDEN_TAGS:
            self._hidden_tag, self._hidden_depth, self._hidden_parts = tag, 1, []
        elif tag not in _INLINE_TAGS:
            self._end_block()
        elif tag in READING_TAGS:
            self._in_reading, self._has_reading = True, False
        elif tag in ("ruby", "rb"):  # The end tag of a reading is optional.
            self._in_ruby, self._in_reading = True, False

    def end(self, tag: str) -> None:
        if tag in _FORMATTING_TAGS:
            return
        if tag == self._hidden_tag:
            self._hidden_depth -= 1
            if not self._hidden_depth:
                self._end_hidden()
        elif self._hidden_tag or tag in HIDDEN_TAGS:
            return
        elif tag not in _INLINE_TAGS:
            self._end_block()
        elif tag in READING_TAGS:
            self._in_reading = False
        elif tag == "ruby":
            self._in_ruby = self._in_reading = False

    def data(self, text: str) -> None:
        if self._hidden_tag:
            self._hidden_parts.append(text)
        elif not self._in_reading:
            if self._parts or not text.isspace():
                self._parts.append(text)
        elif han := HAN_CHARACTER.search(text):
            # Han characters after a phonetic reading are base text: the reading is unclosed.
            if han.start() or self._has_reading or not self._in_ruby:
                self._in_reading = False
                self._parts.append(text[han.start() :])
        else:
            self._has_reading = True

    def comment(self, text: str) -> None:
        self._check_unclosed("<!--", text)

    def close(self) -> None:
        self._end_block()

    def limit_block(self) -> None:
        """End the current block at its last newline if it is long, to bound the memory."""
        if sum(map(len, self._parts)) > BATCH_CHARACTERS:
            complete, _, remainder = "".join(self._parts).rpartition("\n")
            self.blocks.append(complete or remainder)
            self._parts = [remainder] if complete else []

    def _end_hidden(self) -> None:
        tag, content, self._hidden_tag = self._hidden_tag, "".join(self._hidden_parts), ""
        if tag in ("noscript", "template") and (
            len(HAN_CHARACTER.findall(content)) > _MAX_NOTICE_LENGTH
        ):
            self._end_block()
            self.blocks.append(content.removesuffix(_END_MARKER))
        else:
            self._check_unclosed(f"<{tag}", content)

    def _check_unclosed(self, opening: str, content: str) -> None:
        if content.endswith(_END_MARKER):
            self.unclosed = opening, content[:-1]

    def _end_block(self) -> None:
        self._in_reading = False
        if self._parts:
            if text := "".join(self._parts).removesuffix(_END_MARKER).strip():
                self.blocks.append(text)
            self._parts = []


def read_records(source: Source) -> Iterator[str]:
    """Yield the visible text of each block of the HTML file `source`."""
    with source.translate_parse_errors("HTML"):
        yield from extract_blocks(source.read_chunks())


def extract_blocks(chunks: Iterable[str]) -> Iterator[str]:
    """Yield the visible text of each block of the HTML document in `chunks`."""
    with require_extra("text"):
        from lxml import etree

    collector = _TextCollector()
    parser = etree.HTMLParser(target=collector, encoding="utf-8", huge_tree=True)
    for chunk in chunks:
        parser.feed(chunk.encode())
        collector.limit_block()
        yield from collector.blocks
        collector.blocks.clear()
    parser.feed(_END_MARKER.encode())
    parser.close()
    yield from collector.blocks
    if collector.unclosed:
        opening, content = collector.unclosed
        # Otherwise the file is truncated inside a script or a style sheet.
        if opening not in ("<script", "<style") or _BLOCK_TAG.search(content):
            # No later occurrence of `opening` is closed either.
            pattern = opening if opening == "<!--" else f"{opening}[^<>]*>?"
            yield from extract_blocks([re.sub(pattern, " ", content, flags=re.IGNORECASE)])
