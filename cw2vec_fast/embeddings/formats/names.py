"""Select the format and the file paths of an output."""

import os
from pathlib import Path

from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import COMPRESSIONS, PathLike, get_content_suffix
from cw2vec_fast.io.outputs import is_stream

FORMATS = ("text", "binary", "numpy", "projector", "fasttext", "model")
# A model that is saved under such a name writes only its vectors.
VECTOR_SUFFIXES = (".bin", ".txt", ".vec", ".npy", ".fasttext")
_FORMAT_BY_SUFFIX = {".bin": "binary", ".npy": "numpy", ".fasttext": "fasttext", ".cw2vec": "model"}
_WORD_LIST_SUFFIX = {"numpy": ".words.txt", "projector": ".words.tsv"}
# Programs that open these would fail on word2vec text.
_UNSUPPORTED_SUFFIXES = (
    ".csv .tsv .xls .xlsx .ods .json .jsonl .ndjson .xml .yaml .yml .html .pdf .docx "
    ".parquet .arrow .feather .orc .avro .db .sqlite .sqlite3 .h5 .hdf .hdf5 .mat .rds .rdata "
    ".npz .pkl .pickle .joblib .pt .pth .onnx .safetensors .gguf .pb .tflite .keras "
    ".kv .wordvectors .ftz .magnitude .faiss .zip .tar .tgz .7z .rar .lz4"
)
UNSUPPORTED_SUFFIXES = _UNSUPPORTED_SUFFIXES.split()


def select_format(path: PathLike, format: str | None) -> str:
    """Return `format`, or if it is None, the format for the suffix of `path`.

    Raises:
        Cw2vecError: The format or the suffix is not supported.
    """
    if format is None:
        suffix = get_content_suffix(path)
        if suffix in UNSUPPORTED_SUFFIXES:
            raise Cw2vecError(
                f"cannot write {path}: cw2vec does not write the {suffix} format; "
                "end the name with .txt, .bin, .npy or .cw2vec, or specify --format"
            )
        return _FORMAT_BY_SUFFIX.get(suffix, "text")
    if format not in FORMATS:
        raise Cw2vecError(f"unknown format {format!r}; expected one of {', '.join(FORMATS)}")
    return format


def list_output_paths(path: PathLike, format: str | None = None) -> list[PathLike]:
    """Return `path`, followed by the path of the word list if `format` has one.

    Raises:
        Cw2vecError: The format is not supported, or has two files and `path` is a stream.
    """
    format = select_format(path, format)
    if format not in _WORD_LIST_SUFFIX:
        return [path]
    if is_stream(path) or not Path(path).name:
        raise Cw2vecError(f"the {format} format is two files, so the output must be a file name")
    file_path = Path(path)
    if file_path.suffix[1:].lower() in COMPRESSIONS:
        file_path = file_path.with_suffix("")
    return [path, os.fspath(file_path.with_suffix(_WORD_LIST_SUFFIX[format]))]
