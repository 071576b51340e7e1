"""The scene loop: pick the speaker; pick the author; extend by a token; until a stop condition holds.

Each step leaves the state whole, so that it can be stored, and a resumed run takes the same next step.
"""

from collections.abc import Collection, Mapping

from scriptsim.engine.line import Line
from scriptsim.engine.measuring import Measuring
from scriptsim.engine.scene import Scene
from scriptsim.engine.state import HAND_OVER, State
from scriptsim.engine.timetable import Timetable
from scriptsim.errors import PluginError
from scriptsim.plugin.kinds import Feedback, Roles
from scriptsim.plugin.uses import Use
from scriptsim.script.log import GIVEN, TurnEnded, TurnStarted
from scriptsim.script.turns import Turn

ROLES = "roles"
OPENING_BATCH = 512  # tokens of the opening that are read together
MOST_IDLE_STEPS = 100


class Loop:
    """Unless it is `eager`, the other views read a drawn turn in the same pass as the next draw."""

    def __init__(self, state: State, *, eager: bool = True) -> None:
        self.state, self._eager = state, eager
        self.timetable = Timetable(state, self.assign_authors)
        self._measuring = Measuring(state)
        self._measured = state.script.turn_index
        self._assigned: object = None
        self._idle = 0
        if state.script.open_turn:  # the roles were asked as it opened, and might answer otherwise now
            state.authors, self._assigned = self._noted_authors(), self._casting()

    async def step(self) -> None:
        turn = self.state.script.open_turn
        await (self._begin_turn() if turn is None else self._extend_line(turn))
        await self.settle()

    async def settle(self) -> None:
        """Score what is new. Then measure each turn that has ended, and let feedback see it."""
        state = self.state
        if state.ending and state.script.open_turn:
            state.apply(TurnEnded(state.script.turn_index, "stop"))
        if state.script.open_turn:
            await self.assign_authors()  # in the step that changed the casting, so that no resume falls between
        for index in range(self._measured, state.script.turn_index):
            self._measured, turn = index + 1, state.script.turns[index]
            await (state.reading(turn.viewer, turn.model).settle() if turn.viewer and turn.draws else state.settle())
            await self._measuring.measure(turn)
            self.timetable.close_turn(index)
            if turn.speaker and turn.ended_by != GIVEN:
                for feedback, line in await self._feedback(turn.speaker, index):
                    await feedback.call(feedback.plugin.after_turn, line)
        if self._eager or state.ending:
            await state.settle()

    async def open_turn(self, speaker: str, to: Collection[str] | None = None) -> None:
        state = self.state
        await self.assign_authors()
        self._note_authors()
        for feedback, line in await self._feedback(speaker, state.script.turn_index):
            await feedback.call(feedback.plugin.before_turn, line)
        state.apply(TurnStarted(state.script.turn_index, speaker, state.hearers(speaker, to)))

    async def assign_authors(self, *, afresh: bool = False) -> None:
        """Ask the roles once for each turn, and again only if the casting is changed."""
        state, scenario, casting = self.state, self.state.scenario, self._casting()
        if self._assigned == casting and not afresh:
            return
        authors: Mapping[str, str] = {name: member.author for name, member in scenario.cast.items()}
        for roles in scenario.roles:
            scene = Scene(state, roles.name)
            authors = await roles.call(roles.plugin.assign, scene, dict(authors))
            if not (isinstance(authors, Mapping) and set(authors) == set(scenario.cast)):
                raise roles.nonsense(authors, "a mapping from every speaker to an author")
            for author in authors.values():
                self._check_author(roles, author)
        state.authors, self._assigned = authors, casting
        if state.script.open_turn:
            self._note_authors()

    async def author_of_next_token(self, speaker: str) -> str:
        state = self.state
        await self.assign_authors()
        author = state.authors[speaker]
        for event in reversed(state.script.events_at.get(state.script.turn_index, ())):
            if event.kind == HAND_OVER:
                return str(event.data["author"])
        for roles in state.scenario.roles:
            scene = Scene(state, roles.name)
            author = await roles.call(roles.plugin.author, scene, author)
            self._check_author(roles, author)
        return author

    async def pick_speaker(self, *, check_ready: bool = True) -> tuple[str, Collection[str] | None] | None:
        """Give the next speaker and whom it whispers to, or end the scene."""
        state, policy = self.state, self.state.scenario.turns
        await self.assign_authors()
        if (floor := self.timetable.floor()) and floor.speaker:
            if check_ready:
                await self._is_ready(floor.speaker)
            return None if state.ending else (floor.speaker, floor.to)
        candidates = state.available()
        while candidates and not state.ending:
            scene = Scene(state, policy.name)
            speaker = await policy.call(policy.plugin.next_speaker, scene, tuple(candidates))
            if speaker is None:
                state.ending = state.ending or f"the turn policy {policy.name} named nobody to speak"
            elif speaker not in candidates:
                raise policy.nonsense(speaker, f"one of {candidates} or None")
            elif not check_ready or await self._is_ready(speaker):
                return None if state.ending else (speaker, None)
            else:
                candidates.remove(speaker)
        state.ending = state.ending or "nobody can speak: all are muted, off stage or out of lines"
        return None

    async def _begin_turn(self) -> None:
        state, timetable = self.state, self.timetable
        await timetable.prepare_turn()
        if timetable.in_opening:
            timetable.say_given_turn()
            while timetable.in_opening and max(len(r.tape.ids) - r.scored for r in state.readings) < OPENING_BATCH:
                await timetable.prepare_turn()
                timetable.say_given_turn()
        elif await self._should_stop():
            return
        elif state.script.turn_index >= len(state.scenario.opening) + state.scenario.limits.turns:
            state.ending = "limits.turns"
        elif not timetable.say_given_turn() and (picked := await self.pick_speaker()):
            await self.open_turn(*picked)

    async def _extend_line(self, turn: Turn) -> None:
        state = self.state
        if await self._should_stop() or self.timetable.interrupt_line():
            return
        assert turn.speaker is not None
        name = await self.author_of_next_token(turn.speaker)
        author, line = state.scenario.all_authors[name].kind, Line(state, name, turn.speaker, name)
        if author.plugin.limited and turn.length >= line.limit:
            line.end("limit")
            return
        await author.call(author.plugin.extend, line)
        self._idle = 0 if line.turn is not turn or state.ending else self._idle + 1
        if self._idle > MOST_IDLE_STEPS:
            raise PluginError(f"{author} adds nothing to turn {turn.index}. It must write, draw or end the line.")

    async def _is_ready(self, speaker: str) -> bool:
        name = self.state.authors[speaker]
        line = Line(self.state, name, speaker, name)
        author = self.state.scenario.all_authors[name].kind
        return bool(await author.call(author.plugin.ready, line))

    async def _should_stop(self) -> bool:
        state = self.state
        for condition in state.scenario.stop:
            scene = Scene(state, condition.name)
            reason = await condition.call(condition.plugin.reason, scene)
            if reason is not None and not (reason and isinstance(reason, str)):
                raise condition.nonsense(reason, "a reason as text, or None")
            state.ending = state.ending or reason
        return state.ending is not None

    def _casting(self) -> object:
        scenario = self.state.scenario
        return self.state.script.turn_index, scenario.roles, [member.author for member in scenario.cast.values()]

    def _noted_authors(self) -> Mapping[str, str]:
        noted, cast = self.state.script.events_of.get(ROLES), self.state.scenario.cast
        return noted[-1].data["authors"] if noted else {name: member.author for name, member in cast.items()}

    def _note_authors(self) -> None:
        """Store it as an event whenever the roles have changed who writes for whom."""
        state = self.state
        if state.authors != self._noted_authors():
            by = ", ".join(roles.name for roles in state.scenario.roles)
            state.record(ROLES, by, {"authors": dict(state.authors)})

    async def _feedback(self, speaker: str, index: int) -> list[tuple[Use[Feedback], Line]]:
        state, author = self.state, self.state.authors[speaker]
        reading = state.reading(speaker, state.scenario.model_of(author))
        if uses := state.scenario.feedback_of(speaker):
            await reading.settle()
        instances = reading.observers((speaker,), uses)
        return [(feedback, Line(state, feedback.name, speaker, author, index)) for feedback in instances]

    def _check_author(self, roles: Use[Roles], author: object) -> None:
        if not isinstance(author, str) or author not in self.state.scenario.all_authors:
            raise roles.nonsense(author, f"one of the authors {list(self.state.scenario.all_authors)}")
