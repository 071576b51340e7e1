"""vLLM, through its OpenAI-compatible completions."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

import scriptsim
from scriptsim_servers.scoring import Scoring, likeliest

Id = Annotated[int, BeforeValidator(lambda token: str(token).partition("token_id:")[2])]


class _Drawn(BaseModel):
    tokens: list[Id] = Field(min_length=1)
    top_logprobs: list[dict[Id, float]] = Field(min_length=1)


class _Given(BaseModel):
    logprob: float
    rank: int | None = Field(None, ge=1)


class _Choice(BaseModel):
    logprobs: _Drawn
    prompt_logprobs: list[dict[int, _Given] | None] | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class Vllm(Scoring):
    whole_rows = False  # it gives 20 tokens, unless started with `--max-logprobs -1`

    async def predict(self, ids: Sequence[int], count: int) -> scriptsim.Likeliest:
        choice = await self._complete(ids, logprobs=count)
        return likeliest(choice.logprobs.top_logprobs[0].items(), count)

    async def score(self, ids: Sequence[int], first: int, count: int) -> Sequence[scriptsim.Scored]:
        rows = (await self._complete(ids, prompt_logprobs=count)).prompt_logprobs or []
        self.require(len(rows) == len(ids))
        return [self._scored(id, row or {}, count) for id, row in zip(ids[first:], rows[first:], strict=True)]

    async def pick(self, ids: Sequence[int], settings: Mapping[str, Any], seed: int) -> int:
        return (await self._complete(ids, **settings, seed=seed)).logprobs.tokens[0]

    def _scored(self, id: int, row: Mapping[int, _Given], count: int) -> scriptsim.Scored:
        self.require(id in row)
        top = likeliest(((other, given.logprob) for other, given in row.items()), count)
        return scriptsim.Scored(row[id].logprob, top, row[id].rank)

    async def _complete(self, ids: Sequence[int], **fields: Any) -> _Choice:
        body = {"model": self.model, "prompt": ids, "max_tokens": 1, "logprobs": 1, "return_tokens_as_token_ids": True}
        body |= {**self.sampler.neutral, **fields}
        return (await self.connection.ask(f"{self.root}/v1/completions", body, _Completion)).choices[0]
