"""`cw2vec train`. An option that is not set stays None, so that the model's default applies."""

import gc
from collections.abc import Callable
from typing import Any

import click

from cw2vec_fast.cli import options
from cw2vec_fast.config.options import ALL_MODELS, MODEL_OPTIONS, OPTIONS, Option, format_flag
from cw2vec_fast.config.summary import format_setting

_METAVARS: dict[type, str] = {int: "N", float: "R"}


def _format_defaults(option: Option) -> str:
    """Return the default of each model, such as `glove: 10; others: 5`, or the common default."""

    def format_default(value: object) -> str:
        return option.default_help if value is None else format_setting(value)

    models_by_default: dict[str, list[str]] = {}
    for model in option.models:
        models_by_default.setdefault(format_default(option.get_default(model)), []).append(model)
    if len(models_by_default) == 1:
        return next(iter(models_by_default))
    common_default = format_default(option.default)
    exceptions = [
        f"{', '.join(models)}: {default}"
        for default, models in models_by_default.items()
        if default != common_default
    ]
    return "; ".join([*exceptions, f"others: {common_default}"])


def _format_help(option: Option) -> str:
    text = option.help
    unsupported_models = [model for model in ALL_MODELS if model not in option.models]
    if len(unsupported_models) > len(option.models):
        text += f" Only for {', '.join(option.models)}."
    elif unsupported_models:
        text += f" Not for {', '.join(unsupported_models)}."
    defaults = "" if option.value_type is bool else _format_defaults(option)
    return f"{text}  [{defaults}]" if defaults else text


def _make_option(name: str) -> options.Decorator:
    """Return the Click option for the entry `name` of the option table."""
    option = OPTIONS[name]
    if option.value_type is bool:
        return click.option(format_flag(name), is_flag=True, help=_format_help(option))
    return click.option(
        format_flag(name),
        type=click.Choice(option.choices) if option.choices else option.value_type,
        metavar=option.metavar or _METAVARS.get(option.value_type),
        help=_format_help(option),
    )


def _add_model_options(function: Callable[..., None]) -> Callable[..., None]:
    for name in reversed(MODEL_OPTIONS):  # Click lists the option that is added last first.
        function = _make_option(name)(function)
    return function


@click.command()
@options.corpus_argument
@options.make_output_option(required=True, help="Vectors or a model; - is standard output.")
@click.option(
    "--format",
    type=click.Choice(["text", "binary", "model"]),
    help="[by suffix, as for export: binary for .bin, model for .cw2vec, text for .txt]",
)
@click.option("--save-model", metavar="FILE", help="Also save the model, for unseen words.")
@click.option("--init", metavar="FILE", help="Continue training from a model or vectors.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help="Read only the first N words of --init.",
)
@click.option("--freeze", is_flag=True, help="Only add words: keep every row of --init unchanged.")
@click.option("--vector-encoding", default="utf-8", metavar="CODEC", help="Encoding of --init.")
@_add_model_options
@click.option("--vocab", metavar="FILE", help="Read the vocabulary from 'word count' lines.")
@options.add_encoding_options
@click.option("--vocab-encoding", default="utf-8", metavar="CODEC", help="Encoding of --vocab.")
@options.threads_option
@click.option(
    "--checkpoint", metavar="PATH", help="Save progress to this file, and resume from it."
)
@_make_option("checkpoint_every")
@click.option("--report", metavar="FILE", help="Write the run's settings and statistics as JSON.")
@options.quiet_option
def command(**arguments: Any) -> None:
    """Train vectors on segmented text.

    Each CORPUS is a file, a compressed file, a directory, or - for standard input, with one
    sentence per line and spaces between words. The character models, charcbow and charskipgram,
    also accept unsegmented text. Defaults are in brackets.
    """
    # Imported objects are permanent, so scanning them for garbage would only delay the run.
    gc.disable()
    from cw2vec_fast.runtime.resources import limit_retained_memory
    from cw2vec_fast.training.pipeline import train

    gc.freeze()
    gc.enable()
    limit_retained_memory()
    train(**arguments)
