"""The data of a trained model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.embeddings.quantization import Int8Matrix
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.runtime.matrices import Matrix, get_first_rows

# The version of the model files that this release writes.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class ModelData:
    """Everything that a model file stores.

    Attributes:
        vocabulary: The words and their counts.
        vectors: The exported vectors.
        inputs: The input matrices, of which one may be `vectors` itself. Empty if compact.
        outputs: The output matrix, or None if compact.
        encoder: Composes OOV words.
        typo_parameters: None if OOV words are not matched as variants or typos.
        version: The format version of the file that was read.
        is_fitted: Whether the model was made from plain vectors instead of trained. Its settings
            then only describe `encoder`.
        has_counts: Whether the counts are from a corpus, instead of estimated from the word order.
    """

    vocabulary: Vocabulary
    vectors: Matrix
    inputs: Sequence[Matrix]
    outputs: Matrix | None
    encoder: SubwordEncoder
    typo_parameters: TypoParameters | None = None
    version: int = FORMAT_VERSION
    is_fitted: bool = False
    has_counts: bool = True

    def replace_vectors(self, vectors: Matrix, encoder: SubwordEncoder) -> ModelData:
        """Return this data with `vectors` and `encoder`, and without the trained matrices."""
        inputs, outputs = create_untrained_matrices(vectors, encoder)
        return replace(self, vectors=vectors, inputs=inputs, outputs=outputs, encoder=encoder)

    @property
    def is_compact(self) -> bool:
        """Whether the vectors are quantized."""
        return isinstance(self.vectors, Int8Matrix)

    def truncate_vocabulary(self, vocab_size: int) -> ModelData:
        """Return the data of the first `vocab_size` words. The others become OOV words."""
        # Hierarchical softmax rows belong to tree nodes, so they cannot be truncated by word.
        outputs = self.outputs
        if outputs is not None and not self.encoder.settings.loss_spec.has_tree:
            outputs = get_first_rows(outputs, vocab_size)
        vectors = get_first_rows(self.vectors, vocab_size)
        if parameters := self.typo_parameters:
            truncated_words = [*self.vocabulary.words[vocab_size:], *parameters.truncated_words]
            parameters = replace(parameters, truncated_words=truncated_words)
        return replace(
            self,
            vocabulary=Vocabulary(
                self.vocabulary.words[:vocab_size], self.vocabulary.counts[:vocab_size]
            ),
            vectors=vectors,
            inputs=[
                vectors if matrix is self.vectors else get_first_rows(matrix, vocab_size)
                for matrix in self.inputs
            ],
            outputs=outputs,
            typo_parameters=parameters,
        )


def create_untrained_matrices(
    vectors: Matrix, encoder: SubwordEncoder
) -> tuple[Sequence[Matrix], Matrix | None]:
    """Return the `inputs` and `outputs` of a model that has only `vectors` and `encoder`."""
    if isinstance(vectors, Int8Matrix):
        return (), None
    return [vectors] * len(encoder.feature_weights), np.zeros((0, 1, vectors.shape[1]), np.float32)
