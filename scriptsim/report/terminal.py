"""A report for the terminal: each table, with its intervals drawn beside the numbers."""

import io
import math
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from scriptsim.report import wording
from scriptsim.report.report import Report
from scriptsim.report.tables import Table
from scriptsim.script.display import printable

PLOT_WIDTHS = (10, 32)
LONGEST_LABEL = 40


def rendered(report: Report, width: int) -> Iterator[RenderableType]:
    yield Text(printable(report.title), "bold")
    if description := report.scenario.get("description"):
        yield Text(printable(description))
    yield Text(report.summary, "dim")
    for table in report.tables:
        yield Text(f"\n{printable(table.title)}", "bold cyan")
        yield _grid(table, width)
        if footnote := wording.footnote(table):
            yield Text(printable(footnote), "dim")
    for refusal in report.refusals:
        yield Text(f"\n{printable(refusal)}", "yellow")


def as_text(report: Report, width: int = 100) -> str:
    console = Console(file=(text := io.StringIO()), width=width, color_system=None, force_jupyter=False)
    console.print(Group(*rendered(report, width)))
    return text.getvalue().rstrip()


def _grid(table: Table, width: int) -> Grid:
    rows = [[_one_line(cell) for cell in row] for row in (wording.headings(table), *wording.cells(table))]
    used = sum(max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True))
    room = min(width - used, PLOT_WIDTHS[1])
    grid = Grid(box=None, pad_edge=False, header_style="bold")
    for place, heading in enumerate(rows[0]):
        grid.add_column(Text(heading), justify="left" if place < len(table.by) else "right", overflow="fold")
    plots = [""] * len(rows)
    if room >= PLOT_WIDTHS[0]:
        plots = _plots(table, room)
        grid.add_column(Text(_one_line(table.quantity)[:room]))
    for row, plot in zip(rows[1:], plots, strict=False):
        grid.add_row(*map(Text, row), *([Text(plot, "cyan")] if plot else []))
    return grid


def _plots(table: Table, width: int) -> list[str]:
    numbers = table.frame[["low", "value", "high"]].head(wording.MOST_ROWS)
    least, most = numbers.min().min(), numbers.max().max()
    plots = []
    for row in numbers.to_numpy():
        low, value, high = (
            None if math.isnan(number) else round((number - least) / (most - least or 1) * (width - 1))
            for number in row
        )
        marks = [" "] * width
        if low is not None and high is not None:
            marks[low : high + 1] = "─" * (high + 1 - low)
        if value is not None:
            marks[value] = "●"
        plots.append("".join(marks))
    return plots


def _one_line(text: str) -> str:
    text = printable(text).replace("\n", "↵").replace("\t", "→")
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL // 2]}…{text[1 - LONGEST_LABEL // 2 :]}"
