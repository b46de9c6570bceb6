"""The description of a run, for the log and for `--report`."""

import os
import platform
from typing import Any

import numpy as np

from cw2vec_fast._core import get_kernel_name
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.config.summary import format_setting, get_effective_settings
from cw2vec_fast.config.version import __version__
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.runtime.resources import get_peak_memory
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.trainer import Trainer

# Maps the role of a file, such as "corpus", to a path, a list of paths, or None.
PathsByRole = dict[str, Any]


def format_settings(settings: Settings) -> str:
    """Return the log line that lists the effective fields of `settings`."""
    items = get_effective_settings(settings).items()
    return "settings: " + " ".join(f"{name}={format_setting(value)}" for name, value in items)


def build_report(
    trainer: Trainer,
    corpus: EncodedCorpus,
    context: RunContext,
    input_paths: PathsByRole,
    output_paths: PathsByRole,
) -> dict[str, Any]:
    """Describe a finished run. Users' programs read the keys, so they never change.

    Args:
        trainer: The trainer, after training.
        corpus: The corpus that it trained on.
        context: The run's threads, ranks and phase durations.
        input_paths: The files that the run read.
        output_paths: The files that the run wrote.

    Returns:
        The report, which can be serialized as JSON.
    """
    return {
        "settings": trainer.plan.settings.to_dict(),
        "plan": trainer.plan.to_dict(),
        "inputs": {role: _convert_paths(paths) for role, paths in input_paths.items()},
        "outputs": {role: _convert_paths(paths) for role, paths in output_paths.items()},
        "versions": {
            "cw2vec": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
        },
        "kernel": get_kernel_name(),
        "threads": context.pool.thread_count,
        "training_threads": trainer.thread_count,
        "ranks": context.cluster.rank_count,
        "counts": {
            "tokens_read": corpus.input_token_count,
            "tokens_in_vocabulary": corpus.token_count,
            "tokens_too_long": corpus.overlong_count,
            "lines": corpus.line_end_count,
            "words": len(corpus.vocabulary),
            **trainer.counts,
        },
        "seconds": _add_total(context.progress.phase_seconds),
        "cpu_seconds": _add_total(context.progress.phase_cpu_seconds),
        "peak_memory_bytes": get_peak_memory(),
        "merged_bytes": context.cluster.merged_bytes,
        "epoch_losses": trainer.epoch_losses,
    }


def _add_total(phase_seconds: dict[str, float]) -> dict[str, float]:
    return {**phase_seconds, "total": sum(phase_seconds.values())}


def _convert_paths(paths: Any) -> Any:
    """Convert a path or a list of paths to strings. None is returned unchanged."""
    if isinstance(paths, list):
        return [os.fspath(path) for path in paths if path is not None]
    return paths and os.fspath(paths)
