"""Print scriptsim's end-to-end rates and errors, beside llama.cpp and plain transformers.

    python benchmarks/speed.py [MODEL ...]

Ours include the decoder, the statistics, the measures and storage; the rivals' are the model call alone. We and
llama.cpp take turns, and each ratio is the median over those rounds, as the speed of a shared machine drifts.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import llamacpp
import torch
from backend import MODELS, REST_SECONDS, compare_errors, plain_rate
from rich.console import Console
from rich.table import Table

import scriptsim
from scriptsim.models.checkpoints import locate
from scriptsim.models.loading import load_model
from scriptsim.models.pretrained import load_network

PRECISIONS = ("exact", "fast")
SAMPLING = {"temperature": 0.8, "min_p": 0.05}
PROSE = " ".join(" ".join(topics[name] for name in ("objects", "naming", "specialnames")).split()).split(". ")

serial = itertools.count(1)
Done = tuple[dict[str, int], float]  # tokens by the peer's kind of work, and seconds


def opening(base: dict[str, Any], tokens: int) -> dict[str, Any]:
    """Given turns of about this many tokens. Each call's begin differently, so that nothing is served from a cache."""
    vocabulary = load_model(base["model"], base["precision"], "auto").vocabulary
    number, lines = next(serial), list[dict[str, str]]()
    for speaker, sentence in zip(itertools.cycle(["Ann", "Bob"]), PROSE[number % 20 :]):
        tokens -= len(vocabulary.encode(f"\n\n{speaker}: {sentence}."))
        if tokens < 0:
            break
        lines.append({speaker: f"{sentence}."})
    return base | {"setting": f"{number}.", "cast": ["Ann", "Bob"], "opening": lines}


def write(base: dict[str, Any], decoder: dict[str, Any] = SAMPLING, **keys: Any) -> Done:
    """One line of 128 tokens, about 512 deep, timed from its first token to its last."""
    times = []

    def listen(happening: scriptsim.Happening) -> None:
        if isinstance(happening, scriptsim.Piece) and happening.drawn:
            times.extend([time.perf_counter()] * len(happening.drawn.ids))

    limits = {"turns": 1, "tokens_per_turn": 128}
    scriptsim.run(
        opening(base, 460) | {"decoder": {"min_tokens": 128, **decoder}, "limits": limits} | keys, on=listen, db=DB
    )
    return {"write": len(times) - 1}, times[-1] - times[0]


def whole(scenario: dict[str, Any], drawn_as: str) -> Done:
    """From the call to its return. The peer is charged for what is drawn and, if not in a sweep, for what is read."""
    began = time.perf_counter()
    runs = scriptsim.sweep(scenario, db=DB)
    seconds = time.perf_counter() - began
    drawn = sum(turn.draws for run in runs for turn in run.turns)
    read = sum(len(reading) for reading in runs[0].readings) - drawn if len(runs) == 1 else 0
    return {drawn_as: drawn, "read": read}, seconds


def read(base: dict[str, Any]) -> Done:
    return whole(opening(base, 1010) | {"limits": {"turns": 0}}, "write")


def sweep(base: dict[str, Any]) -> Done:
    keys = {"decoder": {"min_tokens": 96, **SAMPLING}, "limits": {"turns": 1, "tokens_per_turn": 96}}
    return whole(opening(base, 150) | keys | {"sweep": {"repeats": 32}}, "sweep")


def scene(base: dict[str, Any]) -> Done:
    """Three speakers, each with a view of its own."""
    number = next(serial)
    cast = {
        name: f"You are {name}, the ship's {post}."
        for name, post in (("Ann", "captain"), ("Bob", "cook"), ("Cy", "spy"))
    }
    keys = {"decoder": {"min_tokens": 12, **SAMPLING}, "limits": {"turns": 9, "tokens_per_turn": 40}}
    return whole(
        base | keys | {"cast": cast, "setting": f"{number} days at sea.", "opening": [{"Ann": "Who ate the map?"}]},
        "write",
    )


JOBS: dict[str, Callable[[dict[str, Any]], Done]] = {
    "write": write,
    "write, no drafts": lambda base: write(base, drafts=False),
    "write, repeating": lambda base: write(base, {"greedy": True}, feedback={"echo": 2}),
    "read": read,
    "sweep of 32": sweep,
    "three speakers": scene,
}


def compare_rates(name: str, jobs: list[str], rounds: int, network: Any) -> Table:
    table = Table("tokens/s", "llama.cpp", "transformers", *(f"{one} (x llama.cpp)" for one in PRECISIONS), title=name)
    plain = {kind: plain_rate(network, work) for kind, work in llamacpp.WORK.items()}
    with ExitStack() as stack:
        peers = {
            kind: stack.enter_context(llamacpp.prepared(locate(name), work)) for kind, work in llamacpp.WORK.items()
        }
        for job in jobs:
            found: dict[str, list[float]] = {}
            for seed in range(rounds):
                rates: dict[str, float] = {}
                for precision in PRECISIONS:
                    time.sleep(REST_SECONDS)
                    tokens, seconds = JOBS[job]({"model": name, "precision": precision, "seed": seed * 100})
                    rates |= {kind: peers[kind]() for kind, count in tokens.items() if count and kind not in rates}
                    total = sum(tokens.values())
                    for rival, its in (("peer", rates), ("plain", plain)):
                        rate = total / sum(count / its[kind] for kind, count in tokens.items() if count)
                        found.setdefault(rival, []).append(rate)
                    found.setdefault(precision, []).append(total / seconds)
                    found.setdefault(f"{precision} ratio", []).append(total / seconds / found["peer"][-1])
            median = {key: statistics.median(values) for key, values in found.items()}
            ours = (f"{median[one]:.0f} ({median[f'{one} ratio']:.2f}x)" for one in PRECISIONS)
            table.add_row(job, f"{median['peer']:.0f}", f"{median['plain']:.0f}", *ours)
    return table


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS, help="SmolLM2 or GPT-2 models")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--job", action="append", choices=JOBS, help="only this one; repeatable")
    arguments, console = parser.parse_args(), Console(width=120)
    for name in arguments.models:
        network = load_network(locate(name))
        models = {precision: load_model(name, precision, "auto").network for precision in PRECISIONS}
        errors = compare_errors(locate(name), models, network)  # first, as it also compiles
        scriptsim.run({"model": name, "cast": ["Ann"], "limits": {"turns": 1, "tokens_per_turn": 2}}, db=DB)
        console.print(compare_rates(name, arguments.job or list(JOBS), arguments.rounds, network), errors)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        DB = Path(folder) / "runs.db"
        main()
