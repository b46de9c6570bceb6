"""A NumPy reference implementation of the SGD kernel, which processes one pair at a time.

A minibatch is BATCH_SIZE consecutive positions. They share their negative samples, and all their
gradients are evaluated at the same parameter values.
"""

import numpy as np

from cw2vec_fast._core.constants import (
    BATCH_SIZE,
    CBOW,
    CONCATENATION,
    NEGATIVE_BUFFER_COUNT,
    SKIP_GRAM,
)

UINT64_MASK = 2**64 - 1
GOLDEN_RATIO_64 = 0x9E3779B97F4A7C15


def generate_splitmix64(state):
    while True:
        state = (state + GOLDEN_RATIO_64) & UINT64_MASK
        bits = ((state ^ state >> 30) * 0xBF58476D1CE4E5B9) & UINT64_MASK
        bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & UINT64_MASK
        yield bits ^ bits >> 31


class ReferenceKernel:
    """Trains copies of the matrices of `arguments` on `lines`, which are lists of token IDs."""

    def __init__(self, arguments, lines):
        self.arguments = arguments
        self.tokens = [(word, index) for index, line in enumerate(lines) for word in line]
        self.inputs, self.outputs = arguments.inputs.astype(float), arguments.outputs.astype(float)

    def train_chunk(self, chunk):
        arguments = self.arguments
        chunk_seed = (next(generate_splitmix64(arguments.seed)) + chunk) & UINT64_MASK
        random_values = generate_splitmix64(next(generate_splitmix64(chunk_seed)))
        file_chunk = chunk * arguments.chunk_stride % arguments.chunks_per_epoch
        start = file_chunk * arguments.tokens_per_chunk
        self.kept_tokens = [
            (word, line_index)
            for word, line_index in self.tokens[start : start + arguments.tokens_per_chunk]
            if next(random_values) % 2**32 <= arguments.keep_thresholds[word]
        ]
        total_chunks = arguments.chunks_per_epoch * arguments.epochs
        learning_rate = arguments.learning_rate * (1 - chunk / total_chunks)
        batch_starts = range(0, len(self.kept_tokens), BATCH_SIZE)
        batches_per_buffer = len(batch_starts) // NEGATIVE_BUFFER_COUNT + 1
        for batch_index, batch_start in enumerate(batch_starts):
            use_count, buffer_index = divmod(batch_index, NEGATIVE_BUFFER_COUNT)
            offset = buffer_index * batches_per_buffer + use_count
            offset *= arguments.new_negatives_per_batch
            offset += arguments.seed + chunk * arguments.negatives_per_chunk + 1
            self.negatives = [
                self.sample_negative(offset + index)
                for index in range(arguments.shared_negative_count)
            ]
            self.thresholds = (np.array([next(random_values)], "<u8").view("<u2") + 0.5) / 2**16
            positions = range(batch_start, min(batch_start + BATCH_SIZE, len(self.kept_tokens)))
            self.train_minibatch(positions, learning_rate)

    def train_minibatch(self, positions, learning_rate):
        architecture = self.arguments.architecture
        repeat_weight = sum(
            weight
            for position in positions
            for word, weight in self.iter_weighted_context(position)
            if word == self.kept_tokens[position][0]
        )
        repeat_ratio = repeat_weight / BATCH_SIZE / self.arguments.repeat_limit
        self.learning_rate = learning_rate / max(1, repeat_ratio) ** 2
        for matrix in range(len(self.inputs) if architecture == CBOW else 1):
            self.input_updates = np.zeros_like(self.inputs)
            self.output_updates = np.zeros_like(self.outputs)
            for position in positions:
                if architecture == SKIP_GRAM:
                    self.train_skip_gram(position)
                elif architecture == CBOW:
                    self.train_cbow(position, matrix)
                else:
                    self.train_concatenation(position)
            self.inputs += self.input_updates
            self.outputs += self.output_updates

    def sample_negative(self, sequence_index):
        table = self.arguments.alias_table
        phase = sequence_index * GOLDEN_RATIO_64 & UINT64_MASK
        word, bits = divmod(phase * len(table) >> 32, 2**32)
        threshold, alias = table[word]
        return word if bits < threshold else alias

    def iter_context(self, position):
        """Yield each context word's offset, ID, and probability in word2vec's random window."""
        window, tokens = self.arguments.window, self.kept_tokens
        for index in range(max(0, position - window), min(len(tokens), position + window + 1)):
            word, line_index = tokens[index]
            if index != position and line_index == tokens[position][1]:
                yield index - position, word, (window + 1 - abs(index - position)) / window

    def iter_labeled_rows(self, target):
        """Yield the output row, label and weight of each loss term for the word `target`."""
        arguments = self.arguments
        for head in range(arguments.head_count):
            rows = range(len(arguments.keep_thresholds))
            if head:
                rows = arguments.first_component_row + arguments.head_rows[head - 1]
            yield rows[target], 1, 1
            for word in self.negatives:
                yield rows[word], 0, arguments.negative_weights[word]
        start, stop = arguments.path_indptr[target : target + 2]
        for entry in arguments.paths[start:stop]:
            yield arguments.first_node_row + entry // 2, entry % 2, 1

    def predict_target(self, hidden, target, weight=1):
        """Accumulate the updates of the output rows, and return the update of `hidden`."""
        update = np.zeros_like(hidden)
        for row, label, term_weight in self.iter_labeled_rows(target):
            error = label - 1 / (1 + np.exp(-hidden @ self.outputs[row]))
            step_size = self.learning_rate * weight * term_weight * error
            update += step_size * self.outputs[row]
            self.output_updates[row] += step_size * hidden
        return update

    def iter_weighted_context(self, position):
        """Yield the context words that the minibatch uses for `position`, with their weights."""
        architecture, window = self.arguments.architecture, self.arguments.window
        # A skip-gram minibatch has two radii, whose sum is window + 1.
        left_radius = window - int(self.thresholds[0] * window)
        for offset, word, probability in self.iter_context(position):
            batch_offset = position % BATCH_SIZE + offset
            if architecture == CONCATENATION:
                yield word, probability
            elif architecture == CBOW:
                yield word, probability >= self.thresholds[position % BATCH_SIZE]
            elif -left_radius <= batch_offset < BATCH_SIZE + window + 1 - left_radius:
                distance = max(1, -batch_offset, batch_offset + 1 - BATCH_SIZE)
                yield word, probability * window / (window + 1 - distance)

    def train_skip_gram(self, position):
        center = self.kept_tokens[position][0]
        hidden = self.inputs[0, center]
        for word, weight in self.iter_weighted_context(position):
            self.input_updates[0, center] += self.predict_target(hidden, word, weight)

    def train_cbow(self, position, matrix):
        if context := [word for word, weight in self.iter_weighted_context(position) if weight]:
            feature_counts = self.arguments.feature_counts
            weights = feature_counts[matrix, context] if len(feature_counts) else None
            hidden = np.average(self.inputs[matrix, context], axis=0, weights=weights)
            update = self.predict_target(hidden, self.kept_tokens[position][0])
            np.add.at(self.input_updates[matrix], context, update)

    def train_concatenation(self, position):
        window, dim = self.arguments.window, self.arguments.dim
        slots = {
            offset + window - (offset > 0): word for offset, word, _ in self.iter_context(position)
        }
        if slots:
            hidden = np.zeros((2 * window, len(self.inputs), dim))
            for slot, word in slots.items():
                hidden[slot] = self.inputs[:, word, :dim]
            row = np.pad(hidden.ravel(), (0, self.outputs.shape[1] - hidden.size))
            update = self.predict_target(row, self.kept_tokens[position][0])
            update = update[: hidden.size].reshape(hidden.shape)
            for slot, word in slots.items():
                self.input_updates[:, word, :dim] += update[slot]
