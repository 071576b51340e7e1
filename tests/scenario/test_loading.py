import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import scriptsim
from scriptsim.scenario.loading import bundled_scenarios, parse_assignments

CAST = "cast: [Ann, Bob]\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
FULL = """\
name: all
format: chatml
setting: |
  A ship.
  At night.
cast:
  No:
    persona: Élodie's “friend” 小明
    decoder: {top_k: 3}
  Dr. Hilty: {author: bot}
authors:
  bot: {lines: [Yes, 12:30, null]}
  small: {model: gpt2, decoder: {greedy: true}}
opening:
  - No: 12:30
  - Dr. Hilty: off
roles: [swap, {alternate: [bot, small]}]
turns: {random: {weights: {No: 2}}}
decoder: [{temperature: 1e-1}, {xtc: 0.2}, {temperature: 2}]
stop: {all: {turns: 2, phrase: bye}}
events:
  - {turn: 3, set: {decoder.temperature: 2, cast."Dr. Hilty".muted: yes}}
sweep: {repeats: 2, decoder.xtc.probability: [0.5, 1]}
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, **options):
        path = tmp_path / "duel.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return scriptsim.load(path, **options)

    return from_text


def test_only_the_cast_is_required_and_every_default_is_filled_in(load):
    stored = load(CAST).to_json()
    expected = {"name": "duel", "model": "HuggingFaceTB/SmolLM2-360M-Instruct", "precision": "exact", "decoder": {}}
    expected |= {
        "format": "screenplay",
        "roles": "fixed",
        "personas": "private",
        "turns": "round_robin",
        "feedback": {},
    }
    assert stored.items() >= expected.items()
    assert stored["cast"]["Ann"].items() >= {"label": "Ann", "author": "model"}.items()


def test_names_and_lines_are_text_whatever_yaml_makes_of_them(load):
    stored = load(FULL).to_json()
    assert stored["opening"] == [{"No": "12:30"}, {"Dr. Hilty": "off"}]
    assert stored["authors"]["bot"] == {"lines": ["Yes", "12:30", "null"]}
    assert stored["decoder"] == [
        {"temperature": 0.1},
        {"xtc": {"threshold": 0.2, "probability": 0.5}},
        {"temperature": 2},
    ]
    assert stored["events"] == [{"turn": 3, "set": {"decoder.temperature": 2, 'cast."Dr. Hilty".muted': True}}]
    assert stored["sweep"] == {"repeats": 2, "decoder.xtc.probability": [0.5, 1]}


@pytest.mark.parametrize(
    "saved",
    [
        FULL.replace("\n", "\r\n").encode("utf-8-sig"),
        FULL.replace("\n", "\r\n").encode("utf-16"),
        f"# A title\n\n---\n{FULL}\n\n".encode(),
        FULL.replace("cast:", "Cast:")
        .replace("persona:", "PERSONA:")
        .replace("chatml", "ChatML")
        .replace("- No:", "- no:"),
    ],
)
def test_file_as_people_save_it_gives_the_same_scenario(load, saved):
    assert load(saved).to_json() == load(FULL).to_json()


@pytest.mark.parametrize("dump", [json.dumps, lambda data: yaml.safe_dump(data, sort_keys=False)])
def test_stored_scenario_loads_as_itself(load, dump):
    stored = load(FULL.replace("A ship.", "A ship 🦜")).to_json()
    assert load(dump(stored)).to_json() == stored


def test_anchors_and_merges_work(load):
    cast = load("cast:\n  Ann: &sailor {persona: A sailor., muted: yes}\n  Bob: {<<: *sailor, muted: no}").cast
    assert (cast["Bob"].persona, cast["Bob"].muted, cast["Bob"].label) == ("A sailor.", False, "Bob")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (CAST + "turns: round-robbin", 2, "no turn policy 'round-robbin'. Did you mean 'round_robin'?"),
        (CAST + "\nsettings: x", 3, "no key 'settings'. Did you mean 'setting'?"),
        ("cast:\n  Ann:\n    secert: x", 3, "Did you mean 'secret'?"),
        ("cast:\n  Ann:\n    author: humman", 3, "no author 'humman'. Did you mean 'human'?"),
        ("cast:\n  Ann:\n  Bob:\n  Ann:", 4, "duplicate key 'Ann', first given on line 2"),
        ("cast:\n- Ann\n- Ann", 3, "duplicate speaker 'Ann'"),
        ('cast: ["Ann\\nBob: hi"]', 1, "must be one line"),
        ("cast: []", 1, "list from 1 to 1,000 speakers"),
        (CAST + "opening:\n- Ann: Hi\n- Bobb: Ho", 4, "no speaker 'Bobb'. Did you mean 'Bob'?"),
        (CAST + "opening:\n- Ann: [laughs]", 3, "Put it in quotes"),
        (CAST + "opening:\n- Ann: Listen: no", 3, "put text in quotes"),
        (CAST + "opening:\n- Ann: We are #1", 3, "would drop '#1' as a comment"),
        (CAST + "opening:\n- Ann:Hi", 3, "a space after the colon"),
        (CAST + "decoder:\n  top_k: 5\n  temperature: -1", 4, "greater than or equal to 0, not '-1'"),
        (CAST + "decoder: {top_p: 1.5}", 2, "less than or equal to 1"),
        (CAST + "decoder: {temperature: .nan}", 2, "valid number"),
        (CAST + "decoder: {temperature: nan}", 2, "finite number"),
        (CAST + "decoder:\n  xtc:\n    treshold: 0.1", 4, "Did you mean 'threshold'?"),
        (CAST + "limits:\n  turns: -1", 3, "greater than or equal to 0"),
        (CAST + f"seed: {2**63}", 2, "less than or equal to"),
        (CAST + "events:\n- turn: 1\n  set:\n    decoder.temprature: 2", 5, "Did you mean 'temperature'?"),
        (CAST + "events:\n- {turn: 1, set: {format: plain}}", 3, "cannot change while a scene plays"),
        (CAST + "events:\n- {turn: 1}", 3, "does nothing"),
        (CAST + "opening: [Ann: Hi]\nevents:\n- {turn: 0, force: x}", 4, "is given whole"),
        (CAST + "events:\n- {turn: 1, say: {Ann: a}}\n- {turn: 1, say: {Bob: b}}", 4, "already fills turn 1"),
        (CAST + "sweep:\n  repeats: 2\n  decoder.top_k: [1, 0]", 4, "greater than 0"),
        (CAST + "sweep:\n  cast.Bobb.label: [x]", 3, "Did you mean 'Bob'?"),
        (CAST + "sweep: {repeats: 99999999}", 2, "more than 10,000,000 runs"),
        (CAST + "stop:\n  measure: {name: eccho, above: 1}", 3, "Did you mean 'echo'?"),
        (CAST + "setting: !!python/object/apply:os.getcwd []", 2, "tag !!python/object/apply:os.getcwd is not allowed"),
        (CAST + BOMB, 7, "with its aliases expanded"),
        (CAST + "a: &a [*a]", 2, "no finished anchor"),
        (CAST + "a: " + "[" * 5000, 2, "nested more than 32 deep"),
        (CAST + "limits:\n\tturns: 1", 3, "Indent with spaces"),
        (CAST + "---\n" + CAST, 3, "second YAML document"),
        ((CAST + "setting: café").encode("cp1252"), 2, "Save it as UTF-8"),
        ("just a note", 1, "at least a cast"),
    ],
)
def test_fault_gets_its_file_line_cause_and_suggestion(load, text, line, message):
    with pytest.raises(scriptsim.ScenarioError) as raised:
        load(text)
    assert f"duel.yaml:{line}: " in str(raised.value)
    assert message in str(raised.value)


def test_oversized_or_missing_file_is_refused(load):
    with pytest.raises(scriptsim.ScenarioError, match="at most 2 MB"):
        load(CAST + "#" * 2_000_000)
    with pytest.raises(scriptsim.ScenarioError, match="Did you mean 'pirate-queen'"):
        scriptsim.load("pirate-quen")


@pytest.mark.parametrize(
    ("assignment", "key", "expected"),
    [
        ("decoder.min_p=0.2", "decoder", {"temperature": 0.8, "min_p": 0.2}),
        ("decoder.top_k=5", "decoder", {"top_k": 5, "temperature": 0.8, "min_p": 0.1}),
        ("decoder.temperature=null", "decoder", {"min_p": 0.1}),
        ("decoder={greedy: true}", "decoder", {"greedy": True}),
        ("feedback.echo.gain=-2", "feedback", {"echo": {"gain": -2}}),
        ("turns.random.repeat=yes", "turns", {"random": {"weights": {}, "repeat": True}}),
        ("setting=Act 1: night #2", "setting", "Act 1: night #2"),
        ("opening.0.Ann=No", "opening", [{"Ann": "No"}]),
        ("sweep.decoder.top_k=[1, 2]", "sweep", {"repeats": 1, "decoder.top_k": [1, 2]}),
    ],
)
def test_dotted_key_changes_a_setting_in_place_or_adds_it_first(load, assignment, key, expected):
    text = CAST + "opening: [Ann: Hi]\ndecoder: {temperature: 0.8, min_p: 0.1}"
    changed = load(text, set=parse_assignments([assignment])).to_json()[key]
    assert (changed, list(changed)) == (expected, list(expected))


def test_speakers_first_own_step_starts_from_the_decoder_that_it_had(load):
    changed = load('cast: ["Dr. Hilty"]\ndecoder: {top_k: 4}', set={'cast."Dr. Hilty".decoder.temperature': 2})
    assert changed.to_json()["cast"]["Dr. Hilty"]["decoder"] == {"temperature": 2, "top_k": 4}


def test_set_value_replaces_a_swept_one(load):
    assert load(CAST + "sweep: {decoder.top_k: [1, 2]}", set={"decoder.top_k": 7}).sweep == {}


def test_model_folder_is_found_beside_the_scenario(load, tmp_path):
    (tmp_path / "weights").mkdir()
    assert load(CAST + "model: weights").model == str(tmp_path / "weights")


@pytest.mark.parametrize("name", bundled_scenarios())
def test_bundled_scenario_is_valid(name):
    assert scriptsim.load(name).name == name


JUNK = [
    "",
    "[]",
    "{}",
    "[[a]]",
    "{a: {b: c}}",
    "-1",
    "null",
    "*x",
    "a: b",
    "[{a: b, c: d}]",
    "1e999",
    "~: ~",
    '"\\ud800"',
]


@given(st.data())
@settings(max_examples=settings.default.max_examples * 10)
def test_damaged_scenario_loads_or_gets_a_scenario_error(load, data):
    words = FULL.replace("{", "{ ").replace("[", "[ ").replace("}", " }").replace("]", " ]").split(" ")
    for _ in range(data.draw(st.integers(1, 2))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from([*JUNK, *words]))
    try:
        stored = load(" ".join(words)).to_json()
    except scriptsim.ScenarioError as error:
        assert "duel.yaml" in str(error)
    else:
        assert scriptsim.load(stored).to_json() == stored


@pytest.mark.parametrize(("sweep", "message"), [("{repeat: 2}", "mean 'repeats'"), ("{report: [a, b]}", "left margin")])
def test_slip_under_sweep_is_explained(load, sweep, message):
    with pytest.raises(scriptsim.ScenarioError, match=message):
        load(f"{CAST}sweep: {sweep}")


def test_table_may_list_several_measures(load):
    tables = load(f"{CAST}report: {{measure: [words, echo], by: turn}}").report
    assert [(table.measure, table.by) for table in tables] == [("words", ["turn"]), ("echo", ["turn"])]


def test_emoji_that_json_escaped_is_one_character_only_in_double_quotes(load):
    pair = json.dumps("😀").strip('"')
    scenario = load(f"cast: [Ann]\nsetting: \"{pair}\"\ndescription: '{pair}'")
    assert (scenario.setting, scenario.description) == ("😀", pair)


def test_question_marks_need_no_quotes_inside_brackets(tmp_path):
    (path := tmp_path / "s.yaml").write_text("cast: [Ann]\nopening: [{Ann: Who? Me?}, {Ann: Why?}]")
    assert [line.text for line in scriptsim.load(path).opening] == ["Who? Me?", "Why?"]
