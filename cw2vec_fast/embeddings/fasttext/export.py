"""Export vectors as a fastText model that is exact for known words, and fitted for OOV words.

The bucket rows are fitted first. Each word's row then stores the residual.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from cw2vec_fast.embeddings.fasttext.file import write_file
from cw2vec_fast.embeddings.fasttext.rows import (
    EncodedWords,
    NgramHasher,
    add_rows,
    compute_mean_weights,
)
from cw2vec_fast.embeddings.ngram_regression import fit_ngram_rows
from cw2vec_fast.embeddings.row_blocks import iterate_row_blocks
from cw2vec_fast.io.inputs import PathLike
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.sparse import CsrPattern

# Chinese words are short, and longer n-grams would mostly belong to a single word.
MIN_N, MAX_N = 1, 2
# More buckets reduce collisions: 8 per word gain half a point of accuracy at twice the size.
BUCKETS_PER_WORD, MIN_BUCKETS, MAX_BUCKETS = 3, 10_000, 2_000_000


def export_fasttext(
    path: PathLike, words: Sequence[str], matrix: Float32Array, counts: Int64Array | None
) -> None:
    """Write a fastText model.

    Args:
        path: The output file.
        words: The vocabulary.
        matrix: One row per word.
        counts: Each word's count, or None for synthetic counts that preserve the order.

    Raises:
        Cw2vecError: The file cannot be written.
    """
    if counts is None:
        counts = np.arange(len(words), 0, -1)
    if len(set(words)) < len(words):  # gensim rejects duplicate words.
        rows = sorted({word: row for row, word in reversed([*enumerate(words)])}.values())
        words, matrix, counts = [words[row] for row in rows], matrix[rows], counts[rows]
    encoded_words = EncodedWords.encode(words)
    bucket_count = int(np.clip(BUCKETS_PER_WORD * len(words), MIN_BUCKETS, MAX_BUCKETS))
    hasher = NgramHasher(MIN_N, MAX_N, bucket_count)
    indptr, bucket_indices = hasher.compute_buckets(encoded_words)
    # Only buckets that some word uses are fitted. The others stay at zero.
    is_used = np.bincount(bucket_indices, minlength=bucket_count) > 0
    fitted_indices = is_used.cumsum(dtype=np.int32) - 1
    buckets_by_word = CsrPattern(indptr, fitted_indices[bucket_indices])
    with threadpool_limits(1), ThreadPool(count_usable_cpus()) as pool:
        fitted = fit_ngram_rows(buckets_by_word, int(is_used.sum()), matrix, pool)

    def iter_input_blocks() -> Iterator[Float32Array]:
        for start, block in iterate_row_blocks(matrix):
            block_buckets = CsrPattern(
                indptr[start : start + len(block) + 1], buckets_by_word.indices
            )
            word_rows = block / compute_mean_weights(block_buckets, extra_count=1)[:, None]
            yield add_rows(
                word_rows, block_buckets, np.full(len(word_rows), -1, np.float32), fitted
            )
        zero_matrix = np.broadcast_to(np.float32(0), (bucket_count, matrix.shape[1]))
        for start, zeros in iterate_row_blocks(zero_matrix):
            is_block_used = is_used[start : start + len(zeros)]
            block = zeros.copy()
            block[is_block_used] = fitted[fitted_indices[start : start + len(zeros)][is_block_used]]
            yield block

    write_file(path, encoded_words, counts, hasher, matrix.shape[1], iter_input_blocks())
