"""Plans are stored by explicit keys, and both trainers run without the `train` function."""

from dataclasses import fields

import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import generate_sentences
from trainer_builder import build_trainer

from cw2vec_fast import train

LINES = generate_sentences(200)
STORED_KEYS = {
    "cw2vec": (
        "feature_weights ngram_lengths periods paces twin_weight unspelled rate curvature decay "
        "repeat_limit window_places pool fresh_negatives chunk_tokens chunks epochs "
        "rounds_an_epoch common_damping id_scripts anchor_pull proposal_exponent gradient_limit "
        "feature_dtype"
    ),
    "glove": "feature_weights epochs word_blocks context_blocks",
}


@pytest.mark.parametrize("model", STORED_KEYS)
def test_plan_round_trips_through_the_stored_keys(model):
    with build_trainer(LINES, model=model, **SMALL_OPTIONS) as (trainer, _):
        plan = trainer.plan
    assert list(plan.to_dict()) == STORED_KEYS[model].split()
    assert {"settings", *plan.STORED_KEYS} == {field.name for field in fields(plan)}
    assert type(plan).from_dict(plan.settings, plan.to_dict()) == plan


@pytest.mark.parametrize("model", STORED_KEYS)
def test_standalone_trainer_has_the_losses_of_the_train_function(model):
    with build_trainer(LINES, model=model, **SMALL_OPTIONS) as (trainer, _):
        trainer.train()
    assert trainer.epoch_losses == train(LINES, model=model, **SMALL_OPTIONS).report["epoch_losses"]
