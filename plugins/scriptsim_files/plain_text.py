"""Dialogue in plain text. A colon in a line is common, so a cue must look like the file's other cues."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

import scriptsim

TIME = r"\d{1,2}[:.]\d\d(?:[:.]\d+)*(?:\s?[ap]\.?m\.?)?"
DATE = r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|(?:\d{1,2} \p{L}{3,9}|\p{L}{3,9} \d{1,2}),? \d{4})"
STAMP = rf"(?:{DATE}[, T]*)?{TIME}"
NAME = r"\p{L}[\p{L}\p{M}\p{N}\p{So}'’._&#@, -]{0,39}?"
MANNER = r"\([^()]{1,60}\)|\[[^\[\]]{1,60}\]"
TIGHT = r"(?!(?<=\d:)\d)(?=[\p{L}\p{N}\"'“‘¿¡]|[*(]\p{L})"  # a line may touch its colon, unlike 12:30, http:// or :)
CUE = regex.compile(
    rf"(?:[\[(]?{STAMP}[\])]?(?: -)? )?(?:\*\*)?({NAME})(?: ?(?:[\[(]{STAMP}[\])]|({MANNER})))?(?:\*\*)? ?"
    rf"(?::(?:\*\*)?(?:\s+|$|{TIGHT})|：\s*)(.*)",
    regex.IGNORECASE,
)
BARE_CUE = regex.compile(rf"({NAME})(?<![.,])(?: ({MANNER}))?")
STAGE_DIRECTION = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
FRONT_MATTER = {"title", "author", "date", "source", "subject", "recorded", "location", "participants", "transcript"}
LABELS = {"note", "notes", "nb", "n.b.", "ps", "p.s.", "edit", "update", "warning", "example", "tip", "todo", "fyi"}
MOST_WORDS = 5
MOST_PREFACE, PREFACE_PER_CUE = 50, 10  # rows; past both, it is prose with some stray colons


class Cue(NamedTuple):
    row: int
    name: str
    text: str
    after_gap: bool
    manner: str


class PlainText(scriptsim.Importer):
    """`Name: line`, or the name on a line of its own. Rows in brackets after a speech are narration."""

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        return not file.is_json

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        rows = [row.rstrip() for row in TERMINAL_COLOUR.sub("", file.text).split("\n")]
        cues = _believable(_candidates(rows)) or _bare_cues(rows)
        labels = [cue for cue in cues if cue.name.casefold() in LABELS]
        if not (cues := [cue for cue in cues if cue.name.casefold() not in LABELS]):
            file.refuse("", "it holds no conversation: no line starts with a name and a colon, as in `Ann: Hello`.")
        top, turns = _split(rows[: cues[0].row], keep=0)
        preface = sum(len(paragraph.split("\n")) for paragraph in top)
        if preface > max(MOST_PREFACE, PREFACE_PER_CUE * len(cues)):
            why = f"it looks like prose, as {preface:,} lines come before this first cue."
            file.refuse(f"line {cues[0].row + 1}", f"{why} If it is a conversation, cut them.")
        yield from [scriptsim.Skipped("line above the first speech", "line 1")] * preface
        for label in (label for label in labels if label.row > cues[0].row):
            yield scriptsim.Skipped(f"`{label.name}:` as a cue; it stays in the speech above", f"line {label.row + 1}")
        for cue, stop in zip(cues, [*(cue.row for cue in cues[1:]), len(rows)], strict=True):
            paragraphs, after = _split([cue.text, *rows[cue.row + 1 : stop]], keep=1)
            if text := " ".join([cue.manner, "\n\n".join(paragraphs)]).strip():
                turns += [scriptsim.Said(cue.name, text), *after]
            else:
                yield scriptsim.Skipped("speech with no text", f"line {cue.row + 1}")
        yield scriptsim.Conversation(turns)


def _candidates(rows: Sequence[str]) -> list[Cue]:
    found = []
    for number, row in enumerate(rows):
        cue = CUE.fullmatch(row.lstrip()) if ":" in row or "：" in row else None
        if cue and len(cue[1].split()) <= MOST_WORDS and not (cue[3] and "," in cue[1]):
            found.append(
                Cue(number, " ".join(cue[1].split()), cue[3], number == 0 or not rows[number - 1], cue[2] or "")
            )
    while found and found[0].name.casefold() in FRONT_MATTER and Counter(one.name for one in found)[found[0].name] == 1:
        del found[0]
    least = min((_indent(rows[cue.row]) for cue in found), default=0)
    return [cue for cue in found if _indent(rows[cue.row]) < least + 2]  # an indented row carries on a speech


def _believable(cues: list[Cue]) -> list[Cue]:
    """Keep the cues of the file's own style, and any other whose name has such a cue."""
    gapped = sum(cue.after_gap for cue in cues[1:]) > len(cues[1:]) / 2
    placed = [cue for cue in cues if cue.after_gap or not gapped or cue is cues[0]]
    alone = sum(not cue.text for cue in placed) > len(placed) / 2
    capitals = sum(not cue.name[0].islower() for cue in placed) > len(placed) / 2
    usual = [cue for cue in placed if not (alone and cue.text)]
    if not alone:  # typed in haste, `ann` is Ann; in a play, ALL and All may be two parts
        spelling = _spellings(cues)
        cues, usual = ([cue._replace(name=spelling[cue.name.casefold()]) for cue in some] for some in (cues, usual))
    counts = Counter(cue.name for cue in usual)

    def is_name(cue: Cue) -> bool:
        if counts[cue.name] > 1 or (alone and gapped):
            return True
        words = cue.name.split()
        titled = not (words[0][0].islower() or words[-1][0].islower())
        return (titled or (len(words) == 1 and not capitals)) and (alone or bool(cue.text))

    names = {cue.name for cue in usual if is_name(cue)}
    return [cue for cue in (usual if alone and gapped else cues) if cue.name in names]


def _spellings(cues: Sequence[Cue]) -> dict[str, str]:
    """Each name's commonest spelling, and one with a capital if there is a tie."""
    counts = Counter(cue.name for cue in cues)
    ranked = sorted(counts, key=lambda name: (-counts[name], name[0].islower()))
    return {name.casefold(): name for name in reversed(ranked)}


def _bare_cues(rows: Sequence[str]) -> list[Cue]:
    """Paragraphs that start with a name alone. One name must come again, or any headed prose would pass."""
    starts = (n for n in range(len(rows) - 1) if rows[n + 1] and (n == 0 or not rows[n - 1]))
    cues = [Cue(n, cue[1], "", True, cue[2] or "") for n in starts if (cue := BARE_CUE.fullmatch(rows[n].strip()))]
    cues = [cue for cue in cues if len(cue.name.split()) < MOST_WORDS]
    return cues if len({cue.name for cue in cues}) < len(cues) else []


def _indent(row: str) -> int:
    return len(row.expandtabs()) - len(row.expandtabs().lstrip())


def _split(rows: Sequence[str], keep: int) -> tuple[list[str], list[scriptsim.Said]]:
    """The paragraphs of a speech, and the stage directions that follow it. It keeps at least `keep` rows."""
    kept, directions = "\n".join(map(str.strip, rows)).strip().split("\n"), list[scriptsim.Said]()
    while kept:
        # A direction may be wrapped over several rows of one paragraph.
        opens = (n for n in reversed(range(len(kept))) if not kept[n] or kept[n].startswith(("(", "[")))
        start = next(opens, 0)
        if start < keep or not (found := STAGE_DIRECTION.fullmatch("\n".join(kept[start:]))):
            break
        directions.append(scriptsim.Said(None, found[1] or found[2] or ""))
        del kept[start:]
        while kept and not kept[-1]:
            kept.pop()
    return [text for text in re.split(r"\n{2,}", "\n".join(kept)) if text], directions[::-1]
