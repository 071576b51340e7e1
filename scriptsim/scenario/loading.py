"""Find a scenario, validate it whole, and say where any fault lies."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from scriptsim.errors import ScenarioError, unknown
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.options import Blank, Fault
from scriptsim.scenario.changes import as_validated, changed, changed_live, hidden_changes
from scriptsim.scenario.keys import split_key
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.source import BLANKS, Source, parse, read_file
from scriptsim.scenario.sweep import Sweep

ScenarioLike = Scenario | Mapping[str, Any] | str | PathLike[str]


def bundled_scenarios() -> dict[str, Path]:
    """The scenarios that come with scriptsim, by name."""
    package = Path(__file__).parent.parent
    folder = package / "scenarios" if (package / "scenarios").is_dir() else package.parent / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load(scenario: ScenarioLike, *, seed: int | None = None, set: Mapping[str, Any] | None = None) -> Scenario:
    """Validate a scenario given as a file, a bundled name or a dict. `set` changes it by dotted keys."""
    folder = None
    if isinstance(scenario, Scenario | Mapping):
        source = Source("scenario", scenario.to_json() if isinstance(scenario, Scenario) else scenario)
    else:
        path = _find(Path(scenario))
        source, folder = read_file(path), path.parent
        if isinstance(source.data, dict) and "name" not in map(str.casefold, source.data):
            source.data["name"] = path.stem
    with located_in(source):
        loaded = _with_checked_changes(Scenario.parse(source.data, folder), folder)
    changes = dict(set or {}) | ({} if seed is None else {"seed": seed})
    if not changes:
        return loaded
    with located_in(Source("cannot set")):
        fixed = [_folded(key) for key in changes]
        unswept = {key: values for key, values in loaded.sweep.items() if _folded(key) not in fixed}
        return _with_checked_changes(changed(loaded.model_copy(update={"sweep": unswept}), changes), None)


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` arguments. A value is YAML if it starts with a bracket or a quote, and else text."""
    changes = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ScenarioError(f"{assignment!r} is not KEY=VALUE. Write it like decoder.temperature=0.7.")
        if value.startswith(("[", "{", '"', "'")):
            changes[key.strip()] = parse(value, f"the value of {key}").data
        else:
            changes[key.strip()] = Blank(value) if value in BLANKS else value
    return changes


def notices(scenario: Scenario, changes: Mapping[str, Any]) -> list[str]:
    """What is valid, but may not do what its writer meant."""
    last = len(scenario.opening) + scenario.limits.turns
    found = hidden_changes(scenario, {**changes, **scenario.sweep})
    if not any(key.startswith("limits") for event in scenario.events for key in [*(event.set or ()), *scenario.sweep]):
        late = sorted({event.turn for event in scenario.events if event.turn >= last})
        found += [f"the scene ends before turn {turn}, so its events will not happen." for turn in late]
    return found


@contextmanager
def located_in(source: Source) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise source.explain(fault) from None


def _folded(key: str) -> list[str]:
    return [part.casefold() for part in split_key(key)]


def _find(path: Path) -> Path:
    for file in (path, Path(f"{path}.yaml"), path / f"{path.name}.yaml"):
        if file.exists() and not file.is_dir():
            return file
    bundled = bundled_scenarios()
    if str(path) in bundled:
        return bundled[str(path)]
    nearby = [str(other) for pattern in ("*.yaml", "*.yml") for other in path.parent.glob(pattern)]
    raise ScenarioError(unknown("scenario file or bundled scenario", str(path), [*nearby, *bundled]))


def _with_checked_changes(scenario: Scenario, folder: Path | None) -> Scenario:
    """Let plugins check it, and try every `set` event and swept value, so that none fails once models are loaded."""
    for path, found in scenario.uses():
        with blamed_on(found):
            try:
                found.plugin.check(scenario)
                continue
            except ValueError as error:
                message = str(error)
        raise Fault(message, *path, found.name)
    events = list(scenario.events)
    current = scenario.model_copy(update={"events": [], "opening": [], "sweep": {}})
    for index, event in sorted(enumerate(events), key=lambda pair: (pair[1].turn, pair[1].token or 0)):
        if event.set:
            try:
                current = changed_live(current, event.set)
            except Fault as fault:
                raise fault.under("events", index, "set") from None
            events[index] = event.model_copy(update={"set": as_validated(current, event.set)})
    scenario = scenario.model_copy(update={"events": events})
    try:
        return scenario.model_copy(update={"sweep": Sweep(scenario).validated(folder) if scenario.sweep else {}})
    except Fault as fault:
        raise fault.under("sweep") from None
