"""Hand a sweep's missing runs to workers, and store what they send back."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from scriptsim.api import plans
from scriptsim.api.batching import MOST_PLAYING, Listener, Tally
from scriptsim.api.cluster import Cluster
from scriptsim.api.cluster.crew import Crew, connected
from scriptsim.api.cluster.worker import Orders
from scriptsim.engine.models import Pinned
from scriptsim.engine.performance import Happening, Progress, RunEnded, RunStarted
from scriptsim.errors import ScenarioError
from scriptsim.models.checkpoints import locate
from scriptsim.plugin.parcels import parcels
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.sweep import Sweep
from scriptsim.script.model_names import unedited_name
from scriptsim.store.merging import merge
from scriptsim.store.run import Run
from scriptsim.store.store import Store

BESIDE_WEIGHTS = 2 * 10**9  # bytes that a worker needs for its caches and libraries


def play(cluster: Cluster, scenario: Scenario, store: Store, on: Listener | None) -> list[int]:
    scenario = plans.seeded(scenario)
    return _play(cluster, scenario, range(len(Sweep(scenario))), Pinned(), None, store, on)


def play_missing(cluster: Cluster, run: Run, on: Listener | None) -> None:
    """Play the runs of a stored sweep that never began."""
    store = run.store
    if run.sweep is None or not (stored_as := store.sweep_scenario(run.sweep))["sweep"]:
        return
    if store.sweep_fork(run.sweep):
        raise ScenarioError(f"run {run.id} is in a sweep of forks, which cannot be played on Ray. Resume it without.")
    scenario, stored = plans.stored_scenario(run, stored_as), store.runs(sweep=run.sweep)
    sweep, begun = Sweep(scenario), {one.sweep_index for one in stored}
    if missing := [index for index in range(len(sweep)) if index not in begun]:
        _play(cluster, scenario, missing, plans.pinned_in(sweep, stored), run.sweep, store, on)


def _play(
    cluster: Cluster,
    scenario: Scenario,
    indices: Sequence[int],
    pinned: Pinned,
    sweep_id: int | None,
    store: Store,
    on: Listener | None,
) -> list[int]:
    sweep, tally, tell = Sweep(scenario), Tally(), on or (lambda _: None)
    checkpoints = {name: locate(unedited_name(name), pinned.revisions.get(name)) for name in sweep.models()}
    pinned = replace(pinned, revisions={name: checkpoint.revision for name, checkpoint in checkpoints.items()})
    weights = sum(path.stat().st_size for one in checkpoints.values() for path in one.folder.glob("*.safetensors"))
    with connected(cluster.address), closing(plans.Destination(store.path)) as destination:
        crew = Crew(cluster, weights + BESIDE_WEIGHTS, wants_gpu=scenario.device != "cpu")
        lot = min(MOST_PLAYING, math.ceil(len(indices) / crew.size))
        lots = [indices[start : start + lot] for start in range(0, len(indices), lot)]
        tell(Progress(0, len(indices)))
        with closing(crew.play(Orders(scenario.to_json(), pinned, parcels(), bool(crew.gpus)), lots)) as outcomes:
            for played in outcomes:
                if played.image and scenario.sweep:
                    sweep_id = sweep_id or destination.writer.add_sweep(scenario.to_json(), len(sweep), None)
                ids = merge(destination.writer, played.image, sweep_id) if played.image else []
                tally.ids += ids
                tally.over += played.tally.over
                tally.failures += played.tally.failures
                for id in ids if on else ():
                    for happening in happenings(store.run(id), len(sweep)):
                        tell(happening)
                tell(Progress(tally.over, len(indices)))
                if tally.is_hopeless:
                    break
    return tally.checked()


def happenings(run: Run, of: int) -> Iterator[Happening]:
    """What a listener would have heard, had the run been played here."""
    yield RunStarted(
        run.id, run.name, run.seed, tuple(run.scenario["cast"]), run.condition, (run.sweep_index or 0) + 1, of
    )
    yield from run.log()
    yield RunEnded(run.id, run.status, run.ended_by or "")
