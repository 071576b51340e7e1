"""A probe's numbers are the model's, and the script never sees it."""

import math

import pytest
from oracle import assert_same_run, logprobs

import scriptsim
from scriptsim.models.loading import load_model
from scriptsim.testing import fake_model

CAST = {"Ann": {"secret": "gold"}, "Bob": "Two."}


def probes(run):
    return [event for event in run.events if event.kind == "probe"]


def encode(text):
    return [id for id, _ in load_model(fake_model(), "exact", "auto").vocabulary.encode(text)]


def test_given_answers_get_the_models_own_probabilities(play):
    probe = {"question": {"Ann": "where?"}, "start": "in the", "answers": ["sea", "old ship"]}
    run = play(cast=CAST, opening=[{"Ann": "come"}], events=[{"turn": 1, "probe": probe}], limits={"turns": 0})
    [event] = probes(run)
    before = [token.id for token in run.readings[1].tokens] + encode("\nAnn: where?\n") + encode("\nBob: in the")
    for answer in event.data["answers"]:
        ids = before + encode(f" {answer['text']}")
        rows = logprobs(fake_model(), ids)
        assert answer["logprob"] == pytest.approx(
            sum(rows[n - 1][ids[n]] for n in range(len(before), len(ids))), abs=1e-3
        )
    sea, ship = event.data["answers"]
    assert event.data["speaker"] == "Bob"
    assert sea["share"] == pytest.approx(1 / (1 + math.exp(ship["logprob"] - sea["logprob"])), abs=1e-5)


def test_words_begin_with_the_likeliest_tokens(play):
    run = play(events=[{"turn": 0, "probe": {"words": 5}}], limits={"turns": 1})
    top = next(token for token in run.readings[0].tokens if token.decoder).top
    assert [answer["text"] for answer in probes(run)[0].data["answers"]] == [
        other.text.strip() or "↵" for other in top[:5]
    ]


def test_samples_vary_unless_the_decoder_is_greedy(play):
    events = [
        {"turn": 0, "probe": {"name": name, "samples": 20, "tokens": 2, "decoder": decoder}}
        for name, decoder in (("pure", {}), ("greedy", {"greedy": True}))
    ]
    pure, greedy = (event.data for event in probes(play(events=events)))
    counts = [round(answer["share"] * 20) for answer in pure["answers"]]
    assert sum(counts) == 20 and pure["agreement"] == pytest.approx(sum(n * (n - 1) for n in counts) / 380, abs=1e-5)
    assert (greedy["agreement"], len(greedy["answers"])) == (1, 1) and pure["agreement"] < 0.5


@pytest.mark.parametrize("format", ["screenplay", "chatml", "template", "plain"])
def test_script_is_the_same_with_probes_and_they_survive_a_fork(play, format):
    keys = {"cast": CAST, "format": format, "opening": [{"Bob": "go"}], "feedback": {"echo": 2}}
    kinds = {"a": {}, "b": {"words": 3}, "c": {"answers": ["yes", "no"]}}
    events = [
        {"turn": 0, "probe": {"name": name, "question": "ZZZ?", "every": 1, **kind}} for name, kind in kinds.items()
    ]
    plain, probed = play(**keys), play(events=events, **keys)
    assert [reading.tokens for reading in probed.readings] == [reading.tokens for reading in plain.readings]
    assert [event.turn for event in probes(probed)] == [turn for turn in range(6) for _ in kinds]
    assert_same_run(scriptsim.fork(probed, 2, 0).to_dict(), probed.to_dict())
