"""An attention cache in pages, which copies share until one of them writes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from scriptsim.models.cpu.memory import Pool, address
from scriptsim.models.cpu.target import PAGE
from scriptsim.models.cpu.vectors import pieces


class PagedCache:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._pages: list[NDArray[np.uint8]] = []
        self._addresses: list[int] = []
        self._shared = 0  # how many of the first pages another cache may hold too
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def pages(self) -> tuple[NDArray[np.uint8], ...]:
        return tuple(self._pages)

    def truncate(self, length: int) -> None:
        self._length = max(0, min(length, self._length))
        kept = pieces(self._length, PAGE)
        del self._pages[kept:], self._addresses[kept:]
        self._shared = min(self._shared, kept)

    def copy(self) -> PagedCache:
        twin = PagedCache(self.pool)
        twin._pages, twin._addresses, twin._length = list(self._pages), list(self._addresses), self._length
        self._shared = twin._shared = len(self._pages)
        return twin

    def grow(self, count: int) -> NDArray[np.int64]:
        """Add room for tokens, in pages of this cache's own, and give the addresses of all its pages."""
        last = self._length // PAGE
        if count and last < self._shared:
            page = self.pool.take()
            page[:] = self._pages[last]
            self._pages[last], self._addresses[last], self._shared = page, address(page), last
        while len(self._pages) * PAGE < self._length + count:
            page = self.pool.take()  # empty slots are scored too, so they must not hold stray denormals
            self._pages.append(page)
            self._addresses.append(address(page))
        self._length += count
        return np.array(self._addresses, np.int64)
