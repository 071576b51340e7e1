"""Get at the model that made a stored reading."""

import json

from scriptsim.errors import ModelError
from scriptsim.models.loading import find_checkpoint
from scriptsim.models.opened import OpenModel, open_checkpoint
from scriptsim.models.protocol import Checkpoint
from scriptsim.store.reading import Reading


def open_model(model: Reading | str) -> OpenModel:
    """A reading's own model, with its edits; or a hub name or a folder. It is plain transformers, in float32."""
    return open_checkpoint(checkpoint_of(model) if isinstance(model, Reading) else find_checkpoint(model))


def checkpoint_of(reading: Reading) -> Checkpoint:
    edits = json.dumps(reading.edits) if reading.edits else ""
    checkpoint = find_checkpoint(reading.model, reading.revision, edits)
    if checkpoint.revision != reading.revision:
        raise ModelError(f"the files of {reading.model} have changed since it read this run.")
    return checkpoint
