"""What else a model might have written at a stored token, in whole words. Nothing is stored."""

from scriptsim.api.background import call
from scriptsim.api.opening import checkpoint_of
from scriptsim.engine.continuations import Continuation, whole_words
from scriptsim.engine.served_scheduler import scheduler_of
from scriptsim.errors import ModelError
from scriptsim.models.loading import load_model
from scriptsim.models.providers import provider_of
from scriptsim.store.reading import Reading


def continuations(reading: Reading, position: int, count: int = 50) -> list[Continuation]:
    """The likeliest `count` tokens at a position of a reading, each extended greedily. This loads the model."""
    ids = [token.id for token in reading.in_view(position).values()][:-1]
    source = reading.model if provider_of(reading.model) else checkpoint_of(reading)
    model = load_model(source, "fast" if reading.precision == "fast" else "exact", "auto")
    if model.revision != reading.revision:
        raise ModelError(f"{reading.model} is no longer the model that read this run.")
    scheduler = scheduler_of(model, 1)
    return call(whole_words(scheduler, scheduler.new_slot(), ids, count))
