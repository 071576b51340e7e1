"""The design's rules, over random casts, formats, plugins and text."""

import re
from itertools import groupby, takewhile

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracle import assert_numbers_are_true, assert_same_run, assert_text_is_whole, text_of

import scriptsim
from scriptsim.testing import CONTROLS, fake_model

SECRET, WHISPER = "XQZSECRET", "XQZWHISPER"
NAMES = ["Ann", "Anna", "No", "user", "assistant", "Dr. Hilty", "小明", "Élodie 🦜"]
AWKWARD = ["<|im_end|>", "\nAnn: ", "\r\n", "😀", "“小明”", "  ", " the sea", "12:30", "[/b", "\x1b[2J"]

texts = st.lists(st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), max_size=4), max_size=4).map("".join)
decoders = st.sampled_from(
    [
        {},
        {"greedy": True},
        {"temperature": 1.5, "top_k": 30, "min_tokens": 2},
        {"dry": 2, "repetition_penalty": 1.3, "mirostat": 4},
        {"xtc": 0.05, "ban": {"letters": "e"}, "bias": {"old map": 3}},
        {"focus_group": {"judge": "other", "k": 3}},
    ]
)
feedbacks = st.sampled_from(
    [
        {},
        {"echo": 2, "thermostat": {"measure": "surprise", "target": 2, "setting": "feedback.echo.gain"}},
        {"blind": {}},
        {"nudge": {"length": 2, "emoji": 3}, "blind": "unsteered"},
        {"amplify": 1, "remind": {"above": 0.05, "text": "Be yourself."}},
    ]
)
roles = st.sampled_from(
    [
        "fixed",
        [{"swap": 1}, "clones"],
        {"deal": 2},
        {"alternate": ["model", "other"]},
        {"alternate": {"authors": ["other", "script", "model"], "by": "token"}},
        {"handover": {"to": "other", "turn": 3, "token": 2}},
    ]
)


@st.composite
def scenarios(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True))
    speakers, gibberish = st.sampled_from(names), draw(st.booleans())
    authors = st.sampled_from(["model", "model", "other", "script", "beam", "best", "opener"])
    cast = {name: {"persona": draw(st.sampled_from(["", "A sailor."])), "author": draw(authors)} for name in names}
    cast[names[0]]["secret"] = draw(st.sampled_from(["", SECRET]))
    events = [
        {"turn": 2, "say": {names[0]: WHISPER}, "to": names[1:2]},
        {"turn": 3, "token": draw(st.integers(0, 3)), "force": draw(texts.filter(bool))},
        {"turn": 3, "set": {"decoder.temperature": 0.6}},
        {"turn": 4, "narrate": draw(texts)},
        {"turn": 3, "exit": names[-1]},
        {"turn": 5, "enter": names[-1]},
    ]
    return {
        "model": fake_model(gibberish=gibberish),
        "seed": draw(st.integers(0, 99)),
        "format": draw(st.sampled_from(["screenplay", "chatml", "template", "plain"])),
        "setting": draw(st.sampled_from(["", "At sea."])),
        "cast": cast,
        "authors": {
            "other": {"model": fake_model(1, gibberish=gibberish)},
            "script": {"lines": draw(st.lists(texts.map("go {}".format), min_size=1, max_size=2))},
            "beam": {"beam": 2},
            "best": {"best_of": 2},
            "opener": {"starts": ["Well,"]},
        },
        "opening": [{draw(speakers): text} for text in draw(st.lists(texts, max_size=2))],
        "personas": draw(st.sampled_from(["private", "playbill"])),
        "turns": draw(st.sampled_from(["round_robin", "random", "mention", "script", "moderator", "free"])),
        "roles": draw(roles),
        "decoder": draw(decoders),
        "feedback": draw(feedbacks),
        "measures": draw(st.sampled_from([{}, {"self_influence": {}}])),
        "events": [event for event in events if draw(st.booleans())],
        "limits": {"turns": 5, "tokens_per_turn": 6, "context": draw(st.sampled_from([None, 170]))},
    }


def assert_nothing_is_hidden(reading, scenario):
    """Each word of the header is the scenario's own or a role of the format, or of the playbill's headings."""
    known = {*re.findall(r"\w+", str(scenario)), "system", "user", "assistant", "Characters", "Known", "only", "to"}
    header = [token["text"] for token in takewhile(lambda token: token["turn"] is None, reading["tokens"])]
    assert set(re.findall(r"\w+", "".join(" " if text in CONTROLS else text for text in header))) <= known
    assert header.count(CONTROLS[0]) <= 1


def assert_text_stays_text(reading, scenario):
    lines = [token for token in reading["tokens"] if token["part"] == "line"]
    for token in lines:  # in `plain`, a model may draw a control token and go on
        drawn = reading["format"] == "plain" and token["author"] not in ("scenario", "script")
        assert drawn or token["id"] >= len(CONTROLS)
    if reading["format"] == "screenplay":
        for _, tokens in groupby(lines, lambda token: token["turn"]):
            text = "".join(token["text"] for token in tokens)
            assert not any(f"\n{name}:" in text for name in scenario["cast"])


@given(scenarios())
@settings(max_examples=settings.default.max_examples * 2)
def test_numbers_are_true_and_secrets_stay_in_their_view(scenario):
    export = scriptsim.run(scenario).to_dict()
    assert_numbers_are_true(export)
    assert_text_is_whole(export)
    first, *others = scenario["cast"]
    for reading in export["readings"]:
        assert_nothing_is_hidden(reading, scenario)
        assert_text_stays_text(reading, scenario)
        assert SECRET not in text_of(reading) or reading["view"] == [first]
        assert WHISPER not in text_of(reading) or set(reading["view"]) <= {first, *others[:1]}
        windows, count = reading["windows"], len(reading["tokens"])
        for window, stop in zip(windows, [*(window["from"] for window in windows[1:]), count], strict=count > 0):
            size = sum(end - start for start, end in window["context"]) + stop - window["from"]
            assert size <= (scenario["limits"]["context"] or 2048)


@given(scenarios(), st.integers(0, 40))
def test_resumed_run_equals_the_unbroken_one(scenario, steps):
    unbroken = scriptsim.run(scenario).to_dict()
    with scriptsim.Stage.start(scenario) as stage:
        for _ in range(steps):
            stage.advance()
    before = stage.run.to_dict()
    assert_same_run(after := scriptsim.resume(stage.run)[0].to_dict(), unbroken)
    assert after["log"][: len(before["log"])] == before["log"]  # a run only grows
    for early, late in zip(before["readings"], after["readings"], strict=False):
        assert late["tokens"][: len(early["tokens"])] == early["tokens"]


@given(scenarios(), st.data())
def test_fork_with_no_change_equals_its_parent(scenario, data):
    parent = scriptsim.run(scenario)
    assume(parent.turns)  # a lone speaker may start off stage
    turn = data.draw(st.sampled_from(parent.turns))
    token = data.draw(st.none() | st.integers(0, len(parent.line_tokens(turn))))
    before = parent.to_dict()
    assert_same_run(scriptsim.fork(parent, turn.index, token).to_dict(), before)
    assert parent.to_dict() == before


@given(scenarios())
@settings(max_examples=settings.default.max_examples // 3)
def test_run_of_a_sweep_equals_that_seed_alone(scenario):
    swept = scriptsim.sweep(scenario | {"sweep": {"repeats": 2}})[1]
    assert_same_run(swept.to_dict(), scriptsim.run(scenario, seed=scenario["seed"] + 1).to_dict())
