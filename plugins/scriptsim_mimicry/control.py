"""Feedback that acts on a measure."""

from __future__ import annotations

from pydantic import PositiveInt

import scriptsim

HALVINGS = 12


class Thermostat(scriptsim.Feedback):
    """Holds a measure at a target, by moving a setting after each of the speaker's lines.

    The move is `rate` times (target - measure). Each speaker's decoder and feedback move apart from the others'.
    """

    measure: str
    """Such as `echo` or `surprise`."""
    target: float
    setting: str
    """A number under `decoder`, `feedback` or `limits`, such as `feedback.echo.gain`."""
    rate: float = 1.0
    """Negative if raising the setting lowers the measure."""
    low: float | None = None
    """The setting never goes below this."""
    high: float | None = None
    """Nor above this."""

    def check(self, scenario: scriptsim.Scenario) -> None:
        scenario.require_measure(self.measure)
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("`low` is above `high`. Swap them.")
        for name, member in scenario.cast.items():
            governed = any(step.plugin is self for step in scenario.feedback_of(name))
            if governed and not _is_number(scenario.setting_for(name, member.author, self.setting)):
                raise ValueError(f"{self.setting} is not set to a number for {name}. Give it a value to start from.")

    def after_turn(self, line: scriptsim.Line) -> None:
        value, now = line.turn.measures.get(self.measure), line.setting(self.setting)
        if value is None or not _is_number(now):
            return
        wanted = now + self.rate * (self.target - value)
        wanted = wanted if self.low is None else max(wanted, self.low)
        wanted = wanted if self.high is None else min(wanted, self.high)
        shared = self.setting.startswith("limits.")
        key = self.setting if shared else f"{scriptsim.join_key('cast', line.speaker)}.{self.setting}"
        for _ in range(HALVINGS):  # a move that leaves the setting's own range is shortened
            moved = round(wanted) if isinstance(now, int) else round(wanted, 4)
            try:
                if moved != now:
                    line.set({key: moved})
                break
            except scriptsim.ScenarioError:
                wanted = (wanted + now) / 2


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class Remind(scriptsim.Feedback):
    """Restates the persona, in the speaker's view alone, when its last line drifted past a threshold."""

    above: float = 0.25
    """The threshold."""
    measure: str = "drift"
    every: PositiveInt = 1
    """At least this many of the speaker's lines come between reminders."""
    text: str = "{persona}"
    """The reminder. `{persona}` stands for the speaker's persona."""

    def check(self, scenario: scriptsim.Scenario) -> None:
        scenario.require_measure(self.measure)

    def before_turn(self, line: scriptsim.Line) -> None:
        last = next((event.turn for event in line.notes("remind")), 0)
        since = [turn for turn in line.turns if turn.speaker == line.speaker and turn.index >= last]
        value = since[-1].measures.get(self.measure) if len(since) >= (self.every if last else 1) else None
        if value is not None and value > self.above and (text := self.text.replace("{persona}", line.persona).strip()):
            line.note("remind", measure=self.measure, value=value)
            line.aside(text)
