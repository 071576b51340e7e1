"""Scaffolds, the schema and plugin files."""

import json
import os
import subprocess
import sys

import jsonschema
import pytest
import yaml

import scriptsim
from scriptsim.scenario.loading import bundled_scenarios
from scriptsim.testing import fake_model

KINDS = ["roles", "personas", "turns", "decoder", "feedback"]


def test_new_plugin_of_each_kind_installs_is_listed_and_passes_its_tests(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [f"./my-{kind}" for kind in KINDS]
    for folder, kind in zip(folders, KINDS, strict=True):
        assert cli("new", "plugin", folder, "--kind", kind).returncode == 0

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        result = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True, env=environment)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    python("pip", "install", "--no-index", "--no-build-isolation", "--target", "site", *folders)
    listed = python("scriptsim", "plugins")
    assert all(f"scriptsim_my_{kind}" in listed for kind in KINDS)
    assert "10 passed" in python("pytest", *folders)


def test_new_scenario_plays_and_is_never_overwritten(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("new", "scenario", "duel").returncode == 0
    assert "The truth is," in cli("run", "duel", "--set", f"model={fake_model()}").stdout
    assert "already there" in cli("new", "scenario", "duel").stderr
    schema = json.loads((tmp_path / "duel/scriptsim.schema.json").read_text())
    jsonschema.validate(yaml.safe_load((tmp_path / "duel/duel.yaml").read_text()), schema)


@pytest.mark.parametrize("name", ["swap", "turns", "9 lives"])
def test_new_plugin_refuses_a_name_that_could_not_work(cli, tmp_path, name):
    assert cli("new", "plugin", tmp_path / name).returncode == 2
    assert not (tmp_path / name).exists()


def test_schema_accepts_real_scenarios_and_knows_plugins_options(cli):
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    for name, path in bundled_scenarios().items():
        validator.validate(yaml.safe_load(path.read_text()))
        validator.validate(scriptsim.load(name).to_json())
    validator.validate({"cast": ["Ann"], "stop": {"phrase": "bye", "all": {"turns": 3}}, "authors": {"me": "human"}})
    for wrong in (
        {"turns": "round-robbin"},
        {"decoder": {"xtc": {"treshold": 1}}},
        {"decoder": {"top_p": 2}},
        {"sead": 1},
    ):
        assert not validator.is_valid({"cast": ["Ann"], **wrong})


def test_plugin_file_needs_no_packaging_and_is_asked_for_again(spawn, cli, file, tmp_path):
    plugin = tmp_path / "last.py"
    plugin.write_text(
        "import scriptsim\n"
        "class Last(scriptsim.Turns):\n"
        "    def next_speaker(self, scene, candidates): return candidates[-1]\n"
        "@scriptsim.hookimpl\n"
        "def register_turns(register): register('last', Last)\n"
    )
    export = json.loads(spawn("run", file(turns="last"), "--plugin", plugin, "--json").communicate()[0])
    assert {turn["speaker"] for turn in export["turns"]} == {"Bob"} and "last.py" in export["run"]["versions"]
    assert "--plugin last.py" in cli("fork", "last", "--turn", 1).stderr
    assert cli("show", "last").returncode == 0
