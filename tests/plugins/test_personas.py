import pytest
from oracle import view_of

import scriptsim


def header_of(run, speaker):
    return "".join(token.text for token in view_of(run, speaker).tokens if token.part == "header")


@pytest.mark.parametrize(
    ("persona", "second", "third"),
    [
        (
            "a captain who never apologises",
            "You are Queen, a captain who never apologises.",
            "Queen is a captain who never apologises.",
        ),
        ("You are the Queen, feared by all.", "You are the Queen, feared by all.", "The Queen is feared by all."),
        ("{You give|She gives} orders.", "You give orders.", "She gives orders."),
    ],
)
def test_one_persona_can_be_swept_over_three_voices(scenario, persona, second, third):
    runs = scriptsim.sweep(scenario(cast={"Queen": persona}, sweep={"cast.Queen.voice": ["second", "third", "label"]}))
    assert [header_of(run, "Queen").strip() for run in runs] == [second, third, ""]


@pytest.mark.parametrize(
    "persona", ["You are the Queen. You give orders.", "She gives orders.", "The Queen gives orders."]
)
def test_persona_that_would_come_out_ungrammatical_is_refused(scenario, persona):
    with pytest.raises(scriptsim.ScenarioError, match="give both wordings"):
        scriptsim.load(scenario(cast={"Queen": {"persona": persona, "voice": "third"}}))


def test_private_and_playbill_headers(play):
    cast = {"Ann": {"persona": "A cook.", "examples": ["Soup!"], "secret": "No salt."}, "Bob": {"label": "B"}}
    private, playbill = (play(cast=cast, setting="At sea.", personas=kind) for kind in ("private", "playbill"))
    assert header_of(private, "Ann") == 'At sea.\n\nA cook.\n\nHow Ann talks:\n- "Soup!"\n\nNo salt.\n'
    assert header_of(private, "Bob") == "At sea.\n"
    assert header_of(playbill, "Bob") == 'At sea.\n\nCharacters:\n- Ann: A cook.\n- B\n\nHow Ann talks:\n- "Soup!"\n'
    assert header_of(playbill, "Ann") == header_of(playbill, "Bob") + "\nKnown only to Ann: No salt.\n"
