from scriptsim.cli.options import AsJson, Database, Plugins, RunName


def resume(run: RunName, plugins: Plugins = None, as_json: AsJson = False, db: Database = None) -> None:
    """Finish an interrupted run, or its whole sweep."""
    from scriptsim.api import playing
    from scriptsim.cli import output
    from scriptsim.cli.following import following

    with following(db, plugins, as_json=False, quiet=as_json) as follower:
        runs = playing.resume(run, db=db, on=follower, ask=follower.ask)
    if follower.started is None:
        output.tell("Nothing was left to play.")
    for finished in runs if as_json else ():
        output.print_json(finished.to_dict())
