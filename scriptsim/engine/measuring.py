"""Give each ended turn its measures."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from scriptsim.engine.scene import Scene
from scriptsim.engine.state import State
from scriptsim.plugin.kinds import Measure
from scriptsim.plugin.uses import Use
from scriptsim.script.log import TurnEnded
from scriptsim.script.tokens import DECIMALS
from scriptsim.script.turns import Turn


class Measuring:
    """Holds each measure's instance, and how many turns that has observed."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._instances: list[tuple[Use[Measure], int]] = []

    async def measure(self, turn: Turn) -> None:
        values: dict[str, float] = {}
        marks: dict[str, list[tuple[int, int]]] = {}
        held, self._instances = self._instances, []
        for wanted in self._state.scenario.all_measures:
            measure, seen = next((pair for pair in held if pair[0] == wanted), None) or (wanted.fresh(), 0)
            await self._run(measure, self._state.script.turns[seen : turn.index], turn, values, marks)
            self._instances.append((measure, turn.index))
        self._state.script.settle(TurnEnded(turn.index, turn.ended_by or "", values, marks))

    async def _run(
        self, measure: Use[Measure], unseen: list[Turn], turn: Turn, values: dict[str, float], marks: dict[str, Any]
    ) -> None:
        def catch_up(plugin: Measure) -> None:
            for earlier in unseen:
                plugin.observe(earlier)

        def mark(plugin: Measure) -> None:
            for name, ranges in plugin.marks(turn).items():
                if ranges:
                    marks[str(name)] = [tuple(len(turn.text[:at].encode()) for at in extent) for extent in ranges]

        await measure.call(catch_up, measure.plugin)
        scene = Scene(self._state, measure.name, turn.index)
        found = await measure.call(measure.plugin.measure, scene, turn)
        if not isinstance(found, Mapping) or not all(
            isinstance(name, str) and isinstance(value, Real) and math.isfinite(value) for name, value in found.items()
        ):
            raise measure.nonsense(found, "a mapping from names to finite numbers")
        values.update({name: round(float(value), DECIMALS) for name, value in found.items()})
        await measure.call(mark, measure.plugin)
