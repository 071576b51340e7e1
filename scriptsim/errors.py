"""Errors whose message is meant for the user: what, where and what to do."""

import difflib
from collections.abc import Iterable


class ScriptsimError(Exception):
    """Something the user can put right. The CLI prints it without a traceback and exits 2."""


class ScenarioError(ScriptsimError):
    """A scenario, or a change to one, is faulty."""


class ModelError(ScriptsimError):
    """A model cannot be found, loaded or used in the way asked."""


class NoRoomError(ModelError):
    """A GPU has too little free memory."""


class StoreError(ScriptsimError):
    """A database cannot be opened, read or written."""


class FileError(ScriptsimError):
    """A file cannot be read, understood or written."""


class SweepError(ScriptsimError):
    """Some runs of a sweep failed. The others were played and stored."""


class PluginError(ScriptsimError):
    """A plugin failed to load, raised, or returned something unusable."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that there is no such thing, and offer the nearest name or else the whole list."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := difflib.get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"no {what} {name!r}. Did you mean {by_folded[nearest[0]]!r}?"
    if not by_folded:
        return f"no {what} {name!r}. There is none to choose from here."
    return f"no {what} {name!r}. Choose from: {', '.join(by_folded.values())}."
