"""A report as one HTML page that needs no other file, and runs no script."""

from __future__ import annotations

import base64
import io
import json
from typing import TYPE_CHECKING, Any

import jinja2
import yaml

from scriptsim.report import wording
from scriptsim.report.figures import draw
from scriptsim.report.tables import Table
from scriptsim.scenario.grid import ITEM, ITEMS
from scriptsim.store.run import Run

if TYPE_CHECKING:
    from scriptsim.report.report import Report

MOST_SAMPLES = 24
MOST_TURNS = 40
MOST_ITEMS = 200


def page(report: Report) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("scriptsim.report", "."), autoescape=True)
    return environment.get_template("page.html.jinja").render(
        report=report,
        wording=wording,
        figure=_figure,
        samples=_samples(report.runs),
        most_turns=MOST_TURNS,
        scenario=yaml.safe_dump(_abridged(report.scenario), allow_unicode=True, sort_keys=False, width=110),
    )


def _abridged(scenario: dict[str, Any]) -> dict[str, Any]:
    items = scenario["sweep"].get(ITEMS, [])
    if len(items) <= MOST_ITEMS:
        return scenario
    shown = [*items[:MOST_ITEMS], f"and {len(items) - MOST_ITEMS:,} more"]
    return scenario | {"sweep": scenario["sweep"] | {ITEMS: shown}}


def _figure(table: Table) -> str:
    draw([table], drawn := io.BytesIO(), "svg", titled=False)
    return base64.b64encode(drawn.getvalue()).decode()


def _samples(runs: list[Run]) -> list[Run]:
    """The first run of each condition, so that none is picked for how it reads."""
    firsts: dict[str, Run] = {}
    for run in runs:
        firsts.setdefault(json.dumps({key: value for key, value in run.condition.items() if key != ITEM}), run)
    return list(firsts.values())[:MOST_SAMPLES]
