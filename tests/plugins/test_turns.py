from collections import Counter
from itertools import pairwise

import pytest
from oracle import SMOL, assert_numbers_are_true, assert_same_run, assert_text_is_whole, speakers_of, texts_of

import scriptsim

THREE = ["Ann", "Bob", "Cy"]
BRIEF = {"tokens_per_turn": 1}


def initials(run):
    return "".join(speaker[0] for speaker in speakers_of(run))


def test_round_robin_carries_on_from_the_opening_and_skips_the_muted(play):
    cast = {"Ann": None, "Bob": None, "Cy": {"muted": True}, "Di": None}
    run = play(
        cast=cast, opening=[{"Bob": "Hi."}], events=[{"turn": 4, "set": {"cast.Cy.muted": False}}], limits={"turns": 5}
    )
    assert initials(run) == "BDABCD"


def test_fixed_order_repeats(play):
    assert initials(play(cast=THREE, turns={"order": ["Cy", "Ann", "Cy", "Bob"]}, limits={"turns": 7})) == "CACBCAC"


def test_random_follows_its_weights(play):
    run = play(
        cast=THREE, turns={"random": {"weights": {"Ann": 3, "Cy": 0}, "repeat": True}}, limits={"turns": 300, **BRIEF}
    )
    assert Counter(speakers_of(run)) == pytest.approx({"Ann": 225, "Bob": 75}, abs=23)  # three standard deviations
    assert all(
        one != other for one, other in pairwise(initials(play(cast=THREE, turns="random", limits={"turns": 20})))
    )


def test_manual_asks_a_person_until_they_leave(scenario):
    answers = iter(["cy", "1", "Zed", "Ann", None])
    run = scriptsim.run(scenario(cast=THREE, turns="manual"), ask=lambda _: next(answers))
    assert (initials(run), run.ended_by) == ("CAA", "the person's input ended")


@pytest.mark.parametrize(
    ("line", "answerer"),
    [
        ("What do you think, ANNA?", "Anna"),
        ("Ann, come here.", "Ann"),
        ("Annabel and the planner are late.", "Next"),
        ("Ann told me so. Is it true, Anna?", "Anna"),
        ("I saw Anna's hat on Ann.", "Anna"),
        ("Well, ann marie?", "Ann Marie"),
        ("Et toi, e\u0301lodie ?", "Élodie"),
        ("ИВАН, привет!", "Иван"),
        ("Иванов тут.", "Next"),
        ("你好小明你在吗", "小明"),
        ("민수야 안녕", "민수"),
        ("Hello, skipper!", "Ann"),
        ("I, Host, am here.", "Next"),
    ],
)
def test_whoever_was_addressed_answers(play, line, answerer):
    cast = ["Host", "Next", "Ann", "Anna", "Ann Marie", "Élodie", "Иван", "小明", "민수"]
    run = play(
        cast=cast,
        turns={"mention": {"aliases": {"Ann": ["Skipper"]}}},
        opening=[{"Host": line}],
        limits={"turns": 1, **BRIEF},
    )
    assert run.turns[1].speaker == answerer


def test_nobody_answers_a_whisper_that_they_did_not_hear(play):
    assert (
        play(cast=THREE, turns="mention", opening=[{"Ann": "Cy, that fool!", "to": ["Bob"]}]).turns[1].speaker == "Bob"
    )


def test_script_stores_the_models_probability_for_each_cue(play):
    run = play(
        cast=["the", "sea", "map"], turns={"script": {"temperature": 0, "repeat": True}}, opening=[{"the": "go"}]
    )
    for turn, event in zip(run.turns[1:], run.events, strict=True):
        cue = sum(token.logprob for token in run.readings[0].tokens if token.turn == turn.index and token.part == "cue")
        assert cue == pytest.approx(max(event.data["logprobs"].values()), abs=1e-4)
        assert sum(event.data["probabilities"].values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("policy", ["script", "moderator"])
def test_real_model_gives_the_floor_to_whoever_was_asked(play, policy):
    for asked in ("Bernard", "Claire"):
        opening = [
            {"Claire": "Hello."},
            {"Bernard": "Hello."},
            {"Ann": f"{asked}, it is your turn. What do you say, {asked}?"},
        ]
        run = play(
            model=SMOL,
            cast=["Ann", "Bernard", "Claire"],
            turns={policy: 0} if policy == "script" else {policy: {"temperature": 0}},
            opening=opening,
            limits={"turns": 1, **BRIEF},
        )
        assert run.turns[3].speaker == asked
        assert "should speak" not in run.readings[0].text


@pytest.mark.parametrize("format", ["screenplay", "chatml"])
def test_free_model_draws_the_cues_and_each_turn_is_written_from_its_own_view(play, format):
    opening = [{"Ann": "Hi."}, {"Bob": "Hello."}, {"Ann": "Cold?"}, {"Bob": "Very."}]
    keys = {
        "cast": {"Ann": "You are Ann.", "Bob": "You are Bob."},
        "opening": opening,
        "decoder": {"top_k": 2, "temperature": 0.5},
    }
    run = play(model=SMOL, format=format, turns="free", limits={"turns": 3, "tokens_per_turn": 20}, **keys)
    drawn = [(reading, token) for reading in run.readings for token in reading.tokens if token.decoder]
    assert {token.author for _, token in drawn if token.part == "cue"} == {"model"}
    assert all(token.speaker in reading.view for reading, token in drawn if token.part == "line")
    assert_numbers_are_true(export := run.to_dict())
    assert_text_is_whole(export)
    assert_same_run(scriptsim.fork(run, 6, 1).to_dict(), export)


def test_free_line_runs_on_past_a_newline_that_no_cue_follows(play):
    run = play(turns="free", limits={"turns": 20, "tokens_per_turn": 60})
    assert any("\n" in text.strip() for text in texts_of(run)) and "newline" not in {
        turn.ended_by for turn in run.turns
    }


@pytest.fixture
def said(play):
    lines = ["We are goodbyes.", "So long, so long, so long.", "GOOD  bye!", "So long, so long.", "Five.", "Six."]
    return lambda stop: play(
        cast={"Ann": {"author": "list"}},
        authors={"list": {"lines": lines}},
        opening=[{"Ann": "good bye"}],
        stop=stop,
        limits={"turns": 6},
    )


@pytest.mark.parametrize(
    ("stop", "turns", "reason"),
    [
        ({"turns": 2}, 2, "2 turns were played"),
        ({"phrase": "good bye"}, 3, "'good bye' was said in turn 3"),
        ({"phrase": ["goodbye", "are good"]}, 6, "limits.turns"),
        ({"measure": {"name": "echo", "above": 0.9}}, 4, "echo reached 1 in turn 4"),
        ({"turns": 5, "phrase": "so long"}, 2, "'so long' was said in turn 2"),
        ({"all": {"phrase": "so long", "turns": 3}}, 3, "'so long' was said in turn 2 and 3 turns were played"),
        (
            {"all": [{"turns": 1}, {"any": {"phrase": "five", "tokens": 900}}]},
            5,
            "1 turns were played and 'five' was said in turn 5",
        ),
    ],
)
def test_stop_condition_ends_the_scene_and_says_why(said, stop, turns, reason):
    run = said(stop)
    assert (len(run.turns) - 1, run.ended_by) == (turns, reason)


def test_tokens_and_time_stop_in_mid_line(play):
    run = play(stop={"tokens": 15}, decoder={"min_tokens": 12})
    assert [(turn.length, turn.ended_by) for turn in run.turns] == [(12, "limit"), (3, "stop")]
    assert play(stop={"time": 0.05}, limits={"turns": 10**6}).ended_by == "0.05 seconds went by"
