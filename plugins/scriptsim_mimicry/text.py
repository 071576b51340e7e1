"""Words, and whose lines count as one's own."""

from __future__ import annotations

from typing import Literal, NamedTuple

import regex

import scriptsim

# Writing systems without spaces count each character as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"[{UNSPACED}]|[\w--{UNSPACED}]+(?:['’]\w+)*|\p{{Extended_Pictographic}}", regex.V1)


class Word(NamedTuple):
    folded: str
    start: int
    stop: int


def words(text: str) -> list[Word]:
    return [Word(found[0].casefold().replace("’", "'"), *found.span()) for found in WORD.finditer(text)]


class Owned(scriptsim.Measure):
    """A measure that compares a line with its owner's earlier ones."""

    of: Literal["speaker", "author"] = "speaker"
    """Whose earlier lines are a line's own: its speaker's, or those of the author who wrote most of it."""

    def owner(self, turn: scriptsim.Turn) -> str | None:
        if self.of == "speaker" or not turn.spans:
            return turn.speaker
        authors = dict.fromkeys(span.author for span in turn.spans)
        return max(authors, key=lambda author: len(turn.text_by(author)))
