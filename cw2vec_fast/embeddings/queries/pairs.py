"""The cosines of pairs of words, or of sentences."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, compress

import numpy as np

from cw2vec_fast.embeddings.cosines import compute_paired_cosines
from cw2vec_fast.embeddings.queries.interface import Queryable
from cw2vec_fast.embeddings.queries.query_vectors import QueryVectors
from cw2vec_fast.embeddings.sentences import Text, encode_sentences
from cw2vec_fast.errors import Cw2vecError, UnknownWordError

_PAIRS_PER_BATCH = 1 << 12
# An OOV string with white space or with over four Han characters is rarely one word.
_SENTENCE = re.compile(r"\S\s+\S|^(?:[^\u3400-\u9fff]*+[\u3400-\u9fff]){5}")


def compute_similarities(
    vectors: Queryable,
    pairs: Iterable[Sequence[Text]],
    weights: str | None = None,
    sentences: bool | None = None,
) -> Iterator[float | Cw2vecError]:
    """Yield the cosine in `vectors` of each of `pairs`, or the pair's error.

    `weights` and `sentences` are as in `Vectors.similarity`.

    Raises:
        Cw2vecError: A pair does not have two elements, or `weights` is invalid.
    """

    def is_sentence(text: Text) -> bool:
        if not isinstance(text, str):
            return True
        if sentences is None:
            return bool(_SENTENCE.search(text)) and text not in vectors
        return sentences

    for batch in batched(pairs, _PAIRS_PER_BATCH, strict=False):
        if any(isinstance(pair, str) or len(pair) != 2 for pair in batch):
            raise Cw2vecError("each pair must be two words, or two sentences")
        has_sentences = [is_sentence(first) or is_sentence(second) for first, second in batch]
        words = [
            str(text)
            for pair, is_sentence_pair in zip(batch, has_sentences, strict=True)
            if not is_sentence_pair
            for text in pair
        ]
        texts = list(chain.from_iterable(compress(batch, has_sentences)))
        if sentences is False:
            texts = [[text] if isinstance(text, str) else text for text in texts]
        word_cosines = iter(_compute_word_cosines(vectors, words) if words else ())
        sentence_cosines = iter(_compute_sentence_cosines(vectors, texts, weights) if texts else ())
        for is_sentence_pair in has_sentences:
            yield next(sentence_cosines if is_sentence_pair else word_cosines)


def _compute_word_cosines(vectors: Queryable, texts: list[str]) -> list[float | Cw2vecError]:
    words, [indices] = encode_sentences([texts])
    query_vectors = QueryVectors(vectors, words)
    first, second = (
        query_vectors.unit_vectors[indices[::2]],
        query_vectors.unit_vectors[indices[1::2]],
    )
    products = np.einsum("ij,ij->i", first, second).clip(-1, 1)
    cosines: list[float | Cw2vecError] = [*products.tolist()]
    for index in np.flatnonzero(~query_vectors.is_valid[indices])[::-1]:
        cosines[index // 2] = query_vectors.make_error(indices[index])
    return cosines


def _compute_sentence_cosines(
    vectors: Queryable, sentences: list[Text], weights: str | None
) -> list[float | Cw2vecError]:
    means, _ = vectors.lookup_sentences(sentences, weights)
    cosines: list[float | Cw2vecError] = compute_paired_cosines(means[::2], means[1::2]).tolist()
    for index in np.flatnonzero(~means.any(axis=1))[::-1]:
        sentence = sentences[index]
        excerpt = (sentence if isinstance(sentence, str) else " ".join(sentence))[:40]
        cosines[index // 2] = UnknownWordError(f"no word of {excerpt!r} has a vector")
    return cosines
