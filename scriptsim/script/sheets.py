"""A table that a plugin gives the command line or the TUI to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Sheet:
    """Its cells are text, never markup.

    In the TUI, `paint[n]` colours the script while row n is chosen: it maps a reading's positions to shares of 1.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    paint: Sequence[Mapping[int, float]] = ()
