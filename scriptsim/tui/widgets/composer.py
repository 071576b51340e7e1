"""Where a person writes a line, or the beginning of one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.message import Message
from textual.widgets import Input, Label, Select

from scriptsim.script.log import MODEL
from scriptsim.tui import wording
from scriptsim.tui.passage import NARRATION

if TYPE_CHECKING:
    from scriptsim.api.stage import Stage

CARRY_ON = "\\"
NEWLINE = "↵"
NOBODY = ""  # no speaker or author can have this name
HINT = "Write the line. End it with \\ to let the model carry on."
EARLY_HINT = "You can type now, and send it on your turn. Escape gives the other keys."


@dataclass(frozen=True)
class Writing:
    """Text for a speaker, whispered if it is `to` someone. The author `then` carries it on, or else the line ends."""

    speaker: str | None
    text: str
    to: str | None
    then: str | None

    def add_to(self, stage: Stage) -> None:
        question, turn, hearers = stage.question, stage.turn, (self.to and [self.to]) or None
        if question and question.speaker == self.speaker and not (self.to or self.then):
            stage.answer(self.text)
            return
        carries_on = turn is not None and turn.speaker == self.speaker and not self.to
        if self.speaker is None or not (carries_on or self.then):
            stage.say(self.speaker, self.text, to=hearers)
            return
        if not carries_on:
            stage.start_turn(self.speaker, to=hearers)
        joins_words = carries_on and turn and turn.text[-1:].strip() and self.text[:1].isalnum()
        stage.write(f" {self.text}" if joins_words else self.text, then=self.then)
        if not self.then:
            stage.end_turn()


class LineInput(Input):
    """One row, in which a mark stands for each newline. Textual's own drops all but the first row of a paste."""

    BINDINGS = [Binding("ctrl+j,shift+enter", "newline", "New row", key_display="^j")]

    def action_newline(self) -> None:
        self.insert_text_at_cursor(NEWLINE)

    def on_paste(self, event: events.Paste) -> None:
        event.text = NEWLINE.join(event.text.splitlines())


class Composer(VerticalGroup):
    BINDINGS = [
        Binding("escape", "close", "Cancel"),
        Binding("down", "speaker(1)", "Speaker", key_display="↑↓", priority=True, tooltip="Write as someone else"),
        Binding("up", "speaker(-1)", "Previous speaker", show=False, priority=True),
        Binding("tab", "cycle(True)", "Whisper, hand over", tooltip="Go to the choices above the line"),
        Binding("shift+tab", "cycle(False)", "Previous choice", show=False),
    ]

    @dataclass
    class Written(Message):
        writing: Writing

    class Closed(Message):
        """The person has finished with it."""

    def __init__(self, speakers: Iterable[str], authors: Iterable[str]) -> None:
        super().__init__()
        self._speakers = [*speakers, NOBODY]
        names = [(wording.one_line(name), name) for name in self._speakers[:-1]]
        self._speaker = _select("speaker", [*names, (NARRATION, NOBODY)])
        self._to = _select("to", [("everyone", NOBODY), *((f"{label} only", name) for label, name in names)])
        carriers = [(f"{wording.one_line(author)} carries on", author) for author in authors]
        self._then = _select("then", [("the line ends", NOBODY), *carriers])
        self._asked = False
        self.is_early = False  # open between the person's turns, so that typing ahead is not taken for commands
        self._input = LineInput(placeholder=HINT, compact=True, select_on_focus=False)

    def compose(self) -> ComposeResult:
        with HorizontalGroup():
            yield from (Label("as"), self._speaker, Label("to"), self._to, Label("then"), self._then)
        yield self._input

    def open(self, speaker: str | None, prompt: str = "", *, asked: bool = False) -> None:
        self.display, self._asked, self.is_early = True, asked, False
        if speaker in self._speakers and not self._input.value:
            self._speaker.value = speaker
        self._input.placeholder = wording.one_line(prompt) or HINT
        self._input.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "speaker" or self._input.has_focus  # in the lists, the arrows are the lists' own

    def action_cycle(self, onwards: bool) -> None:
        (self.screen.focus_next if onwards else self.screen.focus_previous)("Composer Select, Composer Input")

    def action_close(self) -> None:
        self.display = self.is_early = False
        self.post_message(self.Closed())

    def action_speaker(self, by: int) -> None:
        self._speaker.value = self._speakers[
            (self._speakers.index(str(self._speaker.value)) + by) % len(self._speakers)
        ]

    def on_select_changed(self) -> None:
        if self.display:
            self._input.focus()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        speaker, to, then = (str(select.value) or None for select in (self._speaker, self._to, self._then))
        text = event.value.replace(NEWLINE, "\n")
        if text.endswith(CARRY_ON):
            text, then = text.removesuffix(CARRY_ON), then or MODEL
        if self.is_early or not (text or then):
            return
        # A space at the end would give the model a token boundary that it never saw in training.
        self.post_message(self.Written(Writing(speaker, text.rstrip(" ") if then else text, to, then)))
        self._input.clear()
        self._to.value = self._then.value = NOBODY
        if self._asked:
            self.is_early, self._input.placeholder = True, EARLY_HINT
        else:
            self.action_close()


def _select(id: str, options: Iterable[tuple[str, str]]) -> Select[str]:
    return Select([(Content(label), value) for label, value in options], allow_blank=False, compact=True, id=id)
