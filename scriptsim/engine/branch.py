"""A branch: a line that is never stored."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from scriptsim.engine.continuations import Continuation, whole_words
from scriptsim.engine.decoder import decoded
from scriptsim.engine.distribution import Distribution
from scriptsim.engine.glimpse import Glimpse
from scriptsim.engine.line import Line
from scriptsim.engine.reading import LiveReading
from scriptsim.errors import PluginError
from scriptsim.plugin.options import Fault
from scriptsim.plugin.uses import parse_uses
from scriptsim.script.log import HUMAN, Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.tokens import Token
from scriptsim.script.turns import Turn

if TYPE_CHECKING:
    from torch import Tensor


class Branch(Line):
    """A trial continuation. It starts from its reading's cache, and its notes and changes go nowhere.

    Make one with `line.branch()` or `scene.branch()`.
    """

    def __init__(
        self,
        line: Line,
        author: str | None,
        without: Collection[int],
        replace: Mapping[int, str] | None,
        purpose: str,
        feedback: bool,
        decoder: object,
    ) -> None:
        state = line._state
        super().__init__(state, line._by, line.speaker, author or line.author, line._index)
        self._turn, self._started = line.turn, line._is_started()
        self._trail: list[tuple[Entry, Turn]] = list(line._trail) if isinstance(line, Branch) else []
        self._purpose, self._feedback = purpose or line._purpose, feedback and line._feedback
        try:
            self._decoder = line._decoder if decoder is None else parse_uses("decoder", decoder, None)
        except Fault as fault:
            raise PluginError(f"{self._by} asked for a faulty decoder: {fault}") from None

        same_model = self._reading.source is line._reading.source
        source = line._reading if same_model else self._reading
        if replace:
            self._reading = state.fold(source.view, source.source.name, _replaced(state.script.log, replace))
            self._reading.slot = source.slot.copy()
        else:
            self._reading = source.copy(altered=bool(without))
        for entry, turn in self._trail if replace or not same_model else ():
            self._reading.follow(entry, turn)
        if replace:
            self._reading.adopt(source.tape.tokens[: source.scored])
        self._reading.tape.windows.forget(without)

    @property
    def turn(self) -> Turn:
        return self._turn

    def start_turn(self, speaker: str | None = None, *, narration: bool = False) -> None:
        """Write the cue of a new turn: narration, or a line of this speaker or else of the branch's own."""
        self._require_closed()
        self._index += self._started
        speaker = None if narration else speaker or self.speaker
        self._turn, self._started = Turn(self._index, speaker, viewer=self.speaker), True
        self._apply(TurnStarted(self._index, speaker))

    def cue_of(self, speaker: str) -> str:
        """The text that begins this speaker's turns in the branch's view."""
        return self._reading.tape.cue_of(speaker)

    async def read(self) -> Sequence[Token]:
        """Tokenise and score what has been added, and give the tokens of the branch's latest turn."""
        tape = self._reading.tape
        tape.flush()
        await self._reading.settle()
        start, stop = tape.windows.extent(self._index, len(tape.ids))
        return tape.tokens[start:stop]

    async def score(self, text: str) -> Sequence[Token]:
        """Add text to the line, and give its tokens with their numbers."""
        offset, known = len(self.turn.text.encode()), len(self.tokens)
        self.write(text)
        await self.read()
        added = (token for token in self.tokens[known:] if token.part == "line")
        return [token for token in added if token.stop > offset or token.start == offset]

    async def words(self, count: int) -> list[Continuation]:
        """The likeliest next tokens, each extended greedily to a whole word."""
        reading, tape = self._reading, self._reading.tape
        with reading.on_trial(keep=False):
            await reading.predict()
            ids = tape.ids_in(tape.windows.next(len(tape.ids)), len(tape.ids))
        return await whole_words(reading.scheduler, reading.slot, ids, count)

    async def finish(self, tokens: int | None = None) -> Turn:
        """Draw until the line ends, or reaches the limit or has this many more tokens."""
        limit = self.limit if tokens is None else self.turn.length + tokens
        while self.turn.ended_by is None:
            if self.turn.length >= limit:
                self.end("limit")
            else:
                await self.draw()
        return self.turn

    async def ramble(self, id: int | None = None) -> Piece:
        """Draw a piece, or take this id, with nothing ending the line. Between turns it follows the last one's end."""
        if not self._started and self._index:
            self._index -= 1
            self._turn, self._started = self._state.script.turns[self._index], True
        piece = await self._draw([] if id is None else [(id, None)], may_end=False)
        self._turn = self._turn.extended(piece)
        return piece

    async def logits(self) -> Tensor:
        """The model's raw logits for the next token. A server's are log-probabilities."""
        with self._reading.on_trial(keep=False):
            return (await self._whole_row()).logits

    async def decoded(self) -> Tensor:
        """The logits for the next token as feedback and the decoder's steps leave them."""
        with self._reading.on_trial(keep=False):
            return await decoded(await self._whole_row(), *self._chain(), self)

    def set(self, changes: Mapping[str, Any]) -> None:
        return None

    def end_scene(self, reason: str) -> None:
        return None

    def _apply(self, entry: Entry, drawn_by: LiveReading | None = None) -> None:
        if isinstance(entry, Piece):
            self._turn = self._turn.extended(entry)
        elif isinstance(entry, TurnEnded):
            self._turn = dataclasses.replace(self._turn, ended_by=entry.ended_by)
        self._trail.append((entry, self._turn))
        if drawn_by is None:
            self._reading.follow(entry, self._turn)

    def _record(self, kind: str, data: Mapping[str, Any]) -> None:
        self._apply(Event(self._index, None, kind, self._by, {**data, "speaker": self.speaker}))

    async def _predict(self) -> Distribution | Glimpse:
        return await self._reading.predict()

    async def _whole_row(self) -> Distribution:
        predicted = await self._reading.predict()
        return await predicted.whole() if isinstance(predicted, Glimpse) else predicted

    def _is_started(self) -> bool:
        return self._started


def _replaced(log: Sequence[Entry], texts: Mapping[int, str]) -> Iterator[Entry]:
    for entry in log:
        if not (isinstance(entry, Piece) and entry.turn in texts):
            yield entry
        if isinstance(entry, TurnStarted) and entry.turn in texts:
            yield Piece(entry.turn, HUMAN, texts[entry.turn], 0)
