"""Each format, as its writers really save it."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
from oracle import assert_numbers_are_true, said

import scriptsim
from scriptsim.api import importing

CHAT = [("Ann", "Hi, é."), ("Bob Lee", "At 12:30; mind: the step.\nGo."), ("Ann", "Fine.")]
SAME_CHAT = {
    "a.json": [{"role": "user", "name": name, "content": text} for name, text in CHAT],
    "b.json": {"Messages": [{"Role": name, "Content": [{"type": "text", "text": text}]} for name, text in CHAT]},
    "c.jsonl": "\n\n".join(json.dumps({"role": name, "content": text}) for name, text in CHAT),
    "d.json": [{"conversations": [{"from": name, "value": text} for name, text in CHAT]}],
    "e.jsonl": "\n".join(json.dumps({"name": name, "mes": text, "send_date": "May 1"}) for name, text in CHAT),
    "f.txt": "Ann: Hi, é.\nBob Lee: At 12:30; mind: the step.\nGo.\nAnn: Fine.",
    "g.txt": "A talk\nDate: 1 May 2024\n\nAnn:\nHi, é.\n\nBob Lee:\nAt 12:30; mind: the step.\nGo.\n\n\nAnn:\nFine.\n",
    "h.txt": "Ann\nHi, é.\n\nBob Lee\nAt 12:30; mind: the step.\nGo.\n\nAnn\nFine.",
    "i.txt": "[9:01] Ann: Hi, é.\n1/5/24, 9:02 PM - Bob Lee: At 12:30; mind: the step.\n  Go.\n**Ann:** Fine.",
    "j.csv": 'speaker,text\nAnn,"Hi, é."\nBob Lee,"At 12:30; mind: the step.\nGo."\nAnn,Fine.',
    "k.csv": "A talk;;\n\nDate;TEXT; Speaker\n1.5.;Hi, é.;Ann\n;;\n"
    ';"At 12:30; mind: the step.\nGo.";Bob Lee\n;Fine.;Ann\n',
    "l.txt": 'character\tline\nAnn\tHi, é.\nBob Lee\t"At 12:30; mind: the step.\nGo."\nAnn\tFine.',
    "n.csv": '```csv\nspeaker,text\nAnn,"Hi, é."\nBob Lee,"At 12:30; mind: the step.\nGo."\nAnn,Fine.\n```',
    "o.log": "\x1b[1mAnn\x1b[0m: Hi, é.\nBob Lee: At 12:30; mind: the step.\nGo.\nAnn: Fine.",
    "m.fountain": "Title: A talk\n\n@Ann\nHi, é.\n\n"
    "@Bob Lee (V.O.)\nAt 12:30; mind: the step.\nGo.\n\n@Ann ^\nFine.\n  \n",
}


def node(parent, role=None, *parts, **more):
    message = role and {"author": {"role": role}, "content": {"content_type": "text", "parts": parts}, **more}
    return {"parent": parent, "message": message}


TREE = {
    "title": "Soup",
    "current_node": "f",
    "mapping": {
        "root": node(None),
        "a": node("root", "system", "", metadata={"is_visually_hidden_from_conversation": True}),
        "b": node("a", "user", {"content_type": "image_asset_pointer"}, "Soup?"),
        "c": node("b", "assistant", "search()", recipient="web"),
        "d": node("c", "assistant", "Leek."),
        "e": node("d", "user", "Why?"),
        "f": node("e", "assistant", "It is cheap."),
        "g": node("b", "assistant", "Pea."),
        "h": node("g", "user", "No."),
        "i": node("g", "user", "Yes."),
    },
}


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return data.getvalue()


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", SAME_CHAT)
def test_every_spelling_gives_the_same_turns(bring, name, windows):
    text = SAME_CHAT[name] if isinstance(SAME_CHAT[name], str) else json.dumps(SAME_CHAT[name], indent=1)
    [run] = bring(name.upper() if windows else name, "\ufeff" + text.replace("\n", "\r\n") if windows else text).runs
    assert said(run) == CHAT and list(run.scenario["cast"]) == ["Ann", "Bob Lee"]
    assert (run.status, run.to_dict()["readings"]) == ("finished", [])


def test_openai_roles_parts_and_tool_calls(bring):
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Half \ud83d"}, {"type": "image_url", "image_url": {}}]},
        {"role": "assistant", "content": None, "tool_calls": [{}]},
        {"role": "tool", "content": "42"},
        {"role": "system", "content": "Later."},
    ]
    done = bring("x.jsonl", f"{json.dumps({'messages': messages})}\n{{}}\n{json.dumps(messages[1:2])}")
    assert said(done.runs[0]) == [("user", "Half \ufffd"), ("tool", "42"), (None, "Later.")]
    assert done.runs[0].scenario["setting"] == "Be brief." and done.runs[0].sweep == done.runs[1].sweep == 1
    assert done.omissions() == [
        "2 × part that is not text (first at line 1, message 2)",
        "1 × tool call (first at line 1, message 3)",
        "1 × record with no messages (first at line 2)",
    ]


@pytest.mark.parametrize("packed", [False, True])
def test_chatgpt_branches_become_forks(bring, packed):
    text = json.dumps([{"title": "Gone"}, TREE])
    done = (
        bring("export.zip", zipped(**{"x/conversations-000.json": text, "user.json": "{}"}))
        if packed
        else bring("c.json", text)
    )
    assert [([text for _, text in said(run)], run.parent, run.fork_turn) for run in done.runs] == [
        (["Soup?", "Leek.", "Why?", "It is cheap."], None, None),
        (["Soup?", "Pea.", "Yes."], 1, 1),
        (["Soup?", "Pea.", "No."], 2, 2),
    ]
    assert (done.forks, done.turns, done.runs[2].name) == (2, 7, "Soup")
    assert set(done.skipped) == {
        "entry with no mapping",
        "hidden message",
        "part that is not text",
        "message to or from a tool",
    }


def test_chatgpt_citations_go_and_entities_keep_their_words(bring):
    text = (
        '\ue203In \ue200entity\ue202["city","Rome",0]\ue201.\ue204 \ue200cite\ue202turn0search1\ue201 Yes【3†source】.'
    )
    assert said(bring("c.json", [{"mapping": {"a": node(None, "assistant", text)}}]).runs[0]) == [
        ("assistant", "In Rome. Yes.")
    ]


def test_sillytavern_placeholders_are_filled(bring):
    lines = [
        {"user_name": "unused", "character_name": "unused"},
        {"name": "Mab", "mes": "Hi, {{User}}.", "swipes": ["Hi, Jo.", "I am {{char}}, <USER>."]},
        {"name": "Jo", "is_user": True, "mes": "Hi, {{char}}."},
    ]
    chat, swipe = bring("chat.jsonl", "\n".join(map(json.dumps, lines))).runs
    assert said(chat) + said(swipe) == [("Mab", "Hi, Jo."), ("Jo", "Hi, Mab."), ("Mab", "I am Mab, Jo.")]


def test_sillytavern_import_says_what_it_leaves_behind(bring):
    lines = [{"chat_metadata": {"note_prompt": "x"}}, {"name": "Mab", "mes": "Look.", "extra": {"image": "a.png"}}]
    assert list(bring("chat.jsonl", "\n".join(map(json.dumps, lines))).skipped) == ["author's note", "attachment"]


def test_fountain_lyrics_lose_their_mark(bring):
    [run] = bring("a.fountain", "MAB\n~Row, row\n~your ~ boat\n\n~LA LA\n~LA\n").runs
    assert said(run) == [("MAB", "Row, row\nyour ~ boat"), (None, "LA LA\nLA")]


def test_fountain_heading_with_a_colon_is_no_title_page(bring):
    [run] = bring("a.fountain", "INT. SHED - 3:00 AM\n\nMAB\nTea.\n").runs
    assert said(run) == [(None, "INT. SHED - 3:00 AM"), ("MAB", "Tea.")]


def test_fountain_note_on_its_own_row_leaves_the_speech_whole(bring):
    done = bring("a.fountain", "[[Louder?]]\nMAB\nTea.\n[[Or\ncoffee.]]\nSit.\n")
    assert said(done.runs[0]) == [("MAB", "Tea.\nSit.")] and len(done.skipped["note"]) == 2


def test_openai_refusal_is_the_assistants_line(bring):
    messages = [{"role": "user", "content": "Do."}, {"role": "assistant", "content": None, "refusal": "No."}]
    assert said(bring("a.json", messages).runs[0]) == [("user", "Do."), ("assistant", "No.")]


def test_chatgpt_tree_with_a_cycle_ends(bring):
    mapping = {"a": node(None, "user", "Hi"), "b": node("c", "user", "x"), "c": node("b", "user", "y")}
    done = bring("c.json", [{"mapping": mapping, "current_node": "b"}])
    assert said(done.runs[0]) == [("user", "Hi")] and len(done.skipped["message that no other leads to"]) == 2


def test_sillytavern_swipes_become_forks_that_can_be_scored_and_played_on(bring, scenario):
    lines = [
        {"user_name": "Jo", "character_name": "Mab", "chat_metadata": {}},
        {"is_user": True, "mes": {"message": "come"}},
        {"name": "System", "is_system": True, "mes": "A note."},
        {"name": "System", "mes": "Rain.", "extra": {"type": "narrator"}},
        {"name": "Mab", "mes": "no, edited", "swipes": ["yes", "no", ""], "swipe_id": 1},
    ]
    chat, swipe = bring("chat.jsonl", "\n".join(map(json.dumps, lines))).runs
    assert said(chat) == [("Jo", "come"), (None, "Rain."), ("Mab", "no, edited")]
    assert said(swipe) == [*said(chat)[:2], ("Mab", "yes")] and (swipe.parent, swipe.fork_turn) == (chat.id, 2)
    on = scriptsim.fork(swipe, 3, set={"model": scenario()["model"], "limits.turns": 2})
    assert said(on)[:3] == said(swipe) and [turn.speaker for turn in on.turns[3:]] == ["Jo", "Mab"]
    [scored] = scriptsim.score(swipe, model=scenario()["model"])
    assert scored.readings[0].text == "Jo: come\n\n(Rain.)\n\nMab: yes\n" and said(scored) == said(swipe)
    for run in (on, scored):
        assert_numbers_are_true(run.to_dict())


def test_last_is_the_chat_and_not_one_of_its_other_swipes(bring):
    chat = [{"name": "A", "mes": "b", "swipes": ["a", "b", "c"], "swipe_id": 1}]
    assert len(bring("chat.jsonl", json.dumps({"user_name": "Jo"}) + "\n" + json.dumps(chat[0])).runs) == 3
    assert scriptsim.Store().run("last").turns[0].text == "b"


def test_swipes_take_space_for_their_own_text_alone(bring, db):
    done = bring(
        "c.jsonl", "\n".join(json.dumps({"name": "A", "mes": str(n), "swipes": ["x", "y"]}) for n in range(200))
    )
    assert done.runs[-1].turn_count == 200 and done.runs[0].store.rows("SELECT count(*) FROM turns")[0][0] == 600


def test_fountain(bring):
    screenplay = (
        "Title: _Tea_\n\n# Act one\n\nINT. SHED - DAY\n\nRain. [[cut?]]\n\n"
        "MAB (CONT'D)\n(cold)\nTea is *now*.\n  \nSit.\n\n"
        "/* JO\nNever. */\n\n@McRae\nNo.\n\nJO ^\nYes.\n\nCUT TO:\n"
    )
    done = bring("tea.txt", screenplay)
    assert said(done.runs[0]) == [
        *((None, "INT. SHED - DAY"), (None, "Rain."), ("MAB", "(cold)\nTea is now.\n\nSit.")),
        *(("McRae", "No."), ("JO", "Yes."), (None, "CUT TO:")),
    ]
    assert (done.format, done.runs[0].name, len(done.skipped)) == ("fountain", "Tea", 3)


@pytest.mark.parametrize(
    ("text", "turns"),
    [
        (
            "Ann: Listen.\nHere is the thing: no.\nBob: Oh.",
            [("Ann", "Listen.\nHere is the thing: no."), ("Bob", "Oh.")],
        ),
        (
            "Ann: Two things.\nFirst: tea.\n\nBob: Oh.\n\nAnn: Yes.",
            [("Ann", "Two things.\nFirst: tea."), ("Bob", "Oh."), ("Ann", "Yes.")],
        ),
        (
            "ANN:\nHear this:\nBob: a fool.\n\nBOB:\n\nLords, &c:\nAy.",
            [("ANN", "Hear this:\nBob: a fool."), ("Lords, &c", "Ay.")],
        ),
        ("小明：你好\nuser: see https://x.org", [("小明", "你好"), ("user", "see https://x.org")]),
        ("(Dusk.)\n\nDr. No: Go.\n\n[He goes.]\n", [(None, "Dusk."), ("Dr. No", "Go."), (None, "He goes.")]),
        ("Ann: Hi\nBob:no space\nann : x\nANN:y", [("Ann", "Hi"), ("Bob", "no space"), ("Ann", "x"), ("Ann", "y")]),
        ("Ann:See\nhttps://x.org\nJohn 3:16\nThanks:)", [("Ann", "See\nhttps://x.org\nJohn 3:16\nThanks:)")]),
        ("ALL:\nAy.\n\nAll:\nNo.", [("ALL", "Ay."), ("All", "No.")]),
        ("Ann: Hi\nNote: she waves\nBob: Oh", [("Ann", "Hi\nNote: she waves"), ("Bob", "Oh")]),
        (
            "Ann (quietly): Go.\n[Door slams]\n(A long,\nlong pause)\nBob (9:01): (nods)",
            [("Ann", "(quietly) Go."), (None, "Door slams"), (None, "A long,\nlong pause"), ("Bob", "(nods)")],
        ),
        ("Ann\nHi.\n\nAnn (quietly)\nGo.", [("Ann", "Hi."), ("Ann", "(quietly) Go.")]),
    ],
)
def test_plain_text_tells_cues_from_other_colons(bring, text, turns):
    assert said(bring("talk.txt", text).runs[0]) == turns


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.txt", "Just some prose.", "holds no conversation"),
        ("a.json", "\n", "it is empty"),
        ("a.json", "```json\n[]\n```", "bad JSON at column 1, before '```json'"),
        ("a.csv", "speaker,text,age\n,,years\nTotal,,9", r"(?s)no conversation.*2 × row with no text"),
        ("a.txt", "Some prose.\n" * 60 + "Boston: Gull Press.", "line 61: it looks like prose"),
        ("a.txt", "Ann: ok\nBob: é".encode("latin-1"), r"a.txt:2: this is not UTF-8"),
        ("a.json", [], "no importer recognises it"),
        ("a.json", {"messages": [{"role": "user", "content": None}]}, r"(?s)no conversation.*1 × message with no text"),
        ("a.jsonl", '{"role": "user", "content": "a"}\n{"role": ', "a.jsonl:2: bad JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", {"name": "Mab", "first_mes": "Hi"}, "character card"),
        ("a.json", {"format": 2, "run": {}}, "Upgrade"),
        ("a.json", {"format": 1, "run": {}, "turns": [{"speaker": "A"}]}, "turns.0.text: this is required"),
        ("a.json", [{"role": "a\nb", "content": "c"}], "one line"),
        ("a.csv", "who,what\nAnn,Hi", "heading"),
        ("a.csv", "speaker,text\nAnn,Hi\nBob,Oh, no", "a.csv:3: this row has more cells"),
        ("a.csv", 'speaker,text\nAnn,"Hi\nBob,Oh', "a.csv:2: bad CSV"),
        ("a.zip", zipped(other="x"), "has no conversations.json"),
        ("a.zip", zipped(**{"conversations.json": "[]" * 99})[:60], "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faulty_file_is_explained_and_nothing_is_stored(bring, db, name, contents, message):
    with pytest.raises(scriptsim.FileError, match=message):
        bring(name, contents)
    assert not db.exists()


def test_sizes_are_checked_before_reading_or_unpacking(bring, monkeypatch):
    monkeypatch.setattr(importing, "MAX_BYTES", 1_000_000)
    for name, contents in (("a.zip", zipped(**{"conversations.json": " " * 2_000_000})), ("a.txt", " " * 2_000_000)):
        with pytest.raises(scriptsim.FileError, match="at most 1 MB"):
            bring(name, contents)


def test_import_that_is_interrupted_leaves_the_database_as_it_was(bring, db):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    bring("a.txt", "Ann: Hi")
    with closing(sqlite3.connect(db)) as connection:
        before = list(connection.iterdump())
        with pytest.raises(KeyboardInterrupt):
            bring("c.json", [TREE], progress=interrupt)
        assert list(connection.iterdump()) == before
