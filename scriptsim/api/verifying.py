"""Check a stored run against plain transformers."""

from collections.abc import Iterator

from scriptsim.api.opening import checkpoint_of
from scriptsim.api.playing import RunLike, find
from scriptsim.models.pretrained import load_network
from scriptsim.models.verifying import Verdict, verify_tokens
from scriptsim.store.database import DatabasePath
from scriptsim.store.reading import Reading


def verify(run: RunLike = "last", *, db: DatabasePath = None) -> list[tuple[Reading, Verdict]]:
    """Recompute every reading's numbers in float32, and say how each compares."""
    return list(verdicts(run, db))


def verdicts(run: RunLike, db: DatabasePath) -> Iterator[tuple[Reading, Verdict]]:
    stored = find(run, db)
    with stored.store.snapshot():
        contents = {reading: (reading.tokens, reading.windows) for reading in stored.readings}
    checkpoints = {reading: checkpoint_of(reading) for reading in contents}
    for checkpoint in dict.fromkeys(checkpoints.values()):
        network = load_network(checkpoint)
        for reading, (tokens, windows) in contents.items():
            if checkpoints[reading] == checkpoint:
                yield reading, verify_tokens(network, tokens, windows, reading.precision)
