"""A plugin's table about the token under the cursor."""

from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.binding import Binding

from scriptsim.errors import ScriptsimError
from scriptsim.script.display import printable
from scriptsim.script.sheets import Sheet
from scriptsim.store.reading import Reading
from scriptsim.tui import wording
from scriptsim.tui.background import attempt
from scriptsim.tui.colourings import PROBABILITY, Colouring
from scriptsim.tui.palette import BOLD, PLAIN
from scriptsim.tui.panels import Looker, Painting
from scriptsim.tui.widgets.painted import Cells
from scriptsim.tui.widgets.script_view import ScriptView
from scriptsim.tui.widgets.scrolled import Scrolled, filled
from scriptsim.tui.wrapping import wrap_text

NOTHING = Sheet("", (), (), "Nothing was predicted here.")
LOADING = Sheet("", (), (), "Working. The first time, a model may have to load.")


class SidePanel(Scrolled):
    """It works on one token at a time, and then on wherever the cursor has got to. Meanwhile the old rows are grey."""

    BINDINGS = [
        Binding("down,j", "choose(1)", "Next row of the panel", show=False),
        Binding("up,k", "choose(-1)", "Previous row of the panel", show=False),
    ]

    def __init__(self, view: ScriptView, painted: Callable[[], None]) -> None:
        super().__init__()
        self.sheet, self.chosen, self.is_working = NOTHING, 0, False
        self._view, self._painted = view, painted
        self._look: Looker | None = None
        self._shown: object = None
        self._reading: Reading | None = None
        self._colouring: Colouring = PROBABILITY
        self._content: Sequence[Cells] = ()
        self._first_row = 0

    def open(self, look: Looker | None) -> None:
        self._look, self._shown, self.display = look, None, look is not None
        self.chosen = self.top = 0
        self._show(LOADING, None)
        self.follow()

    def follow(self) -> None:
        if self._look and not self.is_working and self._shown != self._wanted()[0]:
            self.is_working = True
            self.repaint()
            self.run_worker(self._catch_up(), "panel")

    def action_choose(self, by: int) -> None:
        self.chosen += by
        self._show(self.sheet, self._reading)
        row = self._first_row + self.chosen
        self.top = min(max(self.top, row + 1 - self.size.height), row if self.chosen else 0)
        self.repaint()

    def on_click(self, event: events.Click) -> None:
        if (row := self.row_at(event)) is not None and row >= self._first_row:
            self.action_choose(row - self._first_row - self.chosen)

    @property
    def row_count(self) -> int:
        return len(self._content)

    def row(self, index: int) -> Cells:
        return self._content[index]

    def paint(self) -> Iterator[Cells]:
        sheet, palette = self.sheet, self.palette
        ink = palette.faint if self.is_working else PLAIN
        table = [[wording.one_line(str(cell)) for cell in row] for row in (sheet.columns, *sheet.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        columns, *rows = [" ".join(map(wording.fitted, row, [n + 1 for n in widths])).rstrip() for row in table]
        content = [*self._wrapped(sheet.title, BOLD + ink), [(columns, palette.muted)]]
        self._first_row = len(content)
        for number, text in enumerate(rows):
            style = ink + palette.selected if number == self.chosen else ink
            content.append([(part, style) for part, _ in filled([(text, style)], self.size.width - 1)])
        self._content = [*content, *self._wrapped(sheet.note, palette.muted)]
        yield from super().paint()

    def _wrapped(self, text: str, style: Style) -> list[Cells]:
        return [[(row, style)] for row in wrap_text(printable(text), max(self.size.width - 2, 8)) if text]

    def _wanted(self) -> tuple[object, Reading | None, int]:
        seen = self._view.inspect()
        reading, position = (seen.passage.reading, seen.stop.position) if seen and seen.stop.token else (None, 0)
        return (self._look, reading and reading.id, position), reading, position

    async def _catch_up(self) -> None:
        while self._look and self._shown != (wanted := self._wanted())[0]:
            key, reading, position = wanted
            sheet = await self._ask(self._look, reading, position) if reading and position else NOTHING
            if key == self._wanted()[0]:
                self._shown = key
                self._show(sheet, reading)
        self.is_working = False
        self.repaint()

    async def _ask(self, look: Looker, reading: Reading, position: int) -> Sheet:
        run = self._view.document.run

        def job() -> Sheet:
            try:
                return look(run, reading.id, position)
            except ScriptsimError as error:  # in the panel, or it would be announced again at every key
                return Sheet("", (), (), str(error))

        return done.value if (done := await attempt(self, job)) else NOTHING

    def _show(self, sheet: Sheet, reading: Reading | None) -> None:
        view, self.sheet, self._reading = self._view, sheet, reading
        self.chosen = max(min(self.chosen, len(sheet.rows) - 1), 0)
        if not isinstance(view.colouring, Painting):
            self._colouring = view.colouring
        paints = reading is not None and self.chosen < len(sheet.paint)
        view.colouring = Painting(reading, sheet.paint[self.chosen]) if reading and paints else self._colouring
        view.repaint()
        self.repaint()
        self._painted()
