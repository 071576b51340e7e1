"""The library's list of runs."""

from collections.abc import Callable, Sequence

from textual import events
from textual.binding import Binding
from textual.message import Message

from scriptsim.script.display import counted
from scriptsim.store.run import Run
from scriptsim.tui import lineage, wording
from scriptsim.tui.lineage import Entry, Sweep
from scriptsim.tui.palette import BOLD, PLAIN
from scriptsim.tui.widgets.painted import Cells
from scriptsim.tui.widgets.scrolled import Scrolled, filled

WIDE = 96  # cells, from which a row has the seed and the time


class RunTree(Scrolled):
    """`marked` is a run that waits to be compared."""

    BINDINGS = [
        Binding("enter", "open", "Open", tooltip="Replay the run, or unfold the sweep"),
        Binding("down,j", "move(1)", "Next run", show=False),
        Binding("up,k", "move(-1)", "Previous run", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("home,g", "move(-1000000000)", "First run", show=False),
        Binding("end,G", "move(1000000000)", "Last run", show=False),
        Binding("right,l", "fold(False)", "Unfold the sweep", show=False),
        Binding("left,h", "fold(True)", "Fold the sweep", show=False),
    ]

    class Opened(Message):
        """The selected run was chosen."""

    def __init__(self, moved: Callable[[], None]) -> None:
        super().__init__()
        self._moved = moved
        self.entries: list[Entry] = []
        self.marked: Run | None = None
        self._runs: Sequence[Run] = ()
        self._unfolded: set[int] = set()
        self._index = 0

    @property
    def selected(self) -> Entry | None:
        return self.entries[self._index] if self.entries else None

    @property
    def row_count(self) -> int:
        return len(self.entries)

    def show(self, runs: Sequence[Run], *, unfold: bool = False) -> None:
        """List these runs, keeping the selection if it is among them."""
        self._runs = runs
        if unfold:
            self._unfolded = {run.sweep for run in runs if run.sweep is not None}
        self._arrange(self.selected.key if self.selected else None)

    def row(self, index: int) -> Cells:
        entry, palette, width = self.entries[index], self.palette, self.size.width - 1
        run, item = entry.run, entry.item
        if isinstance(item, Sweep):
            number, mark, name = "", "▸" if entry.folded else "▾", wording.one_line(run.name)
            details, size = f"sweep {item.id} of {wording.one_line(', '.join(run.condition)) or 'repeats'}", ""
            size = counted(len(item.runs), "run")
        else:
            number, mark = str(run.id), wording.STATUS_MARKS[run.status]
            name = wording.one_line(run.name) if not entry.guide else ""
            details = wording.origin(run) or f"seed {run.seed}" * (width < WIDE or not name)
            size = counted(run.turn_count, "turn")
        seed = f"seed {run.seed}" if isinstance(item, Run) else ""
        right = f" {size:>12}" + (f"  {seed:<11}  {run.started_at[:16].replace('T', ' ')} " if width >= WIDE else " ")
        digits = len(str(self._runs[-1].id))
        left = [
            ("=" if self.marked and self.marked.id == entry.key else " ", palette.accent + BOLD),
            (f"{number:>{digits}} ", palette.muted),
            (entry.guide, palette.faint),
            (f"{mark} ", palette.muted if mark == wording.STATUS_MARKS["finished"] else palette.accent),
            (f"{name}  " if name else "", BOLD),
            (details, palette.muted if name else PLAIN),
        ]
        cells = [*filled(left, width - len(right)), (right, palette.muted)]
        return [(text, style + palette.selected) for text, style in cells] if index == self._index else cells

    def action_move(self, by: int) -> None:
        self._select(self._index + by)

    def action_page(self, by: int) -> None:
        self.action_move(by * max(self.size.height - 1, 1))

    def action_open(self) -> None:
        if (entry := self.selected) and isinstance(entry.item, Sweep):
            self.action_fold(not entry.folded)
        elif entry:
            self.post_message(self.Opened())

    def action_fold(self, fold: bool) -> None:
        if self.selected and (sweep := self.selected.run.sweep) is not None:
            self._unfolded = self._unfolded - {sweep} if fold else self._unfolded | {sweep}
            self._arrange(-sweep if fold else self.selected.key)

    def on_click(self, event: events.Click) -> None:
        if (index := self.row_at(event)) is not None:
            again = index == self._index
            self._select(index)
            if again:
                self.action_open()

    def _arrange(self, key: int | None) -> None:
        self.entries = list(lineage.entries(self._runs, self._unfolded))
        index = next((index for index, entry in enumerate(self.entries) if entry.key == key), 0)
        if index == self._index:  # leave it scrolled as it was
            self.repaint()
            self._moved()
        else:
            self._select(index)

    def _select(self, index: int) -> None:
        self._index = max(min(index, len(self.entries) - 1), 0)
        self.top = max(min(self.top, self._index), self._index + 1 - max(self.size.height, 1))
        self.repaint()
        self._moved()
