"""Build a trainer from settings and an encoded corpus, without running `train`."""

import tempfile
from contextlib import ExitStack, contextmanager

from cw2vec_fast.config.settings import make_settings
from cw2vec_fast.corpus.encoding import encode_corpus
from cw2vec_fast.corpus.text_blocks import TokenType, open_source
from cw2vec_fast.corpus.vocabulary import read_vocabulary
from cw2vec_fast.training.auxiliary_inputs import AuxiliaryInputLoader
from cw2vec_fast.training.configuration import RunConfiguration
from cw2vec_fast.training.hpc.checkpoint import Checkpoint
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.table_selection import TableCandidates
from cw2vec_fast.training.trainer_factory import create_trainer


@contextmanager
def build_trainer(
    lines, *, threads=1, vocab=None, non_compositional=None, glyphs=None, font=None, **options
):
    """Yield a trainer before its first step, and the token IDs of each of `lines`.

    The keywords are those of `train`, but `min_count` defaults to 1. A word that is not in the
    vocabulary has the token ID -1.
    """
    settings = make_settings(**{"min_count": 1, **options})
    with ExitStack() as stack:
        context = RunContext(stack, threads, mpi=False, quiet=True, resumable=False)
        corpus = _encode_lines(lines, settings, vocab, context)
        table = next(iter(TableCandidates(settings, None, "utf-8", None)))
        loader = AuxiliaryInputLoader(settings, "utf-8", non_compositional, glyphs, font)
        configuration = RunConfiguration(settings, frozenset(options))
        trainer = create_trainer(
            configuration, corpus, None, table, loader, Checkpoint(None), context
        )
        token_ids = {word: token_id for token_id, word in enumerate(corpus.vocabulary.words)}
        token_lists = map("".join, lines) if settings.model_spec.reads_characters else lines
        yield trainer, [[token_ids.get(token, -1) for token in tokens] for tokens in token_lists]


def _encode_lines(lines, settings, vocab, context):
    return encode_corpus(
        open_source(lines, "utf-8")[1],
        context.stack.enter_context(tempfile.TemporaryFile(buffering=0)),
        TokenType(settings.model_spec.reads_characters + settings.bigrams),
        settings.min_count,
        None if vocab is None else read_vocabulary(vocab, settings.min_count, "utf-8"),
        context.pool.thread_count,
        context.progress,
    )
