"""Record the present format, once, as it is released: `python tests/store/formats/record.py`."""

import gzip
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import scriptsim
from scriptsim.store.database import FORMAT

VIEWS = ("spoken_tokens", "tokens", "alternatives", "measures", "spans", "turns", "events", "runs")
SCENE = {
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "seed": 3,
    "alternatives": 3,
    "setting": "A lighthouse.",
    "cast": {"Keeper": {"secret": "No oil."}, "Sailor": {"author": "dazed"}, "Gull": {}},
    "authors": {"dazed": {"edits": {"ablate": {"heads": ["3.1"]}}}},
    "opening": [{"Sailor": "Let me in! 🌊 灯台\nNow!"}],
    "decoder": {"temperature": 0.9, "min_p": 0.05},
    "events": [
        {"turn": 1, "token": 1, "force": " never"},
        {"turn": 2, "say": {"Gull": "He lies."}, "to": ["Keeper"]},
        {"turn": 3, "set": {"feedback.echo.gain": 3}, "probe": {"question": "Well?", "answers": ["Yes", "No"]}},
        {"turn": 4, "narrate": "Thunder."},
    ],
    "limits": {"turns": 5, "tokens_per_turn": 8, "context": 48},
}
SWEEP = {
    "model": SCENE["model"],
    "seed": 1,
    "alternatives": 1,
    "format": "template",
    "cast": ["user", "assistant"],
    "opening": [{"user": "{item}"}],
    "limits": {"turns": 1, "tokens_per_turn": 6},
    "sweep": {"items": ["Hello!", "Why?"], "conditions": {"control": {}, "hot": {"decoder.temperature": 2}}},
}
CHAT = [
    {"user_name": "Jo", "character_name": "Mab"},
    {"name": "Jo", "is_user": True, "mes": "Who goes there?"},
    {"name": "Mab", "is_user": False, "mes": "A queen.", "swipes": ["A queen.", "Nobody."], "swipe_id": 0},
]


def play(db):
    run = scriptsim.run(SCENE, db=db)
    scriptsim.score(run, model="openai-community/gpt2")
    scriptsim.sweep_from(run, 5, 1, " so", set={"sweep.repeats": 2})
    (chat := db.with_name("chat.jsonl")).write_text("\n".join(map(json.dumps, CHAT)))
    scriptsim.score(scriptsim.import_file(chat, db=db).runs[0], model=SCENE["model"])
    scriptsim.sweep(SWEEP, db=db)
    with scriptsim.Stage.start(SCENE, db=db) as unfinished:
        for _ in range(4):
            unfinished.step()


def contents(db):
    with scriptsim.Store(db) as store:
        views = {view: [dict(row) for row in store.rows(f"SELECT * FROM {view}")] for view in VIEWS}
        return {"exports": [run.to_dict() for run in store.runs()], "views": views}


if __name__ == "__main__":
    path = Path(__file__).with_name(f"{FORMAT}.db")
    with tempfile.TemporaryDirectory() as folder:
        play(db := Path(folder, "runs.db"))
        with closing(sqlite3.connect(db)) as source:
            source.execute("VACUUM INTO ?", (str(path),))  # refuses to replace a recording
        held = contents(shutil.copy(path, folder))
    path.with_suffix(".json.gz").write_bytes(gzip.compress(json.dumps(held).encode()))
