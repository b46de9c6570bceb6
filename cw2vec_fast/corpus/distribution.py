"""Copy token IDs from the ranks that encoded them to the ranks that need them."""

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.corpus.encoding import EncodedCorpus, read_array, write_array
from cw2vec_fast.runtime.arrays import Int32Array
from cw2vec_fast.runtime.communicator import Communicator

TOKENS_PER_ROUND = 1 << 20


def distribute_tokens(
    corpus: EncodedCorpus,
    range_length: int,
    owners: NDArray[np.integer] | None,
    communicator: Communicator,
) -> None:
    """Write the tokens that this rank needs to their offsets in `corpus.file`. A collective.

    Args:
        corpus: The corpus. Each rank keeps its own shard, so the call can be repeated.
        range_length: The number of tokens in each range that `owners` describes.
        owners: The rank that needs each range, or None if every rank needs every token.
        communicator: The ranks.

    Raises:
        Cw2vecError: The temporary file cannot be written.
    """
    shard, shard_lengths = corpus.shard, communicator.allgather(len(corpus.shard))
    if min(shard_lengths) == corpus.token_count:
        return
    for start in range(shard.start, shard.start + max(shard_lengths), TOKENS_PER_ROUND):
        stop = max(start, min(start + TOKENS_PER_ROUND, shard.stop))
        token_ids = read_array(np.empty(stop - start, np.int32), corpus.file, 4 * start)
        messages: list[list[tuple[int, Int32Array]]] = [[] for _ in shard_lengths]
        if owners is None:
            messages = [[(start, token_ids)] for _ in messages]
        elif start < stop:
            for index in range(start // range_length, -(-stop // range_length)):
                first, last = max(start, index * range_length), (index + 1) * range_length
                messages[owners[index]].append((first, token_ids[first - start : last - start]))
        messages[communicator.rank] = []
        for message in communicator.alltoall(messages):
            for first, received_ids in message:
                corpus.file.seek(4 * first)
                write_array(corpus.file, received_ids)
