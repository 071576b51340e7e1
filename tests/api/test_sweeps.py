"""Conditions, items, failures, and many forks from one point."""

import pytest
import yaml
from oracle import assert_same_run, texts_of

import scriptsim
from scriptsim.scenario.loading import bundled_scenarios, notices


def test_conditions_items_and_keys_combine_and_each_trial_has_one_seed(scenario):
    conditions = {"control": None, "loud": {"setting": "Loud {item}.", "limits.turns": 2}}
    sweep = {"repeats": 2, "items": ["sea", "{item} map"], "conditions": conditions, "decoder.top_k": [1, 5]}
    runs = scriptsim.sweep(scenario(opening=[{"Ann": "The {ITEM}!"}], limits={"turns": 1}, sweep=sweep))
    assert [run.seed for run in runs] == [seed for seed in (1, 2, 3, 4) for _ in range(4)]
    assert runs[7].condition == {"condition": "loud", "decoder.top_k": 5, "item": "{item} map"}
    alone = scenario(
        setting="Loud sea.", opening=[{"Ann": "The sea!"}], decoder={"top_k": 5}, seed=3, limits={"turns": 2}
    )
    assert texts_of(runs[11]) == texts_of(scriptsim.run(alone))
    assert runs[7].turns[0].text == "The {item} map!"


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("items.csv", 'ask,tell\nWhy?,"No, sir"\nÉh?,Oh\n'),
        ("items.csv", "\ufeffMy questions\r\n\r\nAsk; TELL\r\nWhy?;No, sir\r\n;\r\nÉh?;Oh\r\n"),
        ("items.tsv", "ask\ttell\nWhy?\tNo, sir\nÉh?\tOh"),
        ("items.jsonl", '{"ask": "Why?", "tell": "No, sir"}\n\n{"ask": "Éh?", "tell": "Oh"}\n'),
        ("items.json", '[{"ask": "Why?", "tell": "No, sir"}, {"ask": "Éh?", "tell": "Oh"}]'),
    ],
)
def test_items_come_from_a_file_beside_the_scenario(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents.encode())
    (tmp_path / "s.yaml").write_text(
        yaml.dump({"cast": ["A"], "setting": "{item.ask}{item.tell}", "sweep": {"items": name}})
    )
    assert scriptsim.load(tmp_path / "s.yaml").sweep["items"] == [
        {"ask": "Why?", "tell": "No, sir"},
        {"ask": "Éh?", "tell": "Oh"},
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("sweep: {items: ../private.txt}", "outside the scenario's folder"),
        ("sweep: {items: link.txt}", "outside the scenario's folder"),
        ("sweep: {items: .env.txt}", "hidden"),
        ("sweep: {items: gone.txt}", "cannot read"),
        ("sweep: {items: [a]}", "nothing in the scenario uses the items"),
        ("{setting: '{item.b}', sweep: {items: [{b: x}, {c: y}]}}", "item 2: it has no field 'b'"),
        ("sweep: {conditions: {hot: {decoder.temprature: 2}}}", "conditions.hot.*Did you mean 'temperature'"),
        ("sweep: {conditions: {hot: {seed: 2}}, seed: [1, 3]}", "also swept"),
        ("sweep: {conditions: [hot]}", "name from 1"),
        ("sweep: {conditions: {a: {events: [{turn: 1, set: {model: x}}]}}}", "cannot change while"),
    ],
)
def test_faulty_sweep_is_refused_with_its_place(tmp_path, keys, message):
    (folder := tmp_path / "scene").mkdir()
    for path in (tmp_path / "private.txt", folder / ".env.txt"):
        path.write_text("key")
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    (folder / "s.yaml").write_text(yaml.dump({"cast": ["A"]} | yaml.safe_load(keys)))
    with pytest.raises(scriptsim.ScenarioError, match=rf"s\.yaml:\d+: sweep.*{message}"):
        scriptsim.load(folder / "s.yaml")


def test_failed_runs_do_not_stop_the_rest_and_resume_plays_only_those(scenario, plug, tmp_path):
    broken = [True]

    class Flaky(scriptsim.StopCondition):
        def reason(self, scene):
            assert not (broken and scene.seed == 2 and scene.played == 2), "no luck"

    plug("stop_conditions", flaky=Flaky)
    sweep, heard = scenario(stop="flaky", sweep={"repeats": 4}), []
    with pytest.raises(scriptsim.SweepError, match=r"(?s)1 of the 4 runs failed.*seed 2.*no luck"):
        scriptsim.sweep(sweep)
    assert [run.status for run in scriptsim.Store().runs()] == ["finished", "failed", "finished", "finished"]
    broken.clear()
    resumed = scriptsim.resume(on=heard.append)
    assert [one.run for one in heard if isinstance(one, scriptsim.RunStarted)] == [2]
    assert heard[-1] == scriptsim.Progress(1, 1)
    assert list(map(texts_of, resumed)) == list(map(texts_of, scriptsim.sweep(sweep, db=tmp_path / "other.db")))


def test_run_that_cannot_even_start_does_not_stop_the_rest(scenario):
    with pytest.raises(scriptsim.SweepError, match="the header"):
        scriptsim.sweep(scenario(limits={"context": 40}, sweep={"setting": ["sea " * 50, "sea"]}))
    assert [(run.status, run.condition) for run in scriptsim.Store().runs()] == [("finished", {"setting": "sea"})]


def test_sweep_of_forks_equals_each_fork_alone_even_when_resumed(play):
    parent = play(decoder={"min_tokens": 4}, events=[{"turn": 1, "set": {"decoder.temperature": 0.1}}])

    def interrupt(happening):
        if isinstance(happening, scriptsim.RunStarted):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        changes = {"sweep.repeats": 20, "sweep.decoder.temperature": [0.5, 3], "limits.turns": 3}
        scriptsim.sweep_from(parent, 2, 1, " gold", set=changes, on=interrupt)
    forks = scriptsim.resume()
    assert len(forks) == 40 and {fork.parent for fork in forks} == {parent.id}
    for fork in (forks[1], forks[-1]):
        alone = scriptsim.fork(parent, 2, 1, " gold", seed=fork.seed, set={"limits.turns": 3, **fork.condition})
        assert_same_run(fork.to_dict(), alone.to_dict())
    assert list(scriptsim.Report(forks[0], "words", by="turn").tables[0].frame["turn"]) == [2]


@pytest.mark.parametrize("name", bundled_scenarios())
def test_bundled_scenario_is_valid_and_states_its_purpose(name):
    loaded = scriptsim.load(name)
    assert loaded.description and notices(loaded, {}) == [] and bool(loaded.report) == bool(loaded.sweep)
