"""Find sentence boundaries, and split a stream of text at them."""

import re
from collections.abc import Iterable, Iterator

BATCH_CHARACTERS = 1 << 16

_TERMINATORS = "。｡！？!?\v\f\x85\u2028\u2029"
_CLOSING_MARKS = "”’」』）》】)"
_SENTENCE_END = re.compile(f"[{_TERMINATORS}][{_TERMINATORS}{_CLOSING_MARKS}]*")
# In order of preference. Each matches up to the last boundary of its type.
_BOUNDARIES = [
    re.compile(f"(?s).*{boundary}")
    for boundary in (
        "\n",
        f"[{_TERMINATORS}][{_CLOSING_MARKS}]*(?=[^{_TERMINATORS}{_CLOSING_MARKS}])",
        r"[\s，、；：]",
    )
]


def split_sentences(text: str) -> str:
    """Insert a newline after each sentence of `text` and its closing quotation marks."""
    return _SENTENCE_END.sub(r"\g<0>\n", text)


def split_batches(chunks: Iterable[str], size: int = BATCH_CHARACTERS) -> Iterator[str]:
    """Regroup `chunks` into batches of at most `size` characters, independent of chunk sizes."""
    pending: list[str] = []
    length = 0
    for chunk in chunks:
        pending.append(chunk)
        length += len(chunk)
        if length > size:
            text = "".join(pending)
            start = 0
            while length - start > size:
                end = _find_split_index(text, start, start + size)
                yield text[start:end]
                start = end
            pending, length = [text[start:]], length - start
    if length:
        yield "".join(pending)


def _find_split_index(text: str, start: int, limit: int) -> int:
    matches = (boundary.match(text, start, limit) for boundary in _BOUNDARIES)
    return next((match.end() for match in matches if match), limit)
