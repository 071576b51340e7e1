"""What only real processes show: signals, several writers, and what gets imported."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from oracle import assert_same_run, texts_of

import scriptsim

LONG = {
    "limits": {"turns": 60},
    "feedback": {"echo": 1},
    "turns": "random",
    "cast": {"Ann": "A.", "Bob": "B.", "Cy": "C."},
}


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def turns_stored(store):
    return sum(run.turn_count for run in store.runs())


def test_sweep_that_is_killed_twice_and_resumed_equals_the_unbroken_one(spawn, file, db, tmp_path):
    path, store = file(sweep={"repeats": 3}, **LONG), scriptsim.Store()
    for command, turns in ((["run", path], 20), (["resume", "last"], 100)):
        process = spawn(*command, stdout=subprocess.DEVNULL)
        wait_for(lambda: turns_stored(store) >= turns, process)  # noqa: B023
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert "interrupted" in {run.status for run in store.runs()}
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    for resumed, unbroken in zip(scriptsim.resume(1), scriptsim.sweep(path, db=tmp_path / "other.db"), strict=True):
        assert_same_run(resumed.to_dict(), unbroken.to_dict())


def test_ctrl_c_keeps_all_that_was_shown_and_says_how_to_resume(spawn, file, db):
    process = spawn("run", file(limits={"turns": 100_000}), "--db", db)
    shown = process.stdout.read(200)
    process.send_signal(signal.SIGINT)
    shown += process.stdout.read()
    errors, run = process.stderr.read(), scriptsim.Store().run()
    assert (process.wait(), run.status) == (130, "interrupted")
    assert f"scriptsim resume 1 --db {db}" in errors and "Traceback" not in errors
    assert "".join(f"{turn.speaker}: {turn.text}\n\n" for turn in run.turns).startswith(shown.rstrip())


def test_several_processes_write_one_new_database_while_another_reads(spawn, file, tmp_path):
    path, store = file(limits={"turns": 40}), scriptsim.Store()
    writers = [spawn("run", path, "--seed", seed, stdout=subprocess.DEVNULL) for seed in range(3)]
    while any(writer.poll() is None for writer in writers):
        for run in store.runs():
            export = run.to_dict()
            assert all(token["turn"] < len(export["turns"]) for token in export["readings"][0]["tokens"])
        time.sleep(0.05)
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    for run in store.runs():
        assert texts_of(run) == texts_of(scriptsim.run(path, seed=run.seed, db=tmp_path / "alone.db"))


def test_model_that_cannot_be_downloaded_gets_a_clear_error(spawn, file, db, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{unused.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
        }
        process = spawn("run", file(model="some/model"), env=os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)})
        errors = process.communicate()[1]
    assert process.returncode == 2 and "could not be downloaded" in errors and "Traceback" not in errors
    assert not db.exists()


def test_looking_imports_no_torch(play, file):
    play()
    commands = [
        ["list"],
        ["show", "1"],
        ["export", "1"],
        ["check", file(decoder={"top_k": 2})],
        ["plugins"],
        ["report", "1"],
        ["export", "1", "--format", "html", "--view", "Ann"],
        ["--help"],
    ]
    program = f"""
import sys
from scriptsim.cli import app
for command in {commands!r}:
    assert not app(command, standalone_mode=False)
sys.exit(str({{"torch", "transformers", "numba"}} & set(sys.modules) or "light"))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.endswith("light\n")
