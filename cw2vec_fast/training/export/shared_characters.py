"""Move each word toward the words that share a character with it and have similar contexts.

A shared character alone is weak evidence: 香 (fragrant) and 香蕉 (banana) are unrelated. So word w
attends to each other word u that contains its character c with the weight
    a_wu = exp((x_w·x_u - (θ_w + θ_u) / 2) / τ) count_u / (count_u + k),
where x is the unit vector that the contexts give and θ is a cosine that is unusually high for the
word. The character contributes Σ a_wu x_u / (Σ a_wu + a_0). The null weight a_0 grows with the
number of candidates, so the contribution is small unless some candidate is really similar.
"""

import numpy as np

from cw2vec_fast._core.sparse import add_rows_atomically
from cw2vec_fast.config import tuning
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array, Int64Array
from cw2vec_fast.runtime.communicator import SINGLE_PROCESS, Communicator
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import CsrPattern

_ROWS_PER_BATCH = 512


def add_character_attention(
    target: Float32Array,
    vectors: Float32Array,
    character_words: CsrPattern,
    thresholds: Float32Array,
    counts: Int64Array,
    weights: Float32Array,
    pool: ThreadPool,
    communicator: Communicator = SINGLE_PROCESS,
) -> None:
    """Add the contribution of each character to the rows of the words that contain it.

    Args:
        target: The matrix to update in place.
        vectors: The unit vectors x.
        character_words: For each character, its words in order of decreasing count.
        thresholds: θ for each word.
        counts: The count of each word.
        weights: For each word, the factor of each of its characters' contributions.
        pool: The threads to use.
        communicator: The ranks. Each adds the contributions of different characters.
    """
    inverse_temperature = np.float32(1 / tuning.ATTENTION_TEMPERATURE)
    word_factors = np.exp(-thresholds / 2 * inverse_temperature)
    reliability = counts / (counts + tuning.CANDIDATE_PRIOR_COUNT)
    candidate_factors = (word_factors * reliability).astype(np.float32)
    row_locks = np.zeros(len(target), np.uint8)
    character_words = character_words.remove_repeats()  # A word may repeat a character.

    def add_character(token_ids: Int32Array) -> None:
        candidates = token_ids[: tuning.MAX_ATTENTION_CANDIDATES]
        values = vectors.take(candidates, axis=0)
        keys, factors = values.T * inverse_temperature, candidate_factors[candidates]
        null_weight = np.float32(
            tuning.ATTENTION_NULL_WEIGHT * (len(candidates) + tuning.NULL_CANDIDATE_COUNT) ** 0.5
        )
        values *= factors[:, None]
        for start in range(0, len(token_ids), _ROWS_PER_BATCH):
            batch = token_ids[start : start + _ROWS_PER_BATCH]
            # Unlike the @ operator, `dot` releases the GIL for small results too.
            attention = vectors.take(batch, axis=0).dot(keys)
            np.exp(attention, out=attention)
            np.fill_diagonal(attention[:, start:], 0)
            totals = attention.dot(factors) + null_weight / word_factors[batch]
            contributions = attention.dot(values) * (weights[batch] / totals)[:, None]
            add_rows_atomically(target, batch, contributions, row_locks)

    lists = np.split(character_words.indices, character_words.indptr[1:-1])
    lists = lists[communicator.rank :: communicator.rank_count]
    pool.map_tasks(add_character, [token_ids for token_ids in lists if len(token_ids) > 1])
