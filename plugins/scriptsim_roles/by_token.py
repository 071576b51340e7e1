"""Roles that can change the author in the middle of a line."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

import scriptsim

if TYPE_CHECKING:
    from torch import Tensor


class ForSomeSpeakers(scriptsim.Roles):
    speakers: list[scriptsim.SpeakerName] = []
    """Whose lines it applies to. Default: everyone's."""

    def applies_to(self, speaker: str | None) -> bool:
        return not self.speakers or speaker in self.speakers


class Alternate(ForSomeSpeakers):
    """Authors go back and forth within each line."""

    authors: Annotated[list[scriptsim.AuthorName], Field(min_length=2)]
    """In order. Each line starts with the first."""
    by: Literal["word", "token"] = "word"
    """How much each writes. A word takes the punctuation after it."""

    needs = "own"

    def check(self, scenario: scriptsim.Scenario) -> None:
        if len(set(self.authors)) < len(self.authors):
            raise ValueError("an author is listed twice. To use one model twice, declare two authors with it.")

    async def author(self, scene: scriptsim.Scene, assigned: str) -> str:
        turn = scene.turn
        if turn is None or turn.speaker is None or not self.applies_to(turn.speaker):
            return assigned
        last = self._last_author(turn)
        if last is None:
            return self.authors[0]
        if self.by == "word" and turn.spans[-1].author == last and await _is_in_word(scene, turn, last):
            return last
        return self.authors[(self.authors.index(last) + 1) % len(self.authors)]

    def steer(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        """Whoever takes over must begin a word of its own, or end the line."""
        last = self._last_author(line.turn) if self.by == "word" and self.applies_to(line.speaker) else None
        needs_space = line.text[-1:].strip() and not line.partial and not _is_unspaced(line.text)
        if last not in (None, line.author) and needs_space:
            return logits.masked_fill_(_inside_words(line.vocabulary, line.ending_ids), -inf)
        return logits

    def steers(self, speaker: str, author: str) -> bool:
        return self.by == "word" and self.applies_to(speaker) and author in self.authors

    def _last_author(self, turn: scriptsim.Turn) -> str | None:
        return next((span.author for span in reversed(turn.spans) if span.author in self.authors), None)


async def _is_in_word(scene: scriptsim.Scene, turn: scriptsim.Turn, author: str) -> bool:
    """A word is over only when its author would begin another, so this tries the very draw that would come next."""
    if turn.speaker is None or scene.model_of(author) is None or _is_unspaced(turn.text):
        return False
    if not turn.spans[-1].text.strip():
        return True
    await scene.peek(author)  # so that the trial and the real draw share one pass of the model
    piece = await scene.branch(turn.speaker, author).draw()
    return not piece.text[:1].isspace()


def _is_unspaced(text: str) -> bool:
    """Whether the text ends in a writing system whose every character is a word."""
    return text[-1:].isalpha() and not scriptsim.joins_words(text, "a")


@lru_cache(maxsize=8)
def _inside_words(vocabulary: scriptsim.Vocabulary, endings: frozenset[int]) -> Tensor:
    import torch

    spellings = enumerate(vocabulary.token_bytes)
    return torch.tensor([not spelling[:1].isspace() and id not in endings for id, spelling in spellings])


class Handover(ForSomeSpeakers):
    """Another author takes over for good, at a given turn and even in mid-line."""

    to: scriptsim.AuthorName
    """Who takes over."""
    turn: NonNegativeInt
    """The turn's exported index, which counts the opening."""
    token: NonNegativeInt = 0
    """How many tokens of that line the old author still writes."""

    def assign(self, scene: scriptsim.Scene, authors: Mapping[str, str]) -> Mapping[str, str]:
        if (scene.turn_index, 0) < (self.turn, self.token):
            return authors
        return {speaker: self.to if self.applies_to(speaker) else author for speaker, author in authors.items()}

    def author(self, scene: scriptsim.Scene, assigned: str) -> str:
        turn = scene.turn
        if not (turn and turn.index == self.turn and turn.length >= self.token > 0 and self.applies_to(turn.speaker)):
            return assigned
        if all(event.kind != "handover" for event in scene.turn_events):
            scene.note("handover", speaker=turn.speaker, to=self.to)
        return self.to


class Relay(ForSomeSpeakers):
    """One author starts every line, and the speaker's own finishes it."""

    starter: scriptsim.AuthorName
    """Who starts."""
    tokens: PositiveInt = 3
    """How many tokens it writes."""

    def author(self, scene: scriptsim.Scene, assigned: str) -> str:
        starting = scene.turn and scene.turn.length < self.tokens and self.applies_to(scene.turn.speaker)
        return self.starter if starting else assigned


class Clones(scriptsim.Roles):
    """Each turn goes to a fresh copy of its model, which re-reads the script from the start.

    The transcript stays the same. Each turn's `clone` event has how many `tokens` were re-read, and `rereads`: how
    often each turn in view now has been.
    """

    def author(self, scene: scriptsim.Scene, assigned: str) -> str:
        turn = scene.turn
        if turn and turn.speaker and scene.model_of(assigned) and all(e.kind != "clone" for e in scene.turn_events):
            tokens = scene.drop_cache(turn.speaker, assigned)
            reread = list(dict.fromkeys(str(token.turn) for token in tokens if token.turn not in (None, turn.index)))
            counts: dict[str, int] = {}
            for event in scene.notes("clone"):
                counts = event.data["rereads"] | counts
                if all(index in counts or int(index) >= event.turn for index in reread):
                    break
            scene.note("clone", tokens=len(tokens), rereads={index: counts.get(index, 0) + 1 for index in reread})
        return assigned
