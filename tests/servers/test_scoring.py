"""vLLM and SGLang, as mocks."""

import pytest
from oracle import drawn_tokens, texts_of, true_rows
from servers.truth import assert_true_with_no_entropy

import scriptsim
from scriptsim.testing import fake_model


@pytest.fixture
def lab(mock, name_server):
    return lambda kind, **more: name_server(kind=kind, url=mock.url, tokenizer=fake_model(), **more)


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_our_decoder_picks_and_the_numbers_are_the_models(play, lab, kind):
    keys = {"decoder": {"temperature": 2, "top_k": 8}, "opening": [{"Ann": "Naïve 🦜 gold"}]}
    run = play(model=lab(kind), **keys)
    assert texts_of(run) == texts_of(play(**keys))
    assert not run.events
    assert_true_with_no_entropy(run)
    [reading] = run.to_dict()["readings"]
    for position, row in true_rows(reading | {"model": fake_model()}):  # the oracle would allow for near-ties
        token = reading["tokens"][position]
        assert token["rank"] == (row >= row[token["id"]]).sum()
        assert [one["id"] for one in token["top"]] == row.topk(10).indices.tolist()


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_where_the_server_must_pick_the_run_says_so_and_keeps_the_raw_numbers(play, lab, kind):
    run = play(model=lab(kind, whole_rows=False), decoder={"temperature": 2})
    assert not drawn_tokens(run)
    assert {event.data["settings"]["temperature"] for event in run.events if event.kind == "server_picked"} == {2}
    [(_, verdict)] = scriptsim.verify(run)
    assert verdict.tokens
    assert verdict.largest_error < 1e-3


def test_a_rank_that_is_withheld_is_null(play, lab):
    run = play(model=lab("sglang", whole_rows=False), opening=[{"Ann": "Q#Z"}], limits={"turns": 0})
    assert {token.rank for token in run.line_tokens(run.turns[0])} == {None}


@pytest.mark.parametrize(
    "keys",
    [
        {"decoder": {"repetition_penalty": 1.2}},
        {"decoder": {"ban": {"letters": "e"}}},
        {"decoder": {"top_p": 0.9, "temperature": 2}},
        {"feedback": {"echo": 1.0}},
        {"events": [{"turn": 3, "set": {"decoder.xtc": {}}}]},
    ],
)
def test_a_step_that_cannot_be_applied_is_refused_before_the_scene(play, lab, db, keys):
    with pytest.raises(scriptsim.ModelError, match="cannot draw from server:lab"):
        play(model=lab("vllm"), **keys)
    assert not db.exists() or not scriptsim.Store(db).runs()


def test_shift_compares_a_reader_with_the_home_reading(play):
    run = play(readers=[fake_model(1)], measures=["shift"], opening=[{"Ann": "the old map"}], limits={"turns": 0})
    home, other = ([one.logprob for one in reading.tokens if one.part == "line"] for reading in run.readings)
    gaps = [abs(one - two) for one, two in zip(home, other, strict=True)]
    assert run.turns[0].measures["shift"] == pytest.approx(sum(gaps) / len(gaps), abs=1e-4)
