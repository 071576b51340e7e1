"""What replay, live play and compare have in common: looking through a script."""

import re
from collections.abc import Callable, Sequence

from textual.binding import Binding

from scriptsim.store import browsing
from scriptsim.store.browsing import Place
from scriptsim.store.reading import Reading
from scriptsim.store.run import Run
from scriptsim.tui import wording
from scriptsim.tui.background import query, tell
from scriptsim.tui.colourings import COLOURINGS, SURPRISING, Colouring
from scriptsim.tui.contrast import Contrast
from scriptsim.tui.forking import Forking
from scriptsim.tui.screens.ask import Ask
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.page import Page
from scriptsim.tui.widgets.inspector import Inspector
from scriptsim.tui.widgets.script_view import ScriptView

POLL_SECONDS = 0.2
START, END = Place(0, -1), Place(2**62)

Finder = Callable[[Run, Place], Place | None]


class ReaderScreen(Page):
    """`views` are its scripts, and keys act on `view`."""

    AUTO_FOCUS = "ScriptView"
    BINDINGS = [
        Binding("c", "colour(1)", "Colour", tooltip="By probability, surprise, rank, author, echo…"),
        Binding("C", "colour(-1)", "Previous colouring", show=False),
        Binding("b", "contrast", "Contrast", show=False, tooltip="Colour by what another reading finds likelier"),
        Binding("r", "raw", "Raw", tooltip="Exactly what this speaker's model saw, or back"),
        Binding("v", "view", "View", show=False, tooltip="Choose any speaker's raw view"),
        Binding("slash", "search", "Search", tooltip="Find text in the script"),
        Binding("n", "match(False)", "Next match", show=False),
        Binding("N", "match(True)", "Previous match", show=False),
        Binding("s", "surprise(False)", "Next surprising token", show=False, tooltip="6 nats or more"),
        Binding("S", "surprise(True)", "Previous surprising token", show=False),
        Binding("o", "loop", "Start of the next loop", show=False),
        Binding("colon", "seek", "Go to a turn", show=False),
        Binding("f,enter", "fork", "Fork", tooltip="Play on from an alternative to this token"),
        Binding("e", "fork(True)", "Extend", show=False, tooltip="The top 50 alternatives as whole words"),
        Binding("a", "again", "Again", show=False, tooltip="Ask for this line again, as a fork"),
        Binding("i", "inspector", "Inspector", show=False, tooltip="Show or hide it. Tab goes there, to scroll"),
        Binding("escape", "back", "Back", show=False),
    ]

    views: Sequence[ScriptView]

    @property
    def view(self) -> ScriptView:
        return self.views[0]

    def update(self) -> None:
        """Bring everything around the scripts up to date with them."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.update()
        self.set_interval(POLL_SECONDS, self.catch_up)

    def catch_up(self) -> None:
        if self.is_current and [view for view in self.views if view.catch_up()]:
            self.update()

    def pointed(self, view: ScriptView) -> None:
        self.update()

    def on_script_view_chosen(self) -> None:
        self.action_fork()

    def on_inspector_chosen(self, event: Inspector.Chosen) -> None:
        Forking(self.app, event.inspection).offer(first=event.alternative)

    def action_colour(self, by: int) -> None:
        now = COLOURINGS.index(self.view.colouring) if self.view.colouring in COLOURINGS else -by
        self._colour(COLOURINGS[(now + by) % len(COLOURINGS)])

    def action_contrast(self) -> None:
        document = self.view.document
        own = document[self.view.cursor.turn].reading
        readers = dict.fromkeys(one.reader for one in document.run.readings if own and one.reader != own.reader)
        if not readers:
            tell(self, "There is no second reading to contrast. `scriptsim score` adds one.")
            return
        dialog = Choose("Contrast with the reading by", [(reader, "", reader) for reader in readers])
        self.app.push_screen(dialog, lambda reader: self._colour(Contrast(reader)) if reader else None)

    def _colour(self, colouring: Colouring) -> None:
        for view in self.views:
            view.colouring = colouring
            view.repaint()
        self.update()

    def action_raw(self) -> None:
        document = self.view.document
        if not document.run.readings:
            tell(self, "No model has read this run. `scriptsim score` adds a reading.")
        elif document.raw:
            self.view.show_raw(None)
        else:
            self.view.show_raw(document[self.view.cursor.turn].reading or document.run.readings[0])

    def action_view(self) -> None:
        view = self.view
        readings: list[Reading | None] = [None, *view.document.run.readings]
        options = [
            (f"{wording.view_name(reading)}, raw", f"read by {reading.reader}", number)
            if reading
            else ("The clean script", "each line as its own speaker read it", number)
            for number, reading in enumerate(readings)
        ]
        dialog = Choose("View", options, readings.index(view.document.raw))
        self.app.push_screen(dialog, lambda number: None if number is None else view.show_raw(readings[number]))

    def action_search(self) -> None:
        def search(text: str | None) -> None:
            if text is not None:
                for view in self.views:
                    view.sought = re.compile(re.escape(text), re.IGNORECASE) if text else None
                    view.repaint()
            if text:
                self.action_match(False)

        self.app.push_screen(Ask("Search", "text in any line; n and N go to the next and the previous"), search)

    def action_match(self, backwards: bool) -> None:
        if (pattern := self.view.sought) is None:
            self.action_search()
            return
        self._jump(
            lambda run, place: browsing.next_match(run, pattern, place, backwards=backwards),
            "No line holds that text.",
            backwards=backwards,
        )

    def action_surprise(self, backwards: bool) -> None:
        raw = self.view.document.raw

        def find(run: Run, place: Place) -> Place | None:
            within = next((reading for reading in run.readings if raw and reading.id == raw.id), None)
            return browsing.next_surprise(run, SURPRISING, place, within=within, backwards=backwards)

        self._jump(find, f"No token has a surprise of {SURPRISING:g} nats or more.", backwards=backwards)

    def action_loop(self) -> None:
        def find(run: Run, place: Place) -> Place | None:
            return next((start for start in browsing.loop_starts(run) if start > place), None)

        self._jump(find, "No loop was found in this run.")

    def action_seek(self) -> None:
        def seek(text: str | None) -> None:
            if text and text.strip().isdecimal():
                self.view.go_to(Place(int(text.strip()[:18]), -1))
            elif text:
                tell(self, f"{text!r} is not a turn's number.")

        self.app.push_screen(Ask("Go to a turn", f"0 to {max(self.view.document.run.turn_count - 1, 0)}"), seek)

    def action_fork(self, extended: bool = False) -> None:
        if seen := self.view.inspect():
            Forking(self.app, seen).offer(extended=extended)

    def action_again(self) -> None:
        if seen := self.view.inspect():
            Forking(self.app, seen).again()

    def action_inspector(self) -> None:
        for inspector in self.query(Inspector):
            inspector.display = not inspector.display
        self.view.focus()
        self.update()

    def action_back(self) -> None:
        self.app.go_back()

    def _jump(self, find: Finder, otherwise: str, *, backwards: bool = False) -> None:
        """Look onwards from the cursor, and then from the other end."""
        view, seen = self.view, self.view.inspect()
        origin = view.place
        if seen and origin.offset >= 0 and not backwards:  # what is sought may begin anywhere in this token
            origin = origin._replace(offset=max(seen.stop.stop - 1, origin.offset))
        query(
            self,
            "jump",
            view.document.run,
            lambda run: find(run, origin) or find(run, END if backwards else START),
            lambda place: view.go_to(place) if place else tell(self, otherwise),
        )
