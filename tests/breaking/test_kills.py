"""SIGKILL at random moments: a few times, or with `--long` 70 times for each kind of job."""

import json
import random
import signal
import time

import pytest
from oracle import assert_same_run

import scriptsim

SCENE = {
    "cast": {"Ann": {"persona": "A.", "secret": "Gold."}, "Bob": "B.", "Cy": "C."},
    "turns": "random",
    "decoder": {"temperature": 1.2, "dry": 1},
    "feedback": {"echo": 1, "thermostat": {"measure": "surprise", "target": 2, "setting": "feedback.echo.gain"}},
    "events": [{"turn": 1, "token": 1, "force": " go"}, {"turn": 2, "probe": {"answers": ["yes", "no"], "every": 3}}],
}


@pytest.fixture(params=["run", "sweep", "import"])
def job(request, file, tmp_path):
    if request.param == "run":
        return "run", file(**SCENE, limits={"turns": 12, "context": 90})
    if request.param == "sweep":
        return "run", file(**SCENE, limits={"turns": 3}, sweep={"repeats": 3, "decoder.temperature": [0.7, 2]})
    chats = [{"messages": [{"role": "user", "content": f"{n} " * 2000}] * 3} for n in range(150)]
    (tmp_path / "chats.json").write_text(json.dumps(chats))
    return "import", tmp_path / "chats.json"


def exports(db):
    with scriptsim.Store(db) as store:
        return [run.to_dict() for run in store.runs()]


def test_killed_job_leaves_a_sound_database_and_ends_as_the_unbroken_one(job, start, assert_sound, long, db):
    for _ in range(2):  # the first waits for the server
        began, whole = time.monotonic(), db.with_name(f"whole-{_}.db")
        assert start(*job, "--db", whole).wait()[0] == 0
    seconds, unbroken = time.monotonic() - began, exports(whole)
    chance, kills, partial = random.Random(0), 0, 0
    while kills < (70 if long else 3):
        for path in db.parent.glob(f"{db.name}*"):
            path.unlink()
        stored = []
        while len(stored) < len(unbroken) or any(run["run"]["status"] != "finished" for run in stored):
            command = start(*(("resume", "last") if stored else job))
            command.process.join(chance.uniform(0, 1.2 * seconds))
            command.process.kill()
            status, errors = command.wait()
            assert status in (0, -signal.SIGKILL), errors
            if db.exists():
                assert_sound(db)
            kills, stored = kills + (status != 0), exports(db)
            assert {run["run"]["status"] for run in stored} <= {"finished", "interrupted"}
            partial += bool(status and stored)
            if job[0] == "import":
                assert len(stored) in (0, len(unbroken))
            elif len(unbroken) == 1 and stored:
                lines = "".join(f"{turn['speaker']}: {turn['text']}\n\n" for turn in stored[0]["turns"])
                shown = command.out.read_text().split("\n\n") if command.out.exists() else []
                assert all(line in lines for line in shown if not line.startswith("[")), "shown, but not stored"
            seconds *= 1.05 if status else 0.9  # the machine's speed drifts
        for resumed, wanted in zip(stored, unbroken, strict=True):
            assert_same_run(resumed, wanted)
    print(f"{kills} kills, {partial} of them with something stored")
