"""Speculative decoding: guess the next draws, so that one pass of the model can serve several.

A guess only decides which rows are computed early. The draws are made as ever, so the transcript cannot change.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scriptsim.engine.scheduler import CHEAP_TOKENS, Scheduler
from scriptsim.script.tape import Tape
from scriptsim.script.tokens import Alternative

LONGEST_MATCH = 5
COPIES_FROM = 4  # a repeat this long tends to go on as it went before, whatever the odds were then
ROW_COST = 0.1  # of one more row in a pass, as a share of the pass
RETRY_EVERY = 16  # passes, for a kind of guess that has not been paying

Keys = Callable[[int], int]


@dataclass
class DraftCounts:
    """How many guesses were fed to the model, and how many of them were then drawn."""

    proposed: int = 0
    accepted: int = 0


class Drafter:
    """Guesses for one reading, from its own repeats or from a smaller model, for as long as that pays."""

    def __init__(self, target: Scheduler, helper: Scheduler | None, counts: DraftCounts) -> None:
        self._target, self._helper, self._counts = target, helper, counts
        self._slot = helper.new_slot() if helper else None
        self._follows: dict[tuple[int, ...], int] = {}  # for each short run of ids, the position that last followed it
        self._indexed = 1
        self._guesses: list[tuple[int, int]] = []  # each id, and the length of the match behind it (0: the model)
        self._start = self._passes = 0
        self._hit_rate = [0.6, 0.2, 0.35, 0.5, 0.6, 0.75]  # running means, by that length

    def settle(self, tape: Tape) -> None:
        """Learn how the guesses have fared."""
        while self._guesses and self._start < len(tape.ids):
            id, match = self._guesses.pop(0)
            hit = tape.ids[self._start] == id
            self._hit_rate[match] += 0.05 * (hit - self._hit_rate[match])
            self._counts.accepted += hit
            self._start += 1
            self._guesses = self._guesses if hit else []

    def keep(self, count: int) -> None:
        """Only so many of the guesses were fed."""
        del self._guesses[max(count, 0) :]
        self._counts.proposed += len(self._guesses)

    async def guess(self, tape: Tape, fed: list[int], keys: Keys, most: int) -> list[int]:
        """Guess up to `most` ids after those to be `fed`. `keys` gives the noise of each coming draw."""
        self._guesses, self._start, self._passes = [], len(tape.ids), self._passes + 1
        most = min(most, tape.windows.limit - len(fed) - 1, CHEAP_TOKENS // self._target.batch_size - 1)
        if most <= 0:
            return []
        self._index(tape.ids)
        noisy = {token.decoder.kept for token in tape.tokens[-16:] if token.decoder} != {1}
        recent, chance = tape.ids[-LONGEST_MATCH:], 1.0
        while len(self._guesses) < most:
            match = next((n for n in range(len(recent), 0, -1) if tuple(recent[-n:]) in self._follows), 0)
            key = keys(len(self._guesses)) if noisy else None
            trying = not self._guesses and self._passes % RETRY_EVERY == 0
            if self._helper_pays(chance, match, trying=trying) and len(fed) + most < self._helper_context():
                id, match = _likely(await self._ask_helper([*fed, *(id for id, _ in self._guesses)]), key), 0
            elif match and (trying or chance * self._hit_rate[match] > ROW_COST):
                earlier = tape.tokens[min(self._follows[tuple(recent[-match:])], len(tape.ids) - 1)]
                id = earlier.id if match >= COPIES_FROM or not earlier.top else _likely(earlier.top, key)
            else:
                break
            if id is None or id in tape.ending_ids:  # nothing is drawn after an ending, so its row would be wasted
                break
            self._guesses.append((id, match))
            recent, chance = [*recent[1 - LONGEST_MATCH :], id], chance * self._hit_rate[match]
        return [id for id, _ in self._guesses]

    def _index(self, ids: list[int]) -> None:
        for position in range(self._indexed, len(ids)):
            for length in range(1, min(LONGEST_MATCH, position) + 1):
                self._follows[tuple(ids[position - length : position])] = position
        self._indexed = max(len(ids), 1)

    def _helper_context(self) -> int:
        return self._helper.model.network.context if self._helper else 0

    def _helper_pays(self, chance: float, match: int, *, trying: bool) -> bool:
        if self._helper is None:
            return False
        cost = self._helper.pass_seconds / (self._target.pass_seconds or 1)
        gain = chance * (self._hit_rate[0] - (self._hit_rate[match] if match else 0))
        return gain > cost + (0 if match else ROW_COST) or (trying and not match)

    async def _ask_helper(self, ids: list[int]) -> Sequence[Alternative]:
        assert self._helper and self._slot
        _, distribution = await self._helper.read(self._slot, ids, len(ids), predict=True)
        return distribution.prediction.top if distribution else ()


def _likely(top: Sequence[Alternative], key: int | None) -> int | None:
    """Draw among alternatives with the very noise that the real draw will have, which makes the two tend to agree."""
    from scriptsim.engine import gumbel

    if key is None or not top:
        return top[0].id if top else None
    return top[gumbel.draw([other.logprob for other in top], [other.id for other in top], key)].id
