"""A run's measures, feedback and events by turn, for the timeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scriptsim.script.log import Event
from scriptsim.store import browsing
from scriptsim.store.browsing import Point
from scriptsim.store.run import Run
from scriptsim.tui.typesetting import UNREMARKABLE

SURPRISE = "surprise"


@dataclass(frozen=True, eq=False)
class Series:
    """One `measure` out of the run's `measures`, with the turns that had events and that feedback steered."""

    measure: str
    measures: list[str]
    points: list[Point]
    eventful: set[int]
    steered: set[int]


def load_series(run: Run, measure: str) -> Series:
    stored = browsing.measure_names(run)
    measures = list(dict.fromkeys([SURPRISE, *stored]))
    points = browsing.measure_by_turn(run, measure) if measure in stored else browsing.surprise_by_turn(run)
    eventful = {event.turn for event in run.events if event.kind not in UNREMARKABLE}
    return Series(measure, measures, points, eventful, set(_steered(run.scenario, run.events, points)))


def _steered(scenario: Mapping[str, Any], events: Sequence[Event], points: Sequence[Point]) -> Iterator[int]:
    """Follow which feedback is on from the stored data alone: the run's plugins need not be installed."""
    from scriptsim.scenario.keys import split_key  # it brings pydantic, which the first paint should not wait for

    own = {name: member.get("feedback") for name, member in scenario.get("cast", {}).items()}
    on = {name.casefold(): _names(steps) for name, steps in own.items() if steps is not None}
    on[""] = _names(scenario.get("feedback"))
    changes = [(event.turn, event.data["changes"]) for event in reversed(events) if event.kind == "set"]
    for turn, speaker, _ in points:
        while changes and changes[-1][0] <= turn:
            for key, value in changes.pop()[1].items():
                parts = split_key(key.casefold())
                owner, rest = (parts[1], parts[2:]) if parts[0] == "cast" and len(parts) > 1 else ("", parts)
                match rest:
                    case ["feedback"] if value is None and owner:
                        on.pop(owner, None)
                    case ["feedback"]:
                        on[owner] = _names(value)
                    case ["feedback", name] if value is None:
                        on[owner] = on.get(owner, on[""]) - {name}
                    case ["feedback", name, *_]:
                        on[owner] = on.get(owner, on[""]) | {name}
        if speaker and turn >= len(scenario.get("opening", ())) and on.get(speaker.casefold(), on[""]):
            yield turn


def _names(steps: object) -> set[str]:
    if isinstance(steps, list):
        return {name for step in steps for name in _names(step)}
    return set(steps) if isinstance(steps, Mapping) else {str(steps)} if steps else set()
