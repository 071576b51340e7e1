"""A report on a run, or on its whole sweep."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype
from pydantic import ValidationError

from scriptsim.errors import ScriptsimError, StoreError, unknown
from scriptsim.files.disk import write_file
from scriptsim.files.tables import as_cell
from scriptsim.plugin.options import Fault
from scriptsim.report.observations import Observations
from scriptsim.report.tables import Table, tabulate
from scriptsim.scenario.queries import Query
from scriptsim.script.display import counted
from scriptsim.store.run import Run

USUAL_MEASURES = ("surprise", "echo", "loop")
MOST_LINES = 100
FIGURE_FORMATS = ("svg", "pdf", "png")


class Report:
    """The tables that the scenario asks for under `report`, or else the usual ones.

    A run stands for its whole sweep, and a list for just those runs of one. `measure` asks for other tables. `by`,
    `where`, `against`, `control`, `given` and `title` apply to every table.
    """

    def __init__(self, runs: Run | Sequence[Run], measure: str | Sequence[str] = (), **options: Any) -> None:
        every, size = _covered(runs)
        run = every[0]
        self.scenario = run.scenario if run.sweep is None else run.store.sweep_scenario(run.sweep)
        self.runs = [one for one in every if one.status == "finished" or run.sweep is None]
        if not self.runs:
            raise StoreError(f"no run of this sweep has finished. Carry on with: scriptsim resume {run.id}")
        self.missing = size - len(self.runs)
        self._seen = Observations(self.runs, self.scenario["sweep"])
        if isinstance(options.get("by"), str | list):
            options["by"] = _parted(options["by"], lambda: self._seen.keys)
        named = [{"measure": name} for name in _parted(measure, self._seen.names)]
        self.tables: list[Table] = []
        self.refusals: list[str] = []
        for query in named or self.scenario.get("report") or self._usual(options):
            try:
                self.tables.append(tabulate(_query(query, options), self._seen))
            except (Fault, ValidationError) as error:
                fault = error if isinstance(error, Fault) else Fault.first_in(error)
                place = "".join(f"{part}: " for part in fault.path)
                self.refusals.append(f"cannot report {query['measure']}: {place}{fault}")
        if self.refusals and (named or not self.tables):
            raise ScriptsimError(f"{self.refusals[0]} {self._unread()}".rstrip())

    def __repr__(self) -> str:
        from scriptsim.report.terminal import as_text

        return as_text(self)

    @property
    def title(self) -> str:
        return str(self.scenario["name"])

    @property
    def summary(self) -> str:
        count, first = len(self.runs), self.runs[0]
        if first.sweep is None:
            return f"Run {first.id}, {first.status}. One run gives no intervals; for those, sweep over repeats."
        missing = f" {self.missing:,} more failed or have not finished, and are left out." * bool(self.missing)
        about = f"Sweep {first.sweep}: {counted(count, 'run')}, with 95% bootstrap intervals."
        return f"{about}{missing} {self._unread()}".rstrip()

    @property
    def frame(self) -> pd.DataFrame:
        """All the tables as one."""
        frames = [table.frame.assign(table=table.title, quantity=table.quantity) for table in self.tables]
        frames = [frame.astype(dict.fromkeys(frame.select_dtypes("integer"), "Int64")) for frame in frames]
        first = dict.fromkeys(["table", "quantity", *(name for table in self.tables for name in table.by)])
        joined = pd.concat(frames, ignore_index=True)
        notes = [table.note for table in self.tables for _ in table.frame.index]
        return joined[[*first, *(name for name in joined.columns if name not in first)]].assign(note=notes)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a page (.html), the figures (.svg, .pdf, .png) or the numbers (.csv)."""
        format = Path(path).suffix.removeprefix(".").casefold()
        if format == "csv":
            cells = self.frame.apply(lambda cells: cells if is_numeric_dtype(cells) else cells.map(as_cell))
            write_file(path, cells.rename(columns=as_cell).to_csv(index=False).encode("utf-8-sig"))
        elif format == "html":
            write_file(path, self.to_html().encode())
        elif format in FIGURE_FORMATS:
            from scriptsim.report.figures import draw

            draw(self.tables, drawn := io.BytesIO(), format)
            write_file(path, drawn.getvalue())
        else:
            raise ScriptsimError(f"{path}: {unknown('kind of report', format, ['html', 'csv', *FIGURE_FORMATS])}")

    def to_html(self) -> str:
        from scriptsim.report.page import page

        return page(self)

    def _unread(self) -> str:
        read = set(self._seen.frames.readings["run"])
        if not (unread := [run for run in self.runs if run.id not in read and run.imported]):
            return ""
        which = f"{len(unread):,} of these runs" if len(self.runs) > 1 else "this run"
        command = f"scriptsim score {unread[0].id}{' --sweep' * (len(self.runs) > 1)}"
        return f"No model has read {which} yet. Add a reading with: {command}"

    def _usual(self, options: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        seen = self._seen
        known = {*seen.measures(), *(["surprise"] if len(seen.frames.readings) else [])}
        measures = [name for name in USUAL_MEASURES if name in known]
        if not measures:
            raise StoreError(f"there is nothing to report. {self._unread()}".rstrip())
        queries: list[Mapping[str, Any]] = [{"measure": name} for name in [*seen.probes(), *measures]]
        step = int(seen.turns["turn"].max()) // 12 + 1
        by = [*(["condition"] if seen.keys else []), "turn" if step == 1 else f"turn/{step}"]
        if "by" in options:
            return queries
        queries.append({"measure": measures[0], "by": by})
        if len({reading.reader for reading in self.runs[0].readings}) > 1:
            by = ["turn", "line"] if len(self.runs) == 1 and self.runs[0].turn_count <= MOST_LINES else ["speaker"]
            queries.append({"measure": "line_surprise", "by": [*by, "reader"]})
        return queries


def _covered(runs: Run | Sequence[Run]) -> tuple[list[Run], int]:
    """The runs that are meant, and how many there are with those that never started."""
    if isinstance(runs, Run):
        if runs.sweep is None:
            return [runs], 1
        return runs.store.runs(sweep=runs.sweep), runs.store.sweep_size(runs.sweep)
    if not isinstance(runs, Sequence) or not runs or not all(isinstance(run, Run) for run in runs):
        raise StoreError("give a run, such as Store().run(1), or a list of runs.")
    if len(runs) > 1 and not all(run.sweep and run.sweep == runs[0].sweep for run in runs):
        raise StoreError("a report takes the runs of one sweep. To compare others, use Frames.")
    return list(runs), len(runs)


def _parted(texts: str | Sequence[str], known: Callable[[], Sequence[str]]) -> list[str]:
    """Commas part several names, unless one name holds them."""
    return [
        name.strip()
        for text in ([texts] if isinstance(texts, str) else texts)
        for name in (text.split(",") if "," in text and text not in known() else [text])
    ]


def _query(asked: Mapping[str, Any], options: Mapping[str, Any]) -> Query:
    """Options replace a table's keys and so its title, but add to its `where`."""
    query = Query.model_validate({**asked, **({"title": ""} if options else {}), **options})
    return query.model_copy(update={"where": {**asked.get("where", {}), **query.where}})
