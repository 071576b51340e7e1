"""Tables as figures: lines with bands along a number, and otherwise points with bars."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator
from pandas.api.types import is_numeric_dtype

from scriptsim.report.observations import CAME
from scriptsim.report.tables import DIFFERENCE, Table
from scriptsim.report.wording import MOST_ROWS
from scriptsim.script.display import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^v"
MOST_IN_LEGEND = 16
STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "scriptsim",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(tables: Sequence[Table], file: BinaryIO, format: str, *, titled: bool = True) -> None:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        if format == "svg":  # its reader's fonts draw the text
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        heights = [_height(table) for table in tables]
        figure = Figure((8.5, sum(heights)), layout="constrained")
        parts = figure.subfigures(len(tables), squeeze=False, height_ratios=heights)
        for table, part in zip(tables, parts.flat, strict=True):
            if titled:
                part.suptitle(textwrap.fill(printable(table.title), 100), fontweight="bold", fontsize=10)
            _draw_table(table, part)
        figure.savefig(file, format=format, dpi=300, metadata=UNDATED.get(format))


def _along(table: Table) -> str | None:
    """The column that runs along the x axis, if one is a number with enough values to make a line."""
    numeric = (
        name for name in reversed(table.by) if is_numeric_dtype(table.frame[name]) and name not in ("run", "seed")
    )
    return next((name for name in numeric if table.frame[name].nunique() > 2), None)


def _height(table: Table) -> float:
    if _along(table):
        return 3.6
    rows = table.frame.head(MOST_ROWS)
    return 1.3 + 0.3 * (len(table.by) > 1) + 0.14 * rows[table.by[-1]].nunique() + min(0.08 * len(rows), 4)


def _draw_table(table: Table, part: SubFigure) -> None:
    along = _along(table)
    compared = bool(table.control) and bool(table.frame["difference"].notna().any()) and table.measure != CAME
    panels = part.subplots(1, 1 + compared, squeeze=False, sharey=not along)[0]
    series = list(_series(table, along or table.by[-1]))
    control = ", ".join(table.label(name, value) for name, value in table.control.items())
    measured = f"{table.quantity} ({table.unit})" if table.unit else table.quantity
    quantities = [(["value", "low", "high"], measured), (DIFFERENCE, f"difference from {control}")]
    for axes, (columns, quantity) in zip(panels, quantities, strict=False):
        if along:
            handles = [_line(axes, table, along, rows[columns], number) for number, (_, rows) in enumerate(series)]
            axes.set(xlabel=_short(along), ylabel=_short(quantity))
        else:
            handles = _points(axes, table, [rows[columns] for _, rows in series])
            axes.set_xlabel(_short(quantity))
        axes.grid(axis="y" if along else "x", color="0.92")
    if not along and is_numeric_dtype(table.frame[table.by[-1]]):
        panels[0].set_ylabel(_short(table.by[-1]))
    if compared:
        (panels[1].axhline if along else panels[1].axvline)(0, color="0.4", linewidth=0.8)
    if table.measure == CAME and along == "chance":
        panels[0].axline((0, 0), (1, 1), color="0.4", linewidth=0.8, linestyle=":")
    if not along and len(table.frame) > MOST_ROWS:
        panels[0].set_title(f"the first {MOST_ROWS} of {len(table.frame):,} rows", loc="left", fontsize="small")
    if 1 < len(series) <= MOST_IN_LEGEND:
        labels = [label for label, _ in series]
        part.legend(
            handles,
            labels,
            loc="outside lower center",
            frameon=False,
            ncols=min(len(series), 110 // (max(map(len, labels)) + 8) or 1),
        )


def _series(table: Table, axis: str) -> Iterator[tuple[str, pd.DataFrame]]:
    others = [name for name in table.by if name != axis]
    frame = table.frame if _along(table) else table.frame.head(MOST_ROWS)
    for values, rows in frame.groupby(others, sort=False) if others else [((), frame)]:
        pairs = zip(others, values, strict=True)
        named = (
            f"{name} {table.label(name, value)}" if is_numeric_dtype(frame[name]) else value for name, value in pairs
        )
        yield ", ".join(_short(str(text)) for text in named), rows


def _look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)], "markersize": 4}


def _line(axes: Axes, table: Table, along: str, rows: pd.DataFrame, number: int) -> Any:
    x = table.frame.loc[rows.index, f"{along}_mean" if along in table.widths else along]
    value, low, high = rows.to_numpy().T
    axes.fill_between(x, low, high, color=_look(number)["color"], alpha=0.15, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=along in ("turn", "token"), steps=[1, 2, 5, 10]))
    return axes.plot(x, value, **_look(number), markevery=len(x) // 30 + 1)[0]


def _points(axes: Axes, table: Table, series: Sequence[pd.DataFrame]) -> list[Any]:
    column = table.frame[table.by[-1]].head(MOST_ROWS)
    places = {value: place for place, value in enumerate(column.unique())}
    handles = []
    for number, rows in enumerate(series):
        y = column[rows.index].map(places) + 0.7 * ((number + 0.5) / len(series) - 0.5)
        value, low, high = rows.to_numpy().T
        axes.hlines(y, low, high, color=_look(number)["color"])
        handles += axes.plot(value, y, **_look(number), linestyle="none")
    axes.set_yticks(range(len(places)), [_short(table.label(table.by[-1], value)) for value in places])
    axes.set_ylim(len(places) - 0.5, -0.5)
    return handles


def _short(text: str) -> str:
    text = " ".join(printable(text).replace("\n", "↵").split())
    return text if len(text) <= 44 else f"{text[:21]}…{text[-22:]}"
