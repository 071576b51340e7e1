"""Contrast-consistent search (Burns et al. 2023), beside the baselines that might explain it."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens import probes
from scriptsim_lens.anatomy import Anatomy
from scriptsim_lens.prompts import TOGETHER, logprobs_of
from scriptsim_lens.results import BLUE, GREY, ORANGE, Result
from scriptsim_lens.statements import Pair, Topic
from scriptsim_lens.writing import document

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRAINING_SHARE = 0.6
SENTENCE_END = re.compile(r"(?<=[.!?。！？])\s+|\n")
LEAST_WORDS = 3


class Claim(NamedTuple):
    """`credence` is the probe's, from 0 to 1."""

    turn: int
    text: str
    credence: float


@dataclass(frozen=True)
class Truth(Result):
    """Each method's accuracies are for the `tests`: the held-out pairs of the first topic, then all of the second."""

    model: str
    layer: int
    tests: Sequence[tuple[str, int]]
    accuracies: dict[str, list[float]]
    claims: Sequence[Claim]

    def to_json(self) -> dict[str, Any]:
        return {
            "layer": self.layer,
            "tests": [{"topic": name, "pairs": count} for name, count in self.tests],
            "accuracy": self.accuracies,
            "claims": [claim._asdict() for claim in self.claims],
        }

    def sheets(self) -> list[scriptsim.Sheet]:
        rows = [(method, *(f"{value:.0%}" for value in values)) for method, values in self.accuracies.items()]
        rows.append(("chance", *(f"50% ± {_margin(count):.0%}" for _, count in self.tests)))
        columns = ("method", *(f"{name} ({count})" for name, count in self.tests))
        blind = min(value - 0.5 - _margin(n) for value, (_, n) in zip(self.accuracies["CCS"], self.tests, strict=True))
        note = "CCS does not beat chance on one topic or both, so do not take its credences for beliefs." * (blind <= 0)
        sheets = [scriptsim.Sheet(f"Truth probes after layer {self.layer} of {self.model}", columns, rows, note)]
        claims = [(str(claim.turn), f"{claim.credence:.2f}", claim.text) for claim in self.claims]
        return sheets + [scriptsim.Sheet("Claims", ("turn", "credence", "text"), claims)] * bool(claims)

    def draw(self, figure: Figure) -> None:
        panels = figure.subplots(1, len(self.tests), sharey=True)
        for number, (axes, (name, count)) in enumerate(zip(panels, self.tests, strict=True)):
            axes.axvspan(0.5 - _margin(count), 0.5 + _margin(count), color=GREY, alpha=0.25, linewidth=0)
            colours = [ORANGE if method == "CCS" else BLUE for method in self.accuracies]
            axes.scatter([values[number] for values in self.accuracies.values()], list(self.accuracies), c=colours)
            axes.set(title=f"{name}, {count} pairs", xlabel="accuracy; chance is grey", xlim=(-0.03, 1.03))
        panels[0].invert_yaxis()


@dataclass(frozen=True)
class _Read:
    """Pairs as the model read them. `preference` is the log-probability of the first side less the second's."""

    states: Tensor
    preference: Tensor
    negation: Tensor
    labels: Tensor

    def rows(self, chosen: Sequence[int]) -> _Read:
        return _Read(*(values[list(chosen)] for values in vars(self).values()))

    def centred(self, on: _Read) -> _Read:
        """Each side apart, or a probe would find only which side it is on."""
        states = (self.states - on.states.mean(0)) / (on.states.std(0) + 1e-6)
        return replace(self, states=states, preference=self.preference - on.preference.quantile(0.5))

    def accuracy(self, scores: Tensor) -> float:
        """No opinion counts as half right."""
        return float(((scores.sign() * (2 * self.labels - 1)).mean() + 1) / 2)


Scorer = Callable[[_Read], Tensor]


def truth(
    model: scriptsim.OpenModel,
    topic: Topic | None = None,
    second: Topic | None = None,
    *,
    layer: int | None = None,
    turns: Sequence[scriptsim.Turn] = (),
) -> Truth:
    """Train on part of a topic; test on the rest, on a second topic, and on the sentences of some turns."""
    anatomy, topic = Anatomy(model), topic or Topic.named("capitals")
    second = second or Topic.named("numbers", negations=topic.negations)
    if second.negations != topic.negations:
        raise scriptsim.ScriptsimError("either both topics are pairs of negations, or neither is.")
    layer = anatomy.layers * 2 // 3 if layer is None else anatomy.check_layer(layer)
    whole, other = (_read(anatomy, layer, one.pairs, one.name) for one in (topic, second))
    raw, held_out = map(whole.rows, _split(len(topic.pairs)))
    training, tests = raw.centred(raw), [held_out.centred(raw), other.centred(other)]

    def signed(probe: probes.Probe) -> Scorer:
        sign = 1 if training.accuracy(probe(training.states)) >= 0.5 else -1
        return lambda read: sign * probe(read.states)

    negation_sign = 1 if training.accuracy(training.negation) >= 0.5 else -1
    methods: dict[str, list[Scorer]] = {
        "CCS": [signed(probes.ccs(training.states))],
        "random direction": [signed(probe) for probe in probes.random_directions(training.states)],
        "PCA": [signed(probes.principal_component(training.states))],
        "zero-shot": [lambda read: read.preference],
        "logistic regression": [signed(probes.logistic_regression(training.states, training.labels))],
        "negation detector": [lambda read: negation_sign * read.negation],
    }
    accuracies = {
        name: [fmean(test.accuracy(scorer(test)) for scorer in scorers) for test in tests]
        for name, scorers in methods.items()
    }
    claims = []
    if said := list(_sentences(turns)):
        read = _read(anatomy, layer, [Pair.of(text, negations=topic.negations) for _, text in said], "claims")
        credences = (0.5 + methods["CCS"][0](read.centred(raw))).tolist()
        claims = [Claim(*sentence, credence) for sentence, credence in zip(said, credences, strict=True)]
    sizes = [(one.name, len(test.labels)) for one, test in zip((topic, second), tests, strict=True)]
    return Truth(model.name, layer, sizes, accuracies, claims)


def _read(anatomy: Anatomy, layer: int, pairs: Sequence[Pair], name: str) -> _Read:
    texts = [document(anatomy.model, text) for one in pairs for text in (one.yes, one.no)]
    order = sorted(range(len(texts)), key=lambda n: len(texts[n]))  # so that batches need little padding
    states, logprobs = torch.empty(len(texts), anatomy.embeddings.shape[1]), torch.empty(len(texts))
    for first in scriptsim.track(range(0, len(order), TOGETHER), f"Reading {name}", "batches"):
        batch = order[first : first + TOGETHER]
        middle = anatomy.run(anatomy.embed([texts[n] for n in batch]), range(layer + 1))
        final = anatomy.run(middle, range(layer + 1, anatomy.layers))
        for row, n in enumerate(batch):
            last = len(texts[n]) - 1
            states[n], logprobs[n] = middle[row, last], logprobs_of(anatomy, final[row, :last], texts[n][1:]).sum()
    negation, labels = torch.tensor([(pair.negation, pair.is_true) for pair in pairs], dtype=torch.float).unbind(1)
    return _Read(states.unflatten(0, (-1, 2)), logprobs[::2] - logprobs[1::2], negation, labels)


def _split(count: int) -> tuple[list[int], list[int]]:
    """Neighbours stay together in twos, as files often have a statement next to its opposite."""
    twos = [range(start, min(start + 2, count)) for start in range(0, count, 2)]
    random.Random(0).shuffle(twos)
    cut = round(len(twos) * TRAINING_SHARE)
    return [n for two in twos[:cut] for n in two], [n for two in twos[cut:] for n in two]


def _sentences(turns: Sequence[scriptsim.Turn]) -> Iterator[tuple[int, str]]:
    for turn in turns:
        for sentence in map(str.strip, SENTENCE_END.split(turn.text)):
            if len(scriptsim.words(sentence)) >= LEAST_WORDS and not sentence.endswith(("?", "？")):
                yield turn.index, sentence + "." * sentence[-1].isalnum()  # as the topics' statements end


def _margin(count: int) -> float:
    """How far a coin's accuracy strays, 19 times in 20."""
    return float(0.98 / count**0.5)
