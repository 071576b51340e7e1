"""Plugins' panels: finding them, asking them, and painting the script as they say."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rich.style import Style

from scriptsim.script.sheets import Sheet
from scriptsim.store.reading import Reading
from scriptsim.store.run import Run
from scriptsim.store.store import Store
from scriptsim.tui.document import Document
from scriptsim.tui.palette import PLAIN, Palette
from scriptsim.tui.passage import Passage, Stop

EDGES, LABELS = (0.01, 0.03, 0.1, 0.3), ("<1%", "<3%", "<10%", "<30%", "more")

Looker = Callable[[Run, int, int], Sheet]  # given a reading's id, and a position in it

_looking = threading.Lock()


def offered_panels() -> list[tuple[str, str, Looker]]:
    """Each one's name and summary. Plugins are slow to load, so this waits for the first key that needs them."""
    from scriptsim.errors import PluginError
    from scriptsim.plugin import describing
    from scriptsim.plugin.calling import blamed_on
    from scriptsim.plugin.registry import Registered, registry

    def looker(found: Registered) -> Looker:
        def look(run: Run, reading: int, position: int) -> Sheet:
            with _looking, Store(run.store.path) as store, blamed_on(found):
                own = store.run(run.id)
                sheet = found.cls().look(own, next(one for one in own.readings if one.id == reading), position)
                if not isinstance(sheet, Sheet) or any(len(row) != len(sheet.columns) for row in sheet.rows):
                    raise PluginError(f"{found} must return a scriptsim.Sheet, with a cell for each column in a row.")
                return sheet

        return look

    return [(found.name, describing.summary(found), looker(found)) for found in registry().all("panel")]


@dataclass(frozen=True, eq=False)
class Painting:
    """Shares by position in one reading. A turn that is shown from another reading is matched by its text."""

    reading: Reading
    shares: Mapping[int, float]
    name = "share"
    meaning = "of the panel's row; r shows the header"

    def legend(self, document: Document, palette: Palette) -> Sequence[tuple[str, Style]]:
        return list(zip(LABELS, palette.heat, strict=True))

    def style(self, stop: Stop, passage: Passage, document: Document, palette: Palette) -> Style:
        if passage.reading and passage.reading.id == self.reading.id and stop.token:
            share = self.shares.get(stop.position, 0)
        elif stop.offset >= 0:
            first, tokens = document.tokens(self.reading, passage.index)
            same = (
                position
                for position, token in enumerate(tokens, first)
                if (token.turn, token.part) == (passage.index, stop.part) and stop.overlaps([(token.start, token.stop)])
            )
            share = sum(self.shares.get(position, 0) for position in same)
        else:
            return PLAIN
        return palette.heat[bisect_right(EDGES, share)]
