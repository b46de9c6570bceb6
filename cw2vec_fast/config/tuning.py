"""The training constants that were chosen by measurement, each with its reason.

The defaults of options are in options.py, and the weights of features are in subwords/kinds/.
"""

from cw2vec_fast.config.model_specs import Architecture

# --- Defaults that depend on the corpus. A dictionary has a value for each window shape.

# epochs = REFERENCE_EPOCHS * sqrt(REFERENCE_TOKEN_COUNT / token_count). More epochs gain little.
REFERENCE_TOKEN_COUNT = 20e6
REFERENCE_EPOCHS = {"linear": 24, "harmonic": 19}
# The minimum is word2vec's default. More epochs than the maximum overfit a small corpus.
MIN_EPOCHS, MAX_EPOCHS = 5, 24
# The subsampling threshold. The linear one is word2vec's. The harmonic window is narrower, and
# dropping more tokens widens it.
SAMPLE = {"linear": 1e-4, "harmonic": 5e-5}
# The minimum threshold as a count, so that a small corpus keeps all tokens of its rare words.
SAMPLE_TOKENS = {"linear": 100, "harmonic": 50}
# With more epochs than this, the learning rate is reduced. A longer run converges equally with
# smaller steps, which leave less noise.
FULL_RATE_EPOCHS = {"linear": 9, "harmonic": 14}

# --- Subword signal (training/subword_signal.py).

# The signal below which subwords are disabled. Chinese words score 0.025 to 0.05, and IDs score 0.
MIN_SUBWORD_SIGNAL = 0.012
# The same for a prediction from the adjacent word in sort order. English scores 0.04, and IDs 0.
MIN_PREFIX_SIGNAL = 0.015

# --- SGD steps.

# The negatives that a minibatch shares, as a multiple of those that one position would sample
# alone. These are the minimum values that preserve quality.
SHARED_NEGATIVE_FRACTIONS = {
    Architecture.SKIP_GRAM: 0.45,
    Architecture.CBOW: 2.4,
    Architecture.CONCATENATION: 1.5,
}
HARMONIC_NEGATIVE_FRACTION = 0.33  # Replaces the value above for a harmonic window.
# With a harmonic window and a `--negative-exponent` up to this, negatives are importance-sampled.
# Such a flat noise distribution mostly yields rare words, whose gradients are near zero.
MAX_IMPORTANCE_SAMPLED_EXPONENT = 0.5
PROPOSAL_EXPONENT = 0.5  # See `LossTables.build_negative_sampler`. More undertrains rare words.
IMPORTANCE_SAMPLED_FRACTION = 0.7  # This fraction of the negatives then preserves quality.
# A rare negative then has a high weight, and its step would overshoot without this limit.
GRADIENT_LIMIT = 0.15
# The minibatches that reuse each negative. Loading a row costs more than computing with it.
BATCHES_PER_NEGATIVE = {
    Architecture.SKIP_GRAM: 5,
    Architecture.CBOW: 3,
    Architecture.CONCATENATION: 5,
}
# Non-adjacent positions have low weights in a harmonic window, so one in this many is sampled.
DISTANT_POSITIONS_PER_SAMPLE = 4
# `--weight-decay` is defined for this number of pairs per position, which window 5 produces.
REFERENCE_PAIRS = 6
# With fewer tokens after subsampling, weight decay is reduced, or it would dominate the gradients.
FULL_DECAY_TOKENS = 3e5

# --- Chunks and sync intervals.

TOKENS_PER_CHUNK = 4096  # Enough to amortize the cost of scheduling and reading a chunk.
# The maximum multiplications in a chunk. It bounds the time to stop, which happens between chunks.
PRODUCTS_PER_CHUNK = 1 << 30
# The minimum synchronizations in a run. With fewer, the feature rows are undertrained.
MIN_SYNCS = {"linear": 25, "harmonic": 20}
# The minimum and the maximum. Fewer leave the features stale, and more do not improve quality.
SYNCS_PER_EPOCH = (2, 20)
# The steps per word between synchronizations, on average. Below the minimum, there are too few
# updates to propagate. Above the maximum, another synchronization is cheap relative to the steps.
MIN_STEPS_PER_SYNC = 2
MAX_STEPS_PER_SYNC = 100

# --- Synchronization of feature rows.

# The fraction of the distance to its optimum that a word moves per step, at a learning rate of 1.
CURVATURE = 0.2
# A feature with a higher weight than this moves its words further, so it needs more damping.
REFERENCE_FEATURE_WEIGHT = 0.6
# At 1, a feature row that occurs in every word receives the mean of their updates.
FREQUENT_FEATURE_DAMPING = 1.0
# Strokes are synchronized once in this many intervals if a cheaper feature is also used.
# That does not reduce quality.
EXPENSIVE_SYNC_INTERVAL = 5
# The weight of a word-specific embedding that only distinguishes words with identical features.
COLLISION_WEIGHT = 0.2

# --- Per-thread replicas of the hot rows.

MIN_MERGES = 600  # Per thread and run, so that damped rows are still trained enough.
MIN_THREADS = 2  # This number of threads has the quality of one thread in any run.
# The chunks between merges. A longer interval is faster, but less stable.
MERGE_INTERVAL_TWO_THREADS, MERGE_INTERVAL_MANY_THREADS = 16, 4
MIN_REPLICA_USES = 6  # Merging a replicated row costs as much as this many uses of a shared row.
MAX_REPLICA_FLOATS = 1 << 20  # A larger replica does not fit in the cache of a core.
# The update of a tree node by one pair, relative to the update of a word by one occurrence.
NODE_CURVATURE = 0.08

# --- MPI.

MPI_RATE_FACTOR = 1.25  # Merging shrinks each update, and a higher learning rate compensates.
# The steps per sync interval. The hottest rows are merged after each.
MAX_MERGES = 128
MAX_CHUNKS_PER_STEP = 256  # Per thread. It bounds the time to stop, which happens between steps.
# The uses of a row between merges. Stale rows cost analogy points: with four ranks and one epoch of
# 161M tokens, training during the exchange and merging less often at low rates cost 8 together.
MERGE_AFTER_USES = 4
# A smaller update of a hot row, such as a rounding error, waits for a later merge.
MIN_MERGED_UPDATE = 5e-4

# --- GWE's glyphs.

# The width and height of a bitmap. Strokes are still visible, and 100 principal components would
# capture little of any finer detail.
GLYPH_PIXELS = 24
GLYPH_NORM = 10.0  # The norm of a trained vector. Training almost cancels smaller glyph vectors.

# --- GloVe's tiles.

WORD_BLOCKS = 32  # A power of two. With fewer, a context receives too many consecutive updates.
CONTEXT_BLOCK_BYTES = 900_000  # Half of a recent core's cache. The word rows use the other half.
MIN_CONTEXT_BLOCKS = 64  # Each block can be processed by a separate thread.
MIN_TILE_PAIRS = 40_000  # With fewer, the call overhead exceeds the gain from another thread.

# --- Post-processing (`--vectors blend`). Weights are relative to the context vector's 1.

CHARACTERS_WEIGHT = 0.6  # The weight of the character features. Higher values favor spelling.
COMPOSED_WEIGHT = 0.15  # The weight of the input vector, which contains those features too.
# The weight of the directions that would cancel in a sum. Higher values degrade sentence vectors.
OPPOSED_WEIGHT = 0.9
# The exponents of the whitening before and after the contexts and the spelling are added. 0.5 would
# make all variances equal, and amplify noise.
INITIAL_WHITENING, FINAL_WHITENING = 0.27, 0.2
# The covariance weights a word by count ** this, which shrinks the directions of word frequency.
WHITENING_COUNT_POWER = 0.35
VARIANCE_FLOOR = 0.05  # A direction with less than this fraction of the mean variance is noise.
# Further directions are mostly noise, and amplifying them lowers the analogy score.
WHITENED_DIRECTIONS = 100
# A vector's norm is proportional to log(1 / p) ** this, where p is the word's frequency. Higher
# values improve unweighted means of vectors, but degrade taggers.
RARITY_POWER = 0.85
# The factor of CONTEXT_MEAN_WEIGHT and ATTENTION_WEIGHT by token count, interpolated in its
# logarithm. A smaller corpus has noisier trained vectors at equal counts, and needs more of both.
# In the smallest, the contexts cannot confirm that words with a shared character are related.
SIZE_FACTORS = {2e5: 0.7, 2.5e6: 1.45, 2e7: 1.0, 1.6e8: 0.52}

# --- Mean contexts.

CONTEXT_WINDOW_FACTOR = 2  # Relative to `--window`. The distant words add the topic.
# A word at distance d has the weight d ** -CONTEXT_DECAY, but at least MIN_CONTEXT_WEIGHT.
CONTEXT_DECAY, MIN_CONTEXT_WEIGHT = 0.85, 0.2
CONTEXT_SAMPLE = 1e-4  # Frequent context words are weighted as `--sample` would keep them.
MAX_CONTEXT_OCCURRENCES = 400  # The number sampled of each word. More only cost time.
CONTEXT_MEAN_WEIGHT = 0.8  # The weight for a word whose count is COUNT_WEIGHT_CAP.
CONTEXT_MEAN_RARITY_POWER = 0.08  # SGD fits frequent words well, so their weight is lower.

# --- Spelling evidence. A prior count k weights a word by sqrt(k / (k + count)). A threshold is a
# multiple of the standard deviation of a word's cosines, so it adapts to the corpus and `--dim`.

ATTENTION_WEIGHT = 1.65
ATTENTION_PRIOR_COUNT = 120
ATTENTION_THRESHOLD = 3.2
ATTENTION_TEMPERATURE = 0.155  # Lower values select single words, which degrades analogies.
# The null weight is ATTENTION_NULL_WEIGHT * sqrt(candidates + NULL_CANDIDATE_COUNT). The second
# term keeps the few candidates of a small vocabulary from matching by chance.
ATTENTION_NULL_WEIGHT, NULL_CANDIDATE_COUNT = 0.3, 100
CANDIDATE_PRIOR_COUNT = 15  # A candidate with this count has half the weight of a frequent one.
MAX_ATTENTION_CANDIDATES = 512  # For each character. The limit keeps the cost linear.
# A word of n > 1 characters is weighted by (2 / n) ** this. Long words are mostly names and
# compounds, which would otherwise become the nearest neighbors of their parts.
LENGTH_POWER = 2.7
SINGLE_CHARACTER_WEIGHT = 0.5  # Such a word often differs from the character's sense in compounds.
DENSITY_POWER = 7  # Reduces the weight in dense regions, where any two words are similar.
MAX_SPARSITY = 1.04  # Limits the increase of the weight in sparse regions.
DERIVATION_PRIOR_COUNT = 2000
DERIVATION_THRESHOLD, DERIVATION_TEMPERATURE = 3.6, 0.05
PATTERN_PRIOR_COUNT = 3  # Shrinks the statistics of a pattern that has few words.
REDUPLICATION_WEIGHT, AFFIX_WEIGHT = 1.1, 0.15  # A higher affix weight degrades analogies.

# --- Incremental training (`--init`).

# The fraction of the model's default weight decay that is used. The full decay would erase
# information that is not in the new corpus.
INCREMENTAL_DECAY_FRACTION = 0.1
# The L2 regularization of context vectors toward the pretrained vectors, per epoch, at a learning
# rate of 1.
PRETRAINED_L2_STRENGTH = 16.0
# The maximum weight of a word in the fit between two vector spaces. A higher count adds little.
COUNT_WEIGHT_CAP = 100
# The weight of input and context vectors relative to exported ones. Higher values help analogies.
TRAINED_PAIR_WEIGHT = 2.0
# A squared distance above this multiple of the typical one indicates a change of meaning.
DRIFT_MARGIN = 2.0
# The assumed count of the last word of a file without counts. It is word2vec's minimum count.
ASSUMED_MIN_COUNT = 5
# The rank at which the Zipf exponent increases, and the increase. Fitted to 20M tokens of news.
ZIPF_BEND_RANK, ZIPF_STEEPENING = 1e4, 0.55
TRUNCATED_FILE_WORDS = 1_000_000  # The assumed size of a file that `--limit` truncates.
# Feature rows are fitted to this many of the most frequent words. More only cost time and memory.
MAX_FIT_WORDS = 150_000
# A new word's characters are as informative as this number of its occurrences.
SUBWORD_PRIOR_COUNT = 40
# More iterations overfit the known words, and do not improve out-of-vocabulary words.
FIT_ITERATIONS, FIT_STEP = 4, 0.6
