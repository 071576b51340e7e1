"""A run as one speaker knows it. It is built up from what that speaker saw, so nothing else can be left in."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from scriptsim.api.documents import Document, plain_scenario
from scriptsim.engine.interventions import named
from scriptsim.store.run import Run
from scriptsim.store.store import Store
from scriptsim.store.writer import Writer

OF_TURN = ("speaker", "text", "spans", "ended_by")
OF_MEMBER = ("persona", "secret", "examples", "voice", "label")


@contextmanager
def as_seen_by(run: Run, speaker: str) -> Iterator[Run]:
    """The run is in a database of its own, so that no exporter can reach the rest."""
    whole = Document.checked(_seen(run.to_dict(), named("speaker", speaker, run.scenario["cast"]))).whole()
    with tempfile.TemporaryDirectory() as folder:
        with closing(Writer(path := Path(folder) / "view.db")) as writer, writer.transaction():
            whole.insert(writer, id=run.id)
        with Store(path) as store:
            yield store.run()


def _seen(document: dict[str, Any], speaker: str) -> dict[str, Any]:
    run, scenario = document["run"], document["run"]["scenario"]
    heard = [turn for turn in document["turns"] if turn["heard_by"] is None or speaker in turn["heard_by"]]
    numbers = {turn["index"]: number for number, turn in enumerate(heard)}  # a gap would tell of a whisper
    readings = [reading for reading in document["readings"] if reading["home"] and speaker in reading["view"]]
    known = plain_scenario(run["name"], [speaker, *(turn["speaker"] for turn in heard)], scenario["setting"])
    for name, member in known["cast"].items():
        shown = OF_MEMBER if name == speaker else ["label"]
        member.update({key: value for key, value in scenario["cast"].get(name, {}).items() if key in shown})
    for reading in readings:
        tokens = [token | {"turn": numbers.get(token["turn"])} for token in reading["tokens"]]
        reading.update(view=[speaker], label=None, changes=None, tokens=tokens)
    home = {"viewer": speaker, "model": readings[0]["model"] if readings else None}
    return {
        "format": document["format"],
        "run": {key: run[key] for key in ("name", "seed", "started_at")}
        | {
            "ended_by": f"the view of {speaker}",
            "scenario": known | {"model": scenario["model"], "format": scenario["format"]},
        },
        "turns": [
            {key: turn[key] for key in OF_TURN} | home | {"ended_by": turn["ended_by"] or "stop"} for turn in heard
        ],
        "readings": readings,
    }
