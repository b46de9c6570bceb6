"""The steps of a run: resolve the settings, encode the corpus, build the trainer, train, export."""

import tempfile
from contextlib import ExitStack
from functools import partial
from typing import Any

from cw2vec_fast.config.options import validate_options
from cw2vec_fast.config.settings import Settings
from cw2vec_fast.corpus.encoding import EncodedCorpus, encode_corpus
from cw2vec_fast.corpus.text_blocks import Document, Source, TokenType, open_source
from cw2vec_fast.corpus.vocabulary import read_vocabulary
from cw2vec_fast.embeddings.model import Model
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.io.decode_errors import set_decode_error_mode
from cw2vec_fast.io.inputs import PathLike, check_encoding
from cw2vec_fast.runtime.resources import release_free_memory
from cw2vec_fast.subwords.character_tables.bundled import PackedTable
from cw2vec_fast.training.auxiliary_inputs import AuxiliaryInputLoader
from cw2vec_fast.training.callbacks import EpochCallback
from cw2vec_fast.training.configuration import RunConfiguration, resolve_configuration
from cw2vec_fast.training.hpc.checkpoint import Checkpoint
from cw2vec_fast.training.incremental.pretrained import load_pretrained
from cw2vec_fast.training.incremental.vocabulary_match import VocabularyMatch, VocabularyMatcher
from cw2vec_fast.training.output_paths import OutputPaths
from cw2vec_fast.training.report import build_report
from cw2vec_fast.training.run_context import RunContext
from cw2vec_fast.training.table_selection import TableCandidates
from cw2vec_fast.training.trainer_factory import create_trainer, needs_subword_signal


def train(
    corpus: Source,
    output: PathLike | None = None,
    *,
    format: str | None = None,
    save_model: PathLike | None = None,
    report: PathLike | None = None,
    init: PathLike | Vectors | None = None,
    limit: int | None = None,
    freeze: bool = False,
    vocab: PathLike | None = None,
    strokes: PathLike | None = None,
    non_compositional: PathLike | None = None,
    glyphs: PathLike | None = None,
    font: PathLike | None = None,
    encoding: str = "utf-8",
    vector_encoding: str = "utf-8",
    vocab_encoding: str = "utf-8",
    encoding_errors: str = "strict",
    threads: int | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_every: float | None = None,
    mpi: bool = False,
    quiet: bool = True,
    callback: EpochCallback | None = None,
    **options: Any,
) -> Model:
    """Train word vectors. The parameters have the names of the options of `cw2vec train`.

    Args:
        corpus: A path, several paths, or an iterable of token lists, which is read once.
        output: The file for the vectors or the model. `-` is standard output.
        format: The format of `output`: `text`, `binary` or `model`. By default its name decides.
        save_model: An additional file for the whole model.
        report: The file for the JSON report.
        init: The pretrained model or vectors to continue from.
        limit: The maximum number of words to read from `init`.
        freeze: Whether every word of `init` keeps its vector and its row index.
        vocab: A file of `word count` lines to use as the vocabulary.
        strokes: A stroke table that overrides entries of the bundled one.
        non_compositional: A list of the words that `cwe` and `gwe` train without their characters.
        glyphs: A word2vec file with the glyph features of each character, for `gwe`.
        font: The font that renders the glyphs for `gwe`, instead of `glyphs`.
        encoding: The encoding of `corpus`, `strokes`, `non_compositional` and `glyphs`.
        vector_encoding: The encoding of `init`.
        vocab_encoding: The encoding of `vocab`.
        encoding_errors: `strict` rejects invalid bytes, and `replace` replaces and counts them.
        threads: The number of threads. The default is the number of usable CPUs.
        checkpoint: The file to save progress to, and to resume from if it exists.
        checkpoint_every: The number of seconds between checkpoints.
        mpi: Whether to train together with the other MPI ranks. Only rank 0 writes files.
        quiet: Whether to hide the progress output.
        callback: Called with an `EpochResult` after each epoch, on every rank. An exception that
            it raises stops the run.
        **options: The fields of `Settings`, and `paper`.

    Returns:
        The trained model, on every rank. Its `report` attribute describes the run.

    Raises:
        StoppedError: A signal stopped a run that has a `checkpoint`. The same call resumes it.
        Cw2vecError: An option or input is invalid, memory is insufficient, training diverged, or
            an output cannot be written.
    """
    auxiliary_paths = {"non_compositional": non_compositional, "glyphs": glyphs, "font": font}
    optional_paths = {"init": None if isinstance(init, Vectors) else init, **auxiliary_paths}
    outputs = OutputPaths(output, format, save_model, report, checkpoint)
    with set_decode_error_mode(encoding_errors), ExitStack() as stack:
        context = RunContext(stack, threads, mpi, quiet, checkpoint is not None, callback)

        # Validate everything that does not depend on the corpus, which takes long to read.
        user_options = validate_options({**options, "strokes": strokes, **auxiliary_paths})
        check_encoding(encoding)
        paths, documents = open_source(corpus, encoding)
        outputs.validate_and_lock([*paths, vocab, strokes, *optional_paths.values()], mpi, context)
        pretrained = load_pretrained(init, vector_encoding, limit, context, freeze)
        checkpointer = Checkpoint(checkpoint, checkpoint_every)
        configuration = resolve_configuration(user_options, mpi, pretrained, checkpointer)
        tables = TableCandidates(configuration.settings, strokes, encoding, pretrained)
        loader = AuxiliaryInputLoader(configuration.settings, encoding, **auxiliary_paths)

        encoded, match = _encode_documents(documents, vocab, vocab_encoding, configuration, context)

        checkpointer.verify_corpus(encoded)
        table = checkpointer.find_matching_table(tables, encoded.vocabulary.words)
        trainer = create_trainer(
            configuration, encoded, match, table, loader, checkpointer, context
        )
        packed_table = PackedTable.pack({} if trainer.plan.settings.features == "word" else table)
        encoded = encoded.remove_sample()
        del table, tables
        release_free_memory()

        trainer.train()

        input_paths = {
            "corpus": [document.path for document in documents],
            "vocab": vocab,
            "strokes": strokes,
            **{role: path for role, path in optional_paths.items() if path is not None},
        }
        with context.allow_interrupt_between_collectives() as communicator:
            context.progress.start_phase("exporting")
            release_free_memory()
            model = trainer.export_model(encoded, packed_table, communicator)
            create_report = partial(build_report, trainer, encoded, context, input_paths)
            outputs.write_files(model, create_report, context)
        return model


def _encode_documents(
    documents: list[Document],
    vocab: PathLike | None,
    vocab_encoding: str,
    configuration: RunConfiguration,
    context: RunContext,
) -> tuple[EncodedCorpus, VocabularyMatch | None]:
    """Write the token IDs of `documents` to a temporary file, which exists until the run ends.

    Returns:
        The corpus, and the match of its vocabulary with the pretrained model, if there is one.
    """
    settings, pretrained = configuration.settings, configuration.pretrained
    file = context.stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    with context.allow_interrupt_between_collectives() as communicator:
        matcher = VocabularyMatcher(pretrained, configuration.ties_variants) if pretrained else None
        corpus = encode_corpus(
            documents,
            file,
            _get_token_type(settings),
            settings.min_count,
            None if vocab is None else read_vocabulary(vocab, settings.min_count, vocab_encoding),
            context.pool.thread_count,
            context.progress,
            is_pretrained=matcher.contains_words if matcher else None,
            with_sample=needs_subword_signal(configuration),
            communicator=communicator,
        )
        match = None
        if matcher:
            corpus, match = matcher.match_vocabulary(corpus)
            context.progress.log_info(match.format_summary())
    return corpus, match


def _get_token_type(settings: Settings) -> TokenType:
    """Return the token type, whose value is its length in characters, or 0 for a word."""
    return TokenType(settings.model_spec.reads_characters + settings.bigrams)
