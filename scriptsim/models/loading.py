"""Load a model with its tokeniser, once for all the scenes of a process."""

from __future__ import annotations

import gc
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from weakref import WeakValueDictionary

from scriptsim.errors import ModelError, NoRoomError
from scriptsim.models.checkpoints import locate
from scriptsim.models.editing import edited
from scriptsim.models.protocol import Checkpoint, Model, Precision
from scriptsim.models.providers import provider_of, require_weights
from scriptsim.models.served import ServedModel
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
    network: Model | ServedModel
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
    def precision(self) -> str:
        return self.network.precision


def find_checkpoint(name: str, revision: str | None = None, edits: str = "") -> Checkpoint:
    require_weights(name)
    return edited(locate(unedited_name(name), revision), name, edits) if edits else locate(name, revision)


def load_model(model: str | Checkpoint, precision: Precision, backend: str, device: str = "auto") -> LoadedModel:
    """`backend` is a registered name, or anything else for the best that can run the model."""
    if isinstance(model, str) and (found := provider_of(model)):
        tokenizer = locate(model)
        with blamed_on(found):
            server = found.cls().connect(model.partition(":")[2])
        with _loading:
            return _served(model, server, tokenizer)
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


@lru_cache(maxsize=4 * KEPT_LOADED)
def _served(name: str, server: ServedModel, tokenizer: Checkpoint) -> LoadedModel:
    from scriptsim.models.tokenizer import Tokenizer

    about = server.about
    vocabulary = Tokenizer(tokenizer, about.vocabulary_size or _vocabulary_size(tokenizer))
    (text, ids), spellings = about.sample, vocabulary.token_bytes
    if not all(0 <= id < len(spellings) for id in ids) or text.encode() not in b"".join(spellings[id] for id in ids):
        raise ModelError(
            f"{name} has other tokens than {tokenizer.name}. Give it the tokenizer of the model it serves."
        )
    checkpoint = replace(tokenizer, name=name, revision=f"{about.revision}; {tokens_of(tokenizer)}")
    return LoadedModel(checkpoint, about.backend, server, vocabulary)


def tokens_of(tokenizer: Checkpoint) -> str:
    """How a served model's revision ends."""
    return f"tokens of {tokenizer.name}@{tokenizer.revision}"


def _vocabulary_size(checkpoint: Checkpoint) -> int:
    try:
        config = json.loads((checkpoint.folder / "config.json").read_bytes())
        return int(config.get("text_config", config)["vocab_size"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ModelError(f"the config.json of {checkpoint.name} gives no vocab_size.") from None
