"""Write a script to the terminal, a piece at a time."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from rich.cells import cell_len
from rich.segment import Segment, Segments
from rich.style import Style

from scriptsim.cli import output
from scriptsim.script.display import describe_changes, describe_probe, printable
from scriptsim.script.log import HUMAN, SCENARIO, Entry, Event, Piece, TurnEnded, TurnStarted

COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")
INDENT = "  "
UNLIKELY = 0.05
WORD_ROOM = 12  # a word arrives in pieces, so a line breaks once less than this is left


class Transcript:
    """In a terminal, speakers are coloured, lines wrap, and tokens that the model found unlikely are underlined."""

    def __init__(self, speakers: Sequence[str]) -> None:
        self._console = output.console()
        self._is_terminal = self._console.is_terminal
        self._colours = {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(speakers)}
        self._column = 0
        self._narrating = False
        self._held: list[str] = []

    def buffered(self) -> AbstractContextManager[object]:
        """Write all at once on leaving the block."""
        return self._console

    def add(self, entry: Entry) -> None:
        match entry:
            case TurnStarted(speaker=speaker, heard_by=heard_by):
                self._narrating = speaker is None
                hearers = [name for name in heard_by or () if name != speaker]
                self._print(speaker or "", f"bold {self._colours.get(speaker or '', '')}")
                if heard_by is not None:
                    self._print(f"{' ' * bool(speaker)}(to {', '.join(hearers) or 'nobody'})", "dim")
                self._print(": " if speaker else " (" if heard_by is not None else "(", "bold" if speaker else "italic")
            case Piece(text=text, tokens=tokens):
                unlikely = any((token.probability or 1) < UNLIKELY for token in tokens)
                self._print_wrapped(text, "italic" if self._narrating else "underline" if unlikely else "")
            case TurnEnded():
                self._print(")" if self._narrating else "", "italic")
                self.finish_line()
            case Event() if description := _describe(entry):
                self._held.append(description)
                if entry.token is None:
                    self.finish_line()

    def break_line(self) -> None:
        """Make room for a prompt in the middle of a line."""
        if self._column and self._is_terminal:
            self._print("\n")

    def finish_line(self) -> None:
        if self._column:
            self._print("\n\n")
        for text in self._held:
            self._print(f"[{text}]\n\n", "dim")
        self._held.clear()

    def _print_wrapped(self, text: str, style: str) -> None:
        text = text.replace("\n", f"\n{INDENT}")
        for number, word in enumerate(text.split(" ") if self._is_terminal else [text]):
            if number:
                full = self._column + max(cell_len(word), WORD_ROOM) >= self._console.width
                self._print(f"\n{INDENT}" if full else " ")
            self._print(word, style)

    def _print(self, text: str, style: str = "") -> None:
        if text := printable(text):
            if self._is_terminal:
                self._console.print(Segments([Segment(text, Style.parse(style))]), end="", crop=False)
            else:  # Rich would take longer over a token than the store does
                print(text, end="", flush=True)
            self._column = cell_len(text.rpartition("\n")[2]) + (0 if "\n" in text else self._column)


def _describe(event: Event) -> str | None:
    """The events that a reader of the script needs. The export has them all."""
    match event.kind:
        case "enter" | "exit":
            return f"{event.kind.capitalize()} {', '.join(event.data['speakers'])}"
        case "roles":
            casting = ", ".join(f"{author} writes {speaker}" for speaker, author in event.data["authors"].items())
            return f"{event.by}: {casting}"
        case "probe":
            return describe_probe(event.data)
        case "set" if event.by in (SCENARIO, HUMAN):
            return f"{event.by} sets {describe_changes(event.data['changes'].items())}"
    return None
