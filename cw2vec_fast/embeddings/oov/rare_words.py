"""Bloom filters of the words that occurred in a model's corpora but are not in its vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast._core.scripts import classify_words
from cw2vec_fast.embeddings.oov.variants import build_translation_table, get_code_points
from cw2vec_fast.embeddings.oov.word_hashes import Hashes, hash_code_points, hash_words
from cw2vec_fast.io.safetensors_file import Arrays
from cw2vec_fast.runtime.arrays import BoolArray, Int32Array
from cw2vec_fast.runtime.threads import ThreadPool
from cw2vec_fast.subwords.scripts import SCRIPTS

BATCH_BYTES = 1 << 17

# These give a false positive rate of 0.8% per layer. The probe count is part of the file format.
_BITS_PER_WORD, _PROBE_COUNT = 10, 7
_METADATA_KEY, _ARRAY_KEY = "rare_words", "unseen.rare_words.{}"


@dataclass(frozen=True)
class RareWordFilter:
    """A set of normalized words, with false positives but no false negatives.

    Attributes:
        layers: Bit arrays. A Bloom filter cannot grow, so each corpus adds a layer.
        is_complete: Whether the layers cover every corpus that the model was trained on.
    """

    layers: tuple[NDArray[np.uint8], ...] = ()
    is_complete: bool = False

    def add_words(
        self, packed_words: bytes, normalization_map: Int32Array, pool: ThreadPool
    ) -> RareWordFilter:
        """Return a filter that contains more words.

        Args:
            packed_words: The UTF-8 of each word, followed by a line feed. The words that typo
                correction never replaces are omitted.
            normalization_map: Normalizes the words.
            pool: The threads to use.
        """
        if not packed_words:
            return self
        translation_table = build_translation_table(normalization_map)

        def hash_batch(start: int) -> Hashes:
            """Hash the words whose line feeds are in the `BATCH_BYTES` from `start`."""
            first = packed_words.rfind(b"\n", 0, start)
            last = packed_words.rfind(b"\n", 0, start + BATCH_BYTES)
            codes = get_code_points(packed_words[first + 1 : last + 1].decode())
            is_end = codes == ord("\n")
            lengths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
            codes = translation_table.take(codes[~is_end])
            hashes = hash_code_points(codes, lengths).hashes
            is_ideographic = classify_words(codes, lengths) == SCRIPTS.index("ideographic")
            return hashes.compress(is_ideographic & (lengths > 1) & ~self._contains_hashes(hashes))

        batches = pool.map_tasks(hash_batch, range(0, len(packed_words), BATCH_BYTES))
        if not (word_count := sum(map(len, batches))):
            return self
        # The minimum size limits the variance of the false positive rate.
        bits = np.zeros(8 * max(64, word_count * _BITS_PER_WORD // 8), np.bool_)

        def set_bits(hashes: Hashes) -> None:
            for bit_indices in _generate_probes(hashes, len(bits)):
                bits[bit_indices.view(np.int64)] = True

        pool.map_tasks(set_bits, batches)
        return replace(self, layers=(*self.layers, np.packbits(bits, bitorder="little")))

    def contains_words(self, normalized_words: list[str]) -> BoolArray:
        """Return which of `normalized_words` the filter contains."""
        return self._contains_hashes(hash_words(normalized_words).hashes)

    def _contains_hashes(self, hashes: Hashes) -> BoolArray:
        found = np.zeros(len(hashes), np.bool_)
        for layer in self.layers:
            probes = _generate_probes(hashes, 8 * len(layer))
            found |= np.all(
                [layer[indices >> 3] >> (indices & 7) & 1 for indices in probes], axis=0
            )
        return found

    def serialize(self) -> tuple[dict[str, Any], Arrays]:
        """Return the entries for the model's `unseen` metadata, and the arrays."""
        metadata = {"layer_count": len(self.layers), "is_complete": self.is_complete}
        arrays = {_ARRAY_KEY.format(index): layer for index, layer in enumerate(self.layers)}
        return {_METADATA_KEY: metadata}, arrays

    @classmethod
    def deserialize(cls, metadata: dict[str, Any], arrays: Arrays) -> RareWordFilter:
        """Invert `serialize`. A model without a filter gets an empty, incomplete one.

        Raises:
            LookupError, TypeError, ValueError: `metadata` or `arrays` is damaged.
        """
        if (stored := metadata.get(_METADATA_KEY)) is None:
            return cls()
        layers = tuple(arrays[_ARRAY_KEY.format(index)] for index in range(stored["layer_count"]))
        for index, layer in enumerate(layers):
            if layer.dtype != np.uint8 or layer.ndim != 1 or not layer.size:
                raise ValueError(
                    f"{_ARRAY_KEY.format(index)} must be a non-empty uint8 vector, "
                    f"got {layer.dtype} {layer.shape}"
                )
        return cls(layers, bool(stored["is_complete"]))


def _generate_probes(hashes: Hashes, bit_count: int) -> Iterator[Hashes]:
    """Yield each probe's bit indices: successive states of an xorshift-multiply generator."""
    for _ in range(_PROBE_COUNT):
        hashes = (hashes ^ hashes >> 32) * np.uint64(0xBF58476D1CE4E5B9)
        yield (hashes >> 16) % bit_count
