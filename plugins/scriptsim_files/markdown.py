"""Markdown, in which every character of a line stands for itself."""

from __future__ import annotations

import re
from typing import BinaryIO

import scriptsim

SPECIAL = re.compile(r"[\\`*_\[\]<>#|~&$]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?=\s|$)", re.IGNORECASE)
UNSEEN = re.compile(r"^\s|\s$|[\x00-\x08\x0b-\x1f\x7f]")


class Markdown(scriptsim.Exporter):
    """The script, to read."""

    suffix = ".md"

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        paragraphs = [f"# {_escaped(' '.join(run.name.split()))}", _escaped(run.scenario["setting"].strip())]
        for turn in run.turns:
            others = [name for name in turn.heard_by or () if name != turn.speaker]
            whisper = "" if turn.heard_by is None else f"*(to {_escaped(', '.join(others) or 'nobody')})* "
            cue = f"**{_escaped(turn.speaker)}:** " if turn.speaker else "*Narration:* "
            paragraphs.append(f"{cue}{whisper}{_escaped(turn.text.rstrip())}".rstrip(" "))
        file.write("\n\n".join(filter(None, paragraphs)).encode() + b"\n")


def _escaped(text: str) -> str:
    rows = (SPECIAL.sub(r"\\\g<0>", row) for row in text.split("\n"))
    return "\\\n".join(UNSEEN.sub(lambda found: f"&#{ord(found[0])};", row) for row in rows)
