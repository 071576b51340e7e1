"""Who shares a view at the start, and what its header says."""

from collections import defaultdict
from dataclasses import replace

from scriptsim.plugin.calling import blamed_on
from scriptsim.scenario.schema import Scenario


def headers(scenario: Scenario) -> dict[str, str]:
    """The plugin is never shown another speaker's secret, so no plugin can leak one."""
    cast = [member.character(name) for name, member in scenario.cast.items()]
    public = [replace(character, secret="") for character in cast]
    with blamed_on(scenario.personas):
        found = {own.name: scenario.personas.plugin.header(scenario.setting.strip(), own, public) for own in cast}
    for header in found.values():
        if not isinstance(header, str):
            raise scenario.personas.nonsense(header, "text")
    return found


def has_own_views(scenario: Scenario) -> bool:
    with blamed_on(scenario.format):
        return scenario.format.plugin.own_views([member.label for member in scenario.cast.values()])


def first_views(scenario: Scenario, header_of: dict[str, str]) -> list[tuple[str, ...]]:
    """Group the speakers who, as far as the scenario tells, will see the same text."""
    if has_own_views(scenario):
        return [(name,) for name in scenario.cast]
    given = [*scenario.opening, *filter(None, (event.given for event in scenario.events))]
    circles = [{line.speaker, *line.to} for line in given if line.to is not None]
    circles += [{event.speaker, *event.to} for event in scenario.events if event.speaker and event.to is not None]
    circles += [set(moved) for event in scenario.events for moved in (event.enter, event.exit) if moved]
    views: dict[tuple[object, ...], list[str]] = defaultdict(list)
    for name in scenario.cast:
        views[header_of[name], *(name in circle for circle in circles)].append(name)
    return [tuple(view) for view in views.values()]
