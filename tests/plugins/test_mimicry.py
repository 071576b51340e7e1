from statistics import fmean

import pytest
from oracle import assert_numbers_are_true, logprobs, texts_of, true_rows, view_of

import scriptsim
from scriptsim.testing import fake_model

TALK = {"decoder": {"min_tokens": 12}, "limits": {"turns": 8}}


@pytest.fixture
def measured(play):
    """The turns of a script that is only read."""
    return lambda *lines, **keys: (
        play(opening=[dict([line.split(": ", 1)]) for line in lines], limits={"turns": 0}, **keys).turns
    )


def marked(turn, name):
    return [turn.text.encode()[start:stop].decode() for start, stop in turn.marks.get(name, ())]


def seen_for(reading, position):
    window = [window for window in reading.windows if window.start <= position][-1]
    return "".join(token.text for start, stop in window.ranges(position) for token in reading.tokens[start:stop])


def test_echo_is_the_share_of_words_in_earlier_phrases(measured):
    turns = measured(
        "Ann: I like the old ship.",
        "Bob: You like the old map?",
        "Ann: Café! THE OLD, ship, the old map",
        "Ann: 我爱大海",
        "Ann: 他爱大海",
    )
    assert [(turn.measures["echo"], turn.measures["echo_others"]) for turn in turns] == [
        (0, 0), (0, 0.6), (pytest.approx(3 / 7, abs=1e-5), pytest.approx(3 / 7, abs=1e-5)), (0, 0), (0.75, 0)
    ]  # fmt: skip
    assert marked(turns[2], "echo") == ["THE OLD, ship"]


def test_measures_can_follow_the_author(measured):
    turn = measured("Ann: the old ship", "Bob: the old ship", measures={"echo": {"of": "author"}})[1]
    assert (turn.measures["echo"], turn.measures["echo_by_author"]) == (0, 1)


def test_loop_has_a_start_and_a_period_within_and_across_lines(measured):
    within, again, other, across, none = measured(
        "Ann: Well now go on go on go on go on, then.",
        "Bob: I will not go to sea today.",
        "Ann: Why?",
        "Bob: I will not go to sea today!",
        "Ann: go on go on",
    )
    assert [within.measures[key] for key in ("loop", "loop_start", "loop_period")] == [
        pytest.approx(6 / 11, abs=1e-5),
        4,
        2,
    ]
    assert marked(within, "loop") == ["go on go on go on"]
    assert [across.measures[key] for key in ("loop", "loop_start", "loop_period")] == [1, 0, 7]
    assert all(turn.measures["loop"] == 0 and "loop_period" not in turn.measures for turn in (again, other, none))


def test_surprise_and_monotony_come_from_the_home_reading(play):
    run = play(cast={"Ann": "One.", "Bob": "Two."}, **TALK)
    tokens = [token for token in view_of(run, "Bob").tokens if token.turn == 1 and token.part == "line"]
    expected = [-fmean(token.logprob for token in tokens), fmean(token.rank == 1 for token in tokens)]
    assert [run.turns[1].measures[key] for key in ("surprise", "monotony")] == pytest.approx(expected, abs=1e-5)


def test_style_drift_and_match(measured):
    first, same, wild, copy = measured(
        "Ann: We sail today.", "Ann: We rest today.", "Ann: GO GO go!! 👨‍👩‍👧🇫🇷", "Bob: NO NO no!! 😀😀"
    )
    assert [first.measures[key] for key in ("words", "emoji", "variety")] == [3, 0, 1]
    assert [first.measures[key] for key in ("punctuation", "capitals")] == pytest.approx([1 / 12, 1 / 11], abs=1e-5)
    assert (wild.measures["emoji"], wild.measures["words"]) == (2, 3)
    assert "drift" not in first.measures and same.measures["drift"] == 0 and wild.measures["drift"] > 0.3
    assert copy.measures["style_match"] > 0.9


def test_self_influence_compares_with_the_speakers_lines_left_out(play):
    run = play(setting="At sea.", measures={"self_influence": None}, **TALK)
    tokens = [token for token in run.readings[0].tokens if token.turn in (None, 1, 3, 4)]
    rows = logprobs(fake_model(), [token.id for token in tokens])
    line = [n for n, token in enumerate(tokens) if token.turn == 4 and token.part == "line"]
    gain = sum(tokens[n].logprob - rows[n - 1, tokens[n].id].item() for n in line)
    assert [run.turns[4].measures[key] for key in ("self_influence_total", "self_influence")] == pytest.approx(
        [gain, gain / len(line)], abs=1e-3
    )
    assert run.turns[0].measures["self_influence"] == 0 != gain


@pytest.mark.parametrize("gain", [2.0, -2.0])
def test_echo_adds_its_gain_once_two_tokens_of_an_own_phrase_match(play, gain):
    [reading] = play(feedback={"echo": {"gain": gain}}, limits={"turns": 30, "tokens_per_turn": 20}).to_dict()[
        "readings"
    ]
    tokens, steered = reading["tokens"], 0
    for position, row in true_rows(reading):
        if (token := tokens[position])["decoder"]:
            own = [
                (one["id"] if one["part"] == "line" and one["speaker"] == token["speaker"] else None)
                for one in tokens[:position]
            ]
            following = {
                own[n + 2] for n in range(position - 2) if own[n : n + 2] == own[-2:] and None not in own[n : n + 3]
            }
            row[list(following)] += gain
            assert token["decoder"]["logprob"] == pytest.approx(row.log_softmax(0)[token["id"]].item(), abs=1e-3)
            steered += bool(following)
    assert steered > 10


@pytest.mark.parametrize(
    ("trait", "measure"),
    [("length", "words"), ("emoji", "emoji"), ("punctuation", "punctuation"), ("capitals", "capitals")],
)
def test_nudge_moves_its_trait(play, trait, measure):
    def level(nats):
        keys = {"model": fake_model(gibberish=trait != "length"), "limits": {"turns": 20, "tokens_per_turn": 30}}
        bias = {"bias": {"😀": 8}} if trait == "emoji" else {}  # a random model cannot finish an emoji unaided
        return fmean(
            turn.measures[measure] for turn in play(feedback={"nudge": {trait: nats}}, decoder=bias, **keys).turns
        )

    assert level(-4) < level(0) < level(4)


def test_blind_speaker_sees_none_of_its_own_lines_and_its_numbers_say_so(play):
    run = play(cast={"Ann": {"feedback": {"blind": None}}, "Bob": None}, opening=[{"Ann": "MINE"}], **TALK)
    for speaker, sees_ann in (("Ann", False), ("Bob", True)):
        reading = view_of(run, speaker)
        position = max(n for n, token in enumerate(reading.tokens) if token.decoder and token.speaker == speaker)
        seen = seen_for(reading, position)
        assert [text in seen for text in ("MINE", run.turns[2].text, run.turns[1].text)] == [sees_ann, sees_ann, True]
    assert_numbers_are_true(run.to_dict())


def test_blind_can_show_the_unsteered_past_instead(play):
    words_only = {"ban": {"letters": ".,?"}, "min_p": 0.02, "min_tokens": 12}  # these tokenise as they were drawn
    keys = TALK | {"cast": ["Ann"], "setting": "At sea.", "decoder": words_only}
    control = play(**keys)
    run = play(feedback={"nudge": {"capitals": 5}, "blind": "unsteered"}, **keys)
    assert (
        [event.data["text"] for event in run.events if event.kind == "unsteered"] == texts_of(control) != texts_of(run)
    )
    [reading] = run.readings
    seen = seen_for(reading, max(n for n, token in enumerate(reading.tokens) if token.decoder))
    assert all(text in seen for text in texts_of(control)[:-1]) and run.turns[0].text not in seen
    assert_numbers_are_true(run.to_dict())


def test_amplify_of_minus_one_writes_what_blind_does_and_a_positive_one_raises_self_influence(play):
    assert texts_of(play(setting="At sea.", feedback={"amplify": -1}, **TALK)) == texts_of(
        play(setting="At sea.", feedback={"blind": None}, **TALK)
    )
    runs = (play(feedback={"amplify": gain}, measures={"self_influence": None}, **TALK) for gain in (-2, 0, 2))
    low, none, high = (fmean(turn.measures["self_influence"] for turn in run.turns) for run in runs)
    assert low < none < high


@pytest.mark.parametrize("target", [2.4, 3.6])
def test_thermostat_holds_its_target(play, target):
    thermostat = {"measure": "surprise", "target": target, "setting": "decoder.temperature", "rate": 0.25}
    run = play(
        feedback={"thermostat": thermostat},
        decoder={"temperature": 1, "min_tokens": 20},
        limits={"turns": 50, "tokens_per_turn": 20},
    )
    assert fmean(turn.measures["surprise"] for turn in run.turns[10:]) == pytest.approx(target, abs=0.1)
    assert {key for event in run.events for key in event.data["changes"]} == {
        "cast.Ann.decoder.temperature",
        "cast.Bob.decoder.temperature",
    }


def test_thermostat_stays_in_range_and_needs_a_setting_to_move(play):
    thermostat = {"measure": "surprise", "target": 0, "setting": "decoder.temperature", "rate": 5}
    assert play(feedback={"thermostat": thermostat}, decoder={"temperature": 1}).status == "finished"
    with pytest.raises(scriptsim.ScenarioError, match="Give it a value to start from"):
        play(feedback={"thermostat": thermostat})


def test_remind_restates_the_persona_in_one_view_when_drift_passes(play):
    keys = {
        "cast": {"Ann": "You are CALM.", "Bob": None},
        "feedback": {"remind": 0.2},
        "turns": {"order": ["Ann"]},
        "limits": {"turns": 1},
    }
    calm = play(opening=[{"Ann": "We sail today."}, {"Ann": "We rest today."}], **keys)
    wild = play(opening=[{"Ann": "We sail today."}, {"Ann": "GO GO GO!!! 😀😀"}], **keys)
    assert [view_of(run, "Ann").text.count("CALM") for run in (calm, wild)] == [1, 2]
    assert "😀\n\n(You are CALM.)\n\nAnn:" in view_of(wild, "Ann").text and "CALM" not in view_of(wild, "Bob").text
