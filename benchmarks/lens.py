"""Check scriptsim_lens against published results: `python benchmarks/lens.py --help`.

FACTS and PATTERNS are the two JSON Lines files of relation P36, capitals, in yanaiela/pararel.
"""

import json
import random
import tempfile
from collections import defaultdict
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

MEDIUM = "openai-community/gpt2-medium"
TRACED = "The capital of {} is the city of"
EDITED = "The capital of {} is"
MOST_NEIGHBOURS, MOST_SUBJECT_TOKENS = 10, 3
ROLES = ("first subject token", "last subject token", "first token after", "further tokens", "last token")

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


@app.command()
def trace(facts: Path, count: int = 30, model: str = MEDIUM, figure: Path | None = None) -> None:
    """Average causal traces over facts whose capital is the model's likeliest next token."""
    opened = scriptsim.open_model(model)
    anatomy, traces, by_role = Anatomy(opened), [], defaultdict(list)
    for subject, capital in capitals(facts):
        prompt = TRACED.format(subject)
        if capital in subject or len(following(opened, subject)) > 2:  # it could copy the one; the other is costly
            continue
        *_, states = anatomy.run(anatomy.embed([opened.ids(prompt)]), range(anatomy.layers))[0]
        if anatomy.logprobs(states).argmax() != following(opened, capital)[0]:
            continue
        traces.append(found := scriptsim_lens.trace(opened, subject, prompt))
        last = sum(token.endswith("*") for token in found.tokens) - 1
        places = (slice(last), slice(last, last + 1), slice(last + 1, last + 2), slice(last + 2, -1), slice(-1, None))
        for role, place in zip(ROLES, places, strict=True):
            by_role[role] += [found.effects[:, place].mean(1)] * bool(found.tokens[place])
        scriptsim.tell(f"{len(traces)} {subject}: {found.clean:.2f} clean, {found.noisy:.2f} noisy")
        if len(traces) == count:
            break
    each = {role: torch.stack(by_role[role]) for role in ROLES if len(by_role[role]) > 1}
    clean, noisy = fmean(one.clean for one in traces), fmean(one.noisy for one in traces)
    effects = torch.stack([values.mean(0) for values in each.values()], 1)
    mean = Trace(f"Mean causal trace of {len(traces)} capitals in {model}", list(each), clean, noisy, effects)
    scriptsim.print_sheets(mean.sheets())
    for role, values in each.items():
        peaks = [values[:, part, values[:, part].mean(0).argmax()].tolist() for part in range(len(PARTS))]
        print(role, len(values), *map(mean_and_error, peaks), sep=" | ")
    if figure:
        mean.save(figure)


@app.command()
def rome(facts: Path, patterns: Path, count: int = 40, model: str = MEDIUM) -> None:
    """Give places false capitals, one at a time. As in CounterFact, neighbours share the true capital."""
    opened, pairs, generator = scriptsim.open_model(model), capitals(facts), random.Random(0)
    starts = (row["pattern"].partition(" [Y]")[0].replace("[X]", "{}") for row in records(patterns))
    paraphrases = [start for start in starts if "[Y]" not in start and start != EDITED]
    scores = defaultdict[str, list[float]](list)
    cases = [(subject, true, others) for subject, true in pairs if (others := neighbours(subject, true, pairs))]
    for subject, true, others in cases[:count]:
        new = generator.choice([capital for _, capital in pairs if capital != true])
        prompt = EDITED.format(subject)
        recipe = [{"name": "rome", "options": {"prompt": prompt, "subject": subject, "target": new}}]
        after = open_checkpoint(edited(opened.checkpoint, edited_name(model, recipe), json.dumps(recipe)))
        tests = {
            "efficacy": ([prompt], new, true),
            "paraphrase": ([pattern.format(subject) for pattern in paraphrases], new, true),
            "neighbourhood": ([EDITED.format(other) for other in others], true, new),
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


@app.command()
def icl(text: Path, count: int = 40, model: str = "openai-community/gpt2") -> None:
    """The in-context learning score over evenly spaced passages of a text."""
    whole = text.read_text(encoding="utf-8")
    passages = [whole[start : start + 2200] for start in range(0, len(whole) - 2200, len(whole) // count)]
    scene = {"model": model, "format": "plain", "cast": ["text"], "opening": [{"text": "{item}"}]}
    with tempfile.TemporaryDirectory() as folder:
        scene |= {"limits": {"turns": 0}, "sweep": {"items": passages}}
        scriptsim.print_sheets(scriptsim_lens.icl(scriptsim.sweep(scene, db=Path(folder) / "runs.db")).sheets())


if __name__ == "__main__":
    show_with(Bar)
    app()
