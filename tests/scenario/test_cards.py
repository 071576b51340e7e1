"""Character cards, of each version and in each wrapping."""

import base64
import json
import zipfile

import pytest
from PIL import Image, PngImagePlugin

import scriptsim
from scriptsim.scenario import cards
from scriptsim.tui.beginnings import one_scene, playing_on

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


def chat(path, *names):
    lines = [{"name": name, "is_user": name == "Jo", "mes": "the sea", "swipes": ["gold"]} for name in names]
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def test_imported_chat_and_its_swipes_carry_on_with_the_card_and_the_person(tmp_path, scenario):
    png(card := tmp_path / "mab.png", chara=V2)
    runs = scriptsim.import_file(chat(tmp_path / "a.jsonl", "MÄB", "Jo"), cards=[card]).runs
    for run, said in ((runs[0], "the sea"), (runs[1], "gold")):
        with playing_on(run, changes={"model": scenario()["model"]}).open() as stage:
            while len(stage.turns) < 5:
                stage.step(lambda question: f"I am {question.speaker}")
        assert [turn.speaker for turn in stage.turns[:4]] == ["MÄB", "Jo"] * 2
        assert (stage.turns[0].text, stage.turns[3].text) == (said, "I am Jo")
        assert "Jo visits.\n\nMÄB keeps bees. MÄB likes Jo." in stage.run.home(stage.run.turns[2]).text


def test_import_asks_whose_the_card_is_and_who_the_person_is(tmp_path):
    png(card := tmp_path / "mab.png", chara=V2)
    path = chat(tmp_path / "a.jsonl", "Bea", "Cy", "Jo")
    for given, message in ((card, "--card SPEAKER=mab.png"), (f"bea={card}", "which of Cy, Jo are you")):
        with pytest.raises(scriptsim.FileError, match=message):
            scriptsim.import_file(path, cards=[given])
    cast = scriptsim.import_file(path, cards=[f"bea={card}"], person="jo").runs[0].scenario["cast"]
    assert [member["author"] for member in cast.values()] == ["model", "model", "human"]
    assert "Bea likes Jo" in cast["Bea"]["persona"]
    with pytest.raises(scriptsim.ScenarioError, match="scriptsim import"):
        one_scene(str(path), None, {}, None)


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
