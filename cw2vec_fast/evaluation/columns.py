"""Find the columns of a test set that contain no data."""

from cw2vec_fast.io.csv_rows import Row


def count_index_columns(rows: list[Row]) -> int:
    """Count the leading columns of `rows` that are empty or contain only row numbers."""
    for column in range(min(len(cells) for _, cells in rows)):
        values = [cells[column] for _, cells in rows]
        is_index = len(values) > 1 and any(
            all(value == str(index) for index, value in enumerate(values, start))
            for start in (0, 1)
        )
        if any(values) and not is_index:
            return column
    return 0
