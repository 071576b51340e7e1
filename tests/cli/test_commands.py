import io
import json
import sqlite3
from contextlib import closing

import pytest
from oracle import assert_same_run

import scriptsim


def test_run_streams_the_script_to_stdout_and_progress_to_stderr(cli, file):
    result = cli("run", file(opening=[{"Ann": "Hello."}]))
    run = scriptsim.Store().run()
    assert result.returncode == 0 and "seed 1" in result.stderr
    assert result.stdout == "".join(f"{turn.speaker}: {turn.text}\n\n" for turn in run.turns)
    assert cli("show", "last").stdout == result.stdout
    assert cli("show", 1, "--view", "Bob").stdout == run.readings[0].text


def test_json_prints_each_runs_export_on_one_line(cli, file, tmp_path):
    other = tmp_path / "deep" / "other.db"
    result = cli("run", file(sweep={"repeats": 2}), "--json", "--seed", 7, "--set", "decoder.top_k=3", "--db", other)
    exports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(one["format"], one["run"]["seed"], one["run"]["scenario"]["decoder"]) for one in exports] == [
        (1, seed, {"top_k": 3}) for seed in (7, 8)
    ]
    assert json.loads(cli("export", 2, "--format", "json", "--db", other).stdout) == exports[1]
    assert json.loads(cli("list", "--json", "--db", other).stdout) == [one["run"] for one in exports]
    assert json.loads(cli("list", "--json").stdout) == []


def test_export_has_the_contracts_keys(cli, file, tmp_path):
    cli("run", file(setting="At sea."))
    cli("export", "last", "--output", tmp_path / "run.json")
    export = json.loads((tmp_path / "run.json").read_text())
    [reading] = export["readings"]
    assert export["run"].keys() >= {"id", "seed", "status", "parent", "scenario"}
    assert export["turns"][0].keys() >= {"index", "speaker", "text", "ended_by", "spans", "heard_by", "measures"}
    assert (reading["view"], reading["windows"]) == (["Ann", "Bob"], [{"from": 0, "context": []}])
    header = {"turn": None, "speaker": None, "author": "scenario", "part": "header", "logprob": None, "top": []}
    assert reading["tokens"][0].items() >= header.items()
    assert reading["tokens"][1]["top"][0].keys() == {"id", "text", "logprob"}


def test_export_never_overwrites_a_database(cli, file, db):
    cli("run", file())
    assert cli("export", 1, "--output", db).returncode == 2
    assert scriptsim.Store().run().status == "finished"


def test_fork_and_resume(cli, file):
    parent = json.loads(cli("run", file(), "--json").stdout)
    assert_same_run(json.loads(cli("fork", "last", "--turn", 2, "--token", 1, "--json").stdout), parent)
    changed = json.loads(cli("fork", 1, "--turn", 2, "--text", "Never", "--seed", 3, "--json").stdout)
    assert changed["turns"][2]["text"].startswith("Never") and changed["run"]["parent"] == 1
    assert json.loads(cli("resume", 1, "--json").stdout) == parent


def test_verify_exits_1_on_a_mismatch(cli, file, db):
    cli("run", file())
    assert cli("verify", "last").returncode == 0
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute("UPDATE packed_tokens SET logprob = logprob - 200 WHERE position = 5")
    result = cli("verify", "last")
    assert result.returncode == 1 and "MISMATCH at token 5" in result.stdout


def test_markup_and_escape_codes_are_printed_as_text(cli, file):
    shown = cli("run", file(name="[/b\x1b[2J", opening=[{"Ann": "[b]hi[/b :smile: \x1b[2J\x9b\nBob: no"}])).stdout
    assert shown.startswith("Ann: [b]hi[/b :smile: ␛[2J\\x9b\n  Bob: no\n")
    assert "[/b␛[2J" in cli("list").stdout


def test_person_writes_on_stdin_and_can_hand_over_half_a_line(cli, file, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Hello 😀\r\nI think\\\n"))
    cli("run", file(cast={"Ann": {"author": "human"}, "Bob": None}, decoder={"min_tokens": 9}, limits={"turns": 9}))
    run = scriptsim.Store().run()
    assert [span.author for turn in run.turns for span in turn.spans] == ["human", "model", "human", "model", "model"]
    assert (run.turns[0].text, run.turns[2].spans[0].text) == ("Hello 😀", "I think")
    assert (run.status, run.ended_by) == ("finished", "the person's input ended")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere.yaml"], "no scenario file"),
        (["run", "FILE", "--set", "model=/no/such/folder"], "no model folder"),
        (["run", "FILE", "--set", "decoder.top_k=none"], "decoder.top_k"),
        (["run", "FILE", "--set", "top_k"], "not KEY=VALUE"),
        (["run", "FILE", "--seed", "-1"], "seed"),
        (["run", "FILE", "--plugin", "missing.py"], "no plugin file"),
        (["check", "FILE", "--set", "turns=mension"], "Did you mean 'mention'?"),
        (["show", "first"], "not a run"),
        (["resume", "9" * 30], "not a run"),
        (["export", "last"], "no runs in"),
        (["plugins", "tpo_k"], "Did you mean 'top_k'?"),
    ],
)
def test_bad_input_exits_2_with_a_message_and_stores_nothing(cli, file, db, arguments, message):
    result = cli(*(file() if word == "FILE" else word for word in arguments))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and not db.exists()


def test_check_counts_runs_and_tells_of_a_hidden_change(cli, file):
    path = file(cast={"Ann": {"decoder": {}}, "Bob": None}, sweep={"repeats": 3, "decoder.top_k": [1, 2]})
    assert "6 runs" in (printed := cli("check", path).stdout) and "does not reach Ann" in printed


def test_long_list_keeps_its_columns_and_shows_names_as_text(cli, tmp_path):
    chats = [{"id": f"灯\x1b{n}", "conversations": [{"from": "human", "value": "Hi"}]} for n in range(150)]
    (tmp_path / "chats.json").write_text(json.dumps(chats))
    cli("import", tmp_path / "chats.json")
    header, *rows = cli("list").stdout.splitlines()
    assert [row.split()[:2] for row in rows] == [[str(n + 1), f"灯␛{n}"] for n in range(150)]
    assert {row.index("finished") + 1 for row in rows} == {header.index("status")}


def test_version_and_plugins(cli):
    assert cli("--version").stdout.startswith("scriptsim 0.")
    assert "round_robin" in cli("plugins").stdout
    assert all(word in cli("plugins", "xtc").stdout for word in ("threshold", "0.1", "How often the step acts."))


def test_sweep_is_checked_played_and_reported(cli, file, tmp_path):
    path = file(sweep={"repeats": 2, "conditions": {"control": {}, "[b]\x1b[2J": {"decoder.top_k": 1}}})
    assert "4 runs (2 conditions × 2 repeats)" in cli("check", path).stdout
    assert "scriptsim report 4" in cli("run", path).stderr
    shown = cli("report", "last", "--by", "condition,speaker", "--where", "turn=1..", "-o", tmp_path / "r.svg").stdout
    assert "[b]␛[2J" in shown and "●" in shown and "<svg" in (tmp_path / "r.svg").read_text()
    rows = json.loads(cli("report", 1, "-m", "rank", "--json").stdout)
    assert (rows[1]["value"], rows[1]["low"], rows[0]["runs"]) == (1, None, 2)
    assert cli("report", 1, "-o", tmp_path / "runs.db").returncode == 2


def test_file_is_imported_and_scored(cli, scenario, tmp_path):
    (path := tmp_path / "talk.txt").write_text("Ann: come\nAnn:\nBob: now")
    imported = cli("import", path, "--json")
    assert "1 conversation, 2 turns" in imported.stderr and "1 × speech with no text" in imported.stderr
    assert "scriptsim score 1" in cli("report", 1).stderr
    scored = json.loads(cli("score", path, "--model", scenario()["model"], "--json").stdout)
    assert scored["turns"] == json.loads(imported.stdout)["turns"] and len(scored["readings"]) == 1
    assert cli("verify", "last").returncode == cli("report", "last").returncode == 0
