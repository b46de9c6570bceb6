"""Read, verify and write the checkpoint file, which docs/formats.md defines."""

import math
import time
import zlib
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cw2vec_fast.config.options import OPTIONS, format_flag, validate_option
from cw2vec_fast.config.settings import STORED_KEYS, Settings
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.file_arrays import copy_array
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.io.safetensors_file import (
    Arrays,
    read_safetensors,
    translate_parse_errors,
    write_safetensors,
)
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.subwords.kinds import CharacterTable
from cw2vec_fast.training.hpc import checkpoint_version_2
from cw2vec_fast.training.incremental.pretrained import PretrainedModel
from cw2vec_fast.training.plan import TrainingPlan
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.trainer import TrainingProgress

KIND = "checkpoint"
VERSION = 4

# The stored key of each field of `TrainingProgress`, and of each auxiliary input's checksum.
_PROGRESS_KEYS = {"completed_chunks": "chunks", "epoch_losses": "losses"}
_AUXILIARY_KEYS = {"non_compositional": "non_compositional", "glyphs": "glyphs"}


@dataclass(frozen=True)
class StoredRun:
    """The run that wrote a checkpoint.

    Attributes:
        version: The version of the file format.
        settings: The run's settings.
        explicit_keys: The stored keys of the settings that were not defaults.
        plan: The result of `TrainingPlan.to_dict`. It is empty in version 2.
        ties_variants: Whether it trained the variant spellings of a pretrained word as that word.
    """

    version: int
    settings: Settings
    explicit_keys: frozenset[str]
    plan: dict[str, Any]
    ties_variants: bool


class Checkpoint:
    """The `Checkpointer` for a file.

    Each `verify_*` method, and `find_matching_table`, compares one input of this run with the
    stored run, and records it for `save`. They are separate so that a mismatch is reported as
    soon as that input is known. All raise `Cw2vecError` on a mismatch.

    Args:
        path: The file, which is read if it exists. With None, nothing is saved.
        interval_seconds: The time between saves, or None for the default.

    Attributes:
        stored_run: The run that wrote the file, or None if there is no file.

    Raises:
        Cw2vecError: `interval_seconds` is invalid, or the file is not a valid checkpoint.
    """

    def __init__(self, path: PathLike | None, interval_seconds: float | None = None) -> None:
        if path is None and interval_seconds is not None:
            raise Cw2vecError("--checkpoint-every needs --checkpoint")
        if interval_seconds is None:
            interval_seconds = OPTIONS["checkpoint_every"].default
        interval_seconds = validate_option("checkpoint_every", interval_seconds)
        self._path = path
        self._interval_seconds = math.inf if path is None else interval_seconds
        self._next_save_time = math.inf
        # This run's inputs, by stored key. The first two are preset to fix their order in the file.
        self._metadata: dict[str, Any] = {"given": [], "init": None}
        self._stored_metadata: dict[str, Any] = {}
        self._stored_arrays: Arrays = {}
        self.stored_run: StoredRun | None = None
        if path is not None and Path(path).exists():
            file = read_safetensors(Path(path), str(path), KIND, VERSION, lazy_keys=".*")
            self._stored_metadata, self._stored_arrays = file.metadata, file.arrays
            with self.translate_errors():
                self.stored_run = _parse_stored_run(file.metadata, file.version)

    def translate_errors(self) -> AbstractContextManager[None]:
        """Return a context manager that reports errors from invalid contents as a damaged file."""
        return translate_parse_errors(str(self._path), KIND)

    def verify_pretrained(self, pretrained: PretrainedModel | None) -> None:
        """Verify the checksum of `pretrained`, the `--init` model."""
        if self._path is None:
            return
        if not self._record_and_compare("init", pretrained and pretrained.compute_checksum()):
            if self._stored_metadata.get("init") is None:
                raise self._make_mismatch_error("without --init")
            cause = "with another --init file or --limit" if pretrained else "with --init"
            raise self._make_mismatch_error(cause)
        if pretrained:
            self._metadata["ties_variants"] = not self.stored_run or self.stored_run.ties_variants

    def verify_settings(self, settings: Settings, explicit_options: Collection[str]) -> None:
        """Verify the `settings` that `explicit_options` names or that the stored run had set."""
        names = set(explicit_options)
        if "paper" in names:
            names |= {"features", "weight_decay"}
        keys = {key for name, key in STORED_KEYS.items() if name in names}
        self._metadata["given"] = sorted(keys)
        if (stored := self.stored_run) is None:
            return
        # Only the export depends on --vectors.
        compared_keys = (keys | stored.explicit_keys) - {STORED_KEYS["vectors"]}
        for name, key in STORED_KEYS.items():
            stored_value = getattr(stored.settings, name)
            if key in compared_keys and stored_value != getattr(settings, name):
                text = "the default" if stored_value is None else stored_value
                raise self._make_mismatch_error(f"with {format_flag(name)} {text}")

    def verify_corpus(self, corpus: EncodedCorpus) -> None:
        """Verify the size and the checksum of `corpus`."""
        if not self._record_and_compare("corpus", [corpus.token_count, corpus.checksum]):
            raise self._make_mismatch_error("with another corpus or vocabulary")

    def find_matching_table(
        self, tables: Iterable[CharacterTable], words: list[str]
    ) -> CharacterTable:
        """Return the first of `tables` that decomposes `words` as the stored run, if any, did."""
        if self._path is None:
            return next(iter(tables))
        characters = sorted(set("".join(words)))
        for table in tables:
            entries = " ".join(table.get(character, "") for character in characters)
            if self._record_and_compare("table", zlib.crc32(entries.encode())) or not table:
                return table
        raise self._make_mismatch_error("with another stroke table")

    def verify_auxiliary_inputs(self, checksums: dict[str, object]) -> None:
        """Verify the `checksums` of an `AuxiliaryInputs`."""
        for name, checksum in checksums.items():
            if not self._record_and_compare(_AUXILIARY_KEYS[name], checksum):
                option = "--glyphs or --font" if name == "glyphs" else format_flag(name)
                raise self._make_mismatch_error(f"with another {option}")

    def _record_and_compare(self, key: str, value: object) -> bool:
        """Record `value` under `key`. Return False if there is a stored run with another value."""
        self._metadata[key] = value
        return self.stored_run is None or self._stored_metadata.get(key) == value

    def _make_mismatch_error(self, cause: str) -> Cw2vecError:
        return Cw2vecError(
            f"{self._path} was made {cause}; specify another checkpoint, or delete it to restart"
        )

    def restore(self, arrays: dict[str, Float32Array]) -> TrainingProgress:
        """Copy the stored arrays into `arrays`, and release the file. Call this only once.

        Returns:
            The stored progress, or that of a new run if there is no file.

        Raises:
            Cw2vecError: A stored array is missing or has another shape.
        """
        if self.stored_run is None:
            return TrainingProgress()
        stored_arrays, self._stored_arrays = self._stored_arrays, {}
        with self.translate_errors():
            progress = self._stored_metadata["position"]
            if self.stored_run.version == 2:
                stored_arrays = checkpoint_version_2.migrate_arrays(stored_arrays)
                progress = checkpoint_version_2.migrate_progress(progress)
            for name, array in arrays.items():
                copy_array(stored_arrays[name], array)
            return TrainingProgress(**{name: progress[key] for name, key in _PROGRESS_KEYS.items()})

    def start_timer(self) -> None:
        """Start the interval until the next save."""
        self._next_save_time = time.monotonic() + self._interval_seconds

    def is_due(self) -> bool:
        """Return whether the interval has elapsed."""
        return time.monotonic() >= self._next_save_time

    def save_or_warn(
        self,
        plan: TrainingPlan,
        arrays: dict[str, Float32Array],
        progress: TrainingProgress,
        context: RunContext,
    ) -> None:
        """Call `save` with `plan`, `arrays` and `progress` on rank 0, and restart the timer.

        All ranks of `context` must call this. A failure is only logged, because the state is still
        in memory and the run can finish.

        Raises:
            Cw2vecError: The file cannot be written, and a signal is stopping the run.
        """
        try:
            if context.cluster.rank == 0:
                self.save(plan, arrays, progress)
        except Cw2vecError as error:
            if context.stop_handler.signal_name:
                raise
            context.progress.log_warning(
                f"cw2vec: {error}; training continues without this checkpoint"
            )
        context.cluster.allreduce_max(0)  # A barrier: no rank may exit before the file is complete.
        self.start_timer()

    def save(
        self, plan: TrainingPlan, arrays: dict[str, Float32Array], progress: TrainingProgress
    ) -> None:
        """Write `plan`, `arrays` and `progress` atomically. Raise `Cw2vecError` on failure."""
        if self._path is None:
            return
        metadata = {
            "settings": plan.settings.to_dict(),
            "plan": plan.to_dict(),
            **self._metadata,
            "position": {key: getattr(progress, name) for name, key in _PROGRESS_KEYS.items()},
        }
        write_safetensors(self._path, KIND, VERSION, metadata, arrays)


def _parse_stored_run(metadata: dict[str, Any], version: int) -> StoredRun:
    if version < 2:
        raise ValueError(f"version must be at least 2, got {version}")
    settings = Settings.from_dict(metadata["settings"])
    if version == 2:
        explicit_keys, plan = checkpoint_version_2.infer_explicit_keys(settings), {}
    else:
        explicit_keys, plan = metadata["given"], metadata["plan"]
    ties_variants = bool(metadata.get("ties_variants"))
    return StoredRun(version, settings, frozenset(explicit_keys), plan, ties_variants)
