"""Build a compact model: quantize the matrices, and remove the data that queries do not use."""

from dataclasses import replace

import numpy as np

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.model_data import ModelData
from cw2vec_fast.embeddings.quantization import Int8Matrix
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.embeddings.whitening import compute_covariance_power
from cw2vec_fast.runtime.matrices import Float16Matrix, Int4Matrix, Matrix
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.subwords.trie import Trie

_RIDGE = 3e-3
# 90% of this many composed words must have this cosine with their unquantized vectors.
_VALIDATION_WORD_COUNT, _MIN_COSINE = 200, 0.95


def compact_model(data: ModelData) -> ModelData:
    """Return `data` with int8 vectors, quantized feature rows, and no inputs or outputs."""
    if data.is_compact:
        return data
    encoder = data.encoder
    if data.is_fitted:  # No row is unused, and rounding new rows to float16 first only costs time.
        encoder = replace(encoder, rows={0: _get_unrounded_rows(encoder.rows[0])})
    else:
        encoder = _prune_encoder(encoder, len(data.vocabulary))
    return quantize_model(replace(data, encoder=encoder))


def quantize_model(data: ModelData) -> ModelData:
    """Like `compact_model`, for `data` whose feature rows are already pruned."""
    from threadpoolctl import threadpool_limits  # Not needed to load a model.

    with threadpool_limits(1):
        vectors = Int8Matrix.quantize(data.vectors, count_usable_cpus())[0]
        encoder = _quantize_encoder(data.encoder, data.vocabulary.words)
    return data.replace_vectors(vectors, encoder)


def _get_unrounded_rows(rows: Matrix) -> Matrix:
    if isinstance(rows, Float16Matrix) and rows.values.dtype == np.float32:
        return np.asarray(rows.values, np.float32)
    return rows


def _quantize_encoder(encoder: SubwordEncoder, words: list[str]) -> SubwordEncoder:
    """Quantize the feature rows to 4 bits. Their errors average out over a word's many rows."""
    projection = encoder.projection
    # The projection amplifies low-variance directions, so these are quantized most precisely.
    linear = projection[:-1].astype(np.float64)
    whitening_matrix = compute_covariance_power(linear @ linear.T, -0.5, ridge=_RIDGE)
    basis = (whitening_matrix / np.abs(whitening_matrix).max()).astype(np.float32)
    quantized = replace(
        encoder,
        rows={
            index: Int4Matrix.quantize(rows, basis, count_usable_cpus())
            for index, rows in encoder.rows.items()
        },
        load_projection=lambda _: projection,
    )
    # In an undertrained model, the differences between words are below 4-bit precision.
    sample = words[-_VALIDATION_WORD_COUNT:]
    before, after = (
        normalize_rows(candidate.compose_words(sample)[0]) for candidate in (encoder, quantized)
    )
    if np.quantile(np.square(before - after).sum(axis=1), 0.9) > 2 * (1 - _MIN_COSINE):
        return replace(
            quantized,
            rows={index: Float16Matrix(np.asarray(rows)) for index, rows in encoder.rows.items()},
        )
    return quantized


def _prune_encoder(encoder: SubwordEncoder, vocab_size: int) -> SubwordEncoder:
    """Return the encoder with pruned tries, and only the rows that they refer to."""
    tries, projection = dict(encoder.tries), encoder.projection
    used_rows: dict[int, Matrix] = {}
    # Without character features, only long n-grams identify the words inside a compound.
    if "characters" in tries:
        tries = {name: _prune_trie(trie, vocab_size) for name, trie in tries.items()}
    for input_index, rows in encoder.rows.items():
        features = [name for name in encoder.feature_weights[input_index] if name in tries]
        is_used = np.zeros(len(rows) + 1, np.bool_)  # The last entry is for row -1.
        for name in features:
            is_used[tries[name].rows.clip(-1, len(rows))] = True
        new_indices = np.append(is_used[:-1].cumsum(dtype=np.int32) - 1, np.int32(-1))
        for name in features:
            tries[name] = replace(
                tries[name], rows=new_indices[tries[name].rows.clip(-1, len(rows))]
            )
        used_rows[input_index] = rows[np.flatnonzero(is_used[:-1])]
    return replace(encoder, rows=used_rows, tries=tries, load_projection=lambda _: projection)


def _prune_trie(trie: Trie, vocab_size: int) -> Trie:
    """Remove the long n-grams that occur in only one word, as OOV words rarely contain them.

    The two shortest lengths are kept, so a word that had a known feature still has one.
    """
    lengths, is_feature = trie.get_ngram_lengths(), trie.rows >= 0
    min_length = lengths[is_feature].min(initial=len(lengths))
    return trie.select_nodes((lengths <= min_length + 1) | (trie.rows >= vocab_size))
