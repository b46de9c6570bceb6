"""The base class of the values that a trainer derives from its settings and corpus."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from cw2vec_fast.config.model_specs import FeatureWeights
from cw2vec_fast.config.settings import Settings


@dataclass(frozen=True)
class TrainingPlan:
    """A checkpoint stores the plan, so that a resumed run does not depend on current defaults.

    Attributes:
        STORED_KEYS: The key of each field except `settings` in checkpoints and reports, in stored
            order. Keys never change.
        settings: The settings, resolved for the corpus.
        feature_weights: The feature weights of each input matrix.
    """

    STORED_KEYS: ClassVar[Mapping[str, str]]

    settings: Settings
    feature_weights: list[FeatureWeights]

    def to_dict(self) -> dict[str, Any]:
        """Return the value of each field except `settings`, by its stored key."""
        return {key: getattr(self, name) for name, key in self.STORED_KEYS.items()}

    @classmethod
    def from_dict(cls, settings: Settings, stored: Mapping[str, Any]) -> Self:
        """Return the plan that has `settings` and the values in `stored`.

        Raises:
            KeyError: `stored` has an unknown key.
            TypeError: `stored` lacks a required key.
        """
        field_names = {key: name for name, key in cls.STORED_KEYS.items()}
        return cls(settings, **{field_names[key]: stored[key] for key in stored})
