"""Turn raw text into a corpus: one sentence on each line, with a space between words."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import cast

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.decode_errors import set_decode_error_mode
from cw2vec_fast.io.inputs import (
    STANDARD_STREAM,
    PathLike,
    check_standard_input,
    expand_paths,
    get_display_name,
)
from cw2vec_fast.io.outputs import check_outputs, open_atomic_output
from cw2vec_fast.preparation.formats.source import DeferredRecord, Fragment, ReadOptions, Record
from cw2vec_fast.preparation.language import LanguageCheck
from cw2vec_fast.preparation.processes import open_process_pool
from cw2vec_fast.preparation.raw_text import RecordReader
from cw2vec_fast.preparation.segmenter import Segmenter
from cw2vec_fast.preparation.sentences import BATCH_CHARACTERS, split_batches
from cw2vec_fast.preparation.summary import TextCounts, count_text, format_summary
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.resources import count_usable_cpus

_SCRIPTS = ("simplified", "traditional", "keep")


def prepare(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike = STANDARD_STREAM,
    *,
    format: str | None = None,
    fields: str | Sequence[str] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    per_record: bool = False,
    user_dictionaries: PathLike | Sequence[PathLike] = (),
    stopwords: PathLike | Sequence[PathLike] = (),
    script: str = "simplified",
    keep_punctuation: bool = False,
    characters: bool = False,
    encoding: str = "utf-8",
    dict_encoding: str = "utf-8",
    encoding_errors: str = "strict",
    threads: int | None = None,
    quiet: bool = True,
) -> None:
    """Convert the script, split sentences and segment them, in the order of the input.

    Args:
        inputs: Files, directories and archives, or `-` for standard input.
        output: The corpus file, or `-` for standard output.
        format: The format of every input. By default it is detected for each file.
        fields: The columns, keys or dotted paths to read. By default one is detected.
        header: Whether tables have a header row. By default it is detected.
        delimiter: The character between the cells of CSV. By default it is detected.
        per_record: Whether to write one line for each record, instead of each sentence.
        user_dictionaries: Files of words that are never split.
        stopwords: Files of words to remove.
        script: The script of the output: `simplified`, `traditional` or `keep`.
        keep_punctuation: Whether to keep punctuation, symbols and emoji as tokens.
        characters: Whether each character is a token, including each Latin letter and digit.
        encoding: The encoding of `inputs`.
        dict_encoding: The encoding of `user_dictionaries` and `stopwords`.
        encoding_errors: `strict`, or `replace` to replace invalid bytes.
        threads: The number of worker processes. The default is the number of usable CPUs.
        quiet: Whether to omit the progress and the summary on standard error.

    Raises:
        Cw2vecError: An option or input is invalid or ambiguous, or the inputs contain no words.
    """
    inputs, user_dictionaries, stopwords = map(_list_paths, (inputs, user_dictionaries, stopwords))
    fields = [fields] if isinstance(fields, str) else fields
    if script not in _SCRIPTS:
        raise Cw2vecError(f"script must be one of {', '.join(_SCRIPTS)}, got {script!r}")
    if threads is not None and threads < 1:
        raise Cw2vecError(f"threads must be at least 1, got {threads}")
    if characters and (user_dictionaries or stopwords):
        flag = "--user-dict" if user_dictionaries else "--stopwords"
        raise Cw2vecError(f"{flag} does not apply to --characters, which writes no words")
    reader = RecordReader(ReadOptions(format, fields, header, delimiter, encoding, per_record))
    files = expand_paths(inputs)
    input_paths = [*files, *user_dictionaries, *stopwords]
    check_outputs([output], input_paths)
    check_standard_input(input_paths)
    with set_decode_error_mode(encoding_errors):
        user_words, stopword_list = _read_word_lists(user_dictionaries, stopwords, dict_encoding)
    segmenter = Segmenter(script, keep_punctuation, user_words, stopword_list, characters)
    totals = TextCounts()
    # The workers are forked first, so that they inherit no open output and no progress thread.
    with (
        set_decode_error_mode(encoding_errors),
        open_process_pool(
            partial(_process_batch, segmenter, per_record), threads or count_usable_cpus()
        ) as map_batches,
        open_atomic_output(output) as stream,
        Progress(quiet) as progress,
    ):
        progress.start_phase("preparing", total=None, unit="characters")
        named_records = reader.read_records(files, required=set(inputs))
        for corpus, counts in map_batches(_batch_records(named_records)):
            stream.write(corpus)
            totals.add(counts)
            progress.update(totals.input_character_count)
        if not totals.token_count:
            raise Cw2vecError(f"no words in {', '.join(map(get_display_name, inputs))}")
    for line in format_summary(reader.summary, totals):
        progress.log_info(line)


def _read_word_lists(
    user_dictionaries: Sequence[PathLike], stopwords: Sequence[PathLike], encoding: str
) -> tuple[dict[str, int | None], list[str]]:
    """Return the merged entries of `user_dictionaries`, and the words of `stopwords`."""
    if not (user_dictionaries or stopwords):  # Avoids compiling the parsers' patterns.
        return {}, []
    from cw2vec_fast.preparation.dictionaries import read_stopwords, read_user_dictionary

    user_words: dict[str, int | None] = {}
    for path in user_dictionaries:
        user_words |= read_user_dictionary(path, encoding)
    return user_words, [word for path in stopwords for word in read_stopwords(path, encoding)]


def _list_paths(paths: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _batch_records(named_records: Iterable[tuple[str, Record]]) -> Iterator[list[Record]]:
    """Group `named_records` into batches for the workers, and check each file's language."""
    batch: list[Record] = []
    character_count = 0
    for file_name, group in groupby(named_records, itemgetter(0)):
        language_check, start = LanguageCheck(file_name), len(batch)
        for _, record in group:
            batch.append(record)
            character_count += 1 + len(record if isinstance(record, str) else record.text)
            if character_count >= BATCH_CHARACTERS // 2:
                language_check.update(_join_records(batch[start:]))
                yield batch
                batch, character_count, start = [], 0, 0
        language_check.update(_join_records(batch[start:]))
        language_check.finish()
    if batch:
        yield batch


def _join_records(records: list[Record]) -> str:
    try:
        return "\n".join(cast(list[str], records))
    except TypeError:  # `records` includes a `DeferredRecord`.
        return "\n".join([record if isinstance(record, str) else record.text for record in records])


def _convert_records(batch: list[Record]) -> Iterator[tuple[bool, list[str]]]:
    """Yield the texts of each run of records, and whether they are already segmented."""
    for record_type, records in groupby(batch, type):
        if record_type is not DeferredRecord:
            yield False, cast(list[str], list(records))
            continue
        for segmented, run in groupby(cast(Iterable[DeferredRecord], records), itemgetter(2)):
            yield segmented, [record.convert(record.text) for record in run]


def _segment_to_line(segmenter: Segmenter, text: str, segmented: bool) -> str:
    parts = (segmenter.segment(part, segmented) for part in split_batches([text]))
    return " ".join("".join(parts).split()) + "\n"


def _process_batch(
    segmenter: Segmenter, per_record: bool, batch: list[Record]
) -> tuple[bytes, TextCounts]:
    parts = []
    for segmented, texts in _convert_records(batch):
        if per_record:
            parts += [_segment_to_line(segmenter, text, segmented) for text in texts]
        elif max(map(len, texts)) <= BATCH_CHARACTERS:
            parts.append(segmenter.segment_records(texts, segmented))
        else:  # Segmenting a long record in parts bounds the memory.
            parts += [
                segmenter.segment(part, segmented)
                for text in texts
                for part in split_batches([text])
            ]
    corpus = "".join(parts)
    # `count_text` would count an empty line as a token.
    counts = count_text(_join_records(batch), "".join(part for part in parts if part != "\n"))
    counts.record_count = len(batch) - list(map(type, batch)).count(Fragment)
    return corpus.encode(), counts
