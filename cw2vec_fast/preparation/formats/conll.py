"""Read CoNLL-U, and other files that have one token and its tags on each line."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cw2vec_fast.preparation.formats.source import DeferredRecord, Record, Source
from cw2vec_fast.preparation.jieba_tokenizer import HAN

_TOKEN_ID = re.compile(r"\d+(?:[-.]\d+)?")
_COMMENT = re.compile(r"# ?[\w. -]+ ?=|# ?new(?:doc|par)\b|#begin |#end |-DOCSTART-", re.ASCII)
_CHUNK_TAG = re.compile(r"[BIOMESLU]|[BIMESLU][-_]\S+")  # The BIO scheme and its extensions.
_OTHER_TAG = re.compile(r"[A-Za-z][A-Za-z_$-]{0,7}\d?")
_INDEXED_CHARACTER = re.compile(r".\d+")  # A character and its index in its word.
_OPTIONAL_SPACE = re.compile(r"(?<![A-Za-z]{2}) (?![A-Za-z]{2})")
_MIN_TREEBANK_COLUMNS = 8
_MAX_MEAN_TOKEN_LENGTH = 4
_MIN_CHARACTER_SENTENCE_LENGTH = 8
_MAX_SENTENCE_TOKENS = 10_000
_CACHE_SIZE = 1000


class _Layout(NamedTuple):
    column_count: int
    token_column: int  # 1 if the first column is a token ID.
    has_text_features: bool  # Whether a column between the token and the tag is not ASCII.


def is_conll(head: str) -> bool:
    """Return whether `head`, the start of a file, is certainly in this format."""
    if head.count("\n") < 2:
        return False
    text = head[: head.rfind("\n")].strip("\n")
    rows = _split_rows(text)
    if len(rows) < 2:
        return False
    layout = _detect_layout(rows)
    # A few invalid rows do not change the format: `read_records` reports them.
    rows, row_count = [row for row in rows if _matches_layout(row, layout)], len(rows)
    if len(rows) < 0.9 * row_count:
        return False
    tokens = [row[layout.token_column] for row in rows]
    word_lengths = [len(token) for token in tokens if not token.isascii()]
    if sum(word_lengths) > _MAX_MEAN_TOKEN_LENGTH * len(word_lengths):
        return False
    if layout.token_column and layout.column_count >= _MIN_TREEBANK_COLUMNS:
        return all(row[6].isdecimal() or row[6] == "_" for row in rows)  # The HEAD column.
    tags = {row[-1] for row in rows}
    has_sentences = bool(re.search(r"\n[ \t]*\n.+\n.*\S", text))
    if all(map(_CHUNK_TAG.fullmatch, tags)):
        return has_sentences or "O" in tags or any(len(tag) > 1 for tag in tags)
    has_tag_set = all(map(_OTHER_TAG.fullmatch, tags)) and 2 * len(tags) <= len(rows)
    return has_sentences and has_tag_set and not layout.has_text_features


def read_records(source: Source) -> Iterator[Record]:
    """Yield each sentence of `source`. Raise `Cw2vecError` for a line of a different layout."""
    has_words, han_word = False, re.compile(f"[{HAN}]{{2}}")
    layout = _detect_layout(_split_rows(source.peek_text()))
    is_treebank = layout.token_column and layout.column_count >= _MIN_TREEBANK_COLUMNS
    for tokens in _read_sentences(source, layout):
        if all(map(_INDEXED_CHARACTER.fullmatch, tokens)) and not "".join(tokens).isascii():
            tokens = [token[0] for token in tokens]
        text = " ".join(tokens)
        is_segmented = bool(han_word.search(text))
        has_words |= is_segmented
        is_short = len(tokens) < _MIN_CHARACTER_SENTENCE_LENGTH
        if is_treebank or is_segmented or (has_words and is_short) or text.isascii():
            yield DeferredRecord(str, text, segmented=True)
        else:  # Each token is a character, so the sentence needs segmentation.
            yield _OPTIONAL_SPACE.sub("", text).replace("\t", " ")


def _read_sentences(source: Source, layout: _Layout) -> Iterator[list[str]]:
    tokens: list[str] = []
    valid_suffixes: set[str] = set()  # The text after the token, in rows that were validated.
    for line_number, line in enumerate(source.read_lines(), 1):
        token, _, suffix = line.partition("\t" if "\t" in line else " ")
        if suffix in valid_suffixes and token.isalnum() and len(tokens) < _MAX_SENTENCE_TOKENS:
            tokens.append(token)
            continue
        row = _split_row(line)
        if tokens and (not row or len(tokens) >= _MAX_SENTENCE_TOKENS):
            yield tokens
            tokens = []
        if not row or _COMMENT.match(line):
            continue
        if _matches_layout(row, layout):
            # IDs such as 1-2 and 1.1 mark multiword tokens and empty nodes, which are not words.
            if not layout.token_column or row[0].isdecimal():
                tokens.append(row[layout.token_column])
            if not layout.token_column and token == row[0] and len(valid_suffixes) < _CACHE_SIZE:
                valid_suffixes.add(suffix)
        elif line[0].isspace() and _matches_layout([" ", *row], layout):
            tokens.append("\t")  # The token is whitespace.
        elif not (line.startswith("#") and (layout.token_column or line.isascii())):
            reason = (
                f"expected {layout.column_count} columns with a token and its tags, as in the "
                f"first lines, got {line[:40]!r}; use --format text if this is not a CoNLL file"
            )
            raise source.make_error(reason, f"line {line_number}")
    if tokens:
        yield tokens


def _split_row(line: str) -> list[str]:
    # A token of a tab-separated row may contain a space.
    return line.strip().split("\t") if line.count("\t") > 2 and line.strip() else line.split()


def _split_rows(text: str) -> list[list[str]]:
    lines = [line for line in text.split("\n", 300)[:300] if not line.startswith(("#", "-DOC"))]
    rows = [(line[:1], _split_row(line)) for line in lines]
    # A row whose token is whitespace has only its tag.
    return [row for first, row in rows if len(row) > 1 or first.strip()]


def _detect_layout(rows: list[list[str]]) -> _Layout:
    column_count = max(2, Counter(map(len, rows)).most_common(1)[0][0]) if rows else 2
    rows = [row for row in rows if len(row) == column_count]
    token_column = int(column_count > 2 and all(_TOKEN_ID.fullmatch(row[0]) for row in rows))
    features = "".join(cell for row in rows for cell in row[token_column + 1 : -1])
    return _Layout(column_count, token_column, not features.isascii())


def _matches_layout(row: list[str], layout: _Layout) -> bool:
    if len(row) != layout.column_count:
        return False
    if layout.token_column:
        if not _TOKEN_ID.fullmatch(row[0]):
            return False
        if layout.column_count >= _MIN_TREEBANK_COLUMNS:
            return True
    has_tag = row[-1].isascii() or bool(_CHUNK_TAG.fullmatch(row[-1]))
    features = row[layout.token_column + 1 : -1]
    return has_tag and (layout.has_text_features or "".join(features).isascii())
