"""Choose one thing from a list."""

from collections.abc import Sequence
from typing import TypeVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import OptionList, Static

from scriptsim.tui import wording
from scriptsim.tui.screens.dialog import Dialog

T = TypeVar("T")

ROW_WIDTH = 66


class Choose(Dialog[T]):
    """Each option is a name, a remark on it, and what choosing it gives."""

    def __init__(self, heading: str, options: Sequence[tuple[str, str, T]], first: int = 0) -> None:
        super().__init__(heading)
        self._options, self._first = options, first

    def body(self) -> ComposeResult:
        width = min(max(cell_len(name) for name, _, _ in self._options), ROW_WIDTH)
        prompts = [
            Content.assemble(wording.fitted(wording.one_line(name), width), (f"  {wording.one_line(remark)}", "dim"))
            for name, remark, _ in self._options
        ]
        yield OptionList(*prompts, compact=True)
        if any(cell_len(f"{name:<{width}}  {remark}") > ROW_WIDTH for name, remark, _ in self._options):
            yield Static(id="remark")

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = self._first

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        """Spell out an option that its row cuts short."""
        name, remark, _ = self._options[event.option_index]
        for spelled_out in self.query("#remark").results(Static):
            spelled_out.update(Content(wording.one_line(remark or name)))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(self._options[event.option_index][2])
