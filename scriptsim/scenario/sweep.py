"""The scenario of each run of a sweep."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scriptsim.plugin.options import Fault
from scriptsim.scenario.changes import as_validated, changed
from scriptsim.scenario.checking import checked
from scriptsim.scenario.grid import CONDITION, CONDITIONS, ITEM, ITEMS, REPEATS, Grid
from scriptsim.scenario.items import check_items, filled
from scriptsim.scenario.schema import Scenario


class Sweep(Grid):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario.sweep)
        self._base = scenario.model_copy(update={"sweep": {}})

    def changes(self, condition: dict[str, Any]) -> dict[str, Any]:
        """The dotted keys that a run sets: its named condition's, and then the swept ones."""
        return self.conditions.get(condition.get(CONDITION, ""), {}) | {key: condition[key] for key in self.swept}

    def scenario(self, index: int) -> Scenario:
        """Trials count up from the seed, so the combinations share seeds."""
        scenario = changed(self._base, self.changes(self.condition(index)))
        if (item := self.item(index)) is not None:
            scenario = Scenario.parse(filled(scenario.to_json(), item))
        return scenario.model_copy(update={"seed": (scenario.seed or 0) + index // self.combinations})

    def models(self) -> set[str]:
        """The models that the values of its keys bring in."""
        scenarios = (changed(self._base, self.changes(condition)) for _, condition in self._samples())
        return {name for scenario in scenarios for name in (*scenario.writing_models(), *scenario.readers)}

    def validated(self, folder: Path | None) -> dict[str, Any]:
        """Try each value, and give the sweep with its values as a scenario holds them."""
        conditions, swept, tried = {}, {key: list[Any]() for key in self.swept}, []
        for key, condition in self._samples():
            name, changes = condition.get(CONDITION, ""), self.changes(condition)
            if hidden := self.swept.keys() & self.conditions.get(name, {}).keys():
                raise Fault("this key is also swept, which would hide it. Keep one.", CONDITIONS, name, hidden.pop())
            try:
                scenario = checked(changed(self._base, changes, folder))
            except Fault as fault:
                named = self.conditions and fault.path[:1] not in [(key,) for key in self.swept]
                raise fault.under(CONDITIONS, name) if named else fault from None
            tried.append(scenario.to_json())
            if key == CONDITION:
                conditions[name] = as_validated(scenario, self.conditions[name])
            elif key != ITEM:
                value = as_validated(scenario, {key: condition[key]})[key]
                if value in swept[key]:
                    raise Fault(f"duplicate value {value!r}. Use `repeats` to run it more than once.", key)
                swept[key].append(value)
        try:
            check_items(tried, self.items)
        except Fault as fault:
            raise fault.under(ITEMS) from None
        listed = ({CONDITIONS: conditions} if conditions else {}) | ({ITEMS: self.items} if self.items else {})
        return {REPEATS: self.repeats, **listed, **swept} if self.axes or self.items or self.repeats > 1 else {}

    def _samples(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each value of each key, beside the first of the others."""
        first = self.condition(0)
        for key, values in (self.axes or {ITEM: [first.get(ITEM)]}).items():
            yield from ((key, first | {key: value}) for value in values)
