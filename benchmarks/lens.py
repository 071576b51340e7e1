"""Check scriptsim_lens against published results: `python benchmarks/lens.py --help`.

FACTS and PATTERNS are the two JSON Lines files of relation P36, capitals, in yanaiela/pararel.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean, stdev

import torch
import typer

import scriptsim
import scriptsim_lens
from scriptsim.cli.progress import Bar
from scriptsim.models.editing import edited
from scriptsim.models.opened import open_checkpoint
from scriptsim.plugin.progress import show_with
from scriptsim.script.model_names import edited_name
from scriptsim_lens.anatomy import Anatomy
from scriptsim_lens.prompts import following
from scriptsim_lens.tracing import PARTS, Trace

SMALL, MEDIUM = "openai-community/gpt2", "openai-community/gpt2-medium"
PASSAGE = 2200  # characters, enough for 500 tokens
PROMPT = "The capital of {} is"
LEAD_IN = "It rained all week. "  # CounterFact's paraphrases, too, follow unrelated text
MOST_NEIGHBOURS, MOST_SUBJECT_TOKENS = 10, 3
ROLES = {"earlier subject tokens": slice(-2), "last subject token": slice(-2, -1), "last token": slice(-1, None)}
PEAK = """
import atexit, scriptsim.cli
atexit.register(lambda: print(*(line for line in open("/proc/self/status") if line.startswith("VmHWM")), end=""))
scriptsim.cli.main()
"""

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


def records(file: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def capitals(facts: Path) -> list[tuple[str, str]]:
    """Places and their capitals, shuffled. A place that is named after its capital needs no memory, and is left out."""
    pairs = list({row["sub_label"]: row["obj_label"] for row in records(facts)}.items())
    random.Random(0).shuffle(pairs)
    return [(place, capital) for place, capital in pairs if capital not in place]


def mean_and_error(values: list[float]) -> str:
    return f"{100 * fmean(values):.1f} ± {100 * stdev(values) / len(values) ** 0.5:.1f}"


def known(model: scriptsim.OpenModel, pairs: list[tuple[str, str]]) -> Iterator[str]:
    """The places whose capital begins with the model's likeliest next token."""
    anatomy = Anatomy(model)
    for place, capital in pairs:
        if len(following(model, place)) <= MOST_SUBJECT_TOKENS:  # a trace's cost grows with the square of its length
            states = anatomy.run(anatomy.embed([model.ids(PROMPT.format(place))]), range(anatomy.layers))
            if anatomy.logprobs(states[0, -1]).argmax() == following(model, capital)[0]:
                yield place


@app.command()
def trace(facts: Path, count: int = 30, samples: int = 5, model: str = MEDIUM, figure: Path | None = None) -> None:
    """Average causal traces over facts that the model knows, each with noise of its own."""
    opened, traces, by_role = scriptsim.open_model(model), [], defaultdict(list)
    for seed, place in enumerate(islice(known(opened, capitals(facts)), count)):
        traces.append(found := scriptsim_lens.trace(opened, place, PROMPT.format(place), samples=samples, seed=seed))
        for role, tokens in ROLES.items():
            by_role[role] += [found.effects[:, tokens].mean(1)] * bool(found.tokens[tokens])
        scriptsim.tell(f"{len(traces)} {place}: {found.clean:.2f} clean, {found.noisy:.2f} noisy")
    each = {role: torch.stack(effects) for role, effects in by_role.items() if len(effects) > 1}
    clean, noisy = fmean(one.clean for one in traces), fmean(one.noisy for one in traces)
    effects = torch.stack([values.mean(0) for values in each.values()], 1)
    mean = Trace(f"Mean causal trace of {len(traces)} capitals in {model}", list(each), clean, noisy, effects)
    scriptsim.print_sheets(mean.sheets())
    for role, values in each.items():
        peaks = [values[:, part, values[:, part].mean(0).argmax()].tolist() for part in range(len(PARTS))]
        print(role, f"{len(values)} facts", *map(mean_and_error, peaks), sep=" | ")
    scriptsim.print_json(mean.to_json())
    if figure:
        mean.save(figure)


@app.command()
def rome(facts: Path, patterns: Path, count: int = 32, model: str = MEDIUM) -> None:
    """Give places false capitals, one at a time. As in CounterFact, neighbours share the true capital."""
    opened, pairs, generator = scriptsim.open_model(model), capitals(facts), random.Random(0)
    starts = (row["pattern"].partition(" [Y]")[0].replace("[X]", "{}") for row in records(patterns))
    paraphrases = [start for start in starts if "[Y]" not in start and start != PROMPT]
    scores = defaultdict[str, list[float]](list)
    cases = [(subject, true, others) for subject, true in pairs if (others := neighbours(subject, true, pairs))]
    for subject, true, others in cases[:count]:
        new = generator.choice([capital for _, capital in pairs if capital != true])
        prompt = PROMPT.format(subject)
        recipe = [{"name": "rome", "options": {"prompt": prompt, "subject": subject, "target": new}}]
        after = open_checkpoint(edited(opened.checkpoint, edited_name(model, recipe), json.dumps(recipe)))
        tests = {
            "efficacy": ([prompt], new, true),
            "paraphrase": ([LEAD_IN + pattern.format(subject) for pattern in paraphrases], new, true),
            "neighbourhood": ([PROMPT.format(other) for other in others], true, new),
        }
        for when, one in (("before", opened), ("after", after)):
            for name, (prompts, right, wrong) in tests.items():
                weights = scriptsim_lens.weigh(one, [(text, word) for text in prompts for word in (right, wrong)])
                scores[f"{name} {when}"].append(fmean(a > b for a, b in zip(weights[::2], weights[1::2], strict=True)))
        scriptsim.tell(f"{subject}: {true} → {new}: {[round(values[-1], 2) for values in scores.values()]}")
    for name, values in scores.items():
        print(f"{name}: {mean_and_error(values)} over {len(values)} edits")


def neighbours(subject: str, capital: str, pairs: list[tuple[str, str]]) -> list[str]:
    """`Kingdom of France` is no neighbour of `France`: an edit to the one ought to move the other."""
    sharing = (other for other, its in pairs if its == capital)
    return [other for other in sharing if other not in subject and subject not in other][:MOST_NEIGHBOURS]


@contextmanager
def read(model: str, passages: list[str]) -> Iterator[list[scriptsim.Run]]:
    """A run for each passage, in a database that is then thrown away."""
    scene = {"model": model, "format": "plain", "cast": ["text"], "opening": [{"text": "{item}"}]}
    with tempfile.TemporaryDirectory() as folder:
        yield scriptsim.sweep(
            scene | {"limits": {"turns": 0}, "sweep": {"items": passages}}, db=Path(folder) / "runs.db"
        )


@app.command()
def icl(text: Path, count: int = 40, model: str = SMALL) -> None:
    """The in-context learning score over evenly spaced passages of a text."""
    whole = text.read_text(encoding="utf-8")
    starts = range(0, len(whole) - PASSAGE, (len(whole) - PASSAGE) // count)[:count]
    with read(model, [whole[start : start + PASSAGE] for start in starts]) as runs:
        scriptsim.print_sheets(scriptsim_lens.icl(runs).sheets())


@app.command()
def last_layer(text: Path, count: int = 20, model: str = SMALL) -> None:
    """How far the lens's last layer is from the stored reading, at evenly spaced tokens of a passage."""
    with read(model, [text.read_text(encoding="utf-8")[: PASSAGE // 4]]) as [run]:
        length = len(run.readings[0])
        sights = [scriptsim_lens.at(run, position=1 + n * (length - 2) // (count - 1)) for n in range(count)]
    pairs = [(scriptsim_lens.lens(sight).layers[-1], sight.target) for sight in sights]
    print(
        f"{count} of {length} tokens; largest gap {max(abs(a.logprob - (b.logprob or 0)) for a, b in pairs):.1e} nats"
    )
    print(f"same rank: {sum(a.rank == b.rank for a, b in pairs)}")


@app.command()
def memory(text: Path, model: str = SMALL) -> None:
    """The peak memory of `scriptsim inspect RUN attention`, early in a text and with a full context. For Linux."""
    opened = scriptsim.open_model(model)
    anatomy = Anatomy(opened)
    pieces = opened.vocabulary.encode(text.read_text(encoding="utf-8"))[: anatomy.context - 2]
    with read(model, ["".join(piece for _, piece in pieces)]) as [run]:
        for position in (10, len(run.readings[0]) - 1):
            options = ["--position", str(position), "--db", str(run.store.path), "--json"]
            command = [sys.executable, "-c", PEAK, "inspect", "last", "attention", *options]
            found, peak = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
            seen = len(json.loads(found)["tokens"])
            whole = 4 * anatomy.layers * anatomy.heads * seen**2 / 2**30
            print(f"{seen} tokens in view: {int(peak.split()[1]) / 2**20:.2f} GiB; whole matrices: {whole:.1f} GiB")


if __name__ == "__main__":
    show_with(Bar)
    app()
