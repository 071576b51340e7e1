"""The whole scene, as roles, turn policies, stop conditions and measures see it."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator, Mapping, Sequence

from scriptsim.engine import noise
from scriptsim.engine.branch import Branch
from scriptsim.engine.context import Context
from scriptsim.engine.line import Line
from scriptsim.engine.reading import CUE
from scriptsim.models.opened import OpenModel, open_checkpoint
from scriptsim.scenario.schema import Scenario
from scriptsim.script.log import MODEL, Event, Piece
from scriptsim.script.tape import Tape
from scriptsim.script.tokens import Prediction, Token, ranges_through
from scriptsim.script.turns import Turn


class Scene(Context):
    """A scene as it plays."""

    @property
    def scenario(self) -> Scenario:
        """The settings as they now stand."""
        return self._state.scenario

    @property
    def turns(self) -> Sequence[Turn]:
        """Every turn so far, the one being written included."""
        return self._state.script.turns

    @property
    def turn(self) -> Turn | None:
        """The turn being written, if there is one."""
        return self._state.script.open_turn

    @property
    def turn_index(self) -> int:
        """The index of the turn being written, or else of the next."""
        return self._state.script.turn_index

    @property
    def played(self) -> int:
        """How many turns have ended since the opening."""
        return max(self.turn_index - len(self.scenario.opening), 0)

    @property
    def last_turn(self) -> Turn | None:
        """The latest ended turn that had a speaker."""
        return next((turn for turn in reversed(self.turns) if turn.speaker and turn.ended_by), None)

    @property
    def events(self) -> Sequence[Event]:
        return self._state.script.events

    @property
    def turn_events(self) -> Sequence[Event]:
        """The events of the turn being written, or else of the next."""
        return self._state.script.events_at.get(self.turn_index, ())

    @property
    def available(self) -> Sequence[str]:
        """The speakers who are on stage and not muted."""
        return self._state.available()

    @property
    def seconds(self) -> float:
        """How long the run has been playing."""
        return self._state.seconds

    def notes(self, kind: str) -> Iterator[Event]:
        """The events of this kind, latest first."""
        return reversed(self._state.script.events_of.get(kind, ()))

    def author_of(self, speaker: str) -> str:
        """The speaker's author for this turn, once every role has had its `assign`."""
        return self._state.authors[speaker]

    def random(self, purpose: str = "", *, turn: int | None = None) -> random.Random:
        """A generator fixed by the seed, this plugin, the purpose and the place in the script (or the given turn)."""
        length = self.turn.length if self.turn and turn is None else 0
        return noise.generator(self.seed, self.turn_index if turn is None else turn, length, f"{self._by}:{purpose}")

    def tokens(self, turn: Turn) -> Sequence[Token]:
        """An ended turn's line tokens, in its home reading."""
        if turn.viewer is None:
            return ()
        return _line_tokens(self._state.reading(turn.viewer, turn.model).tape, turn)

    async def tokens_by(self, turn: Turn, model: str) -> Sequence[Token]:
        """The same in another model's reading of that view, such as one of the scenario's `readers`."""
        if turn.viewer is None:
            return ()
        reading = self._state.reading(turn.viewer, model)
        await reading.settle()
        return _line_tokens(reading.tape, turn)

    def in_view(self, turn: Turn) -> Mapping[int, Token]:
        """An ended turn's last line token, after all that its home reading's model then had in view, by position."""
        if turn.viewer is None:
            return {}
        tape = self._state.reading(turn.viewer, turn.model).tape
        line = [n for n in range(*tape.windows.extent(turn.index, len(tape.ids))) if tape.tokens[n].part == "line"]
        ranges = ranges_through(tape.windows.all, line[-1]) if line else []
        return {position: tape.tokens[position] for extent in ranges for position in range(*extent)}

    def open_model(self, turn: Turn) -> OpenModel:
        """The model of a turn's home reading, with its edits, as a plain transformers network."""
        return open_checkpoint(self._state.reading(turn.viewer or self.speakers[0], turn.model).source.checkpoint)

    async def peek(self, author: str = MODEL) -> Prediction:
        """What this author's model expects next in the line being written."""
        if self.turn is None or self.turn.viewer is None:
            raise ValueError("no line is being written, so there is nothing to peek at. Use a branch")
        return await Line(self._state, self._by, self.turn.viewer, author).peek()

    def branch(
        self,
        speaker: str,
        author: str | None = None,
        *,
        without: Collection[int] = (),
        replace: Mapping[int, str] | None = None,
    ) -> Branch:
        """A trial continuation of this speaker's view. See `Line.branch`."""
        line = Line(self._state, self._by, speaker, author or self.author_of(speaker))
        return line.branch(without=without, replace=replace)

    async def reread(self, turn: Turn, *, without: Collection[int]) -> Sequence[Token]:
        """Score an ended turn's own line tokens again, with these earlier turns left out."""
        if turn.viewer is None:
            return ()
        reading = self._state.reading(turn.viewer, turn.model).copy(altered=True)
        reading.tape.windows.forget(without)
        return await reading.reread(turn.index)

    def keep_cue(self, branch: Branch, pieces: Sequence[Piece]) -> None:
        """Have the next turn begin with the cue that a branch drew with `ramble`, if the turn is that speaker's."""
        tokens = [token for piece in pieces for token in piece.tokens]
        reading = self._state.reading(branch.speaker, self.model_of(branch.author))
        reading.cue_numbers = [token.decoder for token in tokens]
        text, ids = "".join(token.text for token in tokens), [token.id for token in tokens]
        self._record(
            CUE,
            {
                "speaker": branch.speaker,
                "author": branch.author,
                "model": reading.source.name,
                "text": text,
                "ids": ids,
            },
        )

    def drop_cache(self, speaker: str, author: str) -> Sequence[Token]:
        """Make this author's model read the speaker's view again from the start. Give the tokens that it will read."""
        reading = self._state.reading(speaker, self.model_of(author))
        reading.slot, tape = reading.scheduler.new_slot(shares=False), reading.tape
        ranges = tape.windows.next(len(tape.ids)).ranges(len(tape.ids))
        return [token for start, stop in ranges for token in tape.tokens[start:stop]]


def _line_tokens(tape: Tape, turn: Turn) -> list[Token]:
    start, stop = tape.windows.extent(turn.index, len(tape.ids))
    return [token for token in tape.tokens[start:stop] if token.part == "line"]
