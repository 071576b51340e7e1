import typer

from scriptsim.cli.options import Database, RunName


def verify(run: RunName, db: Database = None) -> None:
    """Recompute a run's numbers with plain transformers in float32. Exits 1 on a mismatch."""
    from scriptsim.api.verifying import verdicts
    from scriptsim.script.display import printable

    failed = False
    for reading, verdict in verdicts(run, db):
        errors = (
            f"{verdict.tokens} tokens, largest error {verdict.largest_error:.6f} nats, mean {verdict.mean_error:.6f}"
        )
        errors = errors if verdict.tokens or not verdict.unjudged else "not recomputed"
        outcome = f"not judged, as {verdict.unjudged}" if verdict.unjudged else "ok"
        outcome = f"MISMATCH at {verdict.mismatch}" if verdict.mismatch else outcome
        print(printable(f"{', '.join(reading.view)} by {reading.model}: {errors}: {outcome}"), flush=True)
        failed |= verdict.mismatch is not None
    raise typer.Exit(int(failed))
