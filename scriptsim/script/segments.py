"""Given text on its way to being tokens, with who wrote each stretch of it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from scriptsim.script.tokens import Part, Token
from scriptsim.script.vocabulary import Vocabulary

INDENT = "  "
AFTER_LINE_BREAK = re.compile(r"(?<=[\n\v\f\x1c-\x1e\x85\u2028\u2029])|(?<=\r)(?!\n)")


class Segment(NamedTuple):
    """Text of one part and author. `spoken` text is in the turn, from byte `offset`; the rest is the format's."""

    text: str
    part: Part
    turn: int | None
    speaker: str | None
    author: str
    offset: int = 0
    spoken: bool = False
    control: bool = False

    def token(self, id: int, text: str, start: int, stop: int) -> Token:
        return Token(id, text, self.part, self.turn, self.speaker, self.author, start, stop)

    def indented(self) -> Iterator["Segment"]:
        offset = self.offset
        for number, row in enumerate(AFTER_LINE_BREAK.split(self.text)):
            if number:
                yield self._replace(text=INDENT, offset=offset, spoken=False)
            yield self._replace(text=row, offset=offset)
            offset += len(row.encode()) if self.spoken else 0


def tokenise(segments: Sequence[Segment], vocabulary: Vocabulary) -> Iterator[Token]:
    """Tokenise each stretch between control tokens as a whole. A token belongs where its last byte does."""
    for control, group in groupby((segment for segment in segments if segment.text), lambda segment: segment.control):
        if control:
            for segment in group:
                yield segment.token(vocabulary.controls[segment.text], segment.text, segment.offset, segment.offset)
        else:
            yield from _tokenise_text(list(group), vocabulary)


def _tokenise_text(segments: list[Segment], vocabulary: Vocabulary) -> Iterator[Token]:
    current, used = 0, 0  # the segment reached, and how many of its characters
    offset = segments[0].offset
    for id, text in vocabulary.encode("".join(segment.text for segment in segments)):
        start, first = offset, used
        used += len(text)
        # A token with no text of its own is the beginning of the next character.
        while used + (not text) > len(segments[current].text) and current + 1 < len(segments):
            used -= len(segments[current].text)
            current += 1
            first, offset = 0, segments[current].offset
        segment = segments[current]
        offset += len(segment.text[first:used].encode()) if segment.spoken else 0
        yield segment.token(id, text, min(start, offset), offset)
