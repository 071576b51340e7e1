import pytest
import torch
import transformers

from scriptsim import testing
from scriptsim.api.continuations import continuations
from scriptsim.engine.continuations import MOST_TOKENS
from scriptsim.errors import ModelError, StoreError


@pytest.mark.parametrize("context", [None, 24])
def test_they_begin_with_the_stored_alternatives_in_any_window_and_store_nothing(play, context):
    run = play(limits={"context": context}, decoder={"min_tokens": 5})
    [reading], before = run.readings, run.to_dict()
    position = len(reading) - 2
    assert (len(reading.windows) > 1) == bool(context)
    found = continuations(reading, position)
    stored = reading.tokens[position].top
    assert len({word.tokens[0].id for word in found}) == 50
    assert [word.tokens[0].logprob for word in found[:10]] == pytest.approx([top.logprob for top in stored], abs=1e-3)
    assert run.to_dict() == before and len(run.store.runs()) == 1


def test_each_is_extended_greedily_to_the_end_of_its_word(play):
    model = testing.fake_model(gibberish=True)
    [reading] = play(model=model, opening=[{"Ann": "the old ship"}], limits={"turns": 0}).readings
    context = [token.id for token in reading.tokens[:6]]
    plain, tokenizer = (
        transformers.AutoModelForCausalLM.from_pretrained(model),
        transformers.AutoTokenizer.from_pretrained(model),
    )
    found = continuations(reading, 6, 200)
    assert any(len(word.tokens) > 1 for word in found)
    for word in found:
        ids = [token.id for token in word.tokens]
        with torch.no_grad():
            logprobs = plain(torch.tensor([context + ids])).logits[0, 5:].log_softmax(-1)
        assert word.logprob == pytest.approx(sum(logprobs[n, id].item() for n, id in enumerate(ids)), abs=0.01)
        assert all(logprobs[n, id] > logprobs[n].max() - 1e-3 for n, id in enumerate(ids) if n)
        assert b" " not in word.spelling.lstrip()
        if word.spelling.isalpha() and len(ids) < MOST_TOKENS:
            assert not tokenizer.decode([logprobs[-1].argmax()])[0].isalnum()


def test_refuses_a_position_with_no_prediction_and_a_model_that_has_changed(play):
    [reading] = play().readings
    for position in (0, len(reading)):
        with pytest.raises(StoreError, match="nothing is predicted"):
            continuations(reading, position)
    reading.revision = "sha256:other"
    with pytest.raises(ModelError, match="have changed"):
        continuations(reading, 1)
