"""What else a model might have written at a stored token, in whole words. Nothing is stored."""

from scriptsim.api.background import call
from scriptsim.api.opening import checkpoint_of
from scriptsim.engine.continuations import Continuation, whole_words
from scriptsim.engine.scheduler import Scheduler
from scriptsim.models.loading import load_model
from scriptsim.store.reading import Reading


def continuations(reading: Reading, position: int, count: int = 50) -> list[Continuation]:
    """The likeliest `count` tokens at a position of a reading, each extended greedily. This loads the model."""
    ids = [token.id for token in reading.in_view(position).values()][:-1]
    model = load_model(checkpoint_of(reading), "fast" if reading.precision == "fast" else "exact", reading.backend)
    scheduler = Scheduler.of(model, 1)
    return call(whole_words(scheduler, scheduler.new_slot(), ids, count))
