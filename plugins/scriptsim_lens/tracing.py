"""Causal tracing (Meng et al. 2022): add noise to a subject, and see which clean states bring the answer back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy, Heads, Past
from scriptsim_lens.glances import glance
from scriptsim_lens.prompts import Prompt, following, spelling
from scriptsim_lens.results import Result
from scriptsim_lens.sights import Sight

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PARTS = ("state", "mlp", "attention")
WINDOW_SHARE = 10 / 48  # the paper restores MLPs and attention 10 layers at a time, of GPT-2 XL's 48
MOST_TOKENS = 64  # from the subject on; the cost grows with their square
LEAST_DAMAGE = 0.01


@dataclass(frozen=True)
class Trace(Result):
    """`effects` is `[part, token, layer]`: the chance that restoring that adds to `noisy`.

    `tokens` run from the subject's first, as nothing before it is disturbed.
    """

    title: str
    tokens: Sequence[str]
    clean: float
    noisy: float
    effects: Tensor

    def to_json(self) -> dict[str, Any]:
        effects = dict(zip(PARTS, self.effects.tolist(), strict=True))
        return {"tokens": list(self.tokens), "clean": self.clean, "noisy": self.noisy, **effects}

    def sheets(self) -> list[scriptsim.Sheet]:
        peaks, layers = self.effects.max(-1)
        rows = [
            (token, *(f"{peaks[part, n]:+.1%} at {layers[part, n]}" for part in range(len(PARTS))))
            for n, token in enumerate(self.tokens)
        ]
        note = f"Its chance is {self.clean:.1%}, and {self.noisy:.1%} with noise on the subject (*). "
        note += "Each cell is the most that restoring gives back, and at which layer."
        note += " The noise did little harm, so there is little to find." * (self.clean - self.noisy < LEAST_DAMAGE)
        return [scriptsim.Sheet(self.title, ("token", *PARTS), rows, note)]

    def draw(self, figure: Figure) -> None:
        figure.set_size_inches(12, 1.8 + 0.22 * len(self.tokens))
        panels = figure.subplots(1, len(PARTS), sharey=True)
        for axes, part, effects, colours in zip(
            panels, PARTS, self.effects, ("Purples", "Greens", "Reds"), strict=True
        ):
            image = axes.imshow(
                effects.numpy(), cmap=colours, vmin=0, vmax=max(float(effects.max()), 1e-6), aspect="auto"
            )
            figure.colorbar(image, ax=axes, label="chance given back" * (part == PARTS[-1]))
            axes.set(title=part, xlabel="layer restored")
            axes.locator_params("x", integer=True)
        panels[0].set_yticks(range(len(self.tokens)), self.tokens)


def trace(
    where: Sight | scriptsim.OpenModel,
    subject: str,
    prompt: str = "",
    target: str | None = None,
    *,
    samples: int = 10,
    noise: float = 3.0,
    window: int | None = None,
    seed: int = 0,
) -> Trace:
    """Trace a run's token back to the last mention of `subject`, or trace what follows a prompt.

    Of a `target`, only the first token counts. A prompt's default is its likeliest. `noise` is in standard deviations
    of the embeddings.
    """
    if isinstance(where, Sight):
        model, ids, id = where.model, where.ids, where.target.id
    else:
        model, ids, id = where, where.ids(prompt.rstrip(" ")), None  # a word's space belongs to its own token
    text = Prompt.find(model, ids, subject)
    if (count := len(text.ids) - text.subject[0]) > MOST_TOKENS:
        raise scriptsim.ScriptsimError(
            f"{subject!r} lies {count} tokens back, and a trace covers at most {MOST_TOKENS}. Choose a nearer token."
        )
    tracer = _Tracer(Anatomy(model), text, samples, noise, seed)
    chances = tracer.anatomy.logprobs(tracer.clean.states[-1][0, -1]).exp()
    id = following(model, target)[0] if target else int(chances.argmax()) if id is None else id
    noisy = float(tracer.chance(tracer.noisy.states[-1], id))
    width = window or max(round(tracer.anatomy.layers * WINDOW_SHARE), 1)
    jobs = [(part, token) for part in PARTS for token in range(count)]
    effects = [
        tracer.chance(tracer.restored(part, token, 1 if part == "state" else width), id) - noisy
        for part, token in scriptsim.track(jobs, "Tracing")
    ]
    tokens = [
        scriptsim.visible(spelling(model, text.ids[place])) + "*" * (place in text.subject)
        for place in range(text.subject[0], len(text.ids))
    ]
    title = f"Causal trace of “{scriptsim.visible(spelling(model, id))}” from “{subject}”"
    return Trace(title, tokens, float(chances[id]), noisy, torch.stack(effects).unflatten(0, (len(PARTS), count)))


class _Tracer:
    """Tokens count from the subject's first. What precedes a restored state is read only once."""

    def __init__(self, anatomy: Anatomy, prompt: Prompt, samples: int, noise: float, seed: int) -> None:
        self.anatomy, self._samples, start = anatomy, samples, prompt.subject[0]
        embedded, before = anatomy.embed([prompt.ids])[:, start:], list[Heads]()
        if start:
            glance(anatomy, prompt.ids[:start], before.append)
        self._past = [Past(before, torch.tensor([start]))] if start else []
        shaken = embedded.repeat(samples, 1, 1)
        subject = shaken[:, : len(prompt.subject)]
        generator = torch.Generator().manual_seed(seed)
        subject += noise * anatomy.embeddings.std() * torch.randn(subject.shape, generator=generator)
        self.clean, self.noisy = anatomy.record(embedded, self._past), anatomy.record(shaken, self._past)

    def chance(self, states: Tensor, id: int) -> Tensor:
        """The mean over each run of samples."""
        return self.anatomy.logprobs(states[:, -1])[:, id].exp().view(-1, self._samples).mean(1)

    def restored(self, part: str, token: int, width: int) -> Tensor:
        """The last states for a window around each layer in turn. Each joins the batch at its first layer."""
        anatomy, clean, samples = self.anatomy, self.clean, self._samples
        past = [*self._past, Past(self.noisy.heads, torch.full((samples,), token))]
        firsts = torch.arange(anatomy.layers).repeat_interleave(samples) - width // 2
        states = self.noisy.states[0][:0, token:]
        for layer in range(anatomy.layers):
            joining = (int((firsts <= layer).sum()) - len(states)) // samples
            states = torch.cat([states, self.noisy.states[layer][:, token:].repeat(joining, 1, 1)])
            chosen = layer < firsts[: len(states)] + width
            added = anatomy.attend(layer, states, past)
            if part == "attention":
                added[chosen, 0] = clean.attended[layer][0, token]
            added = anatomy.recall(layer, states := states + added)
            if part == "mlp":
                added[chosen, 0] = clean.recalled[layer][0, token]
            states = states + added
            if part == "state":
                states[chosen, 0] = clean.states[layer + 1][0, token]
        return states
