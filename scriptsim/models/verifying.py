"""Recompute stored numbers with plain transformers in float32: one pass for each window, with no cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from scriptsim.models.devices import true_float32
from scriptsim.script.tokens import Token, Window

TOLERANCE = 0.001  # nats: the largest error of an `exact` reading
FAST_TOLERANCE = 0.01  # nats: the mean error of a `fast` one
FAST_SPREAD = 0.03  # about twice the deviation of its errors, by which the mean of a few may stray
SERVED_TOLERANCE = {"32 bits": 0.01, "16 bits": 0.05}  # nats: mean errors. A quantised model has no bound


@dataclass(frozen=True)
class Verdict:
    """How one reading compares. `mismatch` describes the first wrong number, if there is one.

    `unjudged` says why there can be no mismatch, if that is so.
    """

    tokens: int
    mean_error: float
    largest_error: float
    mismatch: str | None
    unjudged: str | None = None


def verify_tokens(
    network: Any, tokens: Sequence[Token], windows: Sequence[Window], precision: str, *, served: bool = False
) -> Verdict:
    errors, mismatch = [], None
    for position, logprobs in _recomputed(network, [token.id for token in tokens], windows):
        token = tokens[position]
        if token.logprob is not None:
            errors.append(abs(token.logprob - float(logprobs[token.id])))
        if mismatch is None and (wrong := _wrong_number(token, logprobs, exact=precision == "exact")):
            mismatch = f"token {position} ({token.text!r}): {wrong}"
    mean = sum(errors) / max(len(errors), 1)
    if mismatch is None and len(errors) < len(tokens) - 1:
        mismatch = f"its windows cover only {len(errors)} of its {len(tokens) - 1} predicted tokens"
    tolerance = SERVED_TOLERANCE.get(precision) if served else FAST_TOLERANCE
    if tolerance is None:
        unjudged = f"a server at the precision {precision!r} has no tolerance to meet"
        return Verdict(len(errors), mean, max(errors, default=0.0), mismatch, unjudged)
    if mismatch is None and mean > tolerance + FAST_SPREAD / max(len(errors), 1) ** 0.5:
        mismatch = f"its mean error is {mean:.4f} nats"
    return Verdict(len(errors), mean, max(errors, default=0.0), mismatch)


def _recomputed(network: Any, ids: list[int], windows: Sequence[Window]) -> Iterator[tuple[int, torch.Tensor]]:
    stops = [*(window.start for window in windows[1:]), len(ids)]
    for window, stop in zip(windows, stops, strict=False):
        fed = [id for start, end in window.ranges(stop) for id in ids[start:end]]
        with torch.no_grad(), true_float32():
            logits = network(input_ids=torch.tensor([fed]), use_cache=False).logits[0]
        for position in range(max(window.start, 1), stop):
            yield position, logits[len(fed) - (stop - position) - 1].double().log_softmax(-1)


def _wrong_number(token: Token, logprobs: torch.Tensor, *, exact: bool) -> str | None:
    if (score := token.score) is None:
        return "it has no numbers"
    if not exact:
        return None
    if score.rank is None or score.entropy is None:
        return "it lacks its rank or its entropy"
    own, best = float(logprobs[token.id]), logprobs.topk(len(score.top)).values.tolist()
    checks = [("log-probability", score.logprob, own)]
    checks += [("entropy", score.entropy, float(torch.special.entr(logprobs.exp()).sum()))]
    for other, expected in zip(score.top, best, strict=True):
        name = f"alternative {other.text!r}"
        checks += [(name, other.logprob, float(logprobs[other.id])), (name, other.logprob, expected)]
    for name, stored, true in checks:
        if not abs(stored - true) <= TOLERANCE:
            return f"the stored {name} is {stored:.5f}, and transformers gives {true:.5f}"
    least, most = 1 + int((logprobs > own + TOLERANCE).sum()), int((logprobs >= own - TOLERANCE).sum())
    if not least <= score.rank <= most:
        return f"the stored rank is {score.rank}, and transformers gives {least}"
    return None
