"""Reduce or compact a binary word2vec file with gensim, as a baseline process.

`dim` applies scikit-learn's PCA. `compact` fits character n-gram rows by the same ridge regression
as cw2vec, with as many words and iterations, and saves int8 vectors and float16 rows.
"""

from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from measure import make_parser

FIT_WORD_COUNT, RIDGE, ITERATION_COUNT = 150_000, 0.4, 3


def reduce_dimensions(vectors: KeyedVectors, dim: int, output: Path) -> None:
    """Write `vectors` with `dim` dimensions to `output`."""
    from sklearn.decomposition import PCA

    reduced = KeyedVectors(dim)
    reduced.index_to_key, reduced.key_to_index = vectors.index_to_key, vectors.key_to_index
    reduced.vectors = PCA(dim).fit_transform(vectors.vectors)
    reduced.save_word2vec_format(output, binary=True)


def compact_vectors(vectors: KeyedVectors, output: Path) -> None:
    """Write the quantized `vectors` and their fitted n-gram rows to `output`."""
    from scipy.sparse.linalg import LinearOperator, cg
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    vectorizer = CountVectorizer(
        analyzer="char", ngram_range=(1, 2), lowercase=False, dtype=np.float32
    )
    words = vectors.index_to_key[:FIT_WORD_COUNT]
    features = normalize(vectorizer.fit_transform(f"<{word}>" for word in words))
    transposed = features.T.tocsr()
    targets = transposed @ normalize(vectors.vectors[:FIT_WORD_COUNT])
    diagonal = np.asarray(transposed.power(2).sum(axis=1)) + RIDGE

    def multiply_normal_matrix(values: np.ndarray) -> np.ndarray:
        rows = values.reshape(targets.shape)
        return transposed @ (features @ rows) + RIDGE * rows

    def apply_preconditioner(values: np.ndarray) -> np.ndarray:
        return values.reshape(targets.shape) / diagonal

    operator, preconditioner = (
        LinearOperator((targets.size, targets.size), function, dtype=np.float32)
        for function in (multiply_normal_matrix, apply_preconditioner)
    )
    rows, _ = cg(operator, targets.ravel(), maxiter=ITERATION_COUNT, M=preconditioner)
    scales = np.abs(vectors.vectors).max(axis=1, keepdims=True) / 127
    np.savez(
        output,
        words="\n".join(vectors.index_to_key).encode(),
        codes=np.rint(vectors.vectors / scales).astype(np.int8),
        scales=scales,
        ngrams=vectorizer.get_feature_names_out().astype(str),
        rows=rows.reshape(targets.shape).astype(np.float16),
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("action", choices=["dim", "compact"])
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--dim", type=int, default=100)
    arguments = parser.parse_args()
    vectors = KeyedVectors.load_word2vec_format(arguments.input, binary=True)
    if arguments.action == "dim":
        reduce_dimensions(vectors, arguments.dim, arguments.output)
    else:
        compact_vectors(vectors, arguments.output)


if __name__ == "__main__":
    main()
