"""Record in a trained model which words its corpora contained outside the vocabulary."""

from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.embeddings.oov.rare_words import RareWordFilter
from cw2vec_fast.runtime.threads import ThreadPool


def attach_rare_words(
    model: Model, corpus: EncodedCorpus, pool: ThreadPool, inherited: RareWordFilter | None = None
) -> Model:
    """Return `model` with a filter of the rare words of `corpus` and of `inherited`, if any.

    The filter is built on `pool`.
    """
    if inherited is None:
        inherited = RareWordFilter(is_complete=True)
    return model.with_rare_words(corpus.rare_words, inherited, pool)
