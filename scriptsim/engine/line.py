"""One speaker's line, as authors, feedback and decoder steps see it."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scriptsim.engine import noise
from scriptsim.engine.context import Context
from scriptsim.engine.decoder import decode
from scriptsim.engine.distribution import Distribution
from scriptsim.engine.glimpse import Glimpse
from scriptsim.engine.reading import ASIDE, FORGET, LiveReading
from scriptsim.engine.served_decoder import decode_served
from scriptsim.engine.state import HAND_OVER, State, given_piece
from scriptsim.errors import PluginError, unknown
from scriptsim.models.served import SERVER_PICKED
from scriptsim.plugin.kinds import Roles, Turns
from scriptsim.plugin.uses import Use
from scriptsim.scenario.steering import steps_for
from scriptsim.script.log import HUMAN, Entry, Event, Piece, TurnEnded
from scriptsim.script.tokens import DecoderNumbers, Prediction, Score, Token
from scriptsim.script.turns import Turn
from scriptsim.script.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scriptsim.engine.branch import Branch

LONGEST_CHARACTER = 8  # tokens; only a model that writes invalid UTF-8 goes past this

Pick = tuple[int, DecoderNumbers | None]


class Line(Context):
    """The line that `author` is writing for `speaker`. It shows nothing from outside that speaker's view."""

    def __init__(self, state: State, by: str, speaker: str, author: str, turn: int | None = None) -> None:
        super().__init__(state, by, turn)
        self.speaker, self.author = speaker, self._known(author)
        self._reading = state.reading(speaker, state.scenario.model_of(author))
        self._unfinished: Piece | None = None  # the tokens so far of a character being drawn
        self._is_drawing = False
        self._purpose = ""
        self._feedback = True
        self._decoder: Sequence[Use[Any]] | None = None

    @property
    def turn(self) -> Turn:
        """The line so far."""
        turns = self._state.script.turns
        return turns[self._index] if self._is_started() else Turn(self._index, self.speaker, viewer=self.speaker)

    @property
    def text(self) -> str:
        """The line's text, up to any `partial` character."""
        return self.turn.text + (self._unfinished.text if self._unfinished else "")

    @property
    def partial(self) -> bytes:
        """The bytes so far of a character that takes several tokens."""
        return self._reading.tape.partial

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
    def limit(self) -> int:
        """The most tokens that a drawn line may have."""
        return self._state.scenario.limits.tokens_per_turn

    @property
    def persona(self) -> str:
        return self._state.scenario.cast[self.speaker].character(self.speaker).persona

    @property
    def header(self) -> str:
        """What the speaker's view begins with, as text: the setting, personas and the speaker's own secret."""
        return self._state.headers[self.speaker]

    @property
    def steps(self) -> Sequence[Use[Any]]:
        """What is to act on this line's logits, in order: roles and feedback that steer, then the decoder's steps."""
        return steps_for(self._state.scenario, self.speaker, self.author)

    @property
    def lines_written(self) -> int:
        """In how many earlier turns, anyone's, this author has had a hand."""
        return self._state.script.turns_by[self.author] - any(span.author == self.author for span in self.turn.spans)

    def setting(self, key: str) -> Any:
        """What a key under `decoder`, `feedback` or `limits` is set to for this line, or None."""
        return self._state.scenario.setting_for(self.speaker, self.author, key)

    def notes(self, kind: str) -> Iterator[Event]:
        """The events of this kind that were noted on this speaker's lines, latest first."""
        events = reversed(self._state.script.events_of.get(kind, ()))
        return (event for event in events if event.data.get("speaker") == self.speaker)

    def random(self, purpose: str = "") -> random.Random:
        """A generator fixed by the seed, the purpose and the place in the line."""
        return noise.generator(self.seed, self._index, self._draws(), f"{self._purpose}:{purpose}")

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
        piece = await self._draw(picks, may_end=True)
        self._apply(piece, drawn_by=self._reading)
        if piece.drawn and piece.drawn.ending:
            self.end("control" if piece.drawn.control else "newline")
        return piece

    def end(self, reason: str = "author") -> None:
        self._require_open()
        self._apply(TurnEnded(self._index, str(reason)))

    def hand_to(self, author: str) -> None:
        """Let another author write the rest of this line."""
        self._record(HAND_OVER, {"author": self._known(author)})

    def aside(self, text: str, *, voice: str | None = None) -> None:
        """Between turns, put text into this speaker's view alone: as narration, or as a line of the speaker `voice`."""
        self._require_closed()
        if voice is not None and voice not in self.speakers:
            raise ValueError(unknown("speaker", voice, self.speakers))
        self._record(ASIDE, {"text": str(text), "voice": voice})

    def forget(self, turns: Collection[int]) -> None:
        """Between turns, take these turns out of what this speaker's model sees from now on."""
        self._require_closed()
        if turns:
            self._record(FORGET, {"turns": sorted(map(int, turns))})

    def note_server_picked(self, model: str, settings: Mapping[str, Any]) -> None:
        """Store that a server picked in the decoder's place: once in a turn for the same settings, even on a branch."""
        script = self._state.script
        data = {"model": model, "settings": dict(settings), "speaker": self.speaker}
        if not any(
            one.kind == SERVER_PICKED and one.data == data for one in script.events_at.get(script.turn_index, ())
        ):
            self._state.record(SERVER_PICKED, self.author, data)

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
        from scriptsim.engine.branch import Branch

        return Branch(self, author, without, replace, purpose, feedback, decoder)

    async def _draw(self, picks: Sequence[Pick], *, may_end: bool) -> Piece:
        reading, tape, count = self._reading, self._reading.tape, 0
        self._is_drawing = True
        try:
            with reading.on_trial(keep=True):
                while self._unfinished is None or tape.partial:
                    distribution = await self._predict()
                    if count < len(picks):
                        id, numbers = picks[count]
                    elif isinstance(distribution, Glimpse):
                        id, numbers = await decode_served(distribution, *self._chain(), self, self._key(0))
                    else:
                        id, numbers = await decode(distribution, *self._chain(), self, self._key(0))
                    score = distribution.score(id)
                    score = score if isinstance(score, Score) else await score
                    ends = may_end and id in tape.ending_ids and (count < len(picks) or not await self._runs_on(id))
                    count += 1
                    added = tape.add_drawn(id, self.author, ends=ends, last=count == LONGEST_CHARACTER)
                    tape.tokens[-1] = tape.tokens[-1].scored(score, numbers)
                    reading.scored += 1
                    self._unfinished = self._unfinished.joined(added) if self._unfinished else added
            return replace(self._unfinished, turn=self._index, tokens=tuple(tape.tokens[-count:]))
        finally:
            self._unfinished, self._is_drawing = None, False

    async def _predict(self) -> Distribution | Glimpse:
        reading = self._reading
        reading.drafter = reading.drafter or self._state.models.drafter(reading.scheduler, self._state.drafts)
        predicting = reading.predict(self._key, self.limit - self.turn.length)
        if behind := [other.settle() for other in self._state.behind() if other is not reading]:
            return (await asyncio.gather(predicting, asyncio.gather(*behind)))[0]  # they read in the same pass
        return await predicting

    def _key(self, ahead: int) -> int:
        return noise.key(self.seed, self._index, self._draws() + ahead, self._purpose)

    async def _runs_on(self, id: int) -> bool:
        policy = self._state.scenario.turns
        if type(policy.plugin).runs_on is Turns.runs_on or self.partial or id in self.vocabulary.controls.values():
            return False
        return bool(await policy.call(policy.plugin.runs_on, self, id))

    def _draws(self) -> int:
        drawn = self._unfinished.drawn if self._unfinished else None
        return self.turn.draws + (len(drawn.ids) if drawn else 0)

    def _chain(self) -> tuple[list[Use[Any]], list[Use[Any]]]:
        """What steers the logits, then the decoder's steps."""
        scenario, observers = self._state.scenario, self._reading.observers
        steps = scenario.decoder_of(self.speaker, self.author) if self._decoder is None else self._decoder
        roles = [roles for roles in scenario.roles if type(roles.plugin).steer is not Roles.steer]
        feedback = observers((self.speaker,), scenario.feedback_of(self.speaker)) if self._feedback else []
        return [*roles, *feedback], observers((self.speaker, self.author), steps)

    def _known(self, author: str) -> str:
        if author not in self._state.scenario.all_authors and author != HUMAN:
            raise PluginError(f"{self._by} named {unknown('author', author, self._state.scenario.all_authors)}")
        return author

    def _asker(self) -> str:
        return self.speaker

    def _apply(self, entry: Entry, drawn_by: LiveReading | None = None) -> None:
        self._state.apply(entry, drawn_by=drawn_by)

    def _record(self, kind: str, data: Mapping[str, Any]) -> None:
        super()._record(kind, {**data, "speaker": self.speaker})

    def _is_started(self) -> bool:
        return self._index < len(self._state.script.turns)

    def _require_open(self) -> None:
        if self._is_drawing:
            raise ValueError("a token is being drawn, so the line cannot change. Steer the logits, or be an author")
        if not self._is_started() or self.turn.ended_by is not None:
            raise ValueError("the line is not open: it has not begun, or has ended")

    def _require_closed(self) -> None:
        if self._is_started() and self.turn.ended_by is None:
            raise ValueError("this can be done only between turns")
