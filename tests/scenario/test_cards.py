"""Character cards, of each version and in each wrapping."""

import base64
import json
import zipfile

import pytest
from PIL import Image, PngImagePlugin

import scriptsim
from scriptsim.scenario import cards
from scriptsim.tui.beginnings import one_scene

FIELDS = {
    "name": "Mäb",
    "description": "{{Char}} keeps bees.{{// a comment}} <bot> likes <USER>.\r\n{{random: Kind,Cruel}}.",
    "personality": "dry",
    "scenario": "{{user}} visits.",
    "first_mes": "Hello, {{USER}}.",
    "mes_example": "<START>\n{{user}}: Honey?\n{{char}}: For {{user}}, yes.\n<START>\n<BOT>: Mind the hive.",
}
V2 = {
    "spec": "chara_card_v2",
    "name": "Old",
    "data": FIELDS | {"creator_notes": "NOTES", "character_book": {"entries": [1]}},
}
V3 = V2 | {"spec": "chara_card_v3"}


def png(path, size=(2, 2), **chunks):
    info = PngImagePlugin.PngInfo()
    for key, card in chunks.items():
        info.add_text(key, base64.b64encode(json.dumps(card).encode()).decode())
    Image.new("1", size).save(path, "PNG", pnginfo=info)


def charx(path, text):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("card.json", text)


WRITERS = {
    "v1.json": lambda path: path.write_text(json.dumps(FIELDS), "utf-8-sig"),
    "v2.json": lambda path: path.write_text(json.dumps(V2)),
    "v2.PNG": lambda path: png(path, chara=V2),
    "v3.png": lambda path: png(path, ccv3=V3, chara={"name": "Stale"}),
    "v3.charx": lambda path: charx(path, json.dumps(V3)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_card_stands_for_a_scenario(name, tmp_path, scenario, caplog):
    WRITERS[name](path := tmp_path / name)
    run = scriptsim.run(path, set={"model": scenario()["model"], "limits": {"turns": 2, "tokens_per_turn": 5}})
    member = run.scenario["cast"]["Mäb"]
    assert member["persona"] == "Mäb keeps bees. Mäb likes User.\nKind.\n\nMäb's personality: dry"
    assert member["examples"] == ["For User, yes.", "Mind the hive."]
    assert (run.scenario["setting"], run.turns[0].text) == ("User visits.", "Hello, User.")
    assert [turn.speaker for turn in run.turns] == ["Mäb", "User", "Mäb"]
    assert "NOTES" not in json.dumps(run.to_dict())
    assert caplog.text.count("lorebook") == (name != "v1.json")


def test_playing_a_card_gives_the_person_the_other_part(tmp_path):
    png(path := tmp_path / "mab.png", chara=V2)
    assert one_scene(str(path), None, {}, None).cast["User"].author == "human"


def test_card_is_a_member_of_a_cast(tmp_path):
    png(tmp_path / "mab.png", chara=V2)
    (tmp_path / "s.yaml").write_text(
        "cast: [mab.png, {Twin: {card: mab.png, label: Bea, secret: x}}, Jo]\nopening: {Mäb: Hi}"
    )
    cast = scriptsim.load(tmp_path / "s.yaml").cast
    assert [(name, member.label) for name, member in cast.items()] == [("Mäb", "Mäb"), ("Twin", "Bea"), ("Jo", "Jo")]
    assert cast["Twin"].persona.startswith("Bea keeps bees. Bea likes Jo.") and cast["Twin"].secret == "x"


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.png", png, "holds no card"),
        ("a.png", lambda path: path.write_text("GIF89a"), "not a sound PNG"),
        ("a.png", lambda path: png(path, (8000, 8000), chara=V2), "at most 50,000,000 pixels"),
        ("a.png", lambda path: png(path, chara={"description": "x"}), "has no name"),
        ("a.charx", lambda path: charx(path, " " * (cards.MAX_BYTES + 1)), "at most 50 MB"),
        ("a.json", lambda path: path.write_text(json.dumps(FIELDS | {"description": [1]})), "should be text"),
        ("a.yaml", lambda path: path.write_text("cast: {A: {card: ../x.png}}"), r"a.yaml:1.*outside"),
    ],
)
def test_faulty_card_is_explained(tmp_path, name, write, message):
    write(path := tmp_path / name)
    with pytest.raises(scriptsim.ScriptsimError, match=message):
        scriptsim.load(path)
