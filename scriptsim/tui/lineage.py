"""Runs as a tree: a sweep holds its runs, and a run holds its forks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scriptsim.store.run import Run

DEEPEST_GUIDE = 8  # levels of indentation


@dataclass(frozen=True, eq=False)
class Sweep:
    id: int
    runs: list[Run]


class Entry(NamedTuple):
    """A row of the tree. `guide` is the lines that lead to it."""

    item: Run | Sweep
    guide: str
    folded: bool = False

    @property
    def key(self) -> int:
        return -self.item.id if isinstance(self.item, Sweep) else self.item.id

    @property
    def run(self) -> Run:
        return self.item.runs[0] if isinstance(self.item, Sweep) else self.item


def entries(runs: Sequence[Run], unfolded: Collection[int] | None) -> Iterator[Entry]:
    """The family with the latest run comes first. Sweeps are folded but for those `unfolded`; None unfolds all."""
    present = {run.id for run in runs}
    forks: dict[int, list[Run]] = defaultdict(list)
    sweeps: dict[int, Sweep] = {}
    root_of: dict[int, Run | Sweep] = {}
    for run in runs:
        if run.parent in present:
            forks[run.parent].append(run)
            root_of[run.id] = root_of[run.parent]
        elif run.sweep is not None:
            sweep = root_of[run.id] = sweeps[run.sweep] = sweeps.get(run.sweep) or Sweep(run.sweep, [])
            sweep.runs.append(run)
        else:
            root_of[run.id] = run
    waiting = [(root, "", "") for root in reversed(dict.fromkeys(reversed(root_of.values())))]
    while waiting:
        item, guide, indent = waiting.pop()
        folded = isinstance(item, Sweep) and unfolded is not None and item.id not in unfolded
        yield Entry(item, guide, folded)
        children = [] if folded else item.runs if isinstance(item, Sweep) else forks.get(item.id, [])
        indent = indent[-2 * DEEPEST_GUIDE :]
        for number, child in enumerate(reversed(children)):
            waiting.append((child, indent + ("├ " if number else "└ "), indent + ("│ " if number else "  ")))
