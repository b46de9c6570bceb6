"""Read queries from arguments or from a text file, and split them into words."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from cw2vec_fast.cli.query_options import LoadOptions
    from cw2vec_fast.embeddings.vectors import Vectors

# The words of each input line.
QueryBatch = list[list[str]]
type Splitter = Callable[[str, Vectors], list[str]]

_COLUMN_NAME = re.compile(
    "(words?|terms?|tokens?|text|sentence|[词詞][语語汇]?|单词|句子)[ _]?[12ab一二]?"
    "|first|second|score|similarity|cosine|分数|得分|相似度",
    re.IGNORECASE,
)


def open_text(
    load_options: LoadOptions, vector_path: str, text_path: str = "-"
) -> tuple[Vectors, Iterator[list[str]]]:
    """Load `vector_path` with `load_options`, and open `text_path`.

    Returns:
        The vectors, and the text's lines in batches. A batch is yielded as soon as it is read.

    Raises:
        click.UsageError: Both paths are standard input.
        Cw2vecError: A file cannot be read.
    """
    from cw2vec_fast.io.inputs import STANDARD_STREAM, expand_paths, read_text, split_lines

    if vector_path == text_path == STANDARD_STREAM:
        raise click.UsageError("FILE is standard input, so specify the words as arguments")
    expand_paths([text_path])
    vectors = load_options.load_vectors(vector_path, has_text_input=True)
    if text_path == STANDARD_STREAM and sys.stdin.isatty():
        click.echo("Type one query per line; press Ctrl-D to finish.", err=True)
    return vectors, split_lines(read_text(text_path, load_options.encoding), text_path)


def open_queries(
    load_options: LoadOptions,
    vector_path: str,
    arguments: Sequence[str],
    splitter: Splitter,
    text_path: str = "-",
) -> tuple[Vectors, Iterable[QueryBatch]]:
    """Load `vector_path` with `load_options`, and split each query with `splitter`.

    Returns:
        The vectors, and the batches of queries. The queries are `arguments` or, if there are
        none, the lines of `text_path`.

    Raises:
        click.UsageError, Cw2vecError: See `open_text` and `split_arguments`.
    """
    if arguments:
        vectors = load_options.load_vectors(vector_path)
        return vectors, [split_arguments(arguments, vectors, splitter)]
    vectors, batches = open_text(load_options, vector_path, text_path)
    return vectors, (
        [splitter(line, vectors) if line.strip(" \t") else [] for line in batch]
        for batch in batches
    )


def skip_header(batches: Iterable[QueryBatch], vectors: Vectors) -> Iterator[QueryBatch]:
    """Yield `batches` without a header row. A row that starts with words of `vectors` is kept."""
    is_header_checked = False
    for batch in batches:
        if not is_header_checked and (row := next(filter(None, batch), None)):
            is_header_checked = True
            cells = _split_cells(row[0].replace("\t", ",")) if len(row) == 1 else row
            is_in_vocabulary = all(cell in vectors for cell in cells[:2])
            if not is_in_vocabulary and all(map(_COLUMN_NAME.fullmatch, cells)):
                batch.remove(row)
        yield batch


def split_sentence(line: str, vectors: Vectors) -> list[str]:
    """Split `line` at spaces and tabs, and at other whitespace outside the words of `vectors`."""
    if line.isprintable():  # The only printable whitespace is U+0020.
        return line.split()
    tokens = re.findall("[^ \t]+", line)
    return [word for token in tokens for word in ([token] if token in vectors else token.split())]


def split_words(line: str, vectors: Vectors) -> list[str]:
    """Split `line` like `split_sentence`, unless the whole line is a word of `vectors`."""
    return [line] if line in vectors else split_sentence(line, vectors)


def split_list(line: str, vectors: Vectors) -> list[str]:
    """Split `line` at whitespace and commas, and remove quotes, but keep the words of `vectors`.

    Without this, a model would compose a vector for `a,b` as if it were one word.
    """
    words = split_words(line, vectors)
    if all(word in vectors for word in words):
        return words
    cells = _split_cells(line)
    if all(cell in vectors for cell in cells):  # A word may contain a space: New York,Paris
        return cells
    return [cell for word in words for cell in ([word] if word in vectors else _split_cells(word))]


def _split_cells(text: str) -> list[str]:
    return [value for cell in re.split("[,，、;；]", text) if (value := cell.strip(' "“”'))]


def split_arguments(arguments: Sequence[str], vectors: Vectors, splitter: Splitter) -> QueryBatch:
    """Return the words of each of `arguments`, as `splitter` splits them for `vectors`.

    Raises:
        click.UsageError: An argument contains no word, or is not UTF-8.
    """
    batch = [splitter(decode_argument(argument), vectors) for argument in arguments]
    if not all(batch):
        raise click.UsageError(f"a word is empty: got the argument {arguments[batch.index([])]!r}")
    return batch


def decode_argument(argument: str) -> str:
    """Return `argument` decoded as UTF-8. Under an ASCII locale it contains surrogate escapes.

    Raises:
        click.UsageError: The argument's bytes are not UTF-8.
    """
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise click.UsageError(f"the argument {argument!r} is not UTF-8 text") from None


def split_option_values(values: Sequence[str], vectors: Vectors) -> list[str]:
    """Return the words in the `values` of an option such as `--negative a,b`.

    Each value is split by `split_list`, which preserves the words of `vectors`.
    """
    return flatten_batch([split_list(decode_argument(value), vectors) for value in values if value])


def flatten_batch[Item](batch: list[list[Item]]) -> list[Item]:
    """Concatenate the lines of `batch`."""
    return [item for line in batch for item in line]
