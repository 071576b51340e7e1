"""The one shared text, as a fold over the log."""

from collections import Counter, defaultdict
from dataclasses import replace

from scriptsim.script.log import Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.turns import Turn


class Script:
    """Turns and events so far. It only grows."""

    def __init__(self) -> None:
        self.log: list[Entry] = []
        self.turns: list[Turn] = []
        self.events: list[Event] = []
        self.events_at: dict[int, list[Event]] = defaultdict(list)
        self.events_of: dict[str, list[Event]] = defaultdict(list)
        self.turns_by: Counter[str] = Counter()  # in how many turns each author has written
        self.last_piece: Piece | None = None

    @property
    def open_turn(self) -> Turn | None:
        return self.turns[-1] if self.turns and self.turns[-1].ended_by is None else None

    @property
    def turn_index(self) -> int:
        """The index of the turn being written, or else of the next one."""
        return len(self.turns) - (self.open_turn is not None)

    def start(self, entry: TurnStarted, viewer: str | None, model: str | None) -> None:
        self.log.append(entry)
        self.turns.append(Turn(entry.turn, entry.speaker, entry.heard_by, viewer, model))
        self.last_piece = None

    def add(self, entry: Piece | TurnEnded | Event) -> None:
        self.log.append(entry)
        match entry:
            case Piece():
                if entry.text and all(span.author != entry.author for span in self.turns[-1].spans):
                    self.turns_by[entry.author] += 1
                self.turns[-1] = self.turns[-1].extended(entry)
                self.last_piece = entry
            case TurnEnded():
                self.settle(entry)
            case Event():
                self.events.append(entry)
                self.events_at[entry.turn].append(entry)
                self.events_of[entry.kind].append(entry)

    def settle(self, entry: TurnEnded) -> None:
        """Close a turn, or give a closed one its measures."""
        turn = self.turns[entry.turn]
        self.turns[entry.turn] = replace(turn, ended_by=entry.ended_by, measures=entry.measures, marks=entry.marks)
