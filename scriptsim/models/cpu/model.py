"""The Model protocol over a program: feeds become rows, and rows go through the steps in passes."""

import threading
from collections.abc import Callable, Sequence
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
from scriptsim.models.cpu.memory import Pool, address, aligned, whole_lines
from scriptsim.models.cpu.program import MOST_ROWS, Program
from scriptsim.models.cpu.target import BLOCK, CACHE_LINE, FLOAT, PAGE
from scriptsim.models.cpu.threads import Work, start_helpers, thread_count
from scriptsim.models.cpu.tile import LINE
from scriptsim.models.cpu.vectors import pieces
from scriptsim.models.cpu.weights import Weights
from scriptsim.models.protocol import Feed, Precision

SPARE_PAGE_BYTES = 2**27
LENT_ROWS = (8, 64, MOST_ROWS)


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
        page_bytes = a.layers * self._program.layer_bytes
        self._pages = Pool(page_bytes, SPARE_PAGE_BYTES // page_bytes)
        self._logits = [Pool(rows * a.vocabulary * FLOAT, 1 + (rows < MOST_ROWS)) for rows in LENT_ROWS]
        self._group = a.heads // a.kv_heads
        self._span = max(1, BLOCK // self._group)
        self._busy = threading.Lock()  # there is one set of working memory
        self._unfinished: Work | None = None
        self._held: object = None
        self.precision = self._program.precision
        self.context = a.context
        self.vocabulary_size = a.vocabulary
        self.cache_bytes_per_token = page_bytes // PAGE

    def new_cache(self) -> PagedCache:
        return PagedCache(self._pages)

    def forward(self, feeds: Sequence[Feed]) -> list[torch.Tensor]:
        """The tensors are parts of one block of memory, which lives as long as any of them."""
        return self.begin(feeds)()

    def begin(self, feeds: Sequence[Feed]) -> Callable[[], list[torch.Tensor]]:
        caches = self._check(feeds)
        counts = [feed.rows for feed in feeds]
        size = sum(counts) * self.vocabulary_size * FLOAT
        pool = next((pool for pool in self._logits if size <= pool.size), None)
        logits = (pool.take() if pool else aligned(size))[:size].view(np.float32).reshape(-1, self.vocabulary_size)
        starts = [len(cache) for cache in caches]
        try:
            tables = [cache.grow(len(feed.ids)) for cache, feed in zip(caches, feeds, strict=True)]
            unfilled = logits
            with self._busy:
                for rows in self._plan(feeds, starts, tables):
                    self._finish()
                    self._start(rows, unfilled, (tables, [cache.pages for cache in caches]))
                    unfilled = unfilled[len(rows.wanted) :]
        except BaseException:  # no cache may claim tokens that were never computed
            self._finish()
            for cache, start in zip(caches, starts, strict=True):
                cache.truncate(start)
            raise

        def finish() -> list[torch.Tensor]:
            with self._busy:
                self._finish()
            return list(torch.from_numpy(logits).split(counts)) if feeds else []

        return finish

    def _finish(self) -> None:
        if work := self._unfinished:
            work(0)
            self._unfinished = self._held = None

    def _check(self, feeds: Sequence[Feed]) -> list[PagedCache]:
        """The kernels check no bounds, so everything is checked here."""
        caches = []
        for feed in feeds:
            if not isinstance(feed.cache, PagedCache) or feed.cache.pool is not self._pages:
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

    def _start(self, rows: Pass, logits: NDArray[np.float32], pages: object) -> None:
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
        # The kernels have bare addresses, so this keeps what those point to.
        self._held = (pages, logits, wanted, rotations)
        self._unfinished = partial(interpret, program.steps, batch, spans, counters, scratch)
        start_helpers(self._unfinished, threads)
