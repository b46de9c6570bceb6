"""Read a table with two words per row."""

import numpy as np

from cw2vec_fast.embeddings.sentences import encode_sentences
from cw2vec_fast.evaluation.columns import count_index_columns
from cw2vec_fast.io.tables import Schema, Table, find_columns
from cw2vec_fast.runtime.arrays import IndexArray


def _is_item(fields: list[str]) -> bool:
    return sum(map(bool, fields)) >= 2


def read_word_pairs(
    table: Table, expected: str, first_names: str, second_names: str
) -> tuple[list[str], IndexArray]:
    """Read word pairs.

    Args:
        table: The input. Without a header, its first two data columns are used.
        expected: A description of a valid row, for error messages.
        first_names: A regular expression that matches the header of the first word's column.
        second_names: The same for the second word's column.

    Returns:
        The distinct words, and one row of two word indices per pair.

    Raises:
        Cw2vecError: A row does not contain two words.
    """
    rows = [row for row in table.read_items(Schema(expected, _is_item)) if row[1]]
    for index, (_, fields) in enumerate(rows[:-1][:6]):
        matches = [find_columns(fields, names) for names in (first_names, second_names)]
        if all(matches):
            columns, rows = [indices[0] for indices in matches], rows[index + 1 :]
            break
    else:
        first_column = min(count_index_columns(rows), min(len(fields) for _, fields in rows) - 2)
        columns = [first_column, first_column + 1]
    for line_number, fields in rows:
        if len(fields) <= max(columns) or not all(fields[column] for column in columns):
            raise table.make_error(line_number, "one of the two words is missing")
    words, word_indices = encode_sentences(
        [fields[column] for column in columns] for _, fields in rows
    )
    return words, np.array(word_indices)
