"""The runs that a sweep stands for, by number."""

import difflib
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import PositiveInt, TypeAdapter, ValidationError

from scriptsim.errors import unknown
from scriptsim.plugin.options import Fault, is_blank

REPEATS, CONDITIONS, ITEMS = "repeats", "conditions", "items"
CONDITION, ITEM, SEED = "condition", "item", "seed"
NEAR_MISS = 0.8
MAX_RUNS = 10_000_000
MAX_VALUES_PER_KEY = 1000

Item = str | dict[str, str]


class Grid:
    """A trial is one repeat of one item. Each plays every combination, with the last key changing fastest."""

    def __init__(self, sweep: Mapping[str, Any]) -> None:
        self.repeats = 1
        self.conditions: dict[str, dict[str, Any]] = {}
        self.items: list[Item] = []
        self.swept: dict[str, list[Any]] = {}
        for key, values in sweep.items():
            try:
                self._take(key, values)
            except Fault as fault:
                raise fault.under(key) from None
        self.axes = ({CONDITION: list(self.conditions)} if self.conditions else {}) | self.swept
        self.combinations = math.prod(map(len, self.axes.values()))
        if self.combinations * self.repeats * max(len(self.items), 1) > MAX_RUNS:
            raise Fault(f"this sweep holds more than {MAX_RUNS:,} runs. Split it.")

    def __len__(self) -> int:
        return self.combinations * self.repeats * max(len(self.items), 1)

    def trial(self, index: int) -> int:
        """Swept seeds are further trials, not conditions."""
        seeds, repeat = self.swept.get(SEED), index // self.combinations
        return repeat * len(seeds) + seeds.index(self.condition(index)[SEED]) if seeds else repeat

    def item(self, index: int) -> Item | None:
        return self.items[index // self.combinations % len(self.items)] if self.items else None

    def condition(self, index: int) -> dict[str, Any]:
        """What tells this run from the others of its repeat. An item with fields goes by one of them."""
        item, picked = self.item(index), {}
        for key, values in reversed(self.axes.items()):
            index, place = divmod(index, len(values))
            picked[key] = values[place]
        named = {} if item is None else {ITEM: _name(item, self._naming_field)}
        return dict(reversed(picked.items())) | named

    @cached_property
    def _naming_field(self) -> str:
        """The first of those that best tell the items apart."""
        fields = next((item for item in self.items if isinstance(item, dict)), {})
        return max(fields, key=lambda field: len({_name(item, field) for item in self.items}), default="")

    def _take(self, key: str, values: Any) -> None:
        if key.casefold() == REPEATS:
            try:
                self.repeats = TypeAdapter(PositiveInt).validate_python(values)
            except ValidationError as error:
                raise Fault.first_in(error) from None
        elif key.casefold() == CONDITIONS:
            self.conditions = _conditions(values)
        elif key.casefold() == ITEMS:
            self.items = _items(values)
        elif key.casefold() in ("report", "sweep"):
            raise Fault("this cannot be swept. Put it at the left margin.")
        elif meant := difflib.get_close_matches(key.casefold(), (REPEATS, CONDITIONS, ITEMS), 1, NEAR_MISS):
            raise Fault(unknown("key", key, meant))
        elif isinstance(values, list) and 0 < len(values) <= MAX_VALUES_PER_KEY:
            self.swept[key] = values
        else:
            hint = "Join nested keys with dots." if isinstance(values, Mapping) else "Put them in [ ]."
            raise Fault(f"list from 1 to {MAX_VALUES_PER_KEY:,} values to try. {hint}")


def _name(item: Item, field: str) -> str:
    return item if isinstance(item, str) else item.get(field, next(iter(item.values())))


def _conditions(named: object) -> dict[str, dict[str, Any]]:
    if not isinstance(named, Mapping) or not 0 < len(named) <= MAX_VALUES_PER_KEY:
        raise Fault(f"name from 1 to {MAX_VALUES_PER_KEY:,} conditions, as in `hot: {{decoder.temperature: 2}}`.")
    for name, changes in named.items():
        if not (is_blank(changes) or isinstance(changes, Mapping)):
            raise Fault("give the keys that this condition changes, as in `{decoder.temperature: 2}`.", name)
    return {str(name): {} if is_blank(changes) else dict(changes) for name, changes in named.items()}


def _items(listed: object) -> list[Item]:
    if not isinstance(listed, list) or not listed:
        raise Fault("list the items, or name a file of them beside the scenario.")
    items: list[Item] = []
    for place, item in enumerate(listed):
        values = list(item.values()) if isinstance(item, Mapping) else [item]
        if not values or not all(isinstance(value, str | int | float) for value in values):
            raise Fault("an item is a text, or a mapping from names to texts. Quote one that holds ': '.", place)
        items.append({str(key): str(item[key]) for key in item} if isinstance(item, Mapping) else str(item))
    return items
