"""Ask for one line of text."""

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input, Static

from scriptsim.script.display import printable
from scriptsim.tui.screens.dialog import Dialog


class Ask(Dialog[str]):
    def __init__(self, heading: str, hint: str, about: str = "") -> None:
        super().__init__(heading, "enter go · esc cancel")
        self._hint, self._about = hint, about

    def body(self) -> ComposeResult:
        if self._about:
            yield Static(Content(printable(self._about)), id="about")
        yield Input(placeholder=self._hint, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.close(event.value)
