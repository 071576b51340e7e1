"""Rebuild a scene's state from a stored run: all of it to resume, or its beginning to fork."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scriptsim.engine.models import Models, Pinned
from scriptsim.engine.reading import CUE
from scriptsim.engine.state import READING, State
from scriptsim.errors import ModelError, ScenarioError, StoreError
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.timetable import Given
from scriptsim.script.log import GIVEN, HUMAN, Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.store.run import Run
from scriptsim.store.writer import SavedReading


@dataclass(frozen=True)
class ForkPoint:
    """Before a turn or, with `token` or `text`, inside it."""

    turn: int
    token: int | None = None
    text: str | None = None


def pinned_by(run: Run, scenario: Scenario) -> Pinned:
    same_format = run.scenario["format"] == scenario.format.to_json()
    return Pinned.by((reading for reading in run.readings if reading.label is None), grammars=same_format)


def resumed(run: Run, scenario: Scenario, models: Models) -> State:
    state = State(scenario, models, run.seconds)
    state.drafts.proposed, state.drafts.accepted = run.drafts["proposed"], run.drafts["accepted"]
    with run.store.snapshot():
        run = run.store.run(run.id)
        for entry in run.log():
            state.apply(entry)
        for stored in run.readings:
            reading = state.reading(stored.view[0], stored.model)
            if reading.source.revision != stored.revision:
                raise ModelError(
                    f"the files of {stored.model} have changed since run {run.id} began, from {stored.revision} to "
                    f"{reading.source.revision}. Fork it instead."
                )
            if reading.view != stored.view or reading.adopt(stored.tokens) < len(stored.tokens):
                raise StoreError(
                    f"run {run.id} no longer gives the tokens that it stored: a plugin or tokeniser has changed. "
                    "Fork it instead."
                )
            reading.saved = SavedReading(stored.id, stored.view, len(stored.tokens), len(stored.windows))
    return state


def forked(parent: Run, kept: Sequence[Entry], scenario: Scenario, models: Models) -> State:
    """Replay what is kept under the fork's scenario. Numbers carry over for as long as the ids are the same."""
    state = State(scenario, models)
    named = {scenario.model, *scenario.writing_models(), *scenario.readers}
    same_format = parent.scenario["format"] == scenario.format.to_json()
    unchanged = {
        reading.model
        for reading in parent.readings
        if same_format
        and reading.label is None
        and reading.model in named
        and models.reader(reading.model)[0].model.revision == reading.revision
    }
    for entry in kept:
        if isinstance(entry, TurnStarted):
            for name in {entry.speaker, *(entry.heard_by or ())} - {None, *scenario.cast}:
                raise ScenarioError(f"turn {entry.turn} needs the speaker {name!r}, so the fork's cast must keep it.")
        if isinstance(entry, Piece) and entry.drawn and entry.drawn.model not in unchanged:
            entry = replace(entry, drawn=None)
        needed = {READING: named, CUE: unchanged}.get(entry.kind) if isinstance(entry, Event) else None
        if needed is None or (isinstance(entry, Event) and entry.data["model"] in needed):
            state.apply(entry)
    for reading in state.readings if parent.scenario["alternatives"] == scenario.alternatives else ():
        for stored in parent.readings:
            alike = (stored.precision, stored.context) == (reading.source.precision, reading.tape.windows.limit)
            # An import's only numbers are those that `score` added.
            scored = stored.changes == {"model": stored.model} and stored.revision == reading.source.revision
            if (
                alike
                and (stored.model in unchanged if stored.label is None else scored)
                and stored.model == reading.source.name
                and reading.view[0] in stored.view
            ):
                reading.adopt(stored.slice(0, len(reading.tape.ids)))
    return state


def kept_by(parent: Run, point: ForkPoint) -> list[Entry]:
    """The beginning of the parent's log that a fork keeps."""
    with parent.store.snapshot():
        parent = parent.store.run(parent.id)
        log, turns = parent.log(), parent.turns
        if not 0 <= point.turn <= sum(turn.ended_by is not None for turn in turns):
            raise StoreError(f"run {parent.id} has {len(turns)} turns, counted from 0, so no turn {point.turn}.")
        tokens = parent.line_tokens(turns[point.turn]) if point.turn < len(turns) else []
    if not 0 <= (point.token or 0) <= len(tokens):
        if not parent.readings:
            raise StoreError(
                f"no model has read run {parent.id}, so it has no tokens. Try: scriptsim score {parent.id}"
            )
        raise StoreError(f"turn {point.turn} has {len(tokens)} line tokens, counted from 0, so no token {point.token}.")
    if point.turn == len(turns) or (point.token is None and point.text is None):
        end = next((n for n, entry in enumerate(log) if entry.turn >= point.turn), len(log))
        return [*log[:end], *_persons_events(log[end:])]
    turn, count = turns[point.turn], point.token or 0
    start = log.index(TurnStarted(turn.index, turn.speaker, turn.heard_by)) + 1
    if turn.ended_by == GIVEN and point.text is None and not parent.imported:  # it would come out the same
        return [entry for entry in log if entry.turn <= point.turn]
    if turn.speaker is None:
        raise StoreError(f"turn {turn.index} is narration, which nobody could carry on. Fork before or after it.")
    offset = tokens[count].start if count < len(tokens) else len(turn.text.encode())
    return [
        *log[:start],
        *_line_until(log[start:], offset, begun=count > 0, exactly=point.text is not None or parent.imported),
    ]


def as_opening(parent: Run, kept: Sequence[Entry]) -> list[dict[str, Any]]:
    """The whole turns among these entries. A fork of an import takes them as its opening, and plays on from there."""
    turns = parent.turns_between(0, sum(isinstance(entry, TurnEnded) for entry in kept))
    return [Given(turn.speaker, turn.text, turn.heard_by).to_json() for turn in turns]


def _line_until(entries: Sequence[Entry], offset: int, *, begun: bool, exactly: bool) -> list[Entry]:
    """The entries of a line up to a byte offset. Unless it must be cut `exactly`, a piece is kept or dropped whole."""
    end, partial = 0, list[Entry]()
    for number, entry in enumerate(entries):
        if isinstance(entry, TurnEnded):
            break
        if not isinstance(entry, Piece):
            continue
        size, ends = len(entry.text.encode()), bool(entry.drawn and entry.drawn.ending)
        if begun and size <= offset and not ends:
            end, offset = number + 1, offset - size
            continue
        if offset and exactly:
            text = entry.text.encode()[:offset].decode(errors="ignore")
            end, partial = number, [Piece(entry.turn, entry.author, text, max(entry.length * offset // size, 1))]
        elif offset and not entry.drawn:
            end = number + 1 + any(isinstance(following, TurnEnded) for following in entries[number + 1 : number + 2])
            if isinstance(entries[end - 1], TurnEnded):
                return [kept for kept in entries if kept.turn == entry.turn]
        break
    return [*entries[:end], *(partial or _persons_events(entries[end:]))]


def _persons_events(entries: Sequence[Entry]) -> Iterator[Entry]:
    """What a person did right at the fork point. The scenario's and plugins' events will happen again by themselves."""
    for entry in entries:
        if not (isinstance(entry, Event) and entry.by == HUMAN):
            return
        yield entry
