"""One run: its script, the inspector and the timeline."""

import math

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Footer

from scriptsim.store.browsing import Place
from scriptsim.store.run import Run
from scriptsim.tui import beginnings, wording
from scriptsim.tui.background import tell, work
from scriptsim.tui.document import Document
from scriptsim.tui.panels import Looker, offered_panels
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.page import TALL
from scriptsim.tui.screens.reader import ReaderScreen
from scriptsim.tui.widgets.inspector import Inspector
from scriptsim.tui.widgets.legend import Legend
from scriptsim.tui.widgets.script_view import ScriptView
from scriptsim.tui.widgets.side_panel import SidePanel
from scriptsim.tui.widgets.timeline import Timeline
from scriptsim.tui.widgets.title import TopBar
from scriptsim.tui.widgets.transport import Transport

SPEEDS = (1, 2, 5, 10, 20, 40, 100, 500)  # tokens a second
MOST_FRAMES = 20  # a second; faster playback takes several tokens in each
MOST_COMPARABLE = 200


class ReplayScreen(ReaderScreen):
    HELP = (
        "The model predicts every token, whoever wrote it. Point at one to see what else it expected. "
        "In the inspector · is a space, ↵ a newline and \\xf0 part of a character. ¶ is where a model ended its line."
    )
    BINDINGS = [
        Binding("space", "play", "Play", tooltip="Play from the cursor, or pause"),
        Binding("plus", "speed(1)", "Faster", show=False),
        Binding("minus", "speed(-1)", "Slower", show=False),
        Binding("t", "timeline", "Timeline", tooltip="Show or hide it. Tab goes there, to pick a point"),
        Binding("m", "measure", "Measure", show=False, tooltip="The timeline's next measure"),
        Binding("p", "panel", "Panel", show=False, tooltip="Look inside the model. Tab goes there, to pick a row"),
        Binding("d", "compare", "Compare", show=False, tooltip="This run beside another"),
        Binding("R", "play_on", "Play on", show=False, tooltip="Resume the run; if it has finished, fork its end"),
    ]

    class Upstaged(Message):
        """Another scene is about to be played over this screen."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.views = [ScriptView(Document(run), self.pointed)]
        self.speed = 20
        self.inspector, self.timeline = Inspector(), Timeline(self.view.document)
        self.panel = SidePanel(self.view, self._legend_changed)
        self._title, self._legend, self._transport = TopBar(back=True), Legend(self.view), Transport()
        self._playback: Timer | None = None

    @property
    def run(self) -> Run:
        return self.view.document.run

    @property
    def state(self) -> str:
        if self._playback:
            return "▶ playing"
        if self.view.revealing:
            return "‖ paused"
        return "● following" if self.run.status == "running" and self.view.cursor == self.view.last_spot else "▷ play"

    def compose(self) -> ComposeResult:
        self.timeline.display = self.app.size.height >= TALL
        yield self._title
        yield Horizontal(Vertical(self.view, self.timeline), self.inspector, self.panel, id="reading")
        yield from self.compose_below()
        yield self._legend
        yield self._transport
        yield Footer(compact=True, show_command_palette=False)

    def compose_below(self) -> ComposeResult:
        yield from ()

    def on_mount(self) -> None:
        if self.run.status == "running":
            self.view.action_end()

    def update(self) -> None:
        run, view, raw = self.run, self.view, self.view.document.raw
        details = f"raw: {wording.view_name(raw)} · {wording.one_line(raw.reader)}" if raw else wording.origin(run)
        status = f"{wording.STATUS_MARKS[run.status]} {run.status}"
        self._title.show(wording.run_title(run), details or f"seed {run.seed}", status)
        self.inspector.show(view.inspect(view.hovered))
        self.panel.follow()
        self.timeline.point_at(view.cursor.turn)
        self._legend.repaint()
        self._transport.show(self.state, self.speed, view.cursor.turn, run.turn_count)

    def on_screen_suspend(self) -> None:
        self._pause()

    def on_transport_sought(self, event: Transport.Sought) -> None:
        self.view.go_to(Place(event.turn, -1))

    def on_timeline_picked(self, event: Timeline.Picked) -> None:
        self.view.go_to(Place(event.turn, -1))

    def action_play(self) -> None:
        if self._playback:
            self._pause()
            return
        self.view.revealing = True
        if self.view.cursor == self.view.last_spot:
            self.view.action_start()
        self._play()

    def action_speed(self, by: int) -> None:
        self.speed = SPEEDS[max(min(SPEEDS.index(self.speed) + by, len(SPEEDS) - 1), 0)]
        if self._playback:
            self._pause()
            self._play()
        self.update()

    def action_timeline(self) -> None:
        self.timeline.display = not self.timeline.display
        self.view.focus()

    def action_measure(self) -> None:
        if self.timeline.display:
            self.timeline.action_measure(1)
        else:
            self.action_timeline()

    def action_panel(self) -> None:
        def offer(panels: list[tuple[str, str, Looker]]) -> None:
            options: list[tuple[str, str, Looker | str]] = [*panels, ("inspector", "The stored numbers.", "inspector")]
            self.app.push_screen(Choose("Panel", options), self._open_panel)

        work(self, "panels", offered_panels, offer)

    def action_inspector(self) -> None:
        self.panel.open(None)
        super().action_inspector()

    def _open_panel(self, chosen: Looker | str | None) -> None:
        if chosen is not None:
            self.inspector.display = isinstance(chosen, str)
            self.panel.open(None if isinstance(chosen, str) else chosen)
            self.view.focus()
            self.update()

    def _legend_changed(self) -> None:
        self._legend.repaint()

    def action_compare(self) -> None:
        run = self.run
        others = [other for other in reversed(run.store.runs()) if other.id != run.id]
        others.sort(key=lambda other: (other.id != run.parent, other.parent != run.id, other.name != run.name))
        if not others:
            tell(self, "There is no other run to compare this with. Press f to fork it.")
            return
        options = [
            (wording.run_title(other), "its parent" if other.id == run.parent else wording.origin(other), other)
            for other in others[:MOST_COMPARABLE]
        ]
        self.app.push_screen(
            Choose("Compare with", options), lambda other: self.app.compare(run, other) if other else None
        )

    def action_play_on(self) -> None:
        self.app.perform(beginnings.playing_on(self.run))

    def action_back(self) -> None:
        if self.view.revealing:
            self._show_all()
        elif self.panel.display:
            self._open_panel("inspector")
        else:
            super().action_back()

    def _play(self) -> None:
        tokens = math.ceil(self.speed / MOST_FRAMES)
        self._playback = self.set_interval(tokens / self.speed, lambda: self._advance(tokens))
        self.view.repaint()
        self.update()

    def _advance(self, tokens: int) -> None:
        if self._playback:  # a tick may have been waiting behind the key that paused it
            self.view.action_step(tokens)
            if self.view.cursor == self.view.last_spot:
                self._show_all()

    def _pause(self) -> None:
        if self._playback:
            self._playback.stop()
            self._playback = None
            self.update()

    def _show_all(self) -> None:
        self.view.revealing = False
        self._pause()
        self.view.repaint()
        self.update()
