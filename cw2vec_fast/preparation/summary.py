"""The statistics that `prepare` reports when it ends."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from cw2vec_fast.io.display import escape_for_terminal

_MAX_LISTED_FIELDS = 10
_EXAMPLE_COUNT = 8
_EXAMPLE_SAMPLE_CHARACTERS = 1000  # At the start of each batch.
_MAX_EXAMPLE_CANDIDATES = 10_000
# Han characters are U+3400-U+9FFF, and planes 2 and 3.
_SUPPLEMENTARY_HAN = re.compile("[\U00020000-\U0003ffff]")
_HAN_FLAGS = bytes(0x34 <= byte <= 0x9F for byte in range(256))
_SEPARATOR_FLAGS = bytes(byte in b" \n" for byte in range(256))
_ZERO_FLAGS = bytes(byte == 0 for byte in range(256))
_NON_HAN_TOKEN = re.compile(r"(?<!\S)[^\s\u3400-\u9fff\U00020000-\U0003ffff]\S{0,19}")


@dataclass
class ReadSummary:
    """The files of each format, the fields, and the number of skipped records."""

    file_counts: Counter[str] = field(default_factory=Counter)
    fields: list[str] = field(default_factory=list)
    unread_fields: list[str] = field(default_factory=list)
    skipped_count: int = 0

    def add_fields(self, names: Iterable[str], text_fields: Iterable[str] = ()) -> None:
        """Record that `names` were read, out of the `text_fields` that contain Chinese."""
        self.fields = list(dict.fromkeys([*self.fields, *names]))[:_MAX_LISTED_FIELDS]
        unread = [
            path
            for path in dict.fromkeys([*self.unread_fields, *text_fields])
            if not any(f".{name}." in f".{path}." for name in self.fields)
        ]
        self.unread_fields = unread[:_MAX_LISTED_FIELDS]


@dataclass
class TextCounts:
    """Counts of the records' text before cleaning, and of the corpus."""

    record_count: int = 0
    input_character_count: int = 0
    input_han_count: int = 0
    output_han_count: int = 0
    token_count: int = 0
    non_han_token_count: int = 0
    non_han_examples: Counter[str] = field(default_factory=Counter)

    def add(self, other: TextCounts) -> None:
        """Add the counts of `other`."""
        self.record_count += other.record_count
        self.input_character_count += other.input_character_count
        self.input_han_count += other.input_han_count
        self.output_han_count += other.output_han_count
        self.token_count += other.token_count
        self.non_han_token_count += other.non_han_token_count
        self.non_han_examples.update(other.non_han_examples)
        if len(self.non_han_examples) > _MAX_EXAMPLE_CANDIDATES:
            self.non_han_examples = Counter(dict(self.non_han_examples.most_common(100)))


def count_text(text: str, corpus: str) -> TextCounts:
    """Count the Han characters of `text`, and those and the tokens of `corpus`."""
    units = _encode_code_units(corpus)
    high_bytes = units[1::2]
    is_han = _make_bitmap(high_bytes, _HAN_FLAGS)
    is_separator = _make_bitmap(units[::2], _SEPARATOR_FLAGS) & _make_bitmap(
        high_bytes, _ZERO_FLAGS
    )
    is_token_start = is_separator << 8 | 1
    token_count = is_separator.bit_count()
    sample = corpus[:_EXAMPLE_SAMPLE_CHARACTERS].rpartition("\n")[0]
    return TextCounts(
        input_character_count=len(text),
        input_han_count=_make_bitmap(_encode_code_units(text)[1::2], _HAN_FLAGS).bit_count(),
        output_han_count=is_han.bit_count(),
        token_count=token_count,
        non_han_token_count=token_count - (is_token_start & is_han).bit_count(),
        non_han_examples=Counter(_NON_HAN_TOKEN.findall(sample)),
    )


def _encode_code_units(text: str) -> bytes:
    """Return `text` as UTF-16, in which the high byte of a code unit identifies a Han character."""
    units = text.encode("utf-16-le", "replace")
    if len(units) > 2 * len(text) and _SUPPLEMENTARY_HAN.search(text):
        return _SUPPLEMENTARY_HAN.sub("一", text).encode("utf-16-le", "replace")
    return units


def _make_bitmap(data: bytes, flags: bytes) -> int:
    """Return an integer whose bit 8i is `flags[data[i]]`. NumPy would cost each process 10 MB."""
    return int.from_bytes(data.translate(flags), "little")


def format_summary(summary: ReadSummary, counts: TextCounts) -> list[str]:
    """Return the lines that report `summary` and `counts`, with control characters escaped."""
    formats = ", ".join(
        f"{name} ({count:,} file{'s' * (count > 1)})" for name, count in summary.file_counts.items()
    )
    fields = f"; fields: {', '.join(summary.fields)}" if any(summary.fields) else ""
    unread = f"; not read: {', '.join(summary.unread_fields)}" if summary.unread_fields else ""
    tokens = f"tokens: {counts.token_count:,} written"
    if counts.non_han_token_count:
        tokens += f", {counts.non_han_token_count / counts.token_count:.0%} not Chinese"
    if examples := counts.non_han_examples.most_common(_EXAMPLE_COUNT):
        tokens += f", such as {' '.join(token for token, _ in examples)}"
    lines = [
        f"format: {formats}{fields}{unread}",
        f"records: {counts.record_count:,} read, {summary.skipped_count:,} skipped",
        f"Han characters: {counts.input_han_count:,} read, {counts.output_han_count:,} written",
        tokens,
    ]
    return list(map(escape_for_terminal, lines))
