"""Each mishap gets a clear error, and loses nothing."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from oracle import assert_same_run

import scriptsim
from scriptsim.store import database

NOBODY = 65534


@pytest.fixture
def assert_resumes(db, assert_sound):
    def check(path):
        assert_sound(db)
        unbroken = scriptsim.sweep(path, db=db.with_name("unbroken.db"))
        for resumed, wanted in zip(scriptsim.resume("last"), unbroken, strict=True):
            assert_same_run(resumed.to_dict(), wanted.to_dict())

    return check


@pytest.fixture
def chat(tmp_path):
    (path := tmp_path / "chat.txt").write_text("Ann: Did you move the map?\nBob: I never touched it.\n" * 2000)
    return path


@pytest.mark.parametrize("sweep", [{}, {"repeats": 4}])
def test_run_that_fills_the_disk_resumes(start, file, assert_resumes, sweep):
    path = file(sweep=sweep, limits={"turns": 8})
    status, errors = start("run", path, file_limit=400_000).wait()
    assert status == 2 and "the disk is full" in errors and "scriptsim resume" in errors
    assert_resumes(path)


def test_import_that_fills_the_disk_stores_nothing(start, chat, play, db, assert_sound):
    before = play().to_dict()
    status, errors = start("import", chat, file_limit=db.stat().st_size + 100_000).wait()
    assert status == 2 and "the disk is full" in errors
    assert_sound(db)
    assert [run.to_dict() for run in scriptsim.Store().runs()] == [before]


def test_export_that_fills_the_disk_keeps_the_earlier_file(start, play, tmp_path):
    play(limits={"turns": 20})
    (folder := tmp_path / "out").mkdir()
    (earlier := folder / "run.json").write_text("earlier")
    status, errors = start("export", 1, "--output", earlier, file_limit=50_000).wait()
    assert status == 2 and f"cannot write {earlier}" in errors
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]
    status, errors = start("export", 1, file_limit=50_000).wait()
    assert status == 2 and "the output: File too large" in errors


def test_export_through_a_link_keeps_the_link_and_the_files_mode(play, tmp_path):
    (private := tmp_path / "private.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(private)
    scriptsim.export(play(), link)
    assert link.is_symlink() and private.stat().st_mode & 0o777 == 0o600 and private.read_text().startswith("{")


def test_closed_pipe_stops_a_run_that_then_resumes(start, file, tmp_path, assert_resumes):
    os.mkfifo(pipe := tmp_path / "pipe")
    command = start("run", path := file(limits={"turns": 30}), out=pipe)
    with pipe.open() as reader:
        assert reader.read(3) == "Ann"
    status, errors = command.wait()
    assert status == 1 and "the output was closed" in errors and "scriptsim resume 1" in errors
    assert_resumes(path)


def test_sweep_that_meets_a_lock_waits_once_and_resumes_in_the_same_process(file, db, monkeypatch, assert_resumes):
    path, waits = file(sweep={"repeats": 3}, limits={"turns": 20}), []
    monkeypatch.setattr(database, "LOCK_TIMEOUT", 0.2)
    begin = database.writing

    def noting(connection):
        waits.append(other.in_transaction and connection.execute("PRAGMA busy_timeout").fetchone()[0] > 0)
        if len(waits) == 8:
            other.execute("BEGIN IMMEDIATE")
            waits[-1] = True
        return begin(connection)

    monkeypatch.setattr("scriptsim.store.writer.writing", noting)
    with closing(sqlite3.connect(db, check_same_thread=False)) as other:
        with pytest.raises(scriptsim.StoreError, match="keeps it locked"):
            scriptsim.sweep(path)
        assert sum(waits) == 1 and len(waits) > 9
        assert {run.status for run in scriptsim.Store().runs()} == {"interrupted"}  # a lock stops no reader
        other.rollback()
        assert_resumes(path)


def test_read_only_database_is_refused_and_left_as_it_was(start, chat):
    with tempfile.TemporaryDirectory() as name:  # where another user can reach it, as root may write anything
        (folder := Path(name)).chmod(0o755)
        scriptsim.import_file(copy := shutil.copy(chat, folder), db=(db := folder / "kept.db")).runs[0].store.close()
        before = db.read_bytes()
        db.chmod(0o444)
        folder.chmod(0o555)
        status, errors = start("import", copy, "--db", db, user=NOBODY if os.getuid() == 0 else None).wait()
        assert status == 2 and "read-only" in errors
        assert db.read_bytes() == before


@pytest.mark.parametrize("share", [0.001, 0.5, 0.9999])
def test_truncated_database_is_refused_and_left_as_it_was(chat, db, share):
    scriptsim.import_file(chat).runs[0].store.close()
    db.write_bytes(before := db.read_bytes()[: int(share * db.stat().st_size)])
    for attempt in (scriptsim.Store, lambda: scriptsim.import_file(chat)):
        with pytest.raises(scriptsim.StoreError, match="damaged or cut short"):
            attempt()
    assert db.read_bytes() == before


def test_eight_processes_write_one_new_database_while_another_reads(start, file, db, assert_sound, long):
    path, store = file(limits={"turns": 100 if long else 6}), scriptsim.Store()
    writers = [start("run", path, "--seed", seed) for seed in range(8)]
    while any(writer.process.is_alive() for writer in writers):
        for run in store.runs()[-1:]:
            export = run.to_dict()
            assert all(token["turn"] < len(export["turns"]) for token in export["readings"][0]["tokens"])
        writers[-1].process.join(0.1)
    assert [writer.wait()[0] for writer in writers] == [0] * 8
    assert_sound(db)
    assert sorted(run.seed for run in store.runs()) == list(range(8))
    for run in store.runs():
        assert_same_run(run.to_dict(), scriptsim.run(path, seed=run.seed, db=db.with_name("alone.db")).to_dict())
