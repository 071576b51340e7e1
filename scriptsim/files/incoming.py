"""A file that is being imported."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePath
from typing import Any, NoReturn

from scriptsim.errors import FileError
from scriptsim.files.disk import decoded
from scriptsim.files.json_values import json_values
from scriptsim.files.tables import table_rows

JSON_START = re.compile(r'\s*(\[\s*){0,2}\{\s*"')


class IncomingFile:
    """`text` has newlines for line endings, and no BOM."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.text = name, decoded(data, name)
        self.stem, self.suffix = PurePath(name).stem, PurePath(name).suffix.casefold()

    @cached_property
    def is_json(self) -> bool:
        return self.suffix in (".json", ".jsonl") or JSON_START.match(self.text) is not None

    @cached_property
    def records(self) -> list[tuple[str, Any]]:
        """The values of JSON Lines, or the items of one JSON list, each with its place. Other files have none."""
        values = list(json_values(self.text, self.name)) if self.is_json else []
        if len(values) == 1 and isinstance(items := values[0][1], list):
            return [(f"item {number}", item) for number, item in enumerate(items, 1)]
        return [(f"line {line}", value) for line, value in values]

    def has(self, *keys: str) -> bool:
        """Whether some record has all of these keys."""
        return any(isinstance(record, dict) and all(key in record for key in keys) for _, record in self.records)

    def rows(self, *needed: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
        """A table's rows by lower-case heading, each with its place. Each needed column is a choice of headings."""
        return ((f"line {line}", row) for line, row in table_rows(self.text, self.name, needed))

    def refuse(self, place: str, why: str) -> NoReturn:
        raise FileError(f"{self.name}{place and ', '}{place}: {why}")
