"""A server's prediction at one position: its likeliest tokens, and more of them where they are needed and given."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scriptsim.engine.distribution import IMPOSSIBLE, Distribution, rounded
from scriptsim.errors import ModelError
from scriptsim.models.loading import LoadedModel
from scriptsim.models.served import Likeliest, ServedModel
from scriptsim.script.tokens import DECIMALS, LEAST_ALTERNATIVE, Alternative, Prediction, Score

WIDER = 8  # a long reply is slow, and a token that is not among the first few is seldom among the last
NEAR_TIE = 1e-4  # nats


class Glimpse:
    """Stored alternatives and entropy come from the first reply, so they do not depend on what else was asked."""

    def __init__(self, model: LoadedModel, ids: Sequence[int], likeliest: Likeliest, alternatives: int) -> None:
        assert isinstance(model.network, ServedModel)
        self.model, self.server, self.ids = model, model.network, ids
        self.size = len(model.vocabulary.token_bytes)
        self._keep(likeliest)
        values, spellings = self._logprobs, model.vocabulary.token_bytes
        best = zip(self._known[:alternatives].tolist(), values[:alternatives].tolist(), strict=True)
        top = tuple(Alternative(id, spellings[id], rounded(value)) for id, value in best if value > LEAST_ALTERNATIVE)
        entropy = round(-float(np.exp(values) @ values), DECIMALS) + 0.0 if self.is_whole else None
        self.prediction = Prediction(entropy, top)

    def _keep(self, likeliest: Likeliest) -> None:
        known, values = np.fromiter(likeliest, np.int64), np.fromiter(likeliest.values(), np.float64)
        if not (len(known) and 0 <= known.min() <= known.max() < self.size and (values < NEAR_TIE).all()):
            raise ModelError(f"{self.model.name} gave tokens or log-probabilities that its model cannot have.")
        order = np.argsort(-values, kind="stable")
        self._known, self._logprobs = known[order], np.maximum(values[order], IMPOSSIBLE)

    @property
    def is_whole(self) -> bool:
        return len(self._known) == self.size

    async def widen(self, count: int | None = None) -> None:
        if len(self._known) < (count := min(count or WIDER * len(self._known), self.size)):
            likeliest = await self.server.predict(self.ids, count)
            if len(likeliest) < count:
                raise ModelError(f"{self.model.name} gave {len(likeliest):,} tokens where {count:,} were asked for.")
            if len(likeliest) > len(self._known):  # another scene may have asked for more meanwhile
                self._keep(likeliest)

    async def likeliest(self, count: int) -> tuple[Alternative, ...]:
        """As many of them as the server gives."""
        if self.server.about.widens:
            await self.widen(count)
        known = dict(zip(self._known[:count].tolist(), self._logprobs[:count].tolist(), strict=True))
        return Glimpse(self.model, self.ids, known, count).prediction.top

    async def score(self, id: int) -> Score:
        while id not in self._known and self.server.about.widens:
            await self.widen()
        if id in self._known:
            return self.scored(float(self._logprobs[self._known == id][0]))
        [found] = await self.server.score([*self.ids, id], len(self.ids), 1)
        return self.scored(found.logprob, found.rank)

    def scored(self, logprob: float, rank: int | None = None) -> Score:
        """A token that is less likely than all that are known has no rank, unless the server gave one."""
        if not logprob < NEAR_TIE:
            raise ModelError(f"{self.model.name} gave a log-probability that no token can have.")
        likelier = int(np.count_nonzero(self._logprobs > max(logprob, IMPOSSIBLE)))
        return Score(rounded(logprob), likelier + 1 if likelier < len(self._known) else rank, *self.prediction)

    async def whole(self) -> Distribution:
        if not (self.is_whole or self.server.about.widens):
            raise ModelError(
                f"a plugin needs a whole row of logits, and {self.model.name} gives only its {len(self._known)} "
                "likeliest tokens. Let it use a local model."
            )
        await self.widen(self.size)
        return self.distribution()

    def distribution(self) -> Distribution:
        """The mass that is left is spread over the withheld tokens: right in sum, and wrong for each."""
        left = max(1 - float(np.exp(self._logprobs).sum()), 1e-30)
        return Distribution(self._row(math.log(left / max(self.size - len(self._known), 1))), 0.0, self.prediction)

    def bounds(self) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """A row in which each withheld token is as likely as it could be, barring a near-tie; and which those are."""
        withheld = np.ones(self.size, bool)
        withheld[self._known] = False
        return self._row(float(self._logprobs[-1]) - NEAR_TIE), withheld

    def _row(self, others: float) -> NDArray[np.float32]:
        row = np.full(self.size, others, np.float32)
        row[self._known] = self._logprobs
        return row
