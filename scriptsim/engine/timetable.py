"""Carry out the scenario's opening and events. What has been done is read from the log, so it survives a resume."""

from collections import defaultdict
from collections.abc import Awaitable, Callable

from scriptsim.engine import probes
from scriptsim.engine.state import ENTER, EXIT, NOTICE, SET, State, given_piece
from scriptsim.scenario.timetable import Given, Timed
from scriptsim.script.log import GIVEN, PROBE, SCENARIO, TurnEnded, TurnStarted

SAY, FORCE = "say", "force"


class Timetable:
    def __init__(self, state: State, assign_authors: Callable[[], Awaitable[None]]) -> None:
        self._state, self._assign_authors = state, assign_authors
        self._at: dict[int, list[tuple[int, Timed]]] = defaultdict(list)
        for number, event in sorted(enumerate(state.scenario.events), key=lambda pair: pair[1].token or 0):
            self._at[event.turn].append((number, event))
        self._probes = [(number, event) for number, event in enumerate(state.scenario.events) if event.probe]

    @property
    def in_opening(self) -> bool:
        return self._state.script.turn_index < len(self._state.scenario.opening)

    async def prepare_turn(self) -> None:
        """Make the exits, entrances and changes that come before the next turn, and then ask its probes."""
        state = self._state
        for number, event in self._now():
            for kind, speakers in ((EXIT, event.exit), (ENTER, event.enter)):
                if speakers and self._is_undone(number, kind):
                    state.record(kind, SCENARIO, {"speakers": speakers, "event": number})
            if event.set and event.token is None and self._is_undone(number, SET):
                state.set(event.set, SCENARIO, event=number)
        for number, event in self._probes:
            if event.probe and event.probes_at(state.script.turn_index) and self._is_undone(number, PROBE):
                await self._assign_authors()
                state.record(PROBE, SCENARIO, await probes.ask(state, event.probe) | {"event": number})

    def floor(self) -> Timed | None:
        """The event that names the next turn's speaker."""
        return next((event for _, event in self._now() if event.speaker), None)

    def say_given_turn(self) -> bool:
        """Say the next turn if the scenario gives it whole, and tell whether it did."""
        state = self._state
        if self.in_opening:
            say(state, state.scenario.opening[state.script.turn_index], SCENARIO)
            return True
        for number, event in self._now():
            if given := event.given:
                state.record(SAY, SCENARIO, {"speaker": given.speaker, "event": number})
                say(state, given, SCENARIO)
                return True
        return False

    def interrupt_line(self) -> bool:
        """Do what is due at this point of the open line, and tell whether there was anything."""
        state, turn, last = self._state, self._state.script.turns[-1], self._state.script.last_piece
        before = turn.length - (last.length if last else 0)
        done = len(state.script.log)
        for number, event in self._now():
            token = event.token or 0
            if event.set and event.token is not None and token <= turn.length and self._is_undone(number, SET):
                state.set(event.set, SCENARIO, event=number)
            reached = token == turn.length or before < token < turn.length
            if event.force and reached and turn.viewer and self._is_undone(number, FORCE):
                reading = state.reading(turn.viewer, turn.model)
                state.record(FORCE, SCENARIO, {"speaker": turn.speaker, "text": event.force, "event": number})
                state.apply(given_piece(reading, turn.index, SCENARIO, event.force.removeprefix(reading.tape.lead)))
        return len(state.script.log) > done

    def close_turn(self, index: int) -> None:
        """A change that the line was too short to reach is made now. Forced text is reported as missed."""
        for number, event in self._at.get(index, ()):
            if event.set and self._is_undone(number, SET, index):
                self._state.set(event.set, SCENARIO, index, event=number)
            if event.force and self._is_undone(number, FORCE, index):
                text = f"turn {index} never stood at token {event.token or 0}, so its text was not forced."
                self._state.record(NOTICE, SCENARIO, {"text": text}, index)

    def _now(self) -> list[tuple[int, Timed]]:
        return self._at.get(self._state.script.turn_index, [])

    def _is_undone(self, number: int, kind: str, index: int | None = None) -> bool:
        script = self._state.script
        done = script.events_at.get(script.turn_index if index is None else index, ())
        return not any(
            event.kind == kind and event.by == SCENARIO and event.data.get("event") == number for event in done
        )


def say(state: State, given: Given, author: str) -> None:
    """Add a whole turn."""
    index = state.script.turn_index
    state.apply(TurnStarted(index, given.speaker, state.hearers(given.speaker, given.to)))
    turn = state.script.turns[index]
    if given.text:
        state.apply(given_piece(state.reading(turn.viewer) if turn.viewer else None, index, author, given.text))
    state.apply(TurnEnded(index, GIVEN))
