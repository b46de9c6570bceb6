"""Translate word2vec.c's flags to a call of `train`, and write word2vec.c's files."""

from types import SimpleNamespace

import numpy as np

from cw2vec_fast._core.tokens import SENTENCE_END
from cw2vec_fast.compat.classes import find_classes
from cw2vec_fast.config.losses import get_loss_name
from cw2vec_fast.config.options import validate_option
from cw2vec_fast.corpus.counting import TokenCounts
from cw2vec_fast.corpus.text_blocks import TokenType, open_source
from cw2vec_fast.corpus.vocabulary import Vocabulary, read_vocabulary
from cw2vec_fast.embeddings.formats import write_vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.inputs import check_standard_input
from cw2vec_fast.io.locks import lock_outputs
from cw2vec_fast.io.outputs import check_outputs, run_writers, write_lines
from cw2vec_fast.runtime.progress import Progress
from cw2vec_fast.runtime.resources import count_usable_cpus
from cw2vec_fast.training.pipeline import train

_DEFAULT_LEARNING_RATES = {"cbow": 0.05, "skipgram": 0.025}


def run_word2vec(flags: SimpleNamespace) -> None:
    """Train a model, or only count the vocabulary if there is no `-output`.

    Args:
        flags: The value of every flag of `cw2vec word2vec`. Some are normalized in place.

    Raises:
        Cw2vecError: A flag or an input is invalid, or an output cannot be written.
    """
    outputs = [flags.output, flags.save_vocab]
    if flags.train is None or outputs == [None, None]:
        raise Cw2vecError("word2vec needs -train FILE, and -output FILE or -save-vocab FILE")
    if not flags.hs and flags.negative <= 0:
        raise Cw2vecError("-hs 0 with -negative 0 would train nothing")
    if flags.classes < 0:
        raise Cw2vecError(f"-classes must be 0 or more, not {flags.classes}")
    # Existing scripts request 12 or 20 threads on any machine. More threads than CPUs are slower.
    flags.threads = min(validate_option("threads", flags.threads), count_usable_cpus())
    flags.min_count, flags.quiet = max(flags.min_count, 1), flags.debug < 2
    paths, documents = open_source(flags.train, flags.encoding)
    check_standard_input([*paths, flags.read_vocab])
    check_outputs(outputs, [*paths, flags.read_vocab])
    with lock_outputs(outputs, "give each its own output, or use: cw2vec train --mpi"):
        if flags.output is not None:
            _train_and_write(flags)
            return
        fixed_vocabulary = None
        if flags.read_vocab:
            fixed_vocabulary = read_vocabulary(
                flags.read_vocab, flags.min_count, flags.vocab_encoding
            )
        with Progress(flags.quiet) as progress:
            token_counts = TokenCounts(documents, TokenType.WORD, flags.threads, progress)
        vocabulary, _ = token_counts.select_vocabulary(flags.min_count, fixed_vocabulary)
        _save_vocabulary(flags.save_vocab, vocabulary, token_counts.line_end_count)


def _train_and_write(flags: SimpleNamespace) -> None:
    model_name = flags.model or ("cbow" if flags.cbow else "skipgram")
    model = train(
        flags.train,
        vocab=flags.read_vocab,
        encoding=flags.encoding,
        vocab_encoding=flags.vocab_encoding,
        threads=flags.threads,
        quiet=flags.quiet,
        model=model_name,
        loss=get_loss_name(samples_negatives=flags.negative > 0, has_tree=bool(flags.hs)),
        dim=flags.size,
        window=flags.window,
        sample=flags.sample,
        epochs=flags.iter,
        min_count=flags.min_count,
        lr=_DEFAULT_LEARNING_RATES.get(model_name) if flags.alpha is None else flags.alpha,
        negative=flags.negative if flags.negative > 0 else None,
    )
    vocabulary, line_count = model.data.vocabulary, model.report["counts"]["lines"]
    # word2vec.c never trains </s>, so that row keeps its small random initialization.
    initial_row = (np.random.default_rng(1).random((1, flags.size), np.float32) - 0.5) / flags.size
    words, matrix = [SENTENCE_END, *model.words], np.vstack([initial_row, model.matrix])

    def write_output() -> None:
        if flags.classes:
            classes = find_classes(matrix, flags.classes)
            write_lines(flags.output, map("{} {}".format, words, classes, strict=True))
        else:
            write_vectors(flags.output, words, matrix, "binary" if flags.binary else "text")

    run_writers(write_output, lambda: _save_vocabulary(flags.save_vocab, vocabulary, line_count))


def _save_vocabulary(path: str | None, vocabulary: Vocabulary, line_count: int) -> None:
    if path is not None:
        words = [SENTENCE_END, *vocabulary.words]
        counts = [line_count, *vocabulary.counts.tolist()]
        write_lines(path, map("{} {}".format, words, counts, strict=True))
