import sys
from typing import Annotated

import typer

from scriptsim.cli import replay
from scriptsim.cli.cluster import Ray, RayCpus, RayGpus, cluster_of
from scriptsim.cli.options import AsJson, Changes, Database, Plugins, ScenarioName, Seed


def run(
    scenario: ScenarioName,
    seed: Seed = None,
    changes: Changes = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
    then_replay: Annotated[bool, typer.Option("--replay", help="In a terminal, open the replay afterwards.")] = False,
    ray: Ray = None,
    ray_cpus: RayCpus = None,
    ray_gpus: RayGpus = None,
    db: Database = None,
) -> None:
    """Play a scenario, sweep and all, and store every token."""
    from scriptsim.api import playing
    from scriptsim.cli import output
    from scriptsim.cli.following import following
    from scriptsim.scenario.loading import load, notices, parse_assignments

    assignments = parse_assignments(changes or [])
    loaded = load(scenario, seed=seed, set=assignments)
    for notice in notices(loaded, assignments):
        output.tell(f"note: {notice}")
    cluster = cluster_of(ray, ray_cpus, ray_gpus)
    with following(db, plugins, cluster=cluster, as_json=as_json) as follower:
        runs = playing.sweep(loaded, db=db, on=follower, ask=follower.ask, cluster=cluster)
    if then_replay and sys.stdin.isatty() and sys.stdout.isatty():
        replay.replay(str(runs[-1].id), db)
