"""A server that writes whole lines, for a local model to read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated, Any

from pydantic import AfterValidator

import scriptsim

SEEDS = 2**31
ROLES = ("user", "assistant")


class ServerAuthor(scriptsim.Author):
    """A chat API writes each line whole, picking its own tokens. The scene's model finishes a line that is begun."""

    name: Annotated[str, AfterValidator(lambda name: name.removeprefix("server:"))]
    """One of your servers."""

    def check_steps(self, steps: Sequence[scriptsim.Use[Any]]) -> None:
        from scriptsim_servers import chat, settings

        chat.settings_for(settings.find(self.name), steps, limit=1, seed=0)

    async def extend(self, line: scriptsim.Line) -> None:
        from scriptsim_servers import chat
        from scriptsim_servers.connection import connection_to

        if line.turn.spans:  # a chat API cannot be relied on to carry a message on
            return line.end() if line.turn.spans[-1].author == line.author else line.hand_to("model")
        connection = connection_to(self.name)
        settings = chat.settings_for(connection.server, line.steps, line.limit, line.random("seed").randrange(SEEDS))
        said = await chat.ask(connection, messages_for(line), settings)
        line.note_server_picked(connection.name, settings | {"model": said.model})
        line.write(said.text.removeprefix(f"{line.label(line.speaker)}:").lstrip())
        return line.end(said.ended_by)


def messages_for(line: scriptsim.Line) -> list[dict[str, str]]:
    """The speaker's view. Many servers need roles to alternate, and the user to speak first and last."""
    cue = ("user", f"{line.label(line.speaker)}:")
    said = [_message(line, speaker, text) for speaker, text in _heard(line)]
    said = said if said and said[0][0] == "user" else [cue, *said]
    said = said if said[-1][0] == "user" else [*said, cue]
    said = [("system", line.header), *said] if line.header else said
    runs = groupby(said, key=lambda message: message[0])
    return [{"role": role, "content": "\n\n".join(text for _, text in run)} for role, run in runs]


def _heard(line: scriptsim.Line) -> Iterator[tuple[str | None, str]]:
    forgotten = {index for event in line.notes("forget") for index in event.data["turns"]}
    asides = [(event.turn, event.data["voice"], event.data["text"]) for event in line.notes("aside")][::-1]
    turns = [(turn.index, turn.speaker, turn.text) for turn in line.turns if turn.index not in forgotten]
    return ((speaker, text) for _, speaker, text in sorted([*asides, *turns], key=lambda heard: heard[0]))


def _message(line: scriptsim.Line, speaker: str | None, text: str) -> tuple[str, str]:
    if speaker == line.speaker:
        return "assistant", text
    text = "\n  ".join(text.splitlines())  # so that it cannot forge another speaker's line
    if speaker is None:
        return "user", f"({text})"
    return "user", text if line.label(speaker) in ROLES else f"{line.label(speaker)}: {text}"
