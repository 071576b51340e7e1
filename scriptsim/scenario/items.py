"""A sweep's items: read from a file, and put into the scenario's text in place of `{item}` or `{item.NAME}`."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from scriptsim.errors import ScriptsimError, unknown
from scriptsim.files.disk import read_text
from scriptsim.files.json_values import json_values
from scriptsim.files.tables import table_rows
from scriptsim.plugin.options import Fault
from scriptsim.scenario.grid import Item

PLACEHOLDER = re.compile(r"\{item(?:\.([^{}]+))?\}", re.IGNORECASE)
UNFILLED = ("name", "description", "report", "sweep")
UNUSED = "nothing in the scenario uses the items. Put {item} or {item.NAME} in some text, in quotes."
MAX_BYTES = 20_000_000
SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl")


def fields_named(scenario: object) -> set[str]:
    """The fields that a scenario's plain data asks for. The empty one stands for `{item}`."""
    return {_folded(name) for text in _texts(scenario) for name in PLACEHOLDER.findall(text)}


def read_items(path: Path, fields: set[str]) -> list[Any]:
    """One for each line of a text file, each row of a table, or each value in JSON."""
    suffix = path.suffix.casefold()
    if suffix not in SUFFIXES:
        raise Fault(f"{path.name} is not a file of items. Use {', '.join(SUFFIXES)}.")
    try:
        text = read_text(path, MAX_BYTES)
        if not fields:
            raise Fault(UNUSED)
        if suffix == ".txt":
            items: list[Any] = [line.strip() for line in text.split("\n") if line.strip()]
        elif suffix in (".csv", ".tsv"):
            items = [
                row for _, row in table_rows(text, path.name, [[name] for name in sorted(fields - {""})] or [["item"]])
            ]
        else:
            values = [value for _, value in json_values(text, path.name)]
            items = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    except ScriptsimError as error:
        raise Fault(str(error)) from None
    if not items:
        raise Fault(f"{path.name} holds no items.")
    return [{key: _as_text(value) for key, value in item.items()} if isinstance(item, dict) else item for item in items]


def check_items(scenarios: Sequence[Mapping[str, Any]], items: Sequence[Item]) -> None:
    wanted = set().union(*map(fields_named, scenarios))
    if items and not wanted:
        raise Fault(UNUSED)
    for place, item in enumerate(items):
        for name in sorted(wanted):
            try:
                if not _field(item, name).strip():
                    raise Fault(f"its {name or 'text'} is empty. Fill it in, or remove the item.")
            except Fault as fault:
                raise Fault(f"item {place + 1}: {fault}", place) from None


def filled(scenario: Mapping[str, Any], item: Item) -> dict[str, Any]:
    def fill(value: Any) -> Any:
        if isinstance(value, str):
            return PLACEHOLDER.sub(lambda found: _field(item, _folded(found[1] or "")), value)
        if isinstance(value, Mapping):
            return {key: fill(inner) for key, inner in value.items()}
        return [fill(inner) for inner in value] if isinstance(value, list) else value

    return {key: value if key in UNFILLED else fill(value) for key, value in scenario.items()}


def _field(item: Item, name: str) -> str:
    fields = {"item": item} if isinstance(item, str) else {_folded(key): value for key, value in item.items()}
    if (name or "item") not in fields:
        raise Fault(f"it has {unknown('field', name or 'item', fields)} Write a field as {{item.NAME}}.")
    return fields[name or "item"]


def _folded(name: str) -> str:
    return name.strip().casefold()


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _texts(value: object, top: bool = True) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from () if top and key in UNFILLED else _texts(inner, False)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, False)
