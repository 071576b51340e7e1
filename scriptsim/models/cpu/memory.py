"""Memory for kernels: aligned, and in huge pages where that pays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scriptsim.models.cpu.target import CACHE_LINE

SLAB = 64 * 2**20


def address(array: NDArray[Any]) -> int:
    return array.ctypes.data


def whole_lines(size: int) -> int:
    return size + -size % CACHE_LINE


def aligned(size: int) -> NDArray[np.uint8]:
    """Uninitialised bytes that start on a cache line."""
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -address(raw) % CACHE_LINE
    return raw[start : start + size]


class Arena:
    """Zeroed memory that lives as long as the arena. It comes in slabs, as numpy asks huge pages for large arrays."""

    def __init__(self) -> None:
        self._slabs: list[NDArray[np.uint8]] = []
        self._free = aligned(0)

    def take(self, size: int) -> NDArray[np.uint8]:
        if size > len(self._free):
            self._free = aligned(max(size, SLAB))
            self._slabs.append(self._free)
        taken, self._free = self._free[:size], self._free[whole_lines(size) :]
        taken.fill(0)
        return taken
