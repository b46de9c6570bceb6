"""Find the terms whose words are too frequent for the phrase score of Mikolov et al. (2013).

That score is at most N / n(w) for a pair that contains the word w. At its usual threshold of 100,
it therefore rejects every pair with a word that makes up 1% of the corpus.
"""

import numpy as np

from cw2vec_fast.runtime.arrays import BoolArray, IndexArray, Int64Array

# NPMI alone is not sufficient: in AFQMC, 在 哪里 (0.62) scores above the term 借 呗 (0.61).
MIN_NPMI = 0.5
# The fraction of one word's occurrences that must be in the pair.
MIN_CONDITIONAL_PROBABILITY = 0.8


def select_frequent_terms(
    first_ids: IndexArray,
    second_ids: IndexArray,
    pair_counts: Int64Array,
    word_counts: Int64Array,
    token_count: int,
) -> BoolArray:
    """Select the pairs that have a high NPMI and contain most occurrences of one of their words.

    Args:
        first_ids: The token ID of each pair's first word.
        second_ids: The token ID of each pair's second word.
        pair_counts: The positive, discounted count of each pair.
        word_counts: The count of each token ID.
        token_count: The number of tokens in the corpus.

    Returns:
        Whether each pair is a term.
    """
    forward, backward = pair_counts / word_counts[first_ids], pair_counts / word_counts[second_ids]
    joint = pair_counts / token_count
    npmi = np.log(forward * backward / joint) / -np.log(joint)
    is_term: BoolArray = (npmi > MIN_NPMI) & (
        np.maximum(forward, backward) > MIN_CONDITIONAL_PROBABILITY
    )
    # Lines are joined from the left, so 蚂蚁 借 would take 借 from the more frequent 借 呗.
    is_prefix = is_term & (forward > MIN_CONDITIONAL_PROBABILITY)
    prefix_counts = np.zeros_like(word_counts)
    prefix_counts[first_ids[is_prefix]] = pair_counts[is_prefix]
    is_term &= pair_counts >= prefix_counts[second_ids]
    return is_term
