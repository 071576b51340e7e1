"""Two runs side by side, from where they part."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.events import DescendantFocus
from textual.widgets import Footer

from scriptsim.store import browsing
from scriptsim.store.browsing import Place
from scriptsim.store.run import Run
from scriptsim.tui import wording
from scriptsim.tui.document import Document
from scriptsim.tui.inspection import Inspection
from scriptsim.tui.screens.page import TALL
from scriptsim.tui.screens.reader import ReaderScreen
from scriptsim.tui.widgets.inspector import Inspector
from scriptsim.tui.widgets.legend import Legend
from scriptsim.tui.widgets.script_view import ScriptView
from scriptsim.tui.widgets.title import Title, TopBar


class CompareScreen(ReaderScreen):
    HELP = "What the two runs share is grey. The other side keeps to the same turn as the cursor."
    BINDINGS = [
        Binding("tab", "switch", "Other side"),
        Binding("p", "parting", "Parting", tooltip="Go to where the runs part"),
        Binding("r", "raw", "Raw", show=False, tooltip="Exactly what this speaker's model saw, or back"),
        Binding("slash", "search", "Search", show=False, tooltip="Find text in the script"),
        Binding("i", "inspector", "Inspector", tooltip="Show or hide them"),
    ]

    def __init__(self, one: Run, other: Run) -> None:
        super().__init__()
        documents = [Document(run) for run in sorted((one, other), key=lambda run: run.id)]
        self.parting = browsing.parting(documents[0].run, documents[1].run)
        self.views = [ScriptView(document, self.pointed, shared_until=self.parting) for document in documents]
        self._side = 0
        self._panes = [(Title(), view, Title(), Inspector()) for view in self.views]
        self._legend = Legend(self.view)

    @property
    def view(self) -> ScriptView:
        return self.views[self._side]

    def compose(self) -> ComposeResult:
        one, other = (view.document.run.id for view in self.views)
        where = f"they part in turn {self.parting.turn}" if self.parting else "their scripts are the same"
        yield TopBar(f"Runs {one} and {other}", where, back=True)
        for *_, inspector in self._panes:
            inspector.display, inspector.can_focus = self.app.size.height >= TALL, False
        yield Horizontal(*(Vertical(*pane, classes="side") for pane in self._panes), id="reading")
        yield self._legend
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.action_parting()

    def update(self) -> None:
        for title, view, numbers, inspector in self._panes:
            run, seen = view.document.run, view.inspect(view.hovered)
            mark = "▸ " if view is self.view else ""
            details = "raw" if view.document.raw else wording.origin(run) or f"seed {run.seed}"
            title.show(f"{mark}run {run.id}", f"{details} · {wording.one_line(run.name)}")
            numbers.display = not inspector.display
            numbers.show(*_summary(seen))
            inspector.show(seen)
        self._legend.repaint()

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if isinstance(event.widget, ScriptView):
            self._side = self.views.index(event.widget)
            self.update()

    def pointed(self, view: ScriptView) -> None:
        leader, follower = self.view, self.views[1 - self._side]
        if view is leader and not leader.hovered:
            if self.parting is None or leader.place <= self.parting:
                follower.go_to(leader.place)
            elif follower.cursor.turn != leader.cursor.turn:
                follower.go_to(Place(leader.cursor.turn, -1))
        self.update()

    def action_switch(self) -> None:
        self.views[1 - self._side].focus()

    def action_parting(self) -> None:
        place = self.parting or Place(0, -1)
        for view in self.views:
            view.scroll_to_turn(place.turn - 1)
            view.go_to(place)


def _summary(seen: Inspection | None) -> tuple[str, str]:
    if seen is None or seen.token is None or seen.token.logprob is None:
        return "", ""
    chance, rank = wording.chance(seen.token.logprob), wording.rank(seen.token.rank)
    return wording.spelled(seen.spelling), f"p {chance}  rank {rank}"
