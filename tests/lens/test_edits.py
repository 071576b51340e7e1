"""Authors with edited models."""

import json
from pathlib import Path

import pytest
import torch
import yaml
from oracle import assert_same_run, texts_of, view_of

import scriptsim
import scriptsim_lens
from scriptsim.models import editing
from scriptsim.testing import fake_model
from scriptsim_lens import covariance, edits, rome
from scriptsim_lens.anatomy import Anatomy

ROME = {"prompt": "So the old ship is in", "subject": "old ship", "target": "gold", "tokens": 256}
BOTH = {"ablate": ["0.1"], "rome": ROME}

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture
def patient(scenario):
    """Ann's model has these edits, and Bob's has none."""
    cast = {"Ann": {"author": "patient"}, "Bob": {}}
    return lambda edits, **keys: scenario(cast=cast, authors={"patient": {"edits": edits}}, **keys)


@pytest.fixture
def forget(monkeypatch):
    """Be another process, which could not plan a fact's edit again."""

    def clear():
        editing.edited.cache_clear()
        editing._plan.cache_clear()
        monkeypatch.setattr(edits.Rome, "plan", None)

    return clear


def assert_reads_like(reading, network):
    ids = torch.tensor([token.id for token in reading.tokens])
    true = network(ids[None]).logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]]
    assert [token.logprob for token in reading.tokens[1:]] == pytest.approx(true.tolist(), abs=1e-3)


def assert_verified(run):
    assert {verdict.mismatch for _, verdict in scriptsim.verify(run)} == {None}


@pytest.mark.parametrize("backend", ["cpu", "transformers"])
def test_ablation_silences_those_heads_for_one_author_and_touches_no_file(patient, model, plain, backend):
    before = (Path(model) / "model.safetensors").read_bytes()
    run, network = scriptsim.run(patient({"ablate": ["1.2"]}, model=model, backend=backend)), plain(model)
    assert_reads_like(view_of(run, "Bob") if len(run.readings[0].view) == 1 else run.readings[1], network)
    is_gpt2 = network.config.model_type == "gpt2"
    out = network.transformer.h[1].attn.c_proj if is_gpt2 else network.model.layers[1].self_attn.o_proj
    out.register_forward_pre_hook(lambda _, given: given[0] * (torch.arange(32) // 8 != 2))
    assert_reads_like(run.home(run.turns[0]), network)
    assert [[edit["plan"] for edit in one["edits"]] for one in run.to_dict()["readings"]] == [[["1.2"]], []]
    assert (Path(model) / "model.safetensors").read_bytes() == before


def test_induction_and_random_heads_are_as_many_and_apart(tiny):
    model = scriptsim.open_model(tiny("llama"))
    best = edits.Ablate(induction=4).plan(model)
    scores = scriptsim_lens.heads(model).to_json()
    assert set(best) == {
        f"{one['layer']}.{one['head']}" for one in sorted(scores, key=lambda one: one["induction"])[-4:]
    }
    draws = [edits.Ablate(random=4, draw=draw).plan(model) for draw in "121"]
    assert draws[0] == draws[2] != draws[1]
    assert [len(set(heads) - set(best)) for heads in draws] == [4, 4, 4]


def test_rome_makes_the_target_likelier_by_a_rank_one_change_to_one_matrix(patient, model):
    run = scriptsim.run(patient({"rome": ROME | {"layer": 0}}, model=model, limits={"turns": 1}))
    after, before = scriptsim.open_model(run.readings[0]), scriptsim.open_model(model)
    [new], [old] = (scriptsim_lens.weigh(one, [(ROME["prompt"], "gold")]) for one in (after, before))
    assert new > old + 0.5
    pairs = zip(after.network.named_parameters(), before.network.parameters(), strict=True)
    [(name, change)] = [(name, one - other) for (name, one), other in pairs if not torch.equal(one, other)]
    assert ".0.mlp." in name
    assert torch.linalg.matrix_rank(change, rtol=1e-4) == 1
    assert_verified(run)


def test_rome_gives_the_new_value_to_the_mean_key_even_if_the_subject_comes_first(tiny, plain, monkeypatch):
    model, network, seen = scriptsim.open_model(tiny("gpt2")), plain(tiny("gpt2")), []
    monkeypatch.setattr(rome, "_prefixes", lambda _: ["So. ", "In the sea. "])
    monkeypatch.setattr(rome, "_best_change", lambda *_: torch.ones(32))
    network.transformer.h[1].mlp.c_proj.register_forward_pre_hook(lambda _, given: seen.append(given[0][0, -1]))
    for text in ("ship", "So. ship", "In the sea. ship"):
        network(torch.tensor([[network.config.eos_token_id, *model.ids(text)]]))
    key, variances = torch.stack(seen).mean(0), torch.linspace(1, 9, 128)
    left, right = rome.rank_one(Anatomy(model), 1, variances.diag(), ("ship is in", "ship", "gold"), 1)
    assert torch.allclose(key @ left.outer(right), torch.ones(32), atol=1e-4)
    assert torch.allclose(left, key / variances / (key / variances).norm(), atol=1e-4)


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_an_edit_to_a_bfloat16_model_keeps_its_tolerance(patient, tiny, precision):
    assert_verified(scriptsim.run(patient(BOTH, model=tiny("llama", torch.bfloat16), precision=precision)))


def test_resume_fork_verify_score_and_import_apply_the_stored_edits(patient, forget, tmp_path):
    whole = scriptsim.run(patient(BOTH))

    def interrupt(happening):
        if isinstance(happening, scriptsim.TurnEnded):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scriptsim.run(patient(BOTH, limits={"turns": 40}), on=interrupt)
    forget()
    [resumed] = scriptsim.resume("last")
    assert texts_of(resumed)[:4] == texts_of(whole)
    assert_verified(resumed)
    assert_same_run(scriptsim.fork(whole, turn=1).to_dict(), whole.to_dict())

    (tmp_path / "run.json").write_text(json.dumps(whole.to_dict()))
    [copy] = scriptsim.import_file(tmp_path / "run.json", db=tmp_path / "other.db").runs
    assert_verified(copy)
    assert texts_of(scriptsim.fork(copy, turn=2)) == texts_of(whole)

    [scored] = scriptsim.score(whole, model="patient")
    assert scored.readings[-1].edits == whole.readings[0].edits != []
    assert_verified(scored)


def test_a_fork_or_a_sweep_that_changes_an_edit_has_another_model(patient):
    sweep = {"authors.patient.edits.ablate": [None, ["0.0"], ["1.1"]]}
    runs = scriptsim.sweep(patient({}, sweep=sweep))
    assert len({run.readings[0].model for run in runs}) == 3
    fork = scriptsim.fork(runs[1], turn=2, set={"authors.patient.edits.ablate.heads": ["1.1"]})
    assert fork.readings[0].model == runs[2].readings[0].model
    assert texts_of(fork)[:2] == texts_of(runs[1])[:2]
    for run in (*runs, fork):
        assert_verified(run)


def test_covariance_is_of_the_named_text_and_is_computed_once(patient, tmp_path, plain, monkeypatch):
    (tmp_path / "corpus.txt").write_text(text := "the old map is in the sea, and we want gold. " * 30)
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(patient({"rome": ROME | {"corpus": "corpus.txt"}})))
    loaded = scriptsim.load(tmp_path / "s.yaml")
    (tmp_path / "corpus.txt").unlink()
    corpus = scriptsim.TextFile(**scriptsim.run(loaded).readings[0].edits[0]["options"]["corpus"])
    monkeypatch.setattr(covariance, "_moment", None)
    model, network, seen = scriptsim.open_model(fake_model()), plain(fake_model()), []
    network.model.layers[0].mlp.down_proj.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    network(torch.tensor(model.ids(text)[:256]).view(4, 64))
    keys = seen[0][:, 1:].flatten(0, 1)
    true = keys.T @ keys / len(keys)
    true += covariance.RIDGE * true.diagonal().mean() * torch.eye(64)
    assert torch.allclose(covariance.covariance(model, 0, corpus, 256), true, atol=1e-4)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"ablate": {}}, "say which heads"),
        ({"ablate": [7.10]}, "in quotes"),
        ({"ablate": ["seven"]}, "does not name a head"),
        ({"ablate": ["9.0"]}, "has no head 9.0"),
        ({"ablate": {"random": 3}}, "only 4 heads"),
        ({"ablat": ["0.0"]}, "Did you mean 'ablate'"),
        ({"rome": ROME | {"subject": "map"}}, "is not in the prompt"),
        ({"rome": ROME | {"layer": 2}}, "has no layer 2"),
        ({"rome": ROME | {"corpus": "../private.txt"}}, "outside the scenario's folder"),
        ({"rome": ROME | {"corpus": "absent.txt"}}, "cannot read it"),
        ({"rome": ROME | {"corpus": {"file": "gone.txt", "sha256": "0" * 64}}}, "no copy of gone.txt"),
    ],
)
def test_a_faulty_edit_is_explained(patient, tmp_path, wrong, message):
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(patient(wrong)))
    with pytest.raises(scriptsim.ScriptsimError, match=message):
        scriptsim.run(patient(wrong) if message == "in quotes" else tmp_path / "s.yaml")


def test_a_stored_scenario_names_no_file(patient, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text("the map " * 100)
    with pytest.raises(ValueError, match="only a scenario file can name a text file"):
        scriptsim.Scenario.parse(patient({"rome": ROME | {"corpus": "corpus.txt"}}))


def test_edits_cannot_change_in_mid_scene_or_go_to_a_back_end_that_would_ignore_them(patient, plug):
    with pytest.raises(scriptsim.ScenarioError, match="cannot change while a scene plays"):
        scriptsim.load(patient(BOTH, events=[{"turn": 1, "set": {"authors.patient.edits.ablate": ["1.1"]}}]))

    class Unaware(scriptsim.Backend):
        def load(self, checkpoint, precision, device):
            raise AssertionError

    plug("backends", unaware=Unaware)
    with pytest.raises(scriptsim.ModelError, match="'unaware' cannot run"):
        scriptsim.run(patient({"ablate": ["0.0"]}, backend="unaware"))
