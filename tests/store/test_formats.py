"""What each released format stored still opens whole. Never record one of these again: add a migration."""

import gzip
import io
import json
import shutil
from pathlib import Path

import pytest
from oracle import assert_same_run
from store.formats.record import contents

import scriptsim
from scriptsim.plugin.registry import registry
from scriptsim.store.database import FORMAT

INTERNAL = {"first_entry", "last_entry", "writer", "borrowed"}


@pytest.fixture(params=range(1, FORMAT + 1))
def recorded(request, db):
    path = Path(__file__).with_name("formats") / f"{request.param}.db"
    shutil.copy(path, db)
    return json.loads(gzip.decompress(path.with_suffix(".json.gz").read_bytes()))


def assert_holds(now, then, place=""):
    """Keys may be added, but none is lost or changed."""
    if isinstance(then, dict):
        for key in then.keys() - INTERNAL:
            assert_holds(now[key], then[key], f"{place}.{key}")
    elif isinstance(then, list):
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    else:
        assert now == then, place


def test_exports_and_sql_give_all_that_they_gave(recorded, db):
    assert all(recorded["views"].values())
    assert_holds(contents(db), recorded)


def test_its_runs_are_exported_and_reported(recorded):
    runs = scriptsim.Store().runs()
    for run in runs:
        for exporter in registry().all("export"):
            scriptsim.export(run, written := io.BytesIO(), exporter.name)
            assert written.getvalue()
    assert set(scriptsim.Report(runs[-2], "surprise").frame["condition"]) == {"control", "hot"}


def test_its_json_exports_import_whole(recorded, tmp_path):
    (file := tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, recorded["exports"])))
    for run, export in zip(scriptsim.import_file(file).runs, recorded["exports"], strict=True):
        assert_holds(run.to_dict(), {key: export[key] for key in ("turns", "events", "readings", "log")})


def test_its_unfinished_run_resumes_to_the_recorded_end(recorded):
    assert recorded["exports"][-1]["run"]["status"] == "interrupted"
    whole = recorded["exports"][0]
    whole["readings"] = [reading for reading in whole["readings"] if reading["label"] is None]
    resumed = scriptsim.resume("last")[0].to_dict()
    for reading in (*whole["readings"], *resumed["readings"]):
        del reading["backend"]  # which depends on the machine
    assert_same_run(resumed, whole)
