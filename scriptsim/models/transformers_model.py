"""The back end for any causal transformers model."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from scriptsim.errors import ModelError
from scriptsim.models.devices import Placement, cache_room, is_out_of_memory, no_room, true_float32
from scriptsim.models.pretrained import context_of, load_network
from scriptsim.models.protocol import Checkpoint, Feed, Precision

SELF_TEST_TOLERANCE = 5e-4


@dataclass
class TransformersCache:
    ids: list[int] = field(default_factory=list)
    state: Any = None

    def __len__(self) -> int:
        return len(self.ids)

    def truncate(self, length: int) -> None:
        if length >= len(self.ids):
            return
        if length and (self.state is None or _only_layers(self.state, DynamicLayer)):
            if self.state is not None:
                self.state.crop(length - len(self.ids))
            del self.ids[length:]
        else:  # recurrent and sliding states have already forgotten what they would go back to
            self.ids, self.state = [], None

    def copy(self) -> TransformersCache:
        if not _only_layers(self.state, DynamicLayer):
            return TransformersCache(list(self.ids), copy.deepcopy(self.state))
        state = copy.copy(self.state)
        state.layers = [copy.copy(layer) for layer in state.layers]  # these replace their tensors, so can share them
        return TransformersCache(list(self.ids), state)


class TransformersModel:
    """Runs one feed at a time, in float32."""

    precision: Precision = "exact"

    def __init__(self, checkpoint: Checkpoint, placement: Placement | None = None) -> None:
        self._name, self._network = checkpoint.name, load_network(checkpoint, placement)
        parameters = inspect.signature(self._network.forward).parameters
        self._caches = "cache" in parameters
        self._trims_logits = "logits_to_keep" in parameters
        self.context = context_of(self._network.config.get_text_config())
        probe = self.new_cache()
        self.vocabulary_size = self._feed(probe, [0], 1).shape[-1]
        if not _only_layers(probe.state, DynamicLayer, DynamicSlidingWindowLayer):
            self._self_test()
        self.rewinds = self._caches and _only_layers(probe.state, DynamicLayer)
        held = (value for layer in getattr(probe.state, "layers", ()) for value in vars(layer).values())
        self.cache_bytes_per_token = sum(value.nbytes for value in held if isinstance(value, torch.Tensor))
        self.cache_room = cache_room(self._network.parameters())

    def new_cache(self) -> TransformersCache:
        return TransformersCache()

    def forward(self, feeds: Sequence[Feed]) -> list[torch.Tensor]:
        return [self._feed(feed.cache, feed.ids, feed.rows) for feed in feeds]

    @torch.no_grad()
    def _feed(self, cache: Any, ids: Sequence[int], rows: int) -> torch.Tensor:
        options: dict[str, Any] = {"logits_to_keep": max(rows, 1)} if self._trims_logits else {}
        if self._caches:
            options |= {"cache": cache.state, "use_cache": True}
        unseen = list(ids) if cache.state is not None else [*cache.ids, *ids]
        try:
            with true_float32():
                output = self._network(input_ids=torch.tensor([unseen], device=self._network.device), **options)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise no_room(self._name) from None
            raise
        cache.ids.extend(ids)
        cache.state = output.get("cache") if self._caches else None
        logits: torch.Tensor = output.logits[0]
        return logits[len(logits) - rows :].float().cpu()

    def _self_test(self) -> None:
        """Trust an unusual cache only if it gives the numbers of a single pass."""
        ids = [id % self.vocabulary_size for id in range(20, 26)]
        whole = self._feed(self.new_cache(), ids, len(ids)).log_softmax(-1)

        def agrees_in_pieces() -> bool:
            cache = self.new_cache()
            rows = [self._feed(cache, piece, len(piece)) for piece in (ids[:2], ids[2:5], ids[5:])]
            return torch.allclose(torch.cat(rows).log_softmax(-1), whole, atol=SELF_TEST_TOLERANCE, rtol=0)

        if not agrees_in_pieces():
            self._caches = False
            if not agrees_in_pieces():
                raise ModelError(f"{self._name} is not a causal model: its predictions depend on later tokens.")


def _only_layers(state: Any, *kinds: type) -> bool:
    layers = getattr(state, "layers", None)
    return bool(layers) and all(type(layer) in kinds for layer in layers or ())
