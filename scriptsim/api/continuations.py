"""What else a model might have written at a stored token, in whole words. Nothing is stored."""

from bisect import bisect_right

from scriptsim.api.background import call
from scriptsim.engine.continuations import Continuation, whole_words
from scriptsim.engine.scheduler import Scheduler
from scriptsim.errors import ModelError, StoreError
from scriptsim.models.loading import load_model
from scriptsim.store.reading import Reading


def continuations(reading: Reading, position: int, count: int = 50) -> list[Continuation]:
    """The likeliest `count` tokens at a position of a reading, each extended greedily. This loads the model."""
    if not 0 < position < len(reading):
        raise StoreError(f"nothing is predicted at position {position}. Choose from 1 to {len(reading) - 1}.")
    precision = reading.precision
    model = load_model(reading.model, "fast" if precision == "fast" else "exact", reading.backend, reading.revision)
    if model.revision != reading.revision:
        raise ModelError(f"the files of {reading.model} have changed since it read this run.")
    window = reading.windows[bisect_right(reading.windows, position, key=lambda window: window.start) - 1]
    ids = [token.id for extent in window.ranges(position) for token in reading.slice(*extent, alternatives=False)]
    scheduler = Scheduler.of(model, 1)
    return call(whole_words(scheduler, scheduler.new_slot(), ids, count))
