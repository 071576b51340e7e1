"""Odd ways to pick, which show that the model never does."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, PositiveInt

import scriptsim
from scriptsim_decoders import rows

if TYPE_CHECKING:
    from torch import Tensor


class Nth(scriptsim.DecoderStep):
    """Always the nth likeliest token, or the last if fewer are left."""

    n: PositiveInt = 3

    needs = "likelier"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        return rows.keep_only(logits, rows.best(logits, self.n)[-1:])


class DigitSum(scriptsim.DecoderStep):
    """The token whose probability has the highest sum of digits. A tie goes to the likelier."""

    decimals: Annotated[int, Field(ge=1, le=6)] = 3
    """The probability is rounded to this many places."""

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        rounded = (logits.double().softmax(0) * 10**self.decimals).round().long()
        ids = rows.best(logits, max(int(rounded.count_nonzero()), 1)).tolist()
        return rows.keep_only(logits, [max(ids, key=lambda id: sum(map(int, str(int(rounded[id])))))])


class FocusGroup(scriptsim.DecoderStep):
    """A person, or another model, picks from the k likeliest tokens. A model picks the one that it finds likeliest."""

    judge: scriptsim.AuthorName = "human"
    """`human`, or an author with a model."""
    k: Annotated[int, Field(ge=1, le=100)] = 5

    async def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        ids = rows.best(logits, self.k).tolist()
        if line.partial or len(ids) == 1:  # nobody can judge the second half of a character
            return rows.keep_only(logits, ids[:1])
        texts = [line.vocabulary.token_bytes[id].decode(errors="backslashreplace") for id in ids]
        if line.model_of(self.judge) is None:
            shown = ["(end of line)" if id in line.ending_ids else text for id, text in zip(ids, texts, strict=True)]
            choice = line.choose(f"{line.speaker}: {line.text}", shown)
            if choice is None:
                line.end_scene("the person's input ended")
            return rows.keep_only(logits, [ids[choice or 0]])
        judge = line.branch(self.judge)
        await judge.read()
        await judge.peek()
        marks = await asyncio.gather(*(_likelihood(judge.branch(), line, id) for id in ids))
        return rows.keep_only(logits, [ids[marks.index(max(marks))]])


async def _likelihood(judge: scriptsim.Branch, line: scriptsim.Line, id: int) -> float:
    """What the judge makes of a token of the line's model, whose tokeniser may differ from its own."""
    spelling = line.vocabulary.token_bytes[id]
    if judge.vocabulary.token_bytes[id : id + 1] == [spelling]:
        return float((await judge.logits()).log_softmax(0)[id])
    if id in line.ending_ids:
        return float((await judge.logits()).log_softmax(0)[list(judge.ending_ids)].logsumexp(0))
    if spelling.decode(errors="ignore").encode() != spelling:
        return -float("inf")
    return sum(token.logprob or 0 for token in await judge.score(spelling.decode())) or -float("inf")
