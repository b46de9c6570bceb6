"""The entry points of phrase detection: validate the options, and write the outputs."""

import os
import tempfile
from collections.abc import Iterable

from cw2vec_fast.config.options import validate_option
from cw2vec_fast.corpus.phrase_joiner import EncodedText, PhraseJoiner
from cw2vec_fast.corpus.text_blocks import Source, open_source
from cw2vec_fast.io import decode_errors
from cw2vec_fast.io.inputs import PathLike, check_encoding, check_standard_input, get_content_suffix
from cw2vec_fast.io.outputs import check_outputs, open_atomic_output, write_lines
from cw2vec_fast.io.table_writer import check_table_suffix, open_table
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.runtime.threads import ThreadPool

DEFAULT_THRESHOLD = 100
# Each thread scans the whole text for one partition of the pairs.
MAX_THREADS = 8


def join_phrases(
    joiner_class: type[PhraseJoiner],
    corpus: Source,
    output: PathLike | None,
    min_count: int,
    threshold: float,
    save_dict: PathLike | None,
    encoding: str,
    threads: int | None,
    quiet: bool,
    frequent_terms: bool = False,
) -> dict[str, int]:
    """Join phrases with `joiner_class`. The other parameters are those of `phrases`."""
    min_count, threshold = (
        validate_option("min_count", min_count),
        validate_option("threshold", threshold),
    )
    threads = min(
        validate_option("threads", count_usable_cpus() if threads is None else threads), MAX_THREADS
    )
    check_encoding(encoding)
    paths, documents = open_source(corpus, encoding)
    check_standard_input(paths)
    check_outputs([output, save_dict], paths)
    if save_dict is not None:
        check_table_suffix(save_dict)
    with (
        tempfile.TemporaryFile(buffering=0) as file,
        Progress(quiet) as progress,
        ThreadPool(threads) as pool,
    ):
        joiner = joiner_class(EncodedText(documents, file, threads, progress), min_count, threshold)
        progress.start_phase("counting pairs")
        joiner.count_pairs(pool)
        joiner.select_phrases(frequent_terms)
        progress.start_phase("writing", joiner.text.token_count, "tokens")
        with open_atomic_output(os.devnull if output is None else output) as stream:
            phrase_counts = joiner.write_text(stream, pool, progress)
        progress.log_info(
            f"joined {sum(phrase_counts.values()):,} pairs into {len(phrase_counts):,} phrases"
        )
    if save_dict is not None:
        _save_dictionary(save_dict, phrase_counts)
    return phrase_counts


def _save_dictionary(path: PathLike, phrase_counts: Iterable[str]) -> None:
    """Write the phrases to `path`. CSV has no header, because `prepare` would read it as a word."""
    if get_content_suffix(path) != ".csv":
        return write_lines(path, phrase_counts)
    with open_table(path) as table:
        table.write_rows([phrase] for phrase in phrase_counts)


def phrases(
    corpus: Source,
    output: PathLike | None = None,
    *,
    min_count: int = 5,
    threshold: float | None = None,
    frequent_terms: bool | None = None,
    save_dict: PathLike | None = None,
    encoding: str = "utf-8",
    encoding_errors: str = "strict",
    threads: int | None = None,
    quiet: bool = True,
) -> dict[str, int]:
    """Detect phrases in a segmented corpus, and write it with each phrase as one token.

    Args:
        corpus: A path, several paths, or sentences as lists of tokens.
        output: The file for the joined text, or None to discard the text.
        min_count: The minimum count of a word or pair.
        threshold: The score above which a pair is joined; by default, 100.
        frequent_terms: Whether to also join the terms whose words are too frequent to reach
            `threshold`. By default, they are joined unless `threshold` is specified.
        save_dict: A file for the list of phrases.
        encoding: The codec of the corpus files.
        encoding_errors: `strict` rejects invalid bytes, and `replace` replaces them.
        threads: The thread count; by default, the number of usable CPUs.
        quiet: Whether to suppress progress messages.

    Returns:
        The count of each phrase, in descending order.

    Raises:
        Cw2vecError: A parameter or the corpus is invalid, or an output cannot be written.
    """
    with decode_errors.set_decode_error_mode(encoding_errors):
        return join_phrases(
            PhraseJoiner,
            corpus,
            output,
            min_count,
            DEFAULT_THRESHOLD if threshold is None else threshold,
            save_dict,
            encoding,
            threads,
            quiet,
            frequent_terms=threshold is None if frequent_terms is None else frequent_terms,
        )
