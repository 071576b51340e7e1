"""A reading while its scene plays: a tape, and the cache that scores it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from scriptsim.engine.distribution import Distribution
from scriptsim.engine.drafts import Drafter, Keys
from scriptsim.engine.glimpse import Glimpse
from scriptsim.engine.served_scheduler import AnyScheduler
from scriptsim.engine.slot import Slot, common_prefix
from scriptsim.models.loading import LoadedModel
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.kinds import Observer
from scriptsim.plugin.uses import Use
from scriptsim.script.log import Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.tape import Tape
from scriptsim.script.tokens import DecoderNumbers, Token
from scriptsim.script.turns import Turn
from scriptsim.store.writer import SavedReading

ASIDE, FORGET, CUE = "aside", "forget", "cue"


class LiveReading:
    """The first `scored` tokens of the tape have their numbers."""

    def __init__(self, scheduler: AnyScheduler, view: tuple[str, ...], tape: Tape, *, verbatim: bool) -> None:
        self.scheduler, self.view, self.tape = scheduler, view, tape
        self.scored = 0
        self.saved: SavedReading | None = None
        self.slot = scheduler.new_slot()
        self.drafter: Drafter | None = None
        self.cue_numbers: list[DecoderNumbers | None] = []
        self._cue: Event | None = None
        self._verbatim = verbatim
        self._altered_slot: Slot | None = None
        self._observers: dict[tuple[object, ...], tuple[Use[Any], int]] = {}

    @property
    def source(self) -> LoadedModel:
        return self.scheduler.model

    def copy(self, view: tuple[str, ...] | None = None, *, altered: bool = False) -> LiveReading:
        """Copies with an `altered` past share one cache, so that asking again after each token stays cheap."""
        twin = LiveReading(self.scheduler, view or self.view, self.tape.copy(), verbatim=self._verbatim)
        twin.scored, twin.tape.viewer = self.scored, twin.view[0]
        twin._cue, twin.cue_numbers = self._cue, self.cue_numbers
        if altered:
            twin.slot = self._altered_slot = self._altered_slot or self.slot.copy()
        else:
            twin.slot = self.slot.copy()
        return twin

    def follow(self, entry: Entry, turn: Turn | None) -> None:
        """Take in a log entry, if this view's speakers were there for it."""
        if isinstance(entry, Event):
            if entry.kind in (ASIDE, FORGET, CUE) and entry.data["speaker"] in self.view:
                self._follow_event(entry)
        elif turn is None or not turn.is_heard_by(self.view[0]):
            return
        elif isinstance(entry, TurnStarted):
            self._start_turn(entry)
        elif isinstance(entry, TurnEnded):
            self.tape.end_turn()
        else:
            self._follow_piece(entry, turn)

    def _follow_event(self, event: Event) -> None:
        self._cue = event if event.kind == CUE else None  # anything else changes what the cue was drawn after
        if event.kind == ASIDE:
            self.tape.write_aside(event.data["text"], event.data["voice"], event.by)
        elif event.kind == FORGET:
            self.tape.windows.forget(event.data["turns"])

    def _start_turn(self, entry: TurnStarted) -> None:
        tape, cue, numbers, self._cue, self.cue_numbers = self.tape, self._cue, self.cue_numbers, None, []
        drawn = cue.data["text"] if cue and cue.turn == entry.turn else ""
        if cue and drawn.strip() and drawn.lstrip() == tape.cue_of(entry.speaker):
            if cue.data["model"] == self.source.name:
                tape.start_drawn_turn(entry.turn, entry.speaker, cue.data["ids"], cue.data["author"])
                for position, decoder in enumerate(numbers, len(tape.ids) - len(numbers)):
                    tape.tokens[position] = tape.tokens[position]._replace(decoder=decoder)
                return
            if self._verbatim:
                tape.replace_gap(drawn.removesuffix(drawn.lstrip()))
        tape.start_turn(entry.turn, entry.speaker)

    def _follow_piece(self, piece: Piece, turn: Turn) -> None:
        if piece.drawn and piece.drawn.model == self.source.name and turn.viewer in self.view:
            for count, id in enumerate(piece.drawn.ids, 1):
                last = count == len(piece.drawn.ids)
                self.tape.add_drawn(id, piece.author, ends=last and bool(piece.drawn.ending), last=last)
        else:
            self.tape.add_given(piece, verbatim=self._verbatim)

    def adopt(self, known: Sequence[Token]) -> int:
        """Take the numbers of tokens that were scored after the same ids, and say how many those are."""
        tokens, start = self.tape.tokens, self.scored
        self.scored = max(start, common_prefix([token.id for token in known], self.tape.ids))
        for position in range(start, self.scored):
            old, new = known[position], tokens[position]
            if score := old.score:
                tokens[position] = new.scored(score, old.decoder if old.author == new.author else None)
        return self.scored

    async def settle(self) -> None:
        """Score every token on the tape."""
        while self.scored < len(self.tape.ids):
            await self._score_window()

    async def predict(self, keys: Keys | None = None, draws_left: int = 0) -> Distribution | Glimpse:
        """Tokenise and score all that is pending, and give the distribution of the next token.

        Given the `keys` of the coming draws, it drafts some of those that are left.
        """
        self.tape.flush()
        count, windows = len(self.tape.ids), self.tape.windows
        window = windows.next(count)
        while self.scored < count and windows.at(self.scored) is not window:
            await self._score_window()
        drafter, ids, draft = self.drafter if keys else None, self.tape.ids_in(window, count), None
        if drafter and keys:
            drafter.settle(self.tape)
            if not (len(ids) in self.slot.after and self.slot.ids[: len(ids)] == ids):
                draft = await drafter.guess(self.tape, ids, keys, draws_left - 1)
        distribution = await self._score(ids, count, predict=True, draft=draft or ())
        if drafter and draft:
            drafter.keep(len(self.slot.ids) - len(ids))
        assert distribution is not None
        return distribution

    async def reread(self, turn: int) -> list[Token]:
        """Score a turn's line tokens afresh, after only what is still remembered of the window that it ended in."""
        tape = self.tape
        start, stop = tape.windows.extent(turn, len(tape.ids))
        line = [position for position in range(start, stop) if tape.tokens[position].part == "line"]
        if not line:
            return []
        ranges = [(0, tape.windows.header), *tape.windows.remembered(tape.windows.at(line[-1]), line[-1] + 1)]
        positions = [position for start, stop in ranges for position in range(start, stop)]
        first = max(bisect_left(positions, line[0]), 1)
        scores, _ = await self.scheduler.read(self.slot, [tape.ids[n] for n in positions], first, predict=False)
        return [tape.tokens[position].scored(score) for position, score in zip(positions[first:], scores, strict=True)]

    @contextmanager
    def on_trial(self, *, keep: bool) -> Iterator[None]:
        """Take back what is added to the tape in this block, unless it is to be kept and the block completes."""
        rewind = self.tape.checkpoint()
        try:
            yield
        except BaseException:
            keep = False
            raise
        finally:
            if not keep:
                rewind()
                self.scored = min(self.scored, len(self.tape.ids))
                self._observers = {key: held for key, held in self._observers.items() if held[1] <= self.scored}

    def observers(self, owner: tuple[str, ...], uses: Sequence[Use[Any]]) -> list[Use[Any]]:
        """The owner's own instances of these plugins, each having observed every scored token."""
        instances = []
        for place, wanted in enumerate(uses):
            if type(wanted.plugin).observe is Observer.observe:
                instances.append(wanted)
                continue
            key = (*owner, wanted.name, sum(other.name == wanted.name for other in islice(uses, place)))
            instance, seen = self._observers.get(key, (None, 0))
            if instance is None or instance != wanted:
                instance, seen = wanted.fresh(), 0
            with blamed_on(instance):
                for token in self.tape.tokens[seen : self.scored]:
                    instance.plugin.observe(token)
            self._observers[key] = (instance, self.scored)
            instances.append(instance)
        return instances

    async def _score_window(self) -> None:
        windows = self.tape.windows
        window = windows.at(self.scored)
        stop = windows.stop_of(window, len(self.tape.ids))
        await self._score(self.tape.ids_in(window, stop), stop, predict=False)

    async def _score(
        self, ids: list[int], stop: int, *, predict: bool, draft: Sequence[int] = ()
    ) -> Distribution | Glimpse | None:
        """Score the tokens up to `stop`, which end these ids."""
        start = max(self.scored, 1)  # nothing predicts the first token
        first = len(ids) - (stop - start)
        scores, distribution = await self.scheduler.read(self.slot, ids, first, predict=predict, draft=draft)
        for position, score in enumerate(scores, start):
            token = self.tape.tokens[position]
            self.tape.tokens[position] = token.scored(score, token.decoder)
        self.scored = stop
        return distribution
