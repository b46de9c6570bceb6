"""Estimate each word's vector a second time, from the vectors of the words around it.

SGD fits a rare word to few, randomly sampled pairs. The mean over all of its contexts has less
noise, and it can use a wider window than training at little cost. A linear regression maps the
means to the space of the vectors, as in à la carte embedding (Khodak et al. 2018).
"""

import os

import numpy as np

from cw2vec_fast._core import load_kernel
from cw2vec_fast.config import tuning
from cw2vec_fast.corpus.distribution import distribute_tokens
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.embeddings.cosines import compute_shrunk_mean
from cw2vec_fast.runtime.arrays import Float32Array, allocate_zeros
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.training.sgd.loss import compute_keep_probabilities

_TOKENS_PER_TASK = 1 << 16


def sum_context_vectors(
    vectors: Float32Array,
    corpus: EncodedCorpus,
    window: int,
    pool: ThreadPool,
    communicator: Communicator = SINGLE_PROCESS,
) -> Float32Array:
    """Return, for each word, the weighted sum of `vectors` over the contexts of its occurrences.

    Args:
        vectors: A vector for each word. They are centered in place, so that the sum over random
            contexts has an expected value near zero.
        corpus: The training corpus.
        window: The maximum distance of a context word.
        pool: The threads to use.
        communicator: The ranks. Each rank returns the sums over its part of the corpus.
    """
    counts = corpus.vocabulary.counts
    # A vocabulary file may have been counted on a larger corpus.
    occurrence_counts = counts * (corpus.token_count / counts.sum())
    probabilities = (tuning.MAX_CONTEXT_OCCURRENCES / occurrence_counts).astype(np.float32)
    word_weights = compute_keep_probabilities(counts, tuning.CONTEXT_SAMPLE).astype(np.float32)
    distances = np.arange(1, window + 1, dtype=np.float32)
    distance_weights = np.maximum(distances**-tuning.CONTEXT_DECAY, tuning.MIN_CONTEXT_WEIGHT)
    context_weights = (counts * word_weights / (counts @ word_weights)).astype(np.float32)
    mean = compute_shrunk_mean(len(vectors) * context_weights @ vectors, len(vectors))
    pool.map_row_slices(lambda rows: vectors[rows].__isub__(mean), len(vectors))
    sums = allocate_zeros(*vectors.shape)

    def add_token_range(start: int) -> None:
        size = min(_TOKENS_PER_TASK, corpus.token_count - start)
        token_ids = np.frombuffer(os.pread(corpus.file.fileno(), 4 * size, 4 * start), np.int32)
        load_kernel().add_context_sums(
            sums, vectors, token_ids, probabilities, word_weights, distance_weights, start
        )

    starts = np.arange(0, corpus.token_count, _TOKENS_PER_TASK)
    owners = starts * communicator.rank_count // corpus.token_count
    if communicator.rank_count > 1:
        distribute_tokens(corpus, _TOKENS_PER_TASK, owners, communicator)
    pool.map_tasks(add_token_range, starts[owners == communicator.rank].tolist())
    return sums
