"""Whoever was addressed answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

import scriptsim
from scriptsim_turns.orders import next_in_cast

# A name set off by punctuation, as in "Bob, ..." or "..., Bob?", is spoken to rather than spoken of.
OPENS_CLAUSE = regex.compile(r"(?r)(?:^|[\p{P}\n])\s*\Z")
CLOSES_CLAUSE = regex.compile(r"\s*(?:[\p{P}--['-]]|\Z)", regex.V1)


class Found(NamedTuple):
    speaker: str
    before: str
    after: str

    @property
    def is_address(self) -> bool:
        return self.before.endswith("@") or bool(OPENS_CLAUSE.search(self.before) and CLOSES_CLAUSE.match(self.after))

    def lies_within(self, other: Found) -> bool:
        wider = len(other.before) <= len(self.before) and len(other.after) <= len(self.after)
        return wider and (other.before, other.after) != (self.before, self.after)


class Mention(scriptsim.Turns):
    """Whoever the last line addressed answers, else whoever it named first, else the next in the cast.

    Names and labels match whole, in any letter case. Nobody answers a line that they did not hear.
    """

    aliases: dict[scriptsim.SpeakerName, list[str]] = {}
    """Other names that each speaker answers to."""

    def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str:
        if scene.turns:
            turn = scene.turns[-1]
            every = list(self._mentions(scene, turn.text))
            whole = [found for found in every if not any(found.lies_within(other) for other in every)]
            for found in sorted(whole, key=lambda found: (not found.is_address, len(found.before))):
                if found.speaker in candidates and found.speaker != turn.speaker and turn.is_heard_by(found.speaker):
                    return found.speaker
        return next_in_cast(scene, candidates)

    def _mentions(self, scene: scriptsim.Scene, text: str) -> Iterator[Found]:
        for speaker in scene.speakers:
            for name in dict.fromkeys([speaker, scene.label(speaker), *self.aliases.get(speaker, ())]):
                yield from (Found(speaker, before, after) for before, after in scriptsim.find_phrase(name, text))
