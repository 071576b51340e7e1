"""Read YAML into plain lists, dicts and strings, remembering each key's line.

Every scalar stays a string for the schema to convert, so `No` and `12:30` are text.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from scriptsim.errors import ScenarioError
from scriptsim.plugin.options import Blank, Fault, KeyPath

MAX_BYTES = 2_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000  # with aliases expanded
MAX_CHARACTERS = 10_000_000  # likewise

STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")}
BLANKS = {"", "~", "null", "Null", "NULL"}
PROSE_KEYS = {
    "setting",
    "persona",
    "secret",
    "examples",
    "opening",
    "say",
    "narrate",
    "force",
    "lines",
    "items",
    "question",
}
HASH_IN_PROSE = re.compile(r"[ \t]+(#[^\s#]+)")
ESCAPED_PAIR = re.compile(r"(?<!\\)\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
LONG_ESCAPE = re.compile(r"\\U[0-9A-F]{8}")
TOO_DEEP = f"this is nested more than {MAX_DEPTH} deep. Flatten it."
QUOTING = "Check the indentation, and put text in quotes if it holds ': ' or starts with one of [ { * & ! @ \" '."


@dataclass
class Source:
    """A parsed document, and where its keys stand."""

    name: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def explain(self, fault: Fault) -> ScenarioError:
        path = _folded(fault.path)
        line = next((self.lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.lines), None)
        keys = ".".join(str(key) for key in fault.path)
        return ScenarioError(f"{self.name}{f':{line}' if line else ''}: {f'{keys}: ' if keys else ''}{fault}")


def read_file(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ScenarioError(f"{path}: cannot read it: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise ScenarioError(f"{path}: a scenario may be at most {MAX_BYTES // 1_000_000} MB.")
    return parse(data, str(path))


def beside(folder: Path, name: str) -> Path:
    """A file that a scenario names. It must be in the scenario's folder, so that no scenario can read a private one."""
    path = folder / name
    inside = "\0" not in name and (real := path.resolve()).is_relative_to(folder.resolve())
    if not inside or any(part.startswith(".") for part in real.relative_to(folder.resolve()).parts):
        raise Fault(f"{name!r} is hidden, or outside the scenario's folder. Copy it beside the scenario.")
    return path


def parse(document: bytes | str, name: str) -> Source:
    try:
        text = yaml.reader.Reader(document).buffer.removesuffix("\0").removeprefix("\ufeff")
        return _Builder(text, name).build()
    except yaml.reader.ReaderError as error:
        before = document[: error.position]
        line = (before.count(b"\n") if isinstance(before, bytes) else before.count("\n")) + 1
        raise ScenarioError(f"{name}:{line}: this is not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        unclosed = error.context and ("quoted" in error.context or "flow" in error.context or "key" in error.context)
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        line = mark.line if mark else 0
        if "nesting" in str(error.problem):  # libyaml looks further ahead than the builder
            raise ScenarioError(f"{name}:{line + 1}: {TOO_DEEP}") from error
        tabbed = any(re.match(r" *\t", row) for row in text.splitlines()[line : line + 1])
        advice = "Indent with spaces, not tabs." if tabbed else QUOTING
        raise ScenarioError(f"{name}:{line + 1}: bad YAML: {error.problem}. {advice}") from error


def _folded(path: KeyPath) -> KeyPath:
    return tuple(key.casefold() if isinstance(key, str) else key for key in path)


class _Builder:
    """Builds from parser events, so that a limit stops a runaway document before it is expanded."""

    def __init__(self, text: str, name: str) -> None:
        self._source = Source(name)
        # JSON spells an emoji as two escapes, and YAML as one. Outside double quotes they are text, and are put back.
        self._pairs: dict[str, str] = {}
        self._text = ESCAPED_PAIR.sub(self._joined, text)
        self._events: Iterator[Any] = yaml.parse(self._text, Loader=yaml.CBaseLoader)
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self._values = self._characters = self._deepest = 0

    def _joined(self, pair: re.Match[str]) -> str:
        character = json.loads(f'"{pair[0]}"')
        escape = f"\\U{ord(character):08X}"
        self._pairs[escape] = pair[0]
        return escape

    def build(self) -> Source:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                earlier = self._source.data
                value = self._node(event, ())
                if earlier and value:
                    raise self._error(event, "a second YAML document starts here. Keep one scenario to a file.")
                self._source.data = earlier or value
        return self._source

    def _error(self, event: Any, message: str) -> ScenarioError:
        return ScenarioError(f"{self._source.name}:{event.start_mark.line + 1}: {message}")

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values, self._characters = self._values + values, self._characters + characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            raise self._error(event, f"with its aliases expanded, this holds more than {limits}. Make it smaller.")

    def _node(self, event: Any, path: KeyPath) -> Any:
        self._source.lines.setdefault(_folded(path), event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"*{event.anchor} is an alias of no finished anchor. Put text in quotes.")
            value, values, characters, depth = self._anchors[str(event.anchor)]
            self._count(event, values, characters, len(path) + depth)
            return value
        if event.tag and event.tag not in STANDARD_TAGS:
            tag = event.tag.replace("tag:yaml.org,2002:", "!!")
            raise self._error(event, f"the YAML tag {tag} is not allowed. Remove it, or put the text in quotes.")
        values, characters, self._deepest, outer = self._values, self._characters, 0, self._deepest
        self._count(event, 1, len(getattr(event, "value", "")), len(path))
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, path)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(item, (*path, index)) for index, item in enumerate(self._children())]
        else:
            value = self._mapping(path)
        if event.anchor:
            size = (self._values - values, self._characters - characters, self._deepest - len(path))
            self._anchors[event.anchor] = (value, *size)
        self._deepest = max(self._deepest, outer)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any, path: KeyPath) -> str:
        prose = not event.style and not PROSE_KEYS.isdisjoint(_folded(path)[-3:])
        if prose and (cut := HASH_IN_PROSE.match(self._text, event.end_mark.index)):
            advice = "Put the text in quotes, or a space after the #."
            raise self._error(event, f"YAML would drop {cut[1]!r} as a comment. {advice}")
        if not event.style and event.value in BLANKS and event.tag != "tag:yaml.org,2002:str":
            return Blank(event.value)
        if event.style == '"' or not self._pairs:
            return str(event.value)
        return LONG_ESCAPE.sub(lambda found: self._pairs.get(found[0], found[0]), event.value)

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._children():
            key = self._node(event, (*path, "")) if isinstance(event, yaml.ScalarEvent | yaml.AliasEvent) else None
            if not isinstance(key, str):
                raise self._error(event, f"a key must be plain text. {QUOTING}")
            if key in mapping:
                first = self._source.lines[_folded((*path, key))]
                raise self._error(event, f"duplicate key {key!r}, first given on line {first}. Keep one.")
            self._source.lines.setdefault(_folded((*path, key)), event.start_mark.line + 1)
            value = self._node(next(self._events), (*path, key))
            if key != "<<":
                mapping[str(key)] = value
                continue
            for other in value if isinstance(value, list) else [value]:
                if not isinstance(other, dict):
                    raise self._error(event, "only a mapping can be merged with <<.")
                merged = other | merged
        return merged | mapping
