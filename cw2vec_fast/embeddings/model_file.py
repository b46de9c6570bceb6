"""Read and write the model file, which docs/formats.md specifies."""

import copyreg
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.config.model_specs import MODELS
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.corpus.vocabulary import Vocabulary
from cw2vec_fast.embeddings.model_data import FORMAT_VERSION, ModelData
from cw2vec_fast.embeddings.oov.typo_parameters import TypoParameters
from cw2vec_fast.embeddings.quantization import Int8Matrix
from cw2vec_fast.embeddings.subword_encoder import SubwordEncoder
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.io.safetensors_file import (
    Arrays,
    read_safetensors,
    translate_parse_errors,
    write_safetensors,
)
from cw2vec_fast.runtime.matrices import Float16Matrix, Int4Matrix, Matrix
from cw2vec_fast.runtime.resources import release_free_memory
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.subwords.kinds import get_feature_kinds
from cw2vec_fast.subwords.trie import Trie

KIND = "model"
_MATRIX_KEY_PATTERN = r"vectors|outputs|(inputs|rows)\.\d+"

# The stored keys are frozen. `Settings` and `TypoParameters` have their own key tables.
_METADATA_KEYS = {"settings": "settings", "feature_weights": "layers", "typo_parameters": "unseen"}
# Only a model that was made from plain vectors has this object, which has the key `has_counts`.
_FITTED_KEY = "fitted"
_TABLE_KEYS = {"characters": "table.characters", "values": "table.values"}
# These are appended to the key of a feature or of a matrix.
_TRIE_SUFFIXES = {"keys": ".keys", "rows": ".rows"}
_QUANTIZATION_SUFFIXES = {"scales": ".steps", "basis": ".basis"}


def _encode_text(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def write_model(path: PathLike, data: ModelData) -> None:
    """Write `data` to `path`. Raise `Cw2vecError` if the file cannot be written."""
    write_safetensors(path, KIND, FORMAT_VERSION, *_serialize_model(data))


def _serialize_model(data: ModelData) -> tuple[Any, Arrays, list[str]]:
    """Return the metadata, the arrays, and the keys of the arrays to store as float16."""
    encoder = data.encoder
    arrays: Arrays = {
        "words": _encode_text("\n".join(data.vocabulary.words)),
        "counts": data.vocabulary.counts,
        "projection": encoder.projection,
    }
    for field, key in _TABLE_KEYS.items():
        arrays[key] = _encode_text(getattr(encoder.packed_table, field))
    matrices = {"vectors": data.vectors, "outputs": data.outputs}
    matrices |= {
        f"inputs.{index}": matrix
        for index, matrix in enumerate(data.inputs)
        if matrix is not data.vectors
    }
    matrices |= {f"rows.{index}": rows for index, rows in encoder.rows.items()}
    for key, matrix in matrices.items():
        if isinstance(matrix, Int8Matrix | Int4Matrix):
            arrays[key], arrays[key + _QUANTIZATION_SUFFIXES["scales"]] = (
                matrix.codes,
                matrix.scales,
            )
            if isinstance(matrix, Int4Matrix):
                arrays[key + _QUANTIZATION_SUFFIXES["basis"]] = matrix.basis
        elif matrix is not None:
            arrays[key] = matrix.values if isinstance(matrix, Float16Matrix) else np.asarray(matrix)
    for feature, trie in encoder.tries.items():
        arrays[feature + _TRIE_SUFFIXES["keys"]] = trie.keys
        arrays[feature + _TRIE_SUFFIXES["rows"]] = trie.rows
    metadata: dict[str, Any] = {
        _METADATA_KEYS["settings"]: encoder.settings.to_dict(),
        _METADATA_KEYS["feature_weights"]: encoder.feature_weights,
    }
    if data.is_fitted:
        metadata[_FITTED_KEY] = {"has_counts": data.has_counts}
    if data.typo_parameters:
        release_free_memory()  # Fitting the projection freed memory, and the tables need more.
        metadata[_METADATA_KEYS["typo_parameters"]], tables = data.typo_parameters.serialize()
        arrays |= tables
    return (
        metadata,
        arrays,
        [key for key, matrix in matrices.items() if isinstance(matrix, Float16Matrix)],
    )


def _check_value(description: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise ValueError(f"{description} must be {expected}, got {actual}")


def _validate_model(data: ModelData) -> None:
    """Raise `ValueError` if an array of `data` has the wrong shape or dtype."""
    encoder, vocab_size = data.encoder, len(data.vocabulary)
    dim, table = encoder.settings.dim, encoder.packed_table
    if encoder.settings.model not in MODELS:
        raise ValueError(f"settings.model must be a known model, got {encoder.settings.model!r}")
    if isinstance(data.vectors, Float16Matrix | Int4Matrix):
        raise ValueError(f"vectors must be float32 or int8, got {type(data.vectors).__name__}")
    _check_value("the shape of vectors", data.vectors.shape, (vocab_size, dim))
    _check_value("the shape of counts", data.vocabulary.counts.shape, (vocab_size,))
    _check_value("the shape of projection", encoder.projection.shape, (dim + 1, dim))
    _check_value("the dtype of projection", encoder.projection.dtype, "float32")
    _check_value("the length of table.values", len(table.values.split()), len(table.characters))
    for index, rows in encoder.rows.items():
        _check_value(f"the shape of rows.{index}", rows.shape, (len(rows), dim))
    for feature, trie in encoder.tries.items():
        _check_value(f"the dtype of {feature}.keys", trie.keys.dtype, "uint64")
        _check_value(f"the dtype of {feature}.rows", trie.rows.dtype, "int32")
        _check_value(f"the shape of {feature}.keys", trie.keys.shape, (len(trie.keys),))
        _check_value(f"the shape of {feature}.rows", trie.rows.shape, trie.keys.shape)


def _decode_matrix(arrays: Arrays, key: str, dim: int) -> Matrix:
    """Wrap the array at `key` in the matrix class for its dtype."""
    array = arrays[key]
    if array.dtype == np.int8:
        return Int8Matrix(array, arrays[key + _QUANTIZATION_SUFFIXES["scales"]], dim)
    if array.dtype == np.uint8:
        return Int4Matrix(
            array,
            arrays[key + _QUANTIZATION_SUFFIXES["scales"]],
            arrays[key + _QUANTIZATION_SUFFIXES["basis"]],
        )
    if array.dtype.kind != "f":
        raise ValueError(f"{key} must be floating-point, int8 or uint8, got {array.dtype}")
    _check_value(f"the dimension of {key}", array.shape[-1], dim)
    return Float16Matrix(array) if array.dtype == np.float16 else array


def _decode_trained_matrices(
    arrays: Arrays, vectors: Matrix, input_count: int
) -> tuple[Sequence[Matrix], Matrix | None]:
    """Return the `input_count` input matrices, and the output matrix."""
    if isinstance(vectors, Int8Matrix):
        return (), None
    dim, keys = vectors.shape[1], [f"inputs.{index}" for index in range(input_count)]
    inputs = [_decode_matrix(arrays, key, dim) if key in arrays else vectors for key in keys]
    # Version 1 has all inputs in one array.
    return list(arrays.get("inputs", inputs)), _decode_matrix(arrays, "outputs", dim)


def read_model(source: Path | bytes, name: str) -> ModelData:
    """Read a model file.

    Args:
        source: An uncompressed file, or its bytes.
        name: The file's name in messages.

    Returns:
        The model's data.

    Raises:
        Cw2vecError: The file is unreadable, damaged or from a newer release.
    """
    metadata, arrays, version = read_safetensors(
        source, name, KIND, FORMAT_VERSION, lazy_keys=_MATRIX_KEY_PATTERN
    )
    return replace(_unpack(metadata, arrays, name), version=version)


# Pickles store the name of this function, so it must not change.
def _unpack(metadata: Any, arrays: Arrays, name: str) -> ModelData:
    """Decode `metadata` and `arrays`. Raise `Cw2vecError` for the file `name` if invalid."""

    def decode_text(key: str) -> str:
        return arrays[key].tobytes().decode()

    with translate_parse_errors(name, KIND):
        settings = Settings.from_dict(metadata[_METADATA_KEYS["settings"]])
        weights = metadata[_METADATA_KEYS["feature_weights"]]
        features = [
            [feature for feature in input_weights if feature != "word"] for input_weights in weights
        ]
        if unknown := {feature for names in features for feature in names} - set(
            get_feature_kinds()
        ):
            raise Cw2vecError(f"{name} needs the feature {min(unknown)!r}; upgrade cw2vec")
        rows = {
            index: _decode_matrix(arrays, f"rows.{index}", settings.dim)
            for index, names in enumerate(features)
            if names
        }
        vectors = _decode_matrix(arrays, "vectors", settings.dim)
        tries = {
            feature: Trie(
                arrays[feature + _TRIE_SUFFIXES["keys"]], arrays[feature + _TRIE_SUFFIXES["rows"]]
            )
            for names in features
            for feature in names
        }
        vocabulary = Vocabulary(decode_text("words").split("\n"), arrays["counts"])
        projection = arrays["projection"]
        table = PackedTable(**{field: decode_text(key) for field, key in _TABLE_KEYS.items()})
        encoder = SubwordEncoder(settings, weights, rows, tries, table, lambda _: projection)
        parameters = None
        if _METADATA_KEYS["typo_parameters"] in metadata:
            parameters = TypoParameters.deserialize(
                metadata[_METADATA_KEYS["typo_parameters"]], arrays
            )
        inputs, outputs = _decode_trained_matrices(arrays, vectors, len(weights))
        data = ModelData(vocabulary, vectors, inputs, outputs, encoder, parameters)
        if _FITTED_KEY in metadata:
            has_counts = bool(metadata[_FITTED_KEY]["has_counts"])
            data = replace(data, is_fitted=True, has_counts=has_counts)
        _validate_model(data)
        return data


def _reduce_model_data(data: ModelData) -> tuple[Any, ...]:
    """Pickle the metadata and arrays of `data` at file precision, free of training state."""
    metadata, arrays, float16_keys = _serialize_model(data)
    arrays |= {key: arrays[key].astype(np.float16) for key in float16_keys}
    return _unpack, (metadata, arrays, "the pickled model")


copyreg.pickle(ModelData, _reduce_model_data)
