"""Check a stored run against plain transformers."""

from collections.abc import Iterator

from scriptsim.api.playing import RunLike, find
from scriptsim.errors import ModelError
from scriptsim.models.checkpoints import locate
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
    for model, revision in dict.fromkeys((reading.model, reading.revision) for reading in contents):
        checkpoint = locate(model, revision)
        if checkpoint.revision != revision:
            raise ModelError(f"the files of {model} have changed since run {stored.id}, so it cannot be verified.")
        network = load_network(checkpoint)
        for reading, (tokens, windows) in contents.items():
            if (reading.model, reading.revision) == (model, revision):
                yield reading, verify_tokens(network, tokens, windows, reading.precision)
