"""A table's numbers as text, for the terminal and the page."""

import math
from collections.abc import Iterator

from scriptsim.report.statistics import FEWEST_TRIALS
from scriptsim.report.tables import DIFFERENCE, Table

MOST_ROWS = 200
INTERVAL = "95% interval"


def headings(table: Table) -> list[str]:
    compared = ["difference", INTERVAL] if table.control else []
    value = "slope" if table.quantity != table.measure else table.measure
    return [*table.by, *_shown(table, ["runs", value, INTERVAL, *compared])]


def cells(table: Table) -> Iterator[list[str]]:
    for row in table.frame.head(MOST_ROWS).to_dict("records"):
        found = [f"{row['runs']:,}", *_estimate(row["value"], row["low"], row["high"], row["trials"], "")]
        if table.control:
            difference, low, high = (row[name] for name in DIFFERENCE)
            found += _estimate(difference, low, high, row["pairs"], "+")
        yield [*(table.label(name, row[name]) for name in table.by), *_shown(table, found)]


def _shown(table: Table, columns: list[str]) -> list[str]:
    """Where each row is one run, its count and the intervals would say nothing."""
    return columns if table.frame["runs"].max() > 1 else columns[1::2]


def footnote(table: Table) -> str:
    left = len(table.frame) - MOST_ROWS
    return "; ".join(filter(None, [table.note, f"{left:,} more rows are in the CSV" if left > 0 else ""]))


def _estimate(value: float, low: float, high: float, count: int, sign: str) -> list[str]:
    """With as many decimals as show two digits of the interval's width."""
    if math.isnan(value):
        return ["", ""]
    if math.isnan(low):
        number = f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{round(value, 9) + 0.0:{sign}.3g}"
        return [number, "all alike" if count >= FEWEST_TRIALS else "too few" * (count > 1)]
    decimals = min(max(1 - math.floor(math.log10(high - low)), 0), 8)
    return [f"{value:{sign},.{decimals}f}", f"{low:{sign},.{decimals}f} to {high:{sign},.{decimals}f}"]
