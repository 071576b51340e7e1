"""Steps that reshape or cut the distribution by its probabilities alone."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, PositiveInt

import scriptsim
from scriptsim_decoders import rows

if TYPE_CHECKING:
    from torch import Tensor

Share = Annotated[float, Field(ge=0, le=1)]


class Greedy(scriptsim.DecoderStep):
    """Always the likeliest token."""

    enabled: bool = True

    needs = "likelier"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        return rows.keep_only(logits, [int(logits.numpy().argmax())]) if self.enabled else logits


class Temperature(scriptsim.DecoderStep):
    """Divides the logits. Above 1 flattens the distribution, below 1 sharpens it, and 0 is greedy."""

    value: Annotated[float, Field(ge=0, le=1e6)]

    needs = "own"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        if self.value <= 1e-20:
            return Greedy().apply(logits, line)
        logits.numpy()[:] /= self.value
        return logits


class TopK(scriptsim.DecoderStep):
    """Keeps the k likeliest tokens."""

    k: PositiveInt

    needs = "likelier"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        return rows.keep_only(logits, rows.best(logits, self.k))


class TopP(scriptsim.DecoderStep):
    """Nucleus sampling: keeps the fewest likeliest tokens whose probabilities add up to p."""

    p: Annotated[float, Field(gt=0, le=1)]

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        return rows.keep_only(logits, rows.first_reaching(self.p, logits.softmax(0), logits)) if self.p < 1 else logits


class MinP(scriptsim.DecoderStep):
    """Keeps the tokens that are at least p times as likely as the likeliest."""

    p: Share

    needs = "likelier"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        return rows.keep_from(logits, logits.numpy().max() + math.log(self.p)) if self.p else logits


class Typical(scriptsim.DecoderStep):
    """Keeps the tokens whose surprise is nearest the entropy, until their probabilities add up to p."""

    p: Annotated[float, Field(gt=0, le=1)]

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        logprobs = logits.log_softmax(0)
        probabilities = logprobs.exp()
        nearness = -(logprobs - (probabilities * logprobs).nansum()).abs()
        return rows.keep_only(logits, rows.first_reaching(self.p, probabilities, nearness)) if self.p < 1 else logits


class TopNSigma(scriptsim.DecoderStep):
    """Keeps the logits that lie within n standard deviations of the highest."""

    n: Annotated[float, Field(gt=0)]

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        spread = logits[rows.alive(logits)].std(correction=0)
        return rows.keep_from(logits, float(logits.max() - self.n * spread))


class Xtc(scriptsim.DecoderStep):
    """Exclude top choices: of the tokens above a threshold, keeps only the least likely.

    A token that would end the line is never removed.
    """

    threshold: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A probability."""
    probability: Share = 0.5
    """How often the step acts."""

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        if line.random("xtc").random() >= self.probability:
            return logits
        above = rows.best(logits, int((logits.softmax(0) >= self.threshold).sum())).tolist()
        return rows.rule_out(logits, set(above[:-1]) - line.ending_ids)
