"""The manual says exactly what is public."""

import importlib
import re
from collections import defaultdict
from pathlib import Path

import scriptsim
from scriptsim.plugin.kinds import Plugin
from scriptsim.plugin.registry import KINDS

ROOT = Path(__file__).parents[2]


def test_documented_names_are_the_real_ones():
    documented = defaultdict(list)
    table = (ROOT / "docs/python.md").read_text().partition("## Public names")[2]
    for module, names in re.findall(r"^\| `(.+?)` \|.*\|(.*)\|$", table, re.MULTILINE):
        documented[module] += re.findall(r"`(\w+)`", names)
    assert list(documented) == ["scriptsim", "scriptsim.testing", "scriptsim_lens"]
    for module, names in documented.items():
        assert sorted(names) == sorted(importlib.import_module(module).__all__)


def test_all_that_a_plugin_is_given_or_may_override_is_documented():
    page = (ROOT / "docs/plugins.md").read_text()
    classes = [scriptsim.Scene, scriptsim.Branch, *(kind.base for kind in KINDS.values())]
    members = {name for cls in classes for name in dir(cls) if not name.startswith("_")} - set(dir(Plugin))
    assert [name for name in sorted(members) if not re.search(rf"[`.]{name}[`(]", page)] == []
