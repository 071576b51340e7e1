"""Whose lines count as one's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, TypeVar

import scriptsim

T = TypeVar("T")


class Owned(scriptsim.Measure):
    """A measure that compares a line with its owner's earlier ones."""

    of: Literal["speaker", "author"] = "speaker"
    """With `author`, a line belongs to whoever wrote most of it, and the numbers' names end in `_by_author`."""

    gives: ClassVar[tuple[str, ...]]

    def names(self) -> Sequence[str]:
        return list(self.named(dict.fromkeys(self.gives)))

    def named(self, values: Mapping[str, T]) -> dict[str, T]:
        return {f"{name}_by_author" if self.of == "author" else name: value for name, value in values.items()}

    def owner(self, turn: scriptsim.Turn) -> str | None:
        if self.of == "speaker":
            return turn.speaker
        authors = dict.fromkeys(span.author for span in turn.spans)
        return max(authors, key=lambda author: len(turn.text_by(author)), default=None)


def folded_words(text: str) -> list[str]:
    return [word.folded for word in scriptsim.words(text)]
