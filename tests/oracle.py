"""Independent truth for a JSON export: plain transformers, and the export's own stated shape."""

import math
from functools import cache

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

SMOL, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"


@cache
def network(name):
    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()


@cache
def tokenizer(name):
    return AutoTokenizer.from_pretrained(name)


def logprobs(name, ids):
    """Row n is the distribution after ids[: n + 1]."""
    with torch.no_grad():
        return network(name)(torch.tensor([ids])).logits[0].double().log_softmax(-1)


def true_rows(reading):
    """Each predicted token's position, with the distribution that its window gives."""
    ids, windows = [token["id"] for token in reading["tokens"]], reading["windows"]
    for window, stop in zip(windows, [*(window["from"] for window in windows[1:]), len(ids)], strict=True):
        context = [id for start, end in window["context"] for id in ids[start:end]]
        rows = logprobs(reading["model"], context + ids[window["from"] : stop])
        for position in range(max(window["from"], 1), stop):
            yield position, rows[len(context) + position - window["from"] - 1]


def assert_numbers_are_true(export):
    for reading in export["readings"]:
        tokens, checked = reading["tokens"], 0
        for position, row in true_rows(reading) if tokens else ():
            token, own = tokens[position], row[tokens[position]["id"]].item()
            assert token["logprob"] == pytest.approx(own, abs=1e-3)
            assert token["entropy"] == pytest.approx(torch.special.entr(row.exp()).sum().item(), abs=1e-3)
            assert (row > own + 1e-3).sum() < token["rank"] <= (row > own - 1e-3).sum()
            stored = [other["logprob"] for other in token["top"]]
            assert stored == pytest.approx(row.topk(10).values.tolist(), abs=1e-3)
            assert stored == pytest.approx([row[other["id"]].item() for other in token["top"]], abs=1e-3)
            checked += 1
        assert checked == max(len(tokens) - 1, 0)
        assert not tokens or tokens[0]["logprob"] is None


def assert_text_is_whole(export):
    """Spans join to their turn, ids spell their reading, and each reading's offsets cover every turn that it heard."""
    for turn in export["turns"]:
        assert "".join(span["text"] for span in turn["spans"]) == turn["text"]
    for reading in export["readings"]:
        ids = [token["id"] for token in reading["tokens"]]
        assert text_of(reading) == tokenizer(reading["model"]).decode(ids, clean_up_tokenization_spaces=False)
        for turn in export["turns"]:
            tokens = [token for token in reading["tokens"] if token["turn"] == turn["index"]]
            heard = turn["heard_by"] is None or reading["view"][0] in turn["heard_by"]
            covered = b"".join(turn["text"].encode()[token["start"] : token["stop"]] for token in tokens)
            assert covered.decode() == (turn["text"] if heard else "")
            assert heard or not tokens


def assert_same_run(one, other, ignoring=()):
    """Equal in everything but the run's own details, with room for float32 noise."""
    for key in {"turns", "events", "readings"} - set(ignoring):
        _assert_close(one[key], other[key], key)


def _assert_close(one, other, path):
    if isinstance(one, dict):
        assert one.keys() == other.keys(), path
        for key in one.keys() - {"rank", "top"}:  # a near-tie may order these either way
            _assert_close(one[key], other[key], f"{path}.{key}")
    elif isinstance(one, list):
        assert len(one) == len(other), path
        for index, pair in enumerate(zip(one, other, strict=True)):
            _assert_close(*pair, f"{path}[{index}]")
    elif isinstance(one, float):
        assert math.isclose(one, other, abs_tol=2e-4), path
    else:
        assert one == other, path


def text_of(reading):
    return "".join(token["text"] for token in reading["tokens"])


def view_of(run, speaker):
    return next(reading for reading in run.readings if speaker in reading.view)


def speakers_of(run):
    return [turn.speaker for turn in run.turns]


def texts_of(run):
    return [turn.text for turn in run.turns]


def drawn_tokens(run):
    return [token for reading in run.readings for token in reading.tokens if token.decoder]


def said(run):
    return [(turn.speaker, turn.text) for turn in run.turns]
