"""A table's numbers as text, for the terminal and the page."""

import math
from collections.abc import Iterator, Sequence

from scriptsim.report.tables import DIFFERENCE, Table

MOST_ROWS = 200
MOST_DECIMALS = 6
INTERVAL = "95% interval"


def headings(table: Table) -> list[str]:
    compared = ["difference", INTERVAL] if table.control else []
    value = "slope" if table.quantity != table.measure else table.measure
    return [*table.by, *_shown(table, ["runs", value, INTERVAL, *compared])]


def cells(table: Table) -> Iterator[list[str]]:
    frame = table.frame.head(MOST_ROWS)
    columns = [_estimates(frame[["value", "low", "high", "no_interval"]].to_numpy().tolist(), "")]
    if table.control:
        columns.append(_estimates(frame[[*DIFFERENCE, "difference_no_interval"]].to_numpy().tolist(), "+"))
    for row, *estimates in zip(frame.to_dict("records"), *columns, strict=True):
        found = [f"{row['runs']:,}", *(cell for pair in estimates for cell in pair)]
        yield [*(table.label(name, row[name]) for name in table.by), *_shown(table, found)]


def _shown(table: Table, columns: list[str]) -> list[str]:
    """Where each row is one run, its count and the intervals would say nothing."""
    return columns if table.frame["runs"].max() > 1 else columns[1::2]


def footnote(table: Table) -> str:
    left = len(table.frame) - MOST_ROWS
    return "; ".join(filter(None, [table.note, f"{left:,} more rows are in the CSV" if left > 0 else ""]))


def _estimates(column: Sequence[tuple[float, float, float, str]], sign: str) -> Iterator[list[str]]:
    """Decimals show two digits of an interval's width, or three if that lines them up. Bare values share theirs."""
    bare = [value for value, low, *_ in column if math.isnan(low) and not math.isnan(value)]
    others = [_to_show(high - low) for _, low, high, _ in column if not math.isnan(low)]
    shared = max(_decimals(bare), min(others, default=0))
    for value, low, high, why in column:
        if math.isnan(value):
            yield ["", ""]
        elif math.isnan(low):
            yield [f"{value:{sign}.1e}" if value and not round(value, shared) else f"{value:{sign}z,.{shared}f}", why]
        else:
            own = _to_show(high - low)
            decimals = max(own + (own + 1 == max(others)), _apart_from(1, value) * (high <= 1))
            value_text, low_text, high_text = (f"{number:{sign},.{decimals}f}" for number in (value, low, high))
            yield [value_text, f"{low_text} to {high_text}"]


def _to_show(width: float) -> int:
    return min(max(1 - math.floor(math.log10(width)), 0), 8)


def _decimals(values: Sequence[float]) -> int:
    """Enough for three digits of the largest, and that none passes for 0 or 1."""
    if all(value == round(value) for value in values):
        return 0
    usual = min(2 - math.floor(math.log10(max(map(abs, values)))), MOST_DECIMALS)
    return max(usual, *(_apart_from(bound, value) for value in values if abs(value) < 1 for bound in (0, 1)), 0)


def _apart_from(bound: int, value: float) -> int:
    """The fewest decimals that tell a value from a bound, or 0 if it would take too many."""
    return next((decimals for decimals in range(MOST_DECIMALS + 1) if round(value, decimals) != bound), 0)
