"""Authors that try whole lines on branches and write the best. A `candidates` event keeps the losers too."""

from __future__ import annotations

import asyncio
import math
import zlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

import scriptsim
from scriptsim_decoders import rows

Breadth = Annotated[int, Field(ge=1, le=256)]
Picks = list[tuple[int, scriptsim.DecoderNumbers | None]]
BASIS_TOKENS = 256  # how far back a plan checks that the reading is the one it was made for


@dataclass(frozen=True)
class Candidate:
    """A branch, and the tokens that were drawn on it."""

    branch: scriptsim.Branch
    tokens: tuple[scriptsim.Token, ...] = ()

    @property
    def logprob(self) -> float:
        return sum(token.logprob or 0 for token in self.tokens)

    @property
    def is_finished(self) -> bool:
        return self.branch.turn.ended_by is not None or self.branch.turn.length >= self.branch.limit


class Searching(scriptsim.Author):
    """Searches once, stores the winner as a plan, and follows it a token at a time for as long as it still applies."""

    by: Literal["mean", "total"] = "mean"
    """Compare finished lines by their log-probability for each token, or in total, which favours short ones."""

    draws = True

    @abstractmethod
    async def search(self, line: scriptsim.Line) -> Sequence[Candidate]: ...

    async def extend(self, line: scriptsim.Line) -> None:
        await line.draw(self._planned(line) or await self._plan(line))

    def merit(self, candidate: Candidate) -> float:
        return candidate.logprob / (len(candidate.tokens) if self.by == "mean" else 1)

    async def _plan(self, line: scriptsim.Line) -> Picks:
        ranked = sorted(await self.search(line), key=self.merit, reverse=True)
        winner = ranked[0]
        start = len(winner.branch.tokens) - len(winner.tokens)
        picks = [(token.id, token.decoder) for token in winner.tokens]
        candidates = [
            {
                "text": one.branch.turn.text,
                "logprob": round(one.logprob, 5),
                "tokens": len(one.tokens),
                "chosen": one is winner,
            }
            for one in ranked
        ]
        basis = self._basis(line, winner.branch.tokens, start)
        line.note("candidates", candidates=candidates, picks=picks, position=start, basis=basis)
        return picks

    def _planned(self, line: scriptsim.Line) -> Picks:
        """What is left of the plan, unless a fork, a change or another author has come between."""
        plan = next(line.notes("candidates"), None)
        if plan is None or plan.turn != line.turn.index or plan.by != line.author:
            return []
        start, picks = plan.data["position"], plan.data["picks"]
        done = [token.id for token in line.tokens[start:]]
        followed = done == [id for id, _ in picks[: len(done)]] and line.turn.length == (plan.token or 0) + len(done)
        if not followed or plan.data["basis"] != self._basis(line, line.tokens, start):
            return []
        return [(id, numbers and scriptsim.DecoderNumbers(*numbers)) for id, numbers in picks[len(done) :]]

    def _basis(self, line: scriptsim.Line, tokens: Sequence[scriptsim.Token], start: int) -> int:
        settings = (line.seed, self.model_dump(), line.setting("decoder"), line.setting("feedback"), line.limit)
        before = [token.id for token in tokens[max(start - BASIS_TOKENS, 0) : start]]
        return zlib.crc32(repr((settings, line.header, before)).encode())


class BestOf(Searching):
    """Draws n lines with the decoder, and writes the one that the model finds likeliest."""

    n: Breadth = 4

    async def search(self, line: scriptsim.Line) -> Sequence[Candidate]:
        await line.peek()  # so that the branches share what is read so far
        return await asyncio.gather(*(_sampled(line.branch(purpose=f"candidate {n}")) for n in range(self.n)))


async def _sampled(branch: scriptsim.Branch) -> Candidate:
    candidate = Candidate(branch)
    while not candidate.is_finished:
        candidate = Candidate(branch, candidate.tokens + (await branch.draw()).tokens)
    return candidate


class Beam(Searching):
    """Beam search by the model's own probabilities, among the tokens that the decoder's steps leave."""

    width: Breadth = 4

    needs = "row"

    async def search(self, line: scriptsim.Line) -> Sequence[Candidate]:
        beams, finished = [Candidate(line.branch())], list[Candidate]()
        while beams and len(finished) < self.width:
            moves = [move for found in await asyncio.gather(*map(self._moves, beams)) for move in found]
            moves.sort(key=lambda move: -move[0])
            beams = []
            for place, (_, parent, id, logprob) in enumerate(moves):
                ends = id in line.ending_ids
                if len(beams) == self.width or (ends and place >= self.width):
                    continue
                branch = parent.branch.branch()
                piece = await branch.draw([(id, scriptsim.DecoderNumbers(0.0, 1, round(-math.expm1(logprob), 6)))])
                (finished if ends else beams).append(Candidate(branch, parent.tokens + piece.tokens))
            finished += [beam for beam in beams if beam.is_finished]
            beams = [beam for beam in beams if not beam.is_finished]
        return finished

    async def _moves(self, beam: Candidate) -> list[tuple[float, Candidate, int, float]]:
        await beam.branch.read()
        logprobs = (await beam.branch.logits()).log_softmax(0)
        allowed = rows.keep_only(logprobs, rows.alive(await beam.branch.decoded()))
        ids = rows.best(allowed, 2 * self.width).tolist()
        return [(beam.logprob + float(logprobs[id]), beam, id, float(logprobs[id])) for id in ids]
