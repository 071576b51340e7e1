"""Memory for kernels: aligned, and in huge pages where that pays."""

import mmap
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scriptsim.models.cpu.target import CACHE_LINE

HUGE_PAGE = 2 * 2**20
SLAB = 32 * HUGE_PAGE


def address(array: NDArray[Any]) -> int:
    return array.ctypes.data


def whole_lines(size: int) -> int:
    return size + -size % CACHE_LINE


def aligned(size: int) -> NDArray[np.uint8]:
    """Uninitialised bytes that start on a cache line."""
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -address(raw) % CACHE_LINE
    return raw[start : start + size]


def zeros(size: int) -> NDArray[np.uint8]:
    """Zeroed bytes that start on a cache line. Large blocks lie in huge pages, and go back to the system when freed."""
    if size < HUGE_PAGE or not hasattr(mmap, "MADV_HUGEPAGE"):
        block = aligned(size)
        block.fill(0)
        return block
    mapping = mmap.mmap(-1, size + HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    raw = np.frombuffer(mapping, np.uint8)
    start = -address(raw) % HUGE_PAGE
    with suppress(OSError):  # the kernel may have been built without them
        mapping.madvise(mmap.MADV_HUGEPAGE, start, size - size % HUGE_PAGE)
    return raw[start : start + size]


class Arena:
    """Zeroed memory that lives as long as the arena. It comes in slabs, so that small parts share huge pages."""

    def __init__(self) -> None:
        self._slabs: list[NDArray[np.uint8]] = []
        self._free = aligned(0)

    def take(self, size: int) -> NDArray[np.uint8]:
        if size > len(self._free):
            self._free = zeros(max(size, SLAB))
            self._slabs.append(self._free)
        taken, self._free = self._free[:size], self._free[whole_lines(size) :]
        return taken


class Pool:
    """Lends blocks of one size, and takes each back once nothing refers to it. Fresh memory is slow to touch."""

    def __init__(self, size: int, spares: int) -> None:
        self.size = size
        self._spares: deque[NDArray[np.uint8]] = deque(maxlen=spares)

    def take(self) -> NDArray[np.uint8]:
        """Zeros, or what an earlier borrower left."""
        try:
            block = self._spares.pop()
        except IndexError:
            block = zeros(self.size)
        loan = np.frombuffer(block.data, np.uint8)  # its views keep it alive, where a slice's would skip to the block
        weakref.finalize(loan, self._spares.append, block).atexit = False
        return loan
