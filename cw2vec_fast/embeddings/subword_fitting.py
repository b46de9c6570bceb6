"""Make a model from plain vectors, by fitting rows for their words' character n-grams."""

import numpy as np
from threadpoolctl import threadpool_limits

from cw2vec_fast._core.tokens import MAX_TOKEN_CHARACTERS
from cw2vec_fast.config import tuning
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.matrix_checks import check_model_vectors
from cw2vec_fast.embeddings.model_data import ModelData, create_untrained_matrices
from cw2vec_fast.embeddings.ngram_regression import fit_ngram_rows
from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.embeddings.whitening import sample_rare_words
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array, IndexArray
from cw2vec_fast.runtime.matrices import Float16Matrix
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.subwords.kinds import get_feature_kinds
from cw2vec_fast.subwords.trie import Trie, list_ngrams

_FEATURE = "characters"
# Trigrams would triple the number of rows, and do not improve unseen words.
_MAX_NGRAM_LENGTH = 2


def fit_model_data(vectors: Vectors) -> ModelData:
    """Return a model of `vectors`. Raise `Cw2vecError` if a model cannot store them."""
    check_model_vectors(vectors.words, matrix := vectors.matrix, "the input")
    rows = _select_fit_rows(vectors.words)
    words = [vectors.words[row] for row in rows.tolist()]
    typo_parameters = TypoParameters.create_default(id_scripts=[], has_strokes=False)
    with ThreadPool(1) as background:  # Saving needs the tables, which are built on one thread.
        background.submit(typo_parameters.load_tables)
        encoder = _fit_encoder(words, matrix if len(rows) == len(matrix) else matrix[rows])
    return ModelData(
        Vocabulary(vectors.words, vectors.estimated_counts),
        matrix,
        *create_untrained_matrices(matrix, encoder),
        encoder,
        typo_parameters,
        is_fitted=True,
        has_counts=vectors.counts is not None,
    )


def _select_fit_rows(words: list[str]) -> IndexArray:
    """Return at most `MAX_FIT_WORDS` rows: half are the first, and half are evenly spaced.

    Unseen compounds mostly contain frequent words, but a file may be in any order.
    """
    half = min(len(words), tuning.MAX_FIT_WORDS // 2)
    spaced_rows = np.linspace(half, len(words) - 1, min(half, len(words) - half)).astype(np.intp)
    rows = [
        row
        for row in [*range(half), *spaced_rows.tolist()]
        if len(word := words[row]) <= MAX_TOKEN_CHARACTERS and word.split() == [word]
    ]
    if not rows:
        raise Cw2vecError(
            "cannot fit subword rows: every word contains white space, or has more than "
            f"{MAX_TOKEN_CHARACTERS} characters"
        )
    return np.array(rows)


def _fit_encoder(words: list[str], matrix: Float32Array) -> SubwordEncoder:
    sequences = get_feature_kinds()[_FEATURE].decompose(words, {})
    with threadpool_limits(1), ThreadPool(count_usable_cpus()) as pool:
        keys, _, postings, _ = list_ngrams(sequences, 1, _MAX_NGRAM_LENGTH, pool)
        nodes = np.flatnonzero(postings.lengths)
        node_rows = np.full(len(keys), -1, np.int32)
        node_rows[nodes] = np.arange(len(nodes))
        words_by_ngram = postings.select_rows(nodes).to_csr(pool)
        ngrams_by_word = words_by_ngram.invert(node_rows[nodes], len(words), pool)
        rows = fit_ngram_rows(ngrams_by_word, len(nodes), matrix, pool)
    # The rows are in the space of the vectors, so the projection only restores the norm. The rows
    # are divided by that norm to fit the range of float16.
    dim = matrix.shape[1]
    norm = np.linalg.norm(matrix[sample_rare_words(len(matrix))], axis=1).mean() or np.float32(1)
    rows /= norm
    projection = norm * np.eye(dim + 1, dim, dtype=np.float32)
    return SubwordEncoder(
        Settings(dim=dim, features=_FEATURE),
        [{_FEATURE: 1.0}],
        {0: Float16Matrix(rows)},
        {_FEATURE: Trie(keys, node_rows)},
        PackedTable.pack({}),
        load_projection=lambda _: projection,
    )
