from scriptsim.cli.cluster import Ray, RayCpus, RayGpus, cluster_of
from scriptsim.cli.options import AsJson, Database, Plugins, RunName


def resume(
    run: RunName,
    plugins: Plugins = None,
    as_json: AsJson = False,
    ray: Ray = None,
    ray_cpus: RayCpus = None,
    ray_gpus: RayGpus = None,
    db: Database = None,
) -> None:
    """Finish an interrupted run, or its whole sweep."""
    from scriptsim.api import playing
    from scriptsim.cli import output
    from scriptsim.cli.following import following

    cluster = cluster_of(ray, ray_cpus, ray_gpus)
    with following(db, plugins, cluster=cluster, as_json=False, quiet=as_json) as follower:
        runs = playing.resume(run, db=db, on=follower, ask=follower.ask, cluster=cluster)
    if follower.started is None:
        output.tell("Nothing was left to play.")
    for finished in runs if as_json else ():
        output.print_json(finished.to_dict())
