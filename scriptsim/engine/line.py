"""One speaker's line, as authors, feedback and decoder steps see it; and the branch, its unstored twin."""

from __future__ import annotations

import dataclasses
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from scriptsim.engine import noise
from scriptsim.engine.context import Context
from scriptsim.engine.decoder import decode
from scriptsim.engine.reading import ASIDE, FORGET, LiveReading
from scriptsim.engine.state import HAND_OVER, State, given_piece
from scriptsim.errors import PluginError, unknown
from scriptsim.plugin.options import Fault
from scriptsim.plugin.uses import Use, parse_uses
from scriptsim.scenario.changes import look_up
from scriptsim.script.log import HUMAN, Drawn, Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.tokens import DecoderNumbers, Prediction, Token
from scriptsim.script.turns import Turn
from scriptsim.script.vocabulary import Vocabulary

LONGEST_CHARACTER = 8  # tokens; only a model that writes invalid UTF-8 goes past this

Pick = tuple[int, DecoderNumbers | None]


class Line(Context):
    """The line that `author` is writing for `speaker`. It shows nothing from outside that speaker's view."""

    def __init__(self, state: State, by: str, speaker: str, author: str, turn: int | None = None) -> None:
        super().__init__(state, by, turn)
        if author not in state.scenario.all_authors and author != HUMAN:
            raise PluginError(f"{by} named {unknown('author', author, state.scenario.all_authors)}")
        self.speaker, self.author = speaker, author
        self._reading = state.reading(speaker, state.scenario.model_of(author))
        self._purpose = ""
        self._feedback = True
        self._decoder: Sequence[Use[Any]] | None = None

    @property
    def turn(self) -> Turn:
        """The line so far."""
        turns = self._state.script.turns
        return turns[self._index] if self._index < len(turns) else Turn(self._index, self.speaker, viewer=self.speaker)

    @property
    def turns(self) -> Sequence[Turn]:
        """The earlier turns that the speaker heard."""
        return [turn for turn in self._state.script.turns[: self._index] if turn.is_heard_by(self.speaker)]

    @property
    def tokens(self) -> Sequence[Token]:
        """The reading that the line is drawn from."""
        return self._reading.tape.tokens

    @property
    def vocabulary(self) -> Vocabulary:
        return self._reading.tape.vocabulary

    @property
    def ending_ids(self) -> frozenset[int]:
        """The tokens that would end the line."""
        return self._reading.tape.ending_ids

    @property
    def mid_character(self) -> bool:
        return self._reading.tape.mid_character

    @property
    def limit(self) -> int:
        """The most tokens that a drawn line may have."""
        return self._state.scenario.limits.tokens_per_turn

    @property
    def persona(self) -> str:
        return self._state.scenario.cast[self.speaker].character(self.speaker).persona

    @property
    def lines_written(self) -> int:
        """In how many earlier turns, anyone's, this author has had a hand."""
        return self._state.script.turns_by[self.author] - any(span.author == self.author for span in self.turn.spans)

    def setting(self, key: str) -> Any:
        """The value that a key such as `decoder.temperature` or `feedback.echo.gain` has for this line, or None."""
        return look_up(self._state.scenario, self.speaker, self.author, key)

    def notes(self, kind: str) -> Iterator[Event]:
        """The events of this kind that were noted on this speaker's lines, latest first."""
        events = reversed(self._state.script.events)
        return (event for event in events if event.kind == kind and event.data.get("speaker") == self.speaker)

    def random(self, purpose: str = "") -> random.Random:
        """A generator fixed by the seed, the purpose and the place in the line."""
        return noise.generator(self.seed, self._index, self.turn.draws, f"{self._purpose}:{purpose}")

    def ask(self, prompt: str = "", choices: Sequence[str] = ()) -> str | None:
        """Ask the person at the keyboard; None means that they have gone.

        Until there is an answer this leaves the plugin's method, which is then called again. So ask before you act.
        """
        return self._ask(self.speaker, prompt, choices)

    async def peek(self) -> Prediction:
        """What the model expects next. Peeking leaves no trace."""
        with self._reading.on_trial(keep=False):
            return (await self._reading.predict()).prediction

    def write(self, text: str, *, then: str | None = None) -> None:
        """Add text. With `then`, that author carries the line on."""
        self._require_open()
        text = text.removeprefix(self._reading.tape.lead)
        if then is not None:
            self.hand_to(then)
        if text:
            self._apply(given_piece(self._reading, self._index, self.author, text))

    async def draw(self, picks: Sequence[Pick] = ()) -> Piece:
        """Let the decoder add one token, or the few that spell one character. The token may end the line.

        `picks` are ids to take first, each with the decoder's numbers if a decoder chose it.
        """
        self._require_open()
        reading, pieces = self._reading, list[Piece]()
        with reading.on_trial(keep=True):
            while not pieces or reading.tape.mid_character:
                distribution = await reading.predict()
                if len(pieces) < len(picks):
                    id, numbers = picks[len(pieces)]
                else:
                    key = noise.key(self.seed, self._index, self.turn.draws + len(pieces), self._purpose)
                    id, numbers = await decode(distribution, *self._chain(), self, key)
                pieces.append(reading.tape.add_drawn(id, self.author, last=len(pieces) + 1 == LONGEST_CHARACTER))
                reading.tape.tokens[-1] = reading.tape.tokens[-1].scored(distribution.score(id), numbers)
                reading.scored += 1
        piece = dataclasses.replace(_joined(pieces), turn=self._index, tokens=tuple(self.tokens[-len(pieces) :]))
        self._apply(piece, drawn_by=reading)
        if piece.drawn and piece.drawn.ending:
            self.end("control" if piece.drawn.control else "newline")
        return piece

    def end(self, reason: str = "author") -> None:
        self._require_open()
        self._apply(TurnEnded(self._index, reason))

    def hand_to(self, author: str) -> None:
        """Let another author write the rest of this line."""
        self._record(HAND_OVER, {"author": Line(self._state, self._by, self.speaker, author).author})

    def aside(self, text: str, *, voice: str | None = None) -> None:
        """Between turns, put text into this speaker's view alone: as narration, or as a line of the speaker `voice`."""
        self._require_closed()
        self._record(ASIDE, {"text": str(text), "voice": voice and self.speakers[self.speakers.index(voice)]})

    def forget(self, turns: Collection[int]) -> None:
        """Between turns, take these turns out of what this speaker's model sees from now on."""
        self._require_closed()
        if turns:
            self._record(FORGET, {"turns": sorted(map(int, turns))})

    def branch(
        self,
        author: str | None = None,
        *,
        without: Collection[int] = (),
        replace: Mapping[int, str] | None = None,
        purpose: str = "",
        feedback: bool = True,
        decoder: object = None,
    ) -> Branch:
        """Start a trial continuation, by this author or another, with some turns left out or given other text.

        It draws with the scene's own noise unless it has a `purpose`, and with the line's decoder unless given one.
        """
        branch = Branch(self._state, self._by, self.speaker, author or self.author, self._index)
        source = self._reading if author is None else branch._reading
        if replace:
            branch._reading = self._state.fold(
                source.view, source.source.name, _replaced(self._state.script.log, replace)
            )
            branch._reading.adopt(source.tape.tokens[: source.scored])
            branch._reading.slot = source.slot.copy()
        else:
            branch._reading = source.copy(altered=bool(without))
        branch._reading.tape.windows.forget(without)
        branch._turn, branch._started = self.turn, self._is_started()
        branch._purpose, branch._feedback = purpose or self._purpose, feedback and self._feedback
        try:
            branch._decoder = self._decoder if decoder is None else parse_uses("decoder", decoder, None)
        except Fault as fault:
            raise PluginError(f"{self._by} asked for a faulty decoder: {fault}") from None
        return branch

    def _chain(self) -> tuple[list[Use[Any]], list[Use[Any]]]:
        scenario, observers = self._state.scenario, self._reading.observers
        steps = scenario.decoder_of(self.speaker, self.author) if self._decoder is None else self._decoder
        feedback = observers((self.speaker,), scenario.feedback_of(self.speaker)) if self._feedback else []
        return feedback, observers((self.speaker, self.author), steps)

    def _apply(self, entry: Entry, drawn_by: LiveReading | None = None) -> None:
        self._state.apply(entry, drawn_by=drawn_by)

    def _record(self, kind: str, data: Mapping[str, Any]) -> None:
        super()._record(kind, {**data, "speaker": self.speaker})

    def _is_started(self) -> bool:
        return self._index < len(self._state.script.turns)

    def _require_open(self) -> None:
        if not self._is_started() or self.turn.ended_by is not None:
            raise ValueError("the line is not open: it has not begun, or has ended")

    def _require_closed(self) -> None:
        if self._is_started() and self.turn.ended_by is None:
            raise ValueError("this can be done only between turns")


class Branch(Line):
    """A line that is never stored. It starts from its reading's cache, and its notes and changes go nowhere."""

    _turn: Turn
    _started: bool

    @property
    def turn(self) -> Turn:
        return self._turn

    def start_turn(self, speaker: str | None = None) -> None:
        """Write the cue of a new turn, by default for the branch's own speaker."""
        self._require_closed()
        self._index += self._started
        self._turn, self._started = Turn(self._index, speaker or self.speaker, viewer=self.speaker), True
        self._reading.tape.start_turn(self._index, self._turn.speaker)

    async def read(self) -> Sequence[Token]:
        """Tokenise and score what has been added, and give the tokens of the branch's latest turn."""
        tape = self._reading.tape
        tape.flush()
        await self._reading.settle()
        start, stop = tape.windows.extent(self._index, len(tape.ids))
        return tape.tokens[start:stop]

    async def score(self, text: str) -> Sequence[Token]:
        """Add text to the line, and give its tokens with their numbers."""
        offset = len(self.turn.text.encode())
        known = len(self._reading.tape.ids)
        self.write(text)
        await self.read()
        return [
            token
            for token in self.tokens[known:]
            if token.part == "line" and (token.stop > offset or token.start == offset)
        ]

    async def finish(self) -> Turn:
        """Draw until the line ends or reaches the limit."""
        while self.turn.ended_by is None:
            if self.turn.length >= self.limit:
                self.end("limit")
            else:
                await self.draw()
        return self.turn

    async def logits(self) -> Any:
        """The model's raw logits for the next token, as a torch tensor."""
        with self._reading.on_trial(keep=False):
            return (await self._reading.predict()).logits.clone()

    async def reread(self, turn: int) -> Sequence[Token]:
        """Score an earlier turn's own line tokens again, without the turns that the branch leaves out."""
        return await self._reading.reread(turn)

    def set(self, changes: Mapping[str, Any]) -> None:
        return None

    def end_scene(self, reason: str) -> None:
        return None

    def _apply(self, entry: Entry, drawn_by: LiveReading | None = None) -> None:
        if isinstance(entry, Piece):
            self._turn = self._turn.extended(entry)
        elif isinstance(entry, TurnEnded):
            self._turn = dataclasses.replace(self._turn, ended_by=entry.ended_by)
        if drawn_by is None:
            self._reading.follow(entry, self._turn)

    def _record(self, kind: str, data: Mapping[str, Any]) -> None:
        self._apply(Event(self._index, None, kind, self._by, {**data, "speaker": self.speaker}))

    def _is_started(self) -> bool:
        return self._started


def _joined(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    drawn = [piece.drawn for piece in pieces if piece.drawn]
    whole = Drawn(
        drawn[0].model,
        tuple(id for one in drawn for id in one.ids),
        "".join(one.lead for one in drawn),
        drawn[-1].ending,
        drawn[-1].control,
    )
    text, length = "".join(piece.text for piece in pieces), sum(piece.length for piece in pieces)
    return Piece(pieces[0].turn, pieces[0].author, text, length, whole)


def _replaced(log: Sequence[Entry], texts: Mapping[int, str]) -> Iterator[Entry]:
    for entry in log:
        if not (isinstance(entry, Piece) and entry.turn in texts):
            yield entry
        if isinstance(entry, TurnStarted) and entry.turn in texts:
            yield Piece(entry.turn, HUMAN, texts[entry.turn], 0)
