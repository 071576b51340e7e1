"""The manual's examples run, in order, with the fake model standing in for each hub model."""

import re
import runpy
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import scriptsim
from scriptsim import testing
from scriptsim.cli import app
from scriptsim.models import checkpoints
from scriptsim.plugin.registry import registry
from scriptsim.scenario.cast import Member
from scriptsim.scenario.source import parse
from scriptsim.scenario.timetable import Timed

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\S+\.\w+)\n")


def stand_in(name, revision):
    return scriptsim.Checkpoint(name, Path(testing.fake_model(len(name) % 2)), "fake")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoints, "_from_hub", stand_in)
    yield
    registry.cache_clear()


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, desk, db):
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if file := FILE_NAME.match(code):
            Path(file[1]).write_text(code[file.end() :])
        if language == "python" and (not file or file[1].startswith("test_")):
            exec(code, names)
            for name in [name for name in names if name.startswith("test_")]:
                names.pop(name)()
        elif language == "yaml" and not file:
            scriptsim.load(parse(code, page.name).data)
        elif language == "sh":
            for command in re.findall(r"^scriptsim (.*)", code, re.MULTILINE):
                assert not app(shlex.split(command, comments=True), standalone_mode=False), command
        elif language == "sql":
            if not db.exists():
                scriptsim.run("pirate-queen", set={"limits.turns": 1})
            with closing(sqlite3.connect(db)) as connection:
                assert connection.execute(code).fetchall(), code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-").lower() for text in headings]


def test_scenario_page_has_every_key():
    page = (ROOT / "docs" / "scenarios.md").read_text()
    keys = [key for model in (scriptsim.Scenario, Member, Timed) for key in model.model_fields]
    assert [key for key in keys if not re.search(rf"`{key}\b", page)] == []


def test_plugin_reference_is_current():
    generator = runpy.run_path(str(Path(__file__).with_name("reference.py")))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["reference"]()
