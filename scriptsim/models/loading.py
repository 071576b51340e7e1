"""Load a model with its tokeniser, once for all the scenes of a process."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakValueDictionary

from scriptsim.errors import ModelError
from scriptsim.models.checkpoints import locate
from scriptsim.models.protocol import Checkpoint, Model, Precision
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.registry import registry
from scriptsim.script.vocabulary import Vocabulary

KEPT_LOADED = 4

_loading = threading.Lock()
_in_use: WeakValueDictionary[tuple[Checkpoint, str, str], LoadedModel] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class LoadedModel:
    name: str
    revision: str
    backend: str
    network: Model
    vocabulary: Vocabulary
    schedulers: dict[int, object] = field(default_factory=dict)  # the engine's, which live as long as the model

    @property
    def precision(self) -> Precision:
        return self.network.precision


def load_model(name: str, precision: Precision, backend: str, revision: str | None = None) -> LoadedModel:
    """`backend` is a registered name, or anything else for the best that can run the model."""
    with _loading:
        key = (locate(name, revision), precision, backend)
        return _in_use.get(key) or _in_use.setdefault(key, _load(*key))


@lru_cache(maxsize=KEPT_LOADED)
def _load(checkpoint: Checkpoint, precision: Precision, backend: str) -> LoadedModel:
    from scriptsim.models.tokenizer import Tokenizer

    every = sorted(registry().all("backend"), key=lambda found: -found.cls.priority)
    for found in [found for found in every if found.name == backend] or every:
        with blamed_on(found):
            network = found.cls().load(checkpoint, precision)
        if network is not None:
            vocabulary = Tokenizer(checkpoint, network.vocabulary_size)
            return LoadedModel(checkpoint.name, checkpoint.revision, found.name, network, vocabulary)
    raise ModelError(f"the back end {backend!r} cannot run {checkpoint.name}. Use `backend: auto`.")
