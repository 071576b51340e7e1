"""One scheduler for each model. It serves all waiting requests together, and feeds only what a cache lacks."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from scriptsim.engine.distribution import Distribution, distributions
from scriptsim.models.loading import LoadedModel
from scriptsim.models.protocol import Cache, Feed
from scriptsim.script.tokens import Score

BATCH_TOKENS = 256  # bounds the memory for logits, and how long the event loop waits


@dataclass(eq=False)
class Slot:
    """A cache, the ids that it holds, and the prediction after the last of them if that is known."""

    cache: Cache
    ids: list[int] = field(default_factory=list)
    last: Distribution | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def copy(self) -> Slot:
        return Slot(self.cache.copy(), list(self.ids), self.last)

    def truncate(self, length: int) -> None:
        if length < len(self.ids):
            self.cache.truncate(length)
            del self.ids[len(self.cache) :]
            self.last = None


@dataclass(eq=False)
class _Request:
    slot: Slot
    ids: list[int]
    first: int  # the first id to be scored
    end: int  # how many ids must be fed
    done: asyncio.Future[None]
    scores: list[Score] = field(default_factory=list)

    def take(self, found: Sequence[Distribution]) -> None:
        unscored = self.ids[self.first + len(self.scores) :][: len(found)]
        self.scores += [distribution.score(id) for distribution, id in zip(found, unscored, strict=False)]


class Scheduler:
    """Runs on the engine's event loop. Requests made in the same turn of that loop share a batch."""

    _instances: WeakValueDictionary[tuple[LoadedModel, int], Scheduler] = WeakValueDictionary()

    def __init__(self, model: LoadedModel, alternatives: int) -> None:
        self.model, self._alternatives = model, alternatives
        self.tokens_fed = 0
        self._waiting: list[_Request] = []
        self._server: asyncio.Task[None] | None = None

    @classmethod
    def of(cls, model: LoadedModel, alternatives: int) -> Scheduler:
        return cls._instances.setdefault((model, alternatives), cls(model, alternatives))

    def new_slot(self, *, shares: bool = True) -> Slot:
        return Slot(self.model.network.new_cache())

    async def read(
        self, slot: Slot, ids: list[int], first: int, *, predict: bool
    ) -> tuple[list[Score], Distribution | None]:
        """Score `ids[first:]`, each after all before it. With `predict`, also give what would come next."""
        async with slot.lock:
            done = asyncio.get_running_loop().create_future()
            request = _Request(slot, ids, first, len(ids) - (not predict), done)
            shared = common_prefix(slot.ids, ids)
            if slot.last and shared == len(slot.ids) == first:
                request.take([slot.last])
            else:
                slot.truncate(min(shared, first - 1))
            if len(slot.ids) < request.end:
                self._waiting.append(request)
                if self._server is None or self._server.done():
                    self._server = asyncio.create_task(self._serve())
                await done
            return request.scores, slot.last if predict else None

    async def _serve(self) -> None:
        while self._waiting:
            gathered = 0
            while gathered != len(self._waiting):  # let every scene that is about to ask do so
                gathered = len(self._waiting)
                for _ in range(4):
                    await asyncio.sleep(0)
            self._waiting = [request for request in self._waiting if not request.done.done()]
            try:
                self._step()
            except Exception as error:  # noqa: BLE001 - handed to those who wait, whose caches are now suspect
                for request in self._waiting:
                    request.slot.cache, request.slot.ids, request.slot.last = self.model.network.new_cache(), [], None
                    if not request.done.done():
                        request.done.set_exception(error)
            self._waiting = [request for request in self._waiting if not request.done.done()]

    def _step(self) -> None:
        batch, room = [], BATCH_TOKENS
        for request in sorted(self._waiting, key=lambda request: request.end - len(request.slot.ids)):
            if room:
                held = len(request.slot.ids)
                ids = request.ids[held : min(request.end, held + room)]
                rows = min(len(ids), max(0, held + len(ids) - request.first + 1))
                batch.append((request, Feed(request.slot.cache, ids, rows)))
                room -= len(ids)
        if not batch:
            return
        self.tokens_fed += BATCH_TOKENS - room
        for (request, feed), logits in zip(batch, self.model.network.forward([feed for _, feed in batch]), strict=True):
            found = distributions(self.model, logits, self._alternatives) if feed.rows else []
            request.take(found)
            request.slot.ids += feed.ids
            request.slot.last = replace(found[-1], logits=found[-1].logits.clone()) if found else None
            if len(request.slot.ids) == request.end:
                request.done.set_result(None)


def common_prefix(one: list[int], other: list[int]) -> int:
    length = min(len(one), len(other))
    if one[:length] == other[:length]:
        return length
    return next(n for n in range(length) if one[n] != other[n])
