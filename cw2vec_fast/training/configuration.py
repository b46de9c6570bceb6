"""Resolve a run's settings from the user's options, the pretrained model and the checkpoint."""

from dataclasses import dataclass, replace
from typing import Any

from cw2vec_fast.config.options import validate_options
from cw2vec_fast.config.settings import Settings, make_settings
from cw2vec_fast.training.hpc.checkpoint import Checkpoint
from cw2vec_fast.training.incremental.pretrained import PretrainedModel


@dataclass(frozen=True)
class RunConfiguration:
    """Everything that is decided before the corpus is read.

    Attributes:
        settings: The settings. In a new run, those that depend on the corpus may be None.
        explicit_options: The names of the options that the user or `pretrained` set. The analysis
            of the corpus does not override them.
        pretrained: The `--init` model.
        ties_variants: Whether a variant spelling of a pretrained word is trained as that word.
    """

    settings: Settings
    explicit_options: frozenset[str] = frozenset()
    pretrained: PretrainedModel | None = None
    ties_variants: bool = True


def resolve_configuration(
    user_options: dict[str, Any],
    mpi: bool,
    pretrained: PretrainedModel | None,
    checkpoint: Checkpoint,
) -> RunConfiguration:
    """Resolve the settings. A resumed run keeps its stored ones, even if the defaults changed.

    Args:
        user_options: The result of `validate_options`.
        mpi: Whether `--mpi` is set, which the model must support.
        pretrained: The `--init` model, which determines some settings.
        checkpoint: The run's checkpoint. It records the options for the next save.

    Returns:
        The configuration of the run.

    Raises:
        Cw2vecError: An option conflicts with another option, `pretrained` or `checkpoint`.
    """
    if pretrained:
        user_options = validate_options(pretrained.resolve_options(user_options))
    settings = make_settings(**user_options, mpi=mpi)
    explicit_options = frozenset(user_options)
    checkpoint.verify_pretrained(pretrained)
    checkpoint.verify_settings(settings, explicit_options)
    if (stored := checkpoint.stored_run) is None:
        return RunConfiguration(settings, explicit_options, pretrained)
    # Only the export depends on --vectors, so a resumed run may change it.
    settings = replace(stored.settings, vectors=settings.vectors)
    return RunConfiguration(settings, explicit_options, pretrained, stored.ties_variants)
