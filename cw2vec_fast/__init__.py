"""Chinese word vectors from stroke n-grams. docs/python.md describes this interface."""

import importlib
from typing import TYPE_CHECKING, Any

from cw2vec_fast.config.version import __version__ as __version__

if TYPE_CHECKING:
    from cw2vec_fast.compat.word2phrase import word2phrase
    from cw2vec_fast.corpus.phrases import phrases
    from cw2vec_fast.embeddings.loading import load
    from cw2vec_fast.embeddings.model import Model
    from cw2vec_fast.embeddings.vectors import Vectors
    from cw2vec_fast.errors import Cw2vecError, StoppedError, UnknownWordError
    from cw2vec_fast.preparation import prepare
    from cw2vec_fast.text.scanner import TermScanner
    from cw2vec_fast.text.search import TextIndex
    from cw2vec_fast.training.callbacks import EpochResult
    from cw2vec_fast.training.pipeline import train

__all__ = [
    "Cw2vecError",
    "EpochResult",
    "Model",
    "StoppedError",
    "TermScanner",
    "TextIndex",
    "UnknownWordError",
    "Vectors",
    "load",
    "phrases",
    "prepare",
    "train",
    "word2phrase",
]

# The module of each public name. It is imported on first use, so that `--help` does not load NumPy.
_MODULES = {
    "Cw2vecError": "errors",
    "EpochResult": "training.callbacks",
    "Model": "embeddings.model",
    "StoppedError": "errors",
    "TermScanner": "text.scanner",
    "TextIndex": "text.search",
    "UnknownWordError": "errors",
    "Vectors": "embeddings.vectors",
    "load": "embeddings.loading",
    "phrases": "corpus.phrases",
    "prepare": "preparation",
    "train": "training.pipeline",
    "word2phrase": "compat.word2phrase",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
