"""Fountain screenplays, read with screenplain."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import scriptsim
from scriptsim_files import losses

SCENE_HEADING = re.compile(r"^(INT|EXT|EST|INT\.?/EXT|I/E)[. ].*$", re.MULTILINE)
BARE_CUE = re.compile(r"(?:\A|\n\n)[ \t]*@?([^\n:(]+)(?:\([^\n]*)?\n[ \t]*\S")
INLINE_CUE = re.compile(r"^[^\n:]{1,40}:", re.MULTILINE)
EXTENSION = re.compile(r"\s*(\(.*|\^)$")
ESCAPE = re.compile(r"\\([\\*_\[\]/(^=~])")
LYRIC = re.compile(r"(\A|\n\n)[ \t]*~|^[ \t]*~", re.MULTILINE)
TITLE_KEY = re.compile(r"[^\W\d]+([ -][^\W\d]+){0,2}:")  # screenplain takes any first row with a colon for one
NOTE_ROW = re.compile(r"^[ \t]*\[\[[^\[\]]*\]\][ \t]*\n", re.MULTILINE)  # it would leave an empty row, and spoil a cue
HIDDEN = 0x100000  # screenplain knows only one escape, so the others pass through it as private characters
REVEALED = {HIDDEN + code: code for code in range(128)}
SPECIAL = re.compile(r"[\\*_]|\[(?=\[)|\](?=\])|^~")
LEFT_OUT = {"note": ("[[", "]]"), "boneyard section": ("/*", "*/")}


class FountainImporter(scriptsim.Importer):
    """A Fountain screenplay. Scene headings, action and transitions are narration; parentheticals stay in the line."""

    priority = 4

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        if file.suffix in (".fountain", ".spmd") or file.is_json:
            return not file.is_json or file.suffix in (".fountain", ".spmd")
        cues = sum(name.isupper() for name in BARE_CUE.findall(file.text))
        return cues > len(INLINE_CUE.findall(file.text)) * (0.2 if SCENE_HEADING.search(file.text) else 1)

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        from screenplain import types
        from screenplain.parsers.fountain import parse

        text = ESCAPE.sub(lambda found: chr(HIDDEN + ord(found[1])), file.text.lstrip("\n"))
        for what, (opening, closing) in LEFT_OUT.items():
            closed, found, rest = text.rpartition(closing)
            yield from [scriptsim.Skipped(what)] * min(closed.count(opening), text.count(closing))
            text = closed + found + rest.replace(opening, chr(HIDDEN + ord(opening[0])) + opening[1])
        # A lyric that starts a paragraph is forced to be action, as one in capitals would pass for a cue.
        text = LYRIC.sub(lambda found: "  " if found[1] is None else f"{found[1]}!", NOTE_ROW.sub("", text))
        try:
            screenplay, turns = parse(io.StringIO(text if TITLE_KEY.match(text) else f"\n{text}")), []
        except KeyError:
            file.refuse("", "its emphasis marks overlap. Put a backslash before any * or _ that is meant as itself.")
        for paragraph in screenplay:
            if isinstance(paragraph, types.Dialog | types.DualDialog):
                for dialog in [paragraph] if isinstance(paragraph, types.Dialog) else [paragraph.left, paragraph.right]:
                    speaker = _plain([EXTENSION.sub("", str(dialog.character))]).strip()
                    turns.append(scriptsim.Said(speaker or None, _plain(line for _, line in dialog.blocks)))
            elif isinstance(paragraph, types.Section | types.PageBreak) or str(paragraph.lines[0]).startswith("= "):
                yield scriptsim.Skipped("section heading, synopsis or page break")
            else:
                turns.append(scriptsim.Said(None, _plain(paragraph.lines)))
        title, setting = (_plain(screenplay.get_rich_attribute(key)) for key in ("Title", "Setting"))
        yield scriptsim.Conversation(turns, " ".join(title.split()), setting)


class FountainExporter(scriptsim.Exporter):
    """A Fountain screenplay. It cannot hold spaces at the ends of a row."""

    suffix = ".fountain"

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        losses.tell_of_headers(run, "fountain")
        losses.tell_of_whispers(run, "In fountain only a note says so, and import drops notes")
        setting = "".join(f"\n    {row}" for row in _rows(run.scenario["setting"]) if row)
        paragraphs = [
            f"Title: {' '.join(_rows(run.name)).strip() or 'Untitled'}" + (setting and f"\nSetting:{setting}")
        ]
        for turn in run.turns:
            rows = _rows(turn.text)
            if turn.speaker:
                paragraphs.append("\n".join([_cue(turn.speaker), *(row or "  " for row in rows)]))
            elif len(rows) == 1 and rows[0].isupper() and SCENE_HEADING.match(rows[0]) and "#" not in rows[0]:
                paragraphs.append(rows[0])
            else:
                paragraphs.append(
                    "\n".join(f"!{row}".replace("!= ", "!\\= ", 1) if row[:2] == "= " else f"!{row}" for row in rows)
                )
            if turn.heard_by is not None:
                paragraphs.append(f"[[Heard only by {' '.join(_rows(', '.join(turn.heard_by)))}.]]")
        file.write("\n\n".join(paragraphs).encode() + b"\n")


def _plain(rows: Iterable[object]) -> str:
    return "\n".join(str(row).strip() for row in rows).strip("\n").translate(REVEALED)


def _rows(text: str) -> list[str]:
    return [SPECIAL.sub(r"\\\g<0>", row.strip()) for row in re.split(r"\r\n|[\r\n]", text)]


def _cue(speaker: str) -> str:
    name = re.sub(r"[(^]", r"\\\g<0>", _rows(speaker)[0])
    return name if name.isupper() and name[0].isalpha() else f"@{name}"
