"""What runs on each worker. It is sent only plain data until its plugins are in place."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from scriptsim.api.batching import Tally, play_each
from scriptsim.api.plans import Plan, SweepRecord, sweep_plan
from scriptsim.engine.models import Pinned
from scriptsim.engine.questions import Question
from scriptsim.errors import ModelError, ScenarioError
from scriptsim.models.checkpoints import locate
from scriptsim.plugin.options import Fault
from scriptsim.plugin.parcels import Parcel
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.sweep import Sweep
from scriptsim.script.model_names import unedited_name
from scriptsim.store.merging import image_of
from scriptsim.store.store import Store

CACHE_BYTES = 10**9  # of a worker that shares its machine's memory with others


@dataclass(frozen=True)
class Orders:
    """What all of a sweep's workers are told."""

    scenario: dict[str, Any]
    pinned: Pinned
    parcels: Sequence[Parcel]
    has_gpu: bool


@dataclass(frozen=True)
class Played:
    """A database of the runs that began, and how they went."""

    image: bytes
    tally: Tally


class Worker:
    def prepare(self, orders: Orders) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="scriptsim-")
        for number, parcel in enumerate(orders.parcels):
            parcel.unpack(Path(self._folder.name, str(number)))
        if not orders.has_gpu:
            os.environ.setdefault("SCRIPTSIM_MEMORY", str(CACHE_BYTES))
            if orders.scenario.get("device", "auto") == "auto":  # Ray hides no GPU from a worker that asks for none
                os.environ["CUDA_VISIBLE_DEVICES"] = ""
        for name, revision in orders.pinned.revisions.items():
            if locate(unedited_name(name), revision).revision != revision:
                raise ModelError(f"a worker has other files in {name} than this machine has.")
        try:
            self._scenario = Scenario.parse(orders.scenario)
        except Fault as fault:
            raise ScenarioError(f"on a worker: {fault} A plugin reaches workers only from a file or package.") from None
        self._sweep, self._pinned = Sweep(self._scenario), orders.pinned

    def play(self, indices: Sequence[int]) -> Played:
        with tempfile.TemporaryDirectory(dir=self._folder.name) as folder:
            path = Path(folder, "lot.db")
            tally = play_each(self._plans(indices), Store(path), None, _nobody)
            return Played(image_of(path) if tally.ids else b"", tally)

    def _plans(self, indices: Sequence[int]) -> Iterable[Plan]:
        if not self._scenario.sweep:
            return [Plan(self._scenario, pinned=self._pinned)]
        record = SweepRecord(self._scenario.model_copy(update={"sweep": {}}), len(self._sweep), len(indices))
        return (sweep_plan(self._sweep, record, index, self._pinned) for index in indices)


def _nobody(question: Question) -> NoReturn:
    raise ScenarioError(f"a person writes for {question.speaker}, so this cannot be played on Ray.")
