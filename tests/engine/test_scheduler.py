"""Batches, shared beginnings and drafts save work, and change nothing."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_numbers_are_true, assert_same_run, logprobs

import scriptsim
from scriptsim.engine.scheduler import Scheduler
from scriptsim.models.cpu.model import CpuModel
from scriptsim.models.loading import load_model
from scriptsim.testing import fake_model

LOOPING = {
    "feedback": {"echo": 8},
    "decoder": {"temperature": 0.7, "min_tokens": 30},
    "limits": {"turns": 6, "tokens_per_turn": 30},
}


@pytest.fixture
def passes(monkeypatch):
    """The lengths of the feeds in each pass of a model."""
    seen, begin = [], CpuModel.begin

    def counted(self, feeds):
        seen.append([len(feed.ids) for feed in feeds])
        return begin(self, feeds)

    monkeypatch.setattr(CpuModel, "begin", counted)
    return seen


def fed(passes):
    return sum(map(sum, passes))


requests = st.tuples(
    st.integers(0, 2),
    st.integers(1, 30),
    st.lists(st.integers(5, 7), max_size=9),
    st.floats(0, 1),
    st.booleans(),
    st.lists(st.integers(5, 7), max_size=3),
)


@pytest.mark.parametrize("backend", ["cpu", "transformers"])
@given(st.lists(st.lists(requests, min_size=1, max_size=3), min_size=1, max_size=6))
def test_any_mix_of_requests_gets_the_true_numbers(backend, rounds):
    scheduler = Scheduler(load_model(fake_model(), "exact", backend), 3)
    slots, texts = [scheduler.new_slot() for _ in range(3)], [list(range(10, 30)) for _ in range(3)]

    async def check(which, keep, added, share, predict, draft):
        ids = texts[which] = texts[which][:keep] + added
        first = 1 + round(share * (len(ids) - 1))
        scores, next_token = await scheduler.read(slots[which], ids, first, predict=predict, draft=draft)
        rows = logprobs(fake_model(), ids)
        assert [score.logprob for score in scores] == pytest.approx(
            [rows[n - 1, ids[n]].item() for n in range(first, len(ids))], abs=1e-3
        )
        assert not predict or next_token.logits.log_softmax(0).tolist() == pytest.approx(rows[-1].tolist(), abs=1e-3)

    async def all_rounds():
        for together in rounds:
            await asyncio.gather(*(check(*request) for request in together))

    asyncio.run(all_rounds())


def test_turn_costs_only_its_new_tokens(play, passes):
    run = play(cast={"Ann": "One.", "Bob": "Two."}, seed=77, drafts=False, limits={"turns": 10})
    assert sum(map(len, run.readings)) / 2 < fed(passes) <= sum(map(len, run.readings))


def test_scene_in_a_batch_equals_the_same_scene_alone(scenario, passes):
    swept = scriptsim.sweep(
        scenario(cast={"Ann": "One.", "Bob": "Two."}, turns="script", sweep={"repeats": 20, "decoder.top_k": [3, 50]})
    )
    assert max(map(len, passes)) >= 20
    assert [run.sweep_index for run in swept] == list(range(40))
    for run in swept[::7]:
        assert_same_run(scriptsim.run(run.scenario).to_dict(), run.to_dict())


def test_shared_beginning_is_computed_once_for_repeats_and_forks(scenario, passes):
    setting, limits = "the old ship and the sea at night " * 40, {"turns": 1, "tokens_per_turn": 2}
    runs = scriptsim.sweep(
        scenario(setting=setting, cast={"Ann": "One.", "Bob": "Two."}, limits=limits, sweep={"repeats": 8})
    )
    fork = scriptsim.fork(runs[-1], 0, 1, seed=9)
    assert fed(passes) < 2 * len(runs[0].readings[0])
    for run in (runs[-1], fork):
        assert_numbers_are_true(run.to_dict())


def test_sweep_keeps_within_its_memory_budget(scenario, passes, monkeypatch):
    token = load_model(fake_model(), "exact", "auto").network.cache_bytes_per_token
    monkeypatch.setenv("SCRIPTSIM_MEMORY", f"{250 * token // 1000}kB")  # a scene may need about 100 tokens
    scriptsim.sweep(scenario(sweep={"repeats": 8}))
    assert max(map(len, passes)) == 2
    monkeypatch.setenv("SCRIPTSIM_MEMORY", "plenty")
    with pytest.raises(scriptsim.ScriptsimError, match="not a size"):
        scriptsim.run(scenario())


def test_listener_hears_a_batched_sweep_one_run_after_another(scenario):
    heard = []
    runs = scriptsim.sweep(scenario(sweep={"repeats": 5}), on=heard.append)
    entries = [
        one for one in heard if not isinstance(one, scriptsim.RunStarted | scriptsim.RunEnded | scriptsim.Progress)
    ]
    assert entries == [entry for run in runs for entry in run.log()]


def test_drafts_from_repeats_save_passes_and_leave_the_transcript_alone(play, passes):
    plain = play(drafts=False, **LOOPING)
    without, passes[:] = len(passes), []
    drafted = play(**LOOPING)
    assert_same_run(drafted.to_dict(), plain.to_dict())
    assert plain.drafts == {"proposed": 0, "accepted": 0}
    assert drafted.drafts["proposed"] >= drafted.drafts["accepted"] > without / 3
    assert len(passes) <= without - drafted.drafts["accepted"] + 2


def test_drafts_from_a_model_leave_the_transcript_alone(play, monkeypatch):
    monkeypatch.setattr(Scheduler, "pass_seconds", property(lambda _: 0.0, lambda *_: None), raising=False)
    limits = {"turns": 6, "tokens_per_turn": 30}
    drafted = play(drafts=fake_model(), limits=limits)
    assert_same_run(drafted.to_dict(), play(drafts=False, limits=limits).to_dict())
    assert drafted.drafts["accepted"] > 2 * play(limits=limits).drafts["accepted"]


def test_drafting_backs_off_when_it_does_not_pay(play):
    run = play(
        model=fake_model(gibberish=True),
        decoder={"temperature": 50, "min_tokens": 300},
        limits={"turns": 4, "tokens_per_turn": 300},
    )
    assert 0 < run.drafts["proposed"] < 1200 / 8


def test_draft_model_must_have_the_same_tokens(play):
    with pytest.raises(scriptsim.ModelError, match="cannot draft"):
        play(drafts="openai-community/gpt2")


@pytest.mark.parametrize("keys", [{}, {"turns": "script", "feedback": {"amplify": 1}}])
def test_scenes_that_decode_while_the_model_works_equal_the_same_scenes_alone(scenario, passes, keys):
    cast = {"Ann": "One.", "Bob": "Two."}
    runs = scriptsim.sweep(scenario(cast=cast, sweep={"repeats": 24}, limits={"turns": 3}, **keys))
    assert any(10 <= len(feeds) <= 16 for feeds in passes)
    for run in runs[::6]:
        alone = scriptsim.run(scenario(cast=cast, seed=run.seed, limits={"turns": 3}, **keys))
        assert [reading.tokens for reading in run.readings] == [reading.tokens for reading in alone.readings]
