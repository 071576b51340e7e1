"""A series as the timeline's columns, worked out once for each width."""

from bisect import bisect_right
from statistics import fmean

from scriptsim.tui import charts
from scriptsim.tui.series import Series

WIDEST = 7  # cells


class Columns:
    """In a long run, a column holds the mean of several turns."""

    def __init__(self, series: Series, room: int) -> None:
        self.series, self.room = series, room
        total = len(series.points)
        count = min(total, max(room, 1))
        self.turns = [range(total * n // count, total * (n + 1) // count) for n in range(count)]
        self.width = max(min(room // max(count, 1), WIDEST), 1)
        values: dict[str, dict[int, list[float]]] = {}
        for number, extent in enumerate(self.turns):
            for _, speaker, value in series.points[extent.start : extent.stop]:
                if speaker and value is not None:
                    values.setdefault(speaker, {}).setdefault(number, []).append(value)
        self.means = {name: {n: fmean(some) for n, some in row.items()} for name, row in values.items()}
        extremes = [0.0, *(mean for row in self.means.values() for mean in row.values())]
        self.low, self.high = (min(extremes), max(extremes)) if any(extremes) else (0.0, 1.0)
        self.feedback, self.events = self._marks("━" * self.width, series.steered), self._marks("◆", series.eventful)
        self._charts: dict[tuple[str, int], list[list[str]]] = {}

    def holding(self, turn: int) -> int:
        return bisect_right(self.turns, turn, key=lambda extent: extent.start) - 1

    def chart(self, speaker: str, height: int) -> list[list[str]]:
        """Each row's text, column by column."""
        if (speaker, height) not in self._charts:
            means, spread = self.means[speaker], self.high - self.low
            bars = [
                charts.column((means[number] - self.low) / spread, height) if number in means else [" "] * height
                for number in range(len(self.turns))
            ]
            thickness = max(self.width - 1, 1)
            self._charts[speaker, height] = [
                [(bar[y] * thickness).ljust(self.width) for bar in bars] for y in range(height)
            ]
        return self._charts[speaker, height]

    def _marks(self, mark: str, turns: set[int]) -> str:
        return "".join(("" if turns.isdisjoint(extent) else mark).ljust(self.width) for extent in self.turns)
