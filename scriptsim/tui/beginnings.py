"""The ways in which a live scene begins. The engine is imported only when one of them is carried out."""

from __future__ import annotations

import secrets
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scriptsim.errors import ScenarioError
from scriptsim.script.log import HUMAN
from scriptsim.store.browsing import Place
from scriptsim.store.run import Run
from scriptsim.store.store import Store

if TYPE_CHECKING:
    from scriptsim.api.stage import Stage
    from scriptsim.engine.line import Line
    from scriptsim.scenario.loading import ScenarioLike
    from scriptsim.scenario.schema import Scenario

MORE_TURNS = 8
CONVERSATIONS = (".jsonl", ".zip", ".csv", ".fountain")


class Choice(NamedTuple):
    """Text to put in a line, with the ids that spell it if a model offered it."""

    spelling: bytes
    ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Beginning:
    """`open` loads models, so it is slow."""

    doing: str
    open: Callable[[], Stage]


def one_scene(name: ScenarioLike, seed: int | None, changes: Mapping[str, Any], speaker: str | None) -> Scenario:
    """Load a scenario to play live, with a person as the author of `speaker`."""
    from scriptsim.scenario.cards import CHAT_TURNS, is_card
    from scriptsim.scenario.keys import join_key
    from scriptsim.scenario.loading import load

    if isinstance(name, str) and name.casefold().endswith(CONVERSATIONS):
        raise ScenarioError(f"{name} is no scenario. Bring it in first: scriptsim import {shlex.quote(name)}")
    casting = {} if speaker is None else {join_key("cast", speaker, "author"): HUMAN}
    scenario = load(name, seed=seed, set={**changes, **casting})
    if speaker is None and isinstance(name, str) and is_card(Path(name)):  # its first speaker is the person
        endless = {} if "limits.turns" in changes else {"limits.turns": CHAT_TURNS}
        scenario = load(scenario, set={join_key("cast", next(iter(scenario.cast)), "author"): HUMAN, **endless})
    if scenario.sweep:
        raise ScenarioError(
            f"{scenario.name} is a sweep. Use `scriptsim run`, or play one scene with --set sweep={{}}."
        )
    return scenario


def bundled_scenes() -> dict[str, str]:
    """The bundled scenarios that are one scene, each with its description."""
    from scriptsim.scenario.loading import bundled_scenarios
    from scriptsim.scenario.source import read_file

    files = {name: read_file(path).data for name, path in bundled_scenarios().items()}
    scenes = {name: data for name, data in files.items() if isinstance(data, dict) and not data.get("sweep")}
    return {name: str(data.get("description") or data.get("setting") or "") for name, data in scenes.items()}


def new_scene(scenario: Scenario | str, store: Store) -> Beginning:
    name = scenario if isinstance(scenario, str) else scenario.name
    return Beginning(f"Starting {name}", lambda: _stage().start(scenario, db=store.path))


def playing_on(
    run: Run, seed: int | None = None, changes: Mapping[str, Any] | None = None, speaker: str | None = None
) -> Beginning:
    """Resume an unfinished run. One that has finished, or is to change, is forked at its end with room for more."""
    from scriptsim.scenario.cards import CHAT, CHAT_TURNS
    from scriptsim.scenario.keys import join_key

    scenario, more = run.scenario, dict[str, Any]()
    people = [name.casefold() for name, member in scenario["cast"].items() if member.get("author") == HUMAN]
    if speaker and speaker.casefold() not in people:
        more[join_key("cast", speaker, "author")] = HUMAN
        if run.imported and not scenario["decoder"]:
            more["decoder"] = CHAT["decoder"]
    if run.status != "finished" and seed is None and not (more or changes):
        return Beginning(f"Resuming run {run.id}", lambda: _stage().resume(run.id, db=run.store.path))
    last = run.turns_between(max(run.turn_count - 1, 0), run.turn_count)
    end = run.turn_count - sum(turn.ended_by is None or bool(people and not turn.text) for turn in last)  # never said
    played = 0 if run.imported else max(end - len(scenario.get("opening", ())), 0)
    limit = max(played + MORE_TURNS, CHAT_TURNS if people or speaker else 0)
    if limit > (was := scenario["limits"]["turns"]) or (limit < was and run.status == "finished"):
        more["limits.turns"] = limit
    more |= changes or {}
    if speaker or changes:  # a mistake is better told before the screen opens
        from scriptsim.api.plans import stored_scenario
        from scriptsim.scenario.loading import load

        load(stored_scenario(run, scenario | {"sweep": {}}), set=more)
    return _fork(run, end, lambda: _stage().fork(run.id, end, seed=seed, set=more, db=run.store.path))


def line_again(run: Run, turn: int) -> Beginning:
    """The same speaker, with a new seed."""
    return _fork(
        run, turn, lambda: _stage().fork(run.id, turn, 0, "", seed=secrets.randbelow(10**6), db=run.store.path)
    )


def other_speaker(run: Run, turn: int, speaker: str) -> Beginning:
    return _fork(
        run, turn, lambda: _stage().fork(run.id, turn, db=run.store.path), lambda stage: stage.start_turn(speaker)
    )


def other_text(run: Run, place: Place, choice: Choice, earlier: tuple[int, ...] = ()) -> Beginning:
    """Put the choice at a place. If that is inside a character, `earlier` has the ids of its first bytes."""

    def fork() -> Stage:
        with Store(run.store.path) as store:
            stored = store.run(run.id)
            [turn] = stored.turns_between(place.turn, place.turn + 1)
            tokens = stored.line_tokens(turn)
        # The place may come from another model's reading, and so lie inside one of the home reading's tokens.
        kept = sum(token.start < place.offset and token.stop <= place.offset for token in tokens)
        while kept and not tokens[kept - 1].text:
            kept -= 1
        start = tokens[kept].start if kept < len(tokens) else len(turn.text.encode())
        between = turn.text.encode()[start : place.offset].decode()
        return _stage().fork(run.id, place.turn, kept, between, db=run.store.path)

    return _fork(run, place.turn, fork, lambda stage: put(stage, choice, earlier))


def put(stage: Stage, choice: Choice, earlier: tuple[int, ...] = ()) -> None:
    """Add a choice to the line: as the very tokens if the line's model has them, and else as text."""

    async def has_tokens(line: Line) -> bool:
        known = line.vocabulary.token_bytes
        return b"".join(known[id] for id in choice.ids if id < len(known)) == choice.spelling

    if len(choice.ids) > 0 and stage.with_line(has_tokens):
        stage.pick(*earlier, *choice.ids)
    else:
        stage.write(choice.spelling.decode(errors="replace"))


def _fork(run: Run, turn: int, fork: Callable[[], Stage], then: Callable[[Stage], None] | None = None) -> Beginning:
    def open() -> Stage:
        stage = fork()
        try:
            if then:
                then(stage)
        except BaseException:
            stage.close()
            raise
        return stage

    return Beginning(f"Forking run {run.id} at turn {turn}", open)


def _stage() -> type[Stage]:
    from scriptsim.api.stage import Stage

    return Stage
