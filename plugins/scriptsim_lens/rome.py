"""Rank-one model editing (Meng et al. 2022): make one MLP answer a subject's key with a new value."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy, Past
from scriptsim_lens.prompts import Prompt, following, logprobs_of, spelling
from scriptsim_lens.writing import document, written

RATE, DECAY, KL_WEIGHT, CLAMP, LOW_LOSS = 0.5, 0.5, 0.0625, 3.0, 0.05  # as published for GPT-2 medium
PREFIXES, PREFIX_LENGTHS = 5, (5, 10)


def rank_one(
    anatomy: Anatomy, layer: int, moment: Tensor, fact: tuple[str, str, str], steps: int
) -> tuple[Tensor, Tensor]:
    """Two vectors, whose outer product is to be added to the MLP's last matrix. A fact is prompt, subject, target."""
    model, (text, subject, target) = anatomy.model, fact
    texts = [*(prefix + text for prefix in ("", *_prefixes(model.original))), f"{subject} is a"]
    *prompts, essence = (Prompt.find(model, document(model, one), subject) for one in texts)
    wanted = following(model, target)
    fed = [Prompt([*prompt.ids, *wanted[:-1]], prompt.subject) for prompt in prompts]
    onwards = _Onwards(anatomy, layer, [*fed, essence])
    key = onwards.keys[:-1].mean(0)
    left = torch.linalg.solve(moment, key)
    left /= left.norm()
    # The same mean key on both sides: one prompt's may lie almost across `left`, and the change would then be huge.
    return left, _best_change(onwards, wanted, steps) / (key @ left)


@lru_cache(maxsize=1)
def _prefixes(model: scriptsim.OpenModel) -> list[str]:
    """Things to say first, so that the edit holds wherever the subject comes up."""
    samples = (ids for length in PREFIX_LENGTHS for ids in written(model, PREFIXES, length, seed=length))
    return ["".join(spelling(model, id) for id in ids).strip() + ". " for ids in samples]


class _Onwards:
    """Prompts from their subjects' last tokens on, and from the edited layer up. Nothing else can change."""

    def __init__(self, anatomy: Anatomy, layer: int, prompts: Sequence[Prompt]) -> None:
        self.anatomy, self._layer = anatomy, layer
        record = anatomy.record(anatomy.embed([prompt.ids for prompt in prompts]))
        rows, starts = torch.arange(len(prompts)), torch.tensor([prompt.subject[-1] for prompt in prompts])
        self.lengths = [len(prompt.ids) - prompt.subject[-1] for prompt in prompts]
        places = (starts[:, None] + torch.arange(max(self.lengths))).clamp(max=record.states[0].shape[1] - 1)
        self._states, self._past = record.states[layer + 1][rows[:, None], places], [Past(record.heads, starts)]
        self.keys = anatomy.keys(layer, (record.states[layer] + record.attended[layer])[rows, starts])
        self.value = record.recalled[layer][0, starts[0]]

    def run(self, change: Tensor) -> Tensor:
        states = torch.cat([self._states[:, :1] + change, self._states[:, 1:]], 1)
        return self.anatomy.run(states, range(self._layer + 1, self.anatomy.layers), self._past)


@torch.enable_grad()
def _best_change(onwards: _Onwards, wanted: list[int], steps: int) -> Tensor:
    """The change of value that makes the target likely, and leaves what the last prompt's subject leads to."""
    anatomy, size, before = onwards.anatomy, onwards.value.norm(), None
    change = torch.zeros_like(onwards.value, requires_grad=True)
    optimiser = torch.optim.Adam([change], lr=RATE)
    for _ in scriptsim.track(range(steps), "Editing a fact"):
        *prompts, essence = (row[:length] for row, length in zip(onwards.run(change), onwards.lengths, strict=True))
        logprobs = logprobs_of(anatomy, torch.cat([row[-len(wanted) :] for row in prompts]), wanted * len(prompts))
        after = anatomy.logprobs(essence[0])
        before = after.detach() if before is None else before
        drift = (after.exp() * (after - before)).sum()
        loss = -logprobs.mean() + KL_WEIGHT * drift + DECAY * change.norm() / size**2
        if loss < LOW_LOSS:
            break
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        with torch.no_grad():
            change *= (CLAMP * size / change.norm()).clamp(max=1)
    return change.detach()
