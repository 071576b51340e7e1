"""The base of the small screens that open over another."""

from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from scriptsim.tui import wording
from scriptsim.tui.screens.page import Page

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Escape, or a click outside it, dismisses it with None."""

    VERTICAL_BREAKPOINTS = Page.VERTICAL_BREAKPOINTS
    BINDINGS = [Binding("escape", "cancel", "Cancel")]

    def __init__(self, heading: str, keys: str | Content = "enter choose · esc cancel") -> None:
        super().__init__()
        self._heading, self._keys = heading, keys

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with VerticalGroup(id="dialog") as frame:
            frame.border_title = Content(wording.one_line(self._heading))
            yield from self.body()
            yield Static(self._keys, id="keys", markup=False)

    def action_cancel(self) -> None:
        self.close(None)

    def close(self, result: T | None) -> None:
        if self.is_active:  # a second key may already be on its way
            self.dismiss(result)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_cancel()
