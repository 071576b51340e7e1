"""Set a passage as styled rows of a given width."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.style import Style

from scriptsim.script.display import printable
from scriptsim.script.log import Event
from scriptsim.script.turns import Turn
from scriptsim.store.browsing import Place
from scriptsim.tui import wording
from scriptsim.tui.colourings import Colouring
from scriptsim.tui.document import Document
from scriptsim.tui.palette import BOLD, FOUND, ITALIC, PLAIN, Palette
from scriptsim.tui.passage import Passage, Stop
from scriptsim.tui.wrapping import wrap, wrap_text

MOST_EVENTS = 3  # feedback may note something at every token; the inspector lists more
UNREMARKABLE = ("cues", "say")  # events that the turn itself shows


class Stretch(NamedTuple):
    text: str
    style: Style
    stop: int | None = None


Row = list[Stretch]


@dataclass(frozen=True)
class Typesetter:
    """Matches of `sought` are marked, and what comes before `shared_until` is greyed."""

    document: Document
    palette: Palette
    colouring: Colouring
    width: int
    gutter: int
    sought: re.Pattern[str] | None = None
    shared_until: Place | None = None

    def rows(self, passage: Passage) -> list[Row]:
        if self.document.raw:
            return [*self._raw(passage), *self._ending(passage)]
        rows = []
        if passage.index == 0 and (setting := str(self.document.scenario.get("setting", "")).strip()):
            rows += [*self._remark(setting, self.palette.muted + ITALIC), []]
        if before := list(self._events(passage.before)):
            rows += [*before, []]
        if passage.turn:
            rows += [self._heading(passage, passage.turn), *self._line(passage), *self._events(passage.after), []]
        return [*rows, *self._ending(passage)]

    def _heading(self, passage: Passage, turn: Turn) -> Row:
        palette = self.palette
        style = palette.speaker(self.document.number_of(turn.speaker)) + BOLD if turn.speaker else palette.muted
        row = [self._margin(turn.index), Stretch(wording.one_line(passage.stops[0].text), style, 0)]
        if turn.heard_by is not None:
            hearers = ", ".join(name for name in turn.heard_by if name != turn.speaker) or "nobody"
            row.append(Stretch(f" to {wording.one_line(hearers)}", palette.accent + ITALIC))
        authors = " + ".join(dict.fromkeys(span.author for span in turn.spans))
        cut = {"limit": " · cut at the limit", "filter": " · cut by a filter"}.get(turn.ended_by or "", "")
        return [*row, Stretch(f"  {wording.one_line(authors)}{cut}", palette.faint)]

    def _line(self, passage: Passage) -> Iterator[Row]:
        texts = ["", *(_shown(stop.text) + "¶" * (stop.part == "end" and not stop.text) for stop in passage.stops[1:])]
        styles = self._styles(passage)
        for row in wrap(texts, self._room):
            yield [self._margin(), *(Stretch(text, styles[stop], stop) for text, stop in row)]

    def _raw(self, passage: Passage) -> Iterator[Row]:
        if passage.turn and not passage.stops[0].token:
            heard = passage.reading and passage.turn.is_heard_by(passage.reading.view[0])
            absent = "(not read yet)" if heard else "(not in this view)"
            yield [self._margin(passage.index), Stretch(absent, self.palette.muted + ITALIC, 0)]
            return
        styles = self._styles(passage)
        number = passage.index if passage.turn else None
        texts = [_shown(stop.text).replace("\n", "↵\n") for stop in passage.stops]
        for row in wrap(texts, self._room, keep_spaces=True):
            begun = any(passage.stops[stop].part != "header" and text != "↵" for text, stop in row)
            yield [self._margin(number if begun else None), *(Stretch(text, styles[stop], stop) for text, stop in row)]
            number = None if begun else number

    def _styles(self, passage: Passage) -> list[Style]:
        text = passage.turn.text if passage.turn else ""
        matches = self.sought.finditer(text) if self.sought else ()
        found = [(len(text[: match.start()].encode()), len(text[: match.end()].encode())) for match in matches]
        return [self._style(stop, passage) + (FOUND if stop.overlaps(found) else PLAIN) for stop in passage.stops]

    def _style(self, stop: Stop, passage: Passage) -> Style:
        if self.shared_until and (passage.index, stop.stop - (stop.stop > stop.start)) < self.shared_until:
            return self.palette.muted
        style = self.colouring.style(stop, passage, self.document, self.palette)
        if stop.part == "end" and not stop.text:
            return self.palette.muted + style
        return style + ITALIC if passage.turn and passage.turn.speaker is None and not self.document.raw else style

    def _events(self, events: Sequence[Event]) -> Iterator[Row]:
        events = [event for event in events if event.kind not in UNREMARKABLE]
        for event in events[:MOST_EVENTS]:
            text = wording.fitted(wording.happened(event), 2 * self._room - 16).rstrip()
            yield from self._remark(text, self.palette.muted, "◆")
        if len(events) > MOST_EVENTS:
            yield from self._remark(f"and {len(events) - MOST_EVENTS:,} more", self.palette.muted)

    def _ending(self, passage: Passage) -> Iterator[Row]:
        run = self.document.run
        if passage.turn is None and run.status != "running":
            reason = f": {run.ended_by}" if run.ended_by not in (None, run.status) else ""
            yield from self._remark(f"{run.status}{reason}", self.palette.muted, wording.STATUS_MARKS[run.status])

    def _remark(self, text: str, style: Style, mark: str = "") -> Iterator[Row]:
        for number, row in enumerate(wrap_text(_shown(text), self._room)):
            yield [Stretch(f"{'' if number else mark} ".rjust(self.gutter), self.palette.accent), Stretch(row, style)]

    def _margin(self, turn: int | None = None) -> Stretch:
        return Stretch(f"{'' if turn is None else turn} ".rjust(self.gutter), self.palette.faint)

    @property
    def _room(self) -> int:
        return self.width - self.gutter - 1


def _shown(text: str) -> str:
    return printable(text).replace("\t", "→")
