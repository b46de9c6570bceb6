"""Train each named model once, and cache its vectors for all experiments.

The path is RESULTS/CORPUS-minN-epochsN/NAME[-dimN][-shareN][-seedN].bin, where CORPUS is the stem
of the corpus file's name. Parts with default values are omitted. Existing files are reused.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import (
    CHARACTER_MODELS,
    CW2VEC,
    Command,
    build_script_command,
    count_tokens,
    format_flags,
    run_command,
    write_corpus_prefix,
)

import cw2vec_fast

EXAMPLE_WORDS = ["水污染", "孙悟空"]
_TRAIN, _PEER = (*CW2VEC, "train", "-q"), build_script_command("peer_train")
# These values are also the defaults of peer_train.py.
_FIXED_SETTINGS = (*_TRAIN, "--window", "5", "--negative", "5", "--sample", "1e-4")

FIXED_SETTING_MODELS: dict[str, Command] = {
    "paper": (*_FIXED_SETTINGS, "--paper"),
    **{name: (*_FIXED_SETTINGS, "--model", name) for name in ("skipgram", "cbow")},
    "glove": (*_TRAIN, "--window", "5", "--model", "glove"),
    **{name: (*_FIXED_SETTINGS, "--model", name) for name in ("cwe", "gwe", "jwe", "cw2vec")},
}
# These models use all their defaults, including the number of epochs.
DEFAULT_SETTING_MODELS: dict[str, Command] = {
    f"{name}-defaults": (*_TRAIN, "--model", name) for name in ("glove", "cw2vec")
}
PEERS: dict[str, Command] = {
    "gensim-skipgram": (*_PEER, "gensim"),
    "gensim-cbow": (*_PEER, "gensim", "--model", "cbow"),
    "fasttext": (*_PEER, "fasttext"),
}
WORD_MODELS = FIXED_SETTING_MODELS | DEFAULT_SETTING_MODELS | PEERS
# Variants of the default model, with the default number of epochs.
ABLATIONS: dict[str, Command] = {
    "cw2vec-defaults": DEFAULT_SETTING_MODELS["cw2vec-defaults"],
    "no-strokes": (*_TRAIN, "--features", "characters,word"),
    "no-characters": (*_TRAIN, "--features", "strokes,word"),
    "no-word": (*_TRAIN, "--features", "strokes,characters"),
    "only-strokes": (*_TRAIN, "--features", "strokes"),
    "no-decay": (*_TRAIN, "--weight-decay", "0"),
    "context": (*_TRAIN, "--vectors", "context"),
    "composed": (*_TRAIN, "--vectors", "composed"),
}
TRAIN_COMMANDS = WORD_MODELS | ABLATIONS
TRAIN_COMMANDS |= {
    model + unit + plain: (*_TRAIN, "--model", model, *unit_flags, *plain_flags)
    for model in CHARACTER_MODELS
    for unit, unit_flags in (("", ()), ("-bigrams", ("--bigrams",)))
    for plain, plain_flags in (("", ()), ("-plain", ("--components", "0")))
}
# These are also saved as NAME.model, to compose unseen words or to read the component rows.
COMPOSING_MODELS = ("cw2vec", "paper", "cwe", "gwe", "jwe", *ABLATIONS)
CONCATENATING_MODELS = ("charcbow", "charcbow-bigrams")


class VectorCache:
    """The trained models of one corpus, minimum count and number of epochs."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        name = f"{arguments.corpus.stem}-min{arguments.min_count}-epochs{arguments.epochs}"
        self.directory: Path = arguments.results / name
        self.directory.mkdir(parents=True, exist_ok=True)

    def load(
        self,
        name: str,
        dim: int = 100,
        corpus_percent: int = 100,
        seed: int = 1,
        suffix: str = ".bin",
    ) -> cw2vec_fast.Vectors:
        """Load the vectors of the model `name`, and train them first if they are not cached."""
        parts = (("dim", dim, 100), ("share", corpus_percent, 100), ("seed", seed, 1))
        stem = name + "".join(
            f"-{part}{value}" for part, value, default in parts if value != default
        )
        path = self.directory / (stem + suffix)
        if not path.exists():
            print(f"training {path}", file=sys.stderr)
            self._train_model(
                name, stem, corpus_percent, {"dim": None if dim == 100 else dim, "seed": seed}
            )
        return cw2vec_fast.load(path)

    def load_full_model(
        self, name: str, corpus_percent: int = 100, seed: int = 1
    ) -> cw2vec_fast.Vectors:
        """Return the model, with typo correction, if it composes unseen words; else its vectors."""
        suffix = ".model" if name in COMPOSING_MODELS else ".bin"
        return self.load(
            name, corpus_percent=corpus_percent, seed=seed, suffix=suffix
        ).with_typo_correction()

    def _train_model(
        self, name: str, stem: str, corpus_percent: int, options: dict[str, object]
    ) -> None:
        user_options, corpus = vars(self.arguments), self.arguments.corpus
        options |= {option: user_options[option] for option in ("min_count", "threads")}
        options["epochs"] = (
            None if name in DEFAULT_SETTING_MODELS | ABLATIONS else user_options["epochs"]
        )
        options["font"] = user_options["font"] if name == "gwe" else None
        # Train in a temporary directory, so that an interrupted run leaves no cache entry.
        with tempfile.TemporaryDirectory(dir=self.directory) as temporary:
            staging_directory = Path(temporary)
            outputs = [staging_directory / f"{stem}.bin"]
            if corpus_percent != 100:
                write_corpus_prefix(
                    corpus,
                    staging_directory / "share.txt",
                    count_tokens(corpus) * corpus_percent // 100,
                )
                corpus = staging_directory / "share.txt"
            if stem in COMPOSING_MODELS or name in (*ABLATIONS, *CONCATENATING_MODELS):
                outputs.append(staging_directory / f"{stem}.model")
                options["save_model"] = outputs[1]
            if stem == "fasttext":
                # A fastText model takes 800 MB, so store only the unseen words that are queried.
                words = " ".join(EXAMPLE_WORDS + user_options.get("words", []))
                (staging_directory / "words.txt").write_text(words, encoding="utf-8")
                options["also"] = staging_directory / "words.txt"
            run_command((*TRAIN_COMMANDS[name], corpus, "-o", outputs[0], *format_flags(options)))
            for output in outputs:
                if not (self.directory / output.name).exists():
                    output.rename(self.directory / output.name)
