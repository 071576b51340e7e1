"""Takes a scheduler's place for a model on a server, which does its own batching and keeps its own caches."""

from __future__ import annotations

import asyncio
import hashlib
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from itertools import takewhile
from typing import TypeVar
from weakref import WeakValueDictionary

from scriptsim.engine.glimpse import Glimpse
from scriptsim.engine.scheduler import Scheduler
from scriptsim.engine.slot import Slot
from scriptsim.models.loading import LoadedModel
from scriptsim.models.served import ServedModel
from scriptsim.script.tokens import Score

KEPT_SCORES, KEPT_GLIMPSES = 20_000, 64

T = TypeVar("T")


class _NoCache:
    def __len__(self) -> int:
        return 0

    def truncate(self, length: int) -> None:
        return None

    def copy(self) -> _NoCache:
        return self


class ServedScheduler:
    """It remembers replies by the ids that led to them, so scenes and branches that begin alike ask only once."""

    def __init__(self, model: LoadedModel, server: ServedModel, alternatives: int) -> None:
        self.model, self._server, self._alternatives = model, server, alternatives
        size = len(model.vocabulary.token_bytes)
        self._top = min(max(server.about.top, alternatives * server.about.widens), size)
        self._wants_whole_rows = self._top == size  # of a whole prompt, they would not fit in one reply
        self._scores: OrderedDict[bytes, Score] = OrderedDict()
        self._glimpses: OrderedDict[bytes, Glimpse] = OrderedDict()
        self._asking: WeakValueDictionary[tuple[str, bytes], asyncio.Lock] = WeakValueDictionary()

    def new_slot(self, *, shares: bool = True) -> Slot:
        return Slot(_NoCache(), shares)

    async def read(
        self, slot: Slot, ids: list[int], first: int, *, predict: bool, draft: Sequence[int] = ()
    ) -> tuple[list[Score], Glimpse | None]:
        """Score `ids[first:]`, each after all before it. With `predict`, also give what would come next."""
        keys, scores = _keys(ids, first), list[Score]()
        while (reached := first + len(scores)) < len(ids):
            wanted = keys[len(scores) + 1 :]
            async with self._asking.setdefault(("score", wanted[0]), asyncio.Lock()):
                found = [self._scores[key] for key in takewhile(self._scores.__contains__, wanted)]
                found = found or await self._score(ids, reached)
                for key, score in zip(wanted, found, strict=False):
                    _remember(self._scores, key, score, KEPT_SCORES)
            scores += found
        return scores, await self._predict(ids) if predict else None

    async def _score(self, ids: list[int], first: int) -> list[Score]:
        """Give at least the first of the scores."""
        if type(self._server).score is ServedModel.score or self._wants_whole_rows:
            return [await self._score_alone(ids, first)]
        scores = []
        for place, found in zip(range(first, len(ids)), await self._server.score(ids, first, self._top), strict=True):
            score = Glimpse(self.model, (), found.likeliest, self._alternatives).scored(found.logprob, found.rank)
            scores.append(score if score.rank or not self._server.about.widens else await self._score_alone(ids, place))
        return scores

    async def _score_alone(self, ids: list[int], place: int) -> Score:
        return await (await self._predict(ids[:place])).score(ids[place])

    async def _predict(self, ids: list[int]) -> Glimpse:
        [key] = _keys(ids, len(ids))
        async with self._asking.setdefault(("predict", key), asyncio.Lock()):
            if (glimpse := self._glimpses.get(key)) is None:
                likeliest = await self._server.predict(ids, self._top)
                glimpse = Glimpse(self.model, tuple(ids), likeliest, self._alternatives)
            _remember(self._glimpses, key, glimpse, KEPT_GLIMPSES)
            return glimpse


AnyScheduler = Scheduler | ServedScheduler


def scheduler_of(model: LoadedModel, alternatives: int) -> AnyScheduler:
    if not isinstance(model.network, ServedModel):
        return Scheduler.of(model, alternatives)
    scheduler = model.schedulers.setdefault(alternatives, ServedScheduler(model, model.network, alternatives))
    assert isinstance(scheduler, ServedScheduler)
    return scheduler


def _keys(ids: list[int], first: int) -> list[bytes]:
    """A hash of each beginning of these ids, from that of length `first` to the whole."""
    digest = hashlib.blake2b(array("I", ids[:first]), digest_size=16)
    keys = [digest.digest()]
    for id in ids[first:]:
        digest.update(array("I", [id]))
        keys.append(digest.digest())
    return keys


def _remember(memory: OrderedDict[bytes, T], key: bytes, value: T, most: int) -> None:
    memory[key] = value
    memory.move_to_end(key)
    if len(memory) > most:
        memory.popitem(last=False)
