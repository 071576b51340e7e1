"""The runs that a scenario stands for: every combination of its sweep's values, repeated."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import PositiveInt, TypeAdapter, ValidationError

from scriptsim.plugin.options import Fault
from scriptsim.scenario.changes import as_validated, changed
from scriptsim.scenario.schema import Scenario

MAX_RUNS = 10_000_000
MAX_VALUES_PER_KEY = 1000


class Sweep:
    """Runs in order: the last key changes fastest, and every combination is played before the next repeat."""

    def __init__(self, scenario: Scenario) -> None:
        self._base = scenario.model_copy(update={"sweep": {}})
        self.axes: dict[str, list[Any]] = {}
        self.repeats = 1
        for key, values in scenario.sweep.items():
            if key.casefold() == "repeats":
                self.repeats = _count(key, values)
            elif not isinstance(values, list) or not 0 < len(values) <= MAX_VALUES_PER_KEY:
                hint = "Join nested keys with dots." if isinstance(values, Mapping) else "Put them in [ ]."
                raise Fault(f"list from 1 to {MAX_VALUES_PER_KEY:,} values to try. {hint}", key)
            else:
                self.axes[key] = values
        self.combinations = math.prod(map(len, self.axes.values()))
        if self.combinations * self.repeats > MAX_RUNS:
            raise Fault(f"this sweep holds more than {MAX_RUNS:,} runs. Split it.")

    def __len__(self) -> int:
        return self.combinations * self.repeats

    def condition(self, index: int) -> dict[str, Any]:
        picked = {}
        for key, values in reversed(self.axes.items()):
            index, place = divmod(index, len(values))
            picked[key] = values[place]
        return dict(reversed(picked.items()))

    def scenario(self, index: int) -> Scenario:
        """Repeats count up from the seed, so the combinations share seeds."""
        scenario = changed(self._base, self.condition(index))
        return scenario.model_copy(update={"seed": (scenario.seed or 0) + index // self.combinations})

    def models(self) -> set[str]:
        """The models that the values of its keys bring in."""
        first = self.condition(0)
        tried = [first, *(first | {key: value} for key, values in self.axes.items() for value in values[1:])]
        scenarios = (changed(self._base, condition) for condition in tried)
        return {name for scenario in scenarios for name in (*scenario.writing_models(), *scenario.readers)}

    def validated(self, folder: Path | None) -> dict[str, Any]:
        """Try each value, and give the sweep with its values as a scenario holds them."""
        first = self.condition(0)
        axes: dict[str, list[Any]] = {}
        for key, values in self.axes.items():
            axes[key] = []
            for value in values:
                tried = as_validated(changed(self._base, first | {key: value}, folder), {key: value})[key]
                if tried in axes[key]:
                    raise Fault(f"duplicate value {tried!r}. Use `repeats` to run it more than once.", key)
                axes[key].append(tried)
        return {"repeats": self.repeats, **axes} if axes or self.repeats > 1 else {}


def _count(key: str, value: object) -> int:
    try:
        return TypeAdapter(PositiveInt).validate_python(value)
    except ValidationError as error:
        raise Fault.first_in(error).under(key) from None
