"""Choose one thing from a list."""

from collections.abc import Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import OptionList

from scriptsim.tui import wording
from scriptsim.tui.screens.dialog import Dialog

T = TypeVar("T")


class Choose(Dialog[T]):
    """Each option is a name, a remark on it, and what choosing it gives."""

    def __init__(self, heading: str, options: Sequence[tuple[str, str, T]], first: int = 0) -> None:
        super().__init__(heading)
        self._options, self._first = options, first

    def body(self) -> ComposeResult:
        prompts = [
            Content.assemble(wording.one_line(name), (f"  {wording.one_line(remark)}", "dim"))
            for name, remark, _ in self._options
        ]
        yield OptionList(*prompts, compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = self._first

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(self._options[event.option_index][2])
