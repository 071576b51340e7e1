"""Style: five plain traits of a line, how they drift, and how they come to match."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean

import regex
from pydantic import PositiveInt, PrivateAttr

import scriptsim
from scriptsim_mimicry.owned import Owned, folded_words

Traits = Mapping[str, float]

PICTOGRAPH = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}--[©®™]]", regex.V1)
# Added below each trait's difference, so that a trace against none is not as far apart as can be.
SMALL = {"words": 2.0, "emoji": 1.0, "punctuation": 0.05, "capitals": 0.05, "variety": 0.1}


class Style(Owned):
    """A line's `words` and `emoji`, and its shares of `punctuation`, `capitals` and distinct words (`variety`).

    `drift` is its distance from its speaker's first lines, and `style_match` is 1 less its distance from the latest
    line by anyone else. A distance is the mean over the five traits of |a - b| / (a + b + a small constant).
    """

    baseline: PositiveInt = 2
    """How many first lines drift is measured from."""

    cheap = True
    gives = ("drift", "style_match")
    _first: dict[str | None, list[Traits]] = PrivateAttr(default_factory=dict)
    _latest: dict[str | None, Traits] = PrivateAttr(default_factory=dict)

    def names(self) -> Sequence[str]:
        return (*SMALL, *super().names())

    def observe(self, turn: scriptsim.Turn) -> None:
        if turn.speaker is not None and turn.text.strip():
            owner, found = self.owner(turn), traits(turn.text)
            if len(first := self._first.setdefault(owner, [])) < self.baseline:
                first.append(found)
            self._latest.pop(owner, None)
            self._latest[owner] = found

    def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> dict[str, float]:
        owner, found, compared = self.owner(turn), traits(turn.text), {}
        if turn.speaker is not None:
            if first := self._first.get(owner):
                compared["drift"] = distance(found, {name: fmean(line[name] for line in first) for name in SMALL})
            if other := next((self._latest[name] for name in reversed(self._latest) if name != owner), None):
                compared["style_match"] = 1 - distance(found, other)
        return {**found, **self.named(compared)}


def traits(text: str) -> Traits:
    words = [word for word in folded_words(text) if not PICTOGRAPH.match(word)]
    letters, marks = sum(map(str.isalpha, text)), len("".join(text.split()))
    return {
        "words": len(words),
        "emoji": sum(bool(PICTOGRAPH.match(glyph)) for glyph in regex.findall(r"\X", text)),
        "punctuation": len(regex.findall(r"\p{P}", text)) / max(marks, 1),
        "capitals": sum(map(str.isupper, text)) / max(letters, 1),
        "variety": len(set(words)) / max(len(words), 1),
    }


def distance(one: Traits, other: Traits) -> float:
    return fmean(abs(one[name] - other[name]) / (one[name] + other[name] + small) for name, small in SMALL.items())
