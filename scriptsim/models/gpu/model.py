"""The Model protocol on a GPU: feeds of about the same length go through together, padded to one shape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
import transformers
from torch import Tensor

from scriptsim.models.devices import Placement, cache_room, is_out_of_memory, no_room, true_float32
from scriptsim.models.gpu.attention import Past, attend
from scriptsim.models.gpu.cache import SCRAP, Pool, PooledCache
from scriptsim.models.gpu.graphs import Graphs
from scriptsim.models.gpu.narrow import widen
from scriptsim.models.pretrained import context_of, load_network
from scriptsim.models.protocol import Checkpoint, Feed, Precision

MOST_TOKENS = 1024  # in a pass, with its padding
MOST_RECORDED = 128  # a larger pass keeps the GPU busy without a graph
SPREAD = 4  # the longest feed of a pass is at most this many times its shortest
LEAST_DEPTH = 128

transformers.AttentionInterface.register("scriptsim_pooled", attend)


@dataclass(eq=False)
class _Row:
    """A feed on its way through. `ids` are the last of its cache's tokens, and still to be computed."""

    cache: PooledCache
    ids: Sequence[int]
    wanted: int
    logits: list[Tensor] = field(default_factory=list)


class GpuModel:
    rewinds = True

    def __init__(self, checkpoint: Checkpoint, precision: Precision, placement: Placement) -> None:
        network = load_network(checkpoint, placement)
        network.set_attn_implementation("scriptsim_pooled")
        try:
            self.precision = widen(network, precision)
        except RuntimeError as error:  # embeddings and norms double in size
            raise (no_room(checkpoint.name) if is_out_of_memory(error) else error) from None
        self._name, self._device = checkpoint.name, network.device
        self._body, self._head = network.base_model, network.get_output_embeddings()
        self.context, self.vocabulary_size = context_of(network.config), len(self._head.weight)
        self._pool, self._most_tokens = Pool(), MOST_TOKENS
        rope = (getattr(network.config, "rope_parameters", None) or {}).get("rope_type")
        alone = len({parameter.device for parameter in network.parameters()}) == 1
        # Those kinds of rope read the positions back in mid-pass, which a graph cannot do.
        recordable = self._device.type == "cuda" and alone and rope not in ("dynamic", "longrope")
        self._graphs = Graphs(self._device) if recordable else None
        self.forward([Feed(self.new_cache(), [0], 1)])
        self.cache_bytes_per_token = sum(cells[0].nbytes for cells in self._pool.layers.values())
        self.cache_room = cache_room(self._pool.layers.values())

    def new_cache(self) -> PooledCache:
        return PooledCache(self._pool)

    @torch.inference_mode()
    def forward(self, feeds: Sequence[Feed]) -> list[Tensor]:
        starts = [len(feed.cache) for feed in feeds]
        try:
            rows = [self._admit(feed) for feed in feeds]
            with true_float32():
                while waiting := sorted((row for row in rows if row.ids), key=lambda row: len(row.ids)):
                    self._advance(waiting)
        except BaseException as error:  # no cache may claim tokens that were never computed
            self._forget_graphs()
            for feed, start in zip(feeds, starts, strict=True):
                feed.cache.truncate(start)
            if is_out_of_memory(error):
                raise no_room(self._name) from None
            raise
        return [torch.cat(row.logits) if len(row.logits) > 1 else row.logits[0] for row in rows]

    def _admit(self, feed: Feed) -> _Row:
        assert isinstance(feed.cache, PooledCache)
        capacity = self._pool.capacity
        feed.cache.grow(len(feed.ids))
        if self._pool.capacity != capacity:
            self._forget_graphs()
        return _Row(feed.cache, feed.ids, feed.rows, [] if feed.ids else [torch.empty(0, self.vocabulary_size)])

    def _advance(self, waiting: list[_Row]) -> None:
        """Take the shortest feeds through one pass. If memory runs out, this and later passes are made smaller."""
        alike = [row for row in waiting if len(row.ids) <= SPREAD * len(waiting[0].ids)]
        width = min(len(alike[-1].ids), self._most_tokens)
        rows = alike[: self._most_tokens // width]
        try:
            logits = self._pass(rows, width)
        except RuntimeError as error:
            if not is_out_of_memory(error) or len(rows) * width == 1:
                raise
            self._most_tokens = len(rows) * width // 2
            self._forget_graphs()
            return
        for row, found in zip(rows, logits, strict=True):
            row.ids = row.ids[width:]
            row.logits.append(found)

    def _pass(self, rows: list[_Row], width: int) -> Sequence[Tensor]:
        height, padded = _power_of_two(len(rows)), _power_of_two(width)
        depth = max(len(row.cache) - max(len(row.ids) - width, 0) for row in rows)
        graphs = self._graphs if height * padded <= min(MOST_RECORDED, self._most_tokens) else None
        if graphs:  # few shapes, so few graphs
            depth = _power_of_two(max(depth, LEAST_DEPTH))
        else:
            height, padded = len(rows), width
        inputs = np.full((height, 3 * padded + depth), SCRAP, np.int64)
        ids, positions, written, seen = np.split(inputs, [padded, 2 * padded, 3 * padded], axis=1)
        wanted = []
        for place, row in enumerate(rows):
            start, count = len(row.cache) - len(row.ids), min(len(row.ids), width)
            ids[place, :count], positions[place, :count] = row.ids[:count], range(start, start + count)
            written[place, :count] = row.cache.cells[start : start + count]
            seen[place, : start + count] = row.cache.cells[: start + count]
            wanted.append(range(place * padded + max(len(row.ids) - row.wanted, 0), place * padded + count))
        compute, tensor = partial(self._states, padded), torch.from_numpy(inputs).to(self._device)
        states = graphs.run((height, padded, depth), compute, tensor) if graphs else compute(tensor)
        indices = [index for extent in wanted for index in extent]
        logits: Tensor = self._head(states[indices]).cpu() if indices else torch.empty(0, self.vocabulary_size)
        return list(logits.split([len(extent) for extent in wanted]))

    def _states(self, width: int, inputs: Tensor) -> Tensor:
        ids, positions, written, seen = inputs.tensor_split([width, 2 * width, 3 * width], 1)
        past = Past(self._pool, positions, written, seen)
        output = self._body(input_ids=ids, position_ids=positions, use_cache=False, pooled=past)
        states: Tensor = output.last_hidden_state
        return states.flatten(0, 1)

    def _forget_graphs(self) -> None:
        if self._graphs:
            self._graphs.forget()


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()
