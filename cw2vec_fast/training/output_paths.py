"""The output files of a run, which are validated before the corpus is read and written last."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cw2vec_fast.embeddings.formats import list_output_paths, select_format, write_vectors
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.display import escape_for_terminal
from cw2vec_fast.io.inputs import STANDARD_STREAM, PathLike, check_standard_input
from cw2vec_fast.io.locks import lock_outputs
from cw2vec_fast.io.outputs import check_outputs, is_stream, open_atomic_output, run_writers
from cw2vec_fast.training.report import PathsByRole
from cw2vec_fast.training.run_context import RunContext

_LOCK_ADVICE = "give each process its own output, or add --mpi to train one model together"
_MPI_LOCK_ADVICE = (
    "if it is a rank of this job, the ranks are not connected: "
    "start them with the mpiexec of mpi4py's MPI, "
    "or with srun --mpi=pmi2 (MPICH) or --mpi=pmix (Open MPI)"
)


@dataclass(frozen=True)
class OutputPaths:
    """The path of each output, or None if it is not requested. `format` applies to `vectors`."""

    vectors: PathLike | None
    format: str | None
    model: PathLike | None
    report: PathLike | None
    checkpoint: PathLike | None

    def validate_and_lock(
        self, inputs: list[PathLike | None], mpi: bool, context: RunContext
    ) -> None:
        """Validate the paths, and lock the outputs until the run ends.

        Args:
            inputs: The paths that the run reads. None is ignored.
            mpi: Whether `--mpi` is set, which selects the advice in the error for a locked output.
            context: The run that owns the locks.

        Raises:
            Cw2vecError: An output is not writable, is locked or is also an input, or an input or
                the checkpoint is a stream where a regular file is required.
        """
        check_standard_input(inputs)
        input_paths = [path for path in inputs if path is not None]
        if context.cluster.rank_count > 1 and any(map(is_stream, input_paths)):
            raise Cw2vecError("with --mpi every rank reads the inputs, so they cannot be pipes")
        if self.checkpoint is not None:
            _check_checkpoint_path(self.checkpoint, input_paths)
        if context.cluster.rank == 0:
            other_paths = [self.model, self.report, self.checkpoint]
            vector_paths = (
                [] if self.vectors is None else list_output_paths(self.vectors, self.format)
            )
            check_outputs([*vector_paths, *other_paths], inputs)
            advice = _MPI_LOCK_ADVICE if mpi else _LOCK_ADVICE
            context.stack.enter_context(lock_outputs([self.vectors, *other_paths], advice))

    def write_files(
        self,
        model: Model,
        create_report: Callable[[PathsByRole], dict[str, Any]],
        context: RunContext,
    ) -> None:
        """Write the outputs on rank 0, and set `model.report` on every rank.

        Args:
            model: The trained model.
            create_report: Returns the report for the paths that were written. It is called last,
                so that the report includes the time for writing.
            context: The run's rank and progress output.

        Raises:
            Cw2vecError: An output cannot be written. The others are still written.
        """
        written_paths: PathsByRole = dict.fromkeys(("vectors", "model"))

        def log_output(path: PathLike, description: str) -> None:
            name = "standard output" if path == STANDARD_STREAM else escape_for_terminal(str(path))
            context.progress.log_info(f"wrote {name}: {description}")

        def write_model(role: str, path: PathLike | None, format: str | None) -> None:
            if path is not None and context.cluster.rank == 0:
                format = select_format(path, format)
                if format == "model":
                    model.save(path, format)
                else:
                    thread_count = context.pool.thread_count
                    write_vectors(
                        path, model.words, model.matrix, format, model.counts, thread_count
                    )
                written_paths[role] = path
                log_output(path, f"{len(model):,} words, {model.dim} dimensions, {format} format")

        def write_report() -> None:
            context.progress.finish_phase()
            model.report = create_report({**written_paths, "checkpoint": self.checkpoint})
            if self.report is not None and context.cluster.rank == 0:
                with open_atomic_output(self.report) as stream:
                    stream.write(json.dumps(model.report, indent=2).encode() + b"\n")
                log_output(self.report, "the report")

        context.progress.start_phase("writing")
        run_writers(
            partial(write_model, "vectors", self.vectors, self.format),
            partial(write_model, "model", self.model, "model"),
            write_report,
        )


def _check_checkpoint_path(path: PathLike, input_paths: list[PathLike]) -> None:
    if is_stream(path):
        raise Cw2vecError(f"the checkpoint {path} must be a regular file")
    parents = Path(path).resolve().parents
    is_in_input_directory = any(Path(input_path).resolve() in parents for input_path in input_paths)
    # Hidden files in a corpus directory are not read.
    if is_in_input_directory and not Path(path).name.startswith("."):
        raise Cw2vecError(f"a resumed run would read {path} as part of its corpus")
