"""Change a scenario by dotted keys: for `--set`, sweeps, forks and `set` events."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scriptsim.plugin.options import Fault, is_blank, match_name
from scriptsim.plugin.registry import registry
from scriptsim.plugin.uses import dump_steps, main_option
from scriptsim.scenario.keys import join_key, split_key
from scriptsim.scenario.schema import Scenario

CHAINS = ("decoder", "feedback", "measures", "stop", "roles")
CHOICES = ("format", "personas", "turns")
LIVE_KEYS = {*CHAINS, "turns", "description"}
LIVE_MEMBER_KEYS = {"author", "muted", "decoder", "feedback"}


def changed(scenario: Scenario, changes: Mapping[str, Any], folder: Path | None = None) -> Scenario:
    """Apply the changes in order. A Fault's path is the key at fault."""
    if not changes:
        return scenario
    data = scenario.to_json()
    for key, value in changes.items():
        try:
            _assign(data, split_key(key), copy.deepcopy(value), scenario)
        except Fault as fault:
            raise Fault(str(fault), key) from None
    try:
        return Scenario.parse(data, folder)
    except Fault as fault:
        path = [str(part).casefold() for part in fault.path]
        key = max(changes, key=lambda key: sum(part.casefold() in path for part in split_key(key)))
        further = [part for part in fault.path[len(split_key(key)) :] if str(part) not in split_key(key)]
        raise Fault(str(fault), key, *further) from None


def changed_live(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """Apply changes in mid-scene, where they may not touch what has already been read."""
    for key in changes:
        if not is_live(key):
            raise Fault("this cannot change while a scene plays. Use `scriptsim fork --set`, which re-reads.", key)
    # These cannot change, and validating them again at every turn would cost more and more.
    empty: dict[str, Any] = {"opening": [], "events": [], "sweep": {}}
    bare = changed(scenario.model_copy(update=empty), changes)
    return bare.model_copy(update={key: getattr(scenario, key) for key in empty})


def is_live(key: str) -> bool:
    match [part.casefold() for part in split_key(key)]:
        case ["cast", _, option, *_]:
            return option in LIVE_MEMBER_KEYS
        case ["authors", _, option, *_]:
            return option not in ("model", "edits")
        case ["limits", option]:
            return option != "context"
        case [first, *_]:
            return first in LIVE_KEYS or first not in Scenario.model_fields  # an unknown key has a better error
    return False


def as_validated(scenario: Scenario, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes with their values as the changed scenario holds them: 2.0 for the text `2`."""
    asked = {split_key(key)[0].casefold() for key in changes}
    data = scenario.model_dump(mode="json", include=asked)
    return {key: None if is_blank(value) else _look_up(data, split_key(key), value) for key, value in changes.items()}


def hidden_changes(scenario: Scenario, changes: Mapping[str, Any]) -> list[str]:
    """Tell of each change to the scene's decoder or feedback that someone's own one hides."""
    notices = []
    for key in changes:
        chain = split_key(key)[0].casefold()
        if chain in ("decoder", "feedback"):
            owners = [*scenario.cast.items(), *scenario.authors.items()]
            if hiding := [name for name, owner in owners if getattr(owner, chain, None) is not None]:
                notices.append(f"{key} does not reach {', '.join(hiding)}, whose own {chain} hides it.")
    return notices


def _key_in(mapping: Mapping[str, Any], part: str) -> str:
    return part if part in mapping else next((key for key in mapping if key.casefold() == part.casefold()), part)


def _look_up(value: Any, parts: list[str], fallback: Any) -> Any:
    for part in parts:
        if isinstance(value, list):
            named = (item for item in value if isinstance(item, dict) and _key_in(item, part) in item)
            value = dict(enumerate(value)).get(int(part)) if part.isdecimal() else next(named, None)
            if part.isdecimal():
                continue
        if not isinstance(value, dict) or _key_in(value, part) not in value:
            return fallback
        value = value[_key_in(value, part)]
    if isinstance(value, dict) and value and not isinstance(fallback, Mapping):  # a lone value, since spelled out
        return fallback
    return value


def _assign(data: dict[str, Any], parts: list[str], value: Any, scenario: Scenario) -> None:
    first, rest = match_name("key", parts[0], Scenario.model_fields), parts[1:]
    if first == "sweep" and rest:
        rest = [rest[0] if len(rest) == 1 else join_key(*rest)]
        data[first] = {key: old for key, old in (data[first] | {rest[0]: value}).items() if not is_blank(old)}
    elif first in (*CHAINS, *CHOICES) and rest:
        data[first] = _with_plugin(first, data[first], rest, value)
    elif first in ("cast", "authors") and len(rest) > 1:
        name = match_name("speaker" if first == "cast" else "author", rest[0], data[first])
        owner, option = data[first][name], rest[1].casefold()
        owner = data[first][name] = owner if isinstance(owner, dict) else {owner: None}
        if option in ("decoder", "feedback") and len(rest) > 2:
            inherited = data[option]
            if first == "cast" and option == "decoder" and name in scenario.cast:
                brought = scenario.all_authors[scenario.cast[name].author].decoder
                inherited = inherited if brought is None else dump_steps(brought)
            steps = inherited if owner.get(option) is None else owner[option]
            owner[option] = _with_plugin(option, copy.deepcopy(steps), rest[2:], value)
        elif option == "edits" and len(rest) > 2 and not rest[2].isdecimal():
            owner[option] = _with_plugin(option, owner.get(option), rest[2:], value)
        else:
            _put(owner, rest[1:], value)
    else:
        _put(data, [first, *rest], value)


def _with_plugin(kind: str, spec: Any, parts: list[str], value: Any) -> Any:
    """Change a plugin's options in place. One that is not there yet goes first, or replaces a lone choice."""
    registered = registry().find(kind, parts[0])
    steps: list[list[Any]] = []
    for item in spec if isinstance(spec, list) else [] if is_blank(spec) else [spec]:
        steps += [[name, options] for name, options in (item.items() if isinstance(item, Mapping) else [(item, None)])]
    step = next((step for step in steps if str(step[0]).casefold() == registered.name), None)
    if step is None:
        step = [registered.name, None]
        steps = [step] if kind in CHOICES else [step, *steps]
    option = main_option(registered.cls)
    if len(parts) > 1:
        if not isinstance(step[1], dict):
            step[1] = {} if is_blank(step[1]) or option is None else {option: step[1]}
        _put(step[1], parts[1:], value)
    elif is_blank(value) and kind not in CHOICES:
        steps.remove(step)
    elif isinstance(step[1], dict) and len(step[1]) > 1 and not isinstance(value, Mapping):
        step[1][option] = value  # the other options stay as they were
    else:
        step[1] = value
    return [{name: options} for name, options in steps]


def _put(target: Any, parts: list[str], value: Any) -> None:
    key: str | int = parts[0]
    if isinstance(target, list):
        if not parts[0].isdecimal() or (key := int(parts[0])) >= len(target):
            raise Fault(f"{parts[0]!r} is no place in a list of {len(target)}. Count from 0, or set the whole list.")
    elif isinstance(target, dict):
        key = _key_in(target, parts[0])
        if len(parts) > 1 and is_blank(target.get(key)):
            target[key] = {}
    else:
        raise Fault(f"{target!r} has no part {parts[0]!r}. Set it whole.")
    if len(parts) > 1:
        _put(target[key], parts[1:], value)
    else:
        target[key] = value
