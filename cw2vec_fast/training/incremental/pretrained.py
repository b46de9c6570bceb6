"""The `--init` file: its words, vectors and counts, and the settings that it determines."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cw2vec_fast.config import tuning
from cw2vec_fast.config.losses import LOSS_SPECS
from cw2vec_fast.config.model_specs import MODELS, Architecture
from cw2vec_fast.config.options import PAPER_PRESET, format_flag
from cw2vec_fast.config.settings import Settings, make_settings
from cw2vec_fast.config.summary import get_effective_settings
from cw2vec_fast.embeddings.loading import load
from cw2vec_fast.embeddings.matrix_checks import check_model_vectors
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.embeddings.oov.rare_words import RareWordFilter
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.embeddings.zipf import estimate_zipf_counts
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.display import escape_for_terminal
from cw2vec_fast.io.inputs import PathLike, get_display_name
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.subwords.kinds import CharacterTable
from cw2vec_fast.subwords.scripts import SCRIPTS
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.sgd.plan import SgdPlan

# The settings that define a model's features. No option can change them.
_FIXED_SETTINGS = ("model", "features", "min_n", "max_n", "stroke_span", "components", "bigrams")
# The settings that define what its vectors mean. They become the defaults of the new run.
_INHERITED_SETTINGS = ("window", "window_shape", "vectors")


@dataclass(frozen=True, eq=False)
class PretrainedModel:
    """The parts of the `--init` vectors that training needs. The rest is released after loading.

    Attributes:
        name: The name of the file in messages.
        words: The vocabulary.
        matrix: The vector of each word.
        owns_matrix: Whether no other object uses `matrix`, so the export can reuse its buffer.
        counts: The count of each word, which is at least 1.
        has_counts: Whether the file has counts. Otherwise `counts` is estimated from the order.
        full_vocab_size: The assumed size of the vocabulary before `--limit` truncated it.
        settings: The model's settings, or None if it is used as plain vectors.
        table: The model's character table. It is empty if `settings` is None.
        id_scripts: The scripts whose words are IDs, and have no variants.
        case_sensitive_scripts: The scripts in which words that differ in case are not variants.
        rare_word_filter: The words that occurred in the model's corpora but are not in `words`.
        is_frozen: Whether the result keeps the value and the index of every row of `matrix`.
    """

    name: str
    words: list[str]
    matrix: Float32Array
    owns_matrix: bool
    counts: Int64Array
    has_counts: bool
    full_vocab_size: int
    settings: Settings | None
    table: PackedTable
    id_scripts: list[str]
    case_sensitive_scripts: list[str]
    rare_word_filter: RareWordFilter
    is_frozen: bool = False

    @classmethod
    def from_vectors(
        cls,
        vectors: Vectors,
        name: str = "init",
        is_owned: bool = False,
        is_truncated: bool = False,
    ) -> PretrainedModel:
        """Extract the pretrained model from `vectors`.

        Args:
            vectors: The vectors to start from.
            name: Their name in messages.
            is_owned: Whether the caller discards `vectors`, so their matrix may be overwritten.
            is_truncated: Whether `--limit` truncated the file, which is then likely to be large.

        Returns:
            The pretrained model.

        Raises:
            Cw2vecError: A model cannot store `vectors`.
        """
        check_model_vectors(vectors.words, vectors.matrix, name)
        model = vectors if isinstance(vectors, Model) else None
        feature_model = model if model is not None and _defines_features(model) else None
        full_vocab_size = max(len(vectors), tuning.TRUNCATED_FILE_WORDS if is_truncated else 0)
        if (counts := vectors.counts) is None:
            counts = estimate_zipf_counts(np.arange(len(vectors)), full_vocab_size)
        # Case distinguishes IDs. Only a cw2vec model records whether its words are IDs.
        case_sensitive_scripts = ["with digits"]
        if model is not None and model.settings is not None and model.settings.model == "cw2vec":
            case_sensitive_scripts = [] if model.can_compose else list(SCRIPTS)
        return cls(
            name=name,
            words=vectors.words,
            # A view cannot be resized. Copying it now costs less memory than during the export.
            matrix=np.require(vectors.matrix, requirements=["C", "O"])
            if is_owned
            else vectors.matrix,
            owns_matrix=is_owned,
            counts=counts.clip(1),
            has_counts=vectors.counts is not None,
            full_vocab_size=full_vocab_size,
            settings=feature_model.settings if feature_model else None,
            table=PackedTable.pack(feature_model.character_table if feature_model else {}),
            id_scripts=model.id_scripts if model else [],
            case_sensitive_scripts=case_sensitive_scripts,
            rare_word_filter=model.rare_word_filter if model else RareWordFilter(is_complete=False),
        )

    def resolve_options(self, user_options: dict[str, Any]) -> dict[str, Any]:
        """Return `user_options` with the file's settings. Raise `Cw2vecError` on a conflict."""
        model_settings = get_effective_settings(self.settings) if self.settings else {}
        fixed = {name: model_settings[name] for name in _FIXED_SETTINGS if name in model_settings}
        fixed["dim"] = self.matrix.shape[1]
        if "strokes" not in fixed.get("features", "strokes"):
            del fixed["stroke_span"]
        requested = (PAPER_PRESET if user_options.get("paper") else {}) | user_options
        for name in fixed.keys() & requested.keys():
            if requested[name] != fixed[name]:
                flag = format_flag(name)
                option = f"{flag} {requested[name]}" if name in user_options else "--paper"
                raise Cw2vecError(
                    f"{option} conflicts with {self.name}, which has {flag} {fixed[name]}; "
                    "leave the option out"
                )
        inherited = {
            name: model_settings[name] for name in _INHERITED_SETTINGS if name in model_settings
        }
        if not LOSS_SPECS[user_options.get("loss", Settings.loss)].samples_negatives:
            inherited.pop("vectors", None)  # There are no context vectors to export.
        model = (fixed | user_options).get("model", Settings.model)
        if MODELS[model].architecture == Architecture.GLOVE:
            raise Cw2vecError(f"--init does not apply to --model {model}; leave --model out")
        weight_decay = make_settings(model=model).weight_decay * tuning.INCREMENTAL_DECAY_FRACTION
        defaults = {"weight_decay": weight_decay} | inherited | fixed
        if user_options.get("paper"):
            defaults = {name: value for name, value in defaults.items() if name not in PAPER_PRESET}
        return defaults | user_options

    def get_character_table(self) -> CharacterTable:
        """Return the model's character table, which is empty if the file has none."""
        return self.table.unpack()

    def update_plan(self, plan: SgdPlan) -> SgdPlan:
        """Return `plan` with the regularization strength, and the model's ID scripts."""
        if self.settings:
            scripts = self.id_scripts
            plan = replace(plan, scripts_without_subwords=scripts, id_scripts=scripts)
        return replace(plan, pretrained_l2_strength=tuning.PRETRAINED_L2_STRENGTH)

    def compute_checksum(self) -> int:
        """Return the CRC-32 of the words, counts and vectors."""
        checksum = zlib.crc32("\n".join(self.words).encode(errors="surrogatepass"))
        checksum = zlib.crc32(self.counts.data, checksum)
        return zlib.crc32(np.ascontiguousarray(self.matrix).data, checksum)


def _defines_features(model: Model) -> bool:
    """Return false for a compact, fitted or GloVe `model`, which is used as plain vectors."""
    if model.is_compact or model.settings is None:
        return False
    return model.settings.model_spec.architecture != Architecture.GLOVE


def load_pretrained(
    init: PathLike | Vectors | None,
    encoding: str,
    limit: int | None,
    context: RunContext,
    freeze: bool = False,
) -> PretrainedModel | None:
    """Load the model that `--init` specifies.

    Args:
        init: A path, vectors that are not modified, or None.
        encoding: The encoding of the file's words.
        limit: The maximum number of words to read from the file.
        context: The ranks, progress log and signal handler.
        freeze: Whether `--freeze` is set.

    Returns:
        The pretrained model, or None if `init` is None.

    Raises:
        Cw2vecError: `limit` or `freeze` is set without a file, the file is invalid, or it differs
            between the MPI ranks.
    """
    if limit is not None and (init is None or isinstance(init, Vectors)):
        raise Cw2vecError("--limit needs an --init file")
    if init is None:
        if freeze:
            raise Cw2vecError("--freeze needs --init")
        return None
    with context.stop_handler.allow_interrupt():
        context.progress.start_phase("loading")
        if isinstance(init, Vectors):
            pretrained = PretrainedModel.from_vectors(init)
        else:
            vectors, name = load(init, encoding, limit), escape_for_terminal(get_display_name(init))
            pretrained = PretrainedModel.from_vectors(
                vectors, name, is_owned=True, is_truncated=len(vectors) == limit
            )
        if context.cluster.rank_count > 1:
            context.cluster.require_equal(pretrained.compute_checksum(), "--init file")
    return replace(pretrained, is_frozen=freeze)
