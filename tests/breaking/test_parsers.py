"""The small parsers take any text, or refuse it with a reason. Scenarios and imports are fuzzed beside their tests."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scriptsim
import scriptsim_lens
from scriptsim.scenario.keys import join_key, split_key
from scriptsim.scenario.loading import parse_assignments

MANY = settings(max_examples=4 * settings().max_examples)
SCENE = {
    "cast": {"Ann": "You are a sailor.", "Bob": {"author": "bot"}},
    "authors": {"bot": {"lines": ["Hi"]}},
    "opening": [{"Ann": "{item}"}],
    "events": [{"turn": 1, "force": "go"}],
    "decoder": {"top_k": 3},
}
KEYS = [*scriptsim.Scenario.model_fields, "Ann", "bot", "voice", "card", "0", "9", "²", "top_k", "echo", "repeats", '"']
VALUES = ["", "1", "-1", "1e999", "nan", "third", "[]", "[[1]]", "{}", "{a: 1}", "[", "'", "\0", "\udcff", "Ann", "~x"]


def scraps(*pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=12).map("".join)


@given(st.lists(st.text(min_size=1), min_size=1, max_size=3))
def test_dotted_key_gives_back_its_parts(parts):
    assert split_key(join_key(*parts)) == parts


@settings(max_examples=10 * settings().max_examples)
@given(st.lists(st.sampled_from(KEYS), min_size=1, max_size=4).map(".".join), st.sampled_from(VALUES))
def test_any_assignment(key, value):
    with suppress(scriptsim.ScenarioError):
        changed = scriptsim.load(SCENE, set=parse_assignments([f"{key}={value}"])).to_json()
        assert scriptsim.load(changed).to_json() == changed
        json.dumps(changed, allow_nan=False, ensure_ascii=False).encode()  # as it would be stored


@MANY
@given(scraps("You are ", "the ", "Ann", ", ", "{", "|", "}", "you", "\\1", "a "), st.sampled_from(["second", "third"]))
def test_any_persona_in_any_voice(persona, voice):
    with suppress(scriptsim.ScenarioError):
        member = scriptsim.load({"cast": {"Ann": {"persona": persona, "voice": voice}}}).cast["Ann"]
        assert member.persona == persona and isinstance(member.character("Ann").persona, str)


@pytest.mark.parametrize("suffix", ["txt", "csv", "json"])
@given(
    text=scraps("item\n", "item", "a", ",", ";", '"', "\n", "\r", "\0", "[", "]", '{"item":', "}", "null", '"\\ud83d"')
)
def test_any_file_of_items(tmp_path, suffix, text):
    (file := tmp_path / f"items.{suffix}").write_bytes(text.encode())
    with suppress(scriptsim.ScenarioError):
        items = scriptsim.load(SCENE, set={"sweep.items": str(file)}).sweep["items"]
        assert items and json.dumps(items, ensure_ascii=False).encode()


@MANY
@given(
    st.dictionaries(
        st.sampled_from(["name", "nickname", "description", "mes_example", "first_mes", "data", "extensions"]),
        scraps("{{char}}", "{{user}}:", "<START>", "{{random:", "}}", "\n", "\ud83d")
        | st.sampled_from([None, 1, [], {}]),
    )
)
def test_any_card(tmp_path, fields):
    (file := tmp_path / "card.json").write_text(json.dumps({"name": "Mab", "personality": ""} | fields))
    with suppress(scriptsim.ScenarioError, scriptsim.FileError):
        assert len(scriptsim.load(file).cast) == 2


@given(scraps("statement,label\n", "Sky is blue.", ",", "1", "0", "true", "\n", '"', ";"))
def test_any_file_of_statements(tmp_path, text):
    (file := tmp_path / "topic.csv").write_bytes(text.encode())
    with pytest.raises(scriptsim.FileError):  # none is long enough to be a topic
        scriptsim_lens.Topic.named(str(file))


@pytest.fixture
def run(play):
    return play(limits={"turns": 2, "tokens_per_turn": 2})


@given(column=scraps("turn", "token", "/", "0", "1e999", "nan", "-1"), value=scraps("..", "1", "nan", "inf", ","))
def test_any_grouping_and_filter(run, column, value):
    for options in ({"by": [column]}, {"where": {"turn": value}}):
        with suppress(scriptsim.ScriptsimError):
            assert len(scriptsim.Report(run, "surprise", **options).frame)
