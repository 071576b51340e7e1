"""A plugin's documentation, read from its class."""

import inspect
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from scriptsim.plugin.registry import Registered
from scriptsim.plugin.uses import main_option

BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
TYPE_NAMES = {"array": "list", "object": "mapping", "string": "text", "boolean": "true or false"}


class Option(NamedTuple):
    name: str
    type: str
    default: str
    meaning: str


def about(found: Registered) -> str:
    """The docstring, with each paragraph on one line."""
    paragraphs = inspect.cleandoc(found.cls.__doc__ or "").split("\n\n")
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def summary(found: Registered) -> str:
    return about(found).partition("\n")[0]


def options(found: Registered) -> list[Option]:
    """The one that a lone value sets comes first."""
    schema = found.cls.model_json_schema()
    described = [
        Option(
            name,
            _type_of(field),
            "required" if name in schema.get("required", ()) else json.dumps(field.get("default"), ensure_ascii=False),
            " ".join(field.get("description", "").split()),
        )
        for name, field in schema.get("properties", {}).items()
    ]
    return sorted(described, key=lambda option: option.name != main_option(found.cls))


def _type_of(field: Mapping[str, Any]) -> str:
    if "anyOf" in field:
        return " or ".join(_type_of(choice) for choice in field["anyOf"] if choice.get("type") != "null")
    if "enum" in field:
        return " or ".join(map(str, field["enum"]))
    bounds = [f"{sign} {field[key]:g}" for key, sign in BOUNDS.items() if key in field]
    kind = str(field.get("type", "mapping"))
    return " ".join([TYPE_NAMES.get(kind, kind), ", ".join(bounds)]).strip()
