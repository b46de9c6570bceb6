"""Exclude the words that share a character with a query from its search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cw2vec_fast._core.ranking import mask_shared_characters
from cw2vec_fast.embeddings.oov.variants import Codes, get_code_points
from cw2vec_fast.embeddings.queries.search import RowSelection, ScoreMask
from cw2vec_fast.runtime.arrays import Float32Array, Int64Array
from cw2vec_fast.subwords.sparse import compute_indptr


class CharacterIndex(NamedTuple):
    """The code points of texts in CSR form."""

    indptr: Int64Array
    codes: Codes

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> CharacterIndex:
        """Return the code points of `texts`."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        return cls(compute_indptr(lengths), get_code_points("".join(texts)))

    def create_mask(self, queries: Sequence[str]) -> ScoreMask:
        """Return the mask that hides, from each of `queries`, the rows that share a character."""
        query_indptr, query_codes = CharacterIndex.from_texts(queries)

        def mask_scores(scores: Float32Array, block: slice, rows: RowSelection) -> None:
            if isinstance(rows, slice):
                rows = np.arange(*rows.indices(len(self.indptr) - 1))
            block_indptr = query_indptr[block.start : block.stop + 1]
            mask_shared_characters(scores, block_indptr, query_codes, rows, *self)

        return mask_scores
