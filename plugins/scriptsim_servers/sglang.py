"""SGLang, through its own `/generate`: its OpenAI-compatible completions name tokens by text, which is ambiguous."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

import scriptsim
from scriptsim_servers.scoring import Scoring

Entry = tuple[float | None, int, Any]  # log-probability, id and text


class _Numbers(BaseModel):
    input_token_logprobs: list[Entry] = []
    input_top_logprobs: list[list[Entry] | None] = []
    output_token_logprobs: list[Entry] = Field(min_length=1)
    output_top_logprobs: list[list[Entry]] = Field(min_length=1)


class _Generated(BaseModel):
    meta_info: _Numbers


class Sglang(Scoring):
    async def predict(self, ids: Sequence[int], count: int) -> scriptsim.Likeliest:
        return _by_id((await self._generate(ids, count)).output_top_logprobs[0])

    async def score(self, ids: Sequence[int], first: int, count: int) -> Sequence[scriptsim.Scored]:
        numbers = await self._generate(ids, count, start=first - 1)  # the token at `start` gets no numbers
        given = [logprob for logprob, _, _ in numbers.input_token_logprobs[1:] if logprob is not None]
        tops = [_by_id(row) for row in numbers.input_top_logprobs[1:] if row]
        self.require(len(given) == len(tops) == len(ids) - first)
        return list(map(scriptsim.Scored, given, tops))

    async def pick(self, ids: Sequence[int], settings: Mapping[str, Any], seed: int) -> int:
        return (await self._generate(ids, 1, **settings, sampling_seed=seed)).output_token_logprobs[0][1]

    async def _generate(self, ids: Sequence[int], count: int, start: int = -1, **settings: Any) -> _Numbers:
        body = {
            "input_ids": ids,
            # The numbers of a drawn position come after its temperature, so they are the model's own only at 1.
            "sampling_params": {**self.sampler.neutral, **settings, "max_new_tokens": 1},
            "return_logprob": True,
            "logprob_start_len": start,
            "top_logprobs_num": count,
        }
        return (await self.connection.ask(f"{self.root}/generate", body, _Generated)).meta_info


def _by_id(row: Sequence[Entry]) -> dict[int, float]:
    return {id: -float("inf") if logprob is None else logprob for logprob, id, _ in row}
