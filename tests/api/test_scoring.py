"""A reading that is added later is as true as one made in play, and changes nothing else."""

import pytest
from oracle import assert_numbers_are_true, assert_same_run, said

import scriptsim
from scriptsim.engine.reading import LiveReading
from scriptsim.testing import fake_model

CAST = {"Ann": {"secret": "gold"}, "Bob": "Two.", "Cy": {}}
KEYS = {"cast": CAST, "opening": [{"Ann": "psst", "to": ["Bob"]}], "decoder": {"min_tokens": 3}}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"model": 1},
        {"cast.Bob.persona": "NEW"},
        {"format": "template"},
        {"cast.Ann.label": "user", "limits.context": 40},
    ],
)
def test_added_reading_is_true_and_the_rest_is_as_it_was(play, changes):
    run = play(events=[{"turn": 2, "set": {"decoder.top_k": 4}}], **KEYS)
    before = run.to_dict()
    [scored] = scriptsim.score(
        run, set={key: fake_model(1) if key == "model" else value for key, value in changes.items()}
    )
    after = scored.to_dict()
    assert after | {"readings": after["readings"][:3]} == before and len(after["readings"]) == 6
    assert_numbers_are_true(after)
    for own, added in zip(scored.readings[:3], scored.readings[3:], strict=True):
        assert ("gold" in added.text[:40], "psst" in added.text) == (added.view == ("Ann",), added.view != ("Cy",))
        assert changes or [token._replace(decoder=None) for token in own.tokens] == added.tokens
    assert ("NEW" in scored.readings[4].text) == ("cast.Bob.persona" in changes)
    assert {scored.home(turn).label for turn in scored.turns} == {None}
    assert_same_run(scriptsim.fork(scored, 2).to_dict(), before)


def test_scoring_twice_adds_nothing_and_labels_must_differ(play):
    run = play()
    for _ in range(2):
        assert len(scriptsim.score(run, set={"setting": "A."}, label="a")[0].readings) == 2
    with pytest.raises(scriptsim.StoreError, match="different reading called 'a'"):
        scriptsim.score(run, set={"setting": "B."}, label="a")
    with pytest.raises(scriptsim.ScenarioError, match="makes no difference"):
        scriptsim.score(run, set={"decoder.top_k": 1})


def test_report_says_which_lines_a_persona_makes_likelier(play):
    [run] = scriptsim.score(play(**KEYS), set={"cast.Bob.persona": "the old sea"}, label="sailor")
    rows = scriptsim.Report(run).tables[-1].frame.query("reader == 'sailor'").set_index("turn")
    for turn in run.turns[1:]:
        own, other = (
            sum(-token.logprob for token in reading.tokens_of(turn.index) if token.part != "cue")
            for reading in run.readings
            if turn.speaker in reading.view
        )
        assert rows.loc[turn.index, "difference"] == pytest.approx(other - own, abs=1e-6)
        assert (other == own) == (turn.speaker != "Bob")


def test_import_is_played_on_from_any_point_for_the_turns_asked(tmp_path):
    (file := tmp_path / "talk.txt").write_text("Ann: come here now\nBob: the sea is old\n" * 10)
    [run], keys = scriptsim.import_file(file).runs, {"model": fake_model(), "limits.turns": 2}
    assert [len(scriptsim.fork(run, turn, set=keys).turns) for turn in (0, 3, 20)] == [2, 5, 22]
    with pytest.raises(scriptsim.StoreError, match="scriptsim score"):
        scriptsim.fork(run, 3, 2, set=keys)
    scriptsim.score(run, model=fake_model())
    fork = scriptsim.fork(run, 3, 2, set=keys | {"decoder.min_tokens": 5})
    assert said(fork)[:3] == said(run)[:3] and [span.author for span in fork.turns[3].spans] == ["imported", "model"]
    assert fork.turns[3].spans[0].text == "the sea"
    assert_numbers_are_true(fork.to_dict())


def test_fork_of_a_scored_import_keeps_its_numbers(tmp_path, monkeypatch):
    (file := tmp_path / "talk.txt").write_text("Ann: come here now\nBob: the sea is old\n" * 120)
    [run] = scriptsim.score(scriptsim.import_file(file).runs, model=fake_model())
    adopted, adopt = [], LiveReading.adopt
    monkeypatch.setattr(LiveReading, "adopt", lambda *both: adopted.append(adopt(*both)))
    fork = scriptsim.fork(run, 240, set={"model": fake_model(), "limits.turns": 1})
    assert adopted == [pytest.approx(len(run.readings[0].tokens), abs=2)] and len(run.readings[0].windows) > 1
    assert_numbers_are_true(fork.to_dict())
