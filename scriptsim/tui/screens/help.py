"""Every key of the screen beneath."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from scriptsim.tui.keys import Key
from scriptsim.tui.screens.dialog import Dialog


class Help(Dialog[None]):
    BINDINGS = [Binding("question_mark,q", "cancel", "Close")]

    def __init__(self, about: str, keys: Sequence[Key]) -> None:
        super().__init__("Help", "↑↓ scroll · esc close")
        self._about, self._listed = about, keys

    def body(self) -> ComposeResult:
        rows = [
            Content.assemble(
                (f"{keys:>9}  ", "bold $accent"), f"{binding.description:<10}", (f"  {binding.tooltip}", "dim")
            )
            for keys, binding, _ in self._listed
        ]
        with VerticalScroll():
            yield Static(Content(self._about), id="about")
            yield Static(Content("\n").join(rows))
