"""llama.cpp's rates, as the peer to compare with. It needs `pip install llama-cpp-python gguf`.

That compiles llama.cpp for this CPU; a generic build is several times slower, and no fair peer. Only `llama_decode` is
timed, with no sampling, softmax or storage. Weights keep the type that the checkpoint stores them in.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import llama_cpp
import torch
from gguf_files import convert

from scriptsim.models.checkpoints import locate
from scriptsim.models.protocol import Checkpoint

MOST_TOKENS = 2048  # in one call


@dataclass(frozen=True)
class Work:
    """`steps` calls that each add `width` tokens, all with logits, to sequences that start `depth` tokens deep."""

    sequences: int
    depth: int
    steps: int
    width: int

    def ids(self, sequence: int, start: int, count: int) -> list[int]:
        return [100 + (position * 7919 + sequence * 31) % 40000 for position in range(start, start + count)]

    def rate(self, feed: Callable[[int], object]) -> float:
        """Tokens a second, where `feed` makes the call that starts at a position."""
        began = time.perf_counter()
        for step in range(self.steps):
            feed(self.depth + step * self.width)
        return self.sequences * self.steps * self.width / (time.perf_counter() - began)


WORK = {
    "write": Work(sequences=1, depth=512, steps=64, width=1),
    "read": Work(sequences=1, depth=0, steps=2, width=512),
    "sweep": Work(sequences=32, depth=192, steps=24, width=1),
}

_silence = llama_cpp.llama_log_callback(lambda *_: None)


def rates(name: str, kinds: Sequence[str] = tuple(WORK), repeats: int = 3) -> dict[str, float]:
    """Give the median tokens a second for each kind of work, on as many threads as torch uses."""
    results = {}
    for kind in kinds:
        with prepared(locate(name), WORK[kind]) as measure:
            results[kind] = statistics.median(measure() for _ in range(repeats))
    return results


@contextmanager
def prepared(checkpoint: Checkpoint, work: Work) -> Iterator[Callable[[], float]]:
    """Fill the caches once, and give a function that measures the rate. Call it in turn with its rivals."""
    llama_cpp.llama_log_set(_silence, None)
    llama_cpp.llama_backend_init()
    model = llama_cpp.llama_model_load_from_file(bytes(converted(checkpoint)), llama_cpp.llama_model_default_params())
    if not model:
        raise RuntimeError(f"llama.cpp cannot load {checkpoint.name}")
    options = llama_cpp.llama_context_default_params()
    options.n_seq_max = work.sequences
    options.n_ctx = work.sequences * (work.depth + work.steps * work.width + 256)
    options.n_threads = options.n_threads_batch = torch.get_num_threads()
    context = llama_cpp.llama_init_from_model(model, options)
    batch = llama_cpp.llama_batch_init(MOST_TOKENS, 0, 1)

    def decode(sequences: Sequence[int], start: int, count: int, logits: bool) -> None:
        rows = [(s, start + i, id) for s in sequences for i, id in enumerate(work.ids(s, start, count))]
        batch.n_tokens = len(rows)
        for row, (sequence, position, id) in enumerate(rows):
            batch.token[row], batch.pos[row], batch.logits[row] = id, position, logits or row == len(rows) - 1
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, sequence
        if status := llama_cpp.llama_decode(context, batch):
            raise RuntimeError(f"llama_decode gave {status}")

    def measure() -> float:
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(context), -1, work.depth, -1)
        return work.rate(lambda start: decode(range(work.sequences), start, work.width, logits=True))

    try:
        for sequence in range(work.sequences if work.depth else 0):
            decode([sequence], 0, work.depth, logits=False)
        yield measure
    finally:
        llama_cpp.llama_batch_free(batch)
        llama_cpp.llama_free(context)
        llama_cpp.llama_model_free(model)


def converted(checkpoint: Checkpoint) -> Path:
    path = Path(tempfile.gettempdir()) / f"scriptsim-{checkpoint.revision.replace(':', '-')}.gguf"
    return path if path.exists() else convert(checkpoint.folder, path)


if __name__ == "__main__":
    print(json.dumps({kind: round(rate, 1) for kind, rate in rates(sys.argv[1], sys.argv[2:] or tuple(WORK)).items()}))
