"""What one run of a sweep costs a Ray worker, the driver and the disk: `python benchmarks/scale.py`."""

import os
import statistics
import tempfile
import time
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

import scriptsim
from scriptsim.api.batching import MOST_PLAYING
from scriptsim.api.cluster.driver import happenings
from scriptsim.api.cluster.worker import Orders, Worker
from scriptsim.cli.following import Follower
from scriptsim.engine.models import Pinned
from scriptsim.store.merging import merge
from scriptsim.store.writer import Writer

SCENE = {
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "seed": 1,
    "setting": "Two old friends are stuck in a lift.",
    "cast": {"Ann": "You are Ann. You are calm and practical.", "Bob": "You are Bob. You worry about everything."},
    "decoder": {"min_tokens": 24, "temperature": 0.8, "min_p": 0.05},
    "limits": {"turns": 6, "tokens_per_turn": 24},
    "sweep": {"repeats": 1_000_000},
}
LOTS, TENTH = 300, 30


def play():
    worker = Worker()
    worker.prepare(Orders(scriptsim.load(SCENE).to_json(), Pinned(), [], has_gpu=False))
    worker.play([0])  # loads the model
    began = time.perf_counter()
    image = worker.play(range(MOST_PLAYING)).image
    print(f"a worker: {(time.perf_counter() - began) / MOST_PLAYING:.2f} s a run")
    return image


def store(image, db):
    """The same lot again and again, stored and then printed as `scriptsim run --ray > log` does."""
    storing, printing, runs = [], [], scriptsim.Store(db)
    with closing(Writer(db)) as writer, Path(os.devnull).open("w") as nowhere:
        for _ in range(LOTS):
            began = time.perf_counter()
            ids = merge(writer, image, None)
            storing.append((time.perf_counter() - began) / len(ids))
        with redirect_stdout(nowhere), redirect_stderr(nowhere):
            follower = Follower(db, as_json=False, quiet=False)
            for id in ids:
                began = time.perf_counter()
                for happening in happenings(runs.run(id), len(ids)):
                    follower(happening)
                printing.append(time.perf_counter() - began)
    first, last = (1000 * statistics.mean(part) for part in (storing[:TENTH], storing[-TENTH:]))
    count, tokens = LOTS * len(ids), sum(map(len, runs.run().readings))
    print(f"the driver, over {count:,} runs: {first:.1f} ms a run at first and {last:.1f} at last")
    print(f"  and {1000 * statistics.mean(printing):.1f} ms to print one")
    print(f"the disk: {db.stat().st_size / count / 1000:.0f} kB a run, of {tokens} tokens")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store(play(), Path(folder, "runs.db"))
