"""Choose what comes next: an alternative, a whole word or any text."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from scriptsim.script.tokens import Alternative
from scriptsim.tui import charts, wording
from scriptsim.tui.background import attempt
from scriptsim.tui.beginnings import Choice
from scriptsim.tui.screens.dialog import Dialog

Word = Sequence[Alternative]

WORD_WIDTH, BAR_WIDTH, LEAD_IN = 24, 16, 56


class Alternatives(Dialog[Choice]):
    """`lead_in` is the text before, and `taken` is the id that the run has there. `extend` loads the model."""

    BINDINGS = [Binding("e", "extend", "Whole words")]

    def __init__(
        self,
        heading: str,
        lead_in: str,
        alternatives: Sequence[Alternative],
        *,
        taken: int | None = None,
        first: Alternative | None = None,
        extend: Callable[[], Sequence[Word]] | None = None,
        at_once: bool = False,
    ) -> None:
        words = " · [@click=screen.extend]e top 50 whole words[/]" if extend else ""
        super().__init__(heading, Content.from_markup(f"enter choose · tab type{words} · esc cancel"))
        self.words: Sequence[Word] = [[other] for other in alternatives if other.spelling]
        self._lead_in, self._taken, self._first = wording.one_line(lead_in), taken, first
        self._extend, self._at_once = extend, at_once

    def body(self) -> ComposeResult:
        lead_in = self._lead_in if len(self._lead_in) <= LEAD_IN else f"…{self._lead_in[-LEAD_IN:]}"
        yield Static(Content.assemble(lead_in, ("▁▁▁", "$accent")), id="about")
        yield OptionList(compact=True)
        yield Static(id="progress")
        yield Input(placeholder="or type any text, with its leading space", compact=True)

    def on_mount(self) -> None:
        self._list(next((n for n, word in enumerate(self.words) if word[0] == self._first), 0))
        if self._at_once:
            self.action_extend()

    def action_extend(self) -> None:
        if extend := self._extend:
            self._extend = None
            self.run_worker(self._load(extend), "whole words")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        word = self.words[event.option_index]
        self.close(Choice(b"".join(token.spelling for token in word), tuple(token.id for token in word)))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value:
            self.close(Choice(event.value.encode(errors="replace")))

    async def _load(self, extend: Callable[[], Sequence[Word]]) -> None:
        progress = self.query_one("#progress", Static)
        progress.update("Loading the model, to extend the top 50 to whole words…")
        progress.display = True
        done = await attempt(self, extend)
        progress.display = False
        if done:
            self.words = done.value
            self._list(self.query_one(OptionList).highlighted or 0)
        else:
            self._extend = extend

    def _list(self, highlighted: int) -> None:
        options = self.query_one(OptionList)
        options.set_options(map(self._prompt, self.words))
        options.highlighted = highlighted

    def _prompt(self, word: Word) -> Content:
        first, whole = word[0], sum(token.logprob for token in word)
        text = wording.fitted(wording.spelled(b"".join(token.spelling for token in word)), WORD_WIDTH)
        own = len(wording.spelled(first.spelling)) if len(word) == 1 or not first.partial else 0
        return Content.assemble(
            "▸" if first.id == self._taken else " ",
            (text[:own], "bold"),
            text[own:],
            f"{wording.chance(first.logprob):>7} ",
            (charts.bar(math.exp(first.logprob), BAR_WIDTH).ljust(BAR_WIDTH), "$primary"),
            (f" word {wording.chance(whole)}" if len(word) > 1 else "", "dim"),
        )
