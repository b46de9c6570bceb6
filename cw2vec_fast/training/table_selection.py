"""Select the character table that a run uses to decompose its words."""

from collections.abc import Iterator

from cw2vec_fast.config.settings import Settings
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.subwords.character_tables.bundled import read_table, read_unicode_15_table
from cw2vec_fast.subwords.character_tables.strokes import read_user_strokes
from cw2vec_fast.subwords.kinds import CharacterTable, get_feature_kinds
from cw2vec_fast.training.incremental.pretrained import PretrainedModel


class TableCandidates:
    """Iterates over the table for a new run, then over those that a checkpoint may have used.

    Args:
        settings: The run's settings, whose features determine the bundled table.
        strokes: The path of the user's stroke table, which overrides entries of the bundled one.
        encoding: The encoding of `strokes`.
        pretrained: The `--init` model. If it has a table, that is the only candidate.

    Raises:
        Cw2vecError: `strokes` is invalid, or is not the table that `pretrained` was trained with.
    """

    def __init__(
        self,
        settings: Settings,
        strokes: PathLike | None,
        encoding: str,
        pretrained: PretrainedModel | None,
    ) -> None:
        self._table_name = _get_table_name(settings) if strokes is None else "strokes"
        self._user_table = {} if strokes is None else read_user_strokes(strokes, encoding)
        self._model_table = pretrained.get_character_table() if pretrained else {}
        has_both_tables = bool(self._model_table) and strokes is not None
        if pretrained and has_both_tables and self._model_table not in self._load_bundled_tables():
            raise Cw2vecError(
                f"--strokes conflicts with {pretrained.name}, which has its own table; "
                "omit the option"
            )

    def __iter__(self) -> Iterator[CharacterTable]:
        if self._model_table or not self._table_name:
            return iter([self._model_table])
        return self._load_bundled_tables()

    def _load_bundled_tables(self) -> Iterator[CharacterTable]:
        for read_version in (read_table, read_unicode_15_table):
            table = read_version(self._table_name)
            table.update(self._user_table)
            yield table


def _get_table_name(settings: Settings) -> str:
    """Return the name of the bundled table that the features need, or an empty string."""
    names = [name for weights in settings.feature_weights for name in weights if name != "word"]
    table_names = (
        get_feature_kinds()[name].table_name for name in names + settings.component_features
    )
    return next(filter(None, table_names), "")
