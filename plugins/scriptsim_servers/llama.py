"""llama.cpp's llama-server. It scores no prompt, so each position is a request of its own, served from its cache."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

import scriptsim
from scriptsim_servers.connection import Connection
from scriptsim_servers.scoring import Card, Scoring

FORCE = 1e4  # nats


class _Slot(BaseModel):
    n_ctx: int


class _Properties(BaseModel):
    default_generation_settings: _Slot


class _Chance(TypedDict):
    """Not a model, as a whole row of those is slow to make."""

    id: int
    logprob: float


class _Position(BaseModel):
    top_logprobs: list[_Chance]


class _Completion(BaseModel):
    model: str
    tokens_evaluated: int
    completion_probabilities: list[_Position] = Field(min_length=1, max_length=1)


class Llama(Scoring):
    @classmethod
    def card(cls, connection: Connection) -> Card:
        if connection.server.whole_rows is False:
            raise connection.error("always gives whole rows. Remove its `whole_rows`.")
        card = super().card(connection)
        slot = connection.greet(f"{connection.server.root}/props", None, _Properties).default_generation_settings
        return card.model_copy(update={"max_model_len": slot.n_ctx})

    async def predict(self, ids: Sequence[int], count: int) -> scriptsim.Likeliest:
        body = {
            "model": self.model,
            "prompt": ids,
            "n_predict": 1,
            "n_probs": count,
            "post_sampling_probs": False,
            "samplers": [],
            # If the token that it draws is a part of a character, it gives no numbers or fails. So it draws `The`.
            "logit_bias": [[self.about.sample[1][0], FORCE]],
            "cache_prompt": True,
            "response_fields": list(_Completion.model_fields),
        }
        reply = await self.connection.ask(f"{self.root}/completion", body, _Completion)
        if reply.model != self.model:  # it serves whatever it was last started with, whichever is asked for
            raise self.connection.error("has been started again with another model.")
        self.require(reply.tokens_evaluated == len(ids))
        return {one["id"]: one["logprob"] for one in reply.completion_probabilities[0].top_logprobs}
