"""A trained model: its vectors, settings, counts and subword features."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cw2vec_fast.embeddings.compact import compact_model, quantize_model
from cw2vec_fast.embeddings.formats import write_vectors
from cw2vec_fast.embeddings.formats.names import VECTOR_SUFFIXES
from cw2vec_fast.embeddings.model_data import ModelData
from cw2vec_fast.embeddings.model_file import write_model
from cw2vec_fast.embeddings.oov.origins import LookupResult
from cw2vec_fast.embeddings.oov.rare_words import RareWordFilter
from cw2vec_fast.embeddings.oov.resolver import CompositionResolver, NullResolver, OovResolver
from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.embeddings.oov.typo_resolver import TypoResolver
from cw2vec_fast.embeddings.sentence_weights import SentenceWeighting
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import PathLike, get_content_suffix
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array
from cw2vec_fast.runtime.threads import ThreadPool


class Model(Vectors):
    """Vectors that have settings and counts, and that compose OOV words.

    Args:
        data: The model's data.
        correct_typos: Whether queries by default replace every likely typo, or only the
            nearly certain ones.

    Attributes:
        report: The training report, as `--report` writes it. Empty for a loaded model.
        settings: None if the model was made by `from_vectors`.
        counts: None if the model was made by `from_vectors`, from vectors without counts.
    """

    def __init__(self, data: ModelData, correct_typos: bool = False) -> None:
        file_info = {"format": "model", "format_version": data.version}
        flags = {"compact": data.is_compact, "fitted": data.is_fitted}
        super().__init__(
            data.vocabulary.words,
            data.vectors,
            counts=data.vocabulary.counts if data.has_counts else None,
            settings=None if data.is_fitted else data.encoder.settings,
            oov_resolver=_create_resolver(data, correct_typos),
            file_info=file_info | {name: True for name, is_set in flags.items() if is_set},
        )
        self.data = data
        self.is_compact = data.is_compact
        self.report: dict[str, Any] = {}
        self._correct_typos = correct_typos

    @staticmethod
    def from_vectors(vectors: Vectors) -> Model:
        """Return a model of `vectors`, with character n-gram rows that are fitted to them.

        It composes unseen words, and matches variants and typos. A `Model` is returned unchanged.

        Raises:
            Cw2vecError: A value is not finite, a word has a line end, or the dimension is too high.
        """
        from cw2vec_fast.embeddings.subword_fitting import fit_model_data

        return vectors if isinstance(vectors, Model) else Model(fit_model_data(vectors))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"report": self.report, "_is_exact": self._is_exact}
        return type(self), (self.data, self._correct_typos), state

    @cached_property
    def inputs(self) -> Float32Array:
        """The composed input vectors, as [matrix, word, dim]."""
        self._require_full_precision("inputs")
        return np.stack([np.asarray(matrix) for matrix in self.data.inputs])

    @cached_property
    def outputs(self) -> Float32Array:
        """Context vectors or tree nodes, as [row, slot, dim]."""
        self._require_full_precision("outputs")
        return np.asarray(self.data.outputs)

    def _require_full_precision(self, attribute: str) -> None:
        if self.is_compact:
            raise Cw2vecError(f"a compact model supports only queries, and has no {attribute}")

    def compact(self) -> Model:
        """Return a quantized model that supports only queries. It is also saved quantized."""
        return Model(compact_model(self.data), self._correct_typos)

    def reduce_dimensions(self, dim: int) -> Model:
        """Like `Vectors.reduce_dimensions` for `dim`, and unseen words are reduced too."""
        from cw2vec_fast.embeddings import reduction

        axes = reduction.compute_principal_axes(self.data.vectors, dim)
        if dim == self.dim:
            return self
        data = self.data.replace_vectors(
            reduction.project_rows(self.data.vectors, axes),
            reduction.reduce_encoder(self.data.encoder, axes, self.words),
        )
        return Model(quantize_model(data) if self.is_compact else data, self._correct_typos)

    @cached_property
    def _sentence_weighting(self) -> SentenceWeighting:
        counts = self.data.vocabulary.counts
        return SentenceWeighting(self.words, counts, self.data.vectors, self.oov_resolver)

    def _weight_words(self, result: LookupResult, weights: str | None) -> Float32Array:
        if weights == "none":
            return super()._weight_words(result, weights)
        return self._sentence_weighting.weight_words(result, weights or "balanced")

    @property
    def character_table(self) -> dict[str, str]:
        """The decomposition of each character that the features use, such as its strokes."""
        return self.data.encoder.table

    @property
    def id_scripts(self) -> list[str]:
        """The scripts whose words were classified as IDs in training."""
        parameters = self.data.typo_parameters
        return parameters.id_scripts if parameters else []

    @property
    def rare_word_filter(self) -> RareWordFilter:
        """The words that occurred in the model's corpora but are not in its vocabulary."""
        parameters = self.data.typo_parameters
        return parameters.rare_word_filter if parameters else RareWordFilter()

    def with_rare_words(
        self, packed_words: bytes, inherited: RareWordFilter, pool: ThreadPool
    ) -> Model:
        """Return this model with a new filter of the words that are too rare for its vocabulary.

        `packed_words` contains those of its corpus, one on each line, and `inherited` those of the
        pretrained model. The filter is built on `pool`.
        """
        if (parameters := self.data.typo_parameters) is None:
            return self
        corpus_filter = inherited.add_words(packed_words, parameters.load_normalization_map(), pool)
        parameters = replace(parameters, corpus_filter=corpus_filter)
        return self._derive_model(parameters, self._correct_typos)

    def with_typo_correction(self) -> Model:
        """Return this model, replacing every likely typo in every query."""
        return self._derive_model(self.data.typo_parameters, correct_typos=True)

    def _derive_model(self, parameters: TypoParameters | None, correct_typos: bool) -> Model:
        model = Model(replace(self.data, typo_parameters=parameters), correct_typos)
        model.report = self.report
        return model

    @cached_property
    def exact(self) -> Model:
        """This model without variant matching and typo correction."""
        model = self._derive_model(None, correct_typos=False)
        model._is_exact = True
        return model

    def _load_normalization_map(self) -> Int32Array:
        if parameters := self.data.typo_parameters:
            return parameters.load_normalization_map()
        return super()._load_normalization_map()

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write the model, or only its vectors.

        Args:
            path: The output file. Without `format`, a suffix in `VECTOR_SUFFIXES` selects vectors.
            format: A format of `cw2vec export`, or None.

        Raises:
            Cw2vecError: The format is unknown, or the file cannot be written.
        """
        if format == "model" or (
            format is None and get_content_suffix(path) not in VECTOR_SUFFIXES
        ):
            write_model(path, self.data)
        else:
            self.save_vectors(path, format)

    def save_vectors(self, path: PathLike, format: str | None = None) -> None:
        """Write only the vectors to `path` in `format`, as `Vectors.save` does."""
        write_vectors(path, self.words, self.matrix, format, self.counts)


def _create_resolver(data: ModelData, correct_typos: bool) -> OovResolver:
    encoder = data.encoder
    if data.typo_parameters is not None:
        return TypoResolver(
            data.vocabulary, data.vectors, encoder, data.typo_parameters, correct_typos
        )
    if encoder.tries:
        return CompositionResolver(encoder.compose_words)
    reason = f"this {encoder.settings.model} model has no features to compose it from"
    return NullResolver(encoder.settings.dim, reason)
