"""Attention caches as lists of cells in one pool. A cell is written once, so copies share all that they hold."""

from __future__ import annotations

import gc
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

FIRST_CAPACITY, GROWTH = 2048, 1.5
SCRAP = 0  # the cell that padding writes to and reads from


class Pool:
    """`layers[n]` is `[cells, 2, heads, size]`: keys and values. A cell is free when no living cache lists it."""

    def __init__(self) -> None:
        self.layers: dict[int, Tensor] = {}
        self.caches: WeakSet[PooledCache] = WeakSet()
        self.capacity = FIRST_CAPACITY
        self._free = np.empty(0, np.int64)

    def layer(self, index: int, like: Tensor) -> Tensor:
        if index not in self.layers:
            self.layers[index] = like.new_zeros(self.capacity, *like.shape[-3:])
        return self.layers[index]

    def take(self, count: int) -> NDArray[np.int64]:
        if len(self._free) < count:
            self._reclaim()
        if len(self._free) < count:
            gc.collect()  # scenes that have ended may still hold cells
            self._reclaim()
            if len(self._free) < count + self.capacity // 8:
                self._grow(int(self.capacity * GROWTH) + count)
        taken, self._free = self._free[:count], self._free[count:]
        return taken

    def _reclaim(self) -> None:
        used = np.zeros(self.capacity, np.bool_)
        used[SCRAP] = True
        for cache in list(self.caches):
            used[cache.cells] = True
        self._free = np.flatnonzero(~used)

    def _grow(self, capacity: int) -> None:
        for index, cells in self.layers.items():
            self.layers[index] = cells.new_zeros(capacity, *cells.shape[1:])
            self.layers[index][: self.capacity] = cells[: self.capacity]
        self.capacity = capacity
        self._reclaim()


class PooledCache:
    def __init__(self, pool: Pool, cells: NDArray[np.int64] | None = None) -> None:
        self.pool, self.cells = pool, np.empty(0, np.int64) if cells is None else cells
        pool.caches.add(self)

    def __len__(self) -> int:
        return len(self.cells)

    def truncate(self, length: int) -> None:
        self.cells = self.cells[:length]

    def copy(self) -> PooledCache:
        return PooledCache(self.pool, self.cells)

    def grow(self, count: int) -> None:
        self.cells = np.concatenate([self.cells, self.pool.take(count)])
