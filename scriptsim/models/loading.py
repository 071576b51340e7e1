"""Load a model with its tokeniser, once for all the scenes of a process."""

from __future__ import annotations

import gc
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakValueDictionary

from scriptsim.errors import ModelError, NoRoomError
from scriptsim.models.checkpoints import locate
from scriptsim.models.editing import edited
from scriptsim.models.protocol import Checkpoint, Model, Precision
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.registry import registry
from scriptsim.script.model_names import unedited_name
from scriptsim.script.vocabulary import Vocabulary

KEPT_LOADED = 4

_loading = threading.Lock()
_in_use: WeakValueDictionary[tuple[Checkpoint, str, str, str], LoadedModel] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class LoadedModel:
    checkpoint: Checkpoint
    backend: str
    network: Model
    vocabulary: Vocabulary
    schedulers: dict[int, object] = field(default_factory=dict)  # the engine's, which live as long as the model

    @property
    def name(self) -> str:
        return self.checkpoint.name

    @property
    def revision(self) -> str:
        return self.checkpoint.revision

    @property
    def edits(self) -> str:
        return self.checkpoint.edits

    @property
    def precision(self) -> Precision:
        return self.network.precision


def find_checkpoint(name: str, revision: str | None = None, edits: str = "") -> Checkpoint:
    return edited(locate(unedited_name(name), revision), name, edits) if edits else locate(name, revision)


def load_model(model: str | Checkpoint, precision: Precision, backend: str, device: str = "auto") -> LoadedModel:
    """`backend` is a registered name, or anything else for the best that can run the model."""
    with _loading:
        key = (locate(model) if isinstance(model, str) else model, precision, backend, device)
        with suppress(NoRoomError):
            return _in_use.get(key) or _in_use.setdefault(key, _load(*key))
        _load.cache_clear()  # models that no scene is using may be in its way
        gc.collect()
        return _in_use.setdefault(key, _load(*key))


@lru_cache(maxsize=KEPT_LOADED)
def _load(checkpoint: Checkpoint, precision: Precision, backend: str, device: str) -> LoadedModel:
    from scriptsim.models.tokenizer import Tokenizer

    every = sorted(registry().all("backend"), key=lambda found: -found.cls.priority)
    for found in [found for found in every if found.name == backend] or every:
        if checkpoint.edits and not found.cls.takes_edits:
            continue
        with blamed_on(found):
            network = found.cls().load(checkpoint, precision, device)
        if network is not None:
            vocabulary = Tokenizer(checkpoint, network.vocabulary_size)
            return LoadedModel(checkpoint, found.name, network, vocabulary)
    raise ModelError(f"the back end {backend!r} cannot run {checkpoint.name}. Use `backend: auto`.")
