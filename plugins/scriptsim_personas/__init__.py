"""What each speaker is told before the first line."""

from collections.abc import Sequence

import scriptsim


class Private(scriptsim.Personas):
    """Each speaker sees the setting, then its own persona, example lines and secret."""

    def header(self, setting: str, speaker: scriptsim.Character, cast: Sequence[scriptsim.Character]) -> str:
        return _paragraphs(setting, speaker.persona, _examples(speaker), speaker.secret)


class Playbill(scriptsim.Personas):
    """Everyone sees the setting and every persona, so all share one view but those with a secret."""

    def header(self, setting: str, speaker: scriptsim.Character, cast: Sequence[scriptsim.Character]) -> str:
        bill = [f"- {member.label}: {member.persona}" if member.persona else f"- {member.label}" for member in cast]
        secret = speaker.secret and f"Known only to {speaker.label}: {speaker.secret}"
        return _paragraphs(setting, "\n".join(["Characters:", *bill]), *map(_examples, cast), secret)


def _examples(character: scriptsim.Character) -> str:
    quoted = [f'- "{example.strip()}"' for example in character.examples]
    return "\n".join([f"How {character.label} talks:", *quoted]) if quoted else ""


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


@scriptsim.hookimpl
def register_personas(register: scriptsim.Register) -> None:
    register("private", Private)
    register("playbill", Playbill)
