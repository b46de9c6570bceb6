"""The loss of a model, and the tables from which the kernel computes it.

Skip-gram's loss is a sum over each word w that subsampling keeps, and each context c in its window,
with the weights in window.py, of
    -log σ(h_w·o_c) - k E_n log σ(-h_w·o_n),
where the probability of the negative n is proportional to a power of its count. The kernel weights
its sampled pairs so that its expected gradient, before any clipping, is the gradient of this loss.
Hierarchical softmax instead has one term for each node on the Huffman path of c.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.distributions import build_alias_table, build_huffman_paths
from cw2vec_fast.config.model_specs import Architecture
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.corpus.encoding import EncodedCorpus
from cw2vec_fast.runtime.arrays import Float32Array, Int32Array, Int64Array
from cw2vec_fast.subwords.kinds import CharacterTable, get_feature_kinds
from cw2vec_fast.subwords.sparse import compute_indptr

Frequencies = NDArray[np.float64]


def compute_keep_probabilities(counts: Int64Array, sample: float | None) -> Frequencies:
    """Return the keep probability for each of `counts` at threshold `sample`, as in word2vec.c."""
    if not sample:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    probabilities: Frequencies = np.minimum(1, np.sqrt(ratio) + ratio)
    return probabilities


def count_concatenated_rows(settings: Settings) -> int:
    """Return the number of input rows that `settings` concatenate into one hidden vector."""
    is_concatenated = settings.model_spec.architecture == Architecture.CONCATENATION
    return 2 * settings.window * len(settings.feature_weights) if is_concatenated else 1


@dataclass(frozen=True)
class LossTables:
    """The output rows of a loss, and the rows that each word predicts.

    Attributes:
        token_count: The number of tokens in the corpus.
        expected_counts: The expected count of each word in an epoch, after subsampling.
        keep_thresholds: The keep probability of each word, scaled to the range of uint32.
        noise_weights: The noise distribution of the loss, not normalized.
        head_count: The number of negative sampling targets per word: itself and its components.
        head_rows: The component row that each head after the first predicts, as [head - 1, word].
        row_frequencies: The expected uses per epoch of the context rows, the component rows and
            the tree node rows, each in descending order. It is empty for a kind that is unused.
        path_indptr: The CSR offset of each word in `paths`.
        paths: The Huffman paths, as `2 * node + label`.
    """

    token_count: int
    expected_counts: Frequencies
    keep_thresholds: NDArray[np.uint32]
    noise_weights: Frequencies
    head_count: int
    head_rows: Int32Array
    row_frequencies: list[Frequencies]
    path_indptr: Int64Array
    paths: Int32Array

    @property
    def max_path_length(self) -> int:
        """The number of nodes on the longest path, or 0 without hierarchical softmax."""
        return int(np.diff(self.path_indptr).max())

    @property
    def collision_probability(self) -> float:
        """The probability that two tokens are the same word, after subsampling."""
        return float(np.sum((self.expected_counts / self.expected_counts.sum()) ** 2))

    def build_negative_sampler(self, exponent: float) -> tuple[NDArray[np.uint32], Float32Array]:
        """Build the proposal distribution from which negatives are importance-sampled.

        Args:
            exponent: The proposal is the geometric interpolation between the noise distribution,
                at 0, and the distribution of positive contexts, at 1.

        Returns:
            The alias table of the proposal, and the ratio of each word's noise probability to its
            proposal probability.
        """
        noise = self.noise_weights
        ratios = (noise / self.expected_counts) ** exponent
        proposal = noise / ratios
        ratios *= proposal.sum() / noise.sum()
        return build_alias_table(proposal), ratios.astype(np.float32)


@dataclass(frozen=True)
class Loss:
    """Negative sampling, hierarchical softmax or their sum, as `settings` select."""

    settings: Settings

    def build_tables(self, corpus: EncodedCorpus, table: CharacterTable) -> LossTables:
        """Return the tables for `corpus`. `table` has the components of each character."""
        spec, counts = self.settings.loss_spec, corpus.vocabulary.counts
        keep_probabilities = compute_keep_probabilities(counts, self.settings.sample)
        # The counts of `--vocab` may be those of a larger corpus.
        expected_counts = keep_probabilities * counts * (corpus.token_count / counts.sum())
        component_rows, component_frequencies = self._index_components(
            corpus.vocabulary.words, expected_counts, table
        )
        no_rows = expected_counts[:0]
        head_count, head_rows, head_frequencies = 0, component_rows[:0], [no_rows, no_rows]
        if spec.samples_negatives:
            head_count, head_rows = 1 + len(component_rows), component_rows
            head_frequencies = [expected_counts, component_frequencies]
        path_indptr, paths = np.zeros(len(counts) + 1, np.int64), np.zeros(0, np.int32)
        node_frequencies = no_rows
        if spec.has_tree:
            path_indptr, paths, node_frequencies = _build_paths(
                expected_counts, component_rows, component_frequencies
            )
        return LossTables(
            token_count=corpus.token_count,
            expected_counts=expected_counts,
            keep_thresholds=(keep_probabilities * (2**32 - 1)).astype(np.uint32),
            noise_weights=counts.astype(float) ** self.settings.negative_exponent,
            head_count=head_count,
            head_rows=head_rows,
            row_frequencies=[*head_frequencies, node_frequencies],
            path_indptr=path_indptr,
            paths=paths,
        )

    def _index_components(
        self, words: list[str], expected_counts: Frequencies, table: CharacterTable
    ) -> tuple[Int32Array, Frequencies]:
        """Return the predicted component rows as [feature, word], and the frequency of each row."""
        predicts_components = self.settings.model_spec.architecture == Architecture.SKIP_GRAM
        names = self.settings.component_features if predicts_components else []
        components = [get_feature_kinds()[name].decompose(words, table) for name in names]
        # A component has one row, regardless of its position in the character.
        component_ids = np.unique(np.array(components, str).ravel(), return_inverse=True)[1]
        rows, frequencies = _sort_rows_by_frequency(
            component_ids.astype(np.int32), np.tile(expected_counts, len(names))
        )
        return rows.reshape(-1, len(words)), frequencies


def _build_paths(
    expected_counts: Frequencies, component_rows: Int32Array, component_frequencies: Frequencies
) -> tuple[Int64Array, Int32Array, Frequencies]:
    """Return the CSR offsets, the paths and the node frequencies of hierarchical softmax.

    Components have a separate tree. Their paths are appended to the path of their word.
    """
    indptr, paths = build_huffman_paths(expected_counts)
    if len(component_rows):
        component_indptr, entries = build_huffman_paths(component_frequencies)
        word_node_count = len(expected_counts) - 1
        component_paths = np.split(entries + 2 * word_node_count, component_indptr[1:-1])
        joined_paths = [
            np.concatenate([word_path, *(component_paths[row] for row in rows)])
            for word_path, rows in zip(np.split(paths, indptr[1:-1]), component_rows.T, strict=True)
        ]
        indptr, paths = compute_indptr(list(map(len, joined_paths))), np.concatenate(joined_paths)
    entry_counts = np.repeat(expected_counts, np.diff(indptr))
    nodes, node_frequencies = _sort_rows_by_frequency(paths >> 1, entry_counts)
    return indptr, 2 * nodes + (paths & 1), node_frequencies


def _sort_rows_by_frequency(
    rows: Int32Array, weights: Frequencies
) -> tuple[Int32Array, Frequencies]:
    """Renumber `rows` by descending sum of `weights`. Return the new rows and the sorted sums."""
    frequencies = np.bincount(rows, weights).astype(np.float64)
    order = np.argsort(-frequencies, kind="stable")
    return np.argsort(order).astype(np.int32)[rows], frequencies[order]
