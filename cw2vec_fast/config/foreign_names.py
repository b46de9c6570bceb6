"""The cw2vec equivalents of gensim's and fastText's names, for error messages only."""

from collections.abc import Collection

# For each keyword of gensim's `Word2Vec` or of fastText's `train_unsupervised`, ours.
OPTION_EQUIVALENTS = {
    "alpha": "lr",
    "callbacks": "callback",
    "compute_loss": "callback",
    "epoch": "epochs",
    "hs": 'loss="hs"',
    "iter": "epochs",
    "maxn": "features and max_n",
    "minCount": "min_count",
    "minn": "features and min_n",
    "neg": "negative",
    "ns_exponent": "negative_exponent",
    "pretrainedVectors": "init",
    "sg": 'model="skipgram" or model="cbow"',
    "shrink_windows": "window_shape",
    "size": "dim",
    "t": "sample",
    "thread": "threads",
    "vector_size": "dim",
    "verbose": "quiet",
    "workers": "threads",
    "ws": "window",
}
# For each attribute of their models, the equivalent on a `Vectors` object named `vectors`.
ATTRIBUTE_EQUIVALENTS = {
    "get_analogies": "vectors.analogy(a, b, c)",
    "get_dimension": "vectors.dim",
    "get_nearest_neighbors": "vectors.neighbors(word, k)",
    "get_sentence_vector": "vectors.embed_sentences([text])",
    "get_vector": "vectors[word]",
    "get_word_vector": "vectors[word]",
    "index_to_key": "vectors.words",
    "key_to_index": "vectors.index",
    "most_similar": "vectors.neighbors(word, k)",
    "save_model": "vectors.save(path)",
    "save_word2vec_format": "vectors.save(path)",
    "similar_by_vector": "vectors.neighbors(vector, k)",
    "vector_size": "vectors.dim",
    "vectors": "vectors.matrix",
    "wv": "the object itself, as in vectors[word]",
}


def format_unknown_options(names: Collection[str]) -> str:
    """Return the error message for the unknown options `names`, with their equivalents."""
    return "unknown setting: " + ", ".join(
        f"{name} (use {OPTION_EQUIVALENTS[name]})" if name in OPTION_EQUIVALENTS else name
        for name in sorted(names)
    )
