"""Find a scenario, validate it whole, and say where any fault lies."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from scriptsim.errors import ScenarioError, unknown
from scriptsim.plugin.options import Blank, Fault
from scriptsim.scenario.cards import is_card, scenario_of, with_cards
from scriptsim.scenario.changes import changed, hidden_changes
from scriptsim.scenario.checking import check_storable, checked
from scriptsim.scenario.grid import ITEMS
from scriptsim.scenario.items import fields_named, read_items
from scriptsim.scenario.keys import split_key
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.source import BLANKS, Source, beside, parse, read_file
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
        source, folder = Source(str(path), scenario_of(path)) if is_card(path) else read_file(path), path.parent
        if isinstance(source.data, dict) and "name" not in map(str.casefold, source.data):
            source.data["name"] = path.stem
    with located_in(source):
        names_files = not isinstance(scenario, Scenario)  # a stored one never does
        loaded = Scenario.parse(
            source.data, folder, partial(with_cards, folder=folder or Path()) if names_files else dict
        )
        if names_files:
            loaded = _with_items(loaded, lambda name: beside(folder or Path(), name))
        loaded = _checked_whole(loaded, folder)
    changes = dict(set or {}) | ({} if seed is None else {"seed": seed})
    if not changes:
        return loaded
    with located_in(Source("cannot set")):
        unswept = loaded.model_copy(update={"sweep": _without(loaded.sweep, changes)})
        return _checked_whole(_with_items(changed(unswept, changes), Path), None)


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
    sweep = Sweep(scenario)
    swept = {key: None for keys in (sweep.swept, *sweep.conditions.values()) for key in keys}
    found = hidden_changes(scenario, {**changes, **swept})
    for key in {*map(str.casefold, changes)} & {key.casefold() for keys in sweep.conditions.values() for key in keys}:
        found.append(f"some conditions set {key} themselves, which hides this change from them.")
    if not sweep.items and fields_named(scenario.to_json()):
        found.append("there is no sweep over items, so {item} stays in the text as it is.")
    if not any(
        key.startswith(("limits", "opening")) for event in scenario.events for key in [*(event.set or ()), *swept]
    ):
        late = sorted({event.turn for event in scenario.events if event.turn >= last + bool(event.probe)})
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


def _without(sweep: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A key that is set is no longer swept."""
    fixed = [_folded(key) for key in changes]
    return {key: values for key, values in sweep.items() if _folded(key) not in fixed}


def _with_items(scenario: Scenario, find: Callable[[str], Path]) -> Scenario:
    sweep = dict(scenario.sweep)
    for key, name in scenario.sweep.items():
        if key.casefold() == ITEMS and isinstance(name, str):
            try:
                sweep[key] = read_items(find(name), fields_named([scenario.to_json(), scenario.sweep]))
            except Fault as fault:
                raise fault.under("sweep", key) from None
    return scenario.model_copy(update={"sweep": sweep})


def _checked_whole(scenario: Scenario, folder: Path | None) -> Scenario:
    check_storable(scenario.to_json())
    scenario = checked(scenario)
    try:
        return scenario.model_copy(update={"sweep": Sweep(scenario).validated(folder) if scenario.sweep else {}})
    except Fault as fault:
        raise fault.under("sweep") from None
