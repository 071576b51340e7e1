"""Check a stored run against plain transformers."""

from collections.abc import Iterator

from scriptsim.api.opening import checkpoint_of
from scriptsim.api.playing import RunLike, find
from scriptsim.errors import ModelError
from scriptsim.models.checkpoints import has_weights, locate
from scriptsim.models.loading import tokens_of
from scriptsim.models.pretrained import load_network
from scriptsim.models.protocol import Checkpoint
from scriptsim.models.providers import provider_of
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
    checkpoints = {}
    for reading in contents:
        found = _original(reading) if provider_of(reading.model) else checkpoint_of(reading)
        if isinstance(found, str):
            yield reading, Verdict(0, 0.0, 0.0, None, found)
        else:
            checkpoints[reading] = found
    for folder, edits in dict.fromkeys((found.folder, found.edits) for found in checkpoints.values()):
        readings = [one for one, found in checkpoints.items() if (found.folder, found.edits) == (folder, edits)]
        network = load_network(checkpoints[readings[0]])
        for reading in readings:
            served = provider_of(reading.model) is not None
            yield reading, verify_tokens(network, *contents[reading], reading.precision, served=served)


def _original(reading: Reading) -> Checkpoint | str:
    """The model that a server had a copy of, or why it cannot be had. It may be huge, so it is not downloaded."""
    try:
        checkpoint = locate(reading.model)
    except ModelError as error:
        return str(error)
    if not reading.revision.endswith(tokens_of(checkpoint)):
        return f"{reading.model} now stands for another model"
    return checkpoint if has_weights(checkpoint.folder) else f"the weights of {checkpoint.name} are not on this machine"
