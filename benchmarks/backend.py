"""Print the CPU back end's rates and errors, beside llama.cpp and plain transformers in float32.

    python benchmarks/backend.py [MODEL ...]

Only the model call is timed. The rivals take turns, and each ratio is the median over those rounds, as the speed of a
shared machine drifts. Errors are in the log-probabilities of a given text, and for "any token" of the whole vocabulary.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pydoc_data.topics import topics
from typing import Any

import llamacpp
import torch
from llamacpp import Work
from rich.console import Console
from rich.table import Table

from scriptsim.models import cpu
from scriptsim.models.checkpoints import locate
from scriptsim.models.pretrained import load_network, load_tokenizer
from scriptsim.models.protocol import Checkpoint, Feed, Model

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct", "openai-community/gpt2"]
WORK = llamacpp.WORK | {"drafts of 4": Work(sequences=1, depth=512, steps=16, width=4)}
TEXT_TOKENS = 2048
REST_SECONDS = 0.05  # for the last rival's threads to stop spinning


def prepare_ours(model: Model, work: Work) -> Callable[[], float]:
    caches = [model.new_cache() for _ in range(work.sequences)]
    model.forward([Feed(cache, work.ids(s, 0, work.depth), 0) for s, cache in enumerate(caches)])

    def feed(start: int) -> None:
        model.forward([Feed(cache, work.ids(s, start, work.width), work.width) for s, cache in enumerate(caches)])

    def measure() -> float:
        for cache in caches:
            cache.truncate(work.depth)
        return work.rate(feed)

    return measure


def plain_rate(network: Any, work: Work) -> float:
    """transformers is slow enough that one measurement does."""
    cache = None

    def feed(start: int, count: int = work.width, logits: int = work.width) -> None:
        nonlocal cache
        ids = torch.tensor([work.ids(s, start, count) for s in range(work.sequences)])
        cache = network(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=logits).cache

    if work.depth:
        feed(0, work.depth, 1)
    return work.rate(feed)


def compare_rates(checkpoint: Checkpoint, models: dict[str, Model], network: Any, rounds: int) -> Table:
    columns = (f"{name}\n(x llama.cpp, x transformers)" for name in models)
    table = Table("tokens/s", "llama.cpp", "transformers", *columns, title=checkpoint.name)
    for kind, work in WORK.items():
        plain = plain_rate(network, work)
        with llamacpp.prepared(checkpoint, work) as peer:
            rivals = {"peer": peer} | {name: prepare_ours(model, work) for name, model in models.items()}
            rates: dict[str, list[float]] = {name: [] for name in rivals}
            for _ in range(rounds):
                for name, measure in rivals.items():
                    time.sleep(REST_SECONDS)
                    rates[name].append(measure())
        cells = []
        for name in models:
            rate = statistics.median(rates[name])
            ratio = statistics.median(ours / theirs for ours, theirs in zip(rates[name], rates["peer"], strict=True))
            cells.append(f"{rate:.0f} ({ratio:.2f}x, {rate / plain:.1f}x)")
        table.add_row(kind, f"{statistics.median(rates['peer']):.0f}", f"{plain:.0f}", *cells)
    return table


def compare_errors(checkpoint: Checkpoint, models: dict[str, Model], network: Any) -> Table:
    length = min(TEXT_TOKENS, models["exact"].context)
    ids = load_tokenizer(checkpoint)(topics["specialnames"], truncation=True, max_length=length).input_ids
    expected = network(input_ids=torch.tensor([ids])).logits[0].log_softmax(-1)
    table = Table(f"error in nats, {len(ids)} tokens", "mean", "largest", "mean, any token", "largest, any token")
    for name, model in models.items():
        errors = (model.forward([Feed(model.new_cache(), ids, len(ids))])[0].log_softmax(-1) - expected).abs()
        given = errors[range(len(ids) - 1), ids[1:]]
        table.add_row(name, *(f"{error:.6f}" for error in (given.mean(), given.max(), errors.mean(), errors.max())))
    return table


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS, help="SmolLM2 or GPT-2 models")
    parser.add_argument("--rounds", type=int, default=5)
    arguments, console = parser.parse_args(), Console(width=120)
    for name in arguments.models:
        checkpoint = locate(name)
        exact, fast = cpu.load(checkpoint, "exact"), cpu.load(checkpoint, "fast")
        if exact is None or fast is None:
            parser.error(f"the CPU back end does not implement {name}")
        models, network = {"exact": exact, "fast": fast}, load_network(checkpoint)
        errors = compare_errors(checkpoint, models, network)  # first, as it also compiles
        console.print(compare_rates(checkpoint, models, network, arguments.rounds), errors)


if __name__ == "__main__":
    main()
