"""Every run in the database."""

import re

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Footer, Input, Static

from scriptsim.script.display import counted
from scriptsim.store import browsing
from scriptsim.store.run import Run
from scriptsim.store.store import Store
from scriptsim.tui import beginnings, wording
from scriptsim.tui.background import tell, work
from scriptsim.tui.document import Document
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.page import WIDE, Page
from scriptsim.tui.widgets.run_tree import RunTree
from scriptsim.tui.widgets.script_view import ScriptView
from scriptsim.tui.widgets.title import TopBar

POLL_SECONDS = 1.0
FILTERS = ("all runs", *wording.STATUS_MARKS, "forks", "sweeps")
FIRST_STEPS = """\
[b]No runs yet.[/]

Press [b $accent][@click=screen.new]n[/][/] to start a bundled scene and watch it being written.

Or, from the shell:
  [$primary]scriptsim run pirate-queen[/]                  play one to the end
  [$primary]scriptsim play pirate-queen --as Spiderman[/]  take a part in it"""


class LibraryScreen(Page):
    HELP = "Sweeps hold their runs, and runs hold their forks. ● running  ✓ finished  ‖ interrupted  ✗ failed"
    AUTO_FOCUS = "RunTree"
    BINDINGS = [
        Binding("n", "new", "New scene", tooltip="Play a bundled scene live"),
        Binding("slash", "search", "Search", tooltip="By name, id, setting, or anything said"),
        Binding("f", "filter", "Filter", tooltip="By status, or only forks or sweeps"),
        Binding("d", "compare", "Compare", tooltip="Mark a run, then press it again on another"),
        Binding("R", "play_on", "Play on", show=False, tooltip="Resume the run; if it has finished, fork its end"),
        Binding("escape", "clear", "Clear", show=False, tooltip="Drop the search, the filter and the mark"),
    ]

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._lister = Store(store.path)  # so that a long listing holds up no other read
        self._version = browsing.data_version(store)
        self._runs = store.runs()
        self._filter = FILTERS[0]
        self._saying: set[int] = set()
        self._title, self.runs = TopBar(), RunTree(self._show_preview)
        self._search = Input(placeholder="Search names, settings and lines", compact=True, id="search")
        self._preview = Vertical(id="preview")

    def compose(self) -> ComposeResult:
        yield self._title
        yield self._search
        yield Static(id="empty")
        yield Horizontal(self.runs, self._preview, id="shelves")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._list()
        self.set_interval(POLL_SECONDS, self._poll)

    def on_unmount(self) -> None:
        self._lister.close()

    def on_screen_resume(self) -> None:
        self._poll()

    def on_resize(self) -> None:
        self._show_preview()

    def on_run_tree_opened(self) -> None:
        if entry := self.runs.selected:
            self.app.replay(entry.run)

    def _show_preview(self) -> None:
        self._preview.display = self.size.width >= WIDE and self.runs.selected is not None
        if not (self._preview.display and (entry := self.runs.selected)):
            return
        if views := self._preview.query(ScriptView):
            view = views.first()
            if view.document.run.id == entry.run.id:
                view.document.catch_up()
                view.repaint()
                return
            view.show(Document(self._store.run(entry.run.id)))
        else:
            view = ScriptView(Document(self._store.run(entry.run.id)))
            self._preview.mount(view)
        view.scroll_to_turn(entry.run.fork_turn or 0)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._saying = set()
        self._list(unfold=True)
        pattern = re.compile(re.escape(event.value.strip()), re.IGNORECASE)

        def search() -> set[int]:
            with Store(self._store.path) as store:
                return browsing.runs_saying(store, pattern) if pattern.pattern else set()

        work(self, "search", search, self._add_found)

    def on_input_submitted(self) -> None:
        self._search.display = bool(self._search.value)
        self.runs.focus()

    def action_search(self) -> None:
        self._search.display = True
        self._search.focus()

    def action_filter(self) -> None:
        def choose(name: str | None) -> None:
            self._filter = name or self._filter
            self._list(unfold=True)

        counts = [f"{sum(_passes(run, name) for run in self._runs):,}" for name in FILTERS]
        options = list(zip(FILTERS, counts, FILTERS, strict=True))
        self.app.push_screen(Choose("Show", options, FILTERS.index(self._filter)), choose)

    def action_clear(self) -> None:
        self._filter, self.runs.marked, self._search.display = FILTERS[0], None, False
        self._search.clear()
        self._list()
        self.runs.focus()

    def action_new(self) -> None:
        def start(name: str | None) -> None:
            if name:
                self.app.perform(beginnings.new_scene(name, self._store))

        def offer(scenes: dict[str, str]) -> None:
            if self.is_active:
                options = [(name, " ".join(about.split()), name) for name, about in scenes.items()]
                self.app.push_screen(Choose("Start a scene", options), start)

        work(self, "scenes", beginnings.bundled_scenes, offer)

    def action_compare(self) -> None:
        if (entry := self.runs.selected) is None:
            return
        marked, self.runs.marked = self.runs.marked, None
        if marked is None:
            self.runs.marked = entry.run
            tell(self, f"Run {entry.run.id} is marked. Press d on another run to compare them.")
        elif marked.id != entry.run.id:
            self.app.clear_notifications()
            self.app.compare(marked, entry.run)
        self.runs.repaint()

    def action_play_on(self) -> None:
        if entry := self.runs.selected:
            self.app.perform(beginnings.playing_on(entry.run))

    def _poll(self) -> None:
        if not self.is_active or any(worker.name == "runs" and not worker.is_finished for worker in self.workers):
            return
        version = browsing.data_version(self._store)
        running = (self._store.run(run.id) for run in self._runs if run.status == "running")
        if version != self._version or any(run.status != "running" for run in running):  # a killed writer says nothing
            self._version = version
            work(self, "runs", self._lister.runs, self._replace_runs)

    def _replace_runs(self, runs: list[Run]) -> None:
        self._runs = runs
        self._list()

    def _add_found(self, saying: set[int]) -> None:
        self._saying = saying
        self._list(unfold=True)

    def _list(self, *, unfold: bool = False) -> None:
        words = self._search.value.casefold().split()
        narrowed = bool(words) or self._filter != FILTERS[0]
        runs = [run for run in self._runs if _passes(run, self._filter)]
        if words:
            runs = [run for run in runs if run.id in self._saying or _is_described_by(run, words)]
        self.runs.show(runs, unfold=unfold and narrowed)
        count = f"{len(runs):,} of " * narrowed + counted(len(self._runs), "run")
        state = count if self._filter == FILTERS[0] else f"{self._filter}: {count}"
        self._title.show("scriptsim", wording.one_line(self._store.path.name), state)
        empty = self.query_one("#empty", Static)
        empty.display = not runs
        if not runs:
            empty.update(
                Content.from_markup("No run matches. Press [b]esc[/] to see all." if self._runs else FIRST_STEPS)
            )


def _passes(run: Run, name: str) -> bool:
    return name in (FILTERS[0], run.status, run.parent and "forks", run.sweep and "sweeps")


def _is_described_by(run: Run, words: list[str]) -> bool:
    described = f"{run.id} {run.name} {run.status} seed={run.seed} {wording.origin(run)}".casefold()
    return all(word in described for word in words)
