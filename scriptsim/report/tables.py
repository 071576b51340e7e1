"""Answer one query: group a number's rows, and estimate each group and its difference from the control."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from numbers import Integral
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from scriptsim.errors import unknown
from scriptsim.plugin.options import Fault, match_name
from scriptsim.report import statistics
from scriptsim.report.observations import (
    COMBINATION,
    DRAW,
    ITEM_NUMBER,
    LINE_SURPRISE,
    LINE_TOKENS,
    LOGPROB,
    OF_TURNS,
    TURN,
    Frame,
    Observations,
)
from scriptsim.scenario.grid import CONDITION, ITEM
from scriptsim.scenario.queries import Query, number_range, split_bins

MOST_GROUPS = 5000
SHOWN_ANSWERS = 50
NO_CONTROL = "none"
INTERNAL = ("value", "given", "trial", "kept_turns", "id", "position", ITEM_NUMBER, DRAW, COMBINATION)
LENGTHS = ("words", LINE_TOKENS, LINE_SURPRISE)
IN_NATS = ("surprise", "entropy", "excess", LINE_SURPRISE)
SUMS = ["_count", "_y", "_x", "_xy", "_xx"]
DIFFERENCE = ["difference", "difference_low", "difference_high"]
NO_DIFFERENCE = statistics.Estimate(np.nan)


@dataclass(frozen=True)
class Table:
    """`frame` has a row for each group: its `by` columns, `runs`, `trials`, `value`, `low`, `high` and `no_interval`.

    With a control it also has `difference`, `difference_low`, `difference_high`, `difference_no_interval` and `pairs`.
    A binned column holds each bin's start, and has the bin's mean beside it as `NAME_mean`.
    """

    title: str
    measure: str
    quantity: str
    note: str
    by: list[str]
    widths: dict[str, float]
    control: dict[str, Any]
    frame: pd.DataFrame
    unit: str = ""

    def label(self, column: str, value: Any) -> str:
        if width := self.widths.get(column):
            return f"{value:g}–{value + width - isinstance(value, Integral):g}"
        return f"{value:g}" if isinstance(value, float) else str(value)


def tabulate(query: Query, seen: Observations) -> Table:
    parts = [split_bins(name) for name in query.by or [CONDITION if seen.keys else "speaker"]]
    widths = {name: width for name, width in parts if width}
    by = [key for name, _ in parts for key in (seen.keys or [name] if name == CONDITION else [name])]
    by = list(dict.fromkeys(by))
    if query.measure in seen.open_probes() and "answer" not in {*by, *query.where}:
        by.append("answer")
    wanted = list(dict.fromkeys([*by, *query.where, *filter(None, [query.against])]))
    rows = seen.of(query.measure, wanted, _control(query.control, seen.runs, seen.keys, seen.keys, strict=False))
    joined = [name for name in wanted if name not in rows or name in INTERNAL]
    notes = [] if "answer" in wanted else _which_answer(query.measure, seen)
    for name in joined:
        rows = _joined(rows, name, query.measure, seen, notes)
    rows = _filtered(rows.dropna(subset=wanted), query, notes)
    notes += _cut_lines(rows, query.measure, seen)
    if "answer" in by and rows["answer"].nunique() > SHOWN_ANSWERS:
        rows = rows[rows["answer"].isin(rows.groupby("answer")["value"].sum().nlargest(SHOWN_ANSWERS).index)]
        notes.append(f"the {SHOWN_ANSWERS} likeliest answers")
    for name in [*widths, *filter(None, [query.against])]:
        if not is_numeric_dtype(rows[name]):
            raise Fault(f"{name} is not a number, so it cannot be put in bins or be what a slope is against.")
    rows = rows.assign(**dict(zip(SUMS, _terms(rows, query.against), strict=True)))
    for name, width in widths.items():
        starts = (np.floor(rows[name] / width + 1e-9) * width).round(9)
        whole = is_integer_dtype(rows[name]) and width.is_integer()
        rows = rows.assign(**{f"{name}_mean": rows[name], name: starts.astype(int) if whole else starts})
    control = _control(query.control, rows, by, [*seen.keys, "reader", "reading"], strict=True)
    statistic = statistics.slope if query.against else statistics.mean
    items = rows.groupby(by)[ITEM_NUMBER].nunique()
    by_item = _resamples_items(rows, by)
    frame = Frame(list(_estimates(rows, by, [f"{name}_mean" for name in widths], control, statistic, by_item)))
    quantity = f"slope of {query.measure} against {query.against}" if query.against else query.measure
    if query.against and frame["value"].isna().all():
        raise Fault(f"{query.against} has only one value in each group, so there is no slope against it.")
    for key, value in control.items():
        compared = "paired differences from" if frame["pairs"].any() else "no trials to pair with"
        notes.append(f"{'unpaired differences from' if _of_items(control) else compared} {key} = {value}")
    if rows[ITEM_NUMBER].nunique() > 1 and frame["low"].notna().any():
        counts = " to ".join(f"{count:,}" for count in dict.fromkeys([items.min(), items.max()]))
        notes.append(f"intervals resample {counts} items" if by_item else "intervals speak only of these items")
    title = query.title or f"{quantity} by {', '.join(by)}"
    frame, unit = _in_order(frame, rows, by), "" if query.against else _unit(query.measure, wanted, seen)
    return Table(title, query.measure, quantity, "; ".join(notes), by, widths, control, frame, unit)


def _joined(rows: Frame, name: str, measure: str, seen: Observations, notes: list[str]) -> Frame:
    """Bring in another number's mean for the same turn or, if there is no such thing, for the same run."""
    if name in ("reading", "reader", "view", "token"):
        raise Fault(f"only the numbers of tokens, such as surprise, have a {name}.")
    if name not in seen.names():
        known = [column for column in rows if isinstance(column, str) and column not in INTERNAL]
        raise Fault(
            f"{measure} has {unknown('column', name, [*known, *OF_TURNS, 'reader', 'reading', 'view', *seen.names()])}"
        )
    other = seen.of(name, (), {})
    notes += _which_answer(name, seen)
    if name not in seen.measures() and other["run"].is_unique:
        return rows.join(other.set_index("run")["value"].rename(name), on="run")
    joined = rows.join(other.groupby(TURN)["value"].mean().rename(name), on=TURN)
    if joined[name].notna().any():
        return joined
    notes.append(f"{name} is its mean over the run")
    return rows.join(_played(other).groupby("run")["value"].mean().rename(name), on="run")


def _which_answer(name: str, seen: Observations) -> list[str]:
    if not (answers := seen.first_answers(name)):
        return []
    which = f'"{answers[0]}"' if len(answers) == 1 else f'the first answer, such as "{answers[0]}"'
    return [f"{name} is the {'log-probability' if '.' in name else 'share'} of {which}"]


def _cut_lines(rows: Frame, measure: str, seen: Observations) -> list[str]:
    """The limit hides differences in length."""
    if measure not in LENGTHS or measure in seen.probes():
        return []
    endings = rows[TURN].drop_duplicates().merge(seen.turns)["ended_by"]
    cut = (endings == "limit").sum()
    return [f"{cut:,} of {len(endings):,} lines were cut at limits.tokens_per_turn"] if cut else []


def _unit(measure: str, wanted: list[str], seen: Observations) -> str:
    if measure not in seen.probes():
        return "nats" if measure in IN_NATS or measure.endswith(f".{LOGPROB}") else ""
    answers = seen.first_answers(measure)
    return f'share of "{answers[0]}"' if len(answers) == 1 and "answer" not in wanted else "share"


def _of_items(columns: Iterable[str]) -> list[str]:
    return [name for name in columns if name.partition(".")[0] == ITEM]


def _resamples_items(rows: Frame, by: list[str]) -> bool:
    """Wherever there are enough, in the table or, if it is split by item, in one of its parts."""
    parts = _of_items(by)
    items = rows.groupby(parts)[ITEM_NUMBER].nunique().max() if parts else rows[ITEM_NUMBER].nunique()
    return bool(items >= statistics.FEWEST)


def _filtered(rows: Frame, query: Query, notes: list[str]) -> Frame:
    kept = []
    for name, values in query.where.items():
        if len(rows):
            rows = rows[np.any([_matches(rows[name], name, value) for value in values], axis=0)]
        kept.append(f"{name} is {' or '.join(values)}")
    if rows.empty:
        raise Fault(f"no turn has a value of {query.measure}{' where ' * bool(kept)}{' and '.join(kept)}.")
    notes += kept
    played = rows if query.given else _played(rows)
    if len(played) < len(rows):
        lost = rows["run"].nunique() - played["run"].nunique()
        notes.append("given turns left out" + f", and with them {lost:,} of the runs" * bool(lost))
    return played


def _played(rows: Frame) -> Frame:
    """Given turns count only where there are no others."""
    return rows if rows["given"].all() else rows[~rows["given"]]


def _matches(column: pd.Series[Any], name: str, value: str) -> pd.Series[bool]:
    """Commas part a choice of values, unless one value holds them."""
    known = [] if is_numeric_dtype(column) else list(column.unique())
    if "," in value and value.casefold() not in map(str.casefold, known):
        return reduce(or_, (_matches(column, name, part.strip()) for part in value.split(",")))
    if known:
        return column == match_name(name, value, known)
    if (bounds := number_range(value)) is None:
        raise Fault(f"{name} is a number, so {value!r} cannot match. Give a number, or a range such as 2..5.")
    return column.between(*bounds)


def _terms(rows: Frame, against: str | None) -> Sequence[Any]:
    x = rows[against] - rows[against].mean() if against else 0.0
    return 1.0, rows["value"], x, x * rows["value"], x * x


def _control(named: str | None, rows: Frame, by: list[str], keys: list[str], *, strict: bool) -> dict[str, Any]:
    """The column and value that others are compared with. By default it is `control`, or the first swept value."""
    if named is None:
        key = next((key for key in by if key in keys and rows[key].nunique() > 1), None)
        values = [] if key is None else _values(rows, key)
        return {} if key is None else {key: "control" if "control" in values else values[0]}
    options = {
        spelling: {key: value}
        for key in reversed(by)
        for value in rows[key].unique().tolist()
        for text in {str(value), f"{value:g}" if isinstance(value, float) else str(value)}
        for spelling in (text, f"{key}={text}")
    }
    if named in options or (strict and named.casefold() != NO_CONTROL):
        return options[match_name("control", named, options)]
    return {}


def _estimates(
    rows: Frame,
    by: list[str],
    means: list[str],
    control: dict[str, Any],
    statistic: statistics.Statistic,
    by_item: bool,
) -> Iterator[dict[str, Any]]:
    grouped = rows.groupby(by, sort=False)
    if grouped.ngroups > MOST_GROUPS:
        raise Fault(f"this makes {grouped.ngroups:,} groups, and {MOST_GROUPS:,} is the most. Bin them, as in turn/10.")
    about = grouped.agg(runs=("run", "nunique"), **{name: (name, "mean") for name in means}).reset_index()
    sums = rows.assign(_group=grouped.ngroup()).groupby(["_group", DRAW, ITEM_NUMBER])[SUMS].sum()
    starts = np.flatnonzero(np.diff(sums.index.get_level_values(0))) + 1
    trials, items = (np.split(sums.index.get_level_values(level).to_numpy(), starts) for level in (1, 2))
    blocks, estimate = np.split(sums.to_numpy(), starts), partial(statistics.estimate, statistic, by_item=by_item)
    groups = [{str(name): value for name, value in group.items()} for group in about.to_dict("records")]
    numbers = {tuple(group[name] for name in by): number for number, group in enumerate(groups)}
    alone = [estimate(block, items=its) for block, its in zip(blocks, items, strict=True)]
    for number, group in enumerate(groups):
        found = group | {"trials": len(trials[number])} | alone[number]._asdict()
        if control:
            other = numbers.get(tuple((group | control)[name] for name in by), number)
            _, mine, theirs = np.intersect1d(trials[number], trials[other], return_indices=True)
            pairs, difference = len(mine) * (other != number), NO_DIFFERENCE
            if pairs:
                difference = estimate(blocks[number][mine], blocks[other][theirs], items=items[number][mine])
            elif other != number and _of_items(control):
                difference = statistics.apart(alone[number], alone[other])
            found |= dict(zip([*DIFFERENCE, "difference_no_interval"], difference, strict=True)) | {"pairs": pairs}
        yield found


def _values(rows: Frame, name: str) -> list[Any]:
    """In the order that they were swept, whichever runs are missing, or else as they first came."""
    return rows.groupby(name, sort=False)[COMBINATION].min().sort_values(kind="stable").index.tolist()


def _in_order(frame: Frame, rows: Frame, by: list[str]) -> Frame:
    """Numbers rise, and answers fall by their value."""

    def place(column: pd.Series[Any]) -> pd.Series[Any]:
        if column.name == "answer":
            return -frame.groupby("answer")["value"].transform("mean")
        if is_numeric_dtype(column):
            return column
        return column.map({value: number for number, value in enumerate(_values(rows, str(column.name)))})

    return frame.sort_values(by, key=place, kind="stable", ignore_index=True)
