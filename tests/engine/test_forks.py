import shutil

import pytest
from oracle import assert_numbers_are_true, assert_same_run, drawn_tokens, texts_of

import scriptsim
from scriptsim.testing import fake_model


@pytest.fixture
def parent(play):
    return play(setting="At sea.", opening=[{"Ann": "the old map"}], decoder={"min_tokens": 6})


def test_fork_keeps_what_precedes_adds_the_text_and_plays_on(parent):
    before = parent.to_dict()
    fork = scriptsim.fork(parent, 2, 3, " gold 😀")
    kept = "".join(token.text for token in parent.line_tokens(parent.turns[2])[:3]).lstrip()
    assert texts_of(fork)[:2] == texts_of(parent)[:2]
    assert fork.turns[2].spans[:2] == (("model", kept), ("human", " gold 😀"))
    assert (fork.parent, fork.fork_turn, fork.fork_token, len(fork.turns)) == (parent.id, 2, 3, 5)
    assert_numbers_are_true(fork.to_dict())
    assert parent.to_dict() == before


def test_fork_can_cut_a_given_line(parent):
    fork = scriptsim.fork(parent, 0, 2, " ship")
    assert fork.turns[0].spans[:2] == (("scenario", "the old"), ("human", " ship"))
    assert fork.turns[0].spans[2].author == "model"


def test_new_seed_changes_only_what_follows(parent):
    fork = scriptsim.fork(parent, 3, seed=99)
    assert texts_of(fork)[:3] == texts_of(parent)[:3] and texts_of(fork)[3] != texts_of(parent)[3]
    assert fork.seed == 99


def test_fork_at_the_end_plays_further(parent, play):
    longer = scriptsim.fork(parent, 5, set={"limits.turns": 6})
    assert texts_of(longer) == texts_of(scriptsim.run(parent.scenario, set={"limits.turns": 6}))


def test_forks_change_outlasts_an_earlier_set_event_even_in_a_fork_of_it(play):
    parent = play(events=[{"turn": 1, "set": {"decoder.top_k": 5}}])
    fork = scriptsim.fork(parent, 2, set={"decoder.top_k": 2})
    assert {(token.turn, token.decoder.kept) for token in drawn_tokens(fork) if token.turn} == {(1, 5), (2, 2), (3, 2)}
    assert_same_run(scriptsim.fork(fork, 2).to_dict(), fork.to_dict())


@pytest.mark.parametrize("change", [{"setting": "On land."}, {"format": "chatml"}, {"model": "other"}])
def test_changed_header_format_or_model_rereads_everything(parent, change):
    change = {"model": fake_model(1)} if "model" in change else change
    fork = scriptsim.fork(parent, 3, set=change)
    assert [turn.spans for turn in fork.turns[:3]] == [turn.spans for turn in parent.turns[:3]]
    assert {token.turn for token in drawn_tokens(fork)} == {3, 4}
    assert [reading.model for reading in fork.readings] == [change.get("model", fake_model())]
    assert_numbers_are_true(fork.to_dict())


@pytest.mark.parametrize(("turn", "token", "message"), [(9, None, "has 5 turns"), (1, 99, "no token 99")])
def test_point_outside_the_run_is_refused(parent, turn, token, message):
    with pytest.raises(scriptsim.StoreError, match=message):
        scriptsim.fork(parent, turn, token)
    assert len(parent.store.runs()) == 1


def test_run_whose_model_files_changed_is_not_resumed(scenario, tmp_path):
    folder = shutil.copytree(fake_model(), tmp_path / "model")
    with scriptsim.Stage.start(scenario(model=str(folder))) as stage:
        stage.step()
    (folder / "model.safetensors").unlink()
    shutil.copy(f"{fake_model(1)}/model.safetensors", folder)
    with pytest.raises(scriptsim.ModelError, match="have changed"):
        scriptsim.resume()
    assert_numbers_are_true(scriptsim.fork("last", 0, 1).to_dict())


class Tally(scriptsim.Roles):
    """Its answer depends on how often it has been asked."""

    def assign(self, scene, authors):
        asked = len(list(scene.notes("asked")))
        scene.note("asked", times=asked + 1)
        return dict.fromkeys(authors, ["model", "other"][asked % 2])


@pytest.fixture
def tallied(scenario, plug):
    plug("roles", tally=Tally)
    mid_line = [{"turn": 2, "token": 2, "set": {"decoder.top_k": 9}}]
    authors = {"other": {"model": fake_model(1)}}
    return scenario(roles="tally", authors=authors, decoder={"min_tokens": 6}, events=mid_line)


def test_roles_are_asked_once_a_turn_whatever_cuts_the_line(tallied):
    whole = scriptsim.run(tallied)
    assert [turn.spans[0].author for turn in whole.turns] == ["model", "other"] * 2
    assert [len(turn.spans) for turn in whole.turns] == [1] * 4
    assert_same_run(scriptsim.fork(whole, 1, 3).to_dict(), whole.to_dict())
    with scriptsim.Stage.start(tallied) as stage:
        for _ in range(4):
            stage.step()
    assert_same_run(scriptsim.resume()[0].to_dict(), whole.to_dict())


def test_fork_that_changes_the_roles_recasts_the_rest_of_its_line(tallied):
    fork = scriptsim.fork(scriptsim.run(tallied), 1, 3, set={"roles": "fixed"})
    assert [span.author for span in fork.turns[1].spans] == ["other", "model"]
