"""Distinguish text in the wrong encoding (mojibake) from text with a few invalid bytes."""

import codecs
import re
from collections.abc import Iterator

from cw2vec_fast.errors import Cw2vecError

SAMPLE_BYTES = 1 << 13
_MIN_INVALID_CHARACTERS = 4
# Larger counts are rejected without reading the rest of the file.
_EARLY_REJECTION_CHARACTERS = 1 << 22
# U+FFFD, and two of them in UTF-8 decoded as GBK.
_LOSS_MARKERS = ("\ufffd", "锟斤拷")
_FOUR_IDEOGRAPHS = re.compile("(?:[^\u4e00-\u9fff]*+[\u4e00-\u9fff]){4}")


class MojibakeCounter:
    """Counts the occurrences of `markers` among the non-ASCII characters of a file."""

    def __init__(self, markers: tuple[str, ...] = _LOSS_MARKERS, max_fraction: float = 0.5) -> None:
        self._markers, self._max_fraction = markers, max_fraction
        self.invalid_count = self.non_ascii_count = self._adjacent_count = 0

    def add_text(self, text: str) -> None:
        """Count the characters of `text`."""
        self.non_ascii_count += len(text) - len(text.encode("ascii", "ignore"))
        for marker in self._markers:
            if count := text.count(marker):
                self.invalid_count += len(marker) * count
                self._adjacent_count += len(marker) * text.count(2 * marker)

    def add_utf8(self, data: bytes) -> None:
        """Count `data`. It is decoded only if its first `SAMPLE_BYTES` contain a marker."""
        if any(data.find(marker.encode(), 0, SAMPLE_BYTES) >= 0 for marker in self._markers):
            self.add_text(data.decode(errors="ignore"))
        else:
            self.non_ascii_count += len(data) // 3

    def add_counts(self, other: MojibakeCounter) -> None:
        """Add the counts of `other`, which has counted another part of the file."""
        self.invalid_count += other.invalid_count
        self.non_ascii_count += other.non_ascii_count
        self._adjacent_count += other._adjacent_count

    def is_mojibake(self, is_final: bool = True) -> bool:
        """Return whether the text is mojibake; until `is_final`, only on a large count."""
        return (
            self.invalid_count
            >= (_MIN_INVALID_CHARACTERS if is_final else _EARLY_REJECTION_CHARACTERS)
            and self.invalid_count > self._max_fraction * self.non_ascii_count
            # Isolated markers are accented letters in otherwise readable Latin text.
            and 20 * self._adjacent_count > self.invalid_count
        )

    def check_text(self, name: str, is_final: bool) -> None:
        """Raise `Cw2vecError` for the file `name` if `is_mojibake(is_final)`."""
        if self.is_mojibake(is_final):
            raise Cw2vecError(
                f"{name}: most of its non-ASCII characters are replacement characters (U+FFFD or "
                "锟斤拷), as an earlier conversion used the wrong encoding; use the original file"
            )


def create_decode_error_counter(marker: str) -> MojibakeCounter:
    """Count the `marker` of invalid bytes. Under a wrong codec, many bytes decode by chance."""
    return MojibakeCounter((marker,), max_fraction=0.2)


def is_misread_utf8(data: bytes, encoding: str) -> bool:
    """Return whether `data` starts with Chinese in UTF-8, although `encoding` is another codec."""
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return False
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(data[:SAMPLE_BYTES])
    except UnicodeError:
        return False
    return bool(_FOUR_IDEOGRAPHS.match(text))


def is_wrong_encoding(data: bytes, encoding: str) -> bool:
    """Return whether the start of `data` would become mojibake if decoded with `encoding`."""
    counter = create_decode_error_counter("\ufffd")
    counter.add_text(data[:SAMPLE_BYTES].decode(encoding, "replace"))
    return counter.is_mojibake()


def check_utf8_chunks(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Yield `chunks`, and raise `Cw2vecError` if the file `name` is mostly U+FFFD."""
    counter = MojibakeCounter()
    for chunk in chunks:
        counter.add_utf8(chunk)
        counter.check_text(name, is_final=False)
        yield chunk
    counter.check_text(name, is_final=True)
