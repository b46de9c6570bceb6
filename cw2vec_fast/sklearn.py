"""A scikit-learn transformer from texts to sentence vectors."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from cw2vec_fast.embeddings.loading import load
from cw2vec_fast.embeddings.sentences import Text
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError, require_extra
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.preparation.segmenter import Segmenter
from cw2vec_fast.preparation.sentences import split_batches
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.training.pipeline import train

with require_extra("eval"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_is_fitted

# These options of `train` are separate constructor parameters, so that a grid search can vary them.
_TRAINING_PARAMETERS = ("dim", "window", "min_count", "epochs", "seed", "threads")


class TextVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Transforms each raw text or token list to the weighted mean of its word vectors.

    Args:
        model: The vectors, or the path of a file that `load` reads. If None, `fit` trains them.
        weights: The word weights, as in `Vectors.lookup_sentences`.
        dim: As in `train`. None selects the default, as it does for the next five parameters.
        window: As in `train`.
        min_count: As in `train`.
        epochs: As in `train`.
        seed: As in `train`.
        threads: As in `train`. Only a single thread gives reproducible vectors.
        train_options: Any other keywords of `train`, such as `{"model": "skipgram"}`.

    Attributes:
        vectors_: The vectors, after `fit`.
    """

    def __init__(
        self,
        model: PathLike | Vectors | None = None,
        *,
        weights: str | None = None,
        dim: int | None = None,
        window: int | None = None,
        min_count: int | None = None,
        epochs: int | None = None,
        seed: int | None = None,
        threads: int | None = None,
        train_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.weights = weights
        self.dim = dim
        self.window = window
        self.min_count = min_count
        self.epochs = epochs
        self.seed = seed
        self.threads = threads
        self.train_options = train_options

    def fit(self, X: Iterable[Text], y: object = None) -> Self:
        """Load `model` or, if it is None, train vectors.

        Args:
            X: Raw texts, which are segmented as by `prepare`, or token lists. It is read only
                if `model` is None.
            y: Ignored.

        Returns:
            This transformer.

        Raises:
            Cw2vecError: A parameter or text is invalid, or loading or training failed.
        """
        options = self._get_training_options()
        vectors: Vectors
        if self.model is None:
            vectors = train(_iter_token_lists(_validate_texts(X)), **options)
        elif options:
            raise Cw2vecError(f"training options require model=None, got {', '.join(options)}")
        elif isinstance(self.model, Vectors):
            vectors = self.model
        elif isinstance(self.model, str | os.PathLike):
            vectors = load(self.model)
        else:
            raise Cw2vecError(
                "model must be a path, Vectors or None, "
                f"got a value of type {type(self.model).__name__}"
            )
        self.vectors_, self._n_features_out = vectors, vectors.dim
        return self

    def transform(self, X: Iterable[Text]) -> Float32Array:
        """Compute sentence vectors.

        Args:
            X: Raw texts, which `Vectors.tokenize` segments, or token lists.

        Returns:
            A row for each text. It is zero if no word of the text has a vector.

        Raises:
            NotFittedError: `fit` has not been called.
            Cw2vecError: `weights` or a text is invalid.
        """
        check_is_fitted(self)
        return self.vectors_.lookup_sentences(_validate_texts(X), self.weights)[0]

    def fit_transform(self, X: Iterable[Text], y: object = None) -> Float32Array:
        """Call `fit` with `X` and `y`, and then `transform`. `X` may be an iterator."""
        texts = _validate_texts(X)
        return self.fit(texts, y).transform(texts)

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted copy. It shares `model`, which may be large and is never modified."""
        parameters = self.get_params(deep=False)
        del parameters["model"]
        return type(self)(self.model, **clone(parameters, safe=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _get_training_options(self) -> dict[str, Any]:
        """Return the keywords for `train` that are set."""
        values = {name: getattr(self, name) for name in _TRAINING_PARAMETERS}
        options = {name: value for name, value in values.items() if value is not None}
        if duplicates := sorted(options.keys() & (self.train_options or {})):
            raise Cw2vecError(f"{duplicates[0]} is set both as a parameter and in train_options")
        return {**options, **(self.train_options or {})}


def _validate_texts(X: Iterable[Text]) -> list[Text]:
    """Return `X` as a list of strings and token lists, or raise `Cw2vecError`."""
    if isinstance(X, str):
        raise Cw2vecError(f"X must be a sequence of texts, got the string {X[:20]!r}")
    # Iterating over a DataFrame would yield its column names.
    if len(shape := getattr(X, "shape", ())) > 1:
        raise Cw2vecError(f"X must be a single column of texts, got shape {shape}")
    texts: list[Text] = []
    for index, item in enumerate(X):
        text = list(item) if not isinstance(item, str) and isinstance(item, Iterable) else item
        if not isinstance(text, str) and not (
            isinstance(text, list) and all(isinstance(token, str) for token in text)
        ):
            raise Cw2vecError(f"X[{index}] must be a string or a list of strings, got {item!r:.40}")
        texts.append(text)
    return texts


def _iter_token_lists(texts: Sequence[Text]) -> Iterator[Sequence[str]]:
    """Yield each token list of `texts`, and each segmented sentence of its raw texts."""
    segmenter = None
    for text in texts:
        if not isinstance(text, str):
            yield text
            continue
        segmenter = segmenter or Segmenter("simplified", keep_punctuation=False, user_words={})
        for batch in split_batches([text]):
            yield from map(str.split, segmenter.segment(batch).splitlines())
