"""What an importer finds in a file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Said(NamedTuple):
    """One turn. Narration has no speaker, and `heard_by` is None for everyone."""

    speaker: str | None
    text: str
    heard_by: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Conversation:
    """A script from outside. With a `parent`, which must come earlier, it follows that one's first `shared` turns."""

    turns: Sequence[Said]
    name: str = ""
    setting: str = ""
    parent: Conversation | None = None
    shared: int = 0


class Exported(NamedTuple):
    """A whole run, as scriptsim's JSON export has it."""

    document: Mapping[str, Any]
    place: str


class Skipped(NamedTuple):
    """Something that was left out: `what`, such as `hidden message`, and where."""

    what: str
    place: str = ""


Found = Conversation | Exported | Skipped
