"""What a person can do to a playing scene. Each is stored, so it survives resume and fork."""

from collections.abc import Collection, Sequence

from scriptsim.engine.line import Line
from scriptsim.engine.loop import Loop
from scriptsim.engine.timetable import say as say_whole_turn
from scriptsim.errors import ScenarioError, ScriptsimError
from scriptsim.plugin.options import Fault, match_name
from scriptsim.scenario.timetable import Given
from scriptsim.script.log import HUMAN, TurnEnded


def named(what: str, name: str, known: Collection[str]) -> str:
    try:
        return match_name(what, name, known)
    except Fault as fault:
        raise ScenarioError(str(fault)) from None


async def end_turn(loop: Loop) -> None:
    if turn := loop.state.script.open_turn:
        loop.state.apply(TurnEnded(turn.index, HUMAN))
        await loop.settle()


async def say(loop: Loop, speaker: str | None, text: str, to: Sequence[str] | None) -> None:
    """Add a whole turn, after the opening and after ending any line that is being written."""
    cast = loop.state.scenario.cast
    given = Given(speaker and named("speaker", speaker, cast), _checked(text), _hearers(to, cast))
    await _between_turns(loop)
    say_whole_turn(loop.state, given, HUMAN)


async def start_turn(loop: Loop, speaker: str, to: Sequence[str] | None) -> None:
    cast = loop.state.scenario.cast
    speaker, hearers = named("speaker", speaker, cast), _hearers(to, cast)
    await _between_turns(loop)
    await loop.open_turn(speaker, hearers)


async def open_line(loop: Loop, author: str | None = None) -> Line:
    """The line being written, begun now if need be, for this author or else for the one whose token is next."""
    state = loop.state
    author = author and named("author", author, {HUMAN, *state.scenario.all_authors})
    if state.script.open_turn is None:
        await _between_turns(loop)
        while loop.timetable.say_given_turn():
            await loop.settle()
            await loop.timetable.prepare_turn()
        picked = await loop.pick_speaker(check_ready=False)
        if picked is None:
            reason, state.ending = state.ending, None
            raise ScriptsimError(f"there is no line to write in: {reason}.")
        await loop.open_turn(*picked)
    speaker = state.script.turns[-1].speaker
    assert speaker is not None
    return Line(state, HUMAN, speaker, author or await loop.author_of_next_token(speaker))


async def write(loop: Loop, text: str, then: str | None = None) -> None:
    then = then and named("author", then, loop.state.scenario.all_authors)
    _checked(text)
    (await open_line(loop, HUMAN)).write(text, then=then)


async def pick(loop: Loop, *ids: int) -> None:
    """Add tokens by their ids in the reading that the line is drawn from, until one ends the line."""
    line = await open_line(loop)
    for id in ids:
        if not 0 <= id < len(line.vocabulary.token_bytes):
            raise ScriptsimError(f"the model has no token {id}.")
    line.author = HUMAN
    while ids and line.turn.ended_by is None:
        piece = await line.draw([(id, None) for id in ids])
        ids = ids[len(piece.tokens) :]


async def _between_turns(loop: Loop) -> None:
    await end_turn(loop)
    await loop.timetable.prepare_turn()
    while loop.timetable.in_opening:
        loop.timetable.say_given_turn()
        await loop.timetable.prepare_turn()
    await loop.settle()


def _hearers(to: Sequence[str] | None, cast: Collection[str]) -> tuple[str, ...] | None:
    return None if to is None else tuple(named("speaker", name, cast) for name in ([to] if isinstance(to, str) else to))


def _checked(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ScriptsimError(f"the text is not valid Unicode, at character {error.start}.") from None
    return text
