"""Everything about one token."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from textual import events
from textual.binding import Binding
from textual.message import Message

from scriptsim.script.display import counted
from scriptsim.script.log import MODEL
from scriptsim.script.tokens import Alternative, Token
from scriptsim.tui import charts, wording
from scriptsim.tui.colourings import PROBABILITY, surprise
from scriptsim.tui.inspection import Inspection, total_logprob
from scriptsim.tui.palette import BOLD, PLAIN
from scriptsim.tui.passage import NARRATION
from scriptsim.tui.widgets.painted import Cells
from scriptsim.tui.widgets.scrolled import Scrolled
from scriptsim.tui.wrapping import wrap_text

MOST_EVENTS = 20
TALLEST_SURPRISE = 10.0  # nats
FEW_ALTERNATIVES = 5  # on a short screen, so that the other numbers fit; the rest follow them


class Inspector(Scrolled):
    BINDINGS = [
        Binding("down,j", "roll(1)", "Scroll the inspector down", show=False),
        Binding("up,k", "roll(-1)", "Scroll the inspector up", show=False),
    ]

    @dataclass
    class Chosen(Message):
        """An alternative was clicked."""

        inspection: Inspection
        alternative: Alternative

    inspection: Inspection | None = None
    _content: Sequence[Cells] = ()
    _alternative_rows: dict[int, Alternative] = {}

    def show(self, inspection: Inspection | None) -> None:
        self.inspection = inspection
        self.repaint()

    @property
    def row_count(self) -> int:
        return len(self._content)

    def row(self, index: int) -> Cells:
        return self._content[index]

    def paint(self) -> Iterator[Cells]:
        content: list[Cells] = []
        self._alternative_rows = {}
        for item in self._describe(self.inspection) if self.inspection else self._note("Nothing has been said yet."):
            if isinstance(item, Alternative):
                self._alternative_rows[len(content)] = item
                content.append(self._alternative(item))
            else:
                content.append(item)
        self._content = content
        return super().paint()

    def on_click(self, event: events.Click) -> None:
        if self.inspection and (row := self.row_at(event)) in self._alternative_rows:
            self.post_message(self.Chosen(self.inspection, self._alternative_rows[row]))

    @property
    def _width(self) -> int:
        return self.size.width - 1

    @property
    def _roomy(self) -> bool:
        return self.size.height >= 32

    def _describe(self, seen: Inspection) -> Iterator[Cells | Alternative]:
        yield from self._identity(seen)
        if seen.candidates:
            yield from self._heading("Who might speak")
            for speakers, logprob in seen.candidates:
                spoke = seen.passage.turn is not None and seen.passage.turn.speaker in speakers
                yield self._bar(wording.one_line(" / ".join(speakers)), logprob, taken=spoke)
        if seen.token is None or seen.token.logprob is None:
            first = "Nothing predicts a reading's first token."
            yield from self._note(first if seen.token and not seen.stop.position else "No model has scored this text.")
        else:
            yield from self._numbers(seen, seen.token)
        yield from self._turn(seen)

    def _identity(self, seen: Inspection) -> Iterator[Cells]:
        palette, turn, stop = self.palette, seen.passage.turn, seen.stop
        text = wording.spelled(seen.spelling) if seen.spelling else "part of a character" if seen.token else "–"
        style = PROBABILITY.style(stop, seen.passage, seen.document, palette) + BOLD
        where = f"turn {turn.index} · {stop.part}" if turn and stop.part != "header" else "header"
        if stop.part == "header" and seen.passage.index:
            where = "aside"
        room = self._width - cell_len(where) - 1
        shown = wording.fitted(text, room).rstrip()
        yield [(shown, style), (" " * (room + 1 - cell_len(shown)), PLAIN), (where, palette.muted)]
        speaker = "" if turn is None or stop.part == "header" else f"{wording.one_line(turn.speaker or NARRATION)} "
        author = wording.one_line(stop.author)
        if stop.author == MODEL and self._roomy:
            author = wording.short_model(str(seen.document.scenario.get("model", author)))
        colour = palette.speaker(seen.document.number_of(turn.speaker if turn else None))
        yield [(speaker, colour + BOLD), ("by ", palette.muted), (author, PLAIN)]

    def _numbers(self, seen: Inspection, token: Token) -> Iterator[Cells | Alternative]:
        muted = self.palette.muted
        rank = wording.rank(token.rank)
        entropy = "–" if token.entropy is None else f"{token.entropy:.2f}"
        yield [
            *[("p ", muted), (wording.chance(token.logprob), BOLD)],
            *[("  rank ", muted), (rank, PLAIN), ("  entropy ", muted), (entropy, PLAIN)],
        ]
        shown = len(seen.alternatives) if self._roomy else FEW_ALTERNATIVES
        yield from self._heading("Alternatives")
        first = [other for rank, other in enumerate(seen.alternatives) if rank < shown or other.id == token.id]
        yield from first
        yield from self._decoder(seen)
        yield from self._opinions(seen)
        yield from self._sequence(seen, token)
        if rest := [other for other in seen.alternatives if other not in first]:
            yield from self._heading("More alternatives")
            yield from rest

    def _decoder(self, seen: Inspection) -> Iterator[Cells]:
        if (drawn := seen.document.drawn(seen.passage, seen.stop)) and drawn.decoder:
            muted = self.palette.muted
            yield from self._heading("Decoder")
            model, decoder = wording.chance(drawn.logprob), wording.chance(drawn.decoder.logprob)
            yield [("model ", muted), (model, PLAIN), (" → decoder ", muted), (decoder, PLAIN)]
            kept, ignored = f"{drawn.decoder.kept:,}", f"{drawn.decoder.ignored_mass:.1%}"
            yield [("kept ", muted), (kept, PLAIN), ("  mass ignored ", muted), (ignored, PLAIN)]

    def _opinions(self, seen: Inspection) -> Iterator[Cells]:
        if not (seen.opinions and (own := seen.passage.reading)):
            return
        yield from self._heading("Other readings", "  this    line")
        for reading, tokens, line in seen.opinions:
            names = [wording.view_name(reading)] * (reading.view != own.view)
            names += [wording.one_line(reading.reader)] * (reading.reader != own.reader or not names)
            name = wording.fitted(" · ".join(names), self._width - 15)
            if seen.passage.turn and not seen.passage.turn.is_heard_by(reading.view[0]):
                yield [(name, PLAIN), ("did not hear".rjust(15), self.palette.muted)]
                continue
            this, whole = wording.chance(total_logprob(tokens)), wording.chance(total_logprob(line))
            yield [(name, PLAIN), (this.rjust(7), PLAIN), (whole.rjust(8), self.palette.muted)]
            text = "".join(token.text for token in tokens)
            if text.strip() and seen.token and text.strip() != seen.token.text.strip():
                yield [(f"  for {wording.spelled(text.encode())}", self.palette.muted)]

    def _sequence(self, seen: Inspection, token: Token) -> Iterator[Cells]:
        total, line, muted = total_logprob(seen.line), seen.line, self.palette.muted
        if total is None or seen.stop.part == "header":
            return
        yield from self._heading("Line", counted(len(line), "token"))
        each = wording.chance(total / len(line))
        yield [("p ", muted), (wording.chance(total), PLAIN), ("  per token ", muted), (each, PLAIN)]
        here = next((n for n, other in enumerate(line) if other is seen.stop.token), None)
        start = max(min((here or 0) - self._width // 2, len(line) - self._width), 0)
        yield [
            (
                charts.column((surprise(other) or 0) / TALLEST_SURPRISE)[0],
                self.palette.accent if n == here else self.palette.bar,
            )
            for n, other in enumerate(line[start : start + self._width], start)
        ]
        so_far = [] if here is None else [("  up to here ", muted), (f"{total_logprob(line[: here + 1]):.1f}", PLAIN)]
        yield [("log p ", muted), (f"{total:.1f}", PLAIN), *so_far]

    def _turn(self, seen: Inspection) -> Iterator[Cells]:
        turn, events = seen.passage.turn, [*seen.passage.before, *seen.passage.after]
        if turn and turn.measures and seen.stop.part != "header":
            yield from self._heading("Measures")
            for name, value in turn.measures.items():
                yield [
                    (wording.fitted(wording.one_line(name), self._width - 9), self.palette.muted),
                    (f"{value:9.4g}", PLAIN),
                ]
        if events := [event for event in events if event.kind != "cues"]:
            yield from self._heading("Events")
            here = seen.passage.stops.index(seen.stop) - 1
            near = sorted(range(len(events)), key=lambda number: abs((events[number].token or 0) - here))
            for event in (events[number] for number in sorted(near[:MOST_EVENTS])):
                yield from self._note(f"◆ {wording.happened(event)}")

    def _alternative(self, other: Alternative) -> Cells:
        taken = bool(self.inspection and self.inspection.token and self.inspection.token.id == other.id)
        return self._bar(wording.spelled(other.spelling) if other.spelling else "(part)", other.logprob, taken=taken)

    def _bar(self, label: str, logprob: float | None, *, taken: bool) -> Cells:
        palette, label_width = self.palette, min(self._width * 2 // 5, 18)
        bar = charts.bar(0 if logprob is None else math.exp(logprob), self._width - label_width - 9)
        return [
            ("▸" if taken else " ", palette.accent),
            (wording.fitted(label, label_width), palette.accent + BOLD if taken else PLAIN),
            (f"{wording.chance(logprob):>7} ", PLAIN if taken else palette.muted),
            (bar, palette.accent if taken else palette.bar),
        ]

    def _heading(self, title: str, aside: str = "") -> Iterator[Cells]:
        if self._roomy:
            yield []
        rule = "─" * (self._width - len(title) - len(aside) - 1 - bool(aside))
        yield [(f"{title} ", BOLD), (rule, self.palette.faint), (f" {aside}" if aside else "", self.palette.muted)]

    def _note(self, text: str) -> Iterator[Cells]:
        return ([(row, self.palette.muted)] for row in wrap_text(text, self._width))
