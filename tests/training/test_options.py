"""The option table, the stored keys of the settings, and the help that the table generates."""

from dataclasses import fields

import pytest

from cw2vec_fast import Cw2vecError
from cw2vec_fast.cli.train import command
from cw2vec_fast.config.model_specs import MODELS
from cw2vec_fast.config.options import MODEL_OPTIONS, validate_option
from cw2vec_fast.config.settings import STORED_KEYS, Settings, make_settings


@pytest.mark.parametrize("model", MODELS)
def test_stored_keys_cover_every_field_and_round_trip(model):
    settings = make_settings(model=model).resolve_for_corpus(1000)
    assert list(STORED_KEYS) == [field.name for field in fields(Settings)]
    assert Settings.from_dict(settings.to_dict()) == settings


@pytest.mark.parametrize("model", MODELS)
def test_defaults_are_valid_and_unsupported_options_are_rejected(model):
    for name, option in MODEL_OPTIONS.items():
        default = option.get_default(model)
        if default is not None:
            assert validate_option(name, default) == default
        if model not in option.models:
            with pytest.raises(Cw2vecError, match=f"does not apply to --model {model}"):
                make_settings(model=model, **{name: default or option.value_type(1)})


@pytest.mark.parametrize(
    ("name", "expected_suffix"),
    [
        ("window", "[glove: 10; charcbow, charskipgram: 2; others: 5]"),
        ("epochs", "[cw2vec: 5 to 24, by corpus size; glove: 15; others: 5]"),
        ("negative", "Not for glove.  [5]"),
        ("components", "Only for charcbow, charskipgram.  [2]"),
        ("paper", "Only for cw2vec."),
    ],
)
def test_help_lists_the_models_and_their_defaults(name, expected_suffix):
    help_texts = {parameter.name: getattr(parameter, "help", "") for parameter in command.params}
    assert help_texts[name].endswith(expected_suffix)
