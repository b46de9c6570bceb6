"""Reject a text vector file that has a second valid interpretation, or is in another format."""

import re
from itertools import pairwise

from cw2vec_fast.embeddings.formats.layout import NUMBER, Layout, count_trailing_numbers
from cw2vec_fast.errors import Cw2vecError

_UNSUPPORTED_FORMATS = {
    "a sparse vector file, with index:value pairs": rb"\s*\S+([ \t]+\d+:[-+.\deE]+)+\s*",
    "a floret hash table": rb"(\d+ ){6}< >\s*",
}
_DECIMAL_SUFFIX = re.compile(rb"\S[ \t]+[-+]?\d*\.\d+(?:[eE][-+]?\d+)?\Z")


def describe_row(name: str, words: list[bytes], index: int) -> str:
    """Return the location of vector `index` of `words` in file `name`, for a message."""
    return f"{name}, vector {index + 1} ({words[index].decode(errors='replace')[:20]!r})"


def describe_shortest_row(layout: Layout) -> str:
    """Return a message suffix that names the row from which `layout` inferred its dimension.

    The suffix is empty if the file has a header, or if all sampled rows have the same length.
    """
    lines = layout.sample_lines if layout.row_count is None else []
    matching = [line for line in lines if count_trailing_numbers(line) == layout.dimension]
    if not 0 < len(matching) < len(lines):
        return ""
    word = matching[0].split()[0].decode(errors="replace")[:20]
    return f" (the row of {word!r} ends in {layout.dimension})"


def check_format(layout: Layout, name: str) -> None:
    """Raise `Cw2vecError` if the first row of `layout` shows that `name` is in another format."""
    for description, pattern in _UNSUPPORTED_FORMATS.items():
        if layout.sample_lines and re.fullmatch(pattern, layout.sample_lines[0]):
            raise Cw2vecError(f"{name} is {description}; expected a dense vector for each word")


def check_column_names(layout: Layout, name: str) -> None:
    """Raise `Cw2vecError` if the first row of `layout`, in file `name`, may be pandas' header."""
    first_row, *rows = [line.split()[-layout.dimension :] for line in layout.sample_lines] or [[]]
    numbers = [b"%d" % number for number in range(len(first_row) + 1)]
    if any(b"." in row[-1] for row in rows):
        is_ambiguous = len(first_row) > 1 and first_row in (numbers[:-1], numbers[1:])
    else:
        is_ambiguous = len(first_row) > 2 and first_row == numbers[:-1]
    if is_ambiguous:
        raise Cw2vecError(
            f"{name}: line 1 may be column names or a vector; "
            "specify --vector-header to skip it, or --no-vector-header to read it"
        )


def check_columns(layout: Layout, name: str) -> None:
    """Raise `Cw2vecError` if the word columns of `layout`, in file `name`, are ambiguous."""
    rows = [line.split() for line in layout.sample_lines]
    labels = [row[0] for row in rows]
    dimension = layout.dimension
    are_ids = all(map(bytes.isdigit, labels)) and len(set(labels)) == len(labels)
    if rows and all(map(NUMBER.fullmatch, labels)) and not are_ids:
        raise Cw2vecError(
            f"{name} contains only numbers, like a projector export, whose words are in a separate "
            f"file; if its first column is the words, specify --vector-dim {dimension}"
        )
    vectors = [row[-dimension:] for row in rows]
    for column in (0, -1) if dimension > 1 else ():
        values = [vector[column] for vector in vectors]
        is_integer = all(map(bytes.isdigit, values)) and not set(values) <= {b"0", b"1"}
        if is_integer and any(b"." in b"".join(vector) for vector in vectors):
            advice = "remove it" if column else f"specify --vector-dim {dimension - 1}"
            raise Cw2vecError(
                f"{name}: the {'last' if column else 'first'} column of numbers contains only "
                f"integers, such as {values[0].decode()}; if it is part of the vectors, "
                f"specify --vector-dim {dimension}, and otherwise {advice}"
            )


def check_words(words: list[bytes], layout: Layout, name: str) -> None:
    """Check that none of `words` includes a column that `layout` did not account for.

    Raises:
        Cw2vecError: The words of file `name` start with row numbers or end with values.
    """
    advice = f"if that is part of the word, specify --vector-dim {layout.dimension}"
    indices = [index for index, word in enumerate(words) if _DECIMAL_SUFFIX.search(word)]
    if layout.row_count is not None and len(words) > 1:
        # The header confirms the dimension, so an isolated "Web 2.0" is a word.
        indices = [index for index, following in pairwise(indices) if following == index + 1]
    if indices:
        raise Cw2vecError(
            f"{describe_row(name, words, indices[0])}: expected {layout.dimension} numbers "
            f"after the word, found more{describe_shortest_row(layout)}; {advice}"
        )
    for start in (0, 1) if len(words) > 1 else ():
        if all(re.match(rb"%d\s+\S" % index, word) for index, word in enumerate(words, start)):
            raise Cw2vecError(f"{name}: each word starts with its row number; {advice}")
