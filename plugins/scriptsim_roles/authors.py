"""Authors that need no model."""

from __future__ import annotations

from typing import Annotated

import regex
from pydantic import Field

import scriptsim

WORD = regex.compile(r"\s*\S+|\s+")
CARRY_ON = "\\"


class Lines(scriptsim.Author):
    """Says these lines in order, a word at a time. Once they run out, its speakers are passed over."""

    lines: Annotated[list[Annotated[str, Field(pattern=r"\S")]], Field(min_length=1)]
    """One for each turn."""

    limited = False

    def ready(self, line: scriptsim.Line) -> bool:
        return line.lines_written < len(self.lines)

    def extend(self, line: scriptsim.Line) -> None:
        if not self.ready(line):
            line.end("out of lines")
            return
        text = self.lines[line.lines_written].lstrip(" ") if not line.turn.text else self.lines[line.lines_written]
        said = len(line.turn.text_by(self._name(line)).split())
        self._say(line, WORD.findall(text)[said:])

    def _name(self, line: scriptsim.Line) -> str:
        return line.author

    def _say(self, line: scriptsim.Line, words: list[str]) -> None:
        if words:
            line.write(spaced(line, words[0]))
        if len(words) <= 1:
            line.end()


class Human(scriptsim.Author):
    """A person types the line. Ending it with a backslash hands the rest to the scene's model."""

    limited = False

    def ready(self, line: scriptsim.Line) -> bool:
        if line.ask() is None:
            line.end_scene("the person's input ended")
        return True

    def extend(self, line: scriptsim.Line) -> None:
        text = line.ask()
        if text is None:
            line.end_scene("the person's input ended")
        elif text.endswith(CARRY_ON):
            line.write(spaced(line, text.removesuffix(CARRY_ON).rstrip()), then="model")
        else:
            line.write(spaced(line, text))
            line.end()


def spaced(line: scriptsim.Line, text: str) -> str:
    """Put a space before words that join another author's."""
    joins = line.turn.text[-1:].strip() and text[:1].isalnum()
    return f" {text}" if joins else text
