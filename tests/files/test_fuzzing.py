"""Whatever a file holds, it is imported whole or refused with a reason."""

import copy
import io
import json
from contextlib import suppress

import pytest
from files.test_importing import SAME_CHAT, TREE
from hypothesis import given, settings
from hypothesis import strategies as st

import scriptsim
from scriptsim.plugin.registry import registry

MANY = settings(max_examples=2 * settings().max_examples)
leaves = st.sampled_from([None, True, -1, 2**70, 0.5, "", " ", "a", "user", "\ud83d", "\0", "b\nc", [], {}])
values = leaves | st.lists(leaves, max_size=2) | st.dictionaries(st.sampled_from(["text", "role", "type"]), leaves)
SWIPED = [{"user_name": "Jo"}, {"name": "A", "mes": "a", "swipes": ["a", "b"], "swipe_id": 0, "extra": {"type": "x"}}]


def spoil(document, data):
    """Replace one part, at any depth."""
    part = document = copy.deepcopy(document)
    while True:
        key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
        if not (isinstance(part[key], dict | list) and part[key] and data.draw(st.integers(0, 4))):
            part[key] = data.draw(values)
            return document
        part = part[key]


def assert_whole_or_refused(bring, name, contents):
    with suppress(scriptsim.FileError):
        for run in bring(name, contents).runs:
            assert [turn.index for turn in run.turns] == list(range(run.turn_count))
            for exporter in registry().all("export"):
                scriptsim.export(run, io.BytesIO(), exporter.name)


@pytest.mark.parametrize("document", [[TREE], SWIPED, *(SAME_CHAT[name] for name in ("a.json", "b.json", "d.json"))])
@given(st.data())
def test_spoiled_json(bring, document, data):
    assert_whole_or_refused(bring, "x.json", json.dumps(spoil(document, data)))


@pytest.fixture
def export(play):
    return play(
        limits={"turns": 1, "tokens_per_turn": 2}, alternatives=1, events=[{"turn": 0, "force": "go"}]
    ).to_dict()


@MANY
@given(st.data())
def test_spoiled_export(bring, export, data):
    assert_whole_or_refused(bring, "x.json", json.dumps(spoil(export, data)))


@MANY
@given(st.sampled_from([name for name in SAME_CHAT if "json" not in name]), st.data())
def test_spoiled_text(bring, name, data):
    text = SAME_CHAT[name]
    for _ in range(3):
        start = data.draw(st.integers(0, len(text)))
        scrap = data.draw(st.sampled_from([*'\n:,;"(*_[@^\0\t ', "\n\n", "/*", "]]", "\n\n!", "\n\n# ", "\n\n="]))
        text = text[:start] + scrap + text[start + data.draw(st.integers(0, 9)) :]
    assert_whole_or_refused(bring, name, text)
