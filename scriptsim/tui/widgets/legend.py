"""What the colours mean."""

from collections.abc import Iterator

from rich.cells import cell_len

from scriptsim.tui import wording
from scriptsim.tui.palette import BOLD, PLAIN, SLID_OUT
from scriptsim.tui.widgets.painted import Cells, Painted
from scriptsim.tui.widgets.script_view import ScriptView


class Legend(Painted):
    def __init__(self, view: ScriptView) -> None:
        super().__init__()
        self._view = view

    def paint(self) -> Iterator[Cells]:
        colouring, document, palette = self._view.colouring, self._view.document, self.palette
        cells = [(f"{colouring.name} ", BOLD)]
        cells += [(f" {wording.one_line(label)} ", style) for label, style in colouring.legend(document, palette)]
        if document.raw and len(document.raw.windows) > 1:
            cells += [("  ", PLAIN), ("out of the window", palette.muted + SLID_OUT)]
        if sum(cell_len(text) for text, _ in cells) + len(colouring.meaning) + 2 <= self.size.width:
            cells.append((f"  {wording.one_line(colouring.meaning)}", palette.muted))
        yield cells

    async def on_click(self) -> None:
        await self.run_action("screen.colour(1)")
