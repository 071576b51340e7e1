"""A JSON Schema for scenarios, with the options of every plugin that is loaded."""

from typing import Any

from scriptsim.plugin import describing
from scriptsim.plugin.registry import Registered, registry
from scriptsim.plugin.uses import main_option
from scriptsim.scenario.schema import Scenario

Schema = dict[str, Any]

NULL: Schema = {"type": "null"}
TEXT: Schema = {"type": ["string", "number", "boolean"]}  # an editor reads `No` and `12:30` as YAML does
LINE: Schema = {"type": "object", "properties": {"to": {"type": ["array", "string"]}}, "additionalProperties": TEXT}
PLUGIN_KEYS = ("format", "roles", "personas", "turns", "decoder", "feedback", "measures", "stop")


def json_schema() -> Schema:
    schema = Scenario.model_json_schema()
    definitions, keys = schema["$defs"], schema["properties"]
    for kind in (*PLUGIN_KEYS, "authors", "edits"):
        definitions[kind] = _uses(kind, definitions)
    for kind in PLUGIN_KEYS:
        keys[kind] = _described(keys[kind], _reference(kind))

    member = definitions["Member"]
    del member["required"]
    member["properties"]["card"] = {"type": "string", "description": "A character card beside the scenario."}
    definitions["Probe"] = {"anyOf": [definitions["Probe"], TEXT]}
    keys["report"] = _described(keys["report"], {"type": ["array", "object", "string"]})
    for kind in ("decoder", "feedback"):
        member["properties"][kind] = _described(member["properties"][kind], {"anyOf": [_reference(kind), NULL]})
    members = {"type": "object", "additionalProperties": {"anyOf": [_reference("Member"), TEXT, NULL]}}
    keys["cast"] = _described(
        keys["cast"], {"anyOf": [members, {"type": "array", "items": {"anyOf": [TEXT, members]}}]}
    )
    keys["opening"] = _described(keys["opening"], {"anyOf": [{"type": "array", "items": LINE}, LINE]})

    _, mapping, _ = definitions["authors"]["anyOf"]
    mapping["properties"] |= {"model": keys["model"], "decoder": _reference("decoder"), "edits": _reference("edits")}
    keys["authors"] = _described(keys["authors"], {"type": "object", "additionalProperties": _reference("authors")})
    for options, names in ((keys, ["readers"]), (definitions["Timed"]["properties"], ["to", "enter", "exit"])):
        options.update({name: _described(options[name], {"anyOf": [options[name], TEXT]}) for name in names})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _uses(kind: str, definitions: Schema) -> Schema:
    """A name, a mapping from names to options, or a list of those."""
    every = registry().all(kind)
    names = [{"const": found.name, "description": describing.summary(found)} for found in every]
    options = {found.name: _options(found, definitions) for found in every}
    mapping = {"type": "object", "properties": options, "additionalProperties": False}
    return {"anyOf": [{"anyOf": names}, mapping, {"type": "array", "items": _reference(kind)}]}


def _options(found: Registered, definitions: Schema) -> Schema:
    options = found.cls.model_json_schema()
    definitions.update(options.pop("$defs", {}))
    if "TextFile" in definitions and "anyOf" not in definitions["TextFile"]:
        definitions["TextFile"] = {"anyOf": [definitions["TextFile"], {"type": "string"}]}
    lone = options.get("properties", {}).get(main_option(found.cls), {"const": True})
    listed = [lone["items"]] if "items" in lone else []  # a plugin may take one item for a list of it
    return {"description": describing.about(found), "anyOf": [options, lone, *listed, NULL]}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _described(original: Schema, shape: Schema) -> Schema:
    return {"description": original.get("description", ""), **shape}
