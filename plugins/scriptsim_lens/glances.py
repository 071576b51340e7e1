"""Look at the end of a text. The latest one's keys and values are kept, so a step of the cursor costs one token."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy, Heads, Past, Watcher

MOST_KEPT_BYTES = 1_500_000_000
MOST_ADDED = 256  # tokens; after a past, their attention is computed as one matrix

_latest: WeakKeyDictionary[scriptsim.OpenModel, tuple[list[int], list[Heads]]] = WeakKeyDictionary()


def glance(anatomy: Anatomy, ids: Sequence[int], watch: Watcher | None = None, last: int = 1) -> Tensor:
    """The last token's state after each layer. `watch` gets every token's keys, and at least the `last` queries."""
    known, held = _latest.get(anatomy.model, ([], []))
    shared = max(min(sum(takewhile(bool, map(eq, known, ids))), len(ids) - last), 0)
    shared = shared if len(ids) - shared <= MOST_ADDED else 0
    is_news, kept, ends = known[: len(ids)] != list(ids), list[Heads](), list[Tensor]()

    def join(own: Heads) -> None:
        earlier = held[len(ends)] if shared else own
        keys = torch.cat([earlier.keys[:, :, :shared], own.keys], 2)
        values = torch.cat([earlier.values[:, :, :shared], own.values], 2)
        if watch:
            watch(own._replace(keys=keys, values=values))
        if is_news and 2 * keys.nbytes * anatomy.layers <= MOST_KEPT_BYTES:
            kept.append(Heads(torch.empty(0), keys, values, own.scale))

    if is_news:
        _latest.clear()
        held = held if shared else []
    states, past = anatomy.embed([ids])[:, shared:], [Past(held, torch.tensor([shared]))] * bool(shared)
    for layer in scriptsim.track(range(anatomy.layers), "Reading", "layers"):
        states = anatomy.run(states, [layer], past, join)
        ends.append(states[0, -1].clone())
    if kept:
        _latest[anatomy.model] = list(ids), kept
    return torch.stack(ends)
