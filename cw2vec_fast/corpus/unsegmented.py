"""Detect the part of a corpus that is not segmented into words, and so cannot be learned from.

The tokenizer reports *runs*: long ideographic tokens in lines that contain little else. A run is
unsegmented if it is evidently a sentence, or if it occurs in only one distinct line. If most runs
occur in several distinct lines, they are names. All sizes count each distinct line once.
"""

import os
import shlex
from typing import NamedTuple

import numpy as np

from cw2vec_fast._core.duplicates import OccurrenceTable
from cw2vec_fast.corpus.sampling import HASH, MULTIPLICITY, RowSample
from cw2vec_fast.corpus.text_blocks import TextBlock
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import PathLike, get_display_name
from cw2vec_fast.runtime.arrays import Int64Array
from cw2vec_fast.runtime.communicator import Communicator

# The columns that follow `HASH` and `MULTIPLICITY` in the tokenizer's tables. The table of lines
# has only `BYTES`, and the table of long tokens has all four.
BYTES, LINE_INDEX, KEY, KIND = range(2, 6)
WORD, RUN, SENTENCE = range(3)

MAX_FILE_FRACTION = 0.5
MAX_CORPUS_FRACTION = 0.1
WARNING_FRACTION = 0.01
# Fewer unsegmented bytes are probably titles. They are ignored unless they are most of the corpus.
MIN_SIGNIFICANT_BYTES = 600
# This many bytes cause a warning in a corpus of any size.
WARNING_BYTES = 30_000
# Bounds the memory of the token tables: a mostly unsegmented file is not read beyond this.
MAX_UNSEGMENTED_BYTES = 300_000_000
SAMPLE_ROWS = 1 << 14


class _TextSample:
    """Samples of the distinct lines and the distinct runs of a file or of the corpus."""

    def __init__(self) -> None:
        self.lines = RowSample(SAMPLE_ROWS, BYTES + 1)
        self.runs = RowSample(SAMPLE_ROWS, KIND + 1)
        self.line_count = 0

    def add_rows(self, line_count: int, lines: Int64Array, runs: Int64Array) -> None:
        """Append `line_count` lines. The line indices in `runs` are relative to the first."""
        runs[:, LINE_INDEX] += self.line_count
        self.line_count += line_count
        self.lines.add_rows(lines)
        self.runs.add_rows(runs)

    def append_sample(self, other: _TextSample) -> None:
        """Append the text that `other` represents."""
        self.lines.limit_hashes(other.lines)
        self.runs.limit_hashes(other.runs)
        self.add_rows(other.line_count, other.lines.get_rows()[0], other.runs.get_rows()[0].copy())

    def estimate_bytes(self) -> float:
        lines, weight = self.lines.get_rows()
        return weight * int(lines[:, BYTES].sum())


class _FileRuns(NamedTuple):
    """A file's size, and a sample of its runs, each of which represents `weight` runs."""

    path: PathLike | None
    line_count: int
    distinct_bytes: float
    runs: Int64Array
    weight: float

    @property
    def run_bytes(self) -> float:
        return self.weight * int(self.runs[:, BYTES].sum())

    def is_mostly_unsegmented(self) -> bool:
        if self.run_bytes >= MIN_SIGNIFICANT_BYTES:
            return self.run_bytes > MAX_FILE_FRACTION * self.distinct_bytes
        # A line's size includes one separator for each token.
        sentence_bytes = (self.runs[self.runs[:, KIND] == SENTENCE, BYTES] + 1).sum()
        return bool(sentence_bytes >= self.distinct_bytes)


class SegmentationCheck:
    """Collects the tokenizer's tables in corpus order, and then evaluates the corpus.

    Each rank of `communicator` collects the tables of its shard.
    """

    def __init__(self, communicator: Communicator) -> None:
        self._communicator = communicator
        self._files: list[_FileRuns] = []
        self._corpus_sample = _TextSample()
        self._occurrences = OccurrenceTable()
        # On ranks above 0, the first file that ends in the shard. It may start in an earlier shard.
        self._first_file: tuple[PathLike | None, _TextSample] | None = None
        self._start_file()

    def _start_file(self) -> None:
        self._file_sample = _TextSample()
        self._byte_count = self._new_run_bytes = 0

    def add_block(
        self, block: TextBlock, line_count: int, lines: Int64Array, long_tokens: Int64Array
    ) -> None:
        """Add the `line_count`, `lines` and `long_tokens` that the tokenizer found in `block`.

        Raises:
            Cw2vecError: The file exceeds `MAX_UNSEGMENTED_BYTES`.
        """
        runs = long_tokens[long_tokens[:, KIND] != WORD]
        self._byte_count += len(block.data)
        if len(long_tokens):
            candidates, key_count = (
                long_tokens[long_tokens[:, KIND] != SENTENCE],
                len(self._occurrences),
            )
            self._occurrences.add_occurrences(candidates[:, KEY], candidates[:, HASH])
            new_count = len(self._occurrences) - key_count + len(long_tokens) - len(candidates)
            self._new_run_bytes += int(runs[:, BYTES].sum()) * new_count // len(long_tokens)
        if self._new_run_bytes > max(MAX_UNSEGMENTED_BYTES, MAX_FILE_FRACTION * self._byte_count):
            raise Cw2vecError(_format_message(block.path, ""))
        self._file_sample.add_rows(line_count, lines, runs)
        if block.is_last and self._communicator.rank and self._first_file is None:
            self._first_file = block.path, self._file_sample
            self._start_file()
        elif block.is_last:
            self._finish_file(block.path)

    def _finish_file(self, path: PathLike | None) -> None:
        sample = self._file_sample
        self._corpus_sample.append_sample(sample)
        runs, weight = sample.runs.get_rows()
        if len(runs):
            size = sample.estimate_bytes()
            self._files.append(_FileRuns(path, sample.line_count, size, runs, weight))
        self._start_file()

    def _merge_ranks(self) -> None:
        """Replace the state of this rank's shard by that of the whole corpus."""
        allgather = self._communicator.allgather
        shards = allgather((self._first_file, self._files, self._corpus_sample, self._file_sample))
        self._files, self._corpus_sample = [], _TextSample()
        self._start_file()
        for first_file, files, corpus_sample, unfinished_sample in shards:
            if first_file is not None:
                self._file_sample.append_sample(first_file[1])
                self._finish_file(first_file[0])
            self._files += files
            self._corpus_sample.append_sample(corpus_sample)
            self._file_sample.append_sample(unfinished_sample)
        tables = [self._corpus_sample.runs.get_rows()[0], *(file.runs for file in self._files)]
        keys = np.concatenate([runs[:, KEY] for runs in tables])
        for occurrences in allgather(self._occurrences.select_occurrences(keys)):
            self._occurrences.add_occurrences(*occurrences)

    def evaluate_corpus(self, listed_keys: Int64Array) -> str | None:
        """Evaluate the corpus. All ranks must call this method.

        Args:
            listed_keys: The keys of the words in `--vocab`, which are never unsegmented runs. Each
                must be passed on at least one rank.

        Returns:
            A warning, or None if the unsegmented part is negligible.

        Raises:
            Cw2vecError: Too much of the corpus or of one file is unsegmented.
        """
        # Two different occurrence hashes mark a key as a word.
        for occurrence_hash in (0, 1):
            hashes = np.full_like(listed_keys, occurrence_hash)
            self._occurrences.add_occurrences(listed_keys, hashes)
        if self._communicator.rank_count > 1:
            self._merge_ranks()
        runs, weight = self._corpus_sample.runs.get_rows()
        candidates = runs[runs[:, KIND] == RUN]
        is_unique = self._occurrences.has_one_occurrence(candidates[:, KEY])
        are_names = 2 * candidates[is_unique, BYTES].sum() <= candidates[:, BYTES].sum()

        def select_unsegmented(runs: Int64Array) -> Int64Array:
            is_unique = self._occurrences.has_one_occurrence(runs[:, KEY]) & ~are_names
            selected: Int64Array = runs[is_unique | (runs[:, KIND] == SENTENCE)]
            return selected

        files = [file._replace(runs=select_unsegmented(file.runs)) for file in self._files]
        if not (files := [file for file in files if len(file.runs)]):
            return None
        if rejected_files := list(filter(_FileRuns.is_mostly_unsegmented, files)):
            raise Cw2vecError(_describe_worst_file(rejected_files))
        run_bytes = weight * select_unsegmented(runs)[:, BYTES].sum()
        corpus_bytes = self._corpus_sample.estimate_bytes()
        is_significant = run_bytes >= MIN_SIGNIFICANT_BYTES
        if (
            run_bytes
            > (MAX_CORPUS_FRACTION if is_significant else MAX_FILE_FRACTION) * corpus_bytes
        ):
            raise Cw2vecError(_describe_worst_file(files))
        if not is_significant or run_bytes < min(WARNING_BYTES, WARNING_FRACTION * corpus_bytes):
            files = [
                file
                for file in files
                if file.run_bytes
                >= max(MIN_SIGNIFICANT_BYTES, WARNING_FRACTION * file.distinct_bytes)
            ]
        return _describe_worst_file(files) if files else None


def _describe_worst_file(files: list[_FileRuns]) -> str:
    file = max(files, key=lambda file: file.run_bytes)
    line_indices, sizes = file.runs[:, LINE_INDEX], file.runs[:, BYTES]
    # The runs of a line have equal hash prefixes, so a sample contains all or none of them.
    _, first_runs = np.unique(line_indices, return_index=True)
    count = min(round(file.weight * file.runs[first_runs, MULTIPLICITY].sum()), file.line_count)
    example = line_indices[sizes >= np.median(sizes)].min() + 1  # The first may be only a title.
    extent = ""
    if file.line_count > 1:
        extent = (
            f" in {'about ' * (file.weight > 1)}{count:,} of {file.line_count:,} lines "
            f"({100 * count / file.line_count:.3g}%), such as line {example}"
        )
    if len(files) > 1:
        extent += f" (other files with such lines: {len(files) - 1:,})"
    return _format_message(file.path, extent)


def _format_message(path: PathLike | None, extent: str) -> str:
    if path is None:
        return f"the token lists are not segmented into words{extent}"
    return (
        f"{get_display_name(path)} is not segmented into words{extent}; "
        f"run: cw2vec prepare {shlex.quote(os.fspath(path))} -o segmented.txt"
    )
