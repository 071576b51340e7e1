"""Decoder steps, against llama.cpp's published test values and transformers' processors."""

import math
import random
import re
from types import SimpleNamespace

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from oracle import SMOL, drawn_tokens, network, texts_of, tokenizer, true_rows

import scriptsim
from scriptsim.plugin.uses import use
from scriptsim.testing import fake_model

A, B, U = [0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1], [0.2] * 5


def through(decoder, logits, history=(), endings=()):
    """`history` holds line tokens' ids, or (id, part) pairs."""
    line = SimpleNamespace(ending_ids=frozenset(endings), random=lambda _: random.Random(0))
    for name, options in decoder.items():
        step = use("decoder", name, options).plugin
        for item in history:
            id, part = item if isinstance(item, tuple) else (item, "line")
            step.observe(scriptsim.Token(id, "", part, 0, "Ann", "model"))
        logits = step.apply(logits.clone(), line)
    return logits


def xtc(threshold):
    return {"xtc": {"threshold": threshold, "probability": 1}}


@pytest.mark.parametrize(
    ("decoder", "given", "history", "expected"),
    [
        ({"top_k": 3}, A, [], [0, 2 / 9, 3 / 9, 4 / 9]),
        ({"top_p": 0.8}, A, [], [0, 2 / 9, 3 / 9, 4 / 9]),
        ({"top_p": 0.7}, A, [], [0, 0, 3 / 7, 4 / 7]),
        ({"min_p": 0.26}, A, [], [0, 2 / 9, 3 / 9, 4 / 9]),
        ({"min_p": 0.76}, A, [], [0, 0, 0, 1]),
        ({"top_n_sigma": 1}, A, [], [0, 0, 0.428571, 0.571429]),
        ({"temperature": 0}, A, [], [0, 0, 0, 1]),
        (xtc(0.09), B, [], [0, 0, 0, 1]),
        (xtc(0.19), B, [], [0, 0, 2 / 3, 1 / 3]),
        (xtc(0.29), B, [], [0, 3 / 6, 2 / 6, 1 / 6]),
        (xtc(0.39), B, [], B),
        ({"typical": 0.5}, [0.97, 0.01, 0.01, 0.01], [], [1, 0, 0, 0]),
        ({"typical": 0.5}, [0.4, 0.2, 0.2, 0.2], [], [0, 1 / 3, 1 / 3, 1 / 3]),
        ({"repetition_penalty": 50}, U, [0, 1, 2], [0, 0, 0, 0.5, 0.5]),
        (
            {"frequency_penalty": 5, "presence_penalty": 5},
            U,
            [0, 1, 2, 0, 0],
            [0, 0.000023, 0.000023, 0.499977, 0.499977],
        ),
        (
            {"dry": {"multiplier": 1, "base": 1.1}},
            [0.25] * 4,
            [0, 1, 2, 0, 1],
            [0.296923, 0.296923, 0.109232, 0.296923],
        ),
        ({"nth": 3}, A, [], [0, 1, 0, 0]),
        ({"top_k": 2, "nth": 3}, A, [], [0, 0, 1, 0]),
        ({"digit_sum": 3}, [0.501, 0.299, 0.2], [], [0, 1, 0]),
    ],
)
def test_step_gives_the_reference_values(decoder, given, history, expected):
    assert through(decoder, torch.tensor(given).log(), history).softmax(0).tolist() == pytest.approx(expected, abs=1e-6)


@given(st.integers(0, 10_000), st.floats(0.05, 0.95))
def test_steps_agree_with_transformers(seed, share):
    generator = torch.Generator().manual_seed(seed)
    logits, history = 3 * torch.randn(1500, generator=generator), torch.randint(1500, (1, 40), generator=generator)
    for decoder, processor in [
        ({"temperature": share}, transformers.TemperatureLogitsWarper(share)),
        ({"top_k": 1 + seed % 50}, transformers.TopKLogitsWarper(1 + seed % 50)),
        ({"top_p": share}, transformers.TopPLogitsWarper(share)),
        ({"min_p": share}, transformers.MinPLogitsWarper(share)),
        ({"typical": share}, transformers.TypicalLogitsWarper(share)),
        ({"repetition_penalty": 1 + share}, transformers.RepetitionPenaltyLogitsProcessor(1 + share)),
    ]:
        torch.testing.assert_close(through(decoder, logits, history[0].tolist()), processor(history, logits[None])[0])


@given(st.lists(st.integers(0, 2), max_size=25))
def test_dry_penalises_by_the_longest_repeat(history):
    def longest(token):
        lengths = (
            n
            for end in range(len(history))
            if history[end] == token
            for n in range(end + 1)
            if n and history[end - n : end] == history[-n:]
        )
        return max(lengths, default=0)

    expected = [-0.8 * 1.2 ** (longest(token) - 2) if longest(token) >= 2 else 0 for token in range(3)]
    assert through({"dry": {"base": 1.2}}, torch.zeros(3), history).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("window", "penalty"), [(4, 0.8), (3, 0)])
def test_dry_looks_no_further_back_than_its_window(window, penalty):
    assert through({"dry": {"window": window}}, torch.zeros(4), [0, 1, 2, 3, 0, 1])[2] == pytest.approx(-penalty)


def test_xtc_keeps_the_token_that_ends_a_turn():
    assert through(xtc(0.09), torch.tensor(B).log(), endings=[0]).softmax(0).tolist() == pytest.approx([0.8, 0, 0, 0.2])


def test_penalties_count_no_cue_and_nothing_outside_their_window():
    history = [3, (0, "cue"), (1, "end"), (4, "header"), 2]
    assert through({"presence_penalty": {"penalty": 1, "window": 1}}, torch.zeros(5), history).tolist() == [
        0,
        0,
        -1,
        0,
        0,
    ]
    assert through({"frequency_penalty": 1}, torch.zeros(5), history).tolist() == [0, 0, -1, -1, 0]


@pytest.mark.parametrize("tau", [1.5, 3])
def test_mirostat_holds_the_drawn_surprise_at_tau(play, tau):
    run = play(
        cast=["Ann"],
        decoder={"min_tokens": 400, "mirostat": {"tau": tau, "eta": 0.3}},
        limits={"turns": 1, "tokens_per_turn": 400},
    )
    bits = [-token.decoder.logprob / math.log(2) for token in drawn_tokens(run)]
    assert sum(bits) / len(bits) == pytest.approx(tau, abs=0.1)


def test_min_tokens_lets_no_turn_end_sooner(play):
    keys = {"feedback": {"nudge": -30}, "limits": {"turns": 6}}
    assert {turn.length for turn in play(**keys).turns} == {0}
    assert {turn.length for turn in play(decoder={"min_tokens": 4}, **keys).turns} == {4}


@pytest.mark.parametrize("word", ["sea", "Zq", "old map", "élan", "小明"])
def test_bias_brings_a_word_out_and_a_ban_keeps_it_out_however_it_tokenises(play, word):
    def said(decoder):
        text = " ".join(
            texts_of(play(decoder={"bias": {word: 40 * len(word)}, **decoder}, limits={"tokens_per_turn": 20}))
        )
        return len(list(scriptsim.find_phrase(word, text)))

    assert said({}) > 3
    assert said({"ban": {"words": [word.upper()]}}) == 0


def test_ban_matches_whole_words_and_letters_in_either_case_on_a_real_model(play):
    def line(decoder):
        keys = {
            "format": "plain",
            "opening": [{"Ann": "category, Eel, category, Eel, category, Eel,"}],
            "cast": ["Ann"],
        }
        return (
            play(model=SMOL, decoder=decoder | {"greedy": True}, limits={"turns": 1, "tokens_per_turn": 6}, **keys)
            .turns[1]
            .text
        )

    assert line({"ban": "cat"}).startswith(" category, Eel")
    assert not re.search(r"\beel\b", line({"ban": "eel"}), re.IGNORECASE)
    assert "e" not in line({"ban": {"letters": "e"}}).lower()
    assert not line({"bias": {"category": -30}}).startswith(" category")


def test_ban_on_a_letter_leaves_the_end_marker(play):
    assert {
        turn.ended_by
        for turn in play(format="chatml", decoder={"ban": {"letters": "e"}}, feedback={"nudge": -30}).turns
    } == {"control"}


def test_nth_always_picks_that_rank(play):
    assert {token.rank for token in drawn_tokens(play(decoder={"nth": 3}))} == {3}


def test_focus_group_lets_a_person_pick(scenario):
    answers, questions = iter(["nonsense", "2", "2", "2"]), []

    def ask(question):
        questions.append(question)
        return next(answers)

    run = scriptsim.run(
        scenario(decoder={"min_tokens": 3, "focus_group": {"k": 4}}, limits={"turns": 1, "tokens_per_turn": 3}), ask=ask
    )
    assert [token.text for token in drawn_tokens(run)] == [question.choices[1] for question in questions[1:]]
    assert len(questions[0].choices) == 4 and "Give a number" in questions[1].prompt


def test_focus_group_lets_another_model_pick(play):
    export = play(
        authors={"judge": {"model": fake_model(1)}},
        decoder={"focus_group": {"judge": "judge", "k": 3}},
        limits={"turns": 1},
    ).to_dict()
    writer, judge = export["readings"]
    picks = [
        (writer["tokens"][position], row) for position, row in true_rows(judge) if writer["tokens"][position]["decoder"]
    ]
    assert {token["rank"] for token, _ in picks} > {1}
    for token, row in picks:
        assert token["id"] == max((other["id"] for other in token["top"][:3]), key=row.__getitem__)


@pytest.mark.parametrize("width", [1, 3, 6])
def test_beam_search_finds_what_transformers_does_and_keeps_the_losers(play, width):
    keys = {"format": "plain", "opening": [{"Ann": " the old"}], "limits": {"turns": 1, "tokens_per_turn": 7}}
    run = play(
        cast={"Ann": {"author": "searcher"}}, authors={"searcher": {"beam": width}}, decoder={"min_tokens": 7}, **keys
    )
    prompt = torch.tensor([[token.id for token in run.readings[0].tokens if token.turn != 1]])
    ids = network(fake_model()).generate(
        prompt, num_beams=width, do_sample=False, max_new_tokens=7, eos_token_id=None, suppress_tokens=[0]
    )
    assert run.turns[1].text == tokenizer(fake_model()).decode(ids[0, prompt.shape[1] :])
    [candidates] = [event.data["candidates"] for event in run.events]
    assert [one["chosen"] for one in candidates] == [True] + [False] * (width - 1)
    assert candidates[0]["logprob"] == pytest.approx(sum(token.logprob for token in drawn_tokens(run)), abs=1e-4)


def test_best_of_writes_the_likeliest_of_its_samples(play):
    run = play(
        cast={"Ann": {"author": "picky"}},
        authors={"picky": {"best_of": {"n": 5, "by": "total"}}},
        decoder={"min_tokens": 4},
    )
    for turn, event in zip(run.turns, run.events, strict=True):
        candidates = event.data["candidates"]
        assert len({one["text"] for one in candidates}) == 5
        assert turn.text == max(candidates, key=lambda one: one["logprob"])["text"]
    assert scriptsim.fork(run, 1, 2, seed=5).turns[1].text != run.turns[1].text
