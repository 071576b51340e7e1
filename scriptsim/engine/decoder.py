"""The decoder: feedback, then each step in order, then one Gumbel-max draw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from scriptsim.engine.distribution import Distribution, rounded
from scriptsim.errors import PluginError
from scriptsim.models import cpu
from scriptsim.plugin.kinds import DecoderStep
from scriptsim.plugin.uses import Use
from scriptsim.script.tokens import DecoderNumbers

if TYPE_CHECKING:
    from torch import Tensor

    from scriptsim.engine.line import Line

FEW = 1000  # kept tokens, below which it is quicker to add up their mass than that of the rest
LARGE_MASS = 0.01  # but a smaller remainder than this would lose digits


async def decode(
    distribution: Distribution, feedback: Sequence[Use[Any]], steps: Sequence[Use[Any]], line: Line, key: int
) -> tuple[int, DecoderNumbers]:
    return draw(await decoded(distribution, feedback, steps, line), distribution, key)


async def decoded(
    distribution: Distribution, feedback: Sequence[Use[Any]], steps: Sequence[Use[Any]], line: Line
) -> Tensor:
    steered, emptied = await through(feedback, distribution.logits, line) if feedback else (None, None)
    start = distribution if steered is None else distribution._replace(row=steered.numpy())
    order, moved = list(steps), 0
    while emptied is None:
        logits, emptied = await through(order, start.logits, line)
        if emptied is None:
            return logits
        # A ban that meets only banned tokens, after `top_k` say, is obeyed by going before that for this draw.
        if (place := next(n for n, step in enumerate(order) if step is emptied)) >= moved:
            order.insert(moved, order.pop(place))
            moved, emptied = moved + 1, None
    raise PluginError(f"{emptied} rules out every token in turn {line.turn.index}. Loosen it, or the steps beside it.")


async def through(steps: Sequence[Use[Any]], logits: Tensor, line: Line) -> tuple[Tensor, Use[Any] | None]:
    """Apply the steps. Also give the one that left no token, if any did."""
    shape, tensor = logits.shape, type(logits)
    for step in steps:
        method = step.plugin.apply if isinstance(step.plugin, DecoderStep) else step.plugin.steer
        result = await step.call(method, logits, line)
        if not isinstance(result, tensor) or result.shape != shape or not result.is_floating_point():
            raise step.nonsense(result, f"a float tensor of shape {list(shape)}")
        logits = result.detach().float() if result is not logits or result.requires_grad else result
        highest = logits.numpy().max()
        if highest == -np.inf:
            return logits, step
        if not np.isfinite(highest):
            raise step.nonsense(float(highest), "logits that are finite or -inf")
    return logits, None


def draw(logits: Tensor, distribution: Distribution, key: int) -> tuple[int, DecoderNumbers]:
    import torch

    from scriptsim.engine import gumbel

    row, size = logits.numpy(), len(logits)
    kept = np.flatnonzero(row > -np.inf)
    weights = row if len(kept) == size else row[kept]
    place = gumbel.draw(weights, kept, key)
    logprob = float(weights[place]) - cpu.summarise(torch.from_numpy(weights)[None], 0).log_normaliser[0]
    ignored = 0.0
    if len(kept) < min(FEW, size):
        ignored = 1 - float(np.exp(distribution.row[kept].astype(float) - distribution.normaliser).sum())
    if len(kept) < size and ignored < LARGE_MASS:
        others = distribution.row.copy()
        others[kept] = -np.inf
        ignored = math.exp(cpu.summarise(torch.from_numpy(others)[None], 0).log_normaliser[0] - distribution.normaliser)
    return int(kept[place]), DecoderNumbers(rounded(float(logprob)), len(kept), float(f"{min(ignored, 1.0):.6g}"))
