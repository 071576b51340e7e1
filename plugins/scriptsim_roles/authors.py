"""Authors that need no model."""

from __future__ import annotations

from typing import Annotated

import regex
from pydantic import Field

import scriptsim

WORD = regex.compile(r"\s*\S+(?:\s+\Z)?")
CLOSING = regex.compile(r"[\s.,;:!?)\]’”…]")
CARRY_ON = "\\"

Texts = Annotated[list[Annotated[str, Field(pattern=r"\S")]], Field(min_length=1)]


class Lines(scriptsim.Author):
    """Says these lines in order, a word at a time. Once they run out, its speakers are passed over."""

    lines: Texts
    """One for each turn."""

    limited = False

    def ready(self, line: scriptsim.Line) -> bool:
        return line.lines_written < len(self.lines)

    def extend(self, line: scriptsim.Line) -> None:
        said = len(WORD.findall(line.turn.text_by(line.author)))
        left = WORD.findall(self.lines[line.lines_written])[said:] if self.ready(line) else []
        if left:
            line.write(spaced(line, left[0]))
        if len(left) <= 1:
            line.end()


class Starts(scriptsim.Author):
    """Begins each line with the next of these texts, going round, and lets another author finish it."""

    texts: Texts
    """How the lines begin."""
    then: scriptsim.AuthorName = "model"
    """Who finishes them."""

    def extend(self, line: scriptsim.Line) -> None:
        text = self.texts[line.lines_written % len(self.texts)].rstrip(" ")
        line.write("" if line.turn.text_by(line.author) else spaced(line, text), then=self.then)


class Human(scriptsim.Author):
    """A person types the line. Ending it with a backslash leaves it open, for the scene's model to finish."""

    limited = False

    def ready(self, line: scriptsim.Line) -> bool:
        self._ask(line)
        return True

    def extend(self, line: scriptsim.Line) -> None:
        if line.turn.spans and line.turn.spans[-1].author in (line.author, "human"):
            line.hand_to("model")
        elif (text := self._ask(line)) is not None:
            line.write(spaced(line, text.removesuffix(CARRY_ON).rstrip()), then="model" if text == CARRY_ON else None)
            if not text.endswith(CARRY_ON):
                line.end()

    def _ask(self, line: scriptsim.Line) -> str | None:
        text = line.ask()
        if text is None:
            line.end_scene("the person's input ended")
        return text and text.rstrip()


def spaced(line: scriptsim.Line, text: str) -> str:
    """Put a space before a word that follows another author's."""
    needs_space = line.text[-1:].strip() and text and not CLOSING.match(text)
    unspaced = text[:1].isalpha() and not scriptsim.joins_words("a", text)
    return f" {text}" if needs_space and not unspaced else text
