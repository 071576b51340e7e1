"""One scheduler for each model. It serves all waiting requests as one batch, and computes nothing twice."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from scriptsim.engine.distribution import Distribution, distributions
from scriptsim.engine.slot import Slot
from scriptsim.models.loading import LoadedModel
from scriptsim.models.protocol import Feed, Overlapping
from scriptsim.models.served import ServedModel
from scriptsim.script.tokens import Score

if TYPE_CHECKING:
    from torch import Tensor

BATCH_TOKENS = 512  # bounds the memory for logits, and how long the event loop waits
CHEAP_TOKENS = 8  # up to here a pass is bound by reading the weights, so drafts ride almost free
WORTH_SHARING = 6
WORTH_OVERLAPPING = 10  # requests in each half; fewer would not pay for reading the weights twice
KEPT_SLOTS = 2  # outlive their scenes, for a fork that follows


@dataclass(eq=False)
class _Request:
    slot: Slot
    ids: list[int]
    first: int  # the first id to be scored
    predict: bool
    draft: Sequence[int]
    done: asyncio.Future[None]
    scores: list[Score] = field(default_factory=list)

    @property
    def reached(self) -> int:
        """The first id whose score is still wanted."""
        return self.first + len(self.scores)

    @property
    def end(self) -> int:
        """How many ids must be fed."""
        return len(self.ids) - (not self.predict)

    def take_what_is_known(self) -> bool:
        """Use the slot's scores and predictions, and say whether they suffice. If not, cut it back to where to feed."""
        slot, useful = self.slot, self.slot.useful_for(self.ids, self.reached)
        self.scores += [score for score in slot.scores[self.reached : useful] if score]
        if useful == self.reached < len(self.ids) and useful in slot.after:
            self.scores.append(slot.after[useful].score(self.ids[useful]))
        if self.reached == len(self.ids) and (not self.predict or (useful == self.end and useful in slot.after)):
            return True
        slot.truncate(min(useful, self.reached - 1))
        return False


_Batch = list[tuple[_Request, list[int]]]


class Scheduler:
    """Runs on the engine's event loop. Requests made in the same turn of that loop share a batch."""

    def __init__(self, model: LoadedModel, alternatives: int) -> None:
        assert not isinstance(model.network, ServedModel)
        self.model, self.network, self._alternatives = model, model.network, alternatives
        self.tokens_fed = 0
        self.batch_size = 1  # requests in the latest pass
        self.pass_seconds = 0.0  # a running mean, over passes of a few tokens
        self._waiting: list[_Request] = []
        self._unanswered: set[_Request] = set()
        self._overlaps = model.network if isinstance(model.network, Overlapping) else None
        self._slots: WeakSet[Slot] = WeakSet()
        self._recent: deque[Slot] = deque(maxlen=KEPT_SLOTS)
        self._server: asyncio.Task[None] | None = None

    @classmethod
    def of(cls, model: LoadedModel, alternatives: int) -> Scheduler:
        scheduler = model.schedulers.get(alternatives) or model.schedulers.setdefault(
            alternatives, cls(model, alternatives)
        )
        assert isinstance(scheduler, Scheduler)
        return scheduler

    def new_slot(self, *, shares: bool = True) -> Slot:
        return Slot(self.network.new_cache(), shares)

    async def read(
        self, slot: Slot, ids: list[int], first: int, *, predict: bool, draft: Sequence[int] = ()
    ) -> tuple[list[Score], Distribution | None]:
        """Score `ids[first:]`, each after all before it. With `predict`, also give what would come next.

        A `draft` is a guess at the next ids. If there is room it is fed too, so that a right guess needs no new pass.
        """
        async with slot.lock:
            request = _Request(slot, ids, first, predict, draft, asyncio.get_running_loop().create_future())
            if not request.take_what_is_known():
                self._waiting.append(request)
                if self._server is None or self._server.done():
                    self._server = asyncio.create_task(self._serve())
                self._unanswered.add(request)
                try:
                    await request.done
                finally:
                    self._unanswered.remove(request)
            return request.scores, slot.after[len(ids)] if predict else None

    async def _serve(self) -> None:
        """With many scenes, the model works on one half of them while the other half decode and store."""
        fed: list[tuple[_Batch, list[Tensor]]] = []
        while self._waiting or fed:
            batch: _Batch = []
            try:
                if not fed:
                    await self._let_scenes_ask()
                batch = self._next_batch(halve=not fed)
                began, finish = time.perf_counter(), self._begin(batch)
                if fed:
                    self._deliver(*fed.pop())
                    await self._let_scenes_ask()
                if batch:
                    fed.append((batch, finish()))
                    self._count(batch, time.perf_counter() - began)
                to_lend = any(len(ids) >= WORTH_SHARING for _, ids in batch)
                if fed and (to_lend or not self._overlaps or len(self._waiting) < WORTH_OVERLAPPING):
                    self._deliver(*fed.pop())
            except Exception as error:  # noqa: BLE001 - handed to those who wait, whose caches are now suspect
                for request in self._unanswered:
                    request.slot.become(self.new_slot())
                    if not request.done.done():
                        request.done.set_exception(error)
                self._waiting, fed = [], []

    async def _let_scenes_ask(self) -> None:
        gathered = -1
        while gathered != len(self._waiting):
            gathered = len(self._waiting)
            for _ in range(4):
                await asyncio.sleep(0)

    def _next_batch(self, *, halve: bool) -> _Batch:
        """Short requests go first, so that scenes keep writing while others read."""
        batch, room, begun = _Batch(), BATCH_TOKENS, set()
        halve = halve and bool(self._overlaps) and len(self._waiting) >= 2 * WORTH_OVERLAPPING
        most = len(self._waiting) // (1 + halve)
        for request in sorted(self._waiting, key=lambda request: request.end - len(request.slot.ids)):
            if request.done.done() or not room or len(batch) == most or self._borrow(request):
                continue
            held = len(request.slot.ids)
            if request.slot.shares and request.end - held >= WORTH_SHARING:
                if (beginning := tuple(request.ids[: held + WORTH_SHARING])) in begun:
                    continue  # it can borrow this once the other has read it
                begun.add(beginning)
            batch.append((request, request.ids[held : min(request.end, held + room)]))
            room -= len(batch[-1][1])
        spare = CHEAP_TOKENS - (BATCH_TOKENS - room)
        for request, ids in batch if spare >= len(batch) else ():
            ids += request.draft[: spare // len(batch)]
        taken = {request for request, _ in batch}
        self._waiting = [request for request in self._waiting if not (request.done.done() or request in taken)]
        return batch

    def _borrow(self, request: _Request) -> bool:
        """Take over the slot that has read most of this request, and say whether that answers it."""
        slot, ids = request.slot, request.ids
        ahead = slice(len(slot.ids), len(slot.ids) + WORTH_SHARING)
        if not slot.shares or ahead.stop > request.end:
            return False
        wanted, rewinds = ids[ahead], self.network.rewinds
        offers = {other: other.useful_for(ids, request.reached) for other in self._slots if other.ids[ahead] == wanted}
        offers = {other: useful for other, useful in offers.items() if rewinds or useful == len(other.ids)}
        if offers and offers[best := max(offers, key=offers.__getitem__)] >= ahead.stop:
            slot.become(best)
            if request.take_what_is_known():
                request.done.set_result(None)
        return request.done.done()

    def _begin(self, batch: _Batch) -> Callable[[], list[Tensor]]:
        feeds = [
            Feed(request.slot.cache, ids, min(len(ids), max(0, len(request.slot.ids) + len(ids) - request.reached + 1)))
            for request, ids in batch
        ]
        return self._overlaps.begin(feeds) if self._overlaps and feeds else partial(self.network.forward, feeds)

    def _count(self, batch: _Batch, seconds: float) -> None:
        if _tokens(batch) <= CHEAP_TOKENS:
            self.pass_seconds = 0.9 * min(self.pass_seconds or seconds, 2 * seconds) + 0.1 * seconds
        self.tokens_fed, self.batch_size = self.tokens_fed + _tokens(batch), len(batch)

    def _deliver(self, batch: _Batch, outputs: list[Tensor]) -> None:
        copy = _tokens(batch) > CHEAP_TOKENS
        for (request, ids), logits in zip(batch, outputs, strict=True):
            self._absorb(request, ids, distributions(self.model, logits, self._alternatives), copy=copy)

    def _absorb(self, request: _Request, ids: list[int], found: Sequence[Distribution], *, copy: bool) -> None:
        slot, held = request.slot, len(request.slot.ids)
        slot.ids += ids
        slot.scores += [None] * len(ids)
        if request.first <= held < request.reached:
            slot.scores[held] = request.scores[held - request.first]
        slot.after = {}
        for count, distribution in enumerate(found, len(slot.ids) - len(found) + 1):
            if count < len(request.ids):
                request.scores.append(distribution.score(request.ids[count]))
                slot.scores[count : count + 1] = request.scores[-1:] if count < len(slot.ids) else []
            if count >= min(request.end, len(slot.ids)):  # a row would keep its whole batch's logits alive
                slot.after[count] = distribution.detached() if copy else distribution
        self._slots.add(slot)
        if len(slot.ids) < request.end:
            self._waiting.append(request)
        elif not request.done.done():
            request.done.set_result(None)
            if request.predict and slot not in self._recent:
                self._recent.append(slot)


def _tokens(batch: _Batch) -> int:
    return sum(len(ids) for _, ids in batch)
