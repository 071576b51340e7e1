"""One view as one model's tokens, built from the log by a grammar. The numbers are filled in by the engine."""

from __future__ import annotations

import codecs
import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from scriptsim.errors import ScenarioError
from scriptsim.script.grammar import Frame, Grammar, Marker
from scriptsim.script.log import FORMAT, SCENARIO, Drawn, Piece
from scriptsim.script.segments import Segment, tokenise
from scriptsim.script.tokens import Part, Token, Window
from scriptsim.script.vocabulary import Vocabulary
from scriptsim.script.windows import Windows

LEAST_ROOM = 4  # tokens of context that a header must leave
NEWLINE = re.compile(r"[\r\n]")


@lru_cache(maxsize=16)
def ending_ids(vocabulary: Vocabulary, ends_at: str) -> frozenset[int]:
    """The tokens that end a drawn line."""
    if ends_at == "eos":
        return frozenset(vocabulary.controls[spelling] for spelling in vocabulary.eos)
    newlines = (id for id, spelling in enumerate(vocabulary.token_bytes) if b"\n" in spelling or b"\r" in spelling)
    return frozenset([*vocabulary.controls.values(), *(newlines if ends_at == "newline" else ())])


@dataclass(frozen=True)
class _Place:
    """Where the tape has got to in the line being written."""

    frame: Frame
    turn: int | None = None
    speaker: str | None = None
    offset: int = 0
    begun: bool = False
    ending: str = ""
    undecoded: bytes = b""


class Tape:
    """Given text waits in `pending` until its turn ends or this tape draws. Drawn ids go on as they are."""

    def __init__(
        self, model: str, vocabulary: Vocabulary, grammar: Grammar, labels: Mapping[str, str], viewer: str, limit: int
    ) -> None:
        self.model, self.vocabulary, self.grammar, self.viewer = model, vocabulary, grammar, viewer
        self.ending_ids = ending_ids(vocabulary, grammar.ends_at)
        self.tokens: list[Token] = []
        self.ids: list[int] = []
        self.windows = Windows(limit)
        self.pending: list[Segment] = []
        self._labels = labels
        self._place = _Place(Frame())
        self._owed: tuple[Marker, ...] = ()  # what is missing of the last separator

    def copy(self) -> Tape:
        twin = copy.copy(self)
        twin.tokens, twin.ids, twin.pending = list(self.tokens), list(self.ids), list(self.pending)
        twin.windows = self.windows.copy()
        return twin

    def checkpoint(self) -> Callable[[], None]:
        """Give a function that takes back all tokens added to the open line after now."""
        count, windows, header = len(self.ids), len(self.windows.all), self.windows.header
        pending, place, changed = list(self.pending), self._place, self.windows.changed

        def rewind() -> None:
            del self.tokens[count:], self.ids[count:], self.windows.all[windows:]
            self.pending, self._place, self.windows.changed, self.windows.header = pending, place, changed, header

        return rewind

    @property
    def lead(self) -> str:
        """The space that the format still owes between the cue and the line."""
        return "" if self._place.begun else self._place.frame.lead

    @property
    def partial(self) -> bytes:
        return self._place.undecoded

    def cue_of(self, speaker: str | None) -> str:
        return "".join(self._spelled(marker, speaker) for marker in self._frame_of(speaker).cue)

    def ids_in(self, window: Window, stop: int) -> list[int]:
        ids: list[int] = []
        for start, end in window.ranges(stop):
            ids += self.ids[start:end]
        return ids

    def write_header(self, text: str) -> None:
        self._queue(self.grammar.start, "header", SCENARIO)
        if text:
            self._queue_unspoken(text, self.grammar.header, None, SCENARIO)
        tokens = list(tokenise(self.pending, self.vocabulary))
        if len(tokens) + LEAST_ROOM > self.windows.limit:
            raise ScenarioError(
                f"the header of {self.viewer}'s view takes {len(tokens)} tokens, and {self.model} has a context of "
                f"{self.windows.limit}. Shorten the setting, personas or secret."
            )
        self.flush()

    def write_aside(self, text: str, speaker: str | None, author: str) -> None:
        """Add text that is in no turn, framed as narration or as a line of `speaker`."""
        self.windows.start_block(len(self.ids), None)
        self._queue_unspoken(text, self._frame_of(speaker), speaker, author)
        self.flush()

    def start_turn(self, turn: int, speaker: str | None) -> None:
        frame = self._frame_of(speaker)
        self.windows.start_block(len(self.ids), turn)
        if not frame.cue and not self._place.begun:
            self._queue(self._owed, "header", SCENARIO)
            self._owed = ()
        self._place = _Place(frame, turn, speaker)
        self._queue((*self._owed, *frame.cue), "cue", FORMAT, speaker)
        self._owed = ()

    def start_drawn_turn(self, turn: int, speaker: str | None, ids: Sequence[int], author: str) -> None:
        """Start a turn with a cue that was drawn from this tape."""
        self.windows.start_block(len(self.ids), turn)
        self._place, self._owed = _Place(self._frame_of(speaker), turn, speaker), ()
        texts = codecs.getincrementaldecoder("utf-8")("replace")
        for id in ids:
            self._append(Token(id, texts.decode(self.vocabulary.token_bytes[id]), "cue", turn, speaker, author))

    def replace_gap(self, gap: str) -> None:
        """Put this, as another model drew it, between the last turn and the next cue."""
        self._owed = (Marker("text", gap),)

    def add_given(self, piece: Piece, *, verbatim: bool) -> None:
        """Add text that this tape did not draw. A `verbatim` drawn piece keeps its writer's spacing and ending."""
        place, drawn = self._place, piece.drawn if verbatim else None
        line = Segment(piece.text, "line", place.turn, place.speaker, piece.author, place.offset, spoken=True)
        if not drawn and not piece.text:
            return
        self.pending.append(line._replace(text=drawn.lead if drawn else self.lead, spoken=False))
        self.pending.extend(line.indented() if place.frame.indent and not drawn else [line])
        offset = place.offset + len(piece.text.encode())
        if drawn and drawn.ending:
            control = drawn.control and drawn.ending in self.vocabulary.controls
            self.pending.append(
                line._replace(text=drawn.ending, part="end", offset=offset, spoken=False, control=control)
            )
        self._place = replace(place, offset=offset, begun=True, ending=drawn.ending if drawn else "")

    def add_drawn(self, id: int, author: str, *, ends: bool, last: bool) -> Piece:
        """Add a drawn token, and give what it adds to the line. After the `last` one no partial character is left."""
        self.flush()
        place, spelling = self._place, self.vocabulary.token_bytes[id]
        data = place.undecoded + spelling
        text, used = codecs.utf_8_decode(data, "replace", last or ends)
        control = ends and self.vocabulary.controls.get(spelling.decode(errors="replace")) == id
        cut = len(text)
        if control:
            cut -= len(spelling.decode())
        elif ends and (newline := NEWLINE.search(text)):
            cut = newline.start()
        lead = self.lead if text[:cut].startswith(self.lead) else ""
        spoken, ending = text[len(lead) : cut], text[cut:]
        stop = place.offset + len(spoken.encode())
        self._append(Token(id, text, "end" if ends else "line", place.turn, place.speaker, author, place.offset, stop))
        self._place = replace(place, offset=stop, begun=place.begun or bool(text), ending=ending, undecoded=data[used:])
        return Piece(place.turn or 0, author, spoken, int(not ends), Drawn(self.model, (id,), lead, ending, control))

    def end_turn(self) -> None:
        place = self._place
        separator = (*place.frame.end, Marker("text", place.frame.gap))
        if place.ending:
            self._owed = _missing(separator, place.ending)
        else:
            self._queue(place.frame.end, "end", FORMAT)
            self._owed = separator[-1:]
        self.flush()
        self._place = _Place(Frame(), begun=True)

    def flush(self) -> None:
        pending, self.pending = self.pending, []
        for token in tokenise(pending, self.vocabulary):
            self._append(token)

    def _append(self, token: Token) -> None:
        index = len(self.ids)
        if index == self.windows.header and token.part == "header" and token.author == SCENARIO:
            self.windows.header += 1
        else:
            self.windows.admit(index)
        self.tokens.append(token)
        self.ids.append(token.id)

    def _frame_of(self, speaker: str | None) -> Frame:
        return self.grammar.frame(None if speaker is None else self._labels[speaker], own=speaker == self.viewer)

    def _spelled(self, marker: Marker, speaker: str | None) -> str:
        return self._labels.get(speaker or "", "") if marker.kind == "label" else marker.text

    def _queue(self, markers: Iterable[Marker], part: Part, author: str, labelled: str | None = None) -> None:
        place = self._place
        for marker in markers:
            text, control = self._spelled(marker, labelled), marker.kind == "control"
            self.pending.append(Segment(text, part, place.turn, place.speaker, author, place.offset, control=control))

    def _queue_unspoken(self, text: str, frame: Frame, speaker: str | None, author: str) -> None:
        self._queue((*self._owed, *frame.cue, Marker("text", frame.lead)), "header", author, speaker)
        body = Segment(text, "header", None, None, author)
        self.pending.extend(body.indented() if frame.indent else [body])
        self._queue(frame.end, "header", author)
        self._owed = (Marker("text", frame.gap),)


def _missing(separator: tuple[Marker, ...], ending: str) -> tuple[Marker, ...]:
    """The rest of the separator, after as much of it as the drawn ending already spells."""
    atoms: list[Marker] = []
    for marker in separator:
        atoms += [Marker("text", character) for character in marker.text] if marker.kind == "text" else [marker]
    spelled = (n for n in range(len(atoms), -1, -1) if ending.endswith("".join(atom.text for atom in atoms[:n])))
    return tuple(atoms[next(spelled) :])
