"""Draw docs/figures from the bundled experiments that some databases hold: `python benchmarks/findings.py DB ...`."""

import sys
from pathlib import Path

import scriptsim

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
NOT_THE_FIRST_TABLE = dict.fromkeys(["loops", "taxation", "resample", "mimicry", "induction"], 1)
NOT_THE_FIRST_TABLE |= {"clones": 3, "brain-surgery": 7}

if __name__ == "__main__":
    latest = {run.name: run for db in sys.argv[1:] for run in scriptsim.Store(db).runs() if run.sweep}
    for name, run in latest.items():
        report = scriptsim.Report(run)
        report.tables = [report.tables[NOT_THE_FIRST_TABLE.get(name, 0)]]
        report.save(FIGURES / f"{name}.svg")
