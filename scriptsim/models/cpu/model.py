"""The Model protocol over a program: feeds become rows, and rows go through the steps in passes."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from scriptsim.errors import ModelError
from scriptsim.models.cpu import records, rotary
from scriptsim.models.cpu.architecture import Architecture
from scriptsim.models.cpu.attention import scratch_bytes
from scriptsim.models.cpu.cache import PagedCache
from scriptsim.models.cpu.interpreter import interpret
from scriptsim.models.cpu.memory import address, aligned, whole_lines
from scriptsim.models.cpu.program import MOST_ROWS, Program
from scriptsim.models.cpu.target import BLOCK, CACHE_LINE, FLOAT, PAGE
from scriptsim.models.cpu.threads import run_together, thread_count
from scriptsim.models.cpu.tile import LINE
from scriptsim.models.cpu.vectors import pieces
from scriptsim.models.cpu.weights import Weights
from scriptsim.models.protocol import Feed, Precision


@dataclass
class Pass:
    """Rows that go through the steps together."""

    ids: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    wanted: list[int] = field(default_factory=list)
    spans: list[tuple[int, int, int, int]] = field(default_factory=list)


class CpuModel:
    rewinds = True

    def __init__(self, architecture: Architecture, weights: Weights, precision: Precision) -> None:
        a = self._architecture = architecture
        self._program = Program(architecture, weights, precision)
        self._frequencies = rotary.frequencies(a.rope, a.head_size) if a.rope else None
        self._page_bytes = a.layers * self._program.layer_bytes
        self._group = a.heads // a.kv_heads
        self._span = max(1, BLOCK // self._group)
        self._busy = threading.Lock()  # there is one set of working memory
        self.precision = self._program.precision
        self.context = a.context
        self.vocabulary_size = a.vocabulary
        self.cache_bytes_per_token = self._page_bytes // PAGE

    def new_cache(self) -> PagedCache:
        return PagedCache(self._page_bytes)

    def forward(self, feeds: Sequence[Feed]) -> list[torch.Tensor]:
        """The tensors are parts of one new block of memory, which lives as long as any of them."""
        caches = self._check(feeds)
        counts = [feed.rows for feed in feeds]
        logits = aligned(sum(counts) * self.vocabulary_size * FLOAT).view(np.float32).reshape(-1, self.vocabulary_size)
        starts = [len(cache) for cache in caches]
        try:
            tables = [cache.grow(len(feed.ids)) for cache, feed in zip(caches, feeds, strict=True)]
            unfilled = logits
            with self._busy:
                for rows in self._plan(feeds, starts, tables):
                    self._run(rows, unfilled)
                    unfilled = unfilled[len(rows.wanted) :]
        except BaseException:  # no cache may claim tokens that were never computed
            for cache, start in zip(caches, starts, strict=True):
                cache.truncate(start)
            raise
        return list(torch.from_numpy(logits).split(counts)) if feeds else []

    def _check(self, feeds: Sequence[Feed]) -> list[PagedCache]:
        """The kernels check no bounds, so everything is checked here."""
        caches = []
        for feed in feeds:
            if not isinstance(feed.cache, PagedCache) or feed.cache.page_bytes != self._page_bytes:
                raise ValueError("a feed has the cache of another model")
            if not 0 <= feed.rows <= len(feed.ids):
                raise ValueError(f"a feed of {len(feed.ids)} tokens cannot give {feed.rows} rows")
            if len(feed.cache) + len(feed.ids) > self.context:
                raise ModelError(f"the text is longer than the model's context of {self.context} tokens.")
            if len(feed.ids) and not 0 <= min(feed.ids) <= max(feed.ids) < self.vocabulary_size:
                raise ModelError(f"a token id is outside the model's vocabulary of {self.vocabulary_size}.")
            caches.append(feed.cache)
        if len(set(caches)) < len(caches):
            raise ValueError("two feeds have the same cache")
        return caches

    def _plan(self, feeds: Sequence[Feed], starts: list[int], tables: list[NDArray[np.int64]]) -> list[Pass]:
        passes: list[Pass] = []
        for feed, start, table in zip(feeds, starts, tables, strict=True):
            unwanted = len(feed.ids) - feed.rows
            for first in range(0, len(feed.ids), self._span):
                ids = feed.ids[first : first + self._span]
                if not passes or len(passes[-1].ids) + len(ids) > MOST_ROWS:
                    passes.append(Pass())
                rows, row = passes[-1], len(passes[-1].ids)
                rows.ids.extend(ids)
                rows.positions.extend(range(start + first, start + first + len(ids)))
                rows.wanted.extend(range(row + max(0, unwanted - first), row + len(ids)))
                rows.spans.append((row, len(ids), start + first, address(table)))
        return passes

    def _run(self, rows: Pass, logits: NDArray[np.float32]) -> None:
        a, program, threads = self._architecture, self._program, thread_count()
        positions, wanted = np.array(rows.positions, np.int64), np.array(rows.wanted, np.int64)
        embeddings = program.embedding.look_up(np.array(rows.ids, np.int64)).float().numpy()
        if program.positions is not None:
            embeddings += program.positions.numpy()[positions]
        program.residual[: len(positions), : a.width] = embeddings
        rotations = None if self._frequencies is None else rotary.rotations(self._frequencies, positions)

        score_stride = pieces(max(rows.positions) + 1, PAGE) * LINE + CACHE_LINE
        batch = np.zeros(1, records.BATCH)
        batch["rows"], batch["wanted"], batch["wanted_rows"] = len(positions), len(wanted), address(wanted)
        batch["logits"], batch["score_stride"] = address(logits), score_stride
        batch["rotations"] = 0 if rotations is None else address(rotations)
        room = whole_lines(max(BLOCK * LINE, scratch_bytes(self._span * self._group, a.head_size, score_stride)))
        scratch = aligned(threads * room).reshape(threads, room)
        counters = np.zeros((threads + 1, len(program.steps)), np.int64)
        spans = np.array(rows.spans, records.SPAN)
        run_together(partial(interpret, program.steps, batch, spans, counters, scratch), threads)
