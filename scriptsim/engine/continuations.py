"""The likeliest next tokens, each extended greedily to a whole word."""

import asyncio
from dataclasses import dataclass

from scriptsim.engine.distribution import Distribution, distributions
from scriptsim.engine.glimpse import Glimpse
from scriptsim.engine.served_scheduler import AnyScheduler
from scriptsim.engine.slot import Slot
from scriptsim.script.tokens import Alternative

MOST_TOKENS = 8  # in one word; writing without spaces would otherwise go on for a sentence
TOGETHER = 16  # each trial has a copy of the cache, and some back ends copy it whole
JOINERS = "'’-_"


@dataclass(frozen=True)
class Continuation:
    """An alternative, then the likeliest tokens up to the end of its word."""

    tokens: tuple[Alternative, ...]

    @property
    def spelling(self) -> bytes:
        return b"".join(token.spelling for token in self.tokens)

    @property
    def text(self) -> str:
        return self.spelling.decode(errors="backslashreplace")

    @property
    def logprob(self) -> float:
        """Of the whole word."""
        return sum(token.logprob for token in self.tokens)


async def whole_words(scheduler: AnyScheduler, slot: Slot, ids: list[int], count: int) -> list[Continuation]:
    predicted = await _predict(scheduler, slot, ids)
    slot = slot.copy()
    slot.truncate(len(ids))  # it may hold drafts
    if isinstance(predicted, Glimpse):
        firsts = await predicted.likeliest(count)
    else:
        firsts = distributions(scheduler.model, predicted.logits[None], count)[0].prediction.top
    found: list[Continuation] = []
    for start in range(0, len(firsts), TOGETHER):
        found += await asyncio.gather(
            *(_extend(scheduler, slot, ids, first) for first in firsts[start : start + TOGETHER])
        )
    return found


async def _extend(scheduler: AnyScheduler, shared: Slot, ids: list[int], first: Alternative) -> Continuation:
    word, slot = Continuation((first,)), shared.copy()
    controls = set(scheduler.model.vocabulary.controls.values())
    room = min(MOST_TOKENS, scheduler.model.network.context - len(ids))
    while len(word.tokens) < room and first.id not in controls and _is_unfinished(word.spelling):
        following = (await _predict(scheduler, slot, [*ids, *(token.id for token in word.tokens)])).prediction.top[0]
        if following.id in controls or not _carries_on(word.spelling, following.spelling):
            break
        word = Continuation((*word.tokens, following))
    return word


async def _predict(scheduler: AnyScheduler, slot: Slot, ids: list[int]) -> Distribution | Glimpse:
    _, distribution = await scheduler.read(slot, ids, len(ids), predict=True)
    assert distribution is not None
    return distribution


def _is_unfinished(spelling: bytes) -> bool:
    last = spelling.decode(errors="replace")[-1:]
    return last.isalnum() or last in f" \ufffd{JOINERS}"


def _carries_on(spelling: bytes, following: bytes) -> bool:
    if spelling.decode(errors="replace").endswith("\ufffd"):
        return 0x80 <= following[0] < 0xC0  # only the rest of the character
    first = following.decode(errors="replace")[:1]
    return first.isalnum() or first == "\ufffd" or (first in JOINERS and len(following) > 1)
